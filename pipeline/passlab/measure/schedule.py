"""Which run comes when, and how many rounds there are.

A round depends only on the seed, the program and its own number. The number of rounds depends
only on the discarded pilot, so nothing that is kept can influence when sampling stops.
"""

import math
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from passlab.model.sampling import Sampling

# Every alignment of the initial stack within a page.
_MOST_PADDING = 4096
_PILOT_SHARE = 0.1
_PILOT_ROUNDS = range(3, 20)
# About the half-width of an interval, in standard errors, in a suite of twenty programs.
_STANDARD_ERRORS = 3.5


@dataclass(frozen=True)
class Turn:
    subject: int
    layout_seed: int
    padding: int


def turns(seed: int, program: str, number: int, subjects: int) -> list[Turn]:
    """Round `number`, in order; the pilot's rounds have negative numbers."""
    chance = random.Random(f"{seed}/{program}/{number}")
    return [
        Turn(subject, chance.getrandbits(31), chance.randrange(_MOST_PADDING))
        for subject in chance.sample(range(subjects), subjects)
    ]


def pilot_is_done(sampling: Sampling, rounds: int, elapsed_s: float) -> bool:
    if rounds == 0:
        return False
    if _affordable(sampling, rounds, elapsed_s) <= sampling.min_rounds:
        return True
    long_enough = rounds >= _PILOT_ROUNDS.start and elapsed_s > _PILOT_SHARE * sampling.budget_s
    return long_enough or rounds >= _PILOT_ROUNDS.stop


def rounds_after(sampling: Sampling, pilot: Sequence[Sequence[float]], elapsed_s: float) -> int:
    """The rounds that the precision needs, within the budget. `pilot` has each subject's times."""
    rounds = len(pilot[0])
    wanted = min(sampling.max_rounds, _affordable(sampling, rounds, elapsed_s))
    if rounds > 1:
        variance = statistics.fmean(statistics.variance(map(math.log, times)) for times in pilot)
        # A short pilot may be quiet by luck: allow for two standard errors of its variance.
        variance *= 1 + 2 * math.sqrt(2 / (len(pilot) * (rounds - 1)))
        wanted = min(wanted, math.ceil(2 * variance * (_STANDARD_ERRORS / sampling.precision) ** 2))
    return max(sampling.min_rounds, wanted)


def _affordable(sampling: Sampling, rounds: int, elapsed_s: float) -> int:
    return math.floor((sampling.budget_s - elapsed_s) * rounds / elapsed_s)
