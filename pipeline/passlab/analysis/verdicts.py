"""Turns one experiment's comparisons into ratios, intervals and verdicts.

The allowed chance of a false alarm is divided among all the noisy comparisons that are judged
together, so it bounds the chance that any one of their intervals misses.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from passlab.analysis import intervals, schema
from passlab.analysis.intervals import Interval, Vector
from passlab.measure.model import Sampling

# Run time is what most people come for, so it gets the largest share, and so the most power.
# Controls are checks on the method, not findings: they take no share and use their family's rate.
# Some is left unspent, because far in the tails the intervals are only approximate.
_SHARES = {"run time": 0.55, "mean run time": 0.05, "other": 0.25}

Effect = dict[str, Any]


@dataclass(frozen=True)
class Comparison:
    """One metric of one program on two sides. If `paired`, equal indices are the same round."""

    program: str
    variant: str
    metric: schema.Column
    base: Vector
    head: Vector
    paired: bool

    @property
    def exact(self) -> bool:
        """A counter that varies from run to run is treated as noisy, whatever it claims."""
        return self.metric.exact and not np.ptp(self.base) and not np.ptp(self.head)


def verdict(low: float, high: float, threshold: float, better: str | None = "lower") -> str:
    if 1 - threshold <= low and high <= 1 + threshold:
        return "same"
    if low > 1 or high < 1:
        return "better" if (high < 1) == (better == "lower") else "worse"
    return "unsure"


def judge(
    comparisons: Sequence[Comparison], sampling: Sampling, programs: Mapping[str, Sequence[str]]
) -> list[Effect]:
    """Rows of the effects table, geometric means included.

    A mean lists those of its variant's `programs` that it leaves out.
    """
    groups: dict[tuple[str, str], list[Comparison]] = defaultdict(list)
    for comparison in comparisons:
        groups[comparison.variant, comparison.metric.name].append(comparison)
    alphas = _alphas(groups, 1 - sampling.confidence)
    rows = []
    for members in groups.values():
        metric, everyone = members[0].metric, programs[members[0].variant]
        alpha = alphas[_family(metric.name, mean=False)]
        estimates = [_estimate(comparison, alpha) for comparison in members]
        effects = [_effect(c, e, sampling) for c, e in zip(members, estimates, strict=True)]
        alpha = alphas[_family(metric.name, mean=True)]
        rows += effects + _geometric_mean(metric, effects, estimates, alpha, sampling, everyone)
    return rows


def _family(metric: str, *, mean: bool) -> str:
    return "other" if metric != "wall_s" else "mean run time" if mean else "run time"


def _alphas(
    groups: Mapping[tuple[str, str], Sequence[Comparison]], alpha: float
) -> dict[str, float]:
    sizes: Counter[str] = Counter()
    controls: Counter[str] = Counter()
    for (variant, metric), members in groups.items():
        noisy = sum(not comparison.exact for comparison in members)
        tally = controls if variant == schema.CONTROL else sizes
        tally[_family(metric, mean=False)] += noisy
        tally[_family(metric, mean=True)] += bool(noisy)
    return {
        family: alpha * share / (sizes[family] or controls[family] or 1)
        for family, share in _SHARES.items()
    }


def _estimate(comparison: Comparison, alpha: float) -> Interval | None:
    """The log ratio, or None where only the baseline is zero."""
    base, head = comparison.base, comparison.head
    if comparison.exact:
        if base[0] == head[0]:
            return Interval.exact(0)
        return Interval.exact(_log(head[0] / base[0])) if base[0] else None
    if min(base.min(), head.min()) > 0:
        return _shift(np.log(base), np.log(head), comparison.paired, alpha)
    # Zeros have no logarithm: take differences, relative to the baseline's typical value.
    shift = _shift(base, head, comparison.paired, alpha)
    scale = float(np.median(base) or base.mean())
    if not scale:
        return None if head.any() else shift
    ends = [_log(1 + end / scale) for end in (shift.estimate, shift.low, shift.high)]
    errors = shift.error_below / scale, shift.error_above / scale
    return Interval(ends[0], ends[1], ends[2], *errors, shift.freedom)


def _log(ratio: float) -> float:
    return -math.inf if ratio <= 0 else math.log(ratio)


def _shift(base: Vector, head: Vector, paired: bool, alpha: float) -> Interval:
    return intervals.paired(head - base, alpha) if paired else intervals.unpaired(base, head, alpha)


def _effect(comparison: Comparison, estimate: Interval | None, sampling: Sampling) -> Effect:
    metric, exact = comparison.metric, comparison.exact
    base, head = float(np.median(comparison.base)), float(np.median(comparison.head))
    row = {
        "program": comparison.program,
        "variant": comparison.variant,
        "baseline_value": base,
        "value": head,
        "samples": min(len(comparison.base), len(comparison.head)),
    }
    if estimate is None:
        rose = exact or intervals.paired(comparison.head, 1e-4).low > 0
        word = verdict(math.inf, math.inf, 0, metric.better) if rose else "unsure"
        return row | _judged(metric, Interval(math.nan), exact, sampling) | {"verdict": word}
    row |= _judged(metric, estimate, exact, sampling)
    if exact and base:
        row |= dict.fromkeys(("ratio", "low", "high"), head / base)
    return row


def _judged(metric: schema.Column, estimate: Interval, exact: bool, sampling: Sampling) -> Effect:
    low, high = math.exp(estimate.low), math.exp(estimate.high)
    detectable = intervals.detectable(estimate)
    threshold = 0 if exact else sampling.threshold_of(metric.name, sampling.threshold)
    return {
        "metric": metric.name,
        "ratio": math.exp(estimate.estimate),
        "low": low,
        "high": high,
        "verdict": verdict(low, high, threshold, metric.better),
        "exact": exact,
        "detectable": math.expm1(detectable) if not exact and detectable < 100 else math.nan,
    }


def _geometric_mean(
    metric: schema.Column,
    effects: Sequence[Effect],
    estimates: Sequence[Interval | None],
    alpha: float,
    sampling: Sampling,
    everyone: Sequence[str],
) -> list[Effect]:
    used = [
        (effect, estimate)
        for effect, estimate in zip(effects, estimates, strict=True)
        if estimate and math.isfinite(estimate.estimate)
    ]
    if not used:
        return []
    mean = intervals.mean([estimate for _, estimate in used], alpha)
    exact = all(effect["exact"] for effect, _ in used)
    if exact:
        # Ratios that cancel must not leave a rounding error to be judged.
        mean = Interval.exact(round(mean.estimate, 14))
    covered = {effect["program"] for effect, _ in used}
    row = {
        "program": schema.GEOMEAN,
        "variant": effects[0]["variant"],
        "samples": min(effect["samples"] for effect, _ in used),
        "programs": len(used),
        "missing": ", ".join(name for name in everyone if name not in covered) or None,
    }
    return [row | _judged(metric, mean, exact, sampling)]
