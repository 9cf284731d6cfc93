"""Where the collector's pointers lie inside LLVM types, under the target's data layout."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from passlab.compiler.ir import Type, parse_type
from passlab.compiler.ir.lexer import MAX_NESTING, Malformed
from passlab.compiler.ir.types import resolve

WORD = 8
TRACKED = 10
DERIVED = 11
CALLEE_ROOTED = 12
MAX_POINTERS = 1 << 16

_GC_SPACES = range(10, 14)
_FLOAT_BYTES = {"half": 2, "bfloat": 2, "float": 4, "double": 8}
_WIDEST_SCALAR = 16


class Pointer(NamedTuple):
    offset: int
    space: int


class Shape(NamedTuple):
    """`fields` holds the offsets of a struct's fields."""

    size: int
    alignment: int
    pointers: tuple[Pointer, ...] = ()
    fields: tuple[int, ...] = ()


class Layout:
    def __init__(self, named: Mapping[str, str]) -> None:
        self._named = named
        self._shapes: dict[str, Shape] = {}

    def shape(self, text: str, depth: int = 0) -> Shape:
        if text not in self._shapes:
            if depth > MAX_NESTING:
                raise Malformed(f"a type is nested deeper than {MAX_NESTING}")
            self._shapes[text] = self._measure(self.structure(text), depth + 1)
        return self._shapes[text]

    def pointers(self, text: str) -> tuple[Pointer, ...]:
        """The tracked and derived pointers in a value of this type, in order."""
        return self.shape(text).pointers

    def structure(self, text: str) -> Type:
        return resolve(parse_type(text), self._named)

    def element(self, text: str, index: int) -> tuple[str, int]:
        """The type and the offset of one element of an aggregate."""
        whole = self.structure(text)
        if whole.kind in ("array", "vector"):
            element = whole.elements[0].text
            return element, index * self.shape(element).size
        if whole.kind != "struct" or not 0 <= index < whole.count:
            raise Malformed(f"{text[:60]} has no element {index}")
        return whole.elements[index].text, self.shape(text).fields[index]

    def part(self, text: str, indices: Sequence[int]) -> slice:
        """Which of an aggregate's pointers lie in the part that `indices` select."""
        inner, start = text, 0
        for index in indices:
            inner, offset = self.element(inner, index)
            start += offset
        first = sum(pointer.offset < start for pointer in self.pointers(text))
        return slice(first, first + len(self.pointers(inner)))

    def _measure(self, type_: Type, depth: int) -> Shape:
        if type_.kind == "pointer":
            space = type_.address_space
            return Shape(WORD, WORD, (Pointer(0, space),) if space in _GC_SPACES else ())
        if type_.kind == "struct":
            fields = [self.shape(field.text, depth) for field in type_.elements]
            return _struct(fields, packed=type_.text.startswith("<"))
        if type_.kind in ("array", "vector"):
            return _sequence(type_, self.shape(type_.elements[0].text, depth))
        if type_.text[0] == "i" and type_.text[1:].isdigit():
            size = _power_of_two((int(type_.text[1:]) + 7) // 8)
        else:
            size = _FLOAT_BYTES.get(type_.text, _WIDEST_SCALAR)
        return Shape(size, min(size, _WIDEST_SCALAR))


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


def _require_few(pointers: int) -> None:
    if pointers > MAX_POINTERS:
        raise Malformed(f"a type holds more than {MAX_POINTERS} tracked pointers")


def _struct(fields: list[Shape], *, packed: bool) -> Shape:
    _require_few(sum(len(field.pointers) for field in fields))
    size, alignment = 0, 1
    offsets: list[int] = []
    pointers: list[Pointer] = []
    for field in fields:
        if not packed:
            size += -size % field.alignment
            alignment = max(alignment, field.alignment)
        offsets.append(size)
        pointers += [Pointer(size + offset, space) for offset, space in field.pointers]
        size += field.size
    return Shape(size + -size % alignment, alignment, tuple(pointers), tuple(offsets))


def _sequence(type_: Type, element: Shape) -> Shape:
    _require_few(type_.count * len(element.pointers))
    pointers = tuple(
        Pointer(index * element.size + offset, space)
        for index in range(type_.count if element.pointers else 0)
        for offset, space in element.pointers
    )
    size = type_.count * element.size
    if type_.kind == "vector":
        return Shape(_power_of_two(size), _power_of_two(size), pointers)
    return Shape(size, element.alignment, pointers)
