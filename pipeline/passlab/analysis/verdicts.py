"""Turns comparisons into ratios, intervals and verdicts.

The allowed chance of a false alarm is divided among all the noisy comparisons that are judged
together, so it bounds the chance that any one of their intervals misses.
"""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from passlab.analysis import intervals, slow_runs, turns
from passlab.analysis.intervals import Interval, Vector
from passlab.analysis.slow_runs import Tails
from passlab.model import schema
from passlab.model.effect import Effect
from passlab.model.metrics import TIME, Metric
from passlab.model.sampling import FEWEST_TURNS, Sampling

# Run time is what most people come for, so it gets the largest share, and so the most power.
# Controls are checks on the method, not findings: they take no share and use their family's rate.
# The rest is for the looks at which sampling may stop, and for the check of turns.
_SHARES = {"run time": 0.55, "mean run time": 0.05, "other": 0.2}
_SLOW_RUN_SHARES = {"run time": 0.04, "mean run time": 0.01, "other": 0.01}
# A handful of far slower runs can be told from chance only at a high error rate. Where there is
# such a handful, on whichever side, its test takes this share and the typical runs give way.
_HANDFUL_SHARE = 0.5
_LEFT_BY_A_HANDFUL = 0.35
# Below this many samples, one stray run can keep a robust interval from showing a large shift.
_SHORT = 16
# A comparison with almost no share of the error rate still gets an interval that can be shown.
_MOST_CRITICAL = 6
_MOST_LOG = 100
# Rounds of one process share its luck, such as its addresses. That is taken to be half of their
# variance, because a few processes cannot show how much it is.
_SHARED_VARIANCE = 0.5

_Group = tuple[str, str, str]  # the experiment, variant and metric that share a geometric mean


@dataclass(frozen=True)
class Comparison:
    """One metric of one program on two sides. If `paired`, equal indices are the same round.

    If the values are of runs in turns, `alone` has those of the runs alone, `slowing` is how many
    times larger turns make them, and `machine_spread` is that of a build against itself in one
    layout. They are `suspect` if the runs alone still cast doubt on them. Up to `sharing` rounds
    come from one process.
    """

    program: str
    variant: str
    metric: Metric
    base: Vector
    head: Vector
    paired: bool
    experiment: str = ""
    alone: tuple[Vector, Vector] | None = None
    slowing: float = 1
    suspect: bool = False
    why_alone: str = ""
    machine_spread: float = math.nan
    sharing: int = 1

    def in_turns(self, base: Vector, head: Vector) -> "Comparison":
        """This one of runs alone, to be judged by these values in turns."""
        alone = self.base, self.head
        slowing = turns.slowing(alone, (base, head))
        return replace(self, base=base, head=head, alone=alone, slowing=slowing)

    @property
    def judged_by(self) -> str:
        if self.alone:
            return schema.TURNS
        return schema.ALONE if self.paired and not self.exact else ""

    @property
    def exact(self) -> bool:
        """A counter that varies from run to run is treated as noisy, whatever it claims."""
        return self.metric.exact and not np.ptp(self.base) and not np.ptp(self.head)

    @property
    def samples(self) -> int:
        return min(len(self.base), len(self.head))

    @property
    def is_positive(self) -> bool:
        return bool(min(self.base.min(), self.head.min()) > 0)


@dataclass(frozen=True)
class _Estimate:
    """The log ratio of typical runs, what the others add to it, and their critical values."""

    typical: Interval
    tails: Tails = field(default_factory=Tails)
    critical: float = math.inf
    lenient: float = math.inf  # for far runs that are nearly all on the worse side


def verdict(low: float, high: float, threshold: float, better: str = "lower") -> str:
    if 1 - threshold <= low and high <= 1 + threshold:
        return "same"
    if low > 1 or high < 1:
        return "better" if (high < 1) == (better == "lower") else "worse"
    return "unsure"


def judge(
    comparisons: Sequence[Comparison], sampling: Sampling, programs: Mapping[str, Sequence[str]]
) -> list[Effect]:
    """Rows of the effects table, geometric means included.

    A mean lists those of its experiment's `programs` that it leaves out.
    """
    groups: dict[_Group, list[int]] = defaultdict(list)
    for index, comparison in enumerate(comparisons):
        groups[comparison.experiment, comparison.variant, comparison.metric.name].append(index)
    sizes, alpha = _family_sizes(comparisons, groups), 1 - sampling.confidence
    for left in (1, _LEFT_BY_A_HANDFUL):
        alphas = {family: alpha * left * _SHARES[family] / sizes[family] for family in _SHARES}
        estimates = _estimates(comparisons, alphas, alpha)
        if not any(e and e.tails.far.is_handful(e.lenient, e.critical) for e in estimates):
            break
    rows: list[Effect] = []
    for (experiment, _, name), group in groups.items():
        found, family = [estimates[index] for index in group], _family(name, mean=True)
        members = [comparisons[index] for index in group]
        rows += map(_effect, members, found, [sampling] * len(group))
        rates = alphas[family], alpha * _SLOW_RUN_SHARES[family] / sizes[family]
        means = _geometric_mean(members, found, rates, sampling, programs[experiment])
        rows += [_as_its_one(mean, rows[-1]) for mean in means] if len(group) == 1 else means
    return rows


def _as_its_one(mean: Effect, only: Effect) -> Effect:
    """A mean over one program makes the same claim as that program, so it has the same answer."""
    claim = ("ratio", "low", "high", "verdict", "slow_runs", "detectable")
    return replace(mean, **{name: getattr(only, name) for name in claim})


def _family(metric: str, *, mean: bool) -> str:
    return "other" if metric != TIME else "mean run time" if mean else "run time"


def _family_sizes(
    every: Sequence[Comparison], groups: Mapping[_Group, list[int]]
) -> dict[str, int]:
    sizes: Counter[str] = Counter()
    controls: Counter[str] = Counter()
    for (_, variant, metric), group in groups.items():
        noisy = sum(not every[index].exact for index in group)
        tally = controls if variant == schema.CONTROL else sizes
        tally[_family(metric, mean=False)] += noisy
        tally[_family(metric, mean=True)] += bool(noisy)
    return {family: sizes[family] or controls[family] or 1 for family in _SHARES}


def _estimates(
    comparisons: Sequence[Comparison], alphas: Mapping[str, float], alpha: float
) -> list[_Estimate | None]:
    noises = _usual_noises(comparisons)
    estimates = [
        _estimate(c, alphas[_family(c.metric.name, mean=False)], noises.get(c.metric.name, 0))
        for c in comparisons
    ]
    found = {index: estimate for index, estimate in enumerate(estimates) if estimate}
    families: dict[tuple[str, bool], list[int]] = defaultdict(list)
    # One metric of a program stands for it, since its metrics' slow runs are often the same runs.
    handfuls: dict[tuple[str, str, str], int] = {}
    for index, estimate in found.items():
        c = comparisons[index]
        families[_family(c.metric.name, mean=False), c.variant == schema.CONTROL].append(index)
        is_finding = c.variant != schema.CONTROL and not c.metric.erratic
        if is_finding and estimate.tails.far.size:
            handfuls.setdefault((c.experiment, c.program, c.variant), index)
    for (family, _), indices in families.items():
        weights = slow_runs.weights([found[index].tails.outlying for index in indices])
        for index, weight in zip(indices, weights, strict=True):
            critical = intervals.critical_value(math.inf, alpha * _SLOW_RUN_SHARES[family] * weight)
            found[index] = replace(found[index], critical=critical)
    fars = [found[index].tails.far for index in handfuls.values()]
    for index, weight in zip(handfuls.values(), slow_runs.weights(fars), strict=True):
        # Twice the rate, because only a change for the worse is tested.
        critical = intervals.critical_value(math.inf, 2 * alpha * _HANDFUL_SHARE * weight)
        found[index] = replace(found[index], lenient=critical)
    return [found.get(index) for index in range(len(comparisons))]


def _usual_noises(comparisons: Sequence[Comparison]) -> dict[str, float]:
    """By metric, the median noise of the comparisons with short samples, if there are several."""
    noises: dict[str, list[float]] = defaultdict(list)
    for c in comparisons:
        if not c.exact and c.samples < _SHORT and c.is_positive:
            noises[c.metric.name].append(intervals.noise(np.log(c.base), np.log(c.head)))
    return {name: statistics.median(found) for name, found in noises.items() if len(found) > 2}


def _estimate(comparison: Comparison, alpha: float, noise: float) -> _Estimate | None:
    """None where only the baseline is zero."""
    base, head, paired = comparison.base, comparison.head, comparison.paired
    if comparison.exact:
        if base[0] == head[0]:
            return _Estimate(Interval.exact(0))
        return _Estimate(Interval.exact(_log(_ratio(base[0], head[0])))) if base[0] else None
    if comparison.is_positive:
        base, head = np.log(base), np.log(head)
        shift = _shift(base, head, paired, alpha, noise)
        if comparison.samples >= FEWEST_TURNS:  # fewer are taken to be far noisier as it is
            shift = shift.widened(math.sqrt(1 + (comparison.sharing - 1) * _SHARED_VARIANCE))
        tails = slow_runs.tails(base, head, paired, shift)
        if comparison.alone and comparison.suspect:
            shift = turns.doubted(shift, comparison.alone, alpha)
        return _Estimate(shift, tails)
    # Zeros have no logarithm: take differences, relative to the baseline's typical value.
    scale = abs(float(np.median(base) or base.mean()))
    if not scale:
        return None if head.any() else _Estimate(_shift(base, head, paired, alpha, 0))
    base, head = base / scale, head / scale
    shift = _shift(base, head, paired, alpha, 0)
    estimate, low, high = (_log(1 + end) for end in (shift.estimate, shift.low, shift.high))
    typical = replace(shift, estimate=estimate, low=low, high=high)
    return _Estimate(typical, slow_runs.tails(base, head, paired, shift))


def _ratio(base: float, head: float) -> float:
    """Above 1 for a rise, from below zero too."""
    return head / base if base > 0 else 2 - head / base


def _log(ratio: float) -> float:
    return -math.inf if ratio <= 0 else math.log(ratio)


def _shift(base: Vector, head: Vector, paired: bool, alpha: float, noise: float) -> Interval:
    samples = min(len(base), len(head))
    if paired and samples >= intervals.FEWEST_SAMPLES and np.array_equal(base, head):
        return Interval.exact(0)
    robust = (
        intervals.paired(head - base, alpha) if paired else intervals.unpaired(base, head, alpha)
    )
    if samples < intervals.FEWEST_SAMPLES:
        return robust
    if math.isnan(robust.low):
        return intervals.few(base, head, alpha, noise)
    if samples < _SHORT and not robust.is_clear and abs(robust.estimate) > intervals.FAR:
        student = intervals.few(base, head, alpha, noise)
        return student if student.is_clear else robust
    return robust


def _deciding(estimate: _Estimate, threshold: float, better: str) -> Interval:
    """The interval of typical runs, unless slow runs show a change or put that one in doubt."""
    typical, tails = estimate.typical, estimate.tails
    if not tails.outlying.size or not math.isfinite(typical.low):
        return typical
    worse = 1 if better == "lower" else -1
    critical = min(estimate.critical, _MOST_CRITICAL)
    is_alarming = tails.far.is_lopsided and worse * tails.far.estimate > 0
    shown: list[Interval] = []
    doubts: list[Interval] = []
    for excess, level, matters in (
        (tails.far, min(critical, estimate.lenient) if is_alarming else critical, threshold / 2),
        (tails.outlying, critical, threshold),
    ):
        if abs(excess.estimate) > matters:
            whole = excess.added_to(typical, level)
            (shown if abs(excess.estimate) > level * excess.error else doubts).append(whole)
    steady = math.log1p(-threshold) <= typical.low and typical.high <= math.log1p(threshold)
    if typical.is_clear and not steady and worse * typical.estimate > 0:
        clear = [whole for whole in shown if whole.is_clear]
        return max([typical, *clear], key=lambda interval: worse * interval.estimate)
    if shown:
        return max(shown, key=lambda interval: (interval.is_clear, worse * interval.estimate))
    if typical.is_clear and not steady:
        doubts = [whole for whole in doubts if worse * whole.estimate > 0]
    return doubts[0] if doubts else typical


def _effect(comparison: Comparison, estimate: _Estimate | None, sampling: Sampling) -> Effect:
    exact = comparison.exact
    found = estimate or _Estimate(Interval(math.nan))
    effect = _judged(comparison, found, exact, sampling, comparison.judged_by, comparison.slowing)
    typical: Callable[[Vector], float] = np.median
    if effect.slow_runs:
        typical = statistics.geometric_mean if comparison.is_positive else statistics.fmean
    base, head = (float(typical(v)) for v in comparison.alone or (comparison.base, comparison.head))
    effect = replace(effect, baseline_value=base, value=head, why_alone=comparison.why_alone)
    if math.isfinite(machine := comparison.machine_spread) and comparison.is_positive:
        whole = turns.spread(
            np.log(comparison.head / comparison.base), centre=found.typical.estimate
        )
        layout = math.sqrt(max(0, whole**2 - machine**2))
        effect = replace(effect, machine_spread=min(machine, whole), layout_spread=layout)
    if estimate is None:
        own = comparison.head / np.abs(comparison.head).max()
        moved = exact or _shift(np.zeros_like(own), own, True, 1e-4, 0).is_clear
        end = math.inf if head > 0 else 0
        word = verdict(end, end, 0, comparison.metric.better) if moved else "unsure"
        return replace(effect, verdict=word)
    if exact and base:
        ratio = _ratio(base, head)
        return replace(effect, ratio=ratio, low=ratio, high=ratio)
    return effect


def _judged(
    of: Comparison, found: _Estimate, exact: bool, sampling: Sampling, by: str, slowed: float
) -> Effect:
    threshold = 0 if exact else sampling.threshold_of(of.metric.name, sampling.threshold)
    deciding = _deciding(found, threshold, of.metric.better)
    interval = turns.stretched(deciding, slowed) if by in (schema.TURNS, schema.BOTH) else deciding
    ratio, low, high = (
        math.exp(min(end, _MOST_LOG)) for end in (interval.estimate, interval.low, interval.high)
    )
    detectable = intervals.detectable(found.typical)
    return Effect(
        of.experiment,
        of.program,
        of.variant,
        of.metric.name,
        ratio=ratio,
        low=low,
        high=high,
        verdict=verdict(low, high, threshold, of.metric.better),
        slow_runs=deciding is not found.typical,
        exact=exact,
        samples=of.samples,
        judged_by=by,
        detectable=math.expm1(detectable) if not exact and detectable < _MOST_LOG else math.nan,
    )


def _geometric_mean(
    comparisons: Sequence[Comparison],
    estimates: Sequence[_Estimate | None],
    alphas: tuple[float, float],
    sampling: Sampling,
    everyone: Sequence[str],
) -> list[Effect]:
    """`alphas` are the error rates for typical runs and for slow ones."""
    used = [
        (comparison, estimate)
        for comparison, estimate in zip(comparisons, estimates, strict=True)
        if estimate and math.isfinite(estimate.typical.estimate)
    ]
    if not used:
        return []
    mean = intervals.mean([estimate.typical for _, estimate in used], alphas[0])
    exact = all(comparison.exact for comparison, _ in used)
    if exact:
        # Ratios that cancel must not leave a rounding error to be judged.
        mean = Interval.exact(round(mean.estimate, 14))
    covered = {comparison.program for comparison, _ in used}
    missing = ", ".join(name for name in everyone if name not in covered)
    tails = slow_runs.mean([estimate.tails for _, estimate in used])
    whole = _Estimate(mean, tails, intervals.critical_value(math.inf, alphas[1]))
    shortest = min((comparison for comparison, _ in used), key=lambda c: c.samples)
    methods = {comparison.judged_by for comparison, _ in used} - {""}
    by = schema.BOTH if len(methods) > 1 else next(iter(methods), "")
    slowed = statistics.fmean(comparison.slowing for comparison, _ in used)
    effect = _judged(shortest, whole, exact, sampling, by, slowed)
    return [replace(effect, program=schema.GEOMEAN, programs=len(used), missing=missing)]
