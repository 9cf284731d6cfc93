"""The functions in an object or executable, by its own table of symbols."""

import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from passlab.compiler.linker import elf
from passlab.support.process import run_tool

_SYMBOL = struct.Struct("<IBxHQQ")
_FUNCTION, _FILE = 2, 4


class Function(NamedTuple):
    """Only a local one has a `file`, the last name of its source. Aliases share their `place`."""

    name: str
    file: str
    size: int
    place: tuple[int, int]


def functions(binary: Path) -> list[Function]:
    """A stripped file has none."""
    data, found, file = binary.read_bytes(), [], ""
    sections = elf.sections(data)
    for table in (section for section in sections if section.kind == elf.SYMTAB):
        names = sections[table.link].offset
        rows = _SYMBOL.iter_unpack(data[table.offset : table.offset + table.size])
        for number, (at, info, section, address, size) in enumerate(rows):
            if (kind := info & 0xF) in (_FUNCTION, _FILE):
                name = data[names + at : data.index(0, names + at)].decode(errors="replace")
                file = name if kind == _FILE else file
                if kind == _FUNCTION and section and size:
                    is_local = number < table.info
                    found.append(Function(name, file * is_local, size, (section, address)))
    return found


def labels(found: Sequence[Function]) -> list[str]:
    """Their names, but `NAME@FILE` for a local one whose name is not the only one."""
    uses, taken, labelled = Counter(one.name for one in found), Counter[str](), []
    for one in found:
        label = f"{one.name}@{one.file}" if one.file and uses[one.name] > 1 else one.name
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
