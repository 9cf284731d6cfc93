"""Which functions explain a change, in time or in size.

A profile gives shares, which the machine's changes of speed leave alone. They become seconds by the
baseline's time and the judged ratio, so the functions' changes add up to the effect.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from passlab.analysis import intervals
from passlab.model import schema
from passlab.model.effect import Effect
from passlab.results.reader import rows

CONFIDENCE = 0.95
WAITING = "(waiting)"
_LEAST_WAITING = 0.01  # of the run time


@dataclass(frozen=True)
class Cause:
    """A function's figure on each side. The interval is that of the change, for it alone."""

    function: str
    part: str
    base: float
    head: float
    low: float = math.nan
    high: float = math.nan

    @property
    def change(self) -> float:
        return self.head - self.base


@dataclass(frozen=True)
class _Share:
    value: float = 0
    variance: float = 0


def of_time(base: pd.DataFrame, head: pd.DataFrame, cpu: Effect, wall: Effect) -> list[Cause]:
    """From two sides' rows of the profile, the largest change first. `cpu` and `wall` are the
    effects on those times."""
    return _ranked([*_changes(base, head, cpu, by_part=False), *_waiting(base, head, cpu, wall)])


def of_parts(base: pd.DataFrame, head: pd.DataFrame, cpu: Effect, wall: Effect) -> list[Cause]:
    """The same for the program, the collector and so on, in their usual order."""
    found = sorted(
        _changes(base, head, cpu, by_part=True), key=lambda c: schema.PARTS.index(c.part)
    )
    return [*found, *_waiting(base, head, cpu, wall)]


def of_figure(base: pd.DataFrame, head: pd.DataFrame, column: str) -> list[Cause]:
    """From two sides' rows of the functions table. Copies of one source function count as one."""
    before, after = (
        side.groupby(side["source_name"].fillna(side["function"]))[column].sum().to_dict()
        for side in (base, head)
    )
    return _ranked(
        Cause(str(name), schema.PROGRAM, before.get(name, 0), after.get(name, 0))
        for name in before | after
        if before.get(name, 0) != after.get(name, 0)
    )


def _ranked(causes: Iterable[Cause]) -> list[Cause]:
    return sorted(causes, key=lambda cause: (-abs(cause.change), cause.function))


def _changes(base: pd.DataFrame, head: pd.DataFrame, cpu: Effect, *, by_part: bool) -> list[Cause]:
    if base.empty or head.empty or not cpu.ratio > 0:
        return []
    before, after = _shares(base, by_part), _shares(head, by_part)
    freedom = int(base["runs"].max() + head["runs"].max()) - 2
    critical = intervals.critical_value(freedom, 1 - CONFIDENCE)
    whole, scaled = cpu.baseline_value, cpu.baseline_value * cpu.ratio
    found = []
    for part, function in before | after:
        old, new = (side.get((part, function), _Share()) for side in (before, after))
        sampling = critical * math.sqrt(old.variance * whole**2 + new.variance * scaled**2)
        below, above = (
            math.hypot(sampling, new.value * whole * (end - cpu.ratio))
            for end in (cpu.low, cpu.high)
        )
        first, second = old.value * whole, new.value * scaled
        change = second - first
        found.append(Cause(function, part, first, second, change - below, change + above))
    return found


def _shares(profile: pd.DataFrame, by_part: bool) -> dict[tuple[str, str], _Share]:
    shares: dict[tuple[str, str], _Share] = {}
    for row in rows(profile[["part", "function", "share", "share_error"]]):
        key = row["part"], row["part" if by_part else "function"]
        sofar = shares.get(key, _Share())
        shares[key] = _Share(sofar.value + row["share"], sofar.variance + row["share_error"] ** 2)
    return shares


def _waiting(base: pd.DataFrame, head: pd.DataFrame, cpu: Effect, wall: Effect) -> list[Cause]:
    """Run time less CPU time, as far as the program was seen asleep. Other work took the rest."""
    first = max(0, min(wall.baseline_value - cpu.baseline_value, base["asleep_s"].max()))
    second = max(0, min(wall.implied_value - cpu.implied_value, head["asleep_s"].max()))
    if not max(first, second) > _LEAST_WAITING * wall.baseline_value:
        return []
    reach = math.hypot(*(e.baseline_value * (e.high - e.low) / 2 for e in (cpu, wall)))
    change = second - first
    return [Cause(WAITING, schema.KERNEL, first, second, change - reach, change + reach)]
