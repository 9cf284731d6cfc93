"""Computes what is live at each point, and which part of that must be in slots.

A phi's inputs are used on its edges, and only if the phi is. A number that keeps its slot for
the whole call is *pinned* and takes no further part: the words of a buffer that is live at a call
that returns twice, and whatever is in a live set so large that tracking it would be quadratic.
"""

import heapq
from collections.abc import Container

from passlab.compiler.gc.placement.buffers import Buffers
from passlab.compiler.gc.placement.numbering import Numbering
from passlab.compiler.gc.placement.refinement import Refinement
from passlab.compiler.gc.placement.scan import Kind, Point, Scan

# A live set may have this many members, or more while all of them together fit the budget.
MIN_LIVE_LIMIT = 128
LIVE_BUDGET = 1_000_000

_EMPTY: frozenset[int] = frozenset()


class Liveness:
    def __init__(self, numbering: Numbering, free: Container[int], scan: Scan) -> None:
        self._flow = flow = numbering.flow
        self._roots = numbering.roots
        self._free = free
        self._scan = scan
        self._phis = [
            frozenset(n for phi in block.phis for n in numbering.defined.get(phi, ()))
            for block in flow.blocks
        ]
        size = len(flow.blocks) + sum(map(len, scan.points))
        self._limit = max(MIN_LIVE_LIMIT, LIVE_BUDGET // size)
        self._after_phis = [_EMPTY] * len(flow.blocks)
        self._positions: dict[int, dict[str, int]] = {}
        self._pending = [-index for index in reversed(range(len(flow.blocks)))]
        self._queued = set(range(len(flow.blocks)))
        self.pinned: set[int] = set()
        self._solve()
        self.live_in = [
            live - phis if phis else live
            for live, phis in zip(self._after_phis, self._phis, strict=True)
        ]
        for number in self.live_in[0]:
            if number < len(self._roots) and (source := self._roots[number].instruction):
                raise source.error("this value is used on a path that does not define it")

    def pinned_at_safepoints(self, kept: Container[int]) -> dict[Point, int]:
        """How many pinned numbers each safepoint needs, counting only the uses in its block."""
        counts: dict[Point, int] = {}
        for steps in self._scan.steps if self.pinned else ():
            live: set[int] = set()
            for step in reversed(steps):
                live.difference_update(step.defs)
                if step.point:
                    live.update(n for n in step.point.held if n in self.pinned and n not in kept)
                    counts[step.point] = len(live)
                if not step.is_select:
                    live.update(n for n in step.uses if n in self.pinned and n not in kept)
        return counts

    def _solve(self) -> None:
        while self._pending:
            index = -heapq.heappop(self._pending)
            self._queued.remove(index)
            live = self._live_out(index)
            self._walk(index, live)
            if not live <= self._after_phis[index]:
                self._after_phis[index] = frozenset(live)
                self._revisit(self._flow.predecessors[index])

    def _revisit(self, blocks: list[int]) -> None:
        for block in blocks:
            if block not in self._queued:
                self._queued.add(block)
                heapq.heappush(self._pending, -block)

    def _live_out(self, index: int) -> set[int]:
        live: set[int] = set()
        for successor in self._flow.successors[index]:
            entering, phis = self._after_phis[successor], self._phis[successor]
            live |= entering - phis if phis else entering
            for phi in phis:
                if phi in entering or phi in self.pinned:
                    number = self._input(phi, self._flow.blocks[index].name)
                    if number >= 0 and number not in self._free:
                        live.add(number)
        return live - self.pinned if self.pinned else live

    def _input(self, phi: int, label: str) -> int:
        root = self._roots[phi]
        if phi not in self._positions:
            assert root.instruction is not None
            self._positions[phi] = {name: i for i, name in enumerate(root.instruction.parts.labels)}
        return root.inputs[self._positions[phi][label]]

    def _walk(self, index: int, live: set[int]) -> None:
        pinned = self.pinned
        for step in reversed(self._scan.steps[index]):
            if step.is_select and live.isdisjoint(step.defs) and pinned.isdisjoint(step.defs):
                continue
            live.difference_update(step.defs)
            if point := step.point:
                point.live = frozenset(live.union(point.held, point.written))
            live.update([n for n in step.uses if n not in pinned] if pinned else step.uses)
            if len(live) > self._limit:
                self._pin(live)
        if len(live) > self._limit:
            self._pin(live)

    def _pin(self, live: set[int]) -> None:
        self.pinned |= live
        for number in live:
            if number < len(self._roots) and self._roots[number].inputs:
                block = self._roots[number].block
                self._revisit([block, *self._flow.predecessors[block]])
        live.clear()


def find_needs(
    points: list[Point], liveness: Liveness, refinement: Refinement, buffers: Buffers, values: int
) -> int:
    """Set each point's `need`, and return the most words needed at one safepoint.

    Numbers from `values` up are buffer words.
    """
    safepoints = [point for point in points if point.is_safepoint]
    keepers, pinned = refinement.keepers, liveness.pinned
    bound = 0
    crowds = liveness.pinned_at_safepoints(keepers)
    for point in safepoints:
        known: dict[int, bool] = {}
        kept = [n for n in point.live if n in keepers and refinement.is_kept(n, point.live, known)]
        point.need = point.live.difference(kept) if kept else point.live
        if point.array:
            point.need = point.need.union(point.array.words)
        bound = max(bound, len(point.need - pinned) + crowds[point] if crowds else len(point.need))
    for point in safepoints:
        if point.returns_twice:
            pinned.update(number for number in point.need if number >= values)
    for buffer in buffers.all:
        buffer.dedicated |= not pinned.isdisjoint(buffer.words)
        if buffer.dedicated:
            pinned.update(buffer.words)
    for point in points:
        if point.kind == Kind.ACCESS:
            point.need = frozenset(number for number in point.live if number >= values)
    if any(point.kind == Kind.DEFINITION for point in points):
        _keep_from_definition(points)
    if pinned:
        for point in points:
            point.need -= pinned
    return bound


def _keep_from_definition(points: list[Point]) -> None:
    """An object that is stored once, at its definition, holds its slot for as long as it lives."""
    stored = _EMPTY.union(*(point.need for point in points))
    for point in points:
        point.need |= point.live & stored
