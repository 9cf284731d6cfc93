"""Keeps every finished measurement, under a digest of what was run and how.

So returning to earlier settings, or building the same executables again, times nothing. One that
holds a failure is never reused whole; its journal stays, and spares the variants that worked.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from passlab import cache
from passlab.cache import reads
from passlab.files import read_text
from passlab.measure.model import Failure, Measurement
from passlab.workflow import layout, records, running
from passlab.workflow.building import Built
from passlab.workflow.running import Entrant, MeasureJob

_HOW_TO_RUN = {"ignore_lines", "metrics", "time_limit_s", "memory_limit_mb"}
_ONLY_FOR_VERDICTS = {"confidence", "threshold", "thresholds", "higher_is_better"}


class TimingJob(BaseModel):
    """`key` covers all but the builds. `given` has the files of the workload, as planned."""

    job: MeasureJob
    key: str
    given: dict[str, str]
    afresh: bool = False


def timing_job(job: MeasureJob, source: str) -> TimingJob:
    workload = job.program.workload(job.size)
    files = [*workload.inputs, *filter(None, [workload.stdin]), workload.expected]
    given = {read: reads.state(read) for read in map(reads.file, files)}
    key = [
        job.program.name,
        source,
        list(given.values()),
        workload.exit_status,
        job.program.bench.model_dump(include=_HOW_TO_RUN),
        job.sampling.model_dump(exclude=_ONLY_FOR_VERDICTS),
        [(entrant.experiment, entrant.variant, entrant.heap) for entrant in job.entrants],
    ]
    return TimingJob(job=job, key=cache.digest(key), given=given)


def builds_of(job: MeasureJob) -> list[str]:
    """The records of all that the job runs."""
    entrants: list[Entrant | None] = [*job.entrants, job.oracle]
    return [entrant.built for entrant in entrants if entrant]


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
        records.remove(folder)
    if records.holds(results, kept):
        return Measurement.from_json(read_text(kept))
    folder.mkdir(parents=True, exist_ok=True)
    measurement = running.measure(job, results, journal)
    if changed := [path for path in reads.changed() if reads.file(path) in planned]:
        records.remove(folder)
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
