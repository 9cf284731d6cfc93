"""The one table of stages, and the build that runs them in order.

A stage is cached under its input's content, the code that it imports, its tools and only the
settings that reach it. So variants share all the stages before the one at which they differ, and
any later one at which their IR is the same again.
"""

import copy
import functools
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from passlab.compiler.frontends.c import modules
from passlab.compiler.frontends.languages import applicable_axes
from passlab.compiler.frontends.ocaml import modules_of
from passlab.compiler.linker import native
from passlab.compiler.linker.linkable import relink
from passlab.compiler.llvm.speed import beside
from passlab.compiler.llvm.tools import reproducible
from passlab.compiler.stages import (
    check,
    codegen,
    executable,
    expand,
    internalize,
    link,
    lower,
    optimise,
    roots,
    user_pass,
)
from passlab.compiler.stages.compilation import IR, Job, Stage, run_stage
from passlab.compiler.stages.planning import check_request, inputs_digest, toolchains_needed
from passlab.compiler.stages.result import Build, gather
from passlab.model import axes
from passlab.model.request import BuildRequest, Policy, UserPass
from passlab.support import cache
from passlab.support.cache import reads

__all__ = [
    "STAGES",
    "Build",
    "BuildRequest",
    "Policy",
    "UserPass",
    "applicable_axes",
    "build",
    "check_request",
    "fingerprint",
    "relink",
    "toolchains_needed",
]


def _in_dialect(job: Job) -> bool:
    return job.dialect


def _placed_late(job: Job) -> bool:
    return job.dialect and job.settings["rooting"] == "late"


def _user_pass(when: str) -> Stage:
    return Stage("pass", user_pass, lambda job: bool(job.user_pass and job.user_pass.when == when))


# The front end comes before these; it caches each source by itself.
STAGES = (
    Stage("link", link, prepare=native.add_libraries),
    Stage("internalize", internalize, prepare=native.add_runtime),
    _user_pass("before"),
    Stage("optimise", optimise),
    _user_pass("after"),
    # Before placement, so that only an allocation's slow path is a safepoint.
    Stage("expand", expand, _in_dialect),
    # After all optimisation, which would delete root stores.
    Stage("roots", roots, _in_dialect),
    Stage("check", check, _placed_late, beside="codegen"),
    Stage("lower", lower, _in_dialect),
    Stage("codegen", codegen),
    Stage("executable", executable),
)


def build(request: BuildRequest, on_ir: Callable[[str, Path], None] | None = None) -> Build:
    """Build one executable. `on_ir` is given each IR file, with its stage, as soon as it exists."""
    with reads.recording():
        check_request(request)
        with reproducible("build", *_arguments(request)):
            return _run(Job(request), on_ir or (lambda stage, file: None))


def _arguments(request: BuildRequest) -> list[str | Path]:
    words: list[str | Path] = [request.folder] if request.folder else [*request.sources]
    for name, value in request.settings.items():
        if value != axes.AXES[name].default:
            words += ["--set", f"{name}={value}"]
    return [*words, "-o", "a.out"]


def _run(job: Job, report: Callable[[str, Path], None]) -> Build:
    job.facts["frontend"] = (modules_of if job.language == "ocaml" else modules).run(job)
    for module in job.modules:
        report("frontend", module)
    waiting: dict[str, AbstractContextManager[None]] = {}
    for stage in filter(lambda stage: stage.applies(job), STAGES):
        if stage.beside:
            work = functools.partial(run_stage, stage, copy.copy(job))  # on the IR as it is now
            waiting[stage.beside] = beside(work, job.task(stage.name))
            continue
        with waiting.pop(stage.name, nullcontext()):
            run_stage(stage, job)
        if job.current == job.folders[stage.name] / IR:
            report(stage.name, job.current)
    return gather(job)


def fingerprint(request: BuildRequest) -> str:
    """A digest of the request, its sources and our code. It runs and fetches nothing, so it leaves
    out what only the tools can tell: that is in the reads which `build` records."""
    return cache.digest([inputs_digest(request), cache.code_digest(__name__)])
