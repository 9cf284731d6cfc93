"""Merges two sequences that have much in common, keeping the order of each."""

import bisect
from collections import Counter
from collections.abc import Hashable, Sequence

Step = tuple[int | None, int | None]
"""An index in each sequence, or None where only the other has the item."""


def merged(first: Sequence[Hashable], second: Sequence[Hashable]) -> list[Step]:
    steps: list[Step] = []
    left = right = 0
    for here, there in [*_matches(first, second), (len(first), len(second))]:
        # Between two matches, what the two have in common at either end is matched too.
        while left < here and right < there and first[left] == second[right]:
            steps.append((left, right))
            left, right = left + 1, right + 1
        end = 0
        while (
            end < min(here - left, there - right)
            and first[here - end - 1] == second[there - end - 1]
        ):
            end += 1
        steps += [(n, None) for n in range(left, here - end)]
        steps += [(None, n) for n in range(right, there - end)]
        steps += [(here - n, there - n) for n in range(end, -1, -1)]
        left, right = here + 1, there + 1
    return steps[:-1]


def _matches(first: Sequence[Hashable], second: Sequence[Hashable]) -> list[tuple[int, int]]:
    """A longest rising run of the items that both have equally often, the nth with the nth."""
    counts = Counter(first), Counter(second)
    places: dict[Hashable, list[int]] = {}
    for place in reversed(range(len(second))):
        places.setdefault(second[place], []).append(place)
    pairs = [
        (n, places[item].pop())
        for n, item in enumerate(first)
        if counts[0][item] == counts[1][item]
    ]
    ends: list[int] = []  # of the best run of each length, as indices into `pairs`
    before: list[int | None] = []
    for index, (_, place) in enumerate(pairs):
        length = bisect.bisect_left(ends, place, key=lambda end: pairs[end][1])
        before.append(ends[length - 1] if length else None)
        ends[length : length + 1] = [index]
    run, last = [], ends[-1] if ends else None
    while last is not None:
        run.append(pairs[last])
        last = before[last]
    return run[::-1]
