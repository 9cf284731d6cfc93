"""Verifies and times all variants of one program, interleaved on one host.

Identical variants are one subject and share its samples. A control is always a subject of its
own. A variant that fails in any run has no samples at all.
"""

import os
import shutil
import socket
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from passlab.measure import cores, counters, heap, host, output, schedule
from passlab.measure.journal import Journal, Round
from passlab.measure.runner import RunFailed, Runner
from passlab.measure.snapshot import Snapshot
from passlab.model.runs import Failure, Measurement, Row, RunSpec, Subject
from passlab.model.sampling import Sampling
from passlab.model.schema import CONTROL
from passlab.support import cache, trees
from passlab.support.cache import reads
from passlab.support.errors import PasslabError

_MOST_LINKERS = 8


def measure(
    spec: RunSpec,
    experiments: Mapping[str, Sequence[Subject]],
    sampling: Sampling,
    journal: Path | None = None,
    controls: Collection[str] | None = None,
) -> Measurement:
    """Measure each experiment's variants, the baseline first.

    `controls` names the experiments that get one, by default all. With none it only verifies.

    A failing variant is part of the result; only a fault of the machine raises. Completed rounds
    are kept in `journal`, and a later call uses them if the same variants pass verification and
    none of those failed while it was timed.
    """
    controls = list(experiments) if controls is None else controls
    if controls and sampling.instructions == "cachegrind" and not shutil.which("valgrind"):
        raise PasslabError("`instructions: cachegrind` needs valgrind on the PATH")
    facts = host.facts()
    with trees.scratch() as scratch:
        session = _Session(spec, sampling, scratch)
        for name, subjects in experiments.items():
            session.enrol(name, subjects, control=name in controls)
        session.verify()
        rounds = session.sample(journal) if controls else []
    rows = {"samples": session.samples(rounds), "builds": session.builds()}
    return Measurement(program=spec.program, failures=session.failures(), host=facts, **rows)


class _Session:
    def __init__(self, spec: RunSpec, sampling: Sampling, scratch: Path) -> None:
        self._spec, self._sampling, self._scratch = spec, sampling, scratch
        self._snapshot = Snapshot(scratch / "given")
        self._runners: dict[str, Runner] = {}
        self._members: dict[str, dict[str, str]] = {}  # experiment, variant name, subject key
        self._alike: dict[tuple[str, str], list[str]] = {}  # subject keys by experiment and version
        self._namesakes: dict[str, list[object]] = {}
        self._failed: dict[str, RunFailed] = {}
        self._smallest_heap: dict[str, int] = {}
        self._cores = cores.candidates(sampling.cpu)

    def enrol(self, experiment: str, subjects: Sequence[Subject], *, control: bool) -> None:
        frozen = [self._snapshot.of_subject(subject, self._spec) for subject in subjects]
        named = [(subject.name, self._key(subject), subject) for subject in frozen]
        if control and named:
            named.append((CONTROL, f"{CONTROL} of {named[0][1]}", frozen[0]))
        self._members[experiment] = {name: key for name, key, _ in named}
        for name, key, subject in named:
            if name != CONTROL:
                version = (subject.spec or self._spec).version
                self._alike.setdefault((experiment, version), []).append(key)
            if key not in self._runners:
                self._runners[key] = Runner(subject, self._scratch / f"{len(self._runners):05}")

    def verify(self) -> None:
        """Run everything once, which is also the first warm-up, and settle heap sizes."""
        searched: dict[str, int] = {}
        for key, runner in self._runners.items():
            with self._recording_failure(key):
                runner.link()
                if factor := runner.subject.heap_multiple:
                    build = self._key(replace(runner.subject, heap_multiple=None))
                    if build not in searched:
                        searched[build] = heap.smallest(runner, self._cores)
                    self._smallest_heap[key] = searched[build]
                    runner.heap_bytes = heap.multiple(searched[build], factor)
                runner.run(cores=self._cores, watch_tasks=True)
        for key, runner in self._working().items():
            if control := self._runners.get(f"{CONTROL} of {key}"):
                self._hold(key, runner, "run to run", control)
                if wrong := counters.unsteady(runner.reported or set(), control.reported or set()):
                    self._failed.setdefault(key, RunFailed("bad-metrics", wrong))
        for keys in self._alike.values():
            working = [key for key in dict.fromkeys(keys) if not self._fault(key)]
            for key in working[1:]:
                first = self._runners[working[0]]
                self._hold(key, self._runners[key], f"a run of {first.subject.name}", first)

    def sample(self, path: Path | None) -> list[Round]:
        journal = self._journal(path)
        parallel = any(runner.parallel for runner in self._working().values())
        if not journal.is_complete:
            self._cores = journal.cores or cores.choose(self._sampling.cpu, parallel=parallel)
            for key, runner in self._working().items():
                with self._recording_failure(key):
                    for _ in range(self._sampling.warmup - 1):
                        runner.run(cores=self._cores)
            journal.begin(journal.planned or self._sampling.rounds or self._pilot(), self._cores)
        while not journal.is_complete and self._working():
            journal.add(self._round(len(journal.rounds)))
        if self._sampling.instructions == "cachegrind":
            self._count_instructions(journal.rounds)
        return journal.rounds

    def samples(self, rounds: Sequence[Round]) -> list[Row]:
        rows: list[Row] = []
        hostname = socket.gethostname()
        for experiment, members in self._members.items():
            working = {name: key for name, key in members.items() if not self._fault(key)}
            order = 0
            for number, completed in enumerate(rounds):
                for key, values in completed.items():
                    names = [name for name in working if working[name] == key]
                    place: Row = {"round": number, "order": order, "host": hostname}
                    build: Row = {"digest": self._runners[key].digest}
                    rows += (self._keys(experiment, n) | place | build | values for n in names)
                    order += bool(names)
        return rows

    def failures(self) -> list[Failure]:
        return [
            Failure(experiment, name, fault.status, fault.message, fault.log)
            for experiment, members in self._members.items()
            for name, key in members.items()
            if name != CONTROL and (fault := self._fault(key))
        ]

    def builds(self) -> list[Row]:
        rows = []
        for experiment, members in self._members.items():
            first: dict[str, str] = {}
            for name, key in members.items():
                if name != CONTROL:
                    row = self._keys(experiment, name) | {"timed_as": first.get(key)}
                    rows.append(row | {"min_heap_bytes": self._smallest_heap.get(key)})
                    first.setdefault(key, name)
        return rows

    def _keys(self, experiment: str, subject: str) -> Row:
        return {"experiment": experiment, "program": self._spec.program, "variant": subject}

    def _fault(self, key: str) -> RunFailed | None:
        """A baseline and its control are one build, so they fail together."""
        baseline = key.removeprefix(f"{CONTROL} of ")
        return self._failed.get(baseline) or self._failed.get(f"{CONTROL} of {baseline}")

    def _working(self) -> dict[str, Runner]:
        return {key: runner for key, runner in self._runners.items() if not self._fault(key)}

    @contextmanager
    def _recording_failure(self, key: str, circumstances: str = "") -> Iterator[None]:
        try:
            yield
        except RunFailed as failed:
            self._failed[key] = RunFailed(failed.status, failed.message, failed.log + circumstances)

    def _key(self, subject: Subject) -> str:
        """Variants have the same key if their executables, inputs and settings are the same.

        It is the same in every session, so it holds no path of a copy and nothing that an oracle
        wrote, which may have ignored lines. Variants that differ only in those are numbered.
        """
        spec = subject.spec or self._spec

        def digest(path: Path | None) -> str | None:
            return reads.tree_digest(path.resolve()) if path else None

        lasting = cache.digest(
            [
                {name: digest(path) for name, path in spec.inputs.items()},
                [digest(spec.stdin), spec.has_expected_file and digest(spec.expected_output)],
                [spec.args, spec.expected_status, spec.metrics_file, asdict(spec.limits)],
                [spec.ignore_lines, spec.ignore_files, float(spec.tolerance)],
                [digest(subject.executable) or subject.build_id, digest(subject.cwd)],
                [subject.command, dict(subject.environment)],
                [subject.counters, subject.heap_multiple],
            ]
        )
        passing = subject.cwd, digest(spec.expected_output), digest(spec.expected_files)
        namesakes = self._namesakes.setdefault(lasting, [])
        if passing not in namesakes:
            namesakes.append(passing)
        return f"{lasting}.{namesakes.index(passing)}"

    def _hold(self, key: str, runner: Runner, source: str, other: Runner) -> None:
        """Two that one oracle passed may differ by twice the tolerance, so they are left alone."""
        assert runner.first and other.first
        oracles = runner.spec.expected_files, other.spec.expected_files
        if oracles[0] and oracles[0] == oracles[1]:
            return
        if wrong := output.message(runner.first.differences(other.first, source)):
            self._failed[key] = RunFailed("wrong-output", wrong)

    def _journal(self, path: Path | None) -> Journal:
        """The journal, without earlier rounds unless they and those to come are alike."""
        working = self._working()
        runners = [[key, s.heap_bytes, sorted(s.reported or ())] for key, s in working.items()]
        settings = [self._sampling.for_timing(), socket.gethostname(), cache.code_digest(__name__)]
        journal = Journal(path, cache.digest([runners, settings]))
        # One that failed while it was timed is missing from the later rounds.
        whole = all(completed.keys() == working.keys() for completed in journal.rounds)
        available = journal.is_complete or os.sched_getaffinity(0).issuperset(journal.cores)
        if not (whole and available):
            journal.discard()
        return journal

    def _pilot(self) -> int:
        pilot: list[Round] = []
        start = time.monotonic()
        while not schedule.pilot_is_done(self._sampling, len(pilot), time.monotonic() - start):
            pilot.append(self._round(-1 - len(pilot)))
        times = [[float(r[key]["wall_s"] or 0) for r in pilot] for key in self._working()]
        if not times:
            return 0
        return schedule.rounds_after(self._sampling, times, time.monotonic() - start)

    def _round(self, number: int) -> Round:
        """Link everything first, so that the runs of a round are close together in time."""
        keys = list(self._runners)
        turns = schedule.turns(self._sampling.seed, self._spec.program, number, len(keys))
        count = self._sampling.instructions == "auto"
        seeds = self._link({keys[turn.subject]: turn.layout_seed for turn in turns})
        completed: Round = {}
        for turn in turns:
            key = keys[turn.subject]
            if not self._fault(key):
                drawn: Row = {"layout_seed": seeds[key], "environment_bytes": turn.padding}
                with self._recording_failure(key, f"in a timed round, with {drawn}\n"):
                    run = self._runners[key].run
                    completed[key] = drawn | run(
                        cores=self._cores, padding=turn.padding, count=count
                    )
        return completed

    def _link(self, drawn: Mapping[str, int]) -> dict[str, int | None]:
        """Link on all cores, while nothing is being timed. Returns the seeds that were used."""
        seeds = {
            key: seed if self._sampling.relink and self._runners[key].subject.relink else None
            for key, seed in drawn.items()
            if not self._fault(key)
        }
        with ThreadPoolExecutor(min(_MOST_LINKERS, len(os.sched_getaffinity(0)))) as pool:
            links = {key: pool.submit(self._runners[key].link, seeds[key]) for key in seeds}
        for key, link in links.items():
            with self._recording_failure(key):
                link.result()
        return seeds

    def _count_instructions(self, rounds: Sequence[Round]) -> None:
        for key, runner in self._working().items():
            with self._recording_failure(key):
                instructions = runner.count_with_cachegrind(cores.candidates(self._sampling.cpu))
                for completed in rounds:
                    completed[key]["instructions"] = instructions
