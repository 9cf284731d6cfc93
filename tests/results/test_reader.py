"""What is written to a results folder comes back exactly, and damage is named."""

import csv
import random

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import passlab
from passlab.model import schema
from passlab.results import writer
from tests.report import made_up

MANIFEST = {"format": 1, "axes": ["llvm"], "experiments": {}}
KEYS = "experiment,program,variant"
NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=8)


def write(folder, manifest=MANIFEST, **tables):
    samples = [{"experiment": "e", "variant": "v"} | row for row in tables.pop("samples", [])]
    programs = [row.get("program") for row in samples] or ["p"]
    declared = {"e": {"programs": programs, "variants": [{"name": "v", "settings": {}}]}}
    manifest = manifest | {"experiments": declared}
    writer.write(folder, manifest, tables)
    writer.write_table(folder, "samples", manifest, samples)
    return folder


@settings(max_examples=25)
@given(st.lists(NAMES, min_size=1, max_size=6), st.floats(allow_nan=False), st.integers(0, 2**62))
@example(["NA", "007", "=x", "'=x", "'", "null", "nan", "1e3", " a ", "a\r\nb", "True"], 0.1, 1)
def test_values_round_trip(tmp_path_factory, names, seconds, words):
    rows = [
        {"program": name, "llvm": "15", "wall_s": seconds, "allocated_words": words}
        for name in names
    ]
    folder = write(tmp_path_factory.mktemp("results"), samples=[*rows, {"program": "bare"}])
    samples = passlab.load(folder).samples
    assert sorted(samples.program) == sorted([*names, "bare"])
    assert (samples.llvm[0], samples.wall_s[0], samples.allocated_words[0]) == (
        "15",
        seconds,
        words,
    )
    assert samples.iloc[-1, 3:].isna().all()


def test_formulas_stay_text_and_negative_numbers_stay_numbers(tmp_path):
    write(tmp_path, samples=[{"program": f"{c}x", "wall_s": -1.0} for c in "=+-@"])
    with (tmp_path / "tables/samples.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["program"] for row in rows] == ["'=x", "'+x", "'-x", "'@x"]
    assert rows[0]["wall_s"] == "-1.0"


def test_columns_are_typed_even_in_empty_and_older_tables(tmp_path):
    write(tmp_path)
    (tmp_path / "tables/builds.csv").write_text("experiment,program,variant\ne,p,v\n")
    (tmp_path / "tables/symbols.csv").unlink()
    results = passlab.load(str(tmp_path))
    dtypes = {"text": "str", "int": "Int64", "float": "float64", "bool": "boolean"}
    for name, table in results.items():
        expected = {column.name: dtypes[column.type] for column in schema.columns(name, MANIFEST)}
        assert table.dtypes.astype(str).to_dict() == expected
    assert results["builds"] is results.builds


def test_newer_format_is_refused_by_name(tmp_path):
    write(tmp_path, MANIFEST | {"format": 2})
    with pytest.raises(passlab.PasslabError, match=r"format 2.*up to 1"):
        passlab.load(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("manifest.json", "{\n,", r"manifest.json:2: not JSON"),
        ("manifest.json", "[]", "no format version"),
        ("manifest.json", '{"format": 1}', "'axes' is missing"),
        ("tables/samples.csv", "", "samples.csv"),
        ("tables/samples.csv", "program,variant\n", "experiment is missing"),
        ("tables/samples.csv", "experiment;program;wall_s\ne;p;0,5\n", ":1: .* by semicolons"),
        ("tables/samples.csv", f"{KEYS},wall_s\ne,p,v,fast\n", "csv:2: wall_s is 'fast', not a n"),
        ("tables/samples.csv", f"{KEYS},round\r\n\r\n,,,\r\ne,p,v,1.5", "csv:4: round is '1.5'"),
        ("tables/samples.csv", f"{KEYS},round\ne,p,v,{10**30}", "csv:2: round is '10+', not a wh"),
        ("tables/builds.csv", f'{KEYS},log,text_bytes\ne,p,v,"a\n\nb",1\n \ne,p,v,,x', "csv:6: "),
        ("tables/effects.csv", f"{KEYS},exact\ne,p,v,TRUE\ne,p,v,yes", "csv:3: exact is 'yes'"),
        ("tables/samples.csv", f"{KEYS}\ne,p,control\n\ne,p,w", "csv:4: the variant 'w' is not"),
        ("tables/samples.csv", f"{KEYS}\ne,p,v\ne,P,v", "csv:3: the program 'P' .* mean 'p'"),
        ("tables/samples.csv", f"{KEYS}\n,p,v", "csv:2: the experiment '' is not in manifest"),
    ],
)
def test_damage_is_named(tmp_path, name, content, message):
    (write(tmp_path) / name).write_text(content)
    with pytest.raises(passlab.PasslabError, match=message):
        passlab.load(tmp_path)


def test_unknown_column_is_not_dropped_silently(tmp_path):
    with pytest.raises(KeyError, match="wall_ms"):
        write(tmp_path, samples=[{"wall_ms": 1}])


def test_row_order_and_empty_rows_do_not_matter(tmp_path):
    made_up.write(tmp_path, {"z": {"coloring": ["on", "off"]}, "a": {"heap": ["2", "4"]}})
    before = passlab.load(tmp_path)
    for path in (tmp_path / "tables").iterdir():
        heading, *rows = path.read_text().splitlines()
        rows += ["", "," * heading.count(",")]
        random.Random(0).shuffle(rows)
        path.write_text("\n".join([heading, *rows]))
    for name, table in passlab.load(tmp_path).items():
        pd.testing.assert_frame_equal(table, before[name])
