"""A program's language, and which axes can affect it. Nothing here runs or fetches a tool."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from passlab.compiler.llvm import inputs, pointers
from passlab.compiler.llvm.tools import Task
from passlab.model.axes import AXES
from passlab.support.cache import reads
from passlab.support.errors import PasslabError

Language = Literal["ocaml", "c", "ir"]

OCAML_SUFFIXES = (".ml", ".mli", ".mll", ".mly")
_IR_SUFFIXES = (".ll", ".bc")
_ASSEMBLY_SUFFIXES = (".s",)
_FOREIGN_SUFFIXES = (
    *(".cc", ".cpp", ".cxx", ".c++", ".cp", ".cppm", ".i", ".ii", ".m", ".mm", ".cu"),
    *(".asm", ".nasm", ".sx", ".f", ".for", ".f90", ".f95", ".f03", ".f08", ".rs", ".go", ".zig"),
)
SOURCE_SUFFIXES = (*OCAML_SUFFIXES, ".c", *_IR_SUFFIXES, *_ASSEMBLY_SUFFIXES, *_FOREIGN_SUFFIXES)
"""In lower case. `language_of` refuses those that passlab cannot build, so none is skipped."""

_ANY_PROGRAM = frozenset({"internalize", "pointers", "llvm", "opt", "pass"})
_OCAML_ONLY = frozenset({"lift_constants", "closure_layout"})


@dataclass(frozen=True)
class Row:
    reference: Literal["ocamlopt", "ordinary"] | None


def named(name: str) -> Row:
    return {"ocaml": Row("ocamlopt"), "c": Row("ordinary")}.get(name, Row(None))


@dataclass(frozen=True)
class Glance:
    """What an IR file's text shows at once. Bitcode shows nothing, and so rules nothing out."""

    mode: pointers.Mode | None = None
    dialect: bool = True
    julia_calls: bool = True


@reads.by_stamp
def glance(file: Path) -> Glance:
    text = inputs.text_of(file, Task("frontend", str(file)))
    if text is None:
        return Glance()
    return Glance(pointers.mode_of(text), in_dialect(text), "@julia.call" in text)


def in_dialect(text: str) -> bool:
    """Whether IR text uses the GC dialect, and so needs roots."""
    return "addrspace(10)" in text or "@julia." in text


def is_c(source: Path) -> bool:
    return source.suffix.lower() == ".c"


def is_ir(source: Path) -> bool:
    return source.suffix.lower() in _IR_SUFFIXES


def is_source(file: Path) -> bool:
    return file.suffix.lower() in SOURCE_SUFFIXES


def _not_built(source: Path) -> str:
    leave_out = "If it is no part of the program, list the files that are under `sources`"
    if source.suffix.lower() in _ASSEMBLY_SUFFIXES:
        return f"assembly goes through no pass, so name it under `libraries`. {leave_out}"
    if is_source(source):
        return (
            "passlab builds only OCaml, C and LLVM IR. Compile this file yourself, name its "
            f"object under `libraries`, and list the others under `sources`. {leave_out}"
        )
    known = ", ".join((*OCAML_SUFFIXES, ".c", *_IR_SUFFIXES))
    return f"the name of a source must end in one of {known}"


def language_of(sources: Sequence[Path]) -> Language:
    others = [source for source in sources if not (is_c(source) or is_ir(source))]
    if sources and not others:
        return "ir" if any(map(is_ir, sources)) else "c"
    for source in others:
        if source.suffix.lower() not in OCAML_SUFFIXES:
            raise PasslabError(f"{source}: {_not_built(source)}")
    if foreign := [source for source in sources if source not in others]:
        raise PasslabError(f"{foreign[0]}: C and IR cannot be mixed with OCaml")
    if all(source.suffix.lower() == ".mli" for source in sources):
        raise PasslabError("nothing to build: give at least one .ml, .c, .ll or .bc file")
    return "ocaml"


def glances(sources: Sequence[Path]) -> dict[Path, Glance]:
    return {source: glance(source) for source in filter(is_ir, sources)}


def applicable_axes(sources: Sequence[Path], runtime: str = "passlab") -> frozenset[str]:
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
    if runtime == "own":
        unused |= {"collector", "heap", "rooting"}  # the last needs the collector's help
    return everything - _OCAML_ONLY - unused
