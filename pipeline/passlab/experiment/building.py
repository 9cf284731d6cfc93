"""Build one recipe into a folder that needs nothing from the cache afterwards.

A build that fails is a record too, so that it stops no other program.
"""

import gzip
import json
import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from passlab.compiler.frontends.languages import all_files
from passlab.compiler.frontends.ocaml import dune, install
from passlab.compiler.linker import elf
from passlab.compiler.llvm.backend import select
from passlab.compiler.stages import functions, pipeline
from passlab.compiler.stages.executable import sizes
from passlab.experiment import named, training, workloads
from passlab.experiment.peers import ocamlopt, ordinary_c
from passlab.experiment.recipe import Recipe
from passlab.model import axes
from passlab.model.cells import (
    EXECUTABLE,
    LINKABLE,
    OPTIMISED,
    TWIN,
    WORKING_COPY,
    BuildFailure,
    Built,
)
from passlab.model.rebuilds import COMMAND, Origin
from passlab.results.writer import store_ir, store_slots
from passlab.support import activity, cache, toolchains
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError
from passlab.support.files import read_text
from passlab.support.process import run_tool

_VERSIONED = {"ocaml": "ocamlopt", "flambda": "ocamlopt", "llvm": "llc", "clang": "clang"}


class BuildJob(BaseModel):
    recipe: Recipe
    fingerprint: str


def fingerprint(recipe: Recipe) -> str:
    """A digest of what `build` is asked for. Its tools tell the rest, as the reads of the build."""
    code = cache.code_digest(__name__)
    if recipe.request:
        size, program = recipe.trained_on, recipe.program
        run = size and [workloads.source_digest(program, size), program.workload(size).exit_status]
        return cache.digest([code, pipeline.fingerprint(recipe.request), run])
    return cache.digest([code, recipe.builder, str(recipe.program.folder), _given(recipe)])


def _given(recipe: Recipe) -> object:
    """What another's build is made from, wherever it lies."""
    program, bench = recipe.program, recipe.program.bench
    sources = program.sources if bench.run else all_files(program.sources)
    files = [workloads.described(program, path) for path in (*sources, *program.tools)]
    if recipe.builder == "ocamlopt":
        return [files, recipe.flags, program.libraries, bench.executable, recipe.toolchain]
    copied = [program.contents.shape(), program.archive and program.archive.name]
    return [files, copied, bench.build, bench.run, bench.executable, bench.env, recipe.settings]


def toolchains_needed(recipe: Recipe) -> list[str]:
    if recipe.request:
        return pipeline.toolchains_needed(recipe.request)
    if recipe.builder != "ocamlopt":
        return []
    return [recipe.toolchain, *(["dune"] if dune.project_of(recipe.program.sources) else [])]


def threads(recipe: Recipe) -> int:
    """The most cores that its build can use: clang takes a file on each."""
    return len(recipe.program.sources) if recipe.program.reference == "ordinary" else 1


def build(recipe: Recipe, folder: Path) -> Built:
    """Fill `folder` with all that is needed to run the recipe's program."""
    builders = {
        "passlab": _with_passlab,
        "ordinary": _with_clang,
        "ocamlopt": _with_ocamlopt,
        "command": _with_command,
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with reads.recording() as seen:
            built = builders[recipe.builder](recipe, folder)
            reads.check_unchanged()
        made = [reads.tree_digest(folder / name) for name in (EXECUTABLE, LINKABLE, WORKING_COPY)]
        built.identity = cache.digest([built.digest, made, list(built.live.values())])
        built.read = [file for file in seen.stamps if reads.file(file) in seen.states]
        return built
    except PasslabError as error:
        error.command = error.command or recipe.build_command()
        return failed(error)
    except OSError as error:
        return Built(failure=BuildFailure(cause=str(error)))


def failed(error: PasslabError) -> Built:
    return Built(failure=BuildFailure(cause=error.cause, stage=error.stage, command=error.command))


def _with_passlab(recipe: Recipe, folder: Path) -> Built:
    made = pipeline.build(training.request_of(recipe))
    shutil.copy(made.executable, folder / EXECUTABLE)
    shutil.copytree(made.linkable, folder / LINKABLE, dirs_exist_ok=True)
    if made.twin:
        shutil.copy(made.twin, folder / TWIN)
    texts = {name: [*map(read_text, files)] for name, files in made.optimised.items()}
    (folder / OPTIMISED).write_bytes(gzip.compress(json.dumps(texts).encode(), 1, mtime=0))
    return Built(
        digest=cache.file_digest(made.executable),
        metrics=made.metrics,
        functions=made.functions,
        symbols=dict(made.symbols),
        tools=_tools(recipe),
        origins=made.origins,
        marked=bool(recipe.request and recipe.request.marked),
        parts=made.parts,
        passes=made.passes,
        live=reads.of_files(made.libraries),
        ir=store_ir(folder, made.ir["expand"]) if "expand" in made.ir else None,
        slots=store_slots(folder, made.slots) if made.slots else None,
    )


def _with_clang(recipe: Recipe, folder: Path) -> Built:
    assert recipe.request
    made = ordinary_c.build(recipe.request)
    shutil.copy(made.executable, folder / EXECUTABLE)
    digest = cache.file_digest(folder / EXECUTABLE)
    return Built(digest=digest, live=reads.of_files(made.libraries))


def _with_ocamlopt(recipe: Recipe, folder: Path) -> Built:
    program, toolchain = recipe.program, recipe.toolchain
    flags = ocamlopt.all_flags(recipe.flags, toolchain)
    reference = ocamlopt.build_with_ocamlopt(
        program.sources, flags, program.libraries, program.bench.executable, toolchain
    )
    shutil.copy(reference.executable, folder / EXECUTABLE)
    return Built(
        digest=cache.file_digest(reference.executable),
        metrics=dict(sizes(reference.executable)),
        functions=ocamlopt.functions(reference),
        parts=ocamlopt.parts(reference),
        tools=_tools(recipe),
        peers={recipe.builder: install.configuration(toolchain) | {"flags": shlex.join(flags)}},
    )


def _with_command(recipe: Recipe, folder: Path) -> Built:
    program, copy = recipe.program, folder / WORKING_COPY
    tools = [reads.state(read) for read in named.tools(recipe)]
    given = _given(recipe)
    program.copy_to(copy)
    files = named.files(named.words_of(recipe, program.bench.build), recipe.home)
    with reads.unless_written(files if program.bench.build else []) as read:
        if program.bench.build:
            activity.now("its own build command")
            argv = recipe.build_argv()
            run_tool(argv, stage="build", subject=program.name, cwd=copy, env=recipe.environment)
    digest = cache.digest([given, tools, list(read.values())])
    # Any of its files may be a build script, so each counts as a tool.
    origins = {COMMAND: Origin(tools=digest)} if program.bench.build else {}
    built = Built(digest=digest, live=reads.of_files(named.read_in_place(recipe)), origins=origins)
    if executable := _executable(recipe, copy):
        built.functions = functions.of_executable(executable)
        built.executable = str(
            executable.relative_to(folder) if executable.is_relative_to(folder) else executable
        )
        built.metrics = {**sizes(executable)}
        built.metrics |= {"functions": len(built.functions)} if built.functions else {}
    return built


def _executable(recipe: Recipe, copy: Path) -> Path | None:
    """The one that `executable` names, or else the one that `build` made and `run` starts with."""
    bench = recipe.program.bench
    if bench.executable:
        file = copy / recipe.expand(bench.executable, quote=str)
        if not elf.is_elf(file):
            why = "is not an ELF file" if file.exists() else "is not there after the build"
            raise PasslabError(
                f"its `executable`, {os.path.relpath(file, copy)}, {why}", stage="build"
            )
        if not file.resolve().is_relative_to(copy.resolve()):
            reads.content(file)
        return file
    word = workloads.first_word(recipe.expand(bench.run))
    is_plain = bench.build and re.fullmatch(r"[\w.+-]+(?:/[\w.+-]+)+", word)
    if not (is_plain and (copy / word).resolve().is_relative_to(copy.resolve())):
        return None
    inputs = (path for one in recipe.program.workloads.values() for path in one.inputs)
    if not (copy / word).exists() and Path(word).name not in {path.name for path in inputs}:
        raise PasslabError(f"`run` starts with {word}, which `build` did not make", stage="build")
    return copy / word if elf.is_elf(copy / word) else None


def _tools(recipe: Recipe) -> dict[str, str]:
    """The version of each tool that the recipe used, and under "NAME build" which build it is."""
    programs = {"cc": ["cc"]}
    if (chosen := os.environ.get("CC")) and recipe.request:
        programs["CC"] = shlex.split(chosen)
    builds = {n: reads.state(reads.compiler(shlex.join(argv)))[:12] for n, argv in programs.items()}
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
