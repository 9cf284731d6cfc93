"""The module that each program has once: `main`, and the helpers for currying and application."""

from collections.abc import Callable, Sequence

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.care import Care
from passlab.compiler.frontends.ocaml.emit import calls, data, memory
from passlab.compiler.frontends.ocaml.emit.builder import UNIT, Builder, Value
from passlab.compiler.frontends.ocaml.emit.calls import Callee, Signature
from passlab.compiler.frontends.ocaml.emit.module import (
    FUNCTION,
    NEVER_INLINE,
    Module,
    closure_info,
)
from passlab.compiler.frontends.ocaml.interface import Knowledge
from passlab.compiler.frontends.ocaml.offsets import Offsets
from passlab.model.axes import Settings

# Above this arity a partial application takes its arguments one by one, which keeps the helpers'
# size linear.
_LARGEST_DIRECT_ARITY = 15


def emit(
    entries: Sequence[str],
    helpers: Sequence[tuple[str, int]],
    undefined: Sequence[str],
    has_stubs: bool,
    settings: Settings,
) -> str:
    visible = ["main", memory.BOUND_ERROR, *undefined]
    module = Module(settings, Knowledge(), Offsets({}), visible, Care())
    for symbol in undefined:
        b = Builder(module)
        b.do(f"call void {module.function('llvm.trap', 'void', [], '', '')}()")
        b.finish("unreachable")
        b.define(symbol, f"void @{symbol}() {NEVER_INLINE}", "void")
    message = f"{memory.BOUND_ERROR}.message"
    data.define_constant(module, message, t.Literal(kind="string", value=b"index out of bounds"))
    error = t.MakeBlock(tag=0, args=(t.Symbol("caml_exn_Invalid_argument"), t.Symbol(message)))
    data.define_constant(module, memory.BOUND_ERROR, error)
    for family, arity in helpers:
        symbol = module.helper(family, arity)
        module.visible.add(symbol)
        _HELPERS[family](module, symbol, arity)
    _main(module, entries, has_stubs)
    return module.text()


def _main(module: Module, entries: Sequence[str], has_stubs: bool) -> None:
    """C cannot call `tailcc` code, so the runtime is handed two C functions that do."""
    value = module.value
    b = Builder(module)
    if has_stubs:
        b.do(f"call void {module.function('ml_start_stubs', 'void', [], '', '')}()")
    calls.run_top_level(b, entries)
    b.finish(f"ret {b.typed(UNIT, 'value')}")
    b.define("caml_run_units", f"{value} @caml_run_units() {FUNCTION}", f"{value} null")

    b = Builder(module)
    result = calls.apply(b, "%closure", [Value("value", "%argument")])
    b.finish(f"ret {value} {result.text}")
    head = f"{value} @caml_apply_closure({value} %closure, {value} %argument) {FUNCTION}"
    b.define("caml_apply_closure", head, f"{value} null")

    b = Builder(module)
    argv = module.pointer(module.code)
    callbacks = [module.pointer(f"{value} ()"), module.pointer(f"{value} ({value}, {value})")]
    start = module.function("ml_main", "i32", ["i32", argv, *callbacks], "")
    given = f"{callbacks[0]} @caml_run_units, {callbacks[1]} @caml_apply_closure"
    b.finish(f"ret i32 {b.op(f'call i32 {start}(i32 %argc, {argv} %argv, {given})')}")
    b.define("main", f"i32 @main(i32 %argc, {argv} %argv) {FUNCTION}", "i32 2")


def _apply(module: Module, symbol: str, count: int) -> None:
    """Applies a function of another arity than `count`, an argument at a time."""
    b = Callee(module, symbol, Signature.generic(count))
    closure = b.closure
    for argument in b.arguments:
        closure = calls.apply(b, closure, [argument], tail=argument is b.arguments[-1]).text
    b.close(NEVER_INLINE)


def _tuplify(module: Module, symbol: str, arity: int) -> None:
    b = Callee(module, symbol, Signature.generic(1))
    parts = [memory.field(b, b.arguments[0], index, "value") for index in range(arity)]
    calls.call_code(b, calls.code_in(b, b.closure, 2), parts, b.closure, tail=True)
    b.close()


def _curry(module: Module, symbol: str, arity: int) -> None:
    """A partial application holds its latest argument and the closure that was applied to it."""

    def accepts(held: int) -> int:
        return arity - held if arity <= _LARGEST_DIRECT_ARITY else 1

    def environment(held: int) -> int:
        return 2 if accepts(held) == 1 else 3

    def complete(name: str, held: int) -> None:
        b = Callee(module, name, Signature.generic(arity - held))
        closure, arguments = Value("value", b.closure), list(b.arguments)
        for earlier in range(held, 0, -1):
            arguments.insert(0, memory.field(b, closure, environment(earlier), "value"))
            closure = memory.field(b, closure, environment(earlier) + 1, "value")
        calls.call_code(b, calls.code_in(b, closure.text, 2), arguments, closure.text, tail=True)
        b.close()

    for held in range(1, arity):
        b = Callee(module, symbol if held == 1 else f"{symbol}_{held - 1}", Signature.generic(1))
        words = [
            (module.code, module.code_pointer(f"{symbol}_{held}", 1)),
            ("i64", str(closure_info(accepts(held), environment(held)))),
        ]
        if accepts(held) > 1:
            complete(f"{symbol}_{held}_all", held)
            words.append((module.code, module.code_pointer(f"{symbol}_{held}_all", accepts(held))))
        words += [(module.value, b.arguments[0].text), (module.value, b.closure)]
        b.return_(Value("value", b.allocate(t.CLOSURE_TAG, words)))
        b.close()
    complete(f"{symbol}_{arity - 1}", arity - 1)


_HELPERS: dict[str, Callable[[Module, str, int], None]] = {
    "apply": _apply,
    "tuplify": _tuplify,
    "curry": _curry,
}
