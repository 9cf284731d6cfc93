"""Which runs come next, and when sampling is over. It runs nothing, and judges nothing itself.

Every subject runs alone for the fewest rounds. Each variant takes turns with its baseline, or goes
on alone where turns would be unsound, until the referee needs no more of it. The two kinds of round
alternate, so that they meet the same speed of the machine. The referee is asked only at the looks
for which its error rate allows. All of this follows from the rounds so far, so a resumed
measurement goes on as it would have.
"""

import math
import statistics
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from passlab.measure.journal import Round
from passlab.model.metrics import TIME
from passlab.model.runs import Evidence, Pair, Referee, Row, Standing
from passlab.model.sampling import FEWEST_TURNS, LEADING_ROUNDS, Sampling, is_look

TURN_S = 0.001
# Turns of unequal length cost the two unequally, so a ratio nearer to 1 than this gets equal ones.
_UNEQUAL = math.log(1.05)
_TURNS_FOR_ONE_ALONE = 5
_TURNS_BEFORE_CONTROLS = 13
_USUAL_TURNS = 21  # the first look at which turns by themselves can give `same`


@dataclass(frozen=True)
class Step:
    """The subjects that run alone, and the pairs that take turns."""

    alone: Sequence[str] = ()
    turns: Sequence[Pair] = ()


class Course:
    """`controls` has the key of each baseline's control, and `pairs` are what is to be decided.

    `why_alone` says of a pair why it takes no turns.
    """

    def __init__(
        self,
        sampling: Sampling,
        referee: Referee,
        pairs: Iterable[Pair],
        controls: Mapping[str, str],
    ) -> None:
        self._sampling, self._referee, self._controls = sampling, referee, controls
        self._fewest = sampling.rounds or sampling.min_rounds
        self._leading = min(LEADING_ROUNDS, self._fewest)
        self._everyone: Collection[str] = ()
        self._needs = dict.fromkeys(pairs, Standing(turns=True))
        self._evidence = {pair: Evidence(is_control=True) for pair in controls.items()}
        self._evidence |= {pair: Evidence() for pair in self._needs if pair not in self._evidence}
        # Of each subject's latest runs, with their linking. One stall must not end the sampling.
        self._costs_s: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=5))
        self._spent_s = 0.0
        self._rounds_alone = self._rounds_in_turns = 0
        self.why_alone: dict[Pair, str] = {}

    def next(self, working: Collection[str]) -> Step | None:
        owed = list(working) if self._rounds_alone < self._fewest else []
        if owed and self._rounds_alone < self._leading:
            return Step(alone=owed)
        most = self._sampling.rounds or self._sampling.max_rounds
        alone: list[str] = []
        turns: list[Pair] = []
        for pair, needs in self._needs.items():
            so_far = self._evidence[pair]
            if not all(key in working for key in pair):
                continue
            takes_turns = needs.turns and len(so_far.turns) < most
            if takes_turns and pair[::-1] not in turns:
                turns.append(pair)
            is_due = takes_turns and len(so_far.turns) > _TURNS_FOR_ONE_ALONE * len(so_far.alone)
            if (needs.alone or is_due) and len(so_far.alone) < most:
                alone += [*pair, self._controls.get(pair[0], pair[0])]
        turns += self._control_pair(turns)
        further = [] if owed else list(dict.fromkeys(alone))
        if not self._affords([*further, *(key for pair in turns for key in pair)]):
            further, turns = [], []
        return Step(owed or further, turns) if owed or further or turns else None

    def add(self, done: Round) -> None:
        self._spent_s += done["seconds"]
        self._rounds_alone += bool(done["alone"])
        self._rounds_in_turns += bool(done["turns"])
        self._everyone = list(done["alone"])
        runs = [*done["alone"].items(), *(run for both in done["turns"] for run in both.items())]
        overhead_s = (done["seconds"] - sum(_time(row) for _, row in runs)) / max(1, len(runs))
        for key, row in runs:
            self._costs_s[key].append(_time(row) + overhead_s)
        in_turns = {frozenset(both): both for both in done["turns"]}
        for pair, so_far in self._evidence.items():
            news = [self._keep_alone(pair, done["unfit"].get(key, "")) for key in pair]
            if all(key in done["alone"] for key in pair):
                so_far.alone.append((done["alone"][pair[0]], done["alone"][pair[1]]))
                news.append(self._is_look_alone(len(so_far.alone)))
            if both := in_turns.get(frozenset(pair)):
                so_far.turns.append((both[pair[0]], both[pair[1]]))
                news.append(is_look(len(so_far.turns)))
            if any(news) and pair in self._needs and len(so_far.alone) >= self._leading:
                self._look(pair)
        if done["alone"] and self._rounds_alone == self._leading:
            self._open_turns()

    def turn_lengths(self, pair: Pair) -> dict[str, float]:
        """Seconds for each of the two, such that both need about as many turns."""
        so_far = self._evidence[pair]
        runs = so_far.turns if len(so_far.turns) >= 3 else so_far.alone
        shift = statistics.median(math.log(_time(head) / _time(base)) for base, head in runs)
        root = math.exp(shift / 2) if abs(shift) > _UNEQUAL else 1
        shorter_s = max(TURN_S / 2, TURN_S * min(root, 1 / root))
        return {pair[0]: shorter_s / min(1, root**2), pair[1]: shorter_s * max(1, root**2)}

    def beginner(self, pair: Pair) -> str:
        """Each begins half of the rounds, so that an advantage of beginning cannot pass for a
        change. The order is Thue and Morse's, which keeps in step with no cycle."""
        return pair[len(self._evidence[pair].turns).bit_count() % 2]

    def _is_look_alone(self, rounds: int) -> bool:
        is_further = rounds > self._fewest and is_look(rounds)
        return is_further or rounds in (self._leading, self._fewest)

    def _look(self, pair: Pair) -> None:
        so_far = self._evidence[pair]
        may_take_turns = pair not in self.why_alone and not so_far.is_control
        if self._sampling.rounds:
            self._needs[pair] = Standing(turns=may_take_turns)
        else:
            needs = self._needs[pair] = self._referee(so_far, may_take_turns)
            self._keep_alone(pair, needs.why_alone)

    def _keep_alone(self, pair: Pair, why: str) -> bool:
        """Whether that is news."""
        if not why or pair in self.why_alone:
            return False
        self.why_alone[pair] = why
        return True

    def _open_turns(self) -> None:
        """Turns begin only if there will be enough of them to judge by."""
        pairs = [pair for pair, needs in self._needs.items() if needs.turns]
        if (self._sampling.rounds or self._sampling.max_rounds) < FEWEST_TURNS:
            why = f"turns need {FEWEST_TURNS} rounds"
        elif not self._affords(key for pair in pairs * FEWEST_TURNS for key in pair):
            cost_s = self._cost_s(key for pair in pairs for key in pair)
            enough = math.ceil(self._committed_s() + _USUAL_TURNS * cost_s)
            why = f"budget_s leaves no time for turns; about {enough} would"
        else:
            return
        for pair in pairs:
            self._keep_alone(pair, why)
            self._look(pair)

    def _control_pair(self, pairs: Sequence[Pair]) -> list[Pair]:
        """One at most, since the machine is the same for all, and only in time that is spare."""
        taken = sum(len(self._evidence[pair].turns) for pair in self._controls.items())
        found = [(base, self._controls[base]) for base, _ in pairs if base in self._controls][:1]
        ahead = max(1, _TURNS_BEFORE_CONTROLS - self._rounds_in_turns)
        is_spare = self._affords(key for pair in [*found, *list(pairs) * ahead] for key in pair)
        return found if is_spare and taken < FEWEST_TURNS else []

    def _cost_s(self, keys: Iterable[str]) -> float:
        return sum(statistics.median(self._costs_s[key] or [0]) for key in keys)

    def _committed_s(self) -> float:
        """What is spent, and what the rest of the fewest rounds alone will take."""
        owed = max(0, self._fewest - self._rounds_alone)
        return self._spent_s + owed * self._cost_s(self._everyone)

    def _affords(self, keys: Iterable[str]) -> bool:
        total_s = self._committed_s() + self._cost_s(keys)
        return bool(self._sampling.rounds) or total_s <= self._sampling.budget_s


def _time(row: Row) -> float:
    return float(row[TIME] or 0)
