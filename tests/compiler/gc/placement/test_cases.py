"""Each file in cases/ is placed, verified, proved sound and matched against its CHECK lines."""

import itertools
import subprocess
import sys

import pytest

from passlab.model import axes
from tests.compiler.gc.placement.support import CASES, condensed, placed

PLACEMENT_AXES = [
    "coloring",
    "store_sinking",
    "refinement",
    "slot_reset",
    "call_frames",
    "alloca_slots",
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_output_matches(case):
    output = condensed(placed(case.read_text()).text)
    argv = [sys.executable, "-m", "filecheck", case]
    done = subprocess.run(argv, input=output, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr + output


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_sound_with_any_one_or_two_axes_changed(case):
    for changed in itertools.combinations_with_replacement(PLACEMENT_AXES, 2):
        placement = placed(case.read_text(), **{a: axes.AXES[a].values[1] for a in changed})
        for stats in placement.functions:
            assert stats.lower_bound <= stats.frame_words


@pytest.mark.parametrize(
    ("axis", "case", "column", "default", "changed"),
    [
        ("coloring", "disjoint-lives", "root_slots", 1, 2),
        ("store_sinking", "unused-on-fast-path", "root_stores", 2, 1),
        ("refinement", "immutable-field", "root_slots", 1, 2),
        ("slot_reset", "stale-slot", "clearing_stores", 1, 0),
        ("call_frames", "argument-array", "frame_words", 2, 4),
        ("alloca_slots", "result-buffers", "root_slots", 2, 5),
    ],
)
def test_each_axis_changes_the_result(axis, case, column, default, changed):
    text = CASES[0].with_name(f"{case}.ll").read_text()
    counts = [
        getattr(placed(text, **{axis: value}).functions[0], column)
        for value in axes.AXES[axis].values
    ]
    assert counts == [default, changed]


def test_stores_to_shadows_are_counted():
    functions = placed(CASES[0].with_name("mixed-alloca.ll").read_text()).functions
    assert [(f.root_stores, f.clearing_stores) for f in functions] == [(1, 0), (1, 1)]
