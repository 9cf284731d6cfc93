"""Arithmetic on known operands, so that `let size = 4 * 1024` is a constant."""

import math
import operator
import struct
from collections.abc import Callable, Mapping

from passlab.compiler.frontends.ocaml import tree as t

_BITS = 63

_OPERATIONS: dict[str, Callable[..., int]] = {
    "neg": operator.neg,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "ashr": operator.rshift,
    "lshr": lambda value, count: value % 2**_BITS >> count,
    "sdiv": operator.floordiv,
    "srem": operator.mod,
}


_FLOAT_OPERATIONS: dict[str, Callable[..., float]] = {
    "fneg": operator.neg,
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": lambda a, b: a / b if b else a * math.copysign(math.inf, b),
}


def fold(node: t.Node, numbers: Mapping[t.Atom, t.Literal]) -> t.Int | t.Node:
    """The node's value if its operands decide it, or else the node."""
    if isinstance(node, t.Primitive) and node.name in ("int_op", "divide"):
        return _fold_int(node) or node
    literals = [numbers[arg] for arg in node.args if arg in numbers]
    bits = [n.value for n in literals if n.kind == "float" and isinstance(n.value, int)]
    if not bits or len(bits) != len(node.args):
        return node
    match node:
        case t.MakeBlock(tag=t.DOUBLE_ARRAY_TAG, mutable=False):
            return t.Literal(kind="floats", value=tuple(bits))
        case t.Primitive(name="number_op", parameters=(_, name)) if name in _FLOAT_OPERATIONS:
            floats = struct.unpack(f"{len(bits)}d", struct.pack(f"{len(bits)}q", *bits))
            result = _FLOAT_OPERATIONS[name](*floats)
            # A NaN made here is the processor's, as in ocamlopt; LLVM's would have the other sign.
            if not any(map(math.isnan, floats)):
                (word,) = struct.unpack("q", struct.pack("d", result))
                return t.Literal(kind="float", value=word)
    return node


def _fold_int(node: t.Primitive) -> t.Int | None:
    numbers = [arg.value for arg in node.args if isinstance(arg, t.Int)]
    if len(numbers) != len(node.args):
        return None
    operation = node.parameters[-1]
    if operation in ("shl", "ashr", "lshr") and not 0 <= numbers[1] < _BITS:
        return None
    if node.name == "divide" and (numbers[0] < 0 or numbers[1] <= 0):
        return None
    half = 2 ** (_BITS - 1)
    return t.Int((_OPERATIONS[operation](*numbers) + half) % 2**_BITS - half)
