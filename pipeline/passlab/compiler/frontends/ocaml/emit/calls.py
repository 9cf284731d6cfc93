"""Calling conventions: direct calls, and calls through a closure.

Calls are `tailcc`, with the closure last. Arguments that find no register go through
`passlab_args`, which the callee reads before anything else; no safepoint lies between.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

from passlab.compiler import target
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.emit.builder import Builder, Value
from passlab.compiler.frontends.ocaml.emit.module import FUNCTION, UNLIKELY, Module

_BUFFER = "passlab_args"
_BUFFER_WORDS = 1024


@dataclass(frozen=True)
class Signature:
    parameters: tuple[t.Kind, ...]
    takes_closure: bool = True
    result: t.Kind = "value"
    raises: bool = True

    @classmethod
    def generic(cls, arity: int) -> "Signature":
        return cls(("value",) * arity)

    @classmethod
    def of(cls, module: Module, symbol: str) -> "Signature":
        function, convention = module.known.functions[symbol], module.known.conventions[symbol]
        result = function.result if convention.unboxed_result else "value"
        # Closed code accepts an unused closure if that lets it serve as its own generic entry.
        only_values = {*function.parameters, result} == {"value"}
        plain = only_values and function.arity < target.REGISTER_ARGUMENTS
        return cls(function.parameters, plain or not convention.closed, result, convention.raises)

    @property
    def is_generic(self) -> bool:
        return self.takes_closure and {*self.parameters, self.result} == {"value"}

    @property
    def flagged(self) -> bool:
        """An unboxed result has no null, so a flag beside it says that the function raised."""
        return self.raises and self.result != "value"

    def result_type(self, module: Module) -> str:
        type_ = module.type_of(self.result)
        return f"{{ {type_}, i1 }}" if self.flagged else type_

    def in_registers(self) -> list[bool]:
        free = {
            False: target.REGISTER_ARGUMENTS - self.takes_closure,
            True: target.FLOAT_REGISTER_ARGUMENTS,
        }
        placed = []
        for kind in self.parameters:
            free[kind == "float"] -= 1
            placed.append(free[kind == "float"] >= 0)
        return placed

    def declare(self, module: Module, symbol: str) -> str:
        """The address of a function with this signature."""
        kinds = [*compress(self.parameters, self.in_registers()), *["value"] * self.takes_closure]
        return module.function(symbol, self.result_type(module), list(map(module.type_of, kinds)))


TOP_LEVEL = Signature((), takes_closure=False)


def generic_entry(module: Module, symbol: str) -> str:
    """The code that a function's closure holds: it takes and returns plain values."""
    return symbol if Signature.of(module, symbol).is_generic else f"{symbol}$entry"


def buffer_slot(b: Builder, index: int, type_: str) -> str:
    return word_of(b, _BUFFER, _BUFFER_WORDS, index, type_)


def word_of(b: Builder, symbol: str, words: int, index: int, type_: str) -> str:
    """A typed pointer into one of the runtime's arrays of words."""
    start = b.module.data(symbol, "i64", declared=f"[{words} x i64]")
    word, wanted = b.module.pointer("i64"), b.module.pointer(type_)
    slot = f"getelementptr (i64, {word} {start}, i64 {index})"
    return f"{wanted} {slot if word == wanted else f'bitcast ({word} {slot} to {wanted})'}"


class Callee(Builder):
    """A function with a signature, whose arguments are already read."""

    def __init__(
        self, module: Module, symbol: str, signature: Signature, names: Sequence[str] = ()
    ) -> None:
        super().__init__(module)
        self.symbol = symbol
        self.signature = signature
        self.arguments: list[Value] = []
        self._declared: list[str] = []
        stems = names or ["argument"] * len(signature.parameters)
        for index, in_register in enumerate(signature.in_registers()):
            kind = signature.parameters[index]
            type_ = module.type_of(kind)
            if in_register:
                text = self.name(stems[index])
                self._declared.append(f"{type_} {text}")
            else:
                text = self.op(f"load {type_}, {buffer_slot(self, index, type_)}", stems[index])
            self.arguments.append(Value(kind, text))
        self.closure = "%closure"
        if signature.takes_closure:
            self._declared.append(f"{module.value} {self.closure}")

    def return_(self, value: Value) -> None:
        result = self.typed(value, self.signature.result)
        if self.signature.flagged:
            pair = self.signature.result_type(self.module)
            result = f"{pair} {self.op(f'insertvalue {pair} zeroinitializer, {result}, 0')}"
        self.finish(f"ret {result}")

    def close(self, attributes: str = FUNCTION) -> None:
        type_ = self.signature.result_type(self.module)
        number = self.module.type_of(self.signature.result)
        failure = f"{{ {number} undef, i1 true }}" if self.signature.flagged else "null"
        head = f"tailcc {type_} @{self.symbol}({', '.join(self._declared)}) {attributes}"
        self.define(self.symbol, head, f"{type_} {failure}")


def call(
    b: Builder,
    code: str,
    signature: Signature,
    arguments: Sequence[Value],
    closure: str,
    *,
    tail: bool = False,
) -> Value:
    """A tail call, which is only for plain results, closes the builder."""
    module = b.module
    typed = [
        b.typed(value, kind) for value, kind in zip(arguments, signature.parameters, strict=True)
    ]
    passed = []
    for index, in_register in enumerate(signature.in_registers()):
        if in_register:
            passed.append(typed[index])
        else:
            slot = buffer_slot(b, index, module.type_of(signature.parameters[index]))
            b.do(f"store {typed[index]}, {slot}")
    if signature.takes_closure:
        passed.append(f"{module.value} {closure}")
    type_ = signature.result_type(module)
    # LLVM could find that endless recursion only raises, and make of it a loop that never does.
    marker = "musttail " if tail else "notail " * module.care.checks_stack
    result = b.op(f"{marker}call tailcc {type_} {code}({', '.join(passed)})", "result")
    if tail:
        b.finish(f"ret {type_} {result}")
    elif signature.flagged:
        b.leave_if(b.op(f"extractvalue {type_} {result}, 1"), b.handler)
        result = b.op(f"extractvalue {type_} {result}, 0")
    elif signature.raises:
        b.propagate(result)
    return Value(signature.result, result)


def run_top_level(b: Builder, symbols: Sequence[str]) -> None:
    for symbol in symbols:
        call(b, TOP_LEVEL.declare(b.module, symbol), TOP_LEVEL, [], "undef")


def call_code(
    b: Builder, code: str, arguments: Sequence[Value], closure: str, *, tail: bool
) -> Value:
    """Call a code pointer that was read from a closure."""
    module = b.module
    type_ = f"{module.value} ({', '.join(module.generic_parameters(len(arguments)))})"
    code = b.cast(code, module.code, module.pointer(type_))
    return call(b, code, Signature.generic(len(arguments)), arguments, closure, tail=tail)


def code_in(b: Builder, closure: str, index: int) -> str:
    return b.load(closure, index, b.module.code, "number", stem="code")


def apply(b: Builder, closure: str, arguments: Sequence[Value], *, tail: bool = False) -> Value:
    """Apply an unknown function: all at once if its arity agrees, or else through a helper."""
    count = len(arguments)
    if count == 1:
        return call_code(b, code_in(b, closure, 0), arguments, closure, tail=tail)
    arity = b.op(f"ashr i64 {b.load(closure, 1, 'i64', 'number')}, 56")
    exact, differs, chosen = b.block("exact"), b.current, b.block("apply")
    b.branch(b.op(f"icmp ne i64 {arity}, {count}"), chosen, exact, UNLIKELY)
    b.enter(exact)
    direct = code_in(b, closure, 2)
    b.jump(chosen)
    b.enter(chosen)
    helper = b.module.code_pointer(b.module.helper("apply", count), count)
    code = b.op(f"phi {b.module.code} [ {direct}, {exact.label} ], [ {helper}, {differs.label} ]")
    return call_code(b, code, arguments, closure, tail=tail)
