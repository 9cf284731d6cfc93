"""The section headers of a 64-bit ELF file. pyelftools is too slow for one section a function."""

import struct
from pathlib import Path
from typing import NamedTuple

SYMTAB, RELA, DYNAMIC, DYNSYM = 2, 4, 6, 11
ENTRY_POINT = 24  # its offset in the file

_MAGIC = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<IIQQQQIIQQ")
_IN_FIRST_HEADER = 0xFFFF  # for a number that the file's header has no room for


class Section(NamedTuple):
    name: str
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int


def is_elf(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(_MAGIC)) == _MAGIC


def sections(file: bytes) -> list[Section]:
    """In the order of their numbers. Any other kind of file has none."""
    if not file.startswith(_MAGIC):
        return []
    table, count, names = struct.unpack_from("<Q12xHH", file, 40)
    first = Section(*_HEADER.unpack_from(file, table)[:-1])
    rows = list(_HEADER.iter_unpack(file[table : table + (count or first.size) * _HEADER.size]))
    text = Section(*rows[first.link if names == _IN_FIRST_HEADER else names][:-1]).offset
    return [
        Section(file[text + name : file.index(0, text + name)].decode("latin-1"), *rest)
        for name, *rest, _ in rows
    ]
