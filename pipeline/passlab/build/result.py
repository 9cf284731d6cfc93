"""What a build gives back. A metric that does not apply is absent, never zero."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Fate = Literal["kept", "internalized", "removed"]
FunctionRow = dict[str, str | int | None]


@dataclass(frozen=True)
class Build:
    """A finished build. Its paths point into the cache and must not be written to.

    executable  the program, with its functions in their natural order
    linkable    a folder that `relink` turns into the same program, wherever it is copied
    metrics     columns of the builds table
    functions   rows of the functions table, one for each function with machine code
    symbols     what became of each symbol that was visible before internalize
    ir          the IR after each stage that ran, in order
    """

    executable: Path
    linkable: Path
    metrics: dict[str, int | float]
    functions: list[FunctionRow]
    symbols: dict[str, Fate]
    ir: dict[str, Path]
