"""Lines up two variants' figures, from the tables of runs and builds.

Samples pair only by their host and round, so row order never matters, and a variant that failed
is compared with nothing.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from passlab.analysis import turns
from passlab.analysis.intervals import Vector
from passlab.analysis.rebuilds import Rebuilds
from passlab.analysis.verdicts import Comparison
from passlab.model import schema
from passlab.model.metrics import TIME
from passlab.model.sampling import FEWEST_TURNS, Sampling
from passlab.results.reader import rows

Key = tuple[str, str, str]
"""An experiment, a program and a variant."""
_TOO_FEW = f"budget_s ran out before {FEWEST_TURNS} rounds in turns"
_FEWEST_FOR_A_SPREAD = 5
_STAGE_TIMES = [f"{stage}_s" for stage in schema.STAGES]


@dataclass
class Observed:
    """What the tables hold about one variant of one program. A run that lacks a metric has NaN."""

    status: str = schema.OK
    message: str = ""
    source: str | None = None
    ran: object = None  # which executable, in which heap
    rounds: list[tuple[str, int]] = field(default_factory=list)  # of each sample
    values: dict[str, Vector] = field(default_factory=dict)
    why_alone: str = ""
    compile_s: float = 0  # the one sample of all its stages
    partner: str = ""  # the baseline of its turns
    turns: "Observed | None" = None  # its values in turns, and the baseline's

    @property
    def ok(self) -> bool:
        return self.status == schema.OK

    def reports(self, metric: str) -> bool:
        return bool(np.isfinite(self.values.get(metric, np.nan)).any())


def sampling_of(manifest: schema.Manifest) -> Sampling:
    return Sampling.model_validate(manifest.get("config", {}).get("sampling") or {})


class Observations(dict[Key, Observed]):
    def __init__(self, tables: Mapping[str, pd.DataFrame], manifest: schema.Manifest):
        self.manifest, self.metrics = manifest, schema.metrics(manifest)
        self._rebuilds = Rebuilds(tables["rebuilds"])
        facts = ["host", "round", "digest", "heap_limit_bytes"]
        for key, values, runs in self._gather(tables["samples"], facts):
            ran = runs[0]["digest"], runs[0]["heap_limit_bytes"]
            self[key] = Observed(ran=ran, rounds=_labels(runs), values=values)
        facts = ["status", "message", "source_digest", "why_alone", *_STAGE_TIMES]
        for key, values, (build, *_) in self._gather(tables["builds"], facts):
            seen = self.setdefault(key, Observed())
            seen.status, seen.message = build["status"] or "unknown", build["message"] or ""
            seen.source, seen.why_alone = build["source_digest"], build["why_alone"] or ""
            seen.values |= values
            seen.compile_s = sum(build[name] or 0 for name in _STAGE_TIMES)
        self._controls: dict[str, list[Observed]] = defaultdict(list)  # in turns, by program
        for key, values, runs in self._gather(tables["turns"], ["host", "round", "baseline"]):
            seen = self.setdefault(key, Observed())
            seen.partner = runs[0]["baseline"]
            seen.turns = Observed(rounds=_labels(runs), values=values)
            if key[2] == schema.CONTROL:
                self._controls[key[1]].append(seen.turns)
        pairs = sum(
            seen.turns is not None and key[2] != schema.CONTROL for key, seen in self.items()
        )
        self._check_rate = (
            (1 - sampling_of(manifest).confidence) * turns.CHECK_SHARE / max(1, pairs)
        )
        # The first release left this out, and had a control only where it timed the sides together.
        has_control = any(variant == schema.CONTROL for _, _, variant in self)
        comparison = manifest.get("comparison")
        self._together = comparison is None or comparison.get("together", has_control)

    def _gather(
        self, table: pd.DataFrame, facts: list[str]
    ) -> Iterator[tuple[Key, dict[str, Vector], list[dict[str, Any]]]]:
        """Each variant of a table, with its metrics and the `facts` of its rows."""
        every = list(rows(table[[*(key.name for key in schema.KEYS), *facts]]))
        groups: dict[Key, list[int]] = defaultdict(list)
        for place, row in enumerate(every):
            groups[row["experiment"], row["program"], row["variant"]].append(place)
        names = (prefix + name for prefix in ("", schema.OF_BASELINE) for name in self.metrics)
        present = [name for name in names if name in table]
        numbers = {name: table[name].to_numpy(np.float64, na_value=np.nan) for name in present}
        for key, places in groups.items():
            own = {name: values[places] for name, values in numbers.items()}
            yield key, own, [every[place] for place in places]

    def comparisons(self, experiment: str, program: str, variant: str) -> Iterator[Comparison]:
        """Against the experiment's first variant, for each metric that both have."""
        baseline = self.manifest["experiments"][experiment]["variants"][0]["name"]
        base, head = (self.get((experiment, program, name)) for name in (baseline, variant))
        if not (base and head and base.ok and head.ok):
            return
        # A control repeats the baseline of its run, which a redrawing may have replaced.
        if variant == schema.CONTROL and head.ran != base.ran:
            return
        found = self._alone((experiment, program, variant), base, head)
        turned, why = self._in_turns((experiment, program), baseline, variant)
        apart = {name: (alone.base, alone.head) for name, alone in found.items() if alone.paired}
        suspect = variant != schema.CONTROL and turns.are_suspect(apart, turned)
        for name, alone in found.items():
            if name in turned and alone.paired:
                machine = math.nan if variant == schema.CONTROL else self._machine(program, name)
                yield replace(
                    alone.in_turns(*turned[name]), machine_spread=machine, suspect=suspect
                )
            else:
                yield replace(alone, why_alone=why) if why and alone.metric.in_turns else alone
        yield from self._rebuilds.comparisons(experiment, program, baseline, variant)

    def _alone(self, key: Key, base: Observed, head: Observed) -> dict[str, Comparison]:
        found, pairs = {}, _shared(base, head) if self._together else None
        for name, metric in self.metrics.items():
            if name not in base.values or name not in head.values:
                continue
            first, second, paired = base.values[name], head.values[name], False
            if pairs and metric.table == "samples":
                (first, second), paired = _present(first[pairs[0]], second[pairs[1]]), True
            else:
                first, second = (np.sort(side[np.isfinite(side)]) for side in (first, second))
            if len(first) and len(second):
                found[name] = Comparison(key[1], key[2], metric, first, second, paired, key[0])
        return found

    def _in_turns(self, place: tuple[str, str], first: str, second: str) -> tuple[turns.Runs, str]:
        """Two variants' runs in turns, or why there are none to judge by.

        Unless the report was drawn against another baseline, `first` is the partner of `second`.
        """
        base, head = self[*place, first], self[*place, second]
        if head.partner == first:
            return self._with_partner(place, head)
        if base.partner == second:
            runs, why = self._with_partner(place, base)
            return {name: sides[::-1] for name, sides in runs.items()}, why
        if not (base.turns and head.turns and (pairs := _shared(base.turns, head.turns))):
            return {}, head.why_alone or base.why_alone
        (of_base, one), (of_head, other) = (self._with_partner(place, s) for s in (base, head))
        runs = {}
        for name in of_base.keys() & of_head.keys():
            below, above = (
                (side.values[name] / side.values[schema.OF_BASELINE + name])[rounds]
                for side, rounds in zip((base.turns, head.turns), pairs, strict=True)
            )
            unit = np.median(of_base[name][0])  # of their one partner, in turns
            runs[name] = _present(below * unit, above * unit)
        return _enough(runs), one or other

    def _with_partner(self, place: tuple[str, str], seen: Observed) -> tuple[turns.Runs, str]:
        partner = self.get((*place, seen.partner))
        if seen.why_alone or not (seen.turns and partner):
            return {}, seen.why_alone
        values = seen.turns.values
        runs = _enough(
            {
                name: _present(values[schema.OF_BASELINE + name], values[name])
                for name, metric in self.metrics.items()
                if metric.in_turns
            }
        )
        alone = {n: (c.base, c.head) for n, c in self._alone((*place, ""), partner, seen).items()}
        why = turns.objection(alone, runs, self._check_rate) if runs else _TOO_FEW
        return {} if why else runs, why

    def _machine(self, program: str, metric: str) -> float:
        every = (seen.values for seen in self._controls[program])
        shifts = [np.log(values[metric] / values[schema.OF_BASELINE + metric]) for values in every]
        if sum(map(len, shifts)) < _FEWEST_FOR_A_SPREAD:
            return math.nan
        return turns.spread(np.concatenate(shifts), centre=0)


def _labels(runs: list[dict[str, Any]]) -> list[tuple[str, int]]:
    return [(run["host"] or "", run["round"] or 0) for run in runs]


def _present(first: Vector, second: Vector) -> tuple[Vector, Vector]:
    present = np.isfinite(first) & np.isfinite(second)
    return first[present], second[present]


def _enough(runs: turns.Runs) -> turns.Runs:
    enough = {name: sides for name, sides in runs.items() if len(sides[0]) >= FEWEST_TURNS}
    return enough if TIME in enough else {}


def _shared(base: Observed, head: Observed) -> tuple[list[int], list[int]] | None:
    """Where each side has the rounds that both have; None if the labels repeat."""
    first, second = ({label: n for n, label in enumerate(side.rounds)} for side in (base, head))
    if len(first) < len(base.rounds) or len(second) < len(head.rounds):
        return None
    both = sorted(first.keys() & second.keys())
    return [first[label] for label in both], [second[label] for label in both]
