"""Primitives on blocks: fields, arrays, strings and atomics (on one thread, plain fields)."""

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.emit import arithmetic
from passlab.compiler.frontends.ocaml.emit.builder import UNIT, Builder, Join, Value, Word
from passlab.compiler.frontends.ocaml.emit.calls import buffer_slot

BOUND_ERROR = "caml_bound_error"


def _memory(kind: str) -> str:
    return "float" if kind == "float" else "field"


def field(
    b: Builder, block: Value, index: int, kind: str, *, mutable: bool = True, stem: str = "v"
) -> Value:
    memory = _memory(kind) if mutable or kind == "float" else "jtbaa_immut"
    start, type_ = b.held_as(block, "value"), b.module.type_of(kind)
    return Value(kind, b.load(start, index, type_, memory, stem=stem))


def _stored(b: Builder, value: Value, kind: str) -> Value:
    """The value as a field holds it. Immediates are left as integers, which need no barrier."""
    if kind == "value" and value.kind in ("int", "bool"):
        kind = "int"
    return Value(kind, b.held_as(value, kind), value.static)


def word(b: Builder, value: Value, kind: str = "value") -> Word:
    """The type and text with which a value goes into a block."""
    stored = _stored(b, value, kind)
    return b.module.type_of(stored.kind), stored.text


def set_field(b: Builder, index: int | str, kind: str, block: Value, value: Value) -> Value:
    stored, parent = _stored(b, value, kind), b.held_as(block, "value")
    b.store(parent, index, word(b, stored, kind), _memory(kind))
    b.barrier(parent, stored)
    return UNIT


def set_computed_field(b: Builder, kind: str, block: Value, index: Value, value: Value) -> Value:
    return set_field(b, b.held_as(index, "untagged"), kind, block, value)


def offset_ref(b: Builder, amount: int, cell: Value) -> Value:
    total = b.op(f"add i64 {field(b, cell, 0, 'int').text}, {2 * amount}")
    return set_field(b, 0, "int", cell, Value("int", total))


def exchange(b: Builder, cell: Value, value: Value) -> Value:
    old = field(b, cell, 0, "value")
    set_field(b, 0, "value", cell, value)
    return old


def compare_and_set(b: Builder, cell: Value, seen: Value, value: Value) -> Value:
    join = Join([])
    same = arithmetic.test(b, "int", "eq", field(b, cell, 0, "value"), seen)
    differs = b.split(same.text)
    set_field(b, 0, "value", cell, value)
    b.arrive(join)
    b.enter(differs)
    b.arrive(join)
    b.meet(join)
    return same


def fetch_and_add(b: Builder, cell: Value, amount: Value) -> Value:
    old = field(b, cell, 0, "int")
    set_field(b, 0, "int", cell, arithmetic.int_op(b, "add", old, amount))
    return old


def opaque(b: Builder, value: Value) -> Value:
    """Like a call of an unknown function: it takes a boxed value, and may touch any memory."""
    stored = _stored(b, value, "value")
    type_ = b.module.type_of(stored.kind)
    slot = buffer_slot(b, 0, type_)
    b.do(f"store volatile {type_} {stored.text}, {slot}")
    b.do('fence syncscope("singlethread") seq_cst')
    return Value(stored.kind, b.op(f"load volatile {type_}, {slot}"))


def array_length(b: Builder, array: Value) -> Value:
    return b.tag(b.words_in(b.held_as(array, "value")))


def _element(b: Builder, array: str, index: Value, checked: bool) -> str:
    """An element's offset in half words, which is its tagged index less one."""
    position = b.held_as(index, "int")
    if checked:
        # Twice the size, plus a colour bit that cannot matter against an odd number.
        limit = b.op(f"lshr i64 {b.load(array, -1, 'i64', 'header')}, 9")
        b.raise_if(b.op(f"icmp uge i64 {position}, {limit}"), BOUND_ERROR)
    return b.op(f"add i64 {position}, -1")


def _is_float_array(b: Builder, array: str) -> str:
    return b.op(f"icmp eq i8 {b.tag_of(array)}, {t.DOUBLE_ARRAY_TAG - 256}")


def array_get(b: Builder, element: str, checked: bool, block: Value, index: Value) -> Value:
    array = b.held_as(block, "value")
    offset = _element(b, array, index, checked)

    def load(kind: str) -> Value:
        return Value(kind, b.load(array, offset, b.module.type_of(kind), _memory(kind), unit="i32"))

    if not element.startswith("any"):
        return load(element)
    join = Join(["float" if element == "any float" else "value"])
    values = b.split(_is_float_array(b, array))
    b.arrive(join, load("float"))
    b.enter(values)
    b.arrive(join, load("value"))
    return b.meet(join)[0]


def array_set(
    b: Builder, element: str, checked: bool, block: Value, index: Value, value: Value
) -> Value:
    array = b.held_as(block, "value")
    offset = _element(b, array, index, checked)

    def store(kind: str) -> None:
        stored = _stored(b, value, kind)
        b.store(array, offset, word(b, stored, kind), _memory(kind), unit="i32")
        b.barrier(array, stored, b.held_as(index, "untagged"))

    if not element.startswith("any"):
        store(element)
        return UNIT
    join = Join([])
    values = b.split(_is_float_array(b, array))
    store("float")
    b.arrive(join)
    b.enter(values)
    store("value")
    b.arrive(join)
    b.meet(join)
    return UNIT


def _length(b: Builder, string: str) -> str:
    """The last byte of a string's block counts the padding before it."""
    last = b.op(f"add i64 {b.op(f'shl i64 {b.words_in(string)}, 3')}, -1")
    padding = b.op(f"zext i8 {b.load(string, last, 'i8', 'header', unit='i8')} to i64")
    return b.op(f"sub i64 {last}, {padding}")


def bytes_length(b: Builder, string: Value) -> Value:
    return b.tag(_length(b, b.held_as(string, "value")))


def _byte(b: Builder, string: str, index: Value, bits: int, checked: bool) -> str:
    position = b.held_as(index, "untagged")
    if checked:
        limit = _length(b, string)
        if bits > 8:
            overhang = str(bits // 8 - 1)
            limit = b.intrinsic("llvm.usub.sat.i64", "i64", ("i64", limit), ("i64", overhang))
        b.raise_if(b.op(f"icmp uge i64 {position}, {limit}"), BOUND_ERROR)
    return position


def bytes_get(b: Builder, bits: int, checked: bool, block: Value, index: Value) -> Value:
    string = b.held_as(block, "value")
    loaded = b.load(string, _byte(b, string, index, bits, checked), f"i{bits}", "byte", unit="i8")
    return (
        Value(f"int{bits}", loaded) if bits > 16 else b.tag(b.op(f"zext i{bits} {loaded} to i64"))
    )


def bytes_set(
    b: Builder, bits: int, checked: bool, block: Value, index: Value, value: Value
) -> Value:
    string = b.held_as(block, "value")
    position = _byte(b, string, index, bits, checked)
    if bits > 16:
        text = b.held_as(value, f"int{bits}")
    else:
        text = b.op(f"trunc {b.typed(value, 'untagged')} to i{bits}")
    b.store(string, position, (f"i{bits}", text), "byte", unit="i8")
    return UNIT
