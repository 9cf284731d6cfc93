"""The one table of stages, and the build that runs them in order.

A stage is cached under its input's content, the code that it imports, its tools and only the
settings that reach it. So variants share all the stages before the one at which they differ, and
any later one at which their IR is the same again.
"""

import copy
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from passlab.compiler import runtime
from passlab.compiler.facts import Facts, entry
from passlab.compiler.frontends.c import profiles
from passlab.compiler.frontends.languages import applicable_axes, cc_flags
from passlab.compiler.linker import libraries
from passlab.compiler.linker import objects as linked
from passlab.compiler.linker.linkable import relink
from passlab.compiler.llvm.speed import beside
from passlab.compiler.stages import (
    check,
    codegen,
    executable,
    expand,
    frontend,
    internalize,
    link,
    lower,
    objects,
    optimise,
    origins,
    planning,
    roots,
    user_pass,
)
from passlab.compiler.stages.compilation import IR, Compilation
from passlab.compiler.stages.planning import check_request, toolchains_needed
from passlab.compiler.stages.result import Build, gather
from passlab.compiler.stages.runtime import line as runtime_line
from passlab.model.rebuilds import Origin
from passlab.model.request import BuildRequest
from passlab.support import activity, cache
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, failing_at

__all__ = [
    "Build",
    "BuildRequest",
    "applicable_axes",
    "check_request",
    "relink",
    "toolchains_needed",
]


class Step(Protocol):
    """A module of this package."""

    __name__: str

    def run(self, compilation: Compilation, out: Path) -> Facts: ...


@dataclass(frozen=True)
class Stage:
    """`prepare` adds to the compilation what comes from code that is not in the step's key, and
    is cached in smaller pieces: the front ends' modules, the libraries, the runtime. A stage with
    no step is all such `pieces`, which have these names in the cache, and tells its own `origin`.

    A stage that makes no file and runs no tool may wait for the later stage that `beside` names,
    and run while that one's tool does.
    """

    name: str
    step: Step | None = None
    applies: Callable[[Compilation], bool] = lambda compilation: True
    prepare: Callable[[Compilation], None] = lambda compilation: None
    beside: str | None = None
    pieces: tuple[str, ...] = ()
    origin: Callable[[Compilation], Origin] = lambda compilation: Origin()


def _add_libraries(compilation: Compilation) -> None:
    request, task = compilation.request, compilation.task("executable")
    asked = compilation.facts[objects.STAGE if request.per_file else "frontend"].linking
    flags, for_stubs = cc_flags(request), compilation.language.for_stubs
    flags = for_stubs(flags) if for_stubs else flags
    compilation.libraries = libraries.of_program(request, flags, asked, task)


def _add_runtime(compilation: Compilation) -> None:
    wanted = compilation.libraries.undefined().union(*map(linked.undefined, compilation.objects))
    if compilation.facts.get("link", Facts()).runtime or runtime.is_asked_for(wanted):
        language, task = compilation.language.runtime, compilation.task("executable")
        compilation.runtime = runtime_line(compilation.request, language, task)


def _add_the_rest(compilation: Compilation) -> None:
    """The profile's library comes last, so that no earlier stage differs for it."""
    if compilation.request.per_file:
        _add_libraries(compilation)
        _add_runtime(compilation)
    if compilation.request.instrumented:
        arguments = profiles.link_arguments(compilation.backend)
        compilation.libraries += libraries.of_arguments(arguments, compilation.task("executable"))


def _per_file(compilation: Compilation) -> bool:
    return compilation.request.per_file


def _whole(compilation: Compilation) -> bool:
    return not compilation.request.per_file


def _in_dialect(compilation: Compilation) -> bool:
    return _whole(compilation) and compilation.facts["link"].dialect


def _placed_late(compilation: Compilation) -> bool:
    return _in_dialect(compilation) and compilation.settings["rooting"] == "late"


def _user_pass(when: str) -> Stage:
    def applies(compilation: Compilation) -> bool:
        own = compilation.user_pass
        return _whole(compilation) and own is not None and own.when == when

    return Stage("pass", user_pass, applies)


STAGES = (
    Stage(
        "frontend",
        applies=_whole,
        prepare=frontend.translate,
        pieces=frontend.OWN_ENTRIES,
        origin=origins.of_frontend,
    ),
    Stage("link", link, _whole, _add_libraries),
    Stage("internalize", internalize, _whole, _add_runtime),
    _user_pass("before"),
    Stage("optimise", optimise, _whole),
    _user_pass("after"),
    # Before placement, so that only an allocation's slow path is a safepoint.
    Stage("expand", expand, _in_dialect),
    # After all optimisation, which would delete root stores.
    Stage("roots", roots, _in_dialect),
    Stage("check", check, _placed_late, beside="codegen"),
    Stage("lower", lower, _in_dialect),
    Stage("codegen", codegen, _whole),
    Stage(
        objects.STAGE,
        applies=_per_file,
        prepare=objects.translate,
        pieces=(objects.STAGE,),
        origin=origins.of_objects,
    ),
    Stage("executable", executable, prepare=_add_the_rest),
)


def build(request: BuildRequest, on_ir: Callable[[str, Path], None] = lambda *_: None) -> Build:
    """Build one executable. `on_ir` is given each IR file, with its stage, as soon as it exists."""
    with reads.recording():
        with planning.reproducible(request, "plan"):
            check_request(request)
            if request.settings["pgo"] == "on" and not (request.instrumented or request.profile):
                raise PasslabError("`pgo: on` needs the profile of a training run")
        compilation = planning.start(request)
        waiting: dict[str, AbstractContextManager[None]] = {}
        for stage in filter(lambda stage: stage.applies(compilation), STAGES):
            if stage.beside:
                work = partial(_run, stage, copy.copy(compilation))  # on the IR as it is now
                waiting[stage.beside] = beside(work, compilation.task(stage.name))
                continue
            before = set(compilation.modules)
            activity.now(stage.name)
            with planning.reproducible(request, stage.name), waiting.pop(stage.name, nullcontext()):
                _run(stage, compilation)
            for module in compilation.modules:
                if module not in before:
                    on_ir(stage.name, module)
        with planning.reproducible(request, "result"):
            return gather(compilation)


def ready_for(request: BuildRequest, names: Collection[str]) -> Iterator[tuple[Stage, Compilation]]:
    """Each named stage, with the compilation as its step finds it. No later stage is run."""
    compilation, left = planning.start(request), set(names)
    for stage in filter(lambda stage: stage.applies(compilation), STAGES):
        if stage.name in left:
            if stage.step:
                stage.prepare(compilation)
            yield stage, copy.copy(compilation)
            left.remove(stage.name)
        if not left:
            return
        _run(stage, compilation)


def _run(stage: Stage, compilation: Compilation) -> None:
    """Do a stage, or find it done, and advance `compilation` past it."""
    with failing_at(stage.name):
        stage.prepare(compilation)
        if not (step := stage.step):
            compilation.origins[stage.name] = stage.origin(compilation)
            return
        own = step.key(compilation) if hasattr(step, "key") else None
        key = [list(map(reads.content, compilation.modules)), cache.code_digest(step.__name__), own]
        task, work = compilation.task(stage.name), partial(step.run, compilation)
        folder, facts = entry(task, compilation.settings, key, work)
        origin = origins.of_step(compilation, stage.name, step.__name__, own, folder)
    compilation.origins[stage.name] = origin
    compilation.folders[stage.name], compilation.facts[stage.name] = folder, facts
    if (folder / IR).exists():
        compilation.modules = [folder / IR]


def fingerprint(request: BuildRequest) -> str:
    """A digest of the request, its sources and our code. It runs and fetches nothing, so it leaves
    out what only the tools can tell: that is in the reads which `build` records."""
    return cache.digest([planning.inputs_digest(request), cache.code_digest(__name__)])
