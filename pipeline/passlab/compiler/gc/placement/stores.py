"""Decides which slots to write, by a forward analysis of what each holds.

An object is stored at a point that needs it unless it is in its slot on every path. A slot is
cleared at a safepoint if it may hold an object that nothing else keeps alive, unless the program
is on its way to `unreachable`. What the function itself puts in a buffer is left alone.
"""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass

from passlab.compiler.gc.placement.frames import Frames
from passlab.compiler.gc.placement.refinement import Refinement
from passlab.compiler.gc.placement.scan import Kind, Point
from passlab.compiler.ir import ControlFlow
from passlab.compiler.ir.graphs import reachable

# What a slot holds: an object n for certain (n), that or nothing (_maybe(n)), or some object
# that is no longer live. A slot that is left out holds nothing that could be freed.
Contents = dict[int, int]
STALE = -1

Edge = tuple[int, int]


def _maybe(content: int) -> int:
    return -2 - content if content >= 0 else content


def _holder(content: int) -> int:
    return content if content >= 0 else -2 - content


@dataclass(slots=True)
class Writes:
    stored: list[int]  # objects
    cleared: list[int]  # slots
    cleared_after: list[int]  # slots, so that a cold safepoint leaves the hot path no work
    in_place: list[int]  # words of the argument array that already hold their argument


@dataclass(frozen=True)
class Setting:
    """What the analysis works from."""

    flow: ControlFlow
    points: list[list[Point]]
    live_in: list[frozenset[int]]
    frames: Frames
    hoisted: dict[int, frozenset[int]]
    slots: dict[int, int]
    refinement: Refinement
    values: int  # numbers from here up are buffer words
    reset: bool


class Stores:
    """`early` gives slots to clear on an edge, or at the end of a block (target -1)."""

    def __init__(self, setting: Setting, early: Mapping[Edge, list[int]]) -> None:
        self.setting = setting
        self.early = early
        self.at_points: dict[Point, Writes] = {}
        self.on_edges: dict[Edge, list[int]] = {}
        self._after_setjmp = _after_setjmp(setting)
        self._exclusive = {
            setting.slots[number]
            for block in self._after_setjmp
            for point in setting.points[block]
            if point.returns_twice
            for number in point.need
        }
        self.entering: dict[int, Contents] = {0: {}}
        self.leaving: dict[int, Contents] = {}
        self.arriving: dict[Edge, Contents] = {}
        pending, queued = [0], {0}
        while pending:
            block = heapq.heappop(pending)
            queued.remove(block)
            self.leaving[block] = self._through_block(block)
            for successor in setting.flow.successors[block]:
                known = self.entering.get(successor)
                arriving = self.arriving[block, successor] = self._along_edge(block, successor)
                self.entering[successor] = arriving if known is None else _join(known, arriving)
                if self.entering[successor] != known and successor not in queued:
                    queued.add(successor)
                    heapq.heappush(pending, successor)

    def _through_block(self, block: int) -> Contents:
        setting, contents = self.setting, self.entering[block]
        if setting.points[block] or (block, -1) in self.early:
            contents = dict(contents)
            resets = setting.reset and not setting.frames.doomed[block]
            spared = self._exclusive if block in self._after_setjmp else set()
            for point in setting.points[block]:
                if point.framed:
                    self._at_point(point, contents, resets, spared)
            for slot in self.early.get((block, -1), ()):
                contents.pop(slot, None)
        return contents if setting.frames.leaving[block] else {}

    def _at_point(self, point: Point, contents: Contents, resets: bool, spared: set[int]) -> None:
        """`spared` slots hold what the second return of a call may need."""
        slots = self.setting.slots
        writes = self.at_points[point] = Writes(self._store(point.need, contents), [], [], [])
        words = point.array.words if point.array else ()
        for word, argument in zip(words, point.arguments, strict=False):
            if contents.pop(slots[word], None) == argument >= 0:
                writes.in_place.append(word)
        if point.is_safepoint and contents:
            dead = [slot for slot in self._dead_slots(point, contents) if slot not in spared]
            for slot in dead:
                del contents[slot]
            writes.cleared = dead if resets else []
        for word in point.written:
            contents.pop(slots[word], None)
        for word, argument in zip(words, point.arguments, strict=False):
            if argument >= 0:
                contents[slots[word]] = _maybe(argument)  # the callee may overwrite it
        if point.kind == Kind.COLD_SAFEPOINT and resets and point.instruction.opcode == "call":
            writes.cleared_after = [slots[n] for n in writes.stored if slots[n] not in spared]
            for slot in writes.cleared_after:
                del contents[slot]
        if point.returns_twice:
            contents.update({s: _maybe(held) for s, held in contents.items() if s not in spared})

    def _store(self, needed: frozenset[int], contents: Contents) -> list[int]:
        slots, values = self.setting.slots, self.setting.values
        missing = sorted([n for n in needed if n < values and contents.get(slots[n]) != n])
        for number in missing:
            contents[slots[number]] = number
        return missing

    def _dead_slots(self, point: Point, contents: Contents) -> list[int]:
        live, is_kept = point.live, self.setting.refinement.is_kept
        known: dict[int, bool] = {}
        return sorted(
            slot
            for slot, content in contents.items()
            if content not in live
            and (holder := _holder(content)) not in live
            and (point.array is None or holder < 0 or holder not in point.arguments)
            and not is_kept(holder, live, known)
        )

    def _along_edge(self, source: int, target: int) -> Contents:
        setting = self.setting
        if not setting.frames.entering[target]:
            return {}
        live = setting.live_in[target]
        arriving = {
            slot: content if content in live or _holder(content) in live else STALE
            for slot, content in self.leaving[source].items()
        }
        for slot in self.early.get((source, target), ()):
            arriving.pop(slot, None)
        if target in setting.hoisted and not setting.flow.dominates(target, source):
            self.on_edges[source, target] = self._store(setting.hoisted[target], arriving)
        return arriving


def _after_setjmp(setting: Setting) -> set[int]:
    """The blocks that may run between the two returns of a call."""
    starts = [b for b, points in enumerate(setting.points) if any(p.returns_twice for p in points)]
    return reachable(starts, setting.flow.successors.__getitem__)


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
            joined[slot] = STALE
    return joined
