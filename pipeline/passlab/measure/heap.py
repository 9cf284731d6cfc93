"""Finds the smallest heap in which a program runs, by bisection on `PASSLAB_GC=heap=BYTES`.

The size returned is one at which the program was seen to finish with the right output.
"""

from dataclasses import replace
from pathlib import Path

from passlab.measure.cores import Cores
from passlab.measure.runner import OUT_OF_HEAP, RunFailed, Runner
from passlab.model.runs import Subject

GRANULE_BYTES = 32 << 10
_TOLERANCE = 0.02
# Just above its live data a collector may run without end; such a heap counts as too small.
_THRASHING_SLOWDOWN = 20
_LEAST_PATIENCE_S = 2.0


def smallest(subject: Subject, folder: Path, cores: Cores) -> int:
    """The smallest heap that fits, to within 2%."""
    runner = Runner(subject, folder)
    runner.link()
    try:
        return _searched(runner, cores)
    except RunFailed as failed:
        message = f"finding the smallest heap of {subject.name}: {failed.message}"
        raise RunFailed(failed.status, message, failed.log) from None


def _searched(runner: Runner, cores: Cores) -> int:
    free = runner.run(cores=cores)
    if not free.get("peak_heap_bytes"):
        raise RunFailed("bad-metrics", "the `heap` axis needs a program that uses our runtime")
    limits = runner.spec.limits
    patience = max(_LEAST_PATIENCE_S, _THRASHING_SLOWDOWN * float(free["wall_s"] or 0))
    hurried = replace(limits, time_s=min(limits.time_s, patience))

    def fits(granules: int) -> bool:
        runner.heap_bytes = granules * GRANULE_BYTES
        outcome = runner.launch(cores=cores, limits=hurried)
        runner.heap_bytes = None
        if outcome.status == OUT_OF_HEAP or outcome.stopped == "timeout":
            return False
        runner.check(outcome)
        return True

    too_small, enough = 0, -(-int(free["peak_heap_bytes"] or 0) // GRANULE_BYTES)
    while not fits(enough):
        too_small, enough = enough, enough * 2
        if too_small * GRANULE_BYTES > limits.memory_bytes:
            raise RunFailed("memory-limit", "it fits in no fixed heap within its memory limit")
    while enough - too_small > max(1, enough * _TOLERANCE):
        middle = (too_small + enough) // 2
        if fits(middle):
            enough = middle
        else:
            too_small = middle
    return enough * GRANULE_BYTES


def multiple(smallest_bytes: int, factor: float) -> int:
    return round(smallest_bytes * factor / GRANULE_BYTES) * GRANULE_BYTES
