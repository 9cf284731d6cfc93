"""Moves the sections of code in a linked executable, and patches what refers to or from them.

The patches are learnt from the linker. Its relocations say where the fields are. A second link,
in which each section has moved by a distance of its own, says which section each field follows.
Nothing but the sections moves, because the room that they lie in has a fixed size.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from passlab.compiler import target
from passlab.compiler.linker import elf

Numbers = NDArray[np.int64]

_RELOCATION = np.dtype([("at", "<i8"), ("kind", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])
_TABLES = (elf.SYMTAB, elf.DYNSYM, elf.DYNAMIC, elf.RELA)
_UNWIND_INDEX, _UNWIND_HEADER_BYTES = ".eh_frame_hdr", 12
_STILL = -1  # in place of a section's number, for what never moves


class Unproven(Exception):
    """Only the linker can lay this program out."""


class Piece(NamedTuple):
    size: int
    alignment: int


class _Fields(NamedTuple):
    """Each grows by the distance that section `to` moves, less that of section `origin`."""

    width: int
    at: Numbers
    to: Numbers
    origin: Numbers


class Movable:
    """`natural` has the `pieces` in the order of their keys, in its section `room`. `relocations`
    is the same link with its relocations kept, and `spread` has a gap of one alignment before
    each piece."""

    def __init__(
        self,
        pieces: Mapping[int, Piece],
        room: str,
        natural: bytes,
        relocations: bytes,
        spread: bytes,
    ) -> None:
        self._image, self._pieces = natural, pieces
        self._sections = {section.name: section for section in elf.sections(natural)}
        if not pieces or len(natural) != len(spread):
            raise Unproven("the room for the code is not fixed")
        self._room = self._sections[room]
        self._starts = self._placed(pieces)
        self._fields = self._learnt(relocations, spread)
        if self._moved(self._placed(pieces, gaps=1)) != spread:
            raise Unproven("something that moves is not patched")

    def in_order(self, order: Iterable[int]) -> bytearray:
        return self._moved(self._placed(order))

    def prove(self, order: Iterable[int], linked: bytes) -> None:
        """The linker lists local symbols in the order of the code, so the tables of symbols, which
        end the file, are left out."""
        symbols = self._sections.get(".symtab")
        end = symbols.offset if symbols else None
        if self.in_order(order)[:end] != linked[:end]:
            raise Unproven("the linker gives other bytes")

    def _placed(self, order: Iterable[int], gaps: int = 0) -> dict[int, int]:
        """Where in the file each piece starts. What the linker dropped is passed over."""
        starts, address = {}, self._room.address
        to_file = self._room.offset - address
        for number in order:
            if piece := self._pieces.get(number):
                size, alignment = piece
                address += -address % alignment + gaps * alignment
                starts[number] = address + to_file
                address += size
        if address > self._room.address + self._room.size:
            raise Unproven("the code does not fit its room")
        return starts

    def _distances(self, starts: Mapping[int, int]) -> Numbers:
        return np.array([*(starts[number] - old for number, old in self._starts.items()), 0])

    def _moved(self, starts: Mapping[int, int]) -> bytearray:
        image, distances = bytearray(self._image), self._distances(starts)
        for width, at, to, origin in self._fields:
            _words(image, width)[at] += distances[to] - distances[origin]
        if index := self._sections.get(_UNWIND_INDEX):
            _sort_unwind_index(image, index)
        room, whole = self._room, memoryview(image)
        patched = whole[: room.offset + room.size].tobytes()
        whole[room.offset : room.offset + room.size] = bytes([target.TRAP]) * room.size
        for number, old in self._starts.items():
            new, size = starts[number], self._pieces[number].size
            whole[new : new + size] = patched[old : old + size]
        return image

    def _learnt(self, relocations: bytes, spread: bytes) -> list[_Fields]:
        distances = self._distances(self._placed(self._pieces, gaps=1))  # rising, then the 0
        starts, room = np.array([*self._starts.values()]), self._room
        fields = []
        for width, relative, at in (*self._relocated(relocations), *self._tabled()):
            inside = (at >= room.offset) & (at < room.offset + room.size)
            home = np.where(inside, starts.searchsorted(at, "right") - 1, _STILL)
            grown = _words(spread, width)[at + distances[home]] - _words(self._image, width)[at]
            changed = grown != 0
            origin = home[changed] if relative else np.full(changed.sum(), _STILL)
            followed = grown[changed] + distances[origin]
            to = np.where(followed == 0, _STILL, distances[:-1].searchsorted(followed))
            if (distances[to] != followed).any():
                raise Unproven("a field follows no section")
            fields.append(_Fields(width, at[changed], to, origin))
        return [group for group in fields if len(group.at)]

    def _relocated(self, file: bytes) -> Iterator[tuple[int, bool, Numbers]]:
        """The fields that the objects asked for: their width, if they are relative, and where."""
        sections = elf.sections(file)
        for table in sections:
            if table.kind != elf.RELA or table.name in self._sections:
                continue
            rows = np.frombuffer(file[table.offset : table.offset + table.size], _RELOCATION)
            if not (section := self._sections.get(sections[table.info].name)):
                raise Unproven(f"{table.name} belongs to no section")
            for kind in set(rows["kind"].tolist()) - target.UNMOVED_RELOCATIONS:
                if kind not in target.RELOCATIONS:
                    raise Unproven(f"a relocation of kind {kind}")
                width, relative = target.RELOCATIONS[kind]
                at = rows["at"][rows["kind"] == kind] - section.address
                if ((at < 0) | (at + width > section.size)).any():
                    raise Unproven(f"a relocation lies outside {section.name}")
                yield width, relative, at + section.offset

    def _tabled(self) -> Iterator[tuple[int, bool, Numbers]]:
        """The same for every word of the tables that the linker makes itself."""
        yield target.WORD_BYTES, False, np.array([elf.ENTRY_POINT])
        for name, kind, _, _, offset, size, *_ in self._sections.values():
            if kind in _TABLES or name in (".got", ".got.plt", _UNWIND_INDEX):
                width = 4 if name == _UNWIND_INDEX else target.WORD_BYTES
                yield width, False, np.arange(offset, offset + size, width)


def _sort_unwind_index(image: bytearray, index: elf.Section) -> None:
    """Unwinders search it by address."""
    entries = memoryview(image)[index.offset :][_UNWIND_HEADER_BYTES : index.size]
    table = np.frombuffer(entries, "<i4").reshape(-1, 2)
    table[:] = table[table[:, 0].argsort()]


def _words(file: bytes | bytearray, width: int) -> Numbers:
    """A view of the signed number that starts at each byte."""
    return np.ndarray((len(file) - width + 1,), f"<i{width}", file, strides=(1,))
