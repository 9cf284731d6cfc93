"""Moves clearing stores up to where their objects die, if that takes fewer of them.

A stale slot flows from the edges on which its object died to the safepoints that clear it. Each
connected piece of that flow is cleared at whichever of its two ends has fewer places. Only flow
that reaches a clearing safepoint counts, so every store can still shorten an object's life.
"""

from passlab.compiler.gc.placement.scan import Kind
from passlab.compiler.gc.placement.stores import STALE, Edge, Stores
from passlab.compiler.ir.graphs import reachable


def early_clears(stores: Stores) -> dict[Edge, list[int]]:
    """The slots to clear on each edge, or at the end of a block (target -1)."""
    flow = _StaleFlow(stores)
    early: dict[Edge, list[int]] = {}
    for slot, sinks in flow.sinks.items():
        unvisited = set(sinks)
        deaths, neighbours = flow.trace(slot)
        while unvisited:
            piece = reachable([unvisited.pop()], neighbours.get)
            unvisited -= piece
            places = {edge for block in piece for edge in deaths.get(block, ())}
            if len(places) < len(piece & sinks):
                for edge in places:
                    early.setdefault(edge, []).append(slot)
    return early


class _StaleFlow:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        # For each slot, the blocks that find it stale and clear it.
        self.sinks: dict[int, set[int]] = {}
        self._touched = [self._read_block(block) for block in range(len(stores.setting.points))]

    def _read_block(self, block: int) -> set[int]:
        stores, slots = self._stores, self._stores.setting.slots
        touched: set[int] = set()
        for point in stores.setting.points[block]:
            if writes := stores.at_points.get(point):
                for slot in writes.cleared if point.kind == Kind.SAFEPOINT else ():
                    if slot not in touched and stores.entering[block].get(slot) == STALE:
                        self.sinks.setdefault(slot, set()).add(block)
                touched.update(writes.cleared)
                touched.update(slots[number] for number in (*point.need, *point.written))
        return touched

    def trace(self, slot: int) -> tuple[dict[int, list[Edge]], dict[int, list[int]]]:
        """Walk back from a slot's sinks. For each block that it enters stale: the places where
        it became so, and the blocks next to it that the slot also enters stale."""
        deaths: dict[int, list[Edge]] = {}
        neighbours: dict[int, list[int]] = {block: [] for block in self.sinks[slot]}
        pending = list(neighbours)
        while pending:
            block = pending.pop()
            for source in self._stores.setting.flow.predecessors[block]:
                if not self._is_stale_on(source, block, slot):
                    continue
                if self._passes_through(source, slot):
                    if source not in neighbours:
                        neighbours[source] = []
                        pending.append(source)
                    other = source
                elif self._is_stale_on_every_edge(source, slot):
                    other = -1 - source  # ties together the blocks that one store would serve
                    deaths[other] = [(source, -1)]
                else:
                    deaths.setdefault(block, []).append((source, block))
                    continue
                neighbours.setdefault(other, []).append(block)
                neighbours[block].append(other)
        return deaths, neighbours

    def _passes_through(self, block: int, slot: int) -> bool:
        return self._stores.entering[block].get(slot) == STALE and slot not in self._touched[block]

    def _is_stale_on_every_edge(self, source: int, slot: int) -> bool:
        setting = self._stores.setting
        return all(
            self._is_stale_on(source, target, slot) or not setting.frames.entering[target]
            for target in setting.flow.successors[source]
        )

    def _is_stale_on(self, source: int, target: int, slot: int) -> bool:
        return self._stores.arriving[source, target].get(slot) == STALE
