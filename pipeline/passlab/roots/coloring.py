"""Assigns slots. Two numbers that are needed at one point never get the same slot.

Buffers go first, widest first, each at the lowest place where all its words fit. Objects are
then coloured greedily along the reverse of a perfect elimination order, which is optimal when
the interference graph is chordal, as it nearly always is for SSA.
"""

from collections.abc import Container, Iterable

from passlab.roots.buffers import Buffer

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


def assign_slots(
    graph: Graph, buffers: list[Buffer], pinned: set[int], values: int, share: bool
) -> dict[int, int]:
    """The slot of each number. Those below `values` are objects, and share slots if `share`."""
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
    if share:
        for number in _cardinality_order(graph):
            if number < values:
                slots[number] = _lowest_free({slots.get(n) for n in graph[number]}, floor, 1)
    else:
        objects = sorted(number for number in graph if number < values)
        first = max(slots.values(), default=-1) + 1
        slots.update((number, first + at) for at, number in enumerate(objects))
    return slots


def _fit(buffer: Buffer, graph: Graph, slots: dict[int, int], floor: int) -> None:
    taken = {
        slots[neighbour] - at
        for at, word in enumerate(buffer.words)
        for neighbour in graph.get(word, ())
        if neighbour in slots
    }
    base = _lowest_free(taken, floor + floor % buffer.alignment, buffer.alignment)
    slots.update((word, base + at) for at, word in enumerate(buffer.words))


def _lowest_free(taken: Container[int], slot: int, stride: int) -> int:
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
