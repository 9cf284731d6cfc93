"""`passlab internalize`: one module in, and out again with only its linkages changed."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from passlab.compiler.llvm import inputs
from passlab.compiler.llvm.backend import select
from passlab.compiler.llvm.calls import check_calls
from passlab.compiler.llvm.internalize import internalize
from passlab.compiler.llvm.needed import needed_symbols
from passlab.compiler.llvm.patterns import glob_predicate
from passlab.compiler.llvm.tools import Task
from passlab.model import axes
from passlab.support.cycles import no_cycle_collection
from passlab.support.errors import failing_at
from passlab.support.files import write_atomic


def command(
    source: Annotated[Path, typer.Argument(metavar="IN", help="An .ll or .bc file.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="OUT", help="The .ll to write.")
    ],
    preserve: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Keep the symbols that match; may be repeated."),
    ] = None,
    llvm: Annotated[
        str, typer.Option(help="The LLVM that reads the input: llvmlite, a version or a path.")
    ] = "llvmlite",
) -> None:
    """Make a module's symbols internal, but for main, those preserved and those LLVM needs."""
    task = Task("internalize", str(source))
    backend = select(axes.resolve({"llvm": llvm}))
    matches = glob_predicate(preserve or ())
    again = failing_at(task.stage, "passlab", "internalize", source, "-o", output, "--llvm", llvm)
    with again, no_cycle_collection(), inputs.verified(source, backend, task) as text:
        module = inputs.parse(text, task)
        check_calls(module, str(task))
        needed = needed_symbols(module, text)
        internalize(module, lambda name: name in needed or matches(name))
        result = str(module)
        gc.freeze()  # the process is about to end, so nothing is worth collecting
    write_atomic(output, result)
