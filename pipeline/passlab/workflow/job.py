"""Run one job of the workflow: `python -m passlab.workflow.job KIND RECORD`.

The record is written last and atomically. Each kind imports only what it needs, which keeps pandas
and matplotlib out of build jobs.
"""

import fcntl
import shutil
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from passlab.analysis import schema
from passlab.errors import Finding, PasslabError
from passlab.files import read_text, write_atomic
from passlab.workflow import building, layout
from passlab.workflow.building import Built
from passlab.workflow.specs import BuildJob, ReportJob, TablesJob, Tabulated
from passlab.workflow.supervise import supervised


def _build(record: Path, results: Path) -> None:
    job = BuildJob.model_validate_json(_spec(record))
    try:
        built = building.build(job.recipe, record.parent)
        if building.fingerprint(job.recipe) != job.fingerprint:
            built = _interrupted("its sources or tools changed during the run")
    except Exception:  # a fault of ours in one program's build must not cost the others' results
        built = _interrupted(f"passlab itself failed\n{traceback.format_exc()}")
    _finish(record, built.model_dump_json(), retry=built.transient)


def _measure(record: Path, results: Path) -> None:
    from passlab.workflow import running

    job = running.MeasureJob.model_validate_json(_spec(record))
    measurement = running.measure(job, results, record.with_name(layout.JOURNAL))
    _finish(record, measurement.to_json(), retry=running.is_transient(measurement))


def _julia(record: Path, results: Path) -> None:
    from passlab.workflow import julia

    harvested = julia.run(julia.JuliaJob.model_validate_json(_spec(record)))
    _finish(record, harvested.model_dump_json(), retry=harvested.transient)


def _tables(record: Path, results: Path) -> None:
    from passlab.workflow import tables

    tabulated = tables.write(TablesJob.model_validate_json(_spec(record)), results)
    _finish(record, tabulated.model_dump_json())


def _report(record: Path, results: Path) -> None:
    from passlab import report
    from passlab.report import details, history

    job = ReportJob.model_validate_json(_spec(record))
    if job.history:
        history.append(results, job.history)
    details.store(results)
    page = report.render(results, history=job.history)
    page.with_name("figures").mkdir(exist_ok=True)
    _finish(record, "{}")


def _check(passed: Path, results: Path) -> None:
    index = layout.Index.model_validate_json(read_text(results / layout.INDEX))
    failures = Tabulated.model_validate_json(read_text(results / index.tables)).failures
    if failures:
        raise Finding("some programs failed")
    passed.touch()


_KINDS: dict[str, Callable[[Path, Path], None]] = {
    "build": _build,
    "measure": _measure,
    "julia": _julia,
    "tables": _tables,
    "report": _report,
    "check": _check,
}


def _spec(record: Path) -> str:
    return read_text(record.with_name(layout.SPEC))


def _interrupted(why: str) -> Built:
    return Built(status=schema.BUILD_FAILED, log=why, transient=True)


def _finish(record: Path, text: str, *, retry: bool = False) -> None:
    if retry:
        layout.retry_mark(record).touch()
    write_atomic(record, text)


def _drop_older_versions(record: Path) -> None:
    for folder in record.parents[1].iterdir():
        if folder != record.parent and folder.is_dir():
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _machine(results: Path, *, alone: bool) -> Iterator[None]:
    """Keep timing apart from other jobs, even under --jobs, where Snakemake ignores threads."""
    if not (results / layout.MACHINE).exists():
        yield
        return
    with (results / layout.MACHINE).open("r+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


def _work(kind: str, record: Path) -> int:
    results = next(folder for folder in record.parents if (folder / layout.INDEX).is_file())
    try:
        # A job of a run that was killed may still be ending, here or on a cluster.
        with FileLock(record.with_name("job.lock")), _machine(results, alone=kind == "measure"):
            if kind != "check":
                _drop_older_versions(record)
            _KINDS[kind](record, results)
    except OSError as error:
        print(f"passlab: {kind}: {error}", flush=True)  # the log may be on a disk that is full
        return 1
    except PasslabError as error:
        print(f"passlab: {kind}: {error}", file=sys.stderr)
        return 1
    return 0


def main(kind: str, record: Path) -> int:
    try:
        status = supervised(lambda: _work(kind, record))
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    if status < 0 and kind == "build":
        killed = _interrupted(f"the build was killed: {signal.strsignal(-status)}")
        _finish(record, killed.model_dump_json(), retry=True)
        return 0
    return 1 if status else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2]).absolute()))
