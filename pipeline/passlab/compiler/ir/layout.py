"""Sizes and offsets of types in memory, for targets with 64-bit pointers and natural alignment."""

from collections.abc import Sequence

from passlab.compiler.ir.lexer import MAX_NESTING, Malformed
from passlab.compiler.ir.module import Module
from passlab.compiler.ir.types import Type, element_at, parse_type, resolve
from passlab.compiler.target import WORD_BYTES

_FLOAT_BYTES = {"half": 2, "bfloat": 2, "float": 4, "double": 8}


class Layout:
    def __init__(self, module: Module) -> None:
        self._named = module.types
        self._widest_integer = 16 if "i128:128" in (module.target("datalayout") or "") else 8
        self._known: dict[str, tuple[int, int, list[int]]] = {}

    def size(self, type_: str) -> int:
        return self._measure(parse_type(type_))[0]

    def offset(self, type_: str, path: Sequence[int]) -> int:
        """The offset of the element that `path` selects, as in extractvalue."""
        current, total = parse_type(type_), 0
        for index in path:
            current = resolve(current, self._named)
            element = element_at(current, index, self._named)
            if current.kind == "struct":
                total += self._measure(current)[2][index]
            else:
                total += index * self._measure(element)[0]
            current = element
        return total

    def _measure(self, type_: Type, depth: int = 0) -> tuple[int, int, list[int]]:
        """The size, the alignment, and a struct's field offsets."""
        if depth > MAX_NESTING:
            raise Malformed(f"a type is nested deeper than {MAX_NESTING}")
        if type_.text not in self._known:
            self._known[type_.text] = self._measure_anew(resolve(type_, self._named), depth + 1)
        return self._known[type_.text]

    def _measure_anew(self, type_: Type, depth: int) -> tuple[int, int, list[int]]:
        if type_.kind == "pointer":
            return WORD_BYTES, WORD_BYTES, []
        if type_.kind == "struct":
            size, alignment, offsets = 0, 1, []
            for field in type_.elements:
                field_size, field_alignment, _ = self._measure(field, depth)
                if type_.text[0] != "<":
                    size = _round_up(size, field_alignment)
                    alignment = max(alignment, field_alignment)
                offsets.append(size)
                size += field_size
            return _round_up(size, alignment), alignment, offsets
        if type_.kind == "array":
            size, alignment, _ = self._measure(type_.elements[0], depth)
            return size * type_.count, alignment, []
        if type_.kind == "vector":
            element = type_.elements[0]
            bits = _integer_bits(element) or 8 * self._measure(element, depth)[0]
            size = _power_of_two_bytes(bits * type_.count)
            return size, size, []
        if bits := _integer_bits(type_):
            alignment = min(_power_of_two_bytes(bits), self._widest_integer)
            return _round_up((bits + 7) // 8, alignment), alignment, []
        size = _FLOAT_BYTES.get(type_.text, 16)
        return size, size, []


def _integer_bits(type_: Type) -> int:
    return int(type_.text[1:]) if type_.text[0] == "i" else 0


def _power_of_two_bytes(bits: int) -> int:
    return 1 << (max(bits - 1, 0) // 8).bit_length()


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
