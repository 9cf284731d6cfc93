"""Decides which slots to write, by a forward analysis of what each holds.

An object is stored at a point that needs it unless it is in its slot on every path. A slot is
cleared at a safepoint if it may hold an object that nothing else keeps alive, unless the program
is on its way to `unreachable`.
"""

import heapq
from dataclasses import dataclass

from passlab.ir import ControlFlow
from passlab.roots.frames import Frames
from passlab.roots.refinement import Refinement
from passlab.roots.scan import Kind, Point

# What a slot holds: an object n for certain (n), that or nothing (_maybe(n)), or anything.
# A slot that is left out holds nothing that could be freed.
Contents = dict[int, int]
_ANYTHING = -1


def _maybe(content: int) -> int:
    return -2 - content if content >= 0 else content


def _holder(content: int) -> int:
    return content if content >= 0 else -2 - content


@dataclass(slots=True)
class Writes:
    stored: list[int]  # objects
    cleared: list[int]  # slots
    cleared_after: list[int]  # slots, so that a cold safepoint leaves the hot path no work


@dataclass
class Stores:
    flow: ControlFlow
    points: list[list[Point]]
    live_in: list[frozenset[int]]
    frames: Frames
    hoisted: dict[int, frozenset[int]]
    slots: dict[int, int]
    refinement: Refinement
    values: int  # numbers from here up are buffer words
    reset: bool

    def __post_init__(self) -> None:
        self.at_points: dict[Point, Writes] = {}
        self.on_edges: dict[tuple[int, int], list[int]] = {}
        entering: list[Contents | None] = [None] * len(self.points)
        pending, queued = [0], {0}
        while pending:
            block = heapq.heappop(pending)
            queued.remove(block)
            contents = self._through_block(block, dict(entering[block] or {}))
            for successor in self.flow.successors[block]:
                known = entering[successor]
                arriving = self._along_edge(block, successor, contents)
                entering[successor] = arriving if known is None else _join(known, arriving)
                if entering[successor] != known and successor not in queued:
                    queued.add(successor)
                    heapq.heappush(pending, successor)

    def _through_block(self, block: int, contents: Contents) -> Contents:
        resets = self.reset and not self.frames.doomed[block]
        for point in self.points[block]:
            if point.framed:
                self._at_point(point, contents, resets)
        return contents if self.frames.leaving[block] else {}

    def _at_point(self, point: Point, contents: Contents, resets: bool) -> None:
        slots = self.slots
        writes = self.at_points[point] = Writes(self._store(point.need, contents), [], [])
        if point.is_safepoint:
            dead = self._dead_slots(point, contents)
            for slot in dead:
                del contents[slot]
            if resets:
                writes.cleared = dead
        for word in point.written:
            if word in point.need:
                contents[slots[word]] = _maybe(word)
        for word, argument in zip(
            point.array.words if point.array else (), point.arguments, strict=False
        ):
            contents.pop(slots[word], None)
            if argument >= 0:
                contents[slots[word]] = _maybe(argument)
        if point.kind is Kind.COLD_SAFEPOINT and resets and point.instruction.opcode == "call":
            writes.cleared_after = [slots[number] for number in writes.stored]
            for slot in writes.cleared_after:
                del contents[slot]

    def _store(self, needed: frozenset[int], contents: Contents) -> list[int]:
        slots, values = self.slots, self.values
        missing = sorted([n for n in needed if n < values and contents.get(slots[n]) != n])
        for number in missing:
            contents[slots[number]] = number
        return missing

    def _dead_slots(self, point: Point, contents: Contents) -> list[int]:
        live, known = point.live, dict[int, bool]()
        dead = [
            slot
            for slot, content in contents.items()
            if content not in live
            and (holder := _holder(content)) not in live
            and not self.refinement.is_kept(holder, live, known)
        ]
        if not dead:
            return dead
        return sorted(set(dead).difference([self.slots[number] for number in point.need]))

    def _along_edge(self, source: int, target: int, contents: Contents) -> Contents:
        if not self.frames.entering[target]:
            return {}
        live = self.live_in[target]
        arriving = {
            slot: content if _holder(content) in live else _ANYTHING
            for slot, content in contents.items()
        }
        if target in self.hoisted and not self.flow.dominates(target, source):
            self.on_edges[source, target] = self._store(self.hoisted[target], arriving)
        return arriving


def _join(left: Contents, right: Contents) -> Contents:
    if left == right:
        return left
    joined = {slot: _maybe(content) for slot, content in right.items() if slot not in left}
    for slot, content in left.items():
        other = right.get(slot)
        if other == content:
            joined[slot] = content
        elif other is None or _maybe(other) == _maybe(content):
            joined[slot] = _maybe(content)
        else:
            joined[slot] = _ANYTHING
    return joined
