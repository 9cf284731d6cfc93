"""The decisions of a bisection: on which side of a change a point lies, and whether one step is
all of it. Each gives None while the evidence allows both answers."""

import math
from dataclasses import dataclass
from typing import Literal, Self

from passlab.model.effect import Effect

Side = Literal["good", "bad"]
# A step is blamed if it is this share of the whole change: at once, or after a closer look.
_SURELY_MOST, _MOST = 0.8, 0.7


@dataclass(frozen=True)
class Shift:
    """A log ratio, or for an exact metric a difference, with its interval."""

    estimate: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> Self:
        return cls(value, value, value)

    @classmethod
    def of(cls, effect: Effect) -> Self:
        if effect.exact and not effect.is_mean:
            return cls.exact(effect.value - effect.baseline_value)
        ends = effect.ratio, effect.low, effect.high
        return cls(
            *(math.log(end) if end > 0 else -math.inf if end == 0 else math.nan for end in ends)
        )

    def share_of(self, whole: "Shift") -> "Shift":
        low, high = sorted(end / whole.estimate for end in (self.low, self.high))
        return Shift(self.estimate / whole.estimate, low, high)


def side(step: Shift, whole: Shift) -> Side | None:
    """A point is bad once it has half of the whole change. To say either, its interval must rule
    out the other end: no change, or all of it."""
    share = step.share_of(whole)
    if share.estimate >= 0.5:
        return "bad" if share.low > 0 else None
    return "good" if share.high < 1 else None


def blame(own: Shift, whole: Shift, *, closely: bool) -> Literal["found", "spread"] | None:
    share = own.share_of(whole)
    is_exact = own.low == own.high and whole.low == whole.high
    if share.low > 0 and share.estimate >= (_MOST if closely or is_exact else _SURELY_MOST):
        return "found"
    return "spread" if (closely or is_exact) and share.high < 1 else None
