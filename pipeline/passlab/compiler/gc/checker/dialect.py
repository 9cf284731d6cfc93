"""The rules of the dialect that the checker takes on trust. It proves everything else."""

import re
from collections.abc import Mapping

from passlab.compiler.gc.checker.layout import Layout
from passlab.compiler.ir import Function, Instruction, Module
from passlab.compiler.ir.lexer import symbols_in

_COLLECTING_INTRINSICS = frozenset(
    f"julia.{name}"
    for name in [
        "safepoint",
        "gc_alloc_obj",
        "gc_alloc_bytes",
        "call",
        "call2",
        "call3",
        "except_enter",
        "get_pgcstack_or_new",
    ]
)
_LEAF_INTRINSICS = frozenset(
    f"julia.{name}"
    for name in [
        "new_gc_frame",
        "push_gc_frame",
        "pop_gc_frame",
        "get_gc_frame_slot",
        "get_pgcstack",
        "typeof",
        "write_barrier",
        "queue_gc_root",
        "pointer_from_objref",
        "gc_loaded",
        "gcroot_flush",
    ]
)
_LEAF = re.compile(
    r"llvm\..*|memcmp|i?jl_(egal__unboxed|(un)?lock_(value|field)|pop_handler_noexcept)", re.DOTALL
)
_LEAF_MARK = '"gc-leaf-function"'
_LEAF_ATTRIBUTES = frozenset([_LEAF_MARK, "readnone", "readonly", "argmemonly"])
# `apply_type` normalises its arguments in place, and the others can dispatch to it.
_REWRITES_ARGUMENTS = re.compile(r"i?jl_(apply_generic|f_(apply_type|invoke.*|_call_.*))|")
_IMMUTABLE_TYPES = frozenset(
    f'!"jtbaa_{name}"'
    for name in ("immut", "const", "datatype", "memoryptr", "memorylen", "memoryown")
)
_TRANSPARENT = frozenset(["getelementptr", "bitcast", "addrspacecast", "inttoptr", "and", "freeze"])


def rewrites_arguments(callee: str) -> bool:
    """Whether a callee ("" if it is indirect) may overwrite its array of arguments."""
    return _REWRITES_ARGUMENTS.fullmatch(callee) is not None


def _cannot_collect(attribute: str) -> bool:
    if not attribute.startswith("memory("):
        return attribute in _LEAF_ATTRIBUTES
    effects = [effect.strip() for effect in attribute[len("memory(") : -1].split(",")]
    beyond_arguments = [effect for effect in effects if not effect.startswith("argmem")]
    return "write" not in attribute or all(effect.endswith("none") for effect in beyond_arguments)


class Dialect:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.layout = Layout(module.types)
        self.names_gc_types = any("addrspace" in text for text in module.types.values())
        self._safepoints: dict[tuple[str, str], bool] = {}
        self._access_types: dict[str, frozenset[str]] = {}

    def concerns(self, function: Function) -> bool:
        mentions = function.mentions("addrspace", "gc_frame")
        return mentions or self.names_gc_types or self.is_leaf(function)

    def is_leaf(self, function: Function) -> bool:
        return _LEAF_MARK in self.module.attributes(function.signature.attributes)

    def is_safepoint(self, call: Instruction) -> bool:
        key = (call.callee, call.parts.attributes)
        if key not in self._safepoints:
            self._safepoints[key] = self._may_collect(call, call.callee)
        return self._safepoints[key]

    def _may_collect(self, call: Instruction, callee: str) -> bool:
        if callee.startswith("julia."):
            if callee not in _LEAF_INTRINSICS | _COLLECTING_INTRINSICS:
                raise call.error(f"@{callee} is not an intrinsic that the checker knows")
            return callee in _COLLECTING_INTRINSICS
        if self.returns_twice(call):
            return True
        attributes = self.module.call_attributes(call)
        return not (_LEAF.fullmatch(callee) or any(map(_cannot_collect, attributes)))

    def returns_twice(self, call: Instruction) -> bool:
        return "returns_twice" in self.module.call_attributes(call)

    def is_immutable(self, load: Instruction) -> bool:
        """Whether the field that a load reads keeps its value for as long as its object lives."""
        if "!" not in load.text:
            return False
        if load.metadata("invariant.load"):
            return True
        return not _IMMUTABLE_TYPES.isdisjoint(self._access_types_of(load))

    def _access_types_of(self, load: Instruction) -> frozenset[str]:
        """The names of a load's TBAA type and of that type's ancestors."""
        tag = load.metadata("tbaa") or ""
        if tag not in self._access_types:
            names: set[str] = set()
            node, seen = tag, set()
            while node not in seen and len(operands := self.module.metadata_operands(node)) > 1:
                seen.add(node)
                names.add(operands[0])
                node = operands[1]
            self._access_types[tag] = frozenset(names)
        return self._access_types[tag]

    def is_constant_global(self, address: str) -> bool:
        symbols = [self.module.symbols.get(name) for name in symbols_in(address)]
        return bool(symbols) and all(
            symbol is not None
            and ("constant" in symbol.keywords or "!julia.constgv" in symbol.head)
            for symbol in symbols
        )

    def is_lasting(self, pointer: str, definitions: Mapping[str, Instruction]) -> bool:
        """Whether a plain pointer leads to something that outlives the call: it comes from a
        constant, an argument, the task or a type tag, through immutable fields only."""
        pending, seen = [pointer], {pointer}
        while pending:
            definition = definitions.get(pending.pop())
            sources = self._lasting_if(definition) if definition else []
            if sources is None:
                return False
            pending += [source for source in sources if source not in seen]
            seen.update(sources)
        return True

    def _lasting_if(self, definition: Instruction) -> list[str] | None:
        """The values that must last for this one to last; None if it may not."""
        opcode = definition.opcode
        values = [operand.value for operand in definition.operands]
        if opcode in _TRANSPARENT:
            return values[:1]
        if opcode in ("phi", "select"):
            return values[opcode == "select" :]
        if opcode == "load":
            is_tag = '!"jtbaa_tag"' in self._access_types_of(definition)
            if is_tag or self.is_constant_global(values[0]):
                return []
            return values if self.is_immutable(definition) else None
        callee = definition.callee
        return [] if callee in ("julia.get_pgcstack", "julia.typeof") else None
