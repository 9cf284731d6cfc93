"""Refuses a tracked pointer that is read from stack memory which was never said to hold one.

Neither the allocation's type nor a store says what such a word holds at a safepoint. It may be
other data on other paths, so it cannot be rooted, and it must not be left unrooted in silence.
"""

from passlab.compiler.gc.dialect import Dialect
from passlab.compiler.gc.placement.allocas import (
    Access,
    Alloca,
    is_copy,
    is_return_roots,
    stored_offsets,
)
from passlab.compiler.gc.placement.provenance import Provenance
from passlab.compiler.ir import Instruction


def refuse_disguised_pointers(allocas: list[Alloca], provenance: Provenance) -> None:
    for alloca in allocas:
        if not (loads := _undeclared_loads(alloca, provenance.dialect)):
            continue
        writes = _blind_writes(alloca, allocas, provenance)
        for load in loads:
            if alloca.escapes or any(_overlap(load, write) for write in writes):
                raise load.instruction.error(
                    f"the collector cannot see how this pointer got into {alloca.instruction.name};"
                    " give that alloca a type with a tracked pointer there"
                )


def _undeclared_loads(alloca: Alloca, dialect: Dialect) -> list[Access]:
    loads = [
        access
        for access in ([] if alloca.holds_only_roots else alloca.accesses)
        if access.instruction.opcode == "load" and dialect.lanes(access.instruction.type)
    ]
    declared = set(alloca.tracked)
    for store in alloca.accesses if loads else ():
        offsets = stored_offsets(store.instruction, dialect)
        if offsets and store.offset is None:
            return []
        declared.update((store.offset or 0) + at for at in offsets)

    def is_declared(load: Access) -> bool:
        if load.offset is None:
            return bool(declared)
        offsets = dialect.offsets(load.instruction.type)
        return all(load.offset + at in declared for at in offsets)

    return [load for load in loads if not is_declared(load)]


def _blind_writes(alloca: Alloca, allocas: list[Alloca], provenance: Provenance) -> list[Access]:
    """The writes that may bring a pointer which nothing roots."""
    dialect = provenance.dialect

    def is_blind(write: Instruction, seen: set[Alloca]) -> bool:
        if write.opcode == "store":
            source = provenance.definitions.get(write.operands[0].value)
            is_data = not dialect.lanes(write.operands[0].type)
            return is_data and source is not None and source.opcode in ("load", "ptrtoint")
        if not is_copy(write):
            has_roots = write.is_call and is_return_roots(write, 1, dialect)
            return not has_roots and not write.callee.startswith("llvm.memset.")
        sources = {
            other
            for other in allocas
            if any(a.instruction is write and a.effect == "read" for a in other.accesses)
        }
        if not sources:
            return not provenance.keeps_contents(write.operands[1].value)
        unseen = [other for other in sources - seen if not other.holds_only_roots]
        seen.update(unseen)
        return any(
            bool(other.tracked) or any(is_blind(a.instruction, seen) for a in other.writes)
            for other in unseen
        )

    return [write for write in alloca.writes if is_blind(write.instruction, {alloca})]


def _overlap(one: Access, other: Access) -> bool:
    if one.offset is None or one.size is None or other.offset is None or other.size is None:
        return True
    return one.offset < other.offset + other.size and other.offset < one.offset + one.size
