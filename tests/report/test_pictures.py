"""Slot pictures come from what each build stored, never from placing its roots again."""

import gzip
import json

import pytest

import passlab
from passlab import report
from passlab.analysis import stored_sides
from passlab.commands import _explaining
from passlab.report import details
from passlab.report.study import studies
from passlab.results import writer


def run(folder, slots, holder):
    """A run whose one function holds `holder` in each of its slots."""
    key = {"experiment": "e", "program": "p", "variant": "v"}
    point = {"block": "entry", "instruction": "call void @g()", "callee": "g"}
    point["holders"] = dict.fromkeys(range(slots), holder)
    pictures = {"f": {"slots": slots, "safepoints": [point], "ir": holder}} if slots else {}
    packed = folder.with_suffix(".json.gz")
    packed.write_bytes(gzip.compress(json.dumps(pictures).encode()))
    declared = {"programs": ["p"], "variants": [{"name": "v", "settings": {}}], "vary": []}
    tables = {
        "builds": [key | {"status": "ok", "slots": writer.store_slots(folder, packed)}],
        "functions": [key | {"function": "f", "root_slots": slots, "safepoints": min(slots, 1)}],
    }
    writer.write(folder, {"format": 1, "axes": [], "experiments": {"e": declared}}, tables)
    return folder


def compared(tmp_path, base, head):
    sides = run(tmp_path / "base", base, "%old"), run(tmp_path / "head", head, "%new")
    stored_sides.store(stored_sides.of_folders(*sides), tmp_path / "out")
    details.store(tmp_path / "out")
    return tmp_path / "out"


def test_each_side_of_a_comparison_has_its_own_picture(tmp_path):
    folder = compared(tmp_path, 1, 2)
    page = next(report.render(folder).parent.glob("**/functions/f/index.html")).read_text()
    assert 'title="0: %old"' in page
    assert 'title="1: %new"' in page
    explained = _explaining.in_run(folder, "f", None, None, ())
    assert [(p.variant, p.slots, p.ir) for p in explained.pictures] == [
        ("base", 1, "%old"),
        ("head", 2, "%new"),
    ]
    assert len(explained.notes) == 1


def test_a_side_that_needed_no_frame_is_shown_beside_one_that_does(tmp_path):
    folder = compared(tmp_path, 0, 2)
    pictures = details.read(folder, studies(passlab.load(folder))[0])["p", "f"]
    assert [(picture.variant, picture.slots) for picture in pictures] == [("base", 0), ("head", 2)]


def test_a_second_comparison_leaves_none_of_the_firsts_files(tmp_path):
    compared(tmp_path, 1, 2)
    folder = compared(tmp_path, 1, 3)
    assert {folder / name for name in passlab.load(folder).builds.slots} == {*folder.glob("ir/*")}


@pytest.mark.parametrize("content", [b"", b'["f"]', b'{"f": 1}', b'{"f": {"slots": "many"}}'])
def test_damaged_pictures_are_named(tmp_path, content):
    (path,) = run(tmp_path / "run", 1, "%x").glob("ir/*")
    path.write_bytes(gzip.compress(content))
    with pytest.raises(passlab.PasslabError, match=f"{path.name} is damaged"):
        details.store(tmp_path / "run")
