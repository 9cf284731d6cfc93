"""Follows the address of each stack allocation to every instruction that reads or writes it.

An address that goes anywhere else makes its allocation *escape*, and nothing is then assumed
about when it is used.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from passlab.compiler.gc.dialect import ADDRESS_INTRINSICS, PRESERVE_BEGIN, TRACKED, Dialect
from passlab.compiler.gc.placement.provenance import Provenance
from passlab.compiler.ir import ControlFlow, Instruction, integer
from passlab.compiler.ir.lexer import Malformed, group_end
from passlab.compiler.target import WORD_BYTES

Effect = Literal["read", "overwrite", "update", "marker"]

_ALIGNMENT = re.compile(r", ?align ([0-9]{1,10})")
_CAPTURES_NOTHING = ("nocapture", "captures(none)", "sret", "byval")
_FORWARDERS = ("getelementptr", "bitcast", "addrspacecast", "freeze", "phi", "select")
_TO_THE_END = 1 << 62
_COPIES = ("llvm.memcpy.", "llvm.memmove.")


@dataclass(slots=True)
class Access:
    """`offset` and `size` are in bytes, and None if unknown."""

    instruction: Instruction
    effect: Effect
    offset: int | None = None
    size: int | None = None


@dataclass(eq=False)
class Alloca:
    instruction: Instruction
    size: int | None  # None if it is not allocated once, at the entry, with a constant size
    tracked: list[int]  # the offsets at which its type has tracked pointers
    accesses: list[Access] = field(default_factory=list)
    escapes: bool = False

    @property
    def holds_only_roots(self) -> bool:
        return bool(self.tracked) and self.size == WORD_BYTES * len(self.tracked)

    @property
    def alignment(self) -> int:
        match = _ALIGNMENT.search(self.instruction.text)
        return int(match[1]) if match else WORD_BYTES

    @property
    def writes(self) -> list[Access]:
        return [access for access in self.accesses if access.effect in ("overwrite", "update")]


def find_allocas(flow: ControlFlow, provenance: Provenance) -> list[Alloca]:
    dialect = provenance.dialect
    allocas = [
        _read_alloca(instruction, index == 0, dialect)
        for index, block in enumerate(flow.blocks)
        for instruction in block.instructions
        if instruction.opcode == "alloca"
    ]
    is_typed = any(alloca.tracked for alloca in allocas)
    if is_typed or (allocas and _has_tracked_traffic(flow, provenance, dialect)):
        users: dict[str, list[Instruction]] = {}
        for block in flow.blocks:
            for instruction in block.instructions:
                text = instruction.text
                for name in instruction.uses if "ptr" in text or "*" in text else ():
                    users.setdefault(name, []).append(instruction)
        for alloca in allocas:
            _follow(alloca, users, dialect)
    return allocas


def _has_tracked_traffic(flow: ControlFlow, provenance: Provenance, dialect: Dialect) -> bool:
    """Whether a tracked pointer is stored or loaded through what may be an alloca's address."""
    return any(
        dialect.lanes(access.type if access.opcode == "load" else access.operands[0].type)
        and provenance.may_be_stack(access.operands[-1].value)
        for block in flow.blocks
        for access in block.instructions
        if access.opcode in ("load", "store") and dialect.marker in access.text
    )


def stored_offsets(store: Instruction, dialect: Dialect) -> list[int]:
    """Where the tracked pointers lie in the value, if this is a store."""
    return dialect.offsets(store.operands[0].type) if store.opcode == "store" else []


def is_copy(instruction: Instruction) -> bool:
    return instruction.callee.startswith(_COPIES)


def is_return_roots(call: Instruction, position: int, dialect: Dialect) -> bool:
    """Whether an argument is the array in which the callee roots what it returns by `sret`."""
    if position != 1 or len(call.operands) < 2 or not sret_type(call, 0, dialect):
        return False
    attributes = dialect.module.parameter_attributes(call, 1)
    return "noalias" in attributes and "readonly" not in attributes


def _read_alloca(instruction: Instruction, in_entry: bool, dialect: Dialect) -> Alloca:
    held = instruction.parts.element_type
    count = integer(instruction.operands[0].value) if instruction.operands else 1
    try:
        lanes = dialect.lanes(held)
        dialect.lanes(f"[{max(count or 0, 0)} x {held}]")  # refuses too many
    except Malformed as problem:
        raise instruction.error(str(problem)) from None
    if any(lane.space != TRACKED for lane in lanes):
        raise instruction.error("derived pointers cannot be kept in memory")
    if count is None or not in_entry:
        if lanes:
            raise instruction.error(
                "an alloca of tracked pointers must be in the entry block and have a constant size"
            )
        return Alloca(instruction, None, [])
    size = dialect.layout.size(held)
    offsets = dialect.offsets(held)
    tracked = [copy * size + at for copy in range(count if lanes else 0) for at in offsets]
    return Alloca(instruction, size * count, tracked)


def _follow(alloca: Alloca, users: dict[str, list[Instruction]], dialect: Dialect) -> None:
    pending: list[tuple[str, int | None]] = [(alloca.instruction.name, 0)]
    seen = {alloca.instruction.name}
    while pending:
        address, offset = pending.pop()
        for user in dict.fromkeys(users.get(address, ())):
            if _forwards_address(user):
                if user.name not in seen:
                    seen.add(user.name)
                    pending.append((user.name, _offset_after(user, offset, dialect)))
                continue
            for access in _accesses(user, address, offset, dialect):
                if access is None:
                    alloca.escapes = True
                else:
                    alloca.accesses.append(access)


def _forwards_address(user: Instruction) -> bool:
    return user.opcode in _FORWARDERS or user.callee in ADDRESS_INTRINSICS


def _offset_after(user: Instruction, offset: int | None, dialect: Dialect) -> int | None:
    if offset is None or user.opcode in ("phi", "select"):
        return None
    if user.opcode != "getelementptr":
        return offset
    indices = [i for i in (integer(o.value) for o in user.operands[1:]) if i is not None]
    if len(indices) != len(user.operands) - 1:
        return None
    return offset + dialect.layout.offset(f"[0 x {user.parts.element_type}]", indices)


def _accesses(
    user: Instruction, address: str, offset: int | None, dialect: Dialect
) -> Iterator[Access | None]:
    """What `user` does to the memory at `address`; None where the address escapes."""
    if user.opcode == "icmp":
        return
    for position, operand in enumerate(user.operands):
        if operand.value != address:
            continue
        if user.opcode == "load":
            yield Access(user, "read", offset, dialect.layout.size(user.type))
        elif user.opcode == "store" and position == 1:
            yield Access(user, "overwrite", offset, dialect.layout.size(user.operands[0].type))
        elif user.opcode in ("cmpxchg", "atomicrmw") and position == 0:
            yield Access(user, "update", offset, dialect.layout.size(user.operands[1].type))
        elif user.is_call:
            yield from _call_accesses(user, position, offset, dialect)
        else:
            yield None
    if any(o.value == address for _, operands in user.parts.bundles for o in operands):
        yield Access(user, "read")


def _call_accesses(
    call: Instruction, position: int, offset: int | None, dialect: Dialect
) -> Iterator[Access | None]:
    callee = call.callee
    if callee.startswith("llvm.lifetime."):
        yield Access(call, "marker")
    elif callee == PRESERVE_BEGIN:
        yield Access(call, "read")
    elif callee.startswith((*_COPIES, "llvm.memset.")) and len(call.operands) > 2:
        size = integer(call.operands[2].value)
        yield Access(call, "read" if position else "overwrite", offset, size)
    else:
        attributes = dialect.module.parameter_attributes(call, position)
        if result := sret_type(call, position, dialect):
            yield Access(call, "overwrite", offset, dialect.layout.size(result))
        elif is_return_roots(call, position, dialect) and offset == 0:
            yield Access(call, "overwrite", 0, _TO_THE_END)
        else:
            yield Access(call, "read" if "readonly" in attributes else "update")
        if not any(word in attributes for word in _CAPTURES_NOTHING):
            yield None


def sret_type(call: Instruction, position: int, dialect: Dialect) -> str | None:
    """The type that the callee returns through an argument, if it does."""
    attributes = dialect.module.parameter_attributes(call, position)
    start = attributes.find("sret(") + 4
    return attributes[start + 1 : group_end(attributes, start) - 1] if start >= 4 else None
