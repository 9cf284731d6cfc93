"""Which operands `ocamlopt` evaluates out of turn, after all the others.

It keeps a local reference in a register, and puts off an operand that is mere arithmetic on
registers until the instruction that needs it. So `(n := 20; 1) + !n` sees the assignment, though
operands go from right to left. References on the heap are always read in turn.
"""

from collections.abc import Container
from enum import IntEnum
from typing import Any

from passlab.compiler.frontends.ocaml import tree as t


class Late(IntEnum):
    """The operands that an operation puts off."""

    NONE = 0
    VARIABLE = 1  # it names each operand first, unless that is a variable already
    ARITHMETIC = 2


_GIVE_INTEGERS = {"int_op", "swap16", "array_length", "test", "compare", "not", "is_int"}


def arithmetic(node: t.Node, constants: Container[t.Atom]) -> t.Kind | None:
    """The kind of a step that needs no branch, call or allocation, and reads no memory that can
    change; None for any other. A number must still be boxed for a place that takes a value."""
    match node:
        case t.Primitive(name="read", args=(t.Var() as cell,)):
            return cell.kind
        case t.Primitive(name="number_op" | "shift", parameters=(str(kind), _)):
            return kind
        case t.Primitive(name="convert", parameters=(_, str(kind))):
            return kind
        case t.Primitive(name="divide", parameters=(str(kind), _), args=(_, divisor)):
            return kind if isinstance(divisor, t.Int) or divisor in constants else None
        case t.Primitive(name=name) if name in _GIVE_INTEGERS:
            return "int"
        case t.External(name="sqrt"):  # one instruction
            return "float"
        case t.Field(mutable=False) | t.Literal():
            return "value"
    return None


def places(name: str, parameters: tuple[Any, ...], count: int) -> list[tuple[t.Kind, Late]]:
    """For each operand of a primitive, the kind that it is taken as, and whether it is put off."""
    form: list[Any] = [name, *parameters]
    match form:
        case ("divide", ("int" | "int32") as kind, _) | ("compare", "int32" as kind):
            return [(kind, Late.NONE)] * count  # what it names is untagged or widened
        case (("divide" | "compare"), kind, *_):
            return [(kind, Late.VARIABLE)] * count
        case (("number_op" | "test" | "convert"), kind, *_):
            return [(kind, Late.ARITHMETIC)] * count
        case "shift", kind, _:
            return [(kind, Late.ARITHMETIC), ("value", Late.ARITHMETIC)]
        case "array", "float", _:
            return [("float", Late.ARITHMETIC)] * count
        case "set_field", _, "float":
            return [("value", Late.ARITHMETIC), ("float", Late.ARITHMETIC)]
        case "external", _, kinds, _, _:
            return [(kind if kind in t.BOXED else "value", Late.ARITHMETIC) for kind in kinds]
        case (("array_get" | "array_set"), element, checked):
            late = Late.VARIABLE if checked or element == "any" else Late.ARITHMETIC
            stored = "float" if element == "float" else "value"
            return [("value", late), ("value", late), (stored, late)][:count]
        case (("bytes_get" | "bytes_set"), 8, False):
            return [("value", Late.ARITHMETIC)] * count
        case (("bytes_get" | "bytes_set"), bits, _):
            last = (f"int{bits}", Late.VARIABLE) if bits > 16 else ("value", Late.NONE)
            return [("value", Late.VARIABLE), ("value", Late.NONE), last][:count]
    return [("value", Late.ARITHMETIC)] * count
