"""Runs the rounds of one program's subjects, alone and in turns, and keeps their failures."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

from passlab.measure import launcher, pages, pauses, schedule
from passlab.measure.cores import Cores
from passlab.measure.journal import Round
from passlab.measure.runner import RunFailed, Runner
from passlab.measure.schedule import Draw
from passlab.measure.sequence import Course, Step
from passlab.model.metrics import TIME
from passlab.model.runs import Pair, Row
from passlab.model.sampling import Sampling
from passlab.model.schema import CONTROL

_MOST_LINKERS = 8
_RETRIALS = 3


def control_of(key: str) -> str:
    return f"{CONTROL} of {key}"


class Field:
    """The subjects, by key. One that has failed runs no more."""

    def __init__(self, program: str, sampling: Sampling, cores: Cores) -> None:
        self._program, self._sampling = program, sampling
        self._count = sampling.instructions == "auto"
        self.cores = cores
        self.runners: dict[str, Runner] = {}
        self.failed: dict[str, RunFailed] = {}

    def fault(self, key: str) -> RunFailed | None:
        """A baseline and its control are one build, so they fail together."""
        baseline = key.removeprefix(control_of(""))
        return self.failed.get(baseline) or self.failed.get(control_of(baseline))

    def working(self) -> dict[str, Runner]:
        return {key: runner for key, runner in self.runners.items() if not self.fault(key)}

    @contextmanager
    def recording_failure(self, key: str, circumstances: str = "") -> Iterator[None]:
        try:
            yield
        except RunFailed as failed:
            self.failed[key] = RunFailed(failed.status, failed.message, failed.log + circumstances)

    def round(self, number: int, step: Step, course: Course) -> Round:
        start, failures = time.monotonic(), len(self.failed)
        alone = self._alone(self._draws(number, step.alone))
        names = {key: place for place, key in enumerate(self.runners)}
        turns = []
        if step.turns:
            pages.shuffle(self.cores)
        for pair in step.turns:
            drawn = self._draws([number, *map(names.get, pair)], pair)
            if pair[1] == control_of(pair[0]):  # in one layout, it shows the machine's own noise
                drawn[1] = replace(drawn[0], key=drawn[1].key)
            elif self._fit_one_layout(pair):
                drawn[1] = replace(drawn[1], layout_seed=drawn[0].layout_seed)
            if drawn[0].key != course.beginner(pair):
                drawn.reverse()
            turns.append(self._in_turns(pair, drawn, course.turn_lengths(pair)))
        return Round(
            alone=alone,
            turns=list(filter(None, turns)),
            unfit={key: why for key in self.runners if (why := self._unfit(key))},
            failed=len(self.failed) > failures,
            seconds=time.monotonic() - start,
        )

    def _fit_one_layout(self, pair: Pair) -> bool:
        """Then its luck cancels. Where sizes differ, one order would shift one side's code alike in
        every round, and that skews the ratios."""
        first, second = (self.runners[key].subject.shape for key in pair)
        return bool(first) and first == second

    def _unfit(self, key: str) -> str:
        if not self._sampling.turns:
            return "turns are off"
        several = "it is timed on several cores" if len(self.cores) > 1 else ""
        return self.runners[key].habits.unfit or several

    def _draws(self, name: object, keys: Sequence[str]) -> list[Draw]:
        return schedule.draws(self._sampling.seed, self._program, name, keys)

    def _alone(self, draws: Sequence[Draw]) -> dict[str, Row]:
        """Link everything first, so that the runs are close together in time."""
        drawn, rows = self._link(draws), {}
        for draw in draws:
            if not self.fault(key := draw.key):
                with self.recording_failure(key, f"in a timed round, with {drawn[key]}\n"):
                    run = self.runners[key].run
                    row = run(cores=self.cores, padding=draw.padding, count=self._count)
                    rows[key] = drawn[key] | row
        # Events would slow the peer and add to its memory, so its pauses come from a second run.
        for key, row in rows.items():
            if (runner := self.runners[key]).subject.counters == "ocamlopt":
                with suppress(RunFailed):
                    listed = pauses.of_run(runner, self.cores)
                    row |= {} if listed is None else pauses.figures(listed)
        return rows

    def _in_turns(
        self, pair: Pair, draws: Sequence[Draw], seconds: Mapping[str, float]
    ) -> dict[str, Row]:
        """Nothing if either fails. Two may get in each other's way, as over a port or a lock, so a
        failure that recurs in turns and never alone only ends the turns."""
        drawn = self._link(draws)
        if any(map(self.fault, pair)):
            return {}
        rows, failed = self._take_turns(draws, seconds)
        if not failed:
            return {key: drawn[key] | row for key, row in rows.items()}
        self._alone(draws)
        if not any(map(self.fault, pair)):
            recurs = any(self._take_turns(draws, seconds)[1] for _ in range(_RETRIALS))
            for key, failure in failed.items():
                if recurs:
                    self.runners[key].habits.unfit = f"it fails only in turns: {failure.message}"
                else:
                    with self.recording_failure(key, f"in turns, with {drawn[key]}\n"):
                        raise failure
        return {}

    def _take_turns(
        self, draws: Iterable[Draw], seconds: Mapping[str, float]
    ) -> tuple[dict[str, Row], dict[str, RunFailed]]:
        both = {}
        for draw in draws:
            runner = self.runners[draw.key]
            launch = runner.prepared(
                runner.folder, cores=self.cores, padding=draw.padding, count=self._count
            )
            both[draw.key] = launcher.Turns(launch, seconds[draw.key], runner.folder)
        first, second = both.values()
        rows, failed = {}, {}
        for key, outcome in zip(both, launcher.in_turns(first, second, runner.stage), strict=True):
            try:
                rows[key] = self.runners[key].row(outcome, self.cores)
                if not outcome.waits:  # the rest of its turns went to switching, and to others
                    rows[key][TIME] = outcome.cpu_s
            except RunFailed as failure:
                failed[key] = failure
        return rows, failed

    def _link(self, draws: Iterable[Draw]) -> dict[str, Row]:
        """Link on all cores, while nothing is being timed. Returns what each run is given."""
        drawn: dict[str, Row] = {}
        links = {}
        with ThreadPoolExecutor(min(_MOST_LINKERS, len(os.sched_getaffinity(0)))) as pool:
            for draw in filter(lambda draw: not self.fault(draw.key), draws):
                runner = self.runners[draw.key]
                seed = draw.layout_seed if self._sampling.relink and runner.subject.relink else None
                drawn[draw.key] = {"layout_seed": seed, "environment_bytes": draw.padding}
                links[draw.key] = pool.submit(runner.link, seed)
        for key, link in links.items():
            with self.recording_failure(key):
                link.result()
        return drawn
