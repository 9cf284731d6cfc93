"""Primitives on numbers. Integers stay tagged, as 2n + 1, and wrap at 63 bits."""

from passlab.compiler import target
from passlab.compiler.frontends.ocaml.emit.builder import Builder, Value


def _shift_count(b: Builder, count: Value) -> str:
    # LLVM leaves larger counts undefined; the processor, and so ocamlopt, takes the low bits.
    return b.op(f"and i64 {b.held_as(count, 'untagged')}, 63")


def int_op(b: Builder, operation: str, first: Value, second: Value | None = None) -> Value:
    left = b.held_as(first, "int")
    if second is None:
        return Value("int", b.op(f"sub i64 2, {left}"))
    match operation:
        case "add" | "sub" | "xor":
            text = f"{operation} i64 {left}, {_doubled(b, second)}"
        case "and" | "or":
            text = f"{operation} i64 {left}, {b.held_as(second, 'int')}"
        case "mul":
            if _constant(first) is not None:
                first, second = second, first
            product = b.op(f"mul i64 {_doubled(b, first)}, {b.held_as(second, 'untagged')}")
            text = f"add i64 {product}, 1"
        case "shl":
            text = f"add i64 {b.op(f'shl i64 {_doubled(b, first)}, {_shift_count(b, second)}')}, 1"
        case _:
            text = f"or i64 {b.op(f'{operation} i64 {left}, {_shift_count(b, second)}')}, 1"
    return Value("int", b.op(text))


def _constant(value: Value) -> int | None:
    return int(value.text) if value.kind == "int" and not value.text.startswith("%") else None


def _doubled(b: Builder, value: Value) -> str:
    known = _constant(value)
    return b.op(f"add {b.typed(value, 'int')}, -1") if known is None else str(known - 1)


def number_op(b: Builder, kind: str, operation: str, *operands: Value) -> Value:
    type_ = b.module.type_of(kind)
    texts = [b.held_as(operand, kind) for operand in operands]
    match operation:
        case "neg":
            result = b.op(f"sub {type_} 0, {texts[0]}")
        case "fabs":
            result = b.intrinsic("llvm.fabs.f64", type_, (type_, texts[0]))
        case "bswap":
            result = b.intrinsic(f"llvm.bswap.{type_}", type_, (type_, texts[0]))
        case _:
            result = b.op(f"{operation} {type_} {', '.join(texts)}")
    return Value(kind, result)


def shift(b: Builder, kind: str, operation: str, number: Value, count: Value) -> Value:
    """Like ocamlopt, shift a whole register and then narrow the result."""
    word = b.held_as(number, kind)
    if kind == "int32":
        word = b.op(f"{'zext' if operation == 'lshr' else 'sext'} i32 {word} to i64")
    return _narrowed(b, kind, b.op(f"{operation} i64 {word}, {_shift_count(b, count)}"))


def _narrowed(b: Builder, kind: str, word: str) -> Value:
    if kind == "int":
        return b.tag(word)
    return Value(kind, b.op(f"trunc i64 {word} to i32") if kind == "int32" else word)


def _widened(b: Builder, kind: str, number: Value) -> str:
    if kind == "int":
        return b.held_as(number, "untagged")
    text = b.held_as(number, kind)
    return b.op(f"sext i32 {text} to i64") if kind == "int32" else text


def divide(b: Builder, kind: str, operation: str, dividend: Value, divisor: Value) -> Value:
    left, right = _widened(b, kind, dividend), _widened(b, kind, divisor)
    if _constant(divisor) in (None, 1):
        b.raise_if(b.op(f"icmp eq i64 {right}, 0"), "caml_exn_Division_by_zero")
    if kind in ("int64", "nativeint"):
        # The least integer over -1 overflows, which traps: divide its negation by 1.
        by_minus_one = b.op(f"icmp eq i64 {right}, -1")
        left = b.op(f"select i1 {by_minus_one}, i64 {b.op(f'sub i64 0, {left}')}, i64 {left}")
        right = b.op(f"select i1 {by_minus_one}, i64 1, i64 {right}")
    return _narrowed(b, kind, b.op(f"{operation} i64 {left}, {right}"))


def convert(b: Builder, source: str, kind: str, number: Value) -> Value:
    if source == "float":
        # `fptosi` is undefined out of range, where ocamlopt gives what the processor does.
        vector = b.op(f"insertelement <2 x double> undef, {b.typed(number, 'float')}, i32 0")
        return b.tag(b.intrinsic(target.TRUNCATE_DOUBLE, "i64", ("<2 x double>", vector)))
    word = _widened(b, source, number)
    if kind == "float":
        return Value(kind, b.op(f"sitofp i64 {word} to double"))
    return _narrowed(b, kind, word)


def test(b: Builder, kind: str, predicate: str, left: Value, right: Value) -> Value:
    has_immediate = {left.kind, right.kind} & {"int", "bool"}
    if kind == "int" and predicate in ("eq", "ne") and not has_immediate:
        kind = "value"  # physical equality, which must keep both blocks alive
    instruction = "fcmp" if kind == "float" else "icmp"
    operands = f"{b.typed(left, kind)}, {b.held_as(right, kind)}"
    return Value("bool", b.op(f"{instruction} {predicate} {operands}"))


def three_way(b: Builder, less: str, greater: str) -> Value:
    above = b.op(f"select i1 {greater}, i64 3, i64 1")
    return Value("int", b.op(f"select i1 {less}, i64 -1, i64 {above}"))


def compare(b: Builder, kind: str, first: Value, second: Value) -> Value:
    left, right = (Value(kind, b.held_as(value, kind)) for value in (first, second))
    if kind != "float":
        less, greater = (test(b, kind, order, left, right).text for order in ("slt", "sgt"))
        return three_way(b, less, greater)

    def below(low: Value, high: Value) -> str:
        """A NaN equals itself and lies below every number."""
        is_number = test(b, kind, "ord", high, high).text
        return b.op(f"and i1 {test(b, kind, 'ult', low, high).text}, {is_number}")

    return three_way(b, below(left, right), below(right, left))


def not_(b: Builder, value: Value) -> Value:
    return Value("bool", b.op(f"xor {b.typed(value, 'bool')}, true"))


def swap16(b: Builder, value: Value) -> Value:
    low = b.op(f"trunc {b.typed(value, 'untagged')} to i16")
    return b.tag(b.op(f"zext i16 {b.intrinsic('llvm.bswap.i16', 'i16', ('i16', low))} to i64"))


def is_int(b: Builder, value: Value) -> Value:
    if value.kind != "value" or value.static:
        return Value("bool", "true" if value.kind in ("int", "bool") else "false")
    low_bit = b.op(f"and {b.typed(value, 'int')}, 1")
    return Value("bool", b.op(f"icmp ne i64 {low_bit}, 0"))
