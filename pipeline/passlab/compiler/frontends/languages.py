"""The one table of languages, and what follows from a program's. Nothing here runs or fetches a
tool."""

from collections.abc import Sequence
from pathlib import Path

from passlab.compiler.cc import flags
from passlab.compiler.frontends import ir
from passlab.compiler.frontends.c import frontend as c
from passlab.compiler.frontends.ocaml import dune, needs
from passlab.compiler.frontends.ocaml import frontend as ocaml
from passlab.compiler.frontends.ocaml.emit import linking
from passlab.compiler.frontends.protocol import Language
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.support.errors import PasslabError

LANGUAGES = (
    Language(
        "ocaml",
        "OCaml",
        (".ml", ".mli", ".mll", ".mly"),
        ocaml.translate,
        interfaces=(".mli",),
        features=(axes.DIALECT,),
        toolchains=ocaml.toolchains,
        join=linking.link,
        for_stubs=ocaml.for_stubs,
        runtime=needs.RUNTIME,
        flags="own",
        reference="ocamlopt",
    ),
    Language(
        "c",
        "C",
        (".c",),
        c.translate,
        toolchains=c.toolchains,
        loose_calls=True,
        flags="c",
        reference="ordinary",
    ),
    Language(
        "c++",
        "C++",
        flags.CXX_SUFFIXES,
        c.translate,
        mixes_with=("c",),
        toolchains=c.toolchains,
        loose_calls=True,
        flags="c",
        reference="ordinary",
    ),
    Language(
        "ir",
        "LLVM IR",
        (".ll", ".bc"),
        ir.translate,
        mixes_with=("c", "c++"),
        features=(axes.DIALECT, axes.GENERIC_CALLS),
        lacks=ir.lacks,
        check=ir.check,
    ),
)
EXTERNAL = Language("external", "a program with commands of its own")

_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}
_ASSEMBLY_SUFFIX = ".s"
_FOREIGN_SUFFIXES = (
    *(".cppm", ".i", ".ii", ".m", ".mm", ".cu"),
    *(".asm", ".nasm", ".sx", ".f", ".for", ".f90", ".f95", ".f03", ".f08", ".rs", ".go", ".zig"),
)


def named(name: str) -> Language:
    return {language.name: language for language in (*LANGUAGES, EXTERNAL)}[name]


def is_source(file: Path) -> bool:
    """`of_file` refuses those that passlab cannot build, so that none is skipped."""
    return file.suffix.lower() in (*_BY_SUFFIX, _ASSEMBLY_SUFFIX, *_FOREIGN_SUFFIXES)


def of_file(source: Path) -> Language:
    if source.name in dune.ROOTS:
        return named("ocaml")
    if source.name == "dune":
        raise PasslabError(f"{source}: {dune.advice(source.parent)}")
    if language := _BY_SUFFIX.get(source.suffix.lower()):
        return language
    if not is_source(source):
        raise PasslabError(
            f"{source}: the name of a source must end in one of {', '.join(_BY_SUFFIX)}"
        )
    if source.suffix.lower() == _ASSEMBLY_SUFFIX:
        why = "assembly goes through no pass, so name it under `libraries`"
    else:
        *others, last = (language.title for language in LANGUAGES)
        why = (
            f"passlab builds only {', '.join(others)} and {last}. Compile this file yourself, name "
            "its object under `libraries`, and list the others under `sources`"
        )
    leave_out = "If it is no part of the program, name it under `exclude`"
    raise PasslabError(f"{source}: {why}. {leave_out}")


def apart_from_stubs(files: Sequence[Path]) -> tuple[tuple[Path, ...], tuple[str, ...]]:
    """The sources among `files`, and the libraries: C stubs go through no pass."""
    used = (_BY_SUFFIX.get(file.suffix.lower()) for file in files)
    takes_stubs = any(language and language.for_stubs for language in used)
    stubs = [file for file in files if takes_stubs and file.suffix == ".c"]
    return tuple(file for file in files if file not in stubs), tuple(map(str, stubs))


def all_files(sources: Sequence[Path]) -> Sequence[Path]:
    """The files that these sources stand for."""
    project = dune.project_of(sources[:1]) if len(sources) == 1 else None
    return dune.files_of(project) if project else sources


def parts(sources: Sequence[Path]) -> dict[Language, list[Path]]:
    """The sources in each language, in the order of the table."""
    found = {row: [source for source in sources if of_file(source) is row] for row in LANGUAGES}
    return {language: files for language, files in found.items() if files}


def language_of(sources: Sequence[Path]) -> Language:
    """That of the whole program: the one with which all its others may be mixed."""
    if all(source.suffix.lower() in of_file(source).interfaces for source in sources):
        code = [suffix for suffix, row in _BY_SUFFIX.items() if suffix not in row.interfaces]
        raise PasslabError(f"nothing to build: give a file that ends in one of {', '.join(code)}")
    used = parts(sources)
    for language in used:
        if all(other is language or other.name in language.mixes_with for other in used):
            return language
    first, *others = used
    other = next(other for other in others if other.name not in first.mixes_with)
    raise PasslabError(f"{used[other][0]}: {other.title} cannot be mixed with {first.title}")


def features(sources: Sequence[Path], runtime: str = "passlab") -> frozenset[str]:
    """All that an axis's row may name, of a program made of these sources."""
    found = {language_of(sources).name}
    for language, files in parts(sources).items():
        found |= {language.name, *language.features}.difference(language.lacks(files))
    if axes.DIALECT in found and runtime == "passlab":
        found.add(axes.OUR_COLLECTOR)
    if all(language.flags == "c" for language in parts(sources)):
        found.add(axes.ONLY_CLANG)
    return frozenset(found)


def applicable_axes(sources: Sequence[Path], runtime: str = "passlab") -> frozenset[str]:
    """The axes that can affect a program made of these sources."""
    found = features(sources, runtime)
    return frozenset(name for name, axis in axes.AXES.items() if axis.applies_to(found))


def cc_flags(request: BuildRequest) -> flags.Flags:
    """The request's flags for a C compiler and for the linker."""
    takers = {language.flags for language in parts(request.sources)}
    return flags.of(request, is_source, has_c="c" in takers, are_own="own" in takers)
