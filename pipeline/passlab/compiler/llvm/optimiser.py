"""The optimiser that `opt`, `without` and `pgo` ask for: which tool, with which options."""

from pathlib import Path

from passlab.compiler.llvm import commentary, without
from passlab.compiler.llvm.backend import LEVELS, LLVMLITE, SIZE_LEVELS, Backend, select
from passlab.compiler.llvm.tools import Task, Usage
from passlab.model.axes import NONE, Settings
from passlab.model.request import BuildRequest
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError


def check(settings: Settings) -> None:
    backend, level = select(settings), settings["opt"]
    backend.check_pipeline(level)
    for axis in _beyond_level(settings):
        if level not in LEVELS or level == "O0":
            raise PasslabError(
                f"`{axis}` changes the pipeline of a level from O1 up, and `opt` is '{level}'"
            )
    if len(_beyond_level(settings)) > 1 and backend.major < without.SKIPS_FROM:
        raise PasslabError(f"`without` and `pgo` go together from LLVM {without.SKIPS_FROM} on")
    if settings["pgo"] == "on" and backend.major > LLVMLITE and not backend.is_in_clang:
        raise PasslabError(f"`pgo` needs a clang of LLVM {backend.major}: give `llvm` its path")


def _beyond_level(settings: Settings) -> list[str]:
    return ["without"] * (settings["without"] != NONE) + ["pgo"] * (settings["pgo"] == "on")


def chosen(settings: Settings) -> Backend:
    """The LLVM that optimises a module."""
    backend = select(settings)
    return backend.install if _beyond_level(settings) or settings["opt"] in SIZE_LEVELS else backend


def is_clangs(settings: Settings) -> bool:
    """Whether clang itself optimises each file, so that any flag of its own takes effect."""
    if settings["lto"] != NONE or settings["opt"] not in LEVELS:
        return False
    backend = select(settings)
    can_skip = settings["without"] == NONE or backend.major >= without.SKIPS_FROM
    return backend.is_in_clang and can_skip


def identity(request: BuildRequest) -> object:
    profile = request.profile and reads.content(request.profile)
    return [chosen(request.settings).identity, request.instrumented, profile, request.marked]


def run(request: BuildRequest, source: Path, output: Path, task: Task, unit: str = "") -> Usage:
    """`unit` is the source's name, if it is one of several. The log has LLVM's commentary."""
    limit = request.pass_limit(unit)
    limited = [] if limit is None else [commentary.limited(limit)]
    try:
        return _run(request, source, output, task, *limited, *commentary.OPTIONS * request.marked)
    except ToolError as error:
        if request.marked and not error.transient:  # fail again, with nothing to bury LLVM's words
            _run(request, source, output, task, *limited)
        raise


def _run(request: BuildRequest, source: Path, output: Path, task: Task, *more: str) -> Usage:
    backend = select(request.settings)
    level, name = request.settings["opt"], request.settings["without"]
    if not _beyond_level(request.settings):
        return backend.optimise(source, output, level, task, *more)
    if name != NONE and (backend.major < without.SKIPS_FROM or request.pass_limits is not None):
        return without.run_printed(backend.install, level, name, source, output, task, *more)
    options = [*_profile(request), *_skipping(request), *more]
    return backend.install.optimise(source, output, level, task, *options)


def flags_for_clang(request: BuildRequest) -> list[str]:
    """What asks clang for the same, beyond the level."""
    flags = [word for option in _skipping(request) for word in ("-mllvm", option)]
    flags += ["-fprofile-generate"] * request.instrumented
    return flags + [f"-fprofile-use={request.profile}"] * bool(request.profile)


def _skipping(request: BuildRequest) -> list[str]:
    level, name = request.settings["opt"], request.settings["without"]
    if name == NONE:
        return []
    return without.skipping(select(request.settings).install, level, name, _profile(request))


def _profile(request: BuildRequest) -> list[str]:
    if request.profile:
        return ["-pgo-kind=pgo-instr-use-pipeline", f"-profile-file={request.profile}"]
    return ["-pgo-kind=pgo-instr-gen-pipeline"] * request.instrumented
