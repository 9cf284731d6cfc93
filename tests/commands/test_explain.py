"""`passlab explain` shows who holds each slot, for an IR file and for a run."""

import shutil
from pathlib import Path

import pytest

from passlab import PasslabError
from passlab.commands import _explaining

HERE = Path(__file__).parents[1] / "report"
MODULE = HERE / "two_lifetimes.ll"
STORED = HERE / "stored/results"

EXPECTED = """\
my_function

coloring=on: 1 slot, 5 safepoints
safepoint  slot 0
1 make     .
2 pause    %first
3 use      |
4 make     .
5 use      %second

coloring=off: 2 slots, 5 safepoints
safepoint  slot 0  slot 1
1 make     .       .
2 pause    %first  .
3 use      |       .
4 make     .       .
5 use      .       %second

--- coloring=on
+++ coloring=off
"""


def test_file_saved_on_windows_with_two_settings(cli, tmp_path):
    saved = tmp_path / "my module.ll"
    saved.write_text(MODULE.read_text(), encoding="utf-8-sig", newline="\r\n")
    done = cli("explain", saved, "--against", "Coloring=OFF")
    assert done.stdout.startswith(EXPECTED), done.stderr
    assert any(
        line[0] == "+" and "new_gc_frame(i32 2)" in line
        for line in done.stdout.splitlines()
        if line
    )


def test_any_function_of_a_run_by_source_name_or_symbol():
    found = _explaining.in_run(STORED, "Branches.phases", None, None, ())
    assert [picture.variant for picture in found.pictures] == ["coloring=on", "coloring=off"]
    (alone,) = _explaining.in_run(
        STORED, found.function, "coloring", "branches", ["coloring=off"]
    ).pictures
    assert alone == found.pictures[1]


def test_says_when_placement_no_longer_matches_the_run(tmp_path):
    table = shutil.copytree(STORED, tmp_path / "r") / "tables/functions.csv"
    table.write_text(table.read_text().replace("branches.ml,9,0,", "branches.ml,9,77,"))
    *_, anew, differs = _explaining.in_run(
        tmp_path / "r", "Branches.sum", None, None, ["coloring=on"]
    ).notes
    assert "no picture for coloring=on" in anew
    assert "recorded 77 slots" in differs
    assert "recorded" not in str(_explaining.in_run(STORED, "Branches.sum", None, None, ()).notes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("Branches.phase", None, None, ()), "did you mean 'Branches.phases'"),
        (("Branches.sum", "colouring", None, ()), "did you mean 'coloring'"),
        (("Branches.sum", None, "seive", ()), "did you mean 'sieve'"),
        (("Branches.sum", None, None, ["off"]), "did you mean 'coloring=off'"),
    ],
)
def test_mistyped_name_in_a_run(arguments, message):
    with pytest.raises(PasslabError, match=message):
        _explaining.in_run(STORED, *arguments)


def test_mistyped_function_in_a_file_is_bad_input(cli):
    done = cli("explain", MODULE, "myfunction")
    assert (done.returncode, "did you mean 'my_function'" in done.stderr) == (2, True)
