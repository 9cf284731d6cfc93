"""A compilation database, read for a program's sources and the flags of each.

Only flags that shape the code are kept. The level and link-time optimisation are axes, and what
chooses outputs or warnings is passlab's own affair. A `-Wno-` stays, as it may allow an error.
"""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from passlab.compiler.cc import flags
from passlab.compiler.cc.flags import Flag
from passlab.model.request import Listed
from passlab.support.errors import PasslabError
from passlab.support.files import read_text

NAME = "compile_commands.json"
MAX_BYTES = 256 << 20

_DROPPED = re.compile(
    r"-[cS]|-o.*|-M.*|-Wp,-M.*|-W(?![ap],|no-).*|-w|-pedantic.*|-pipe|-save-temps.*|-O.*|-x.*"
    r"|-f(?:no-)?(?:lto|fat-lto-objects|use-linker-plugin|diagnostics-|color-|pch-|deps-).*"
    r"|-fmodules-ts|-fmodule-mapper=.*|-gsplit-dwarf|--(?:driver-mode=.*)?"
    r"|-include-pch .*|-Xclang -f(?:no-)?pch-.*"
)
# CMake hands clang a precompiled header in this way, and the header's text after it.
_PRECOMPILED = re.compile(r"-Xclang\0-include-pch\0-Xclang\0[^\0]*\0")
_OF_A_SHARED_LIBRARY = re.compile(r"-f(?:PIC|pic)|-D\w+_EXPORTS")
_CMAKE_TARGET = re.compile(r"CMakeFiles/([^/]+)\.dir/")


class _Entry(BaseModel):
    directory: str
    file: str
    arguments: list[str] = []
    command: str = ""
    output: str = ""


@dataclass(frozen=True)
class Compile:
    """One entry. Its `words` are read only if it is wanted: an excluded one may hold anything."""

    source: Path
    target: str
    folder: Path
    words: tuple[str, ...]


def read(path: Path) -> list[Compile]:
    """`path` is the file or its folder."""
    path = path / NAME if path.is_dir() else path
    if not path.is_file():
        raise PasslabError(
            f"there is no {path}. CMake writes it when given -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, "
            "Meson always does, and `bear -- make` records one for any build"
        )
    if path.stat().st_size > MAX_BYTES:
        raise PasslabError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        entries = TypeAdapter(list[_Entry]).validate_python(json.loads(read_text(path)))
    except json.JSONDecodeError as error:
        raise PasslabError(f"{path}:{error.lineno}: not JSON: {error.msg}") from None
    except RecursionError:
        raise PasslabError(f"{path}: nested too deeply for a compilation database") from None
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        place = "".join(
            f"entry {p + 1}: " if isinstance(p, int) else f"{p}: " for p in problem["loc"]
        )
        raise PasslabError(f"{path}: not a compilation database: {place}{problem['msg']}") from None
    found = (_compile(entry, path, number) for number, entry in enumerate(entries, 1))
    return [one for one in found if not any(word.endswith("-header") for word in one.words)]


def _compile(entry: _Entry, path: Path, number: int) -> Compile:
    try:
        words = entry.arguments or shlex.split(entry.command)
    except ValueError as error:
        raise PasslabError(f"{path}: entry {number}: command: {error}") from None
    if not words:
        raise PasslabError(f"{path}: entry {number} has neither `arguments` nor `command`")
    folder = path.parent / entry.directory
    output = entry.output or "".join(words[words.index("-o") + 1 :][:1] if "-o" in words else ())
    target = _CMAKE_TARGET.search(output)
    source = Path(os.path.realpath(folder / entry.file))
    return Compile(source, target[1] if target else "", folder, tuple(words))


def listed(entries: Iterable[Compile]) -> dict[Path, Listed]:
    """A file that is compiled both for a shared library and otherwise is taken as the latter."""
    ways: dict[Path, dict[tuple[str, ...], str]] = {}
    for entry in entries:
        if not entry.source.is_file():
            raise PasslabError(
                f"it lists {entry.source}, which does not exist. If the build generates that, "
                "build the project once; otherwise configure it again, or name it under `exclude`"
            )
        ways.setdefault(entry.source, {}).setdefault(tuple(_flags(entry)), entry.target)
    return {source: _one_way(source, own) for source, own in ways.items()}


def _one_way(source: Path, ways: dict[tuple[str, ...], str]) -> Listed:
    def marks(words: tuple[str, ...]) -> int:
        return sum(bool(_OF_A_SHARED_LIBRARY.fullmatch(word)) for word in words)

    fewest = min(map(marks, ways))
    chosen = {words: target for words, target in ways.items() if marks(words) == fewest}
    if len(chosen) > 1:
        targets = ", ".join(filter(None, chosen.values()))
        remedy = "Remove all but one of its entries from a copy of the file"
        if targets:
            remedy = f"Name all but one of the targets {targets} under `exclude`"
        raise PasslabError(
            f"it compiles {source} with {len(chosen)} sets of flags, so it covers several "
            f"executables or configurations. {remedy}"
        )
    [(words, target)] = chosen.items()
    return Listed(flags=words, target=target)


def _flags(entry: Compile) -> Iterator[str]:
    words = _PRECOMPILED.sub("", "\0".join(entry.words)).split("\0")
    for flag in flags.read(flags.DATABASE, words, entry.folder):
        spelt = " ".join(flag)
        if spelt.startswith("-x") and ("++" in spelt) != flags.is_cxx(entry.source):
            why = f"the name of {entry.source.name} says another language"
            raise flags.refusal(flags.DATABASE, flag, why)
        if spelt == "-Ofast":
            yield "-ffast-math"
        # Words that are no options are the compiler, what launches it, and the source.
        elif spelt[0] == "-" and not (_DROPPED.fullmatch(spelt) or flags.links(flag)):
            yield from anchored(flag, lambda path: [entry.folder / path])


def anchored(flag: Flag, places: Callable[[str], Sequence[Path]]) -> list[str]:
    """A flag that names a relative path, once for each of its `places` that exists."""
    named = flags.NAMES_A_PATH.fullmatch("\0".join(flag))
    if not named or Path(named[2]).is_absolute():
        return list(flag)
    found = [os.path.realpath(path) for path in places(named[2]) if path.exists()]
    return [word for path in found for word in f"{named[1]}{path}".split("\0")] or list(flag)
