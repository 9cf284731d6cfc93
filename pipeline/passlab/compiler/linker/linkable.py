"""A folder from which a program can be linked again, with its functions in any order.

The folder holds objects and `link.json`, and names nothing else of passlab's, so it can be copied
to another machine or linked by another version. The linker drops only unused parts of libraries:
all that the program's own object defines is kept, so its size shows what internalize preserved.
"""

import json
import random
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NotRequired, TypedDict

from passlab.compiler.cc import traced
from passlab.compiler.linker.link_line import LinkLine
from passlab.compiler.linker.objects import code_sections
from passlab.compiler.llvm.tools import Task
from passlab.support.cache.reads import Read
from passlab.support.errors import PasslabError
from passlab.support.files import read_text, replacing
from passlab.support.process import run_tool

FORMAT = 2  # adds `folder`; a recipe without one says 1, so that older versions can link it
RECIPE = "link.json"
PROGRAM = "program.o"

_NATURAL_ORDER = "natural.ld"
_STACK_MAPS = (
    ".llvm_stackmaps : ALIGN(8) { PROVIDE(passlab_stackmaps_start = .); "
    "KEEP(*(.llvm_stackmaps)) PROVIDE(passlab_stackmaps_end = .); }"
)


class _Recipe(TypedDict):
    format: int
    inputs: list[str]
    flags: list[str]
    code: list[str]
    keep: list[str]
    folder: NotRequired[str]
    copies: NotRequired[list[str]]


def assemble(
    folder: Path, program: Path, sections: Sequence[str], exported: Sequence[str], others: LinkLine
) -> None:
    """Fill `folder` with the `program` object, whose code is in `sections`, and its libraries."""
    shutil.copyfile(program, folder / PROGRAM)
    inputs, copies = [PROGRAM], [PROGRAM]
    within = "*/" if others.folder else ""
    code = [f"KEEP({within}{PROGRAM}({section}))" for section in sections]
    for word in others.words:
        if isinstance(word, Path):
            name = f"input{len(copies)}-{re.sub(r'[^A-Za-z0-9_.]', '_', word.name)}"
            shutil.copyfile(word, folder / name)
            copies.append(name)
            code += [f"{within}{name}({section})" for section in code_sections(word)]
        inputs.append(copies[-1] if isinstance(word, Path) else word)
    recipe: _Recipe = {
        "format": 1,
        "inputs": inputs,
        "flags": [],
        "code": code,
        "keep": [name for name in exported if '"' not in name],
    }
    if others.folder:
        recipe.update({"format": FORMAT, "folder": str(others.folder), "copies": copies})
    (folder / RECIPE).write_text(json.dumps(recipe))
    (folder / _NATURAL_ORDER).write_text(_script(recipe), encoding="utf-8")


def relink(linkable: Path, seed: int, output: Path) -> None:
    """Link `Build.linkable`, or a copy of it, with its functions in the order `seed` picks."""
    recipe = _recipe(linkable)
    random.Random(seed).shuffle(recipe["code"])
    with (
        NamedTemporaryFile("w", encoding="utf-8", prefix="passlab-", suffix=".ld") as script,
        replacing(output.absolute()) as scratch,
    ):
        script.write(_script(recipe))
        script.flush()
        words, cwd = _command(recipe, linkable.absolute(), script.name)
        run_tool(["cc", *words, "-o", scratch], stage="relink", subject=linkable, cwd=cwd)


def link(linkable: Path, output: Path, task: Task) -> list[Read]:
    """Link with the functions in their natural order. Gives what was read outside `linkable`."""
    words, cwd = _command(_recipe(linkable), linkable, str(linkable / _NATURAL_ORDER))
    return traced.link(words, output, task, cwd).reads(but=linkable)


def line(inputs: Sequence[str]) -> list[str]:
    """The arguments with which `cc` links these files and flags, in whatever order they come."""
    return [
        *("-no-pie", "-fno-use-linker-plugin", "-Wl,--gc-sections"),
        *("-Wl,--start-group", *inputs, "-Wl,--end-group", "-Wl,--as-needed", "-lm"),
    ]


def _recipe(linkable: Path) -> _Recipe:
    recipe: _Recipe = json.loads(read_text(linkable / RECIPE))
    if recipe["format"] > FORMAT:
        raise PasslabError(f"{linkable} was built by a newer passlab (format {recipe['format']})")
    return recipe


def _script(recipe: _Recipe) -> str:
    lines = [
        *(f'EXTERN("{name}")' for name in recipe["keep"]),
        "SECTIONS { .text.ordered : {",
        *recipe["code"],
        "} } INSERT BEFORE .text;",
        f"SECTIONS {{ {_STACK_MAPS} }} INSERT AFTER .rodata;\n",
    ]
    return "\n".join(lines)


def _command(recipe: _Recipe, linkable: Path, script: str) -> tuple[list[str], Path]:
    """The arguments of `cc`, and the folder from which its relative paths start."""
    copies = {name: str(linkable / name) for name in recipe.get("copies", ())}
    inputs = [copies.get(word, word) for word in (*recipe["inputs"], *recipe["flags"])]
    return ["-T", script, *line(inputs)], Path(recipe.get("folder", linkable))
