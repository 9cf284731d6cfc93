"""Sums a run up for a history, and finds the steps in one.

A line joins two commits only if they measured the same programs and, for a metric that is not
exact, on the same hosts. Only a change along a line counts as a step.
"""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pandas as pd

from passlab.analysis import typical
from passlab.model import schema
from passlab.results import history
from passlab.results.history import Commit, Summary
from passlab.results.reader import Results, load
from passlab.support import cache


@dataclass(frozen=True)
class Line:
    variant: str
    host: str  # empty for an exact metric
    points: dict[int, float]  # by the commit's place in the history

    def steps(self) -> Iterator[tuple[int, float, float]]:
        for (_, before), (place, after) in pairwise(self.points.items()):
            if before != after:
                yield place, before, after


def lines(commits: Sequence[Commit], experiment: str, *, exact: bool) -> dict[str, list[Line]]:
    found: dict[str, dict[tuple[str, ...], Line]] = {}
    for place, commit in enumerate(commits):
        for summary in commit.summaries:
            if summary.experiment != experiment:
                continue
            host, placement = ("", "") if exact else (summary.host, summary.placement)
            key = (summary.variant, summary.programs, host, placement)
            for metric, value in (summary.totals if exact else summary.means).items():
                line = found.setdefault(metric, {}).setdefault(key, Line(summary.variant, host, {}))
                line.points[place] = value
    return {metric: list(by_key.values()) for metric, by_key in found.items()}


def append(results_dir: Path, folder: Path) -> Path:
    """Add a run to the history in `folder`, and return its commit's file."""
    results = load(results_dir)
    found = [one for name in results.manifest["experiments"] for one in _summaries(results, name)]
    return history.record(folder, results.manifest, found)


def _summaries(results: Results, experiment: str) -> Iterator[Summary]:
    every = typical.values(results, experiment)
    metrics = {n: m for n, m in schema.metrics(results.manifest).items() if n in every}
    builds, samples = (results.of(experiment, table) for table in ("builds", "samples"))
    for variant, values in every.groupby(level="variant", sort=False):
        worked = builds[(builds["variant"] == variant) & (builds["status"] == schema.OK)]
        timed = samples[samples["variant"] == variant]
        found = {name: values[name].dropna() for name in metrics if values[name].notna().any()}
        # A counter that differed between runs would show steps that no commit caused.
        varied = timed.groupby("program")[[n for n in found if n in timed]].nunique().max() > 1
        exact = [name for name in found if metrics[name].exact and not varied.get(name, False)]
        yield Summary(
            experiment=experiment,
            variant=str(variant),
            host=", ".join(sorted(timed["host"].dropna().unique())),
            programs=_digest(worked[["program", "source_digest"]]),
            placement=_digest(timed[["program", "host"]]),
            totals={name: found[name].sum() for name in exact},
            means={
                name: float(f"{statistics.geometric_mean(column):.5g}")
                for name, column in found.items()
                if name not in exact and column.min() > 0
            },
        )


def _digest(pairs: pd.DataFrame) -> str:
    return cache.digest(sorted(pairs.fillna("").drop_duplicates().to_numpy().tolist()))[:8]
