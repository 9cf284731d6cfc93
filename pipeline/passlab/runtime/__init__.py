"""Compiling the C runtime with the user's C compiler, one cached object for each file.

Every function has a section of its own, so a program's text holds only what it can reach.
"""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from passlab import cache, collectors
from passlab.axes import Settings
from passlab.cache import reads
from passlab.process import run_tool

FOLDER = Path(__file__).parent

_SHARED = ("start.c", "options.c", "stats.c", "switch_stack.S")
_STACK_SCANNERS = {
    "late": ("stacks/late.c",),
    "shadow-stack": ("stacks/shadow_stack.c",),
    "statepoint": ("stacks/stack_maps.c", "stacks/return_barrier.S"),
}
_FLAGS = (
    *("-O2", "-std=gnu11", "-D_GNU_SOURCE", "-fno-strict-aliasing", "-Wall", "-Wextra"),
    *("-fno-pie", "-ffunction-sections", "-fdata-sections"),
)


def link_arguments(settings: Settings, ocaml: bool) -> list[str]:
    """The objects and linker flags that give a program its runtime, with or without OCaml's."""
    collector = collectors.target(settings)
    flags = [*_FLAGS, *(["-Werror"] if os.environ.get("CI") else [])]
    own = list(collector.sources)
    if not collector.conservative:
        own += ["stacks/frames.c", *_STACK_SCANNERS[settings["rooting"]]]
        if settings["rooting"] == "statepoint":
            flags.append("-fno-omit-frame-pointer")
    jobs = [(source, flags) for source in _sources([*_SHARED, *["ocaml/*.c"] * ocaml])]
    jobs += [(source, flags + collector.compile_flags()) for source in _sources(own)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(lambda job: _compile(*job), jobs))
    return [*map(str, objects), *collector.link_flags(), "-lm", "-Wl,--gc-sections"]


def _sources(patterns: list[str]) -> list[Path]:
    return [source for pattern in patterns for source in sorted(FOLDER.glob(pattern))]


def _compile(source: Path, flags: list[str]) -> Path:
    compiler = os.environ.get("CC") or "cc"
    relative = source.relative_to(FOLDER)
    name = "runtime-" + "-".join(relative.with_suffix(".o").parts)

    def produce(folder: Path) -> None:
        argv = [
            *shlex.split(compiler),
            *flags,
            "-I.",
            "-c",
            str(relative),
            "-o",
            f"{folder}/{name}",
        ]
        run_tool(argv, stage="runtime", subject=source, cwd=FOLDER)

    key = [cache.code_digest(__name__), name, flags, reads.state(reads.compiler(compiler))]
    return cache.cached("runtime", key, produce) / name
