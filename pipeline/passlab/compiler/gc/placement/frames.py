"""Decides where the frame is pushed.

It is pushed exactly between the points that need it: wherever one may have run and another is
still to come. So a path that needs no root has no frame, a loop that needs one pushes it before
the first turn, and no path pushes twice. Cold safepoints of `tailcc` functions do not count: one
outside the region pushes the frame for itself alone.
"""

from passlab.compiler.gc.placement.scan import Kind, Point
from passlab.compiler.ir import ControlFlow
from passlab.compiler.ir.graphs import reachable

_UNSPLITTABLE = ("invoke", "callbr", "indirectbr")


class Frames:
    """`entering` and `leaving` say whether the frame is pushed at each end of each block.

    `whole` asks for a frame from the entry to every return.
    """

    def __init__(
        self, flow: ControlFlow, points: list[list[Point]], whole: bool, cold_alone: bool
    ) -> None:
        self.can_split_edges = all(b.terminator.opcode not in _UNSPLITTABLE for b in flow.blocks)
        self.whole = whole or not self.can_split_edges
        self.doomed = _doomed(flow)
        needing = [
            [p for p in block if p.need and not (cold_alone and p.kind == Kind.COLD_SAFEPOINT)]
            for block in points
        ]
        if self.whole:
            self.entering = [True] * len(points)
            self.leaving = [True] * len(points)
        else:
            self._find_region(flow, [index for index, block in enumerate(needing) if block])
        self.pushes: list[tuple[int, Point]] = []  # before the point, in that block
        self.pops: set[Point] = set()  # after the point
        for index, block in enumerate(points):
            self._mark_points(index, block, needing[index])

    def _find_region(self, flow: ControlFlow, needing: list[int]) -> None:
        after, before = _beyond(needing, flow.successors), _beyond(needing, flow.predecessors)
        needs = set(needing)
        blocks = range(len(flow.blocks))
        self.entering = [b in after and (b in before or b in needs) for b in blocks]
        self.leaving = [b in before and (b in after or b in needs) for b in blocks]
        # A path that ends in `unreachable` has no use for a pop.
        for block in blocks:
            if self.doomed[block]:
                sources = flow.predecessors[block]
                self.entering[block] |= bool(sources) and all(self.leaving[s] for s in sources)
                self.leaving[block] = self.entering[block] or block in needs

    def _mark_points(self, block: int, points: list[Point], needing: list[Point]) -> None:
        framed = self.entering[block]
        for point in points:
            if not framed and needing and point is needing[0]:
                framed = True
                self.pushes.append((block, point))
            point.framed = framed and point.instruction.tail != "musttail"
            if not self.leaving[block] and needing and point is needing[-1]:
                framed = False
                self.pops.add(point)


def _beyond(starts: list[int], edges: list[list[int]]) -> set[int]:
    """The blocks one or more edges away from `starts`."""
    return reachable((block for start in starts for block in edges[start]), edges.__getitem__)


def _doomed(flow: ControlFlow) -> list[bool]:
    """Whether every path from each block ends in `unreachable`."""
    doomed = [False] * len(flow.blocks)
    for index in reversed(range(len(doomed))):
        if successors := flow.successors[index]:
            doomed[index] = all(doomed[successor] for successor in successors)
        else:
            doomed[index] = flow.blocks[index].terminator.opcode == "unreachable"
    return doomed
