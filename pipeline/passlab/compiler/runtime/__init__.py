"""Compiling the C runtime with the user's C compiler, one cached object for each file.

Every function has a section of its own, so a program's text holds only what it can reach.
"""

import json
import os
import shlex
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from passlab.compiler.cc import traced
from passlab.compiler.gc import collectors
from passlab.compiler.llvm.tools import Task, shown
from passlab.compiler.target import runtime as target
from passlab.model.axes import Settings
from passlab.model.request import UserCollector
from passlab.support import cache
from passlab.support.cache import reads

FOLDER = Path(__file__).parent

_TARGET = os.path.relpath(target.FOLDER, FOLDER)
_SHARED = ("start.c", "options.c", "stats.c", "switch_stack.S")
_STACK_SCANNERS = {
    "late": ("stacks/late.c",),
    "shadow-stack": ("stacks/shadow_stack.c",),
    "statepoint": ("stacks/stack_maps.c", "stacks/return_barrier.S"),
}
_RUNTIME, _COLLECTOR = "runtime", "collector"
USERS = f"{_COLLECTOR}-own-"  # starts the names of the objects of a user's collector
_FLAGS = (
    *("-O2", "-std=gnu11", "-D_GNU_SOURCE", "-fno-strict-aliasing", "-Wall", "-Wextra"),
    *("-fno-pie", "-ffunction-sections", "-fdata-sections"),
)


def is_asked_for(symbols: Iterable[str]) -> bool:
    return any(name.startswith("passlab_") for name in symbols)


def link_arguments(
    settings: Settings, language: Sequence[str] = (), users: UserCollector | None = None
) -> list[str]:
    """The objects and linker flags of a program's runtime, with the sources of its `language`.
    `users` is the collector whose shape the settings have."""
    collector = collectors.target(settings)
    flags = [*_FLAGS, *(["-Werror"] if os.environ.get("CI") else [])]
    own = list(collector.sources)
    if not collector.conservative:
        own += ["stacks/frames.c", *_STACK_SCANNERS[settings["rooting"]]]
        if settings["rooting"] == "statepoint":
            flags.append("-fno-omit-frame-pointer")
    jobs = [(_RUNTIME, source, flags) for source in _sources([*_SHARED, *language])]
    jobs += [(_COLLECTOR, source, flags + collector.compile_flags()) for source in _sources(own)]
    with reads.recording(), ThreadPoolExecutor(os.cpu_count()) as pool:
        reads.state(reads.variable("CC"))
        compiler = os.environ.get("CC") or "cc"
        reads.state(reads.compiler(compiler))  # once, and not in each thread
        headers = _sources(["**/*.h"])
        objects = list(pool.map(lambda job: _compile(compiler, job, headers), jobs))
        if users:
            general = [flag for flag in flags if not flag.startswith("-W")]
            objects += (_compile_users(compiler, users, file, general) for file in users.sources)
    libraries = _libraries(users) if users else collector.link_flags()
    return [*map(str, objects), *libraries, "-lm", "-Wl,--gc-sections"]


def part_of(file: Path) -> str:
    """Whether one of those objects is of the collector, with its scanning of roots, or the rest."""
    return file.name.partition("-")[0]


def _libraries(users: UserCollector) -> list[str]:
    words = ((word[:2], word[2:]) if word[:2] == "-L" else ("", word) for word in users.libraries)
    return [
        path if not flag and path[0] == "-" else f"{flag}{users.folder / path}"
        for flag, path in words
    ]


def _compile_users(compiler: str, users: UserCollector, source: Path, flags: list[str]) -> Path:
    command = [*shlex.split(compiler), *flags, traced.INCLUDE_RUNTIME, *users.flags, "-c"]
    name, task = f"{USERS}{source.stem}.o", Task("collector", shown(source))
    typed = os.path.relpath(source, users.folder)

    def produce(out: Path) -> list[reads.Read]:
        return traced.compile(command, typed, out / name, task, users.folder).reads()

    tool = [reads.state(reads.compiler(compiler)), cache.code_digest(traced.__name__)]
    key = [command, typed, str(users.folder), reads.content(source), tool]
    return cache.traced("runtime", key, produce) / name


def _sources(patterns: list[str]) -> list[Path]:
    both = (place + pattern for pattern in patterns for place in ("", f"{_TARGET}/"))
    found = (source for pattern in both for source in sorted(FOLDER.glob(pattern)))
    return [source.relative_to(FOLDER) for source in found if not source.name.startswith(".")]


def _compile(compiler: str, job: tuple[str, Path, list[str]], included: list[Path]) -> Path:
    """Our own files are in the key by their content, and not among the reads by their place, so
    two copies of passlab share an object. It is compiled again if it reads more than `included`."""
    part, source, flags = job
    name = f"{part}-" + "-".join(source.with_suffix(".o").parts).lstrip(".-")
    command = [*shlex.split(compiler), *flags, "-I.", f"-I{_TARGET}", "-c"]
    task = Task("runtime", str(FOLDER / source))

    def produce(out: Path) -> list[reads.Read]:
        trace = traced.compile(command, str(source), out / name, task, FOLDER)
        own = {os.path.normpath(file) for file in trace.files if not file.is_absolute()}
        (out / "own.json").write_text(json.dumps(sorted(own)))
        return trace.reads(but=FOLDER)

    known = {str(file): reads.content(FOLDER / file) for file in (source, *included)}
    tool = [reads.state(reads.compiler(compiler)), cache.code_digest(traced.__name__)]
    entry = cache.traced("runtime", [command, name, known, tool], produce)
    own = (Path(file) for file in json.loads((entry / "own.json").read_text()) if file not in known)
    if more := [file for file in own if (FOLDER / file).is_file()]:
        return _compile(compiler, job, included + more)
    return entry / name
