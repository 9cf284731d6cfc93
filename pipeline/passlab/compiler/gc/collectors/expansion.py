"""Expanding allocations and barriers before roots are placed.

Allocations with no safepoint between them share one check of the heap's limit. A barrier is dropped
if its children cannot be young, or if its parent has met no safepoint and so is still young.
"""

from passlab.compiler.gc.collectors.collector import (
    ALLOCATE,
    FIELD_BARRIER,
    OBJECT,
    WRITE_BARRIER,
    Allocation,
    Collector,
    read_allocation,
)
from passlab.compiler.gc.dialect import LEAF, Dialect
from passlab.compiler.gc.lowering.replacement import Emitter, Lowering, arguments, replace_calls
from passlab.compiler.ir import Block, ControlFlow, Function, Instruction, Operand, integer, parse
from passlab.compiler.target import WORD_BYTES


class _Group:
    """Allocations that share one reservation."""

    def __init__(self) -> None:
        self.size = 0
        self.address: Operand | None = None


class _Expansion:
    def __init__(self, dialect: Dialect, function: Function, collector: Collector) -> None:
        self.dialect = dialect
        self.module = dialect.module
        self.collector = collector
        self.places: dict[Instruction, tuple[_Group, int]] = {}
        self.needless: set[Instruction] = set()
        self.immediates = {i.name for i in function.instructions() if i.opcode == "inttoptr"}
        self.lowerings: dict[str, Lowering] = {
            ALLOCATE: self.allocate,
            WRITE_BARRIER: self.barrier,
            FIELD_BARRIER: self.barrier,
        }
        flow = ControlFlow(function)
        young_after: dict[int, set[str]] = {}
        for number, block in enumerate(flow.blocks):
            entering = [young_after.get(other, set()) for other in flow.predecessors[number]]
            young = set.intersection(*entering) if entering else set()
            young_after[number] = self.plan(block, young)

    def plan(self, block: Block, young: set[str]) -> set[str]:
        """Group a block's allocations; `young` are the objects that have met no safepoint."""
        group = None
        for call in block.instructions:
            if not call.is_call:
                continue
            if call.callee == ALLOCATE:
                allocation = read_allocation(self.module, call)
                _check(call, allocation)
                size = ((allocation.words or 0) + 1) * WORD_BYTES
                if not self.collector.is_inline(allocation):
                    group, young = None, set()
                else:
                    if group is None or group.size + size > self.collector.inline_bytes:
                        group, young = _Group(), set()
                    self.places[call] = (group, group.size)
                    group.size += size
                young.add(call.name)
            elif call.callee in self.lowerings:
                if arguments(call, 1)[0].value in young or not self.may_store_young(call):
                    self.needless.add(call)
            elif self.dialect.is_safepoint(call):
                group, young = None, set()
        return young

    def may_store_young(self, barrier: Instruction) -> bool:
        children = barrier.operands[1 : 2 if barrier.callee == FIELD_BARRIER else None]
        return any(c.value[0] == "%" and c.value not in self.immediates for c in children)

    def allocate(self, out: Emitter, call: Instruction) -> None:
        allocation = read_allocation(self.module, call)
        if call not in self.places:
            self.collector.call_allocator(out, allocation)
            return
        group, offset = self.places[call]
        group.address = group.address or self.collector.reserve(out, group.size)
        address = out.element(group.address, "i8", offset)
        self.collector.initialise(out, allocation, address)
        # A cast would read as a pointer that needs no root; a call's result is a new object.
        callee = f"{call.type} @{OBJECT}"
        self.module.declare(OBJECT, f"declare {callee}({address.type}) nounwind {LEAF}")
        out.value(call.type, f"call {callee}({address})", call.name)

    def barrier(self, out: Emitter, call: Instruction) -> None:
        if call in self.needless:
            return
        if call.callee == FIELD_BARRIER:
            self.collector.field_barrier(out, call)
        else:
            self.collector.write_barrier(out, call)


def _check(call: Instruction, allocation: Allocation) -> None:
    """The collector knows a block's size only from its header."""
    header, words = integer(allocation.header.value), allocation.words
    if header is not None and words is not None and header >> 8 != words << 2:
        raise call.error(f"the header of a block of {words} words must be {words} << 10 | tag")


def expand_module(text: str, collector: Collector, name: str) -> str:
    module = parse(text, name)
    dialect = Dialect(module)
    for function in module.definitions:
        if function.mentions(ALLOCATE, WRITE_BARRIER, FIELD_BARRIER):
            expansion = _Expansion(dialect, function, collector)
            replace_calls(Emitter(module, function), expansion.lowerings)
    return str(module)
