"""The lines of a history, and the steps in them.

Times join only on the same hosts and with the same sources. Ratios to one anchor join wherever they
were timed, and then the sources may change too. Only a change along a line counts as a step.
"""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from passlab.model import schema
from passlab.results.history import Commit, Summary

_LEAST_STEP = math.log(1.005)
_LEAST_NOISE, _LEAST_DRIFT = 0.002, 0.01  # of a ratio to the anchor, and of a time by itself
_FEWEST_TIMES = 6
_ERRORS_TO_AN_END = 3  # of an interval that holds for a whole family


@dataclass(frozen=True)
class Line:
    variant: str
    exact: bool
    host: str = ""  # of times by themselves
    anchor: str = ""  # of ratios
    program: str = schema.GEOMEAN
    points: dict[int, float] = field(default_factory=dict)  # by the commit's place in the history
    intervals: dict[int, tuple[float, float]] = field(default_factory=dict)

    def steps(self) -> list[tuple[int, float, float]]:
        """The place of each, with the level before it and after."""
        places, values = list(self.points), list(self.points.values())
        if self.exact:
            pairs = enumerate(pairwise(values), start=1)
            return [(places[n], before, after) for n, (before, after) in pairs if before != after]
        ends = [0, *self._segment_ends(np.log(values))]
        levels = [statistics.median(values[start:end]) for start, end in pairwise(ends)]
        return [
            (places[start], before, after)
            for start, (before, after) in zip(ends[1:], pairwise(levels), strict=False)
            if abs(math.log(after / before)) > _LEAST_STEP
        ]

    def place_before(self, place: int) -> int:
        return max(other for other in self.points if other < place)

    def _segment_ends(self, logs: "np.typing.NDArray[np.float64]") -> list[int]:
        """By PELT, with a penalty at which noise alone seldom gives a line any step.

        A time by itself may be off by drift, so it takes two such to make a level.
        """
        import ruptures

        reaches = [math.log(high / low) / 2 for low, high in self.intervals.values() if high > low]
        if len(logs) < (2 if reaches else _FEWEST_TIMES):
            return [len(logs)]
        noise = _LEAST_DRIFT
        if reaches:
            noise = max(_LEAST_NOISE, statistics.median(reaches) / _ERRORS_TO_AN_END)
        if len(logs) >= _FEWEST_TIMES:  # the median of normal differences is 0.95 of a deviation
            noise = max(noise, float(np.median(np.abs(np.diff(logs)))) / 0.95)
        search = ruptures.KernelCPD("linear", min_size=1 if reaches else 2)
        ends: list[int] = search.fit_predict(logs / noise, pen=10 + 4 * math.log(len(logs)))
        return ends


def lines(commits: Sequence[Commit], experiment: str, *, exact: bool) -> dict[str, list[Line]]:
    """By metric: exact totals, or the times that were not taken against an anchor."""
    found: dict[str, dict[tuple[str, ...], Line]] = {}
    for place, summary in _summaries(commits, experiment):
        host, placement = ("", "") if exact else (summary.host, summary.placement)
        key = (summary.variant, summary.names or summary.programs, host, placement)
        values = summary.totals if exact else {} if summary.anchor else summary.means
        for metric, value in values.items():
            new = Line(summary.variant, exact, host)
            found.setdefault(metric, {}).setdefault(key, new).points[place] = value
    return {metric: list(by_key.values()) for metric, by_key in found.items()}


def anchored(commits: Sequence[Commit], experiment: str) -> dict[str, list[Line]]:
    found: dict[str, dict[tuple[str, ...], Line]] = {}
    for place, summary in _summaries(commits, experiment):
        for metric, programs in summary.ratios.items():
            for program, (ratio, low, high) in programs.items():
                names = summary.names if program == schema.GEOMEAN else ""
                key = (summary.variant, summary.anchor, program, names)
                new = Line(summary.variant, False, anchor=summary.anchor, program=program)
                line = found.setdefault(metric, {}).setdefault(key, new)
                line.points[place] = ratio
                line.intervals.update({place: (low, high)} if low and high else {})
    return {metric: list(by_key.values()) for metric, by_key in found.items()}


def _summaries(commits: Sequence[Commit], experiment: str) -> Iterator[tuple[int, Summary]]:
    for place, commit in enumerate(commits):
        yield from ((place, one) for one in commit.summaries if one.experiment == experiment)
