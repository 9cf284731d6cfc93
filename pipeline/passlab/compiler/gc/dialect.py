"""What the GC dialect's types, calls and metadata mean for root placement."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from passlab.compiler.ir import Function, Instruction, Module, Type, parse_type
from passlab.compiler.ir.layout import Layout
from passlab.compiler.ir.lexer import MAX_NESTING, Malformed
from passlab.compiler.ir.types import resolve

TRACKED, DERIVED, CALLEE_ROOTED, LOADED = 10, 11, 12, 13
MAX_LANES = 1 << 16
LEAF = '"gc-leaf-function"'

PRESERVE_BEGIN = "llvm.julia.gc_preserve_begin"
PRESERVE_END = "llvm.julia.gc_preserve_end"
GENERIC_CALLS = {"julia.call": 2, "julia.call2": 3, "julia.call3": 2}  # operands before the array
ALLOCATIONS = frozenset({"julia.gc_alloc_obj", "julia.gc_alloc_bytes"})
STACK_GETTERS = frozenset({"julia.get_pgcstack", "julia.get_pgcstack_or_new"})
ADDRESS_INTRINSICS = frozenset({"julia.pointer_from_objref", "julia.gc_loaded"})  # only casts
FRAME_INTRINSICS = frozenset(
    {"julia.new_gc_frame", "julia.push_gc_frame", "julia.pop_gc_frame", "julia.get_gc_frame_slot"}
)
# The least number of operands of each intrinsic that placement accepts.
INTRINSICS = {
    **GENERIC_CALLS,
    **dict.fromkeys(ALLOCATIONS, 2),
    **dict.fromkeys(STACK_GETTERS, 0),
    "julia.safepoint": 0,
    "julia.typeof": 1,
    "julia.write_barrier": 1,
    "julia.queue_gc_root": 1,
    "julia.pointer_from_objref": 1,
    "julia.gc_loaded": 2,
    "julia.gcroot_flush": 0,
    PRESERVE_BEGIN: 0,
    PRESERVE_END: 1,
}
_COLLECTING_INTRINSICS = {*GENERIC_CALLS, *ALLOCATIONS, "julia.safepoint"}
_RUNTIME_LEAVES = re.compile(
    r"memcmp|i?jl_(?:egal__unboxed|(?:un)?lock_(?:value|field)|pop_handler_noexcept)"
)
_HARMLESS_MEMORY = re.compile(
    r"readnone|readonly|argmemonly|memory\((?:argmem: ?\w+|(?:(?:\w+: ?)?(?:none|read),? ?)+)\)"
)
_IMMUTABLE_TBAA = frozenset(
    f'!"jtbaa_{kind}"'
    for kind in ("immut", "const", "datatype", "memoryptr", "memorylen", "memoryown")
)
_COLD_CONVENTION = re.compile("preserve_allcc|preserve_mostcc|coldcc")


class Effects(NamedTuple):
    """What a call may do. A cold one is declared rare, as an allocation's slow path is."""

    collects: bool
    is_cold: bool = False
    returns_twice: bool = False


_COLLECTS, _HARMLESS = Effects(True), Effects(False)


class Lane(NamedTuple):
    """One GC pointer inside a value: the indices that select it, and its type."""

    path: tuple[int, ...]
    type: str
    space: int


class _Lanes(dict[str, tuple[Lane, ...]]):
    """The GC pointers in a value of each type, in order."""

    def __init__(self, named: Mapping[str, str]) -> None:
        self._named = named

    def __missing__(self, type_: str) -> tuple[Lane, ...]:
        self[type_] = self._find(parse_type(type_), 0)
        return self[type_]

    def _find(self, type_: Type, depth: int) -> tuple[Lane, ...]:
        if type_.text in self:
            return self[type_.text]
        if depth > MAX_NESTING:
            raise Malformed(f"a type is nested deeper than {MAX_NESTING}")
        shape = resolve(type_, self._named)
        lanes: list[Lane] = []
        if shape.kind == "pointer" and TRACKED <= shape.address_space <= LOADED:
            lanes.append(Lane((), shape.text, shape.address_space))
        elif shape.kind in ("struct", "array", "vector"):
            inner = [self._find(element, depth + 1) for element in shape.elements]
            repeats = shape.count if shape.kind != "struct" and inner[0] else 1
            if shape.text.startswith("<vscale") and inner[0]:
                raise Malformed(f"the scalable vector {shape.text} has no fixed number of roots")
            if repeats * sum(map(len, inner)) > MAX_LANES:
                raise Malformed(f"a type holds more than {MAX_LANES} GC pointers")
            for index, group in enumerate(inner * repeats):
                lanes += [Lane((index, *lane.path), lane.type, lane.space) for lane in group]
        self[type_.text] = tuple(lanes)
        return self[type_.text]


_PLAIN_LANES = _Lanes({}).__getitem__  # for all modules that name no type


class Dialect:
    """The dialect as one module spells it."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.tracked = "{} addrspace(10)*" if module.typed_pointers else "ptr addrspace(10)"
        self.slot_pointer = self.pointer_to(self.tracked)
        # Text without this marker cannot involve a GC pointer.
        self.marker = "" if any("addrspace" in t for t in module.types.values()) else "addrspace"
        self.lanes = _Lanes(module.types).__getitem__ if module.types else _PLAIN_LANES
        self._immutable: dict[str, bool] = {}
        self._effects: dict[tuple[str, str, str], Effects] = {}

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.module)

    def offsets(self, type_: str) -> list[int]:
        """Where each lane lies in memory."""
        return [self.layout.offset(type_, lane.path) for lane in self.lanes(type_)]

    def pointer_to(self, pointee: str) -> str:
        return pointee + "*" if self.module.typed_pointers else "ptr"

    def is_safepoint(self, call: Instruction) -> bool:
        return self.effects(call).collects

    def safepoints(self, function: Function) -> list[Instruction]:
        return [i for i in function.instructions() if i.is_call and self.is_safepoint(i)]

    def effects(self, call: Instruction) -> Effects:
        callee = call.callee
        if callee in INTRINSICS or callee.startswith("llvm."):
            return _COLLECTS if callee in _COLLECTING_INTRINSICS else _HARMLESS
        key = (callee, call.parts.attributes, call.parts.flags)
        if key not in self._effects:
            self._effects[key] = self._find_effects(call)
        return self._effects[key]

    def _find_effects(self, call: Instruction) -> Effects:
        attributes = self.module.call_attributes(call)
        is_leaf = (
            LEAF in attributes
            or _RUNTIME_LEAVES.fullmatch(call.callee)
            or any(map(_HARMLESS_MEMORY.fullmatch, attributes))
        )
        is_cold = "cold" in attributes or bool(_COLD_CONVENTION.search(call.parts.flags))
        returns_twice = "returns_twice" in attributes
        return Effects(returns_twice or not is_leaf, is_cold, returns_twice)

    def is_immutable(self, load: Instruction) -> bool:
        """Whether the field that `load` reads keeps its value for the life of its object."""
        if load.metadata("invariant.load"):
            return True
        tag = load.metadata("tbaa")
        if tag is None:
            return False
        if tag not in self._immutable:
            self._immutable[tag] = self._descends_from_immutable(tag)
        return self._immutable[tag]

    def _descends_from_immutable(self, node: str) -> bool:
        # The second operand of a tag is its type, and that of a type is its parent.
        for _ in range(MAX_NESTING):
            operands = self.module.metadata_operands(node)
            if operands and operands[0] in _IMMUTABLE_TBAA:
                return True
            if len(operands) < 2:
                break
            node = operands[1]
        return False


def roots_own_arguments(function: Function) -> bool:
    """A tail call pops the caller's frame, so a `tailcc` function cannot rely on it."""
    return "tailcc" in function.head and "tailcc" in function.keywords
