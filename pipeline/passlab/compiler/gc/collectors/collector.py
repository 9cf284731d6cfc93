"""What every collector for passlab's runtime shares, and what each may replace.

The defaults suit a collector with no inline allocation and no barriers.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from passlab.compiler.gc.lowering.final import Frame, Target
from passlab.compiler.gc.lowering.replacement import RARELY, Emitter, Lowering, arguments
from passlab.compiler.ir import Instruction, Module, Operand, integer, parse_operand
from passlab.compiler.target import WORD_BYTES

ALLOCATE = "julia.gc_alloc_obj"
WRITE_BARRIER = "julia.write_barrier"
FIELD_BARRIER = "passlab.field_barrier"
OBJECT = "passlab.object"

_FRAME_ESCAPES = 1 << 30  # as in runtime/internal.h


@dataclass(frozen=True)
class Allocation:
    name: str
    size: Operand  # in bytes, without the header
    header: Operand
    filled: bool

    @property
    def words(self) -> int | None:
        """The number of fields, if it is a constant."""
        size = integer(self.size.value)
        return None if size is None else -(-size // WORD_BYTES)


def read_allocation(module: Module, call: Instruction) -> Allocation:
    _, size, header = arguments(call, 3)
    if header.value == "null":
        header = Operand("i64", "0")
    elif header.value.startswith("inttoptr (i64 "):
        header = parse_operand(header.value.removeprefix("inttoptr (").rpartition(" to ")[0])
    return Allocation(call.name, size, header, '"passlab-filled"' in module.call_attributes(call))


def header_byte(out: Emitter, block: Operand, index: int) -> Operand:
    """Byte 0 of a header is the tag, and byte 1 starts with the colour."""
    derived = out.pointer("i8", 11)
    address = out.value(derived, f"addrspacecast {block} to {derived}")
    return out.value("i8", f"load i8, {out.element(address, 'i8', index - WORD_BYTES, 11)}")


class Collector(Target):
    sources: tuple[str, ...] = ()  # files of runtime/, beside those that every collector uses
    conservative = False  # finds roots without being told of them
    toolchains: tuple[str, ...] = ()
    has_nursery = False
    inline_bytes = 0  # the most that `reserve` takes
    allocator = ""  # the variable that starts with its cursor and limit
    alloc = "passlab_alloc"  # the function for other blocks, and the stem of that for raw ones

    def compile_flags(self) -> list[str]:
        return []

    def link_flags(self) -> list[str]:
        return []

    def refill(self, out: Emitter) -> tuple[str, str]:
        """The calling convention and the name of inline allocation's slow path."""
        raise NotImplementedError

    def reserve(self, out: Emitter, size: int) -> Operand:
        """Emit inline allocation of `size` bytes, and return their address plus one word."""
        raw = out.pointer("i8")
        allocator = out.external(self.allocator, fields := f"[2 x {raw}]", ", align 8")
        cursor_address, limit_address = (
            Operand(out.pointer(raw), f"getelementptr ({fields}, {allocator}, i64 0, i64 {index})")
            for index in (0, 1)
        )
        cursor = out.value(raw, f"load {raw}, {cursor_address}")
        bumped = out.element(cursor, "i8", size)
        limit = out.value(raw, f"load {raw}, {limit_address}")
        exhausted = out.value("i1", f"icmp ugt {bumped}, {limit.value}")
        slow, fast, done = out.fresh(), out.fresh(), out.fresh()
        out.emit(f"br {exhausted}, label {slow}, label {fast}, {RARELY}")

        out.start(slow)
        convention, name = self.refill(out)
        callee = f"{convention} {raw} @{name}"
        out.module.declare(name, f"declare {callee}(i64) cold nounwind")
        refilled = out.value(raw, f"call {callee}(i64 {size})")
        out.emit(f"br label {done}")

        out.start(fast)
        out.emit(f"store {bumped}, {cursor_address}")
        out.emit(f"br label {done}")

        out.start(done)
        return out.value(raw, f"phi {raw} [ {cursor.value}, {fast} ], [ {refilled.value}, {slow} ]")

    def write_barrier(self, out: Emitter, call: Instruction) -> None:
        pass

    def field_barrier(self, out: Emitter, call: Instruction) -> None:
        pass

    def is_inline(self, allocation: Allocation) -> bool:
        words = allocation.words
        return words is not None and 0 < (words + 1) * WORD_BYTES <= self.inline_bytes

    def initialise(self, out: Emitter, allocation: Allocation, address: Operand) -> None:
        """Store the header of a block that was allocated inline, and clear it if need be."""
        header = out.word(allocation.header)
        out.emit(f"store {header}, {out.element(address, 'i64', -1)}")
        if allocation.words and not allocation.filled:
            out.zero(address, allocation.words * WORD_BYTES)

    def call_allocator(self, out: Emitter, allocation: Allocation) -> None:
        words = Operand("i64", str(allocation.words))
        if allocation.words is None:
            padded = out.value("i64", f"add {allocation.size}, {WORD_BYTES - 1}")
            words = out.value("i64", f"udiv {padded}, {WORD_BYTES}")
        byte = out.value("i8", f"trunc {out.word(allocation.header)} to i8")
        tag = out.value("i32", f"zext {byte} to i32")
        entry = self.alloc + "_raw" * allocation.filled
        out.module.declare(entry, f"declare {out.tracked} @{entry}(i64, i32) nounwind")
        out.value(out.tracked, f"call {out.tracked} @{entry}({words}, {tag})", allocation.name)

    def alloc_obj(self, out: Emitter, call: Instruction) -> None:
        allocation = read_allocation(out.module, call)
        if allocation.words is not None and self.is_inline(allocation):
            address = self.reserve(out, (allocation.words + 1) * WORD_BYTES)
            self.initialise(out, allocation, address)
            out.value(call.type, f"addrspacecast {address} to {call.type}", call.name)
        else:
            self.call_allocator(out, allocation)

    def alloc_bytes(self, out: Emitter, call: Instruction) -> None:
        self.alloc_obj(out, call)

    def queue_root(self, out: Emitter, call: Instruction) -> None:
        self.write_barrier(out, call)

    def safepoint(self, out: Emitter, call: Instruction) -> None:
        """With one thread, nobody waits for a poll."""

    def typeof(self, out: Emitter, call: Instruction) -> None:
        """A block's tag, as an immediate."""
        tag = out.value("i64", f"zext {header_byte(out, arguments(call, 1)[0], 0)} to i64")
        doubled = out.value("i64", f"shl {tag}, 1")
        immediate = out.value("i64", f"or {doubled}, 1")
        out.value(call.type, f"inttoptr {immediate} to {call.type}", call.name)

    def frame_chain(self, out: Emitter) -> Operand:
        return out.external("passlab_top_frame", out.pointer("i8"))

    def frame_shape(self, frame: Frame) -> int:
        return super().frame_shape(frame) | _FRAME_ESCAPES * frame.escapes

    def own_lowerings(self) -> Mapping[str, Lowering]:
        return {FIELD_BARRIER: self.field_barrier, OBJECT: _lower_object}


def _lower_object(out: Emitter, call: Instruction) -> None:
    out.value(call.type, f"addrspacecast {arguments(call, 1)[0]} to {call.type}", call.name)
