"""Lines up two variants' figures, from the samples and builds tables.

Samples pair only by their host and round, so row order never matters, and a variant that failed
is compared with nothing.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from passlab.analysis.intervals import Vector
from passlab.analysis.verdicts import Comparison
from passlab.model import schema
from passlab.results.reader import rows

Key = tuple[str, str, str]
"""An experiment, a program and a variant."""


@dataclass
class Observed:
    """What the tables hold about one variant of one program. A run that lacks a metric has NaN."""

    status: str = schema.OK
    message: str = ""
    source: str | None = None
    ran: object = None  # which executable, in which heap
    rounds: list[tuple[str, int]] = field(default_factory=list)  # of each sample
    values: dict[str, Vector] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return self.status == schema.OK

    def reports(self, metric: str) -> bool:
        return bool(np.isfinite(self.values.get(metric, np.nan)).any())


class Observations(dict[Key, Observed]):
    def __init__(self, samples: pd.DataFrame, builds: pd.DataFrame, manifest: schema.Manifest):
        self.manifest, self.metrics = manifest, schema.metrics(manifest)
        for seen, runs in self._gather(samples, ["host", "round", "digest", "heap_limit_bytes"]):
            seen.ran = runs[0]["digest"], runs[0]["heap_limit_bytes"]
            seen.rounds = [(run["host"] or "", run["round"] or 0) for run in runs]
        for seen, (build, *_) in self._gather(builds, ["status", "message", "source_digest"]):
            seen.status, seen.message = build["status"] or "unknown", build["message"] or ""
            seen.source = build["source_digest"]
        # The first release left this out, and had a control only where it timed the sides together.
        has_control = any(variant == schema.CONTROL for _, _, variant in self)
        comparison = manifest.get("comparison")
        self._together = comparison is None or comparison.get("together", has_control)

    def _gather(
        self, table: pd.DataFrame, facts: list[str]
    ) -> Iterator[tuple[Observed, list[dict[str, Any]]]]:
        """Take in a table's metrics, and give each variant with the `facts` of its rows."""
        every = list(rows(table[[*(key.name for key in schema.KEYS), *facts]]))
        groups: dict[Key, list[int]] = defaultdict(list)
        for place, row in enumerate(every):
            groups[row["experiment"], row["program"], row["variant"]].append(place)
        present = [name for name in self.metrics if name in table]
        numbers = {name: table[name].to_numpy(np.float64, na_value=np.nan) for name in present}
        for key, places in groups.items():
            seen = self.setdefault(key, Observed())
            seen.values |= {name: values[places] for name, values in numbers.items()}
            yield seen, [every[place] for place in places]

    def comparisons(self, experiment: str, program: str, variant: str) -> Iterator[Comparison]:
        """Against the experiment's first variant, for each metric that both have."""
        baseline = self.manifest["experiments"][experiment]["variants"][0]["name"]
        base, head = (self.get((experiment, program, name)) for name in (baseline, variant))
        if not (base and head and base.ok and head.ok):
            return
        # A control repeats the baseline of its run, which a redrawing may have replaced.
        if variant == schema.CONTROL and head.ran != base.ran:
            return
        pairs = _shared(base, head) if self._together else None
        for name, metric in self.metrics.items():
            if name not in base.values or name not in head.values:
                continue
            first, second, paired = base.values[name], head.values[name], False
            if pairs and metric.table == "samples":
                first, second, paired = first[pairs[0]], second[pairs[1]], True
                present = np.isfinite(first) & np.isfinite(second)
                first, second = first[present], second[present]
            else:
                first, second = (np.sort(side[np.isfinite(side)]) for side in (first, second))
            if len(first) and len(second):
                yield Comparison(program, variant, metric, first, second, paired, experiment)


def _shared(base: Observed, head: Observed) -> tuple[list[int], list[int]] | None:
    """Where each side has the rounds that both have; None if the labels repeat."""
    first, second = ({label: n for n, label in enumerate(side.rounds)} for side in (base, head))
    if len(first) < len(base.rounds) or len(second) < len(head.rounds):
        return None
    both = sorted(first.keys() & second.keys())
    return [first[label] for label in both], [second[label] for label in both]
