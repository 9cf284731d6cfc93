"""Run one job of the workflow: `python -m passlab.workflow.job KIND RECORD`.

The record is written last and atomically. Each kind imports only what it needs, which keeps pandas
and matplotlib out of build jobs.
"""

import fcntl
import json
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock

from passlab.model import schema
from passlab.model.cells import BuildFailure, Built
from passlab.support import activity, cache
from passlab.support.cache import reads, space
from passlab.support.errors import Finding, PasslabError
from passlab.support.files import read_text
from passlab.support.supervise import supervised
from passlab.workflow import layout, records

_TIMED = ("measure", "rebuild")
_EDITED = "its sources, or passlab's own, changed during the run; run again"


@dataclass(frozen=True)
class _Done:
    """A job's record, and the files beside it on which it depends. A failure is not `final`."""

    text: str
    final: bool = True
    files: Sequence[Path] = ()


def _build(record: Path, results: Path) -> _Done:
    from passlab.experiment import building

    job = building.BuildJob.model_validate_json(_spec(record))
    activity.listeners.append(partial(_tell, record.with_suffix(layout.DOING)))
    try:
        as_planned = building.fingerprint(job.recipe) == job.fingerprint
        built = building.build(job.recipe, record.parent) if as_planned else _failed(_EDITED)
    except PasslabError as error:  # a source has gone
        built = building.failed(error)
    except Exception as error:  # a fault of ours in one build must not cost the others' results
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{frame.filename}:{frame.lineno}"
        cause = f"passlab itself failed: {type(error).__name__}: {error} ({where})"
        built = _failed(cause, traceback.format_exc())
    return _Done(built.model_dump_json(), not built.failure, records.products(record))


def _tell(file: Path, doing: str) -> None:
    with suppress(OSError):  # a full disk shows where it matters
        file.write_text(doing)


def _measure(record: Path, results: Path) -> _Done:
    from passlab.experiment import timing

    job = timing.TimingJob.model_validate_json(_spec(record))
    measurement = timing.measure(job, results, results / layout.KEPT)
    return _Done(measurement.model_dump_json(), not measurement.failures)


def _rebuild(record: Path, results: Path) -> _Done:
    from passlab.experiment import rebuilding

    job = rebuilding.RebuildJob.model_validate_json(_spec(record))
    measurement = rebuilding.measure(job, results)
    return _Done(measurement.model_dump_json(), not measurement.failures)


def _julia(record: Path, results: Path) -> _Done:
    from passlab.experiment.peers import julia_methods

    job = julia_methods.JuliaJob.model_validate_json(_spec(record))
    julia_methods.fingerprint(job)  # reads its script
    harvested = julia_methods.run(job)
    return _Done(harvested.model_dump_json(), not harvested.failed)


def _tables(record: Path, results: Path) -> _Done:
    from passlab.experiment import gathering
    from passlab.workflow import listings

    job = gathering.TablesJob.model_validate_json(_spec(record))
    builds: dict[str, list[Path]] = {}
    for cell in filter(lambda cell: cell.subject.spec, job.cells):
        builds.setdefault(cell.program, []).append(results / cell.build)
    mixed = {program: records.disagreement(built) for program, built in builds.items()}
    tabulated = gathering.write(job, results, mixed)
    if job.for_a_report:
        listings.store(results, job.cells)
    stored = (results / name for name in layout.STORED if name != schema.DETAILS_DIR)
    return _Done(tabulated.model_dump_json(), files=list(stored))


def _report(record: Path, results: Path) -> _Done:
    from passlab import report
    from passlab.analysis import summaries
    from passlab.report import details, site

    job = layout.ReportJob.model_validate_json(_spec(record))
    if job.history:
        summaries.append(results, job.history)
    details.store(results)
    page = report.render(results, history=job.history)
    page.with_name("figures").mkdir(exist_ok=True)
    headlines = read_text(page.with_name(site.HEADLINES))
    return _Done(json.dumps(headlines), files=[results / schema.DETAILS_DIR])


def _check(passed: Path, results: Path) -> None:
    if json.loads(read_text(results / layout.read_index(results).tables))["failures"]:
        raise Finding("some programs failed")
    passed.touch()


_KINDS: dict[str, Callable[[Path, Path], _Done]] = {
    "build": _build,
    "measure": _measure,
    "rebuild": _rebuild,
    "julia": _julia,
    "tables": _tables,
    "report": _report,
}


def _spec(record: Path) -> str:
    return read_text(record.with_name(layout.SPEC))


def _failed(cause: str, evidence: str = "") -> Built:
    return Built(failure=BuildFailure(cause=cause, evidence=evidence))


def _do(kind: str, record: Path, results: Path) -> None:
    records.clear_the_way(results, record, keep_current=kind in _TIMED)
    inputs: list[str] = []
    with reads.recording() as seen:
        final = True
        if kind != "build":  # which checks its own plan: the index may be another passlab's
            index = layout.read_index(results)
            final = cache.code_digest(layout.JOB) == index.code
            inputs = index.nodes[str(record.relative_to(results))].inputs
        done = _KINDS[kind](record, results)
        final = final and done.final and not reads.changed()
    files = [*done.files, *(results / name for name in inputs)]
    records.write(results, record, done.text, seen.states if final else None, *files)


@contextmanager
def _machine(results: Path, *, alone: bool) -> Iterator[None]:
    """Keep timing apart from other jobs, even under --jobs, where Snakemake ignores threads."""
    if not (results / layout.MACHINE).exists():
        yield
        return
    with (results / layout.MACHINE).open("r+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


def _work(kind: str, record: Path, results: Path) -> int:
    try:
        # A job of a run that was killed may still be ending, here or on a cluster.
        lock = FileLock(record.with_name(layout.JOB_LOCK))
        with lock, _machine(results, alone=kind in _TIMED):
            if kind == "check":
                _check(record, results)
            else:
                _do(kind, record, results)
    except (OSError, PasslabError) as error:
        stream = sys.stdout if isinstance(error, OSError) else sys.stderr  # the log may be full
        print(f"passlab: {kind}: {error}", file=stream, flush=True)
        return 1
    finally:
        space.release()
    return 0


def main(kind: str, record: Path) -> int:
    results = next(folder for folder in record.parents if (folder / layout.INDEX).is_file())
    try:
        status = supervised(lambda: _work(kind, record, results))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    if status < 0 and kind == "build":
        killed = _failed(f"the build was killed: {signal.strsignal(-status)}")
        records.write(results, record, killed.model_dump_json(), None)
        return 0
    return 1 if status else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]).absolute()))
