"""The effects table, from the samples and builds tables alone.

Samples of a run are compared only within a round on one host, and a variant that failed is
compared with nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from passlab.analysis import pairing, verdicts
from passlab.analysis.intervals import Vector
from passlab.analysis.verdicts import Comparison, Effect
from passlab.model import schema
from passlab.model.sampling import Sampling


@dataclass
class Observed:
    """What the tables hold about one variant of one program. `rounds` labels each sample."""

    build: object = None
    rounds: list[tuple[str, int]] = field(default_factory=list)
    sampled: dict[str, Vector] = field(default_factory=dict)
    built: dict[str, Vector] = field(default_factory=dict)


def effects(
    samples: pd.DataFrame, builds: pd.DataFrame, manifest: Mapping[str, Any]
) -> pd.DataFrame:
    """Each variant against its experiment's first, for the programs that the manifest lists."""
    columns = [column.name for column in schema.columns("effects", manifest)]
    return pd.DataFrame(effect_rows(samples, builds, manifest), columns=columns)


def effect_rows(
    samples: pd.DataFrame, builds: pd.DataFrame, manifest: Mapping[str, Any]
) -> list[Effect]:
    """The same as rows. Each experiment has an error rate of its own."""
    metrics, sampling = schema.metrics(manifest), sampling_of(manifest)
    observed = observe(samples, builds, metrics)
    # Only a comparison that timed its two sides together has a control.
    together = schema.COMPARISON not in manifest or schema.CONTROL in _column(samples, "variant")
    rows = []
    for name, experiment in manifest["experiments"].items():
        if not experiment["variants"]:
            continue
        baseline = experiment["variants"][0]["name"]
        settings = {variant["name"]: variant["settings"] for variant in experiment["variants"]}
        comparisons: list[Comparison] = []
        for program in experiment["programs"]:
            base = observed.get((name, program, baseline))
            for variant in [*list(settings)[1:], schema.CONTROL]:
                head = observed.get((name, program, variant))
                # A control repeats the baseline of its run, which a redrawing may have replaced.
                if base and head and (variant != schema.CONTROL or head.build == base.build):
                    comparisons += compare(program, variant, base, head, metrics, together)
        programs = dict.fromkeys([*settings, schema.CONTROL], experiment["programs"])
        for row in verdicts.judge(comparisons, sampling, programs):
            chosen = settings.get(row["variant"], settings[baseline])
            axes = {axis: chosen.get(axis) for axis in manifest["axes"]}
            rows.append({"experiment": name, **axes, "baseline": baseline, **row})
    return rows


def sampling_of(manifest: Mapping[str, Any]) -> Sampling:
    return Sampling.model_validate(manifest.get("config", {}).get("sampling") or {})


def observe(
    samples: pd.DataFrame, builds: pd.DataFrame, metrics: Mapping[str, schema.Column]
) -> dict[tuple[str, str, str], Observed]:
    """The tables by experiment, program and variant, without the variants that failed."""
    observed: dict[tuple[str, str, str], Observed] = defaultdict(Observed)
    numbers = _numbers(samples, metrics)
    labels = zip(_column(samples, "host"), _column(samples, "round"), strict=True)
    rounds = [(host or "", number or 0) for host, number in labels]
    digests, heaps = _column(samples, "digest"), _column(samples, "heap_limit_bytes")
    for key, rows in _groups(samples).items():
        observed[key].build = digests[rows[0]], heaps[rows[0]]
        observed[key].rounds = [rounds[row] for row in rows]
        observed[key].sampled = {name: values[rows] for name, values in numbers.items()}
    numbers, statuses = _numbers(builds, metrics), _column(builds, "status")
    for key, rows in _groups(builds).items():
        observed[key].built = {name: values[rows] for name, values in numbers.items()}
        if statuses[rows[0]] != schema.OK:
            del observed[key]
    return dict(observed)


def compare(
    program: str,
    variant: str,
    base: Observed,
    head: Observed,
    metrics: Mapping[str, schema.Column],
    together: bool,
) -> Iterator[Comparison]:
    """A comparison for each metric that both sides have."""
    pairs = pairing.shared(base.rounds, head.rounds) if together else None
    for name, metric in metrics.items():
        found = None
        if name in base.sampled and name in head.sampled:
            first, second = base.sampled[name], head.sampled[name]
            found = pairing.comparison(program, variant, metric, first, second, pairs)
        elif name in base.built and name in head.built:
            found = pairing.comparison(program, variant, metric, base.built[name], head.built[name])
        if found:
            yield found


def _column(table: pd.DataFrame, name: str) -> list[Any]:
    if name not in table:
        return [None] * len(table)
    return [
        None if absent else v for v, absent in zip(table[name], table[name].isna(), strict=True)
    ]


def _groups(table: pd.DataFrame) -> dict[tuple[str, str, str], list[int]]:
    groups: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for row, key in enumerate(zip(*(_column(table, c.name) for c in schema.KEYS), strict=True)):
        groups[key].append(row)
    return groups


def _numbers(table: pd.DataFrame, metrics: Mapping[str, schema.Column]) -> dict[str, Vector]:
    present = [name for name in metrics if name in table]
    return {name: table[name].to_numpy(dtype=np.float64, na_value=np.nan) for name in present}
