"""Headlines say what the effects table says, and downloads keep users' text as text."""

import csv
import io
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import passlab
from passlab.analysis import contrasts
from passlab.report import headline, table, wording
from passlab.report.plots import canvas
from passlab.report.study import studies
from passlab.report.table import Heading, Table
from passlab.results.writer import slug
from tests.report import made_up, table_docs

COLORING = {"e": {"coloring": ["on", "off"]}}


def study_of(folder):
    return studies(passlab.load(folder))[0]


def sentences(results):
    return [str(sentence) for sentence in headline.headlines(studies(results)[0])]


@pytest.fixture
def results(tmp_path):
    return passlab.load(made_up.write(tmp_path, COLORING))


def plant(results, metric, **values):
    effects = results.effects
    effects.loc[(effects.metric == metric) & (effects.variant != "control"), list(values)] = list(
        values.values()
    )


@pytest.mark.parametrize(
    ("ratio", "low", "high", "verdict", "words"),
    [
        (1.031, 1.022, 1.04, "worse", "run time +3.1% [2.2, 4.0]"),
        (0.5, 0.48, 0.52, "better", "0.50× the run time [0.48, 0.52]"),
        (1.004, 0.99, 1.018, "same", "run time the same at +0.4% [−1.0, 1.8]"),
        (1.004, 0.9, 1.1, "unsure", "run time unsure at +0.4% [−10.0, 10.0]"),
        (1.2, math.nan, math.nan, "unsure", "run time unsure at +20.0% from too few samples"),
    ],
)
def test_sentence_follows_the_verdict(results, ratio, low, high, verdict, words):
    plant(results, "wall_s", ratio=ratio, low=low, high=high, verdict=verdict)
    assert sentences(results) == [f"Coloring off: 2.00× the root slots, {words}."]


def test_zero_baseline_gives_totals_and_no_ratio(results):
    plant(results, "root_slots", ratio=math.nan, baseline_value=0.0, value=5.0)
    assert "root slots from 0 to 10 in total" in sentences(results)[0]


def test_mean_that_leaves_a_program_out_says_so(tmp_path):
    made_up.write(tmp_path, COLORING, ["a", "b", "c"], failed={("b", "coloring=off")})
    study = study_of(tmp_path)
    assert "root slots over 2 programs" in str(headline.headlines(study)[0])
    assert any("failed: b." in note for note in headline.notes(study))


def test_control_that_shows_a_change_is_a_warning(results):
    assert "The control passed" in " ".join(headline.notes(studies(results)[0]))
    results.effects.loc[results.effects.variant == "control", "verdict"] = "worse"
    assert "Distrust" in " ".join(headline.notes(studies(results)[0]))


def test_two_axes_give_the_planted_effects_and_interaction(tmp_path):
    vary = {"coloring": ["on", "off"], "refinement": ["on", "off"], "heap": ["2", "4"]}
    results = passlab.load(made_up.write(tmp_path, {"e": vary}))
    time = {effect.variant: effect for effect in contrasts.judged(results, "e", "wall_s")}
    expected = {
        "coloring=off": 1.05 * math.sqrt(made_up.BOTH_OFF),
        "refinement=off": 1.10 * math.sqrt(made_up.BOTH_OFF),
        "heap=4": 0.8,
        "coloring=off × refinement=off": made_up.BOTH_OFF,
        "coloring=off × heap=4": 1,
        "refinement=off × heap=4": 1,
    }
    assert list(time) == list(expected)
    assert all(
        time[name].low < ratio < time[name].high < time[name].low * 1.02
        for name, ratio in expected.items()
    )
    slots = {effect.variant: effect for effect in contrasts.judged(results, "e", "root_slots")}
    assert slots["coloring=off"].ratio == pytest.approx(2)
    assert slots["coloring=off × refinement=off"].verdict == "same"


@given(st.floats(0.01, 1000))
def test_change_reads_back_as_its_ratio(ratio):
    text = wording.change(ratio).replace("−", "-").replace(",", "")
    read = float(text[:-1]) if text.endswith("×") else 1 + float(text[:-1]) / 100
    assert read == pytest.approx(ratio, rel=0.05 if ratio < 0.67 else 0.005)
    assert (text == "0%") == (ratio == 1)


@given(st.lists(st.text(st.characters(codec="utf-8"), min_size=1), unique=True, max_size=5))
def test_file_names_are_safe_and_distinct(names):
    names = list(dict.fromkeys([*names, "..", "a/b", "a-b", "A-b", "x" * 300]))
    slugs = [slug(name) for name in names]
    assert len({name.lower() for name in slugs}) == len(names)
    assert all(name[0].isalnum() or name[0] == "_" for name in slugs)
    assert all("/" not in name and len(name) < 64 for name in slugs)


def test_downloads_escape_formulas_and_tex():
    rows = [[table.text(name), table.number(-1.5)] for name in ("=1+1", "[a]_b & 5% \\x")]
    made = Table("t", "T", [Heading("@name"), Heading("n", "number")], rows)
    text = table.joined(made.csv()).removeprefix("\ufeff")
    assert list(csv.reader(io.StringIO(text)))[:2] == [["'@name", "n"], ["'=1+1", "-1.5"]]
    assert r"{[}a{]}\_b \& 5\% \textbackslash{}x & -1.5 \\" in table.joined(made.latex())


def test_docs_list_the_schemas_columns():
    assert table_docs.PAGE.read_text() == table_docs.current_page(), (
        "run python -m tests.report.table_docs"
    )


def test_identical_executables_are_pointed_out(results):
    assert not any("identical" in note for note in headline.notes(studies(results)[0]))
    results.builds.loc[1, "timed_as"] = "coloring=on"
    assert any(
        "1 program, variants built identical" in n for n in headline.notes(studies(results)[0])
    )


def test_builds_without_any_metric_are_not_called_failures(tmp_path):
    made_up.write(tmp_path, COLORING, ["a"], rounds=0)
    (tmp_path / "tables/builds.csv").write_text(
        "experiment,program,variant,status\ne,a,coloring=on,ok\n"
    )
    assert "nothing to compare" in sentences(passlab.load(tmp_path))[0]


@pytest.mark.parametrize(
    ("labels", "shown"),
    [
        (["internalize=stdlib-public", "control"], ["stdlib-public", "control"]),
        (["coloring=off", "control"], ["coloring=off", "control"]),
    ],
)
def test_long_row_labels_lose_their_axis_not_their_value(labels, shown):
    _, axes = canvas.rows(labels)
    assert [text.get_text() for text in axes.texts] == shown
