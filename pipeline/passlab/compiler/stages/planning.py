"""What can be said of a build before it starts. Planning asks thousands of times, so nothing here
fetches a toolchain or reads a file twice."""

from collections.abc import Iterable

import llvmlite

from passlab.compiler.frontends.languages import applicable_axes, glances, is_c
from passlab.compiler.gc import collectors
from passlab.compiler.linker import flags
from passlab.compiler.llvm import pointers, user_code
from passlab.compiler.llvm.backend import Install
from passlab.compiler.stages import roots
from passlab.compiler.stages.compilation import Job, shown
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, suggest


def check_request(request: BuildRequest) -> None:
    """Refuse the settings, the flags and the mixtures of pointer modes, that cannot be built."""
    job = Job(request)
    for source in request.sources:
        if not source.is_file():
            raise PasslabError(f"{source}: {'not a file' if source.exists() else 'no such file'}")
    applicable = applicable_axes(request.sources)
    _check_name(request, "internalize", request.policies, "policies")
    _check_name(request, "pass", request.passes, "passes")
    job.backend.check_pipeline(request.settings["opt"])
    flags.of(request)
    _user_code(job)  # reads each of its files
    if job.user_pass and job.user_pass.plugin:
        user_code.require_install(job.backend)
    if "rooting" in applicable:
        collectors.check_settings(job.settings)
    try:
        seen = glances(request.sources)
    except PasslabError:
        return  # a broken source fails its own build, not the plan of all the others
    modes = {shown(source): file.mode for source, file in seen.items()}
    pointers.check_modes(modes, typed=job.backend.typed)


def _check_name(request: BuildRequest, axis: str, defined: Iterable[str], section: str) -> None:
    valid = [*axes.AXES[axis].values, *defined]
    if (name := request.settings[axis]) not in valid:
        raise PasslabError(
            f"'{name}' is not a value of {axis}, nor a name under `{section}:` in the config: "
            + suggest(name, valid)
        )


def _user_code(job: Job) -> object:
    policy, own = job.policy, job.user_pass
    return [policy and user_code.identity(policy), own and user_code.identity(own)]


def toolchains_needed(request: BuildRequest) -> list[str]:
    """The names, for `toolchains.prefix`, of what the build will use."""
    job = Job(request)
    names = ["ocaml"] if job.language == "ocaml" else []
    if isinstance(job.backend, Install) and job.backend.toolchain:
        names.append(job.backend.toolchain)
    has_c = any(map(is_c, request.sources))
    if has_c and isinstance(clang := job.backend.clang(), str):
        names.append(clang)
    if "rooting" in applicable_axes(request.sources):
        if roots.needs_helper(job):
            names.append(roots.HELPER)
        names += collectors.target(job.settings).toolchains
    return names


def inputs_digest(request: BuildRequest) -> object:
    """A JSON value for what a build is asked to read. Its tools report the rest as it runs."""
    built = {name: v for name, v in request.settings.items() if axes.AXES[name].stage != "run"}
    return [
        request.model_copy(update={"settings": built}).model_dump(mode="json"),
        [reads.content(file) for file in request.sources],
        _user_code(Job(request)),
        llvmlite.__version__,
    ]
