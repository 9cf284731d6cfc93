"""One side of timing stages: a process that does a build's stages again, in step with another.

Python starts, and the earlier stages are looked up, only once. Each sample is then a fork, so it
finds nothing that an earlier one remembered, and has a peak memory of its own.
"""

import json
import os
import resource
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from passlab.compiler.llvm import tools
from passlab.compiler.stages import again
from passlab.experiment import building, training
from passlab.measure.sleep import SleepWatch
from passlab.model.cells import WORKING_COPY
from passlab.model.rebuilds import COMMAND, DESERTED, PAUSE, Cost
from passlab.support import activity, process, trees
from passlab.support.cache import space
from passlab.support.errors import PasslabError
from passlab.support.files import read_text

_PARTNER = 3  # the descriptor that leads to it; a pass may print on standard output
_LEAST_WAIT_S, _LEAST_WAIT_SHARE = 0.01, 0.02


def serve(spec: Path, report: Path, stages: Sequence[str]) -> int:
    """Append the cost of each stage to `report`. Standard input comes from the partner."""
    job = building.BuildJob.model_validate_json(read_text(spec))
    if building.fingerprint(job.recipe) != job.fingerprint:
        raise PasslabError("its sources, or passlab's own, changed during the run; run again")
    process.share_group()  # so that a tool stops when our turn ends
    os.environ[activity.JOBS_VARIABLE] = "1"  # it is timed on one core
    recipe, out = job.recipe, report.with_name(WORKING_COPY)
    works: dict[str, again.Work] = {COMMAND: partial(_command, job)}
    try:
        if recipe.request:
            works = again.works(training.request_of(recipe), set(stages) - {PAUSE})
        for stage in stages:
            if stage == PAUSE:
                _meet()
                _meet()
                continue
            if recipe.request:
                out.mkdir()
            else:
                recipe.program.copy_to(out)
            if status := _in_fork(works[stage], out, report, is_alone=PAUSE in stages):
                return status
            trees.remove(out)
    finally:
        space.release()
    return 0


def _command(job: building.BuildJob, copy: Path) -> tools.Usage:
    recipe = job.recipe
    task = tools.Task("build", recipe.program.name)
    return tools.run("sh", recipe.build_argv(), task, cwd=copy, env=recipe.environment)


def _in_fork(work: again.Work, out: Path, report: Path, *, is_alone: bool) -> int:
    sleep = SleepWatch() if is_alone else None
    if child := os.fork():
        if sleep:
            sleep.watch(child)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status < 0:
            raise PasslabError(f"it was killed: {signal.strsignal(-status)}")
        return status
    status = 1
    try:
        _meet()
        cost = _cost(work, out, sleep)
        with report.open("a") as file:
            print(json.dumps(asdict(cost)), file=file)
        _meet()
        status = 0
    except (PasslabError, OSError) as error:
        print(error.cause if isinstance(error, PasslabError) else error, file=sys.stderr)
    except Exception as error:
        print(f"passlab itself failed: {type(error).__name__}: {error}", file=sys.stderr)
        traceback.print_exc()
    finally:
        os._exit(status)


def _meet() -> None:
    """Wait for the partner, so that neither starts up or clears up during the other's stage."""
    os.write(_PARTNER, b".")
    if not os.read(0, 1):
        os._exit(DESERTED)


def _cost(work: again.Work, out: Path, sleep: SleepWatch | None) -> Cost:
    before_s, cpu_s, start = sleep.asleep_s if sleep else 0, _cpu_s(), time.monotonic()
    usage = work(out)
    cpu_s, waited = _cpu_s() - cpu_s, False
    lost_s = max(0, time.monotonic() - start - cpu_s)
    if sleep:  # what other work on the core took is no part of the stage
        lost_s = min(lost_s, sleep.asleep_s - before_s)
        waited = lost_s > max(_LEAST_WAIT_S, _LEAST_WAIT_SHARE * cpu_s)
    if usage:  # without what it took us to start the command
        return Cost(usage.cpu_s, usage.cpu_s + lost_s, usage.rss_bytes, waited)
    whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    peak = 1024 * max(resource.getrusage(one).ru_maxrss for one in whose)
    return Cost(cpu_s, cpu_s + lost_s, peak, waited)


def _cpu_s() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
