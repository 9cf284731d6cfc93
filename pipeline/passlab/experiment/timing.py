"""Verifies and times the cells of one program, from every experiment, together on one host.

A finished measurement is kept under a digest of what was run and how, so returning to earlier
settings, or building the same executables again, times nothing. One that holds a failure is never
reused whole; its journal stays, and spares the variants that worked. So does that of a measurement
that its verdicts stopped, to which other thresholds then only add what they need.
"""

import functools
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import BaseModel

from passlab.analysis.looks import Referee
from passlab.compiler.linker.linkable import relink, shape
from passlab.experiment import pauses, profiling, untimed
from passlab.experiment.relinkers import Relinker
from passlab.measure import interleave, oracle
from passlab.measure.runner import RunFailed
from passlab.measure.snapshot import Snapshot
from passlab.model.cells import LINKABLE, Built, Cell
from passlab.model.runs import Failure, Measurement, RunSpec, Subject
from passlab.model.sampling import Sampling
from passlab.support import cache, trees
from passlab.support.cache import reads
from passlab.support.files import read_text, write_atomic

JOURNAL = "journal.jsonl"
_PATHS = ("stdin", "inputs", "expected_output")  # of a run's spec; the key has their content


class TimingJob(BaseModel):
    """`controls` names the experiments whose baseline is timed twice; with none, nothing is timed.

    `family` and `every_gated` are for the referee. `afresh` sets aside what was kept. If the cells
    are `sides` of comparisons, only those that differ are profiled.
    """

    cells: list[Cell]
    sampling: Sampling
    controls: list[str]
    family: int = 1
    every_gated: bool = False
    afresh: bool = False
    sides: bool = False

    @property
    def builds(self) -> list[str]:
        return [one.build for cell in self.cells for one in cell.with_oracle]

    def key(self) -> object:
        """All that decides the rounds but the builds, wherever the files lie."""
        specs = {id(spec): spec for cell in self.cells if (spec := cell.subject.spec)}
        return [
            cache.code_digest(__name__),
            [(c.key, c.subject.heap, list(c.given.values())) for c in self.cells],
            [dict(cell.subject.environment) for cell in self.cells],
            sorted({cache.digest(asdict(spec) | dict.fromkeys(_PATHS)) for spec in specs.values()}),
            [self.sampling.for_timing(), self.controls, self.sides],
        ]

    def stopping(self) -> object:
        """What decides only how far the same rounds go on."""
        return self.sampling.for_stopping() and [
            self.sampling.for_stopping(),
            self.family,
            self.every_gated,
        ]


def measure(job: TimingJob, results: Path, kept: Path) -> Measurement:
    """`kept` is the folder of the kept measurements."""
    builds = {name: Built.model_validate_json(read_text(results / name)) for name in job.builds}
    files = [*(cell.given for cell in job.cells), *(built.live for built in builds.values())]
    planned = {read: seen for states in files for read, seen in states.items()}
    for read, seen in planned.items():
        if reads.state(read) != seen:
            return _all_failed(job, f"{reads.subject(read)} changed during the run; run again")
    ran = [[builds[name].identity for name in job.builds], list(map(reads.state, _loader_reads()))]
    folder = kept / cache.digest([job.key(), ran])
    if job.afresh:
        trees.remove(folder)
    for file in folder.glob("*.json"):
        if file.stem == cache.digest([job.stopping(), text := file.read_text(errors="replace")]):
            named, measurement = json.loads(text)
            if reads.hold(named):
                return Measurement.model_validate(measurement)
    with reads.unless_written(path for cell in job.cells for path in cell.named) as named:
        journal = folder / cache.digest(sorted(named.values())) / JOURNAL
        with _scratch(journal) as scratch, closing(_Bench(results, builds, scratch)) as bench:
            measured = bench.measure(job, journal)
    if changed := [path for path in reads.changed() if reads.file(path) in planned]:
        trees.remove(folder)
        return _all_failed(job, f"{changed[0]} changed while it was in use; run again")
    if not measured.failures:
        text = json.dumps([named, measured.model_dump()])
        write_atomic(folder / f"{cache.digest([job.stopping(), text])}.json", text)
        if not job.stopping():
            trees.remove(journal.parent)
    return measured


def placed(subject: Subject, folder: Path, built: Built) -> Subject:
    """The subject whose build is in `folder`."""
    executable, cwd = (path and folder / path for path in (subject.executable, subject.cwd))
    return replace(subject, executable=executable, cwd=cwd, build_id=built.digest)


class _Bench:
    """The builds that worked, run from copies on this node's own disk."""

    def __init__(self, results: Path, builds: Mapping[str, Built], scratch: Path) -> None:
        self._results, self._builds, self._scratch = results, builds, scratch
        self._snapshot = Snapshot(scratch / "given")
        self._held: dict[str, RunSpec | RunFailed] = {}
        self._relinkers: dict[tuple[str, ...], Relinker] = {}

    def close(self) -> None:
        for relinker in self._relinkers.values():
            relinker.close()

    def measure(self, job: TimingJob, journal: Path) -> Measurement:
        experiments: dict[str, list[Subject]] = {}
        unverified, entrants = [], []
        for cell in job.cells:
            if self._builds[cell.build].failure:
                continue
            spec = self._held_to(cell.oracle) if cell.oracle else cell.subject.spec
            if isinstance(spec, RunFailed):
                why = f"it has no expected output, and {spec.message}"
                unverified += [Failure(cell.experiment, cell.variant, "unverified", why, spec.log)]
            else:
                subject = replace(self._local(cell), name=cell.variant, spec=spec)
                experiments.setdefault(cell.experiment, []).append(subject)
                entrants.append(untimed.Entrant(cell, subject, self._builds[cell.build]))
        program = RunSpec(job.cells[0].program)
        if not experiments:
            return Measurement(program=program.program, failures=unverified)
        referee = Referee(job.sampling, job.family, job.every_gated)
        done = interleave.measure(
            program, experiments, job.sampling, referee, journal, job.controls
        )
        entrants = untimed.timed(done, entrants, comparing=job.sides)
        pauses.add(done, entrants, job.sampling)
        if job.sampling.profile_s:
            profiling.add(done, entrants, job.sampling, comparing=job.sides)
        return done.model_copy(update={"failures": unverified + done.failures})

    def _local(self, cell: Cell) -> Subject:
        subject, folder = cell.subject, (self._results / cell.build).parent
        if subject.executable:  # a command's folder is copied as it is measured
            original, folder = folder, self._scratch / cache.digest(cell.build)
            if not folder.exists():
                shutil.copytree(original, folder, symlinks=True)
        if (folder / LINKABLE).is_dir():
            if cell.relinker and cell.relinker not in self._relinkers:
                self._relinkers[cell.relinker] = Relinker(cell.relinker)
            link = self._relinkers.get(cell.relinker, relink)
            layouts = functools.partial(link, folder / LINKABLE)
            subject = replace(subject, relink=layouts, shape=shape(folder / LINKABLE))
        return placed(subject, folder, self._builds[cell.build])

    def _held_to(self, trusted: Cell) -> RunSpec | RunFailed:
        if failure := self._builds[trusted.build].failure:
            return RunFailed("unverified", f"the build by {trusted.variant} failed", failure.log)
        key = cache.digest([trusted.build, dict(trusted.subject.environment)])
        if key not in self._held:
            subject = self._local(trusted)
            assert subject.spec
            spec, answer = self._snapshot.of_spec(subject.spec), f"{len(self._held)}.answer"
            self._held[key] = oracle.held_to(spec, subject, self._scratch / answer)
        return self._held[key]


@contextmanager
def _scratch(journal: Path) -> Iterator[Path]:
    """A folder on local disk, at a path where the next attempt finds what a killed one left."""
    folder = Path(tempfile.gettempdir(), f"passlab-{cache.digest(str(journal))}")
    trees.remove(folder)
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        trees.remove(folder)


def _loader_reads() -> Iterator[reads.Read]:
    """What decides which shared libraries a program gets."""
    yield reads.variable("LD_LIBRARY_PATH")
    for folder in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep):
        if Path(folder).is_absolute():
            yield reads.ages(folder, "*.so*")


def _all_failed(job: TimingJob, why: str) -> Measurement:
    failures = [Failure(cell.experiment, cell.variant, "changed", why, why) for cell in job.cells]
    return Measurement(program=job.cells[0].program, failures=failures)
