"""Refuses sources that make several executables, and says how to choose one."""

from collections.abc import Sequence
from pathlib import Path

from passlab.model.request import BuildRequest
from passlab.support.errors import PasslabError

_MOST_SHOWN = 6


def check(request: BuildRequest, defining: Sequence[Path]) -> None:
    """`defining` are the sources that define `main`, and not weakly."""
    if len(defining) < 2:
        return
    targets = [request.listed[s].target if s in request.listed else "" for s in defining]
    names = list(map(request.name_of, defining))
    # A target takes its other files with it.
    parts = [t if t and targets.count(t) == 1 else n for t, n in zip(targets, names, strict=True)]
    choices = [
        f"For {part}, write `exclude: [{', '.join(other for other in parts if other != part)}]`."
        for part in parts[:_MOST_SHOWN]
    ]
    covers = "`compile_commands` covers" if request.listed else "the sources make"
    first = f"{covers} {len(defining)} executables, and a program is one. Choose it in bench.yaml."
    raise PasslabError("\n".join([first, *choices, f"These each define main: {', '.join(names)}"]))
