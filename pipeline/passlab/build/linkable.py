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
from typing import Any

from passlab.build.objects import code_sections
from passlab.errors import PasslabError
from passlab.files import read_text, replacing
from passlab.llvm import tools
from passlab.process import run_tool

FORMAT = 1
RECIPE = "link.json"
PROGRAM = "program.o"

_NATURAL_ORDER = "natural.ld"
_STACK_MAPS = (
    ".llvm_stackmaps : ALIGN(8) { PROVIDE(passlab_stackmaps_start = .); "
    "KEEP(*(.llvm_stackmaps)) PROVIDE(passlab_stackmaps_end = .); }"
)


def assemble(
    folder: Path,
    program: Path,
    sections: Sequence[str],
    exported: Sequence[str],
    files: Sequence[Path],
    flags: Sequence[str],
) -> None:
    """Fill `folder` with the `program` object, whose code is in `sections`, and its libraries."""
    shutil.copyfile(program, folder / PROGRAM)
    inputs = [PROGRAM]
    code = [f"KEEP({PROGRAM}({section}))" for section in sections]
    for number, file in enumerate(files, 1):
        name = f"input{number}-{re.sub(r'[^A-Za-z0-9_.]', '_', file.name)}"
        shutil.copyfile(file, folder / name)
        inputs.append(name)
        code += [f"{name}({section})" for section in code_sections(file)]
    recipe = {
        "format": FORMAT,
        "inputs": inputs,
        "flags": flags,
        "code": code,
        "keep": [name for name in exported if '"' not in name],
    }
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
        argv = _command(recipe, script.name, scratch)
        run_tool(argv, stage="relink", subject=linkable, cwd=linkable)


def link(linkable: Path, output: Path, task: tools.Task) -> None:
    """Link with the functions in their natural order."""
    argv = _command(_recipe(linkable), _NATURAL_ORDER, output)
    tools.run("the linker", argv, task, [output], cwd=linkable)


def _recipe(linkable: Path) -> dict[str, Any]:
    recipe: dict[str, Any] = json.loads(read_text(linkable / RECIPE))
    if recipe["format"] != FORMAT:
        raise PasslabError(f"{linkable} was built by a newer passlab (format {recipe['format']})")
    return recipe


def _script(recipe: dict[str, Any]) -> str:
    lines = [
        *(f'EXTERN("{name}")' for name in recipe["keep"]),
        "SECTIONS { .text.ordered : {",
        *recipe["code"],
        "} } INSERT BEFORE .text;",
        f"SECTIONS {{ {_STACK_MAPS} }} INSERT AFTER .rodata;\n",
    ]
    return "\n".join(lines)


def _command(recipe: dict[str, Any], script: str, output: Path) -> list[str]:
    return [
        *("cc", "-no-pie", "-fno-use-linker-plugin", "-Wl,--gc-sections", "-T", script),
        *("-Wl,--start-group", *recipe["inputs"], *recipe["flags"], "-Wl,--end-group"),
        *("-Wl,--as-needed", "-lm", "-o", str(output)),
    ]
