"""The fast paths of passlab's own collector; runtime/marking/marking.h describes its heap."""

from passlab.compiler.gc.collectors.collector import Collector, header_byte
from passlab.compiler.gc.dialect import LEAF
from passlab.compiler.gc.lowering.replacement import RARELY, Emitter, arguments
from passlab.compiler.ir import Instruction, Operand
from passlab.compiler.target import WIDE_VECTORS


class MarkingCollector(Collector):
    sources = ("marking/*.c", "marking/*.S")
    inline_bytes = 512  # SMALL_BYTES

    def __init__(self, *, generational: bool) -> None:
        self.generational = generational

    def compile_flags(self) -> list[str]:
        return [f"-DGENERATIONAL={self.generational:d}"]

    def reserve(self, out: Emitter, size: int) -> Operand:
        raw = out.pointer("i8")
        cursor_address, limit_address = (_allocator_field(out, index) for index in (0, 1))
        cursor = out.value(raw, f"load {raw}, {cursor_address}")
        bumped = out.element(cursor, "i8", size)
        limit = out.value(raw, f"load {raw}, {limit_address}")
        exhausted = out.value("i1", f"icmp ugt {bumped}, {limit.value}")
        slow, fast, done = out.fresh(), out.fresh(), out.fresh()
        out.emit(f"br {exhausted}, label {slow}, label {fast}, {RARELY}")

        out.start(slow)
        attributes = out.module.attributes(out.function.signature.attributes)
        wide = any(WIDE_VECTORS in attribute for attribute in attributes)
        entry = "preserve_mostcc" if wide else "preserve_allcc"
        callee = f"{entry} {raw} @passlab_refill" + "_wide" * wide
        out.module.declare(callee.partition("@")[2], f"declare {callee}(i64) cold nounwind")
        refilled = out.value(raw, f"call {callee}(i64 {size})")
        out.emit(f"br label {done}")

        out.start(fast)
        out.emit(f"store {bumped}, {cursor_address}")
        out.emit(f"br label {done}")

        out.start(done)
        return out.value(raw, f"phi {raw} [ {cursor.value}, {fast} ], [ {refilled.value}, {slow} ]")

    def write_barrier(self, out: Emitter, call: Instruction) -> None:
        """An old parent is remembered whatever the child is: it then passes this one test until
        the next collection, and the child's header stays out of the cache."""
        if self.generational:
            (parent,) = arguments(call, 1)
            with out.when(_is_old(out, parent), rarely=True):
                _call_slow_path(out, "passlab_remember_block", parent)

    def field_barrier(self, out: Emitter, call: Instruction) -> None:
        if not self.generational:
            return
        parent, child, index = arguments(call, 3)
        word = out.word(child)
        with (
            out.when(out.value("i1", f"icmp eq {out.value('i64', f'and {word}, 1')}, 0")),
            out.when(_is_old(out, parent)),
            out.when(out.value("i1", f"icmp ne {word}, 0")),
            out.when(_is_young(out, child), rarely=True),
        ):
            _call_slow_path(out, "passlab_remember_field", parent, index)


def _allocator_field(out: Emitter, index: int) -> Operand:
    raw = out.pointer("i8")
    fields = f"[2 x {raw}]"
    allocator = out.external("passlab_allocator", fields, ", align 8")
    return Operand(out.pointer(raw), f"getelementptr ({fields}, {allocator}, i64 0, i64 {index})")


def _is_old(out: Emitter, block: Operand) -> Operand:
    """Whether the colour is 1 or 2, which are the colours that gain bit 1 by adding one."""
    following = out.value("i8", f"add {header_byte(out, block, 1)}, 1")
    return out.value("i1", f"icmp ne {out.value('i8', f'and {following}, 2')}, 0")


def _is_young(out: Emitter, block: Operand) -> Operand:
    colour = out.value("i8", f"and {header_byte(out, block, 1)}, 3")
    return out.value("i1", f"icmp eq {colour}, 0")


def _call_slow_path(out: Emitter, name: str, *operands: Operand) -> None:
    callee = f"preserve_mostcc void @{name}"
    types = ", ".join(operand.type for operand in operands)
    out.module.declare(name, f"declare {callee}({types}) cold nounwind {LEAF}")
    out.emit(f"call {callee}({', '.join(map(str, operands))})")
