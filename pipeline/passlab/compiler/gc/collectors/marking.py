"""The fast paths of passlab's own collector; runtime/marking/marking.h describes its heap."""

from passlab.compiler.gc.collectors.collector import Collector, header_byte
from passlab.compiler.gc.dialect import LEAF
from passlab.compiler.gc.lowering.replacement import Emitter, arguments
from passlab.compiler.ir import Instruction, Operand
from passlab.compiler.target import WIDE_VECTORS


class MarkingCollector(Collector):
    sources = ("marking/*.c", "marking/*.S")
    inline_bytes = 512  # SMALL_BYTES
    allocator = "passlab_allocator"

    def __init__(self, *, generational: bool) -> None:
        self.generational = self.has_nursery = generational

    def compile_flags(self) -> list[str]:
        return [f"-DGENERATIONAL={self.generational:d}"]

    def refill(self, out: Emitter) -> tuple[str, str]:
        attributes = out.module.attributes(out.function.signature.attributes)
        if any(WIDE_VECTORS in attribute for attribute in attributes):
            return "preserve_mostcc", "passlab_refill_wide"
        return "preserve_allcc", "passlab_refill"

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
