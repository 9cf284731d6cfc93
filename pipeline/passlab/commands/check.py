"""`passlab check`: prove that late-stage IR keeps its objects alive."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from passlab.errors import Finding
from passlab.files import read_text
from passlab.roots.checker import check


def command(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="IN...", help="Late-stage .ll files, from passlab or from Julia."),
    ],
) -> None:
    """Prove that every object used after a safepoint is rooted at it, or say which is not."""
    gc.set_threshold(100_000)  # Reading IR makes millions of objects and little garbage.
    unsound = 0
    for path in inputs:
        violations = check(read_text(path), str(path))
        unsound += bool(violations)
        for violation in violations:
            print(violation)
    files = f"{len(inputs)} file{'s' * (len(inputs) != 1)}"
    if unsound:
        raise Finding(f"roots are unsound in {unsound} of {files}")
    print(f"Roots are sound in {files}.")
