"""Verifies and times all variants of one program, interleaved on one host.

Identical variants are one subject and share its samples. A control is always a subject of its
own. A variant that fails in any run has no samples at all.
"""

import os
import shutil
import socket
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from passlab import cache
from passlab.analysis.schema import CONTROL
from passlab.errors import Finding, PasslabError
from passlab.measure import heap, host, output, schedule
from passlab.measure.journal import Journal, Round
from passlab.measure.model import Failure, Measurement, Row, RunSpec, Sampling, Variant
from passlab.measure.subject import RunFailed, Subject, identity

_MOST_LINKERS = 8


def measure(
    spec: RunSpec,
    experiments: Mapping[str, Sequence[Variant]],
    sampling: Sampling,
    journal: Path | None = None,
    *,
    timed: bool = True,
) -> Measurement:
    """Measure each experiment's variants, the baseline first. Untimed, it only verifies them.

    A failing variant is part of the result; only a fault of the machine raises. Completed rounds
    are kept in `journal`, which a later call with the same arguments resumes; remove it once the
    result is stored.
    """
    if timed and sampling.instructions == "cachegrind" and not shutil.which("valgrind"):
        raise PasslabError("`instructions: cachegrind` needs valgrind on the PATH")
    facts = host.facts()
    with tempfile.TemporaryDirectory(prefix="passlab-") as scratch:
        session = _Session(spec, sampling, Path(scratch))
        for name, variants in experiments.items():
            session.enrol(name, variants, control=timed)
        session.verify()
        rounds = session.sample(journal) if timed else []
    return Measurement(
        spec.program, session.samples(rounds), session.failures(), facts, session.builds()
    )


def reference_output(spec: RunSpec, variant: Variant) -> tuple[bytes, int]:
    """What a trusted build prints, and its exit status."""
    with tempfile.TemporaryDirectory(prefix="passlab-") as scratch:
        subject = Subject(replace(spec, expected_output=None), variant, Path(scratch))
        subject.link()
        outcome = subject.launch()
        try:
            subject.check_ended(outcome)
        except RunFailed as failed:
            raise Finding(f"{spec.program}: {variant.name} {failed.log}") from None
        return subject.printed(), outcome.status


class _Session:
    def __init__(self, spec: RunSpec, sampling: Sampling, scratch: Path) -> None:
        self._spec, self._sampling, self._scratch = spec, sampling, scratch
        self._subjects: dict[str, Subject] = {}
        self._members: dict[str, dict[str, str]] = {}  # experiment, variant name, subject key
        self._alike: dict[tuple[str, str], list[str]] = {}  # subject keys by experiment and version
        self._failed: dict[str, RunFailed] = {}
        self._smallest_heap: dict[str, int] = {}
        self._cpu: int | None = None

    def enrol(self, experiment: str, variants: Sequence[Variant], *, control: bool) -> None:
        named = [(variant.name, identity(self._spec, variant), variant) for variant in variants]
        if control and named:
            named.append((CONTROL, f"{CONTROL} of {named[0][1]}", variants[0]))
        self._members[experiment] = {name: key for name, key, _ in named}
        for _, key, variant in named:
            version = (variant.spec or self._spec).version
            self._alike.setdefault((experiment, version), []).append(key)
            if key not in self._subjects:
                # Paths of one length, so that no variant's stack or allocation differs by them.
                folder = self._scratch / f"{len(self._subjects):05}"
                self._subjects[key] = Subject(self._spec, variant, folder)

    def verify(self) -> None:
        """Run everything once, which is also the first warm-up, and settle heap sizes."""
        searched: dict[str, int] = {}
        for key, subject in self._subjects.items():
            with self._recording_failure(key):
                subject.link()
                if factor := subject.variant.heap_multiple:
                    build = identity(self._spec, replace(subject.variant, heap_multiple=None))
                    if build not in searched:
                        searched[build] = heap.smallest(subject)
                    self._smallest_heap[key] = searched[build]
                    subject.heap_bytes = heap.multiple(searched[build], factor)
                subject.run()
        for keys in self._alike.values():
            self._hold_to_first([key for key in keys if key not in self._failed])

    def sample(self, path: Path | None) -> list[Round]:
        self._cpu = host.choose_cpu(self._sampling.cpu)
        heaps = [subject.heap_bytes for subject in self._subjects.values()]
        settings = [self._sampling.model_dump(), socket.gethostname(), cache.code_digest("measure")]
        journal = Journal(path, cache.digest([list(self._subjects), heaps, settings]))
        for key, subject in self._working().items():
            with self._recording_failure(key):
                for _ in range(self._sampling.warmup - 1):
                    subject.run(cpu=self._cpu)
        planned = journal.planned or self._sampling.rounds or self._pilot()
        journal.begin(planned)
        # One that failed before the interruption is missing from the later rounds.
        for key in self._working():
            if not all(key in completed for completed in journal.rounds):
                self._failed[key] = RunFailed("killed", "failed in a run before an interruption")
        while len(journal.rounds) < planned and self._working():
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
                    build: Row = {"digest": self._subjects[key].digest}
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

    def _keys(self, experiment: str, variant: str) -> Row:
        return {"experiment": experiment, "program": self._spec.program, "variant": variant}

    def _fault(self, key: str) -> RunFailed | None:
        """A baseline and its control are one build, so they fail together."""
        baseline = key.removeprefix(f"{CONTROL} of ")
        return self._failed.get(baseline) or self._failed.get(f"{CONTROL} of {baseline}")

    def _working(self) -> dict[str, Subject]:
        return {key: subject for key, subject in self._subjects.items() if not self._fault(key)}

    @contextmanager
    def _recording_failure(self, key: str, circumstances: str = "") -> Iterator[None]:
        try:
            yield
        except RunFailed as failed:
            self._failed[key] = RunFailed(failed.status, failed.message, failed.log + circumstances)

    def _hold_to_first(self, keys: Sequence[str]) -> None:
        for key in keys[1:]:
            first, subject = self._subjects[keys[0]], self._subjects[key]
            if subject.spec.expected_output:
                continue
            if wrong := output.difference(
                first.printed(), subject.printed(), subject.spec.ignore_lines
            ):
                message = f"output differs from a run of {first.variant.name}: {wrong}"
                self._failed[key] = RunFailed("wrong-output", message)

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
        keys = list(self._subjects)
        turns = schedule.turns(self._sampling.seed, self._spec.program, number, len(keys))
        count = self._sampling.instructions == "auto"
        seeds = self._link({keys[turn.subject]: turn.layout_seed for turn in turns})
        completed: Round = {}
        for turn in turns:
            key = keys[turn.subject]
            if not self._fault(key):
                drawn: Row = {"layout_seed": seeds[key], "environment_bytes": turn.padding}
                with self._recording_failure(key, f"in a timed round, with {drawn}\n"):
                    completed[key] = drawn | self._subjects[key].run(turn.padding, self._cpu, count)
        return completed

    def _link(self, drawn: Mapping[str, int]) -> dict[str, int | None]:
        """Link on all cores, while nothing is being timed. Returns the seeds that were used."""
        seeds = {
            key: seed if self._sampling.relink and self._subjects[key].variant.relink else None
            for key, seed in drawn.items()
            if not self._fault(key)
        }
        with ThreadPoolExecutor(min(_MOST_LINKERS, len(os.sched_getaffinity(0)))) as pool:
            links = {key: pool.submit(self._subjects[key].link, seeds[key]) for key in seeds}
        for key, link in links.items():
            with self._recording_failure(key):
                link.result()
        return seeds

    def _count_instructions(self, rounds: Sequence[Round]) -> None:
        for key, subject in self._working().items():
            with self._recording_failure(key):
                instructions = subject.count_with_cachegrind()
                for completed in rounds:
                    completed[key]["instructions"] = instructions
