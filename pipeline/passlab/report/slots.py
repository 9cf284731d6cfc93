"""One function's slots against its safepoints, as data that pages, figures and terminals share."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Safepoint:
    block: str
    instruction: str
    callee: str
    holders: dict[int, str]  # the live value in each slot that has one


class Stay(NamedTuple):
    """A value, or none, that holds a slot over consecutive safepoints."""

    slot: int
    first: int
    length: int
    value: str


@dataclass(frozen=True)
class Picture:
    variant: str
    slots: int
    safepoints: list[Safepoint]
    ir: str  # the function after root placement; empty if it was not kept

    def stays(self) -> Iterator[Stay]:
        for slot in range(self.slots):
            first = 0
            column = (safepoint.holders.get(slot, "") for safepoint in self.safepoints)
            for value, group in itertools.groupby(column):
                length = len(list(group))
                yield Stay(slot, first, length, value)
                first += length

    def rows(self) -> list[tuple[Safepoint, list[Stay]]]:
        """Each safepoint with the stays that begin at it."""
        rows: list[tuple[Safepoint, list[Stay]]] = [(point, []) for point in self.safepoints]
        for stay in self.stays():
            rows[stay.first][1].append(stay)
        return rows

    def shades(self) -> dict[str, int]:
        """A number for each value, in order of appearance, from which to take its colour."""
        values = (v for point in self.safepoints for v in sorted(point.holders.values()))
        return {value: index for index, value in enumerate(dict.fromkeys(values))}

    def text(self) -> str:
        """A grid with a line for each safepoint. A bar means that the value above stays."""
        grid = [["safepoint", *(f"slot {slot}" for slot in range(self.slots))]]
        above: dict[int, str] = {}
        for number, point in enumerate(self.safepoints, start=1):
            cells = ["."] * self.slots
            for slot, value in point.holders.items():
                cells[slot] = "|" if above.get(slot) == value else value
            grid.append([f"{number} {point.callee}", *cells])
            above = point.holders
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in grid)
