"""One LLVM module being written: its types in either pointer mode, declarations and constants.

Every pointee type is known from the start, so the two modes differ only in how they print.
"""

from collections.abc import Iterable, Sequence

from passlab.compiler import target
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.care import Care
from passlab.compiler.frontends.ocaml.interface import Knowledge
from passlab.compiler.frontends.ocaml.offsets import Offsets
from passlab.model.axes import Settings

# Kinds of memory that never overlap. A load of `jtbaa_immut` is also a load of `field`, and tells
# root placement that the block keeps the loaded value alive.
_MEMORY = ("field", "jtbaa_immut", "header", "number", "float", "byte", "global", "outside")
ACCESS = {name: f", !tbaa !{3 + 2 * index}" for index, name in enumerate(_MEMORY)}
UNLIKELY = ", !prof !1"
INVARIANT = f", !invariant.load !{2 + 2 * len(_MEMORY)}"
FUNCTION, NEVER_INLINE, LEAF, FILLED, C_FUNCTION, ALLOCATOR = (f"#{n}" for n in range(6))

_ATTRIBUTES = f"""\
attributes {FUNCTION} = {{ noimplicitfloat nounwind }}
attributes {NEVER_INLINE} = {{ noimplicitfloat noinline nounwind }}
attributes {LEAF} = {{ nounwind "gc-leaf-function" }}
attributes {FILLED} = {{ "passlab-filled" }}
attributes {C_FUNCTION} = {{ nobuiltin nounwind }}
attributes {ALLOCATOR} = {{ nomerge nounwind }}
"""


def header(words: int, tag: int) -> int:
    return words << 10 | tag


def closure_info(arity: int, start_of_environment: int) -> int:
    return arity << 56 | start_of_environment << 1 | 1


def double(bits: int) -> str:
    return f"0x{bits % 2**64:016X}"


class Module:
    def __init__(
        self,
        settings: Settings,
        known: Knowledge,
        offsets: Offsets,
        visible: Iterable[str],
        care: Care,
    ) -> None:
        self.care = care
        self.typed = settings["pointers"] == "typed"
        self.known = known
        self.offsets = offsets
        self.value = self.pointer("{}", 10)
        self.code = self.pointer("i8")
        self.helpers: set[tuple[str, int]] = set()
        self.origins: dict[str, t.Origin] = {}
        self.static_bytes = 0
        self.visible = set(visible)
        self.definitions: dict[str, str] = {}
        self._declarations: dict[str, str] = {}
        self._types: dict[str, str] = {}

    def pointer(self, pointee: str, space: int = 0) -> str:
        suffix = f" addrspace({space})" if space else ""
        return f"{pointee}{suffix}*" if self.typed else f"ptr{suffix}"

    def type_of(self, kind: t.Kind) -> str:
        types = {"value": self.value, "float": "double", "int32": "i32", "bool": "i1"}
        return types.get(kind, "i64")

    def linkage(self, symbol: str) -> str:
        return "dso_local" if symbol in self.visible else "internal"

    def define_data(
        self, symbol: str, keyword: str, type_: str, contents: str, suffix: str = ""
    ) -> None:
        self._types[symbol] = type_
        head = f"@{symbol} = {self.linkage(symbol)} {keyword} {type_}"
        self.definitions[symbol] = f"{head} {contents}{suffix}, align 8"

    def data(self, symbol: str, pointee: str, declared: str = "") -> str:
        """The address of a data symbol, as a pointer to `pointee`."""
        if symbol not in self._types:
            type_ = self._types[symbol] = declared or pointee
            self._declarations[symbol] = f"@{symbol} = external dso_local global {type_}, align 8"
        return self._cast(symbol, pointee)

    def function(
        self,
        symbol: str,
        result: str,
        parameters: Sequence[str],
        convention: str = "tailcc",
        attributes: str = FUNCTION,
    ) -> str:
        """A function's address, declaring it unless this module defines it."""
        listed = f"({', '.join(parameters)})"
        type_ = f"{result} {listed}"
        if symbol not in self._types:
            self._types[symbol] = type_
            words = ["declare", convention, result, f"@{symbol}{listed}", attributes]
            self._declarations[symbol] = " ".join(filter(None, words))
        return self._cast(symbol, type_)

    def code_pointer(self, symbol: str, arguments: int) -> str:
        """The address of generic code, as it is stored in a closure."""
        self.function(symbol, self.value, self.generic_parameters(arguments))
        return self._cast(symbol, "i8")

    def generic_parameters(self, arguments: int) -> list[str]:
        return [self.value] * min(arguments + 1, target.REGISTER_ARGUMENTS)

    def helper(self, family: str, arity: int) -> str:
        """The symbol of a function that `startup` writes once for the whole program."""
        self.helpers.add((family, arity))
        return f"caml_{family}{arity}"

    def _cast(self, symbol: str, pointee: str) -> str:
        if not self.typed or self._types[symbol] == pointee:
            return f"@{symbol}"
        return f"bitcast ({self._types[symbol]}* @{symbol} to {pointee}*)"

    def immediate(self, word: int | str) -> str:
        return f"inttoptr (i64 {word} to {self.value})"

    def constant(self, atom: t.Atom) -> str:
        """A constant atom as a value. A static block's symbol is at its header."""
        match atom:
            case t.Int(number):
                return self.immediate(2 * number + 1)
            case t.Symbol(symbol):
                offset = 0
            case t.StaticClosure(function):
                symbol, offset = self.offsets.place(function)
            case _:
                raise AssertionError(f"{atom} is not a constant")
        start = f"{self.code} {self.data(symbol, 'i8')}"
        field = f"getelementptr (i8, {start}, i64 {(offset + 1) * target.WORD_BYTES})"
        if self.typed:
            return f"addrspacecast ({{}}* bitcast (i8* {field} to {{}}*) to {self.value})"
        return f"addrspacecast (ptr {field} to {self.value})"

    def text(self) -> str:
        lines = [
            f'target datalayout = "{target.DATA_LAYOUT}"',
            f'target triple = "{target.TRIPLE}"',
            "",
        ]
        lines += self.definitions.values()
        lines += (line for name, line in self._declarations.items() if name not in self.definitions)
        lines += ["", _ATTRIBUTES, '!0 = !{!"ocaml"}', '!1 = !{!"branch_weights", i32 1, i32 2000}']
        for index, name in enumerate(_MEMORY):
            node, parent = 2 + 2 * index, 2 if name == "jtbaa_immut" else 0
            lines.append(f'!{node} = !{{!"{name}", !{parent}, i64 0}}')
            lines.append(f"!{node + 1} = !{{!{node}, !{node}, i64 0}}")
        lines.append(f"!{2 + 2 * len(_MEMORY)} = !{{}}")
        return "\n".join(lines) + "\n"
