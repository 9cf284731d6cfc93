"""What can be said of a build before it starts. Planning asks thousands of times, so nothing here
fetches a toolchain or reads a file twice."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from passlab import axes, collectors
from passlab.build import native
from passlab.build.job import Job, shown
from passlab.build.language import applicable_axes, glances, is_c
from passlab.build.request import BuildRequest
from passlab.build.stamps import by_stamp, content_digest
from passlab.errors import PasslabError, suggest
from passlab.llvm import pointers, user_code
from passlab.llvm.backend import LLVMLITE, Install, toolchain_identity

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]+)[">]', re.MULTILINE)
_INCLUDE_FLAG = re.compile(r"(?:^|\0)(?:-I|-iquote|-isystem|-include)\0?([^\0]+)")


def check_request(request: BuildRequest) -> None:
    """Refuse the settings, and the mixtures of pointer modes, that cannot be built."""
    job = Job(request)
    for source in request.sources:
        if not source.is_file():
            raise PasslabError(f"{source}: {'not a file' if source.exists() else 'no such file'}")
    applicable = applicable_axes(request.sources)
    _check_name(request, "internalize", request.policies, "policies")
    _check_name(request, "pass", request.passes, "passes")
    job.backend.check_pipeline(request.settings["opt"])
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
    job, settings = Job(request), request.settings
    names = ["ocaml"] if job.language == "ocaml" else []
    if isinstance(job.backend, Install) and job.backend.toolchain:
        names.append(job.backend.toolchain)
    has_c = any(map(is_c, request.sources))
    if has_c and isinstance(clang := job.backend.clang(), str):
        names.append(clang)
    if "rooting" in applicable_axes(request.sources):
        if settings["rooting"] == "statepoint" and not isinstance(job.backend, Install):
            names.append(f"llvm{LLVMLITE}")
        names += collectors.target(job.settings).toolchains
    return names


def inputs_digest(request: BuildRequest) -> object:
    """A JSON value for all that a build reads, but for passlab's own code."""
    job = Job(request)
    files = [*request.sources, *native.own_files(request)]
    files += _headers(request, [file for file in files if is_c(file) or file.suffix == ".S"])
    files += native.searched_files(request.libraries, request.home)
    return [
        [(file.name, content_digest(file)) for file in files],
        {name: value for name, value in request.settings.items() if axes.AXES[name].stage != "run"},
        [request.flags, request.libraries, request.runtime],
        _user_code(job),
        [job.backend.identity, *map(toolchain_identity, toolchains_needed(request))],
    ]


def _headers(request: BuildRequest, sources: list[Path]) -> list[Path]:
    """The files that C sources may include from beside them, or from folders that flags name."""
    if not sources:
        return []
    named = [request.home / word for word in _INCLUDE_FLAG.findall("\0".join(request.flags))]
    found = [*sources, *filter(Path.is_file, named)]
    seen = set(map(str, found))
    for file in found:
        for name in _included_names(file):
            for folder in (file.parent, *named):
                path = os.path.normpath(f"{folder}/{name}")
                if path not in seen and os.path.isfile(path):  # noqa: PTH113 (five times as fast)
                    found.append(Path(path))
                seen.add(path)
    return found[len(sources) :]


@by_stamp
def _included_names(file: Path) -> list[str]:
    return [os.fsdecode(name) for name in _INCLUDE.findall(file.read_bytes())]
