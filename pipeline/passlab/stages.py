"""The one table of stages, and the build that runs them in order.

A stage is cached under its input's content, its own code, its tools and only the settings that
reach it. So variants share all the stages before the one at which they differ, and any later one
at which their IR is the same again.
"""

import copy
import functools
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from passlab import axes, cache
from passlab.build import frontend, llvm_steps, machine_steps, root_steps
from passlab.build.job import IR, Job, Stage, run_stage
from passlab.build.language import applicable_axes
from passlab.build.linkable import relink
from passlab.build.planning import check_request, inputs_digest, toolchains_needed
from passlab.build.request import BuildRequest, Policy, UserPass
from passlab.build.result import Build, gather
from passlab.llvm.speed import beside
from passlab.llvm.tools import reproducible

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

_LLVM = ("llvm/backend.py", "llvm/child.py", "llvm/tools.py", "llvm/inputs.py", "ir")
_MIDDLE = (*_LLVM, "build/llvm_steps.py", "build/language.py", "llvm/calls.py")
_LINKAGE = (*_MIDDLE, "llvm/internalize.py", "llvm/needed.py")
_USER = ("llvm/user_code.py", "llvm/user_child.py", "llvm/patterns.py")
_GC = ("build/root_steps.py", "ir", "collectors", "roots/lower.py", "roots/emitter.py")
_ROOTS = (*_GC, *_LLVM, "roots", "rooting")
_CHECKER = ("build/root_steps.py", "ir", "roots/checker")


def _llvm(job: Job) -> object:
    return job.backend.identity


def _collector(job: Job) -> object:
    return axes.reaching("expand", job.settings)


def _in_dialect(job: Job) -> bool:
    return job.dialect


def _placed_late(job: Job) -> bool:
    return job.dialect and job.settings["rooting"] == "late"


def _user_pass(when: str) -> Stage:
    return Stage(
        "pass",
        llvm_steps.user_pass,
        llvm_steps.user_pass_key,
        (*_MIDDLE, *_USER),
        lambda job: job.user_pass is not None and job.user_pass.when == when,
    )


# The front end comes before these; it caches each source by itself.
STAGES = (
    Stage("link", llvm_steps.link, llvm_steps.link_key, (*_LINKAGE, "ocaml/emit/linking.py")),
    Stage("internalize", llvm_steps.internalize, llvm_steps.internalize_key, (*_LINKAGE, *_USER)),
    _user_pass("before"),
    Stage("optimise", llvm_steps.optimise, lambda job: [_llvm(job), job.settings["opt"]], _LINKAGE),
    _user_pass("after"),
    # Before placement, so that only an allocation's slow path is a safepoint.
    Stage("expand", root_steps.expand, _collector, _GC, _in_dialect),
    # After all optimisation, which would delete root stores.
    Stage("roots", root_steps.place, root_steps.place_key, _ROOTS, _in_dialect),
    Stage("check", root_steps.check, lambda job: None, _CHECKER, _placed_late, beside="codegen"),
    Stage("lower", root_steps.lower, _collector, _GC, _in_dialect),
    Stage("codegen", machine_steps.codegen, _llvm, (*_LLVM, "build/machine_steps.py")),
    Stage("executable", machine_steps.executable, machine_steps.executable_key, machine_steps.CODE),
)


def build(request: BuildRequest, on_ir: Callable[[str, Path], None] | None = None) -> Build:
    """Build one executable. `on_ir` is given each IR file, with its stage, as soon as it exists."""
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
    frontend.run(job)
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
    """A digest of the sources, settings, code and tools that decide a build. Fetches nothing."""
    return cache.digest([inputs_digest(request), _code_digest(Job(request).language)])


@functools.cache
def _code_digest(language: str) -> object:
    parts = {"stages.py", "target.py", "build", "llvm", "ir", "runtime"}
    if language != "c":
        parts.update(part for stage in STAGES for part in stage.code)
    code = cache.code_digest(*sorted(parts))
    if language == "ocaml":
        from passlab import ocaml

        return [code, ocaml.fingerprint()]
    return code
