"""How a program is run at one of its sizes, and what it is given."""

import re
from dataclasses import replace
from pathlib import Path

from passlab.compiler.frontends.languages import all_files
from passlab.experiment.corpus import Program, input_name
from passlab.experiment.recipe import Recipe
from passlab.model import axes
from passlab.model.cells import EXECUTABLE, WORKING_COPY
from passlab.model.runs import Limits, RunSpec, Subject
from passlab.support import cache
from passlab.support.cache import reads

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&""", re.DOTALL)
_FIRST_WORD = re.compile(r"(?:\s*\w+=\S*)*\s*(\S*)")
_OF_THE_SHELL = re.compile(
    r"[.:[!{]|alias|break|cd|chdir|command|continue|echo|eval|exec|exit|export|false|getopts|hash"
    r"|jobs|kill|local|printf|pwd|read|readonly|return|set|shift|source|test|time|times|trap|true"
    r"|type|ulimit|umask|unalias|unset|wait|\d*[<>].*|"
)


def run_spec(program: Program, size: str) -> RunSpec:
    workload, bench = program.workload(size), program.bench
    inputs = {input_name(path, program.folder, program.archive): path for path in workload.inputs}
    return RunSpec(
        program=program.name,
        args=workload.args,
        stdin=workload.stdin,
        inputs={name: path for name, path in inputs.items() if not program.contents.holds(name)},
        expected_output=workload.expected if workload.expected.is_file() else None,
        expected_status=workload.exit_status,
        ignore_lines=bench.ignore_lines,
        ignore_files=bench.ignore_files,
        tolerance=bench.tolerance,
        metrics_file=bench.metrics,
        version=source_digest(program, size),
        limits=Limits(time_s=bench.time_limit_s, memory_bytes=bench.memory_limit_mb << 20),
    )


def source_digest(program: Program, size: str) -> str:
    """A digest of what the program is and is given, whoever builds it and wherever it lies."""
    workload = program.workload(size)
    files = [*all_files(program.sources), *workload.inputs, *filter(None, [workload.stdin])]
    given = [*(described(program, path) for path in files), *program.contents.shape()]
    given += [(program.archive.name,)] if program.archive else []
    return cache.digest([given, workload.args, program.bench.env, program.bench.run])


def described(program: Program, path: Path) -> tuple[str, ...]:
    """A file as a key covers it. One named by an absolute path has no place in the folder."""
    folder, state = program.folder, reads.content(path)
    name = str(path.relative_to(folder)) if path.is_relative_to(folder) else path.name
    return (name, state[:-1], "executable") if state.endswith("x") else (name, state)


def given(program: Program, size: str) -> dict[str, str]:
    workload = program.workload(size)
    return reads.of_files([*workload.inputs, *filter(None, [workload.stdin]), workload.expected])


def subject(
    recipe: Recipe,
    spec: RunSpec,
    heap: str = axes.AUTO,
    nursery: str = axes.AUTO,
    env: str = axes.NONE,
) -> Subject:
    """How to run the recipe's build, with paths that start in its folder."""
    environment = recipe.environment | axes.environment(env)
    if nursery != axes.AUTO:
        options = filter(None, [environment.get("PASSLAB_GC"), f"nursery={nursery}"])
        environment["PASSLAB_GC"] = ",".join(options)
    common = Subject(recipe.label, environment=environment, counters="none", spec=spec)
    if recipe.builder == "command":
        line = recipe.expand(recipe.program.bench.run)
        if any(workload.args for workload in recipe.program.workloads.values()):
            line += ' "$@"'
        return replace(
            common, command=("sh", "-ec", _without_shell(line), "sh"), cwd=Path(WORKING_COPY)
        )
    return replace(
        common,
        executable=Path(EXECUTABLE),
        counters="none" if recipe.builder == "ordinary" else recipe.builder,
        heap_multiple=None if heap == axes.AUTO or axes.size_bytes(heap) else float(heap),
        heap_bytes=axes.size_bytes(heap),
    )


def first_word(line: str) -> str:
    """The command that a line starts with, as far as that needs no shell to tell."""
    first = _FIRST_WORD.match(line)
    assert first
    return re.sub("['\"]", "", first[1])


def _without_shell(line: str) -> str:
    """One simple command takes the shell's place, or every program would be somebody's child."""
    bare = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), line).rstrip()
    first = _FIRST_WORD.match(bare)
    assert first
    if re.search(r"[;&|()`#\n]", bare) or _OF_THE_SHELL.fullmatch(first[1]):
        return line
    return f"{line[: first.start(1)]}exec {line[first.start(1) :]}"
