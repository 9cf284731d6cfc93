"""Times the stages that differ between one program's variants, round after round.

A stage's first round runs each side alone, and is not kept: it warms the caches and shows whether
the stage sleeps. Later rounds are in turns, and count CPU time. A stage that sleeps, or fails in
turns, goes on alone and counts its sleep too. Which rounds come next follows from the verdicts
only at the looks for which the referee's error rate allows.
"""

import itertools
import random
import socket
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path

from pydantic import BaseModel

from passlab.experiment import side_by_side
from passlab.experiment.side_by_side import Both, RebuildFailed, Side
from passlab.measure import cores, host
from passlab.model import metrics, schema
from passlab.model.cells import Built, Cell
from passlab.model.rebuilds import ROUNDS_A_PROCESS, Origin
from passlab.model.runs import Evidence, Failure, Limits, Measurement, Row
from passlab.model.sampling import FEWEST_TURNS, Sampling, is_look
from passlab.support.files import read_text
from passlab.support.process import TIME_LIMIT_S

FAILED = "rebuild-failed"
FEWEST = 3
"""Rounds that give an interval, though only for a large change."""
OVERRUN = 10
"""A stage gets FEWEST_TURNS rounds whatever the budget, unless they take this many budgets."""
_FAMILY = 32  # about how many pairs share the error rate, for the referee
_SLEEPS, _ONE_SIDED = "it sleeps or waits", "only one side has it"


class RebuildJob(BaseModel):
    """`pairs` are a baseline and a variant. `commands` starts the rebuilder of each build.

    With `every`, a stage that only got other input is timed too. With `once`, a change to a stage
    is timed in the first pair that has it, and no other.
    """

    pairs: list[tuple[Cell, Cell]]
    commands: dict[str, list[str]]
    sampling: Sampling
    budget_s: float
    every: bool
    once: bool

    @property
    def longest_s(self) -> float:
        """A generous guess, but for builds so long that they get only the fewest rounds."""
        return self.budget_s * (1 + 2 * OVERRUN * len(self.pairs))


@dataclass(eq=False)
class _Trial:
    """One stage of two builds. `round_s` is what its latest round took."""

    stage: str
    builds: tuple[str, str]
    why_alone: str = ""
    round_s: float = 0
    fewest: int = FEWEST
    rounds: list[Both] = field(default_factory=list)
    causes: dict[int, str] = field(default_factory=dict)

    def seconds(self) -> list[list[float]]:
        """By round and side. A side that lacks the stage spends nothing on it."""
        clock = "elapsed_s" if self.why_alone else "cpu_s"
        return [[getattr(cost, clock) if cost else 0 for cost in both] for both in self.rounds]


def measure(job: RebuildJob, results: Path) -> Measurement:
    origins = {
        name: None if built.failure else built.origins
        for name in job.commands
        if (built := Built.model_validate_json(read_text(results / name)))
    }
    chosen = list(_chosen(job, origins))
    done = Measurement(program=job.pairs[0][0].program, failures=[])
    if not chosen:
        return done
    sides = {name: Side(job.commands[name], origins[name] or ()) for name in job.commands}
    done.host = host.facts()
    _Course(job, sides, [trials for _, trials in chosen]).run()
    for pair, trials in chosen:
        for trial in trials:
            done.rebuilds += _rows(pair, trial)
            done.failures += (_failure(pair[p], cause) for p, cause in trial.causes.items())
    return done


def _chosen(
    job: RebuildJob, origins: dict[str, dict[str, Origin] | None]
) -> Iterator[tuple[tuple[Cell, Cell], list[_Trial]]]:
    """Each pair with its stages to time. Pairs that have a stage in common share its trial."""
    trials: dict[object, _Trial] = {}
    changes: set[object] = set()
    for pair in job.pairs:
        builds = pair[0].build, pair[1].build
        base, head = map(origins.get, builds)
        if not (base and head):
            continue
        own = []
        for stage in base | head:
            first, second = (side.get(stage, Origin()) for side in (base, head))
            makers = zip(astuple(first)[:3], astuple(second)[:3], strict=True)
            change = tuple(both for both in makers if both[0] != both[1])
            if first == second or not (change or job.every):
                continue
            if job.once and (stage, change) in changes:
                continue
            changes.add((stage, change))
            why = "" if job.sampling.turns else "turns are off"
            new = _Trial(stage, builds, why if stage in base and stage in head else _ONE_SIDED)
            own.append(trials.setdefault((stage, first, second), new))
        if own:
            yield pair, own


class _Course:
    """`groups` are the trials of each pair, whose times also count as one total."""

    def __init__(self, job: RebuildJob, sides: dict[str, Side], groups: list[list[_Trial]]) -> None:
        self._job, self._sides, self._groups = job, sides, groups
        self._trials = list(dict.fromkeys(itertools.chain(*groups)))
        self._most = job.sampling.rounds or job.sampling.max_rounds
        self._chance = random.Random(f"{job.sampling.seed}/{job.pairs[0][0].program}")
        self._cores = cores.choose(job.sampling.cpu, parallel=False)[-1:]
        self._start_s = 0.0  # what the latest pair of processes took besides its stages

    def run(self) -> None:
        left_s = self._job.budget_s
        while True:
            if owed := {t: rounds for t in self._working() if (rounds := self._owed(t)) > 0}:
                self._batches(owed)
            elif more := self._affordable(self._wanted(), left_s):
                start = time.monotonic()
                self._batches(more)
                left_s -= time.monotonic() - start
            else:
                return

    def _working(self) -> list[_Trial]:
        return [trial for trial in self._trials if not trial.causes]

    def _owed(self, trial: _Trial) -> int:
        """The rounds that it still needs for an interval. A costly one may do with the fewest."""
        have, budgets = len(trial.rounds), FEWEST_TURNS * trial.round_s / self._job.budget_s
        if not trial.round_s or (trial.why_alone == _SLEEPS and not have):
            return 1
        if have <= FEWEST:
            may_do = budgets > 1 and (have < FEWEST or self._is_decided([trial]))
            trial.fewest = FEWEST if may_do or budgets > OVERRUN else FEWEST_TURNS
        return min(trial.fewest, self._most) - have

    def _wanted(self) -> dict[_Trial, int]:
        """The rounds that each undecided trial lacks for its next look."""
        working = self._working()
        undecided = [trial for trial in working if not self._is_decided([trial], memory=True)]
        for group in self._groups:
            if len(group) > 1 and set(group) <= set(working) and not self._is_decided(group):
                fewest = min(len(trial.rounds) for trial in group)
                undecided += (trial for trial in group if len(trial.rounds) == fewest)
        looks = {t: next(filter(is_look, itertools.count(len(t.rounds) + 1))) for t in undecided}
        return {trial: min(look, self._most) - len(trial.rounds) for trial, look in looks.items()}

    def _affordable(self, wanted: dict[_Trial, int], left_s: float) -> dict[_Trial, int]:
        """As many of those as time allows, a round for each at a time and the cheapest first."""
        granted: dict[_Trial, int] = {}
        for number in range(max(wanted.values(), default=0)):
            starts_s = self._start_s * (number % ROUNDS_A_PROCESS == 0)
            started = set()
            for trial in sorted(wanted, key=lambda trial: trial.round_s):
                cost_s = trial.round_s + starts_s * (trial.builds not in started)
                if granted.get(trial, 0) == number < wanted[trial] and cost_s <= left_s:
                    granted[trial], left_s = number + 1, left_s - cost_s
                    started.add(trial.builds)
        return granted

    def _is_decided(self, trials: Sequence[_Trial], *, memory: bool = False) -> bool:
        """Of one trial, or of the total time of several."""
        first, rounds = trials[0], min(len(trial.rounds) for trial in trials)
        if self._job.sampling.rounds or not (rounds == FEWEST or is_look(rounds)):
            return False
        times = [trial.seconds() for trial in trials]
        sums = [[sum(own[n][side] for own in times) for side in (0, 1)] for n in range(rounds)]
        figures = {metrics.rebuild_time(metrics.TOTAL if trials[1:] else first.stage): sums}
        if memory and first.why_alone != _ONE_SIDED:
            peaks = [[float(cost.rss_bytes) for cost in both if cost] for both in first.rounds]
            figures[metrics.rebuild_memory(first.stage)] = peaks
        return not any(_needs_more(self._job.sampling, *figure) for figure in figures.items())

    def _batches(self, rounds: dict[_Trial, int]) -> None:
        """So many more rounds of each, in a pair of processes for each pair of builds."""
        together: dict[tuple[tuple[str, str], bool], list[_Trial]] = {}
        for trial in rounds:
            in_turns = not trial.why_alone and trial.round_s > 0
            together.setdefault((trial.builds, in_turns), []).append(trial)
        for (_, in_turns), trials in together.items():
            most = max(map(rounds.__getitem__, trials))
            for first in range(0, most, ROUNDS_A_PROCESS):
                numbers = range(first, first + ROUNDS_A_PROCESS)
                plan = [trial for number in numbers for trial in trials if number < rounds[trial]]
                if not self._batch(plan, in_turns=in_turns):
                    break

    def _batch(self, plan: list[_Trial], *, in_turns: bool) -> bool:
        """Whether it went well."""
        sides = [self._sides[name] for name in plan[0].builds]
        expected_s = sum(trial.round_s for trial in plan)
        limit_s = 60 + 10 * expected_s if in_turns else 2 * TIME_LIMIT_S * (1 + len(plan))
        stages, start = [trial.stage for trial in plan], time.monotonic()
        try:
            costs = side_by_side.run(
                sides, stages, self._cores, self._chance, in_turns=in_turns, limit_s=limit_s
            )
        except RebuildFailed as failed:
            for trial in plan:
                trial.rounds.clear()
                # Two at once may get in each other's way, as over a lock or a file.
                trial.why_alone = "it fails in turns"
                trial.causes = {} if in_turns else dict(failed.causes)
            return False
        for trial, both in zip(plan, costs, strict=True):
            _add(trial, both, in_turns=in_turns)
        self._start_s = max(0, time.monotonic() - start - sum(trial.round_s for trial in plan))
        return True


def _needs_more(sampling: Sampling, name: str, rounds: list[list[float]]) -> bool:
    from passlab.analysis.looks import Referee  # a job with nothing to time needs no SciPy

    if name not in schema.METRICS or sampling.thresholds.get(name) == "off":
        return False
    least = schema.METRICS[name].least_share(statistics.median(base for base, _ in rounds))
    threshold = max(least, sampling.threshold_of(name, sampling.threshold))
    referee = Referee(sampling.model_copy(update={"thresholds": {name: threshold}}), _FAMILY)
    runs: list[tuple[Row, Row]] = [({name: base}, {name: head}) for base, head in rounds]
    return referee(Evidence(alone=runs, sharing=ROUNDS_A_PROCESS), False).alone


def _add(trial: _Trial, both: Both, *, in_turns: bool) -> None:
    costs = [cost for cost in both if cost]
    waited = any(cost.waited for cost in costs)
    if trial.why_alone == _SLEEPS and not waited and not trial.rounds:
        trial.why_alone = ""  # it only waited for a cold disk
    elif trial.round_s:
        trial.rounds.append(both)
    elif not trial.why_alone and waited:
        trial.why_alone = _SLEEPS
    elif not trial.why_alone and sum(cost.rss_bytes for cost in costs) > Limits.memory_bytes:
        trial.why_alone = "two at once would take much memory"
    trial.round_s = (max if in_turns else sum)(cost.elapsed_s for cost in costs)


def _rows(pair: tuple[Cell, Cell], trial: _Trial) -> Iterator[Row]:
    row: Row = dict(zip((key.name for key in schema.KEYS), pair[1].key, strict=True))
    row |= {"baseline": pair[0].variant, "rebuild_stage": trial.stage, "host": socket.gethostname()}
    row["why_alone"] = trial.why_alone or None
    for number, (both, seconds) in enumerate(zip(trial.rounds, trial.seconds(), strict=True)):
        values: Row = {"round": number}
        for side, cost, spent in zip((schema.OF_BASELINE, ""), both, seconds, strict=True):
            if cost:
                values |= {f"{side}rebuild_s": spent, f"{side}rebuild_rss_bytes": cost.rss_bytes}
        yield row | values


def _failure(cell: Cell, cause: str) -> Failure:
    log = f"It was built, and failed when that was done again to be timed: {cause}"
    line = " ".join(log.partition("\nTraceback")[0].split())
    return Failure(cell.experiment, cell.variant, FAILED, line, log)
