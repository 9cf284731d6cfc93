"""Sums a run up for a history: by itself, or commit by commit against an anchor."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import pandas as pd

from passlab.analysis import effects, typical
from passlab.analysis.pairing import Observations
from passlab.model import schema
from passlab.model.effect import Effect
from passlab.model.metrics import TIME
from passlab.results import ancestry, history
from passlab.results.history import Summary
from passlab.results.reader import Results, load
from passlab.support import cache

Facts = Mapping[str, Any]
"""What a manifest says of a commit."""


def append(results_dir: Path, folder: Path) -> Path:
    """Add a run to the history in `folder`, and return its commit's file."""
    results = load(results_dir)
    found = [one for name in results.manifest["experiments"] for one in _summaries(results, name)]
    return history.record(folder, results.manifest, found)


def append_anchored(
    results: Results, folder: Path, anchor: Facts, commits: Sequence[tuple[Facts, list[str]]]
) -> None:
    """Each commit comes with the experiments of `results` that compare it with the anchor."""
    manifest, observed = results.manifest, Observations(results, results.manifest)
    anchors: dict[tuple[str, str], Summary] = {}
    for facts, names in commits:
        cells = ((n, p) for n in names for p in manifest["experiments"][n]["programs"])
        # Under an error rate of its own, or its intervals would depend on the range's length.
        found = effects.judged(
            (one for cell in cells for one in observed.comparisons(*cell, schema.HEAD)), manifest
        )
        summaries = []
        for name in names:
            experiment, variant = manifest["comparison"]["settings"][name]
            ratios = _ratios([effect for effect in found if effect.experiment == name])
            builds = results.of(name, "builds").query("status == 'ok'")
            for summary in _summaries(results, name):
                worked = builds.loc[builds["variant"] == summary.variant, ["program"]]
                is_head, summary.names = summary.variant == schema.HEAD, _digest(worked)
                summary.experiment, summary.variant = experiment, variant
                summary.anchor = anchor["commit"][: ancestry.NAME_LENGTH]
                if is_head:
                    summaries.append(summary.model_copy(update={"ratios": ratios}))
                else:
                    own = anchors.setdefault((experiment, variant), summary).ratios
                    for metric, programs in ratios.items():
                        own.setdefault(metric, {}).update(dict.fromkeys(programs, (1, 1, 1)))
        history.record(folder, cast(schema.Manifest, {**manifest, **facts}), summaries)
    history.record(folder, cast(schema.Manifest, {**manifest, **anchor}), list(anchors.values()))


def _ratios(found: Sequence[Effect]) -> dict[str, dict[str, tuple[float | None, ...]]]:
    """Of the noisy metrics' means, and of each program's run time."""
    ratios: dict[str, dict[str, tuple[float | None, ...]]] = {}
    for effect in found:
        if not effect.exact and effect.ratio > 0 and (effect.is_mean or effect.metric == TIME):
            ends = effect.ratio, effect.low, effect.high
            rounded = tuple(round(end, 5) if math.isfinite(end) else None for end in ends)
            ratios.setdefault(effect.metric, {})[effect.program] = rounded
    return ratios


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
