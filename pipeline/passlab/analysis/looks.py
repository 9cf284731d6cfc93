"""At a look, says whether a pair's sampling may stop: the referee of a group-sequential design.

A look judges as the effects table will, but at a far smaller error rate (Haybittle and Peto's
rule). So stopping early adds little to the chance of a false verdict, and the final interval, at
the full rate, is as narrow as if the number of rounds had been fixed.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from passlab.analysis import slow_runs, turns, verdicts
from passlab.analysis.turns import Runs
from passlab.analysis.verdicts import Comparison
from passlab.model import metrics, schema
from passlab.model.effect import Effect
from passlab.model.metrics import TIME, Metric
from passlab.model.runs import Evidence, Row, Standing
from passlab.model.sampling import FEWEST_TURNS, Sampling

# Of the final error rate. A wrong `same` needs a miss on one particular side, and raises no alarm.
_SHARE_FOR_CHANGE, _SHARE_FOR_SAME = 0.015, 0.2
# A change is known well enough within this much, or within this share of itself.
_USUAL_PRECISION, _SHARE_OF_CHANGE = 0.01, 0.5
_FREQUENT, _RULED_OUT = 0.2, 0.01
_CLEARLY_SLOW = math.log(1.25)
_NOT_METRICS = {column.name for column in schema.TABLES["samples"]}


@dataclass(frozen=True)
class Referee:
    """`family` is how many pairs share the error rate. With `every_gated`, all metrics that gate
    must be decided; otherwise run time, the program's own, and those with their own threshold."""

    sampling: Sampling
    family: int = 1
    every_gated: bool = False

    def __call__(self, evidence: Evidence, may_take_turns: bool) -> Standing:
        alone, turned = _runs(evidence.alone), _runs(evidence.turns)
        rate = (1 - self.sampling.confidence) / self.family
        why = turns.objection(alone, turned, rate * turns.CHECK_SHARE) if may_take_turns else ""
        by_turns = may_take_turns and not why
        if by_turns and len(evidence.turns) < FEWEST_TURNS:
            return Standing(turns=True)
        undecided = set()
        for metric in self._awaited(alone):
            in_turns = by_turns and metric.in_turns and metric.name in turned
            found = Comparison("", "", metric, *alone[metric.name], True, sharing=evidence.sharing)
            found = found.in_turns(*turned[metric.name]) if in_turns else found
            final = self._effect(found, rate)
            done = self._is_decided(found, final, rate, is_control=evidence.is_control)
            if done and metric.name == TIME and final.verdict == "same":
                done = self._slow_runs_ruled_out([alone, turned] if by_turns else [alone])
            if not done:
                undecided.add(in_turns)
        is_suspect = by_turns and turns.are_suspect(alone, turned)
        return Standing(False in undecided or is_suspect, True in undecided, why)

    def _awaited(self, alone: Runs) -> Iterator[Metric]:
        for name in alone:
            metric = schema.METRICS.get(name) or metrics.reported(name, exact=True)
            chosen = self.sampling.thresholds.get(name)
            is_usual = name not in _NOT_METRICS or (self.every_gated and metric.gate != "never")
            if name == TIME or (is_usual if chosen is None else chosen != "off"):
                yield metric

    def _effect(self, comparison: Comparison, rate: float) -> Effect:
        sampling = self.sampling.model_copy(update={"confidence": 1 - rate})
        return verdicts.judge([comparison], sampling, {"": []})[0]

    def _is_decided(self, of: Comparison, final: Effect, rate: float, *, is_control: bool) -> bool:
        strict = self._effect(of, rate * (_SHARE_FOR_CHANGE if final.moved else _SHARE_FOR_SAME))
        if final.exact or not (final.ratio > 0 and final.low > 0):
            return strict.verdict != "unsure"
        if precision := self.sampling.precision or _USUAL_PRECISION * is_control:
            return _reach(final) <= precision
        if not strict.moved:
            return strict.verdict == "same"
        useful = max(_USUAL_PRECISION, _SHARE_OF_CHANGE * abs(math.log(final.ratio)))
        # No number of rounds would narrow what the interval allows for turns.
        return _reach(self._effect(replace(of, alone=None), rate)) <= useful

    def _slow_runs_ruled_out(self, kinds: Sequence[Runs]) -> bool:
        """Whether the variant is known to have fewer than FREQUENT runs slow enough to matter."""
        threshold = self.sampling.threshold_of(TIME, self.sampling.threshold)
        shifts = [np.log(head / base) for base, head in (runs[TIME] for runs in kinds)]
        distances = [values - np.median(values) for values in shifts]
        steadiest = min(distances, key=slow_runs.edge)
        nearest = max(slow_runs.edge(steadiest), math.log1p(threshold / _FREQUENT))
        # Noisier runs must not hide a clearly slow one in their noise. That counts some of the
        # machine's slow runs as the variant's, so the steadiest kind may also decide by itself.
        edges = (max(nearest, min(slow_runs.edge(one), _CLEARLY_SLOW)) for one in distances)
        pooled = np.concatenate([one > edge for one, edge in zip(distances, edges, strict=True)])
        return any(
            special.bdtr(slow.sum(), len(slow), _FREQUENT) <= _RULED_OUT
            for slow in (pooled, steadiest > nearest)
        )


def _reach(effect: Effect) -> float:
    return math.log(effect.high / effect.low) / 2


def _runs(rounds: Sequence[tuple[Row, Row]]) -> Runs:
    """The metrics that every run has."""
    rows = [row for both in rounds for row in both]
    names = (n for n in (rows[0] if rows else ()) if n in schema.METRICS or n not in _NOT_METRICS)
    values = {name: np.array([row.get(name) for row in rows], dtype=np.float64) for name in names}
    return {name: (v[::2], v[1::2]) for name, v in values.items() if np.isfinite(v).all()}
