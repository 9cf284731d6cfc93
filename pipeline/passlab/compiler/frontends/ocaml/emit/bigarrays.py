"""Bigarrays of a known kind and layout, whose elements lie outside the heap.

The address of the data is read for each access, and LLVM keeps no load across a call that may
collect. So nothing uses that address once the array may be dead.
"""

from collections.abc import Sequence

from passlab.compiler.frontends.ocaml.emit.builder import UNIT, Builder, Value
from passlab.compiler.frontends.ocaml.emit.memory import BOUND_ERROR
from passlab.compiler.frontends.ocaml.emit.module import ACCESS

# Fields of the custom block; see runtime/ocaml/bigarray.h.
_DATA, _FIRST_DIMENSION = 1, 5

_STORED = {"u8": "i8", "u16": "i16", "int32": "i32", "int64": "i64", "nativeint": "i64"}
_BOXED = ("int32", "int64", "nativeint")


def _extent(b: Builder, array: str, number: int) -> str:
    return b.load(array, _FIRST_DIMENSION + number, "i64", "number")


def dimension(b: Builder, number: int, array: Value) -> Value:
    return b.tag(_extent(b, b.held_as(array, "value"), number))


def _address(b: Builder, array: str, element: str, unit: str, offset: str) -> str:
    pointer, wanted = b.module.pointer(unit), b.module.pointer(_STORED.get(element, element))
    data = b.load(array, _DATA, pointer, "number", unit="i64")
    place = b.op(f"getelementptr inbounds {unit}, {pointer} {data}, i64 {offset}")
    return f"{wanted} {b.cast(place, pointer, wanted)}, align 1{ACCESS['outside']}"


def _element(
    b: Builder,
    element: str,
    checked: bool,
    is_fortran: bool,
    block: Value,
    indices: Sequence[Value],
) -> str:
    array, offset = b.held_as(block, "value"), "0"
    for number, index in list(enumerate(indices))[:: -1 if is_fortran else 1]:
        position = b.op(f"sub i64 {b.held_as(index, 'untagged')}, {is_fortran:d}")
        extent = _extent(b, array, number)
        if checked:
            b.raise_if(b.op(f"icmp uge i64 {position}, {extent}"), BOUND_ERROR)
        offset = b.op(f"add i64 {b.op(f'mul i64 {offset}, {extent}')}, {position}")
    return _address(b, array, element, _STORED.get(element, element), offset)


def _read(b: Builder, element: str, address: str) -> Value:
    type_ = _STORED.get(element, element)
    loaded = b.op(f"load {type_}, {address}")
    if element in _BOXED:
        return Value(element, loaded)
    if element in ("float", "double"):
        return Value(
            "float", b.op(f"fpext float {loaded} to double") if type_ == "float" else loaded
        )
    widen = "zext" if element.startswith("u") else "sext"
    return b.tag(loaded if type_ == "i64" else b.op(f"{widen} {type_} {loaded} to i64"))


def _write(b: Builder, element: str, address: str, value: Value) -> Value:
    type_ = _STORED.get(element, element)
    is_float = element in ("float", "double")
    kind = element if element in _BOXED else "float" if is_float else "untagged"
    text = b.held_as(value, kind)
    if (held := b.module.type_of(kind)) != type_:
        text = b.op(f"{'fptrunc' if is_float else 'trunc'} {held} {text} to {type_}")
    b.do(f"store {type_} {text}, {address}")
    return UNIT


def get(b: Builder, element: str, checked: bool, fortran: bool, array: Value, *at: Value) -> Value:
    return _read(b, element, _element(b, element, checked, fortran, array, at))


def set_(b: Builder, element: str, checked: bool, fortran: bool, array: Value, *at: Value) -> Value:
    return _write(b, element, _element(b, element, checked, fortran, array, at[:-1]), at[-1])


def _bytes(b: Builder, bits: int, checked: bool, block: Value, index: Value) -> tuple[str, str]:
    array, position = b.held_as(block, "value"), b.held_as(index, "untagged")
    if checked:
        size, overhang = ("i64", _extent(b, array, 0)), ("i64", str(bits // 8 - 1))
        limit = b.intrinsic("llvm.usub.sat.i64", "i64", size, overhang)
        b.raise_if(b.op(f"icmp uge i64 {position}, {limit}"), BOUND_ERROR)
    element = "u16" if bits == 16 else f"int{bits}"
    return element, _address(b, array, element, "i8", position)


def string_get(b: Builder, bits: int, checked: bool, array: Value, index: Value) -> Value:
    return _read(b, *_bytes(b, bits, checked, array, index))


def string_set(b: Builder, bits: int, checked: bool, array: Value, index: Value, v: Value) -> Value:
    return _write(b, *_bytes(b, bits, checked, array, index), v)
