"""Build one recipe into a folder that needs nothing from the cache afterwards.

A build that fails is a record too, so that it stops no other program.
"""

import errno
import os
import re
import shlex
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from passlab.compiler.llvm.backend import select
from passlab.compiler.stages import pipeline
from passlab.compiler.stages.executable import sizes
from passlab.experiment import own_commands
from passlab.experiment.own_commands import environment, expand
from passlab.experiment.peers import ordinary_c
from passlab.experiment.plan import Recipe
from passlab.model import axes, schema
from passlab.results.writer import store_ir
from passlab.support import cache, toolchains
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError
from passlab.support.process import run_tool

EXECUTABLE = "program"
LINKABLE = "linkable"
WORKING_COPY = "copy"
_VERSIONED = {"ocaml": "ocamlopt", "llvm": "llc", "clang": "clang"}


class Built(BaseModel):
    """What a build job leaves. `transient` marks a failure that is not the program's fault.

    `live` has the states of the files that running or relinking it reads where they lie, and
    `identity` covers those and all that was built. `peer` says how a peer was configured.
    """

    status: str = schema.OK
    log: str = ""
    transient: bool = False
    digest: str = ""
    metrics: dict[str, int | float] = {}
    functions: list[dict[str, Any]] = []
    symbols: dict[str, str] = {}
    ir: str | None = None
    tools: dict[str, str] = {}
    peer: dict[str, str] = {}
    live: dict[str, str] = {}
    identity: str = ""


def fingerprint(recipe: Recipe) -> str:
    """A digest of what `build` is asked for. Its tools tell the rest, as the reads of the build."""
    code = cache.code_digest(__name__)
    if recipe.request:
        return cache.digest([code, pipeline.fingerprint(recipe.request)])
    return cache.digest([code, recipe.builder, str(recipe.program.folder), _given(recipe)])


def _given(recipe: Recipe) -> object:
    """What another's build is made from, wherever it lies."""
    program, bench = recipe.program, recipe.program.bench
    files = [
        (os.path.relpath(path, program.folder), reads.content(path))
        if path.is_relative_to(program.folder)
        else (str(path), reads.content(path))
        for path in program.sources + program.tools
    ]
    if recipe.builder == "ocamlopt":
        return [files, bench.flags]
    return [files, program.contents.shape(), bench.build, bench.run, bench.env, recipe.settings]


def label(recipe: Recipe) -> str:
    """What tells this recipe from the program's others."""
    settings = ",".join(f"{axis}={value}" for axis, value in recipe.settings.items())
    if recipe.builder == "ordinary":
        return " ".join(filter(None, ["clang", settings]))
    return "ocamlopt" if recipe.builder == "ocamlopt" else settings or "default"


def toolchains_needed(recipe: Recipe) -> list[str]:
    if recipe.request:
        return pipeline.toolchains_needed(recipe.request)
    return ["ocaml"] if recipe.builder == "ocamlopt" else []


def build(recipe: Recipe, folder: Path) -> Built:
    """Fill `folder` with what `running.variant` needs to run the recipe's program."""
    builders = {
        "passlab": _with_passlab,
        "ordinary": _with_clang,
        "ocamlopt": _with_ocamlopt,
        "command": _with_command,
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with reads.recording():
            built = builders[recipe.builder](recipe, folder)
            reads.check_unchanged()
        made = [reads.tree_digest(folder / name) for name in (EXECUTABLE, LINKABLE, WORKING_COPY)]
        built.identity = cache.digest([built.digest, made, list(built.live.values())])
        return built
    except PasslabError as error:
        transient = isinstance(error, ToolError) and error.transient
        return Built(status=schema.BUILD_FAILED, log=str(error), transient=transient)
    except OSError as error:
        transient = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOMEM, None)
        return Built(status=schema.BUILD_FAILED, log=str(error), transient=transient)


def _with_passlab(recipe: Recipe, folder: Path) -> Built:
    assert recipe.request
    made = pipeline.build(recipe.request)
    shutil.copy(made.executable, folder / EXECUTABLE)
    shutil.copytree(made.linkable, folder / LINKABLE, dirs_exist_ok=True)
    return Built(
        digest=cache.file_digest(made.executable),
        metrics=made.metrics,
        functions=made.functions,
        symbols=dict(made.symbols),
        tools=_tools(recipe),
        live=_states(made.libraries),
        ir=store_ir(folder, made.ir["expand"]) if "expand" in made.ir else None,
    )


def _with_clang(recipe: Recipe, folder: Path) -> Built:
    assert recipe.request
    shutil.copy(ordinary_c.build(recipe.request), folder / EXECUTABLE)
    digest = cache.file_digest(folder / EXECUTABLE)
    return Built(digest=digest, live=_states(ordinary_c.libraries(recipe.request)))


def _with_ocamlopt(recipe: Recipe, folder: Path) -> Built:
    from passlab.compiler.frontends.ocaml.install import configuration
    from passlab.experiment.peers.ocamlopt import build_with_ocamlopt

    flags = recipe.program.bench.flags
    reference = build_with_ocamlopt(recipe.program.sources, flags)
    shutil.copy(reference.executable, folder / EXECUTABLE)
    frames = reference.frames
    return Built(
        digest=cache.file_digest(reference.executable),
        metrics=dict(sizes(reference.executable)),
        functions=[{"function": f, "stack_bytes": size} for f, size in frames.items()],
        tools=_tools(recipe),
        peer=configuration() | {"flags": shlex.join(flags)},
    )


def _with_command(recipe: Recipe, folder: Path) -> Built:
    program, copy = recipe.program, folder / WORKING_COPY
    tools = [reads.state(read) for read in own_commands.tools(recipe)]
    digest = cache.digest([_given(recipe), tools])
    program.contents.copy_to(program.folder, copy)
    if program.bench.build:
        argv = ["sh", "-ec", expand(program.bench.build, recipe)]
        run_tool(argv, stage="build", subject=program.name, cwd=copy, env=environment(recipe))
    return Built(digest=digest, live=_states(own_commands.read_in_place(recipe)))


def _states(files: Iterable[Path]) -> dict[str, str]:
    return {read: reads.state(read) for read in map(reads.file, files)}


def _tools(recipe: Recipe) -> dict[str, str]:
    """The version of each tool that the recipe used, and under "NAME build" which build it is."""
    programs = {"cc": ["cc"]}
    if (chosen := os.environ.get("CC")) and recipe.request:
        programs["CC"] = shlex.split(chosen)
    builds = {
        n: reads.state(reads.compiler(shlex.join(words)))[:12] for n, words in programs.items()
    }
    for name in toolchains_needed(recipe):
        builds[name] = toolchains.describe(name)
        if program := _VERSIONED.get(name.rstrip("0123456789")):
            programs[name] = [str(toolchains.prefix(name) / "bin" / program)]
    if recipe.request and "/" in (install := recipe.request.settings["llvm"]):
        name = recipe.settings["llvm"]
        programs[name] = [shutil.which("llc", path=f"{install}/bin:{install}") or ""]
        builds[name] = cache.digest(select(axes.resolve({"llvm": install})).identity)[:12]
    tools = {f"{name} build": build for name, build in builds.items()}
    for name, words in programs.items():
        with suppress(ToolError):  # a $CC that does not work matters only where it was used
            printed = run_tool([*words, "--version"], stage="version", subject=name).stdout
            tools[name] = found[0] if (found := re.search(r"\d+\.\d+\.\w+", printed)) else "unknown"
    return dict(sorted(tools.items()))


def build_command(recipe: Recipe) -> str:
    """A shell command that builds the recipe again, as ./program unless it has its own command."""
    program = recipe.program
    if recipe.builder == "command":
        return expand(program.bench.build or "", recipe)
    if recipe.builder == "ocamlopt":
        sources = shlex.join(map(_from_here, program.sources))
        flags = shlex.join(["ocamlopt", *program.bench.flags, "-I", _from_here(program.folder)])
        return f"{flags} $(ocamldep -sort {sources}) -o {EXECUTABLE}"
    settings = [word for item in recipe.settings.items() for word in ("--set", "=".join(item))]
    return shlex.join(["passlab", "build", _from_here(program.folder), "-o", EXECUTABLE, *settings])


def _from_here(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
