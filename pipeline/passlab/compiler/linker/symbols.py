"""The symbols of an object or executable, and among them its functions."""

import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from passlab.compiler.linker import elf
from passlab.support.process import run_tool

_SYMBOL = struct.Struct("<IBxHQQ")
_FUNCTION, _FILE = 2, 4
LOCAL, GLOBAL = 0, 1


class Symbol(NamedTuple):
    """One that is only used has no `section`."""

    name: str
    kind: int
    binding: int
    section: int
    address: int
    size: int


class Function(NamedTuple):
    """Only a local one has a `file`, the last name of its source. Aliases share their `place`."""

    name: str
    file: str
    size: int
    place: tuple[int, int]

    @property
    def key(self) -> str:
        return f"{self.name}@{self.file}" if self.file else self.name


def table(data: bytes, kind: int = elf.SYMTAB) -> Iterator[Symbol]:
    """A stripped file has only those of the kind DYNSYM."""
    sections = elf.sections(data)
    for found in (section for section in sections if section.kind == kind):
        names = sections[found.link].offset
        for at, info, *rest in _SYMBOL.iter_unpack(data[found.offset : found.offset + found.size]):
            name = data[names + at : data.index(0, names + at)].decode(errors="replace")
            yield Symbol(name, info & 0xF, info >> 4, *rest)


def functions(binary: Path, kind: int = elf.SYMTAB) -> list[Function]:
    found, file = [], ""
    for name, what, binding, section, address, size in table(binary.read_bytes(), kind):
        file = name if what == _FILE else file
        if what == _FUNCTION and section and size:
            found.append(Function(name, file * (binding == LOCAL), size, (section, address)))
    return found


def labels(found: Sequence[Function]) -> list[str]:
    """Their names, but `NAME@FILE` for a local one whose name is not the only one."""
    uses, taken, labelled = Counter(one.name for one in found), Counter[str](), []
    for one in found:
        label = one.key if uses[one.name] > 1 else one.name
        taken[label] += 1
        labelled.append(label if taken[label] == 1 else f"{label}.{taken[label]}")
    return labelled


def demangled(names: Iterable[str]) -> dict[str, str]:
    """Those of C++, as their source has them."""
    mangled = [
        name for name in names if name.startswith("_Z") and name.replace(".", "").isidentifier()
    ]
    if not mangled:
        return {}
    with NamedTemporaryFile("w", encoding="utf-8", prefix="passlab-") as listed:
        print(*mangled, file=listed, flush=True)
        printed = run_tool(["c++filt", f"@{listed.name}"], stage="result", subject="names").stdout
    return dict(zip(mangled, printed.splitlines(), strict=True))
