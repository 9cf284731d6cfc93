"""The usual figures of garbage collection, from the tables of samples and pauses.

Each interval holds at CONFIDENCE by itself. They describe, and decide no verdict.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from passlab.analysis import intervals
from passlab.analysis.intervals import Interval, Vector
from passlab.model.metrics import MEMORY, TIME

CONFIDENCE = 0.95

_K = TypeVar("_K")


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def of_log(cls, log: Interval) -> "Estimate":
        return cls(*map(math.exp, (log.estimate, log.low, log.high)))

    @classmethod
    def of_runs(cls, values: Sequence[float]) -> "Estimate":
        """Their median and range. That of five runs holds the true median at 94%."""
        return cls(float(np.median(values)), min(values), max(values))


def utilisation(starts: Vector, lengths: Vector, run_s: float, window_s: float) -> float:
    """The least share of any window of the run in which the program, and not the collector, ran.

    A worst window can be slid until it starts with a pause, or ends with the run.
    """
    window_s = min(window_s, run_s)
    edges = np.column_stack([starts, starts + lengths]).ravel()
    paused = np.concatenate([[0], np.repeat(np.cumsum(lengths), 2)[:-1]])
    begins = np.minimum(starts, run_s - window_s)
    most = np.max(np.interp(begins + window_s, edges, paused) - np.interp(begins, edges, paused))
    return max(0, round(1 - float(most) / window_s, 9))


def utilisations(pauses: pd.DataFrame, windows: Iterable[float]) -> list[Estimate]:
    """From one variant's pauses, which are in order."""
    runs = [
        (run["start_s"].to_numpy(), run["pause_s"].to_numpy(), float(run["run_s"].max()))
        for _, run in pauses.groupby("run")
    ]
    return [Estimate.of_runs([utilisation(*run, window) for run in runs]) for window in windows]


def percentiles(pauses: pd.DataFrame, shares: Iterable[float]) -> list[Estimate]:
    """Of the lengths of one variant's pauses, by nearest rank."""
    runs = [np.sort(run["pause_s"]) for _, run in pauses.groupby("run")]
    return [
        Estimate.of_runs([run[max(0, math.ceil(round(share * len(run), 9)) - 1)] for run in runs])
        for share in shares
    ]


def time_and_memory(samples: pd.DataFrame) -> tuple[Interval, Interval]:
    """The logarithms of one variant's typical run time and peak memory."""
    time, memory = (_centre(np.log(samples[name].to_numpy("float64"))) for name in (TIME, MEMORY))
    return time, memory


def overheads(samples: Mapping[str, pd.DataFrame]) -> dict[str, Interval]:
    """Lower-bound overhead (Cai et al., 2022), as logarithms, of variants of one program.

    No collector can be taken away. But run time less the time of pauses is the program's own cost
    plus what the collector hides in it, so the least of those bounds the program's own from above.
    """
    runs = {name: rows.dropna(subset="gc_s").set_index("round") for name, rows in samples.items()}
    rest = {name: (rows[TIME] - rows["gc_s"]).loc[lambda s: s > 0] for name, rows in runs.items()}
    if not (rest := {name: seconds for name, seconds in rest.items() if len(seconds)}):
        return {}
    least = min(rest.values(), key=lambda seconds: _centre(np.log(seconds.to_numpy())).estimate)
    ratios = {name: (runs[name][TIME] / least).dropna().to_numpy("float64") for name in rest}
    return {name: _centre(np.log(own)) for name, own in ratios.items() if len(own)}


def over_programs(each: Mapping[str, Mapping[str, Interval]]) -> dict[str, Interval]:
    """Geometric means by variant, from figures by program and variant. They cover the same
    programs, so a variant that lacks one has none."""
    found = [figures for figures in each.values() if figures]
    variants = (v for v in (found[0] if found else ()) if all(v in figures for figures in found))
    return {v: intervals.mean([figures[v] for figures in found], 1 - CONFIDENCE) for v in variants}


def frontier(points: Mapping[_K, tuple[float, float]]) -> set[_K]:
    """Those that no other beats in one figure without losing in the other."""
    return {
        key
        for key, (x, y) in points.items()
        if not any(a <= x and b <= y and (a, b) != (x, y) for a, b in points.values())
    }


def _centre(logs: Vector) -> Interval:
    """Robust if there are enough, and else Student's."""
    robust = intervals.paired(logs, 1 - CONFIDENCE)
    if math.isfinite(robust.low) or len(logs) < intervals.FEWEST_SAMPLES:
        return robust
    centre, error = float(logs.mean()), float(logs.std(ddof=1)) / math.sqrt(len(logs))
    reach = intervals.critical_value(len(logs) - 1, 1 - CONFIDENCE) * error
    return Interval(centre, centre - reach, centre + reach, error, error, len(logs) - 1)
