"""Where a plain pointer comes from, which says whether what it leads to is already rooted."""

from collections.abc import Mapping

from passlab.compiler.gc.dialect import (
    ADDRESS_INTRINSICS,
    STACK_GETTERS,
    Dialect,
    roots_own_arguments,
)
from passlab.compiler.ir import Function, Instruction
from passlab.compiler.ir.lexer import MAX_NESTING, symbols_in

# Numbers for objects that need no slot. Those that may need one are numbered from 0.
PERMANENT = -1  # never freed: a constant, an immediate, a type
EXTERNAL = -2  # rooted by the caller
UNTRACKED = -3  # not an object: stack or foreign memory

_OFFSETS = ("getelementptr", "bitcast", "addrspacecast")


class Provenance:
    def __init__(
        self, function: Function, definitions: Mapping[str, Instruction], dialect: Dialect
    ) -> None:
        self.definitions = definitions
        self.dialect = dialect
        self._caller_memory = {
            parameter.value
            for parameter in ([] if roots_own_arguments(function) else function.parameters)
            if "swiftself" not in parameter.attributes
        }
        self._by_reference = self._caller_memory - {
            parameter.value
            for parameter in function.parameters
            if dialect.lanes(parameter.type)
            and ("readonly" not in parameter.attributes or parameter.type == dialect.tracked)
        }

    def of_memory(self, pointer: str, depth: int = 0) -> int:
        """How the memory behind `pointer` is kept alive."""
        base = self._base(pointer)
        if base[0] != "%":
            return PERMANENT
        if base in self._caller_memory:
            return EXTERNAL
        source = self.definitions.get(base)
        if source is not None and source.callee in STACK_GETTERS:
            return EXTERNAL
        if source is not None and source.opcode == "load" and depth < MAX_NESTING:
            return PERMANENT if self.of_loaded(source, depth + 1) == PERMANENT else UNTRACKED
        return UNTRACKED

    def keeps_contents(self, pointer: str) -> bool:
        """Whether the objects in the memory behind `pointer` are kept alive for the whole call."""
        base = self._base(pointer)
        return base in self._by_reference or (base[0] != "%" and self._is_constant_global(base))

    def is_constant_memory(self, pointer: str) -> bool:
        """Whether `pointer` leads into a constant global, whichever way it was chosen."""
        pending, seen = [pointer], set()
        while pending:
            base = self._base(pending.pop())
            if base in seen:
                continue
            seen.add(base)
            source = self.definitions.get(base)
            if source is not None and source.opcode in ("phi", "select", "freeze"):
                pending += [o.value for o in source.operands[source.opcode == "select" :]]
            elif base[0] == "%" or not self._is_constant_global(base):
                return False
        return True

    def may_be_stack(self, pointer: str) -> bool:
        """False if `pointer` is plainly not computed from an alloca of this function."""
        source = self.definitions.get(self._base(pointer))
        if source is None or source.opcode == "load":
            return False
        return not source.is_call or source.callee in ADDRESS_INTRINSICS

    def of_object(self, pointer: str) -> int:
        """How the object that a plain pointer stands for is kept alive."""
        return PERMANENT if self.of_memory(pointer) == PERMANENT else UNTRACKED

    def of_loaded(self, load: Instruction, depth: int = 0) -> int:
        """How the result of a load through a plain pointer is kept alive."""
        base = self._base(load.operands[0].value)
        if base in self._caller_memory:
            return EXTERNAL
        if base[0] != "%" and self._is_constant_global(base):
            return PERMANENT
        return self.of_memory(base, depth) if self.dialect.is_immutable(load) else UNTRACKED

    def _base(self, pointer: str) -> str:
        for _ in range(MAX_NESTING):
            source = self.definitions.get(pointer)
            if source is None or source.opcode not in _OFFSETS:
                break
            pointer = source.operands[0].value
        return pointer

    def _is_constant_global(self, constant: str) -> bool:
        symbols = [self.dialect.module.symbols.get(name) for name in symbols_in(constant)]
        return bool(symbols) and all(
            symbol is not None
            and ("!julia.constgv" in symbol.head or "constant" in symbol.keywords)
            for symbol in symbols
        )
