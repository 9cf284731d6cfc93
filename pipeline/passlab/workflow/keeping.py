"""Keeps every finished measurement, under a digest of what was run and how.

So returning to earlier settings, or building the same executables again, times nothing. One that
holds a failure is never reused whole; its journal stays, and spares the variants that worked.
"""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from pydantic import BaseModel

from passlab.experiment import running
from passlab.experiment.building import Built
from passlab.experiment.running import MeasureJob
from passlab.model.runs import Failure, Measurement
from passlab.support import cache, trees
from passlab.support.cache import reads
from passlab.support.files import read_text
from passlab.workflow import layout, records

_PATHS = ("stdin", "inputs", "expected_output")  # of a run's spec; the key has their content


class TimingJob(BaseModel):
    """`key` covers all but the builds. `given` has the files of the workload, as planned."""

    job: MeasureJob
    key: str
    given: dict[str, str]
    afresh: bool = False


def timing_job(job: MeasureJob, source: str) -> TimingJob:
    workload, spec = job.program.workload(job.size), running.run_spec(job.program, job.size)
    files = [*workload.inputs, *filter(None, [workload.stdin]), workload.expected]
    given = {read: reads.state(read) for read in map(reads.file, files)}
    key = [
        job.program.name,
        source,
        list(given.values()),
        {name: value for name, value in asdict(spec).items() if name not in _PATHS},
        job.sampling.for_timing(),
        [(entrant.experiment, entrant.variant, entrant.heap) for entrant in job.entrants],
    ]
    return TimingJob(job=job, key=cache.digest(key), given=given)


def builds_of(job: MeasureJob) -> list[str]:
    """The records of all that the job runs."""
    return [one.built for entrant in job.entrants for one in (entrant, entrant.oracle) if one]


def measure(timing: TimingJob, results: Path) -> Measurement:
    job = timing.job
    builds = [Built.model_validate_json(read_text(results / name)) for name in builds_of(job)]
    planned = timing.given | {read: seen for one in builds for read, seen in one.live.items()}
    for read, seen in planned.items():
        if reads.state(read) != seen:
            return _all_failed(job, f"{reads.subject(read)} changed during the run; run again")
    ran = [[built.identity for built in builds], list(map(reads.state, _loader_reads()))]
    folder = results / layout.KEPT / cache.digest([timing.key, cache.code_digest(__name__), ran])
    kept, journal = folder / layout.RECORD.format(attempt=1), folder / layout.JOURNAL
    if timing.afresh:
        trees.remove(folder)
    if records.holds(results, kept):
        return Measurement.from_json(read_text(kept))
    folder.mkdir(parents=True, exist_ok=True)
    measurement = running.measure(job, results, journal)
    if changed := [path for path in reads.changed() if reads.file(path) in planned]:
        trees.remove(folder)
        return _all_failed(job, f"{changed[0]} changed while it was in use; run again")
    if not measurement.failures:
        records.write(results, kept, measurement.to_json(), {})
        journal.unlink(missing_ok=True)
    return measurement


def _loader_reads() -> Iterator[reads.Read]:
    """What decides which shared libraries a program gets."""
    yield reads.variable("LD_LIBRARY_PATH")
    for folder in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep):
        if Path(folder).is_absolute():
            yield reads.ages(folder, "*.so*")


def _all_failed(job: MeasureJob, why: str) -> Measurement:
    failures = [Failure(one.experiment, one.variant, "changed", why, why) for one in job.entrants]
    return Measurement(job.program.name, [], failures, {}, [])
