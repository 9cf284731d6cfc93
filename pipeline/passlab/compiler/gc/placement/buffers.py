"""Stack buffers of tracked pointers, which move into the frame.

Each word of a buffer is numbered like an object, and is live from a write to the last read of
what was written, so its slot is free for others the rest of the time. A buffer whose uses cannot
all be seen keeps its slots for the whole call.
"""

from dataclasses import dataclass, field

from passlab.compiler.gc.dialect import Dialect
from passlab.compiler.gc.placement.allocas import (
    Access,
    Alloca,
    is_copy,
    is_return_roots,
    sret_type,
)
from passlab.compiler.ir import Block, Instruction
from passlab.compiler.ir.graphs import reachable
from passlab.compiler.target import WORD_BYTES

_MAX_SHARED_WORDS = 64


@dataclass(eq=False)
class Buffer:
    """Adjacent slots: an alloca's, or the argument array of one call."""

    name: str
    words: range
    alloca: Alloca | None = None
    opaque: bool = False  # its uses cannot all be seen
    dedicated: bool = False

    @property
    def alignment(self) -> int:
        """In slots. The first slot of a frame is aligned to 16 bytes."""
        return 2 if self.alloca and self.alloca.alignment > WORD_BYTES else 1


@dataclass(slots=True)
class WordUse:
    """What one instruction does to buffers. `killed` are the `written` words that it replaces."""

    read: list[int] = field(default_factory=list)
    written: list[int] = field(default_factory=list)
    killed: list[int] = field(default_factory=list)


class Buffers:
    def __init__(
        self, first_number: int, allocas: list[Alloca], entry: Block, dialect: Dialect, share: bool
    ) -> None:
        self.all: list[Buffer] = []
        self.uses: dict[Instruction, WordUse] = {}
        self.redundant: set[Instruction] = set()  # lifetime markers, and zeroing that a push does
        self.outside_words = 0  # tracked words in allocas that stay on the stack
        self._next = first_number
        order = {instruction: at for at, instruction in enumerate(entry.instructions)}
        buffers = {}
        for alloca in allocas:
            if not alloca.holds_only_roots:
                self.outside_words += len(alloca.tracked)
                continue
            buffer = buffers[alloca] = self.add(
                alloca.instruction.name, len(alloca.tracked), alloca
            )
            buffer.opaque = _is_opaque(alloca)
            self.redundant.update(a.instruction for a in alloca.accesses if a.effect == "marker")
            self.redundant.update(_initial_zeroing(alloca, order))
        writes = _unscanned_writes(allocas)
        for alloca, buffer in buffers.items():
            self._keep_for_copies(buffer, _copies(alloca, writes, dialect))
        for alloca, buffer in buffers.items():
            buffer.dedicated = buffer.opaque or not share
            for access in [] if buffer.opaque else alloca.accesses:
                if access.instruction not in self.redundant:
                    self._note(access, buffer)

    def add(self, name: str, size: int, alloca: Alloca | None = None) -> Buffer:
        self.all.append(Buffer(name, range(self._next, self._next + size), alloca))
        self._next += size
        return self.all[-1]

    def _note(self, access: Access, buffer: Buffer) -> None:
        use = self.uses.setdefault(access.instruction, WordUse())
        words, is_exact = buffer.words, False
        if access.offset is not None and access.size is not None and access.offset >= 0:
            words = words[
                access.offset // WORD_BYTES : -(-(access.offset + access.size) // WORD_BYTES)
            ]
            is_exact = access.offset % WORD_BYTES == 0 and access.size % WORD_BYTES == 0
        if access.effect != "read":
            use.written += words
        if access.effect == "overwrite" and is_exact:
            use.killed += words
        elif access.effect != "overwrite":
            use.read += words

    def _keep_for_copies(self, buffer: Buffer, copies: set[Alloca]) -> None:
        """A buffer also roots the copies of its pointers in memory that the collector does not
        scan, so a read of such a copy is a read of the buffer."""
        buffer.opaque |= any(copy.escapes for copy in copies)
        for copy in () if buffer.opaque else copies:
            for access in copy.accesses:
                if access.effect in ("read", "update"):
                    self.uses.setdefault(access.instruction, WordUse()).read += buffer.words


def _unscanned_writes(allocas: list[Alloca]) -> dict[Instruction, list[Alloca]]:
    """The allocas outside the frame that each instruction overwrites."""
    writes: dict[Instruction, list[Alloca]] = {}
    for alloca in allocas:
        for access in [] if alloca.holds_only_roots else alloca.accesses:
            if access.effect == "overwrite":
                writes.setdefault(access.instruction, []).append(alloca)
    return writes


def _copies(
    source: Alloca, writes: dict[Instruction, list[Alloca]], dialect: Dialect
) -> set[Alloca]:
    def copied_to(alloca: Alloca) -> list[Alloca]:
        copying = (a.instruction for a in alloca.accesses if _makes_copy(a, dialect))
        return [copy for instruction in copying for copy in writes.get(instruction, ())]

    return reachable([source], copied_to) - {source}


def _makes_copy(access: Access, dialect: Dialect) -> bool:
    call = access.instruction
    if access.effect == "read":
        return is_copy(call)
    if not call.is_call or not is_return_roots(call, 1, dialect):
        return False
    return bool(dialect.lanes(sret_type(call, 0, dialect) or "void"))


def _is_opaque(alloca: Alloca) -> bool:
    if alloca.escapes or len(alloca.tracked) > _MAX_SHARED_WORDS:
        return True
    memory = [a for a in alloca.accesses if a.instruction.opcode in ("load", "store")]
    if any("volatile" in access.instruction.parts.flags for access in memory):
        return True
    # A buffer that is stored to and never read is there to keep objects alive.
    is_read = any(access.effect in ("read", "update") for access in alloca.accesses)
    return not is_read and any(not _is_zeroing(access.instruction) for access in memory)


def _is_zeroing(instruction: Instruction) -> bool:
    if instruction.opcode == "store":
        return instruction.operands[0].value in ("null", "zeroinitializer", "0")
    return instruction.callee.startswith("llvm.memset.") and instruction.operands[1].value == "0"


def _initial_zeroing(alloca: Alloca, order: dict[Instruction, int]) -> list[Instruction]:
    """The writes of zero in the entry block that come before any other use."""
    early = [a for a in alloca.accesses if a.instruction in order and a.effect != "marker"]
    found = []
    for access in sorted(early, key=lambda access: order[access.instruction]):
        if access.offset is None or not _is_zeroing(access.instruction):
            break
        found.append(access.instruction)
    return [] if alloca.escapes else found
