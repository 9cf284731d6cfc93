"""Finds the roots to store on the way into a loop, so that they are not stored on every turn."""

from passlab.compiler.gc.placement.scan import Kind, Point
from passlab.compiler.ir import ControlFlow


def loop_invariant_roots(
    flow: ControlFlow, points: list[list[Point]], live_in: list[frozenset[int]]
) -> dict[int, frozenset[int]]:
    """For each loop header, what is defined before the loop and needed on a hot path inside."""
    inside: dict[int, set[int]] = {}
    hoisted = {}
    for block in reversed(range(len(points))):
        needed = inside.pop(block, set())
        for point in points[block]:
            if point.kind == Kind.SAFEPOINT:
                needed |= point.need
        if needed and flow.latches(block):
            needed &= live_in[block]
            if needed:
                hoisted[block] = frozenset(needed)
        if needed and flow.loops[block] >= 0:
            inside.setdefault(flow.loops[block], set()).update(needed)
    return hoisted
