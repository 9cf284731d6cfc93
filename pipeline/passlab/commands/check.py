"""`passlab check`: prove that late-stage IR keeps its objects alive."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from passlab.compiler.gc.checker import check
from passlab.compiler.ir.source import read_ir
from passlab.support.errors import Finding

_NO_FRAMES = (
    "\nA file without julia.new_gc_frame was never placed, or is already lowered, which hides its "
    "roots from the checker. Check the output of `passlab roots --stage late`."
)


def command(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="IN...", help="Late-stage .ll files, from passlab or from Julia."),
    ],
) -> None:
    """Prove that every object used after a safepoint is rooted at it, or say which is not."""
    gc.set_threshold(100_000)  # Reading IR makes millions of objects and little garbage.
    unsound, frameless = 0, False
    for path in inputs:
        text = read_ir(path)
        violations = check(text, str(path))
        frameless |= bool(violations) and "@julia.new_gc_frame" not in text
        unsound += bool(violations)
        for violation in violations:
            print(violation)
    files = f"{len(inputs)} file{'s' * (len(inputs) != 1)}"
    if unsound:
        raise Finding(f"roots are unsound in {unsound} of {files}" + _NO_FRAMES * frameless)
    print(f"Roots are sound in {files}.")
