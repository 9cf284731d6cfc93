"""Whether runs in turns may judge a pair, and how far their ratio may be from that of runs alone.

Two programs in turns share the caches, which slows both. Equal builds are slowed equally, so turns
cannot make a change out of none; but they can stretch or shrink one that is there.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from passlab.analysis import intervals, slow_runs
from passlab.analysis.intervals import Interval, Vector
from passlab.model.metrics import CPU_TIME, MEMORY, TIME
from passlab.model.sampling import FEWEST_TURNS, LEADING_ROUNDS

Sides = tuple[Vector, Vector]
"""The baseline's values and the variant's, round by round."""
Runs = Mapping[str, Sides]
"""By metric."""

STRETCH = 0.15
"""The share of a change that turns may add to it or take from it."""
# A pair that fails the check by chance is judged by runs alone that happen to lie far out, so the
# check's own error rate adds to that of false alarms.
CHECK_SHARE = 0.1
# The rates of a mere suspicion. A pair that turns slow much loses its caches in them, and with
# those any change in how it uses them, so less evidence is asked.
_SUSPICIOUS, _SUSPICIOUS_IF_SLOWED = 0.02, 0.1
_MEMORY_FACTOR, _MEMORY_BYTES = 1.2, 1 << 20
_FASTEST, _SLOWEST = 0.75, 2
_ENDS = (0.1, 0.9)
_ADJACENT = FEWEST_TURNS - LEADING_ROUNDS


def objection(alone: Runs, turns: Runs, alpha: float) -> str:
    """Why the pair is to be judged by its runs alone, if it is. `alpha` is the check's rate."""
    if MEMORY in alone:
        less, more = sorted(float(np.median(side)) for side in alone[MEMORY])
        if more > max(less * _MEMORY_FACTOR, less + _MEMORY_BYTES):
            return "the two differ much in memory"
    if not all(_is_timed(runs) for runs in (alone, turns)) or len(turns[TIME][0]) < FEWEST_TURNS:
        return ""
    # The checks are of CPU time, because other work on the core lengthens only the runs alone.
    for apart, together in zip(alone[CPU_TIME], turns[CPU_TIME], strict=True):
        # The two kinds of run meet different speeds of the machine, so only a clear gap counts.
        (low, high), (least, most) = (np.quantile(runs, _ENDS) for runs in (together, apart))
        if high < _FASTEST * least or low > _SLOWEST * most:
            return "it takes a much different time in turns"
    if _disagree(alone[CPU_TIME], turns[CPU_TIME], alpha):
        return "its runs in turns and alone disagree"
    apart_, together_ = _shift(alone[TIME], alpha), _shift(turns[TIME], alpha)
    doubt = STRETCH + _dilution(slowing(alone[CPU_TIME], turns[CPU_TIME])) - 1
    if together_.is_clear and apart_.high - apart_.low < 2 * doubt * abs(together_.estimate):
        return "the change is large enough to measure better alone"
    return ""


def are_suspect(alone: Runs, turns: Runs) -> bool:
    """Whether the runs alone cast doubt on the turns, which more of them may settle."""
    if not (_is_timed(alone) and _is_timed(turns)):
        return False
    apart, together = alone[CPU_TIME], turns[CPU_TIME]
    return cast_doubt(apart, together, slowing(apart, together))


def cast_doubt(alone: Sides, turns: Sides, slowed: float) -> bool:
    return _disagree(alone, turns, _SUSPICIOUS_IF_SLOWED if _dilution(slowed) > 1 else _SUSPICIOUS)


def doubted(interval: Interval, alone: Sides, alpha: float) -> Interval:
    """That of suspect turns, out to the ends of that of the runs alone. Turns cannot make a change
    out of none, so one that they show keeps its nearer end."""
    if min(side.min() for side in alone) <= 0 or math.isnan((apart := _shift(alone, alpha)).low):
        return interval
    low = interval.low if interval.low > 0 else min(interval.low, apart.low)
    high = interval.high if interval.high < 0 else max(interval.high, apart.high)
    critical = intervals.critical_value(interval.freedom, alpha)
    below, above = (abs(end - interval.estimate) / critical for end in (low, high))
    return replace(interval, low=low, high=high, error_below=below, error_above=above)


def _disagree(alone: Sides, turns: Sides, alpha: float) -> bool:
    """Whether the two ratios differ by more than chance and STRETCH explain."""
    apart, together = _shift(alone, alpha), _shift(turns, alpha)
    gap = abs(apart.estimate - together.estimate) - STRETCH * abs(together.estimate)
    lower, upper = sorted((apart, together), key=lambda interval: interval.estimate)
    return gap > math.hypot(lower.high - lower.estimate, upper.estimate - upper.low)


def slowing(alone: Sequence[Vector], turns: Sequence[Vector]) -> float:
    """How many times its figure alone a pair has in turns. The machine's own speed drifts, so each
    of the first rounds of turns is held against the round alone just before it."""
    apart = np.array(alone)[:, :FEWEST_TURNS][:, -_ADJACENT:]
    together = np.array(turns)[:, : apart.shape[1]]
    return float(np.median(together / apart)) if apart.size and apart.min() > 0 else 1


def stretched(interval: Interval, slowed: float) -> Interval:
    """The interval for runs alone. It excludes no change just where that of the turns does."""
    reach, far = STRETCH * abs(interval.estimate), _dilution(slowed)
    near = (1 - STRETCH) / far
    low = interval.low * near if interval.low > 0 else interval.low * far - reach
    high = interval.high * near if interval.high < 0 else interval.high * far + reach
    return replace(interval, low=low, high=high)


def _dilution(slowed: float) -> float:
    """Time that turns add to both sides makes a change a smaller share of the whole, and time that
    they add to the change makes it a larger one. This is the most, beyond what STRETCH covers."""
    return max(1, slowed / (1 + STRETCH))


def spread(shifts: Vector, *, centre: float) -> float:
    """The standard deviation of typical rounds' log ratios."""
    distances = np.abs(shifts - centre)
    typical = distances[distances <= slow_runs.DISTANCES * np.median(distances)]
    return math.sqrt(typical @ typical / len(typical))


def _is_timed(runs: Runs) -> bool:
    return all(name in runs and np.min(runs[name]) > 0 for name in (TIME, CPU_TIME))


def _shift(sides: Sides, alpha: float) -> Interval:
    base, head = map(np.log, sides)
    robust = intervals.paired(head - base, alpha)
    return intervals.few(base, head, alpha) if math.isnan(robust.low) else robust
