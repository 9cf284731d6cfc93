"""Assigns slots. Two numbers that are needed at one point never get the same slot.

Buffers go first, widest first, each at the lowest place where all its words fit. Objects are
then coloured greedily along the reverse of a perfect elimination order, which is optimal when
the interference graph is chordal, as it nearly always is for SSA.
"""

from collections.abc import Container, Iterable

from passlab.compiler.gc.placement.buffers import Buffer

Graph = dict[int, set[int]]


def interference(cliques: Iterable[frozenset[int]]) -> Graph:
    """Each number's neighbours, itself among them. Only what a clique adds to the one before
    it costs time."""
    graph: Graph = {}
    previous: frozenset[int] = frozenset()
    for clique in cliques:
        if new := clique - previous:
            for number in clique:
                graph.setdefault(number, set()).update(clique if number in new else new)
            previous = clique
    return graph


def place_buffers(graph: Graph, buffers: list[Buffer], pinned: set[int]) -> dict[int, int]:
    """The slots of the pinned numbers, which come first in the frame, and of all buffer words."""
    slots: dict[int, int] = {}
    floor = 0
    for buffer in sorted(buffers, key=lambda buffer: -buffer.alignment):
        if buffer.dedicated:
            floor += floor % buffer.alignment
            slots.update((word, floor + at) for at, word in enumerate(buffer.words))
            floor += len(buffer.words)
    for number in sorted(pinned - slots.keys()):
        slots[number], floor = floor, floor + 1
    for buffer in sorted(buffers, key=lambda buffer: -len(buffer.words)):
        if not buffer.dedicated:
            _fit(buffer, graph, slots, floor)
    return slots


def color(
    graph: Graph, slots: dict[int, int], pinned: set[int], partners: dict[int, list[int]]
) -> None:
    """Give each object a partner's slot if one is free, or else the lowest that is."""
    floor = max((slots[number] + 1 for number in pinned), default=0)
    for number in _cardinality_order(graph):
        if number not in slots:
            taken = {slots.get(neighbour) for neighbour in graph[number]}
            wished = (slots.get(partner, -1) for partner in partners.get(number, ()))
            free = (slot for slot in wished if slot >= floor and slot not in taken)
            slots[number] = next(free, _lowest_free(taken, floor, 1))


def separate(graph: Graph, slots: dict[int, int]) -> None:
    """Give each object a slot of its own."""
    first = max(slots.values(), default=-1) + 1
    slots.update({n: first + at for at, n in enumerate(sorted(graph.keys() - slots.keys()))})


def _fit(buffer: Buffer, graph: Graph, slots: dict[int, int], floor: int) -> None:
    taken = {
        slots[neighbour] - at
        for at, word in enumerate(buffer.words)
        for neighbour in graph.get(word, ())
        if neighbour in slots
    }
    base = _lowest_free(taken, floor + floor % buffer.alignment, buffer.alignment)
    slots.update((word, base + at) for at, word in enumerate(buffer.words))


def _lowest_free(taken: Container[int | None], slot: int, stride: int) -> int:
    while slot in taken:
        slot += stride
    return slot


def _cardinality_order(graph: Graph) -> list[int]:
    """Maximum cardinality search: always take the number with the most neighbours taken."""
    weight = dict.fromkeys(graph, 0)
    buckets = [sorted(graph, reverse=True)]
    order = []
    while buckets:
        if not buckets[-1]:
            buckets.pop()
            continue
        number = buckets[-1].pop()
        if weight.get(number) != len(buckets) - 1:
            continue
        del weight[number]
        order.append(number)
        buckets.append([])
        for neighbour in graph[number]:
            if neighbour in weight:
                weight[neighbour] += 1
                buckets[weight[neighbour]].append(neighbour)
    return order
