"""What runs far from the typical one add to a log ratio, which the robust intervals leave out.

Which runs count, and how the error rate is shared, never depend on which side a run is from,
unless the sides are already known to differ. So if nothing changed, each is as likely on either.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from passlab.analysis.intervals import FAR, Interval, Vector

# A run is outside the noise past this many median distances, and this change.
DISTANCES = 6
_NEAREST = math.log(1.05)
# A handful of runs decides only if it is all but wholly on one side.
_LOPSIDED = 0.8


@dataclass(frozen=True)
class Excess:
    """Some runs' part of the mean log ratio, and its standard error were both sides alike.

    `size` is what that part would be with all of those runs on one side.
    """

    estimate: float = 0
    error: float = 0
    size: float = 0

    @property
    def is_lopsided(self) -> bool:
        return abs(self.estimate) >= _LOPSIDED * self.size

    def is_handful(self, lenient: float, strict: float) -> bool:
        """Whether these runs, if lopsided, might pass only the lenient critical value."""
        return (
            lenient * self.error < self.size
            and max(lenient * self.error, _LOPSIDED * self.size) < strict * self.error
        )

    def added_to(self, typical: Interval, critical: float) -> Interval:
        """The shift over all runs. Only a typical shift that was shown can offset these runs."""
        shift, error = (typical.estimate, typical.error) if typical.is_clear else (0, 0)
        error = math.hypot(error, self.error)
        low, high = (shift + self.estimate + sign * critical * error for sign in (-1, 1))
        if low <= 0 <= high:
            low, high = min(low, typical.low), max(high, typical.high)
        estimate = min(max(typical.estimate + self.estimate, low), high)
        return Interval(estimate, low, high, error, error)


@dataclass(frozen=True)
class Tails:
    """`outlying` has every run outside the noise, and `far` only those off by half or more."""

    outlying: Excess = Excess()
    far: Excess = Excess()


def tails(base: Vector, head: Vector, paired: bool, typical: Interval) -> Tails:
    """`base` and `head` are logarithms."""
    if typical.is_clear:
        head = head - typical.estimate
    both = np.concatenate([base, head])
    distances = head - base if paired else both - np.median(both)
    near = edge(distances)
    kept = (np.where(np.abs(distances) > cut, distances, 0) for cut in (near, max(near, FAR)))
    return Tails(*(_paired(d) if paired else _unpaired(*np.split(d, [len(base)])) for d in kept))


def edge(distances: Vector) -> float:
    """The distance from the typical run past which one is outside the noise."""
    return max(_NEAREST, DISTANCES * float(np.median(np.abs(distances))))


def _paired(distances: Vector) -> Excess:
    error = math.sqrt(distances @ distances) / len(distances)
    return Excess(float(distances.mean()), error, float(np.abs(distances).mean()))


def _unpaired(base: Vector, head: Vector) -> Excess:
    first, second = _paired(base), _paired(head)
    # With unequal counts the first error is too small if the shorter side has no such run, and
    # the second if only the shorter side has.
    apart = math.hypot(first.error, second.error)
    pooled = math.sqrt((base @ base + head @ head) / (len(base) * len(head)))
    return Excess(second.estimate - first.estimate, max(apart, pooled), first.size + second.size)


def mean(parts: Sequence[Tails]) -> Tails:
    def of(excesses: Sequence[Excess]) -> Excess:
        return Excess(
            math.fsum(excess.estimate for excess in excesses) / len(parts),
            math.hypot(*(excess.error for excess in excesses)) / len(parts),
            math.fsum(excess.size for excess in excesses) / len(parts),
        )

    return Tails(of([part.outlying for part in parts]), of([part.far for part in parts]))


def weights(excesses: Sequence[Excess]) -> list[float]:
    """Shares of an error rate. Nearly all goes to the comparisons with the most to explain."""
    total = math.fsum(excess.size**3 for excess in excesses)
    return [excess.size**3 / total if total else 0 for excess in excesses]
