"""A program's language, and which axes can affect it. Nothing here runs or fetches a tool."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from passlab.axes import AXES
from passlab.build.stamps import by_stamp
from passlab.errors import PasslabError
from passlab.llvm import inputs, pointers
from passlab.llvm.tools import Task

Language = Literal["ocaml", "c", "ir"]

OCAML_SUFFIXES = frozenset({".ml", ".mli"})
IR_SUFFIXES = frozenset({".ll", ".bc"})
_SUFFIXES = OCAML_SUFFIXES | IR_SUFFIXES | {".c"}

_ANY_PROGRAM = frozenset({"internalize", "pointers", "llvm", "opt", "pass"})
_OCAML_ONLY = frozenset({"lift_constants", "closure_layout"})


@dataclass(frozen=True)
class Glance:
    """What an IR file's text shows at once. Bitcode shows nothing, and so rules nothing out."""

    mode: pointers.Mode | None = None
    dialect: bool = True
    julia_calls: bool = True


@by_stamp
def glance(file: Path) -> Glance:
    text = inputs.text_of(file, Task("frontend", str(file)))
    if text is None:
        return Glance()
    return Glance(pointers.mode_of(text), in_dialect(text), "@julia.call" in text)


def in_dialect(text: str) -> bool:
    """Whether IR text uses the GC dialect, and so needs roots."""
    return "addrspace(10)" in text or "@julia." in text


def language_of(sources: Sequence[Path]) -> Language:
    for source in sources:
        if source.suffix not in _SUFFIXES:
            raise PasslabError(f"{source}: a source must be an .ml, .mli, .c, .ll or .bc file")
    suffixes = {source.suffix for source in sources}
    if suffixes & OCAML_SUFFIXES:
        if foreign := suffixes - OCAML_SUFFIXES:
            raise PasslabError(f"OCaml cannot be mixed with {', '.join(sorted(foreign))} files")
        if ".ml" in suffixes:
            return "ocaml"
    elif suffixes:
        return "ir" if suffixes & IR_SUFFIXES else "c"
    raise PasslabError("nothing to build: give at least one .ml, .c, .ll or .bc file")


def glances(sources: Sequence[Path]) -> dict[Path, Glance]:
    return {source: glance(source) for source in sources if source.suffix in IR_SUFFIXES}


def applicable_axes(sources: Sequence[Path]) -> frozenset[str]:
    """The axes that can affect a program made of these sources."""
    everything = frozenset(AXES)
    if language_of(sources) == "ocaml":
        return everything - {"call_frames"}
    try:
        seen = list(glances(sources).values())
    except PasslabError:
        seen = [Glance()]  # its build will fail, and say why
    if not any(file.dialect for file in seen):
        return _ANY_PROGRAM
    unused = set() if any(file.julia_calls for file in seen) else {"call_frames"}
    return everything - _OCAML_ONLY - unused
