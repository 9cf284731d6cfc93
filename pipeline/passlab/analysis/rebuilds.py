"""Compile time, from the rebuilds table: a comparison for each stage, and one for their total.

A side that lacks a stage spends no time on it. A change too small to matter in seconds or bytes is
`same`, however large its ratio.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from passlab.analysis import verdicts
from passlab.analysis.intervals import Vector
from passlab.analysis.verdicts import Comparison
from passlab.model import metrics, schema
from passlab.model.effect import Effect
from passlab.model.rebuilds import ROUNDS_A_PROCESS
from passlab.model.sampling import Sampling
from passlab.results.reader import rows

_Runs = list[dict[str, Any]]


class Rebuilds:
    def __init__(self, table: pd.DataFrame) -> None:
        self._runs: dict[tuple[str, ...], dict[str, _Runs]] = defaultdict(lambda: defaultdict(list))
        for row in rows(table.sort_values("round", kind="stable")):
            pair = row["experiment"], row["program"], row["baseline"], row["variant"]
            self._runs[pair][row["rebuild_stage"]].append(row)

    def comparisons(
        self, experiment: str, program: str, baseline: str, variant: str
    ) -> Iterator[Comparison]:
        """Only two variants that were timed together have any, whichever is now the baseline."""
        stages, order = self._runs.get((experiment, program, baseline, variant)), 1
        if not stages:
            stages, order = self._runs.get((experiment, program, variant, baseline), {}), -1
        figures = {name: (sides, whys) for name, sides, whys in _figures(stages)}
        # A side's passlab may have stages that have no metric here.
        for name in filter(figures.__contains__, schema.METRICS):
            sides, whys = figures[name]
            base, head = sides[::order]
            found = Comparison(program, variant, schema.METRICS[name], base, head, True, experiment)
            found = replace(found, sharing=ROUNDS_A_PROCESS)
            if all(whys):
                yield replace(found, why_alone=whys[0])
            else:  # its turns give its typical values too
                yield replace(found, alone=(base, head))


def _figures(stages: dict[str, _Runs]) -> Iterator[tuple[str, Vector, list[str]]]:
    """Each metric, with a row of values for each side, and why each of its stages ran alone."""
    times, whys, is_one_sided = [], [], False
    for stage, runs in stages.items():
        seconds, peaks = (_sides(runs, column) for column in ("rebuild_s", "rebuild_rss_bytes"))
        times.append(np.nan_to_num(seconds))
        whys.append(runs[0]["why_alone"] or "")
        yield metrics.rebuild_time(stage), times[-1], whys[-1:]
        if np.isfinite(peaks).all():
            yield metrics.rebuild_memory(stage), peaks, whys[-1:]
        is_one_sided |= bool(np.isnan(seconds).any())
    if len(stages) > 1 or is_one_sided:
        rounds = min(seconds.shape[1] for seconds in times)
        total = np.sum([seconds[:, :rounds] for seconds in times], axis=0)
        yield metrics.rebuild_time(metrics.TOTAL), total, whys


def _sides(runs: _Runs, column: str) -> Vector:
    names = schema.OF_BASELINE + column, column
    return np.array([[run[name] for run in runs] for name in names], dtype=np.float64)


def tempered(effects: Sequence[Effect], sampling: Sampling) -> list[Effect]:
    """With verdicts that allow for the least change that matters. A mean gets typical values for
    that: the geometric means of its programs'."""
    members: dict[tuple[str, str, str], list[Effect]] = defaultdict(list)
    found = []
    for effect in effects:  # a mean follows its programs
        metric = schema.METRICS.get(effect.metric)
        if metric and metric.negligible and 0 < effect.ratio < math.inf:
            group = members[effect.experiment, effect.variant, effect.metric]
            if effect.is_mean:
                base = statistics.geometric_mean(one.baseline_value for one in group)
                value = statistics.geometric_mean(one.value for one in group)
                effect = replace(effect, baseline_value=base, value=value)
            group.append(effect)
            usual = sampling.threshold_of(metric.name, sampling.threshold)
            threshold = max(usual, metric.least_share(effect.baseline_value))
            found.append(
                replace(effect, verdict=verdicts.verdict(effect.low, effect.high, threshold))
            )
        else:
            found.append(effect)
    return found
