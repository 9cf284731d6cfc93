"""Build one recipe into a folder that needs nothing from the cache afterwards.

A build that fails is a record too, so that it stops no other program.
"""

import errno
import re
import shlex
import shutil
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from passlab import cache, stages, toolchains
from passlab.analysis import schema
from passlab.analysis.store import store_ir
from passlab.build.machine_steps import sizes
from passlab.errors import PasslabError, ToolError
from passlab.llvm.backend import toolchain_identity
from passlab.plan import Recipe
from passlab.process import run_tool

EXECUTABLE = "program"
LINKABLE = "linkable"
WORKING_COPY = "copy"
_VERSIONED = {"ocaml": "ocamlopt", "llvm": "llc", "clang": "clang"}


class Built(BaseModel):
    """What a build job leaves. `transient` marks a failure that another attempt may not have."""

    status: str = schema.OK
    log: str = ""
    transient: bool = False
    digest: str = ""
    metrics: dict[str, int | float] = {}
    functions: list[dict[str, Any]] = []
    symbols: dict[str, str] = {}
    ir: str | None = None
    tools: dict[str, str] = {}


def fingerprint(recipe: Recipe) -> str:
    """A digest of the sources, settings, code and tools that decide what `build` makes."""
    code = cache.code_digest("workflow/building.py")
    if recipe.request:
        return cache.digest([code, stages.fingerprint(recipe.request)])
    program = recipe.program
    sources = [(path.name, cache.file_digest(path)) for path in program.sources + program.tools]
    if recipe.builder == "ocamlopt":
        tools = [cache.code_digest("ocaml"), toolchain_identity("ocaml")]
        return cache.digest([code, sources, program.bench.flags, tools])
    return cache.digest([code, sources, program.bench.build, program.bench.env, recipe.settings])


def label(recipe: Recipe) -> str:
    """What tells this recipe from the program's others."""
    settings = ",".join(f"{axis}={value}" for axis, value in recipe.settings.items())
    return "ocamlopt" if recipe.builder == "ocamlopt" else settings or "default"


def toolchains_needed(recipe: Recipe) -> list[str]:
    if recipe.request:
        return stages.toolchains_needed(recipe.request)
    return ["ocaml"] if recipe.builder == "ocamlopt" else []


def build(recipe: Recipe, folder: Path) -> Built:
    """Fill `folder` with what `running.variant` needs to run the recipe's program."""
    builders = {"passlab": _with_passlab, "ocamlopt": _with_ocamlopt, "command": _with_command}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return builders[recipe.builder](recipe, folder)
    except PasslabError as error:
        transient = isinstance(error, ToolError) and error.transient
        return Built(status=schema.BUILD_FAILED, log=str(error), transient=transient)
    except OSError as error:
        transient = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOMEM, None)
        return Built(status=schema.BUILD_FAILED, log=str(error), transient=transient)


def _with_passlab(recipe: Recipe, folder: Path) -> Built:
    assert recipe.request
    made = stages.build(recipe.request)
    shutil.copy(made.executable, folder / EXECUTABLE)
    shutil.copytree(made.linkable, folder / LINKABLE, dirs_exist_ok=True)
    return Built(
        digest=cache.file_digest(made.executable),
        metrics=made.metrics,
        functions=made.functions,
        symbols=dict(made.symbols),
        tools=_tools(recipe),
        ir=store_ir(folder, made.ir["expand"]) if "expand" in made.ir else None,
    )


def _with_ocamlopt(recipe: Recipe, folder: Path) -> Built:
    from passlab.ocaml import build_with_ocamlopt

    reference = build_with_ocamlopt(recipe.program.sources, recipe.program.bench.flags)
    shutil.copy(reference.executable, folder / EXECUTABLE)
    frames = reference.frames
    return Built(
        digest=cache.file_digest(reference.executable),
        metrics=dict(sizes(reference.executable)),
        functions=[{"function": f, "stack_bytes": size} for f, size in frames.items()],
        tools=_tools(recipe),
    )


def _with_command(recipe: Recipe, folder: Path) -> Built:
    program, copy = recipe.program, folder / WORKING_COPY
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(program.folder, copy)
    if program.bench.build:
        argv = ["sh", "-ec", expand(program.bench.build, recipe)]
        run_tool(argv, stage="build", subject=program.name, cwd=copy, env=environment(recipe))
    return Built(digest=fingerprint(recipe))


def _tools(recipe: Recipe) -> dict[str, str]:
    """The version of the C compiler and of each toolchain that the recipe used."""
    programs = {"cc": "cc"}
    for name in toolchains_needed(recipe):
        if program := _VERSIONED.get(name.rstrip("0123456789")):
            programs[name] = str(toolchains.prefix(name) / "bin" / program)
    if recipe.request and "/" in (install := recipe.request.settings["llvm"]):
        programs[recipe.settings["llvm"]] = (
            shutil.which("llc", path=f"{install}/bin:{install}") or ""
        )
    versions = {}
    for name, program in programs.items():
        printed = run_tool([program, "--version"], stage="version", subject=name).stdout
        versions[name] = found[0] if (found := re.search(r"\d+\.\d+\.\w+", printed)) else "unknown"
    return versions


def expand(command: str, recipe: Recipe) -> str:
    """A `build` or `run` command with `{folder}` and each `{axis}` as one shell word."""
    words = {"folder": str(recipe.program.folder)} | recipe.settings

    def word(match: re.Match[str]) -> str:
        return shlex.quote(words[match[1]]) if match[1] in words else match[0]

    return re.sub(r"(?<!\$)\{(\w+)\}", word, command.strip())


def environment(recipe: Recipe) -> dict[str, str]:
    own = recipe.settings if recipe.builder == "command" else {}
    return recipe.program.bench.env | {f"PASSLAB_AXIS_{a.upper()}": v for a, v in own.items()}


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
