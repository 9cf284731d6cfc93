"""Verifies and times all variants of one program, interleaved on one host.

Identical variants are one subject and share its samples. A control is always a subject of its
own. A variant that fails in any run has no samples at all.
"""

import os
import shutil
import socket
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path

from passlab.measure import cores, counters, heap, host, output
from passlab.measure.journal import Journal, Round
from passlab.measure.rounds import Field, control_of
from passlab.measure.runner import RunFailed, Runner
from passlab.measure.sequence import Course
from passlab.measure.snapshot import Snapshot
from passlab.model.runs import Failure, Measurement, Pair, Referee, Row, RunSpec, Subject
from passlab.model.sampling import Sampling
from passlab.model.schema import CONTROL, OF_BASELINE, TABLES
from passlab.support import cache, trees
from passlab.support.cache import reads
from passlab.support.errors import PasslabError

_IN_TURNS = {column.name for column in TABLES["turns"]}


def measure(
    spec: RunSpec,
    experiments: Mapping[str, Sequence[Subject]],
    sampling: Sampling,
    referee: Referee,
    journal: Path | None = None,
    controls: Collection[str] | None = None,
) -> Measurement:
    """Measure each experiment's variants, the baseline first, until `referee` needs no more.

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
        with session.learning_layouts() if controls and sampling.relink else nullcontext():
            session.verify()
        rounds = session.sample(journal, referee) if controls else []
    return Measurement(
        program=spec.program,
        failures=session.failures(),
        samples=session.samples(rounds),
        turns=list(session.turns(rounds)),
        host=facts,
        builds=session.builds(),
    )


class _Session:
    def __init__(self, spec: RunSpec, sampling: Sampling, scratch: Path) -> None:
        self._spec, self._sampling, self._scratch = spec, sampling, scratch
        self._snapshot = Snapshot(scratch / "given")
        self._field = Field(spec.program, sampling, cores.candidates(sampling.cpu))
        self._runners = self._field.runners
        self._members: dict[str, dict[str, str]] = {}  # experiment, variant name, subject key
        self._alike: dict[tuple[str, str], list[str]] = {}  # subject keys by experiment and version
        self._namesakes: dict[str, list[object]] = {}
        self._controls: dict[str, str] = {}
        self._why_alone: Mapping[Pair, str] = {}
        self._smallest_heap: dict[str, int] = {}
        self._yardsticks: dict[str, Subject] = {}  # whose smallest heap a subject has a multiple of

    def enrol(self, experiment: str, subjects: Sequence[Subject], *, control: bool) -> None:
        frozen = [self._snapshot.of_subject(subject, self._spec) for subject in subjects]
        ours = (subject for subject in frozen if subject.counters == "passlab")
        yardstick = replace(next(ours, frozen[0]), heap_multiple=None, heap_bytes=None)
        named = []
        for subject in frozen:
            key = self._key(subject)
            if subject.heap_multiple:
                key += f" times {self._key(yardstick)}"
                self._yardsticks[key] = self._yardsticks[control_of(key)] = yardstick
            named.append((subject.name, key, subject))
        if control and named:
            self._controls[named[0][1]] = control_of(named[0][1])
            named.append((CONTROL, control_of(named[0][1]), frozen[0]))
        self._members[experiment] = {name: key for name, key, _ in named}
        for name, key, subject in named:
            if name != CONTROL:
                version = (subject.spec or self._spec).version
                self._alike.setdefault((experiment, version), []).append(key)
            if key not in self._runners:
                self._runners[key] = Runner(subject, self._scratch / f"{len(self._runners):05}")

    @contextmanager
    def learning_layouts(self) -> Iterator[None]:
        """A build's first layout takes several links, which go on beside a block that is not timed.
        One that fails will fail again in its round."""
        with ThreadPoolExecutor(1) as pool:
            try:
                relinks = dict.fromkeys(runner.subject.relink for runner in self._runners.values())
                for relink in filter(None, relinks):
                    pool.submit(relink, 0, self._scratch / "layout")
                yield
            finally:
                pool.shutdown(cancel_futures=True)

    def verify(self) -> None:
        """Run everything once, which is also the first warm-up, and settle heap sizes."""
        searched: dict[str, int] = {}
        for key_number, (key, runner) in enumerate(self._runners.items()):
            with self._field.recording_failure(key):
                runner.link()
                if factor := runner.subject.heap_multiple:
                    if (build := self._key(self._yardsticks[key])) not in searched:
                        folder = self._scratch / f"h{key_number:04}"
                        searched[build] = heap.smallest(
                            self._yardsticks[key], folder, self._field.cores
                        )
                    self._smallest_heap[key] = searched[build]
                    runner.heap_bytes = heap.multiple(searched[build], factor)
                runner.run(cores=self._field.cores, watch_tasks=True)
        for key, runner in self._field.working().items():
            if control := self._runners.get(control_of(key)):
                self._hold(key, runner, "run to run", control)
                if wrong := counters.unsteady(runner.reported or set(), control.reported or set()):
                    self._field.failed.setdefault(key, RunFailed("bad-metrics", wrong))
        for keys in self._alike.values():
            working = [key for key in dict.fromkeys(keys) if not self._field.fault(key)]
            for key in working[1:]:
                first = self._runners[working[0]]
                self._hold(key, self._runners[key], f"a run of {first.subject.name}", first)

    def sample(self, path: Path | None, referee: Referee) -> list[Round]:
        field, journal = self._field, self._journal(path)
        course = Course(self._sampling, referee, self._pairs(), self._controls)
        for done in journal.rounds:
            course.add(done)
        if course.next(field.working()):
            if not os.sched_getaffinity(0).issuperset(journal.cores):
                journal.discard()
                course = Course(self._sampling, referee, self._pairs(), self._controls)
            parallel = any(runner.habits.parallel for runner in field.working().values())
            field.cores = journal.cores or cores.choose(self._sampling.cpu, parallel=parallel)
            for key, runner in field.working().items():
                with field.recording_failure(key):
                    for _ in range(self._sampling.warmup - 1):
                        runner.run(cores=field.cores)
            journal.begin(field.cores)
        while step := course.next(field.working()):
            journal.add(field.round(len(journal.rounds), step, course))
            course.add(journal.rounds[-1])
        self._why_alone = course.why_alone
        if self._sampling.instructions == "cachegrind":
            self._count_instructions(journal.rounds)
        return journal.rounds

    def _pairs(self) -> Iterator[Pair]:
        """What sampling is to decide. A variant with no other is held against its control."""
        for members in self._members.values():
            keys = [key for name, key in members.items() if name != CONTROL]
            if len(keys) == 1 and CONTROL in members:
                yield keys[0], members[CONTROL]
            yield from ((keys[0], key) for key in keys if key != keys[0])

    def samples(self, rounds: Sequence[Round]) -> list[Row]:
        rows: list[Row] = []
        hostname = socket.gethostname()
        for experiment, members in self._members.items():
            working = {name: key for name, key in members.items() if not self._field.fault(key)}
            order = 0
            for number, completed in enumerate(filter(None, (r["alone"] for r in rounds))):
                for key, values in completed.items():
                    names = [name for name in working if working[name] == key]
                    place: Row = {"round": number, "order": order, "host": hostname}
                    build: Row = {"digest": self._runners[key].digest}
                    rows += (self._keys(experiment, n) | place | build | values for n in names)
                    order += bool(names)
        return rows

    def turns(self, rounds: Sequence[Round]) -> Iterator[Row]:
        by_pair: dict[frozenset[str], list[tuple[int, dict[str, Row]]]] = {}
        for number, pairs in enumerate(filter(None, (done["turns"] for done in rounds))):
            for both in pairs:
                by_pair.setdefault(frozenset(both), []).append((number, both))
        for experiment, members in self._members.items():
            (baseline, base), *others = members.items()
            for name, key in others:
                if self._field.fault(base) or self._field.fault(key):
                    continue
                place = self._keys(experiment, name) | {"host": socket.gethostname()}
                for number, both in by_pair.get(frozenset((base, key)), []):
                    row = both[key] | {OF_BASELINE + c: value for c, value in both[base].items()}
                    row |= {"baseline": baseline, "round": number}
                    yield place | {column: row[column] for column in row.keys() & _IN_TURNS}

    def failures(self) -> list[Failure]:
        return [
            Failure(experiment, name, fault.status, fault.message, fault.log)
            for experiment, members in self._members.items()
            for name, key in members.items()
            if name != CONTROL and (fault := self._field.fault(key))
        ]

    def builds(self) -> list[Row]:
        rows = []
        for experiment, members in self._members.items():
            first: dict[str, str] = {}
            for name, key in members.items():
                if name != CONTROL:
                    row = self._keys(experiment, name) | {"timed_as": first.get(key)}
                    first.setdefault(key, name)
                    row["why_alone"] = self._why_alone.get((next(iter(first)), key))
                    rows.append(row | {"min_heap_bytes": self._smallest_heap.get(key)})
        return rows

    def _keys(self, experiment: str, subject: str) -> Row:
        return {"experiment": experiment, "program": self._spec.program, "variant": subject}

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
                [subject.counters, subject.heap],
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
            self._field.failed[key] = RunFailed("wrong-output", wrong)

    def _journal(self, path: Path | None) -> Journal:
        """The journal, without earlier rounds unless they and those to come are alike."""
        working = self._field.working()
        runners = [[key, s.heap_bytes, sorted(s.reported or ())] for key, s in working.items()]
        settings = [self._sampling.for_timing(), socket.gethostname(), cache.code_digest(__name__)]
        journal = Journal(path, cache.digest([runners, settings]))
        if any(done["failed"] for done in journal.rounds):  # it is missing from the later ones
            journal.discard()
        return journal

    def _count_instructions(self, rounds: Sequence[Round]) -> None:
        for key, runner in self._field.working().items():
            with self._field.recording_failure(key):
                instructions = runner.count_with_cachegrind(cores.candidates(self._sampling.cpu))
                for row in (done["alone"][key] for done in rounds if key in done["alone"]):
                    row["instructions"] = instructions
