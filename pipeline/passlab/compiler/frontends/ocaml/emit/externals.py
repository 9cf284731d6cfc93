"""Calls of C: the runtime's primitives, which raise by returning null, and stubs."""

from collections.abc import Callable, Sequence

from passlab.compiler import target
from passlab.compiler.frontends.ocaml import support
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.emit import arithmetic
from passlab.compiler.frontends.ocaml.emit.builder import Block, Builder, Join, Value, tagged
from passlab.compiler.frontends.ocaml.emit.calls import word_of
from passlab.compiler.frontends.ocaml.emit.module import C_FUNCTION, LEAF

_ENTER, _CODE, _STACK_WORDS, _HAS_RAISED = range(4)

# What polymorphic comparison does to two immediates.
_COMPARISONS = {
    "caml_equal": "eq",
    "caml_notequal": "ne",
    "caml_lessthan": "slt",
    "caml_lessequal": "sle",
    "caml_greaterthan": "sgt",
    "caml_greaterequal": "sge",
    "caml_compare": None,
}


def call(b: Builder, node: t.External, arguments: Sequence[Value]) -> Value:
    if node.name == "sqrt" and node.parameters == ("float",):
        number = b.held_as(arguments[0], "float")
        return Value("float", b.intrinsic("llvm.sqrt.f64", "double", ("double", number)))
    shortcut = _SHORTCUTS.get(node.name)
    if not shortcut or {*node.parameters, node.result} != {"value"}:
        return _call_c(b, node, arguments)
    values = [Value("value", b.held_as(argument, "value")) for argument in arguments]
    join = Join(["int"])
    b.enter(shortcut(b, node.name, join, *values))
    b.arrive(join, _call_c(b, node, values))
    return b.meet(join)[0]


def _of_immediates(b: Builder, name: str, join: Join, first: Value, second: Value) -> Block:
    left, right = b.held_as(first, "int"), b.held_as(second, "int")
    blocks = b.split(b.op(f"trunc i64 {b.op(f'and i64 {left}, {right}')} to i1"))
    if predicate := _COMPARISONS[name]:
        b.arrive(join, Value("bool", b.op(f"icmp {predicate} i64 {left}, {right}")))
    else:
        less, greater = (b.op(f"icmp {p} i64 {left}, {right}") for p in ("slt", "sgt"))
        b.arrive(join, arithmetic.three_way(b, less, greater))
    return blocks


def _by_first_word(b: Builder, name: str, join: Join, *strings: Value) -> Block:
    """Most strings differ at once. A word's last byte may count padding, so it gives no order."""
    left, right = (b.load(string.text, 0, "i64", "byte") for string in strings)
    if is_order := name.endswith("compare"):
        words = (("i64", b.op(f"and i64 {word}, {2**56 - 1}")) for word in (left, right))
        left, right = (b.intrinsic("llvm.bswap.i64", "i64", word) for word in words)
    alike = b.split(b.op(f"icmp ne i64 {left}, {right}"))
    if is_order:
        b.arrive(join, arithmetic.three_way(b, b.op(f"icmp ult i64 {left}, {right}"), "true"))
    else:
        b.arrive(join, tagged(name.endswith("notequal")))
    return alike


def _tag_of_block(b: Builder, name: str, join: Join, value: Value) -> Block:
    misalignment = b.op(f"and {b.typed(value, 'int')}, 7")
    others = b.split(b.op(f"icmp eq i64 {misalignment}, 0"))
    b.arrive(join, b.tag(b.op(f"zext i8 {b.tag_of(value.text)} to i64")))
    return others


# Each answers the usual case of a primitive, and gives the block in which the rest go on.
_SHORTCUTS: dict[str, Callable[..., Block]] = {"caml_obj_tag": _tag_of_block}
_SHORTCUTS |= dict.fromkeys(_COMPARISONS, _of_immediates)
_SHORTCUTS |= {
    f"caml_{kind}_{test}": _by_first_word
    for kind in ("string", "bytes")
    for test in ("equal", "notequal", "compare")
}


def _call_c(b: Builder, node: t.External, arguments: Sequence[Value]) -> Value:
    module = b.module
    passed = [b.typed(value, kind) for value, kind in zip(arguments, node.parameters, strict=True)]
    type_, parameters = module.type_of(node.result), list(map(module.type_of, node.parameters))
    code = module.function(node.name, type_, parameters, "", C_FUNCTION)
    if through_runtime := support.may_call_back(node):
        b.check_stack()
        code = _entering(b, code, type_, parameters)
    result = b.op(f"call {type_} {code}({', '.join(passed)}){'' if node.allocates else ' ' + LEAF}")
    if through_runtime:
        has_raised = b.op(f"load i64, {_stub_slot(b, _HAS_RAISED, 'i64')}")
        b.leave_if(b.op(f"icmp ne i64 {has_raised}, 0"), b.handler)
    elif node.allocates and node.result == "value":
        b.propagate(result)
    return b.tag(result) if node.result == "untagged" else Value(node.result, result)


def _stub_slot(b: Builder, index: int, type_: str) -> str:
    return word_of(b, "ml_stub", 4, index, type_)


def _entering(b: Builder, stub: str, result: str, parameters: Sequence[str]) -> str:
    """The code to call in place of a stub that may raise; see enter_stub.S."""
    pointer = b.module.pointer(f"{result} ({', '.join(parameters)})")
    floats = parameters.count("double")
    on_stack = max(0, floats - target.FLOAT_REGISTER_ARGUMENTS)
    on_stack += max(0, len(parameters) - floats - target.REGISTER_ARGUMENTS)
    b.do(f"store {pointer} {stub}, {_stub_slot(b, _CODE, pointer)}")
    b.do(f"store i64 {on_stack}, {_stub_slot(b, _STACK_WORDS, 'i64')}")
    return b.op(f"load {pointer}, {_stub_slot(b, _ENTER, pointer)}")
