"""Compiled OCaml under each strategy and collector, and with planted faults.

tests/perf/rooting.py runs the whole corpus in the same way.
"""

import pytest

from passlab.compiler.gc import collectors
from passlab.compiler.gc.lowering.final import lower
from passlab.experiment import conformance
from passlab.model import axes
from tests.compiler.gc.collectors.support import PROGRAMS, build, finish, run, stats, without

HAZARDS = [conformance.PROGRAMS / "hazards.ml"]
EXPECTED = "19900 4950 100 even 2475.\n"
TYPED = {"llvm": "15", "pointers": "typed"}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"collector": "full"},
        {"collector": "boehm", "rooting": "none"},
        {"rooting": "shadow-stack"},
        {"rooting": "statepoint"},
        {"rooting": "shadow-stack", **TYPED},
        {"rooting": "statepoint", **TYPED},
    ],
    ids=str,
)
def test_right_under_stress(settings):
    executable = build(HAZARDS, **settings).executable
    for stress in (5,) if settings.get("collector") == "boehm" else (1, 2, 13):
        assert run(executable, gc=f"stress={stress}").stdout == EXPECTED


@pytest.mark.parametrize(
    "fault", ["root stores", "passlab_remember_block", "passlab_remember_field"]
)
def test_stress_exposes(fault, tmp_path):
    late = build(HAZARDS).ir["roots"].read_text()
    final = lower(without(late, fault), collectors.target(axes.resolve()))
    executable = finish(final, tmp_path, ocaml=True)
    assert run(executable).stdout == EXPECTED, "too little is allocated to collect without stress"
    assert run(executable, gc="stress=1").stdout != EXPECTED


@pytest.mark.parametrize("rooting", ["late", "shadow-stack", "statepoint"])
def test_an_unchanged_deep_stack_is_not_scanned_again(rooting):
    depth = 200_000
    executable = build([PROGRAMS / "growth.ml"], rooting=rooting).executable
    found = stats(executable, "stack", depth, gc="stress=1000")
    assert found["output"] == str(depth * (depth + 1) // 2 + 4 * depth)
    assert found["minor_collections"] > 500
    assert found["roots_scanned"] < 3 * depth * (found["full_collections"] + 2)
