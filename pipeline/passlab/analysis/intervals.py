"""Estimates and intervals for a shift, which is a log ratio wherever values are positive.

An interval misses the truth with probability `alpha`. Too few samples give no interval.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Vector = NDArray[np.float64]

FEWEST_SAMPLES = 3
"""With fewer on a side, a noisy metric gets no interval, and so the verdict `unsure`."""
FAR = math.log(1.5)
"""A shift that ordinary noise does not make."""

# Tukey's biweight, cut off at this many median absolute deviations: 95% efficient on normal noise.
_CUTOFF = 4.685 * 1.4826
# Distances from a wrong centre overstate the noise, so testing one needs a nearer cut-off.
_TEST_CUTOFF = 4.25
# Scaling the scores costs freedom: with fewer than this, simulated short samples miss too often.
_FREEDOM_LOST = 3
_FEWEST_FOR_ROBUST = 8
# A few runs may agree by luck, or through a coarse clock, so they never show less noise than this.
_LEAST_NOISE = 0.05
_GRID = 33
_MOST_DIFFERENCES = 2000


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float = math.nan
    high: float = math.nan
    # Each end's distance from the estimate, as a standard error.
    error_below: float = math.nan
    error_above: float = math.nan
    freedom: float = math.inf

    @classmethod
    def exact(cls, value: float) -> "Interval":
        return cls(value, value, value, 0, 0)

    @property
    def error(self) -> float:
        return (self.error_below + self.error_above) / 2

    def widened(self, factor: float) -> "Interval":
        low, high = (end + (factor - 1) * (end - self.estimate) for end in (self.low, self.high))
        below, above = factor * self.error_below, factor * self.error_above
        return Interval(self.estimate, low, high, below, above, self.freedom)

    @property
    def is_clear(self) -> bool:
        """Whether it excludes no change."""
        return self.low > 0 or self.high < 0


def paired(differences: ArrayLike, alpha: float) -> Interval:
    """The centre of the differences within rounds, which drift between rounds does not reach.

    The interval holds each centre about which the biweight scores pass a t-test. Scores are scaled
    anew for each centre, from distances alone, so the test needs only symmetric noise; putting the
    variants of a round in random order provides that.
    """
    values = np.asarray(differences, dtype=np.float64)
    centre = _biweight_centre(values)
    if len(values) < _FEWEST_FOR_ROBUST:
        return Interval(centre)
    freedom = len(values) - _FREEDOM_LOST
    critical = critical_value(freedom, alpha)
    low = -_upper_end(-values, -centre, critical)
    high = _upper_end(values, centre, critical)
    return Interval(
        centre, low, high, (centre - low) / critical, (high - centre) / critical, freedom
    )


def unpaired(base: ArrayLike, head: ArrayLike, alpha: float) -> Interval:
    """The Hodges-Lehmann shift of independent samples, with the rank-sum test's interval."""
    first, second = (_thinned(np.asarray(side, dtype=np.float64)) for side in (base, head))
    shifts = np.sort(np.subtract.outer(second, first), axis=None)
    centre = float(np.median(shifts))
    m, n = len(first), len(second)
    critical = critical_value(math.inf, alpha)
    rank = math.floor(m * n / 2 - critical * math.sqrt(m * n * (m + n + 1) / 12) - 0.5)
    if min(m, n) < _FEWEST_FOR_ROBUST or rank < 0:
        return Interval(centre)
    low, high = float(shifts[rank]), float(shifts[-1 - rank])
    return Interval(centre, low, high, (centre - low) / critical, (high - centre) / critical)


def few(base: Vector, head: Vector, alpha: float, usual_noise: float = 0) -> Interval:
    """Student's interval, for samples too short for the others to reach so small an `alpha`.

    It weighs the size of a shift, where ranks cannot. `usual_noise` is the standard deviation in
    like comparisons, which shows the rare runs that a short sample may have missed.
    """
    m, n = len(base), len(head)
    first, second = float(np.median(base)), float(np.median(head))
    if min(m, n) < FEWEST_SAMPLES:
        return Interval(second - first)
    # A run that lies far out, away from the other side, must not count against the shift.
    sign = 1 if second >= first else -1
    base, head = -sign * _capped(-sign * base), sign * _capped(sign * head)
    apart = math.sqrt(base.var(ddof=1) / m + head.var(ddof=1) / n)
    error = max(apart, max(noise(base, head), usual_noise, _LEAST_NOISE) * math.sqrt(1 / m + 1 / n))
    centre, freedom = float(head.mean() - base.mean()), 2 * (min(m, n) - 1)
    reach = critical_value(freedom, alpha) * error
    return Interval(centre, centre - reach, centre + reach, error, error, freedom)


def noise(base: Vector, head: Vector) -> float:
    """The standard deviation within the sides."""
    squares = base.var() * len(base) + head.var() * len(head)
    return math.sqrt(squares / max(1, len(base) + len(head) - 2))


def mean(parts: Sequence[Interval], alpha: float) -> Interval:
    """The mean of independent estimates, with Welch and Satterthwaite's degrees of freedom."""
    centre = math.fsum(part.estimate for part in parts) / len(parts)
    if any(math.isnan(part.low) for part in parts):
        return Interval(centre)
    variances = [part.error**2 for part in parts]
    doubt = sum(v**2 / part.freedom for v, part in zip(variances, parts, strict=True))
    freedom = sum(variances) ** 2 / doubt if doubt else math.inf
    critical = critical_value(freedom, alpha)
    below = math.hypot(*(part.error_below for part in parts)) / len(parts)
    above = math.hypot(*(part.error_above for part in parts)) / len(parts)
    low, high = centre - critical * below, centre + critical * above
    return Interval(centre, low, high, below, above, freedom)


def detectable(interval: Interval) -> float:
    """The shift that a comparison as noisy as this one would find four times in five."""
    return (interval.high - interval.low) / 2 + float(special.ndtri(0.8)) * interval.error


def critical_value(freedom: float, alpha: float) -> float:
    if math.isinf(freedom):
        return float(special.ndtri(1 - alpha / 2))
    return float(special.stdtrit(freedom, 1 - alpha / 2))


def _capped(values: Vector) -> Vector:
    centre = np.median(values)
    return np.minimum(values, centre + max(FAR, _CUTOFF * np.median(np.abs(values - centre))))


def _biweight_centre(values: Vector) -> float:
    centre = float(np.median(values))
    reach = _CUTOFF * float(np.median(np.abs(values - centre)))
    for _ in range(10 if reach else 0):
        weights = np.maximum(0, 1 - ((values - centre) / reach) ** 2) ** 2
        centre = float(weights @ values / weights.sum())
    return centre


def _upper_end(values: Vector, centre: float, critical: float) -> float:
    """The highest centre that the test accepts, or just above it."""
    spread = float(np.ptp(values))
    # Distances on a geometric scale first, as outliers may lie very far from the rest.
    candidates = centre + np.concatenate([[0], 4 * spread * np.exp2(np.arange(-24, 0.1, 0.5))])
    for _ in range(2):
        accepted = np.flatnonzero(_accepts(values, candidates, critical))
        last = min(int(accepted.max(initial=0)), len(candidates) - 2)
        candidates = np.linspace(candidates[last], candidates[last + 1], _GRID)
    return float(candidates[-1])


def _accepts(values: Vector, centres: Vector, critical: float) -> NDArray[np.bool_]:
    residuals = values - centres[:, None]
    reach = _TEST_CUTOFF * np.median(np.abs(residuals), axis=1, keepdims=True)
    scaled = np.divide(residuals, reach, out=np.zeros_like(residuals), where=reach > 0)
    scores = scaled * np.maximum(0, 1 - scaled**2) ** 2
    error = scores.std(axis=1, ddof=1) / math.sqrt(len(values))
    return np.asarray(np.abs(scores.mean(axis=1)) <= critical * error)


def _thinned(values: Vector) -> Vector:
    """Every pair is compared, so a very long sample gives way to evenly spaced quantiles."""
    step = math.ceil(len(values) / _MOST_DIFFERENCES)
    return np.sort(values)[step // 2 :: step]
