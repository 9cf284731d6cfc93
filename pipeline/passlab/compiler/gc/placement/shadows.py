"""Roots the tracked pointers in stack allocations that also hold other data.

Such an allocation cannot move into the frame. It gets a *shadow*, an allocation of tracked
pointers alone, and every write of a tracked pointer to it is repeated there.
"""

from passlab.compiler.gc.dialect import MAX_LANES, Dialect
from passlab.compiler.gc.placement.allocas import Access, Alloca, is_return_roots, stored_offsets
from passlab.compiler.gc.placement.values import extract_lane
from passlab.compiler.ir import Edits, Function
from passlab.compiler.target import WORD_BYTES

_MAX_RELOADS = 256


def add_shadows(function: Function, allocas: list[Alloca], dialect: Dialect) -> tuple[int, int]:
    """Returns how many root stores and clearing stores that took."""
    edits = Edits(function)
    shadows = []
    for alloca in allocas:
        if alloca.holds_only_roots:
            continue
        writes = alloca.writes
        stores = [a for a in writes if stored_offsets(a.instruction, dialect)]
        copies = [a for a in writes if alloca.tracked and _may_copy_roots(a, alloca, dialect)]
        if stores or copies:
            shadows.append(_Shadow(function, alloca, dialect, edits))
            shadows[-1].mirror(stores, copies)
    if shadows:
        edits.apply()
    return sum(s.root_stores for s in shadows), sum(s.clearing_stores for s in shadows)


def _may_copy_roots(access: Access, alloca: Alloca, dialect: Dialect) -> bool:
    """Whether a write that is not a store of tracked pointers may still put one there."""
    instruction = access.instruction
    if instruction.opcode == "store":
        is_integer = instruction.operands[0].value[0] == "%" and access.offset is not None
        if not is_integer or stored_offsets(instruction, dialect):
            return False
    elif instruction.is_call and is_return_roots(instruction, 1, dialect):
        return False
    return not instruction.callee.startswith("llvm.memset.") and bool(_covered(access, alloca))


def _covered(access: Access, alloca: Alloca) -> list[int]:
    if access.offset is None or access.size is None:
        return alloca.tracked
    return [at for at in alloca.tracked if access.offset <= at < access.offset + access.size]


class _Shadow:
    def __init__(self, function: Function, alloca: Alloca, dialect: Dialect, edits: Edits) -> None:
        self._function = function
        self._alloca = alloca
        self._dialect = dialect
        self._edits = edits
        self.root_stores = self.clearing_stores = 0
        self._name = function.fresh("shadow")
        self._words: dict[int, int] = {}  # from an offset in the allocation
        self._size = 0

    def mirror(self, stores: list[Access], copies: list[Access]) -> None:
        alloca, dialect = self._alloca, self._dialect
        if alloca.size is None:
            raise stores[0].instruction.error(
                "a tracked pointer is stored in an alloca that is not fixed in the entry block"
            )
        reloaded = sorted({at for copy in copies for at in _covered(copy, alloca)})
        offsets = set(reloaded).union(
            store.offset + at
            for store in stores
            if store.offset is not None
            for at in stored_offsets(store.instruction, dialect)
        )
        if all(store.offset is not None for store in stores):
            self._words = {at: word for word, at in enumerate(sorted(offsets))}
            self._size = len(offsets)
        else:  # a word for each of the allocation's, and a spare
            spare = -(-alloca.size // WORD_BYTES)
            self._words = {
                at: at // WORD_BYTES if 0 <= at < alloca.size else spare for at in offsets
            }
            self._size = spare + 1
        if len(reloaded) > _MAX_RELOADS or self._size > MAX_LANES:
            raise alloca.instruction.error("too large to mix tracked pointers with other data")
        setup = self._edits.after(alloca.instruction)
        setup.append(f"{self._name} = alloca {dialect.tracked}, i32 {self._size}, align 8")
        for at in reloaded:
            setup.append(f"store {dialect.tracked} null, {self._field(setup, at)}, align 1")
        if reloaded:
            self.clearing_stores += len(reloaded)
            self._edits.removed.update(
                a.instruction for a in alloca.accesses if a.effect == "marker"
            )
        for store in stores:
            self._repeat_store(store)
        for copy in copies:
            self._reload(copy)

    def _repeat_store(self, store: Access) -> None:
        value, address = store.instruction.operands
        code = self._edits.after(store.instruction)
        offsets = stored_offsets(store.instruction, self._dialect)
        for lane, at in zip(self._dialect.lanes(value.type), offsets, strict=True):
            scalar = extract_lane(self._function, self._dialect, code, value, lane)
            if store.offset is None:
                word = self._word_at_run_time(code, str(address), at)
            else:
                word = str(self._words[store.offset + at])
            self._set(code, word, scalar)

    def _word_at_run_time(self, code: list[str], address: str, at: int) -> str:
        """The shadow's word for an address, or its spare last word if that points elsewhere."""
        alloca, spare = self._alloca.instruction, self._size - 1
        names = (self._function.fresh("shadow") for _ in range(7))
        target, base, distance, offset, index, is_inside, word = names
        code += [
            f"{target} = ptrtoint {address} to i64",
            f"{base} = ptrtoint {alloca.type} {alloca.name} to i64",
            f"{distance} = sub i64 {target}, {base}",
            f"{offset} = add i64 {distance}, {at}",
            f"{index} = lshr i64 {offset}, 3",
            f"{is_inside} = icmp ult i64 {index}, {spare}",
            f"{word} = select i1 {is_inside}, i64 {index}, i64 {spare}",
        ]
        return word

    def _reload(self, copy: Access) -> None:
        if copy.instruction.opcode == "invoke":
            raise copy.instruction.error(
                "an invoke may not write tracked pointers among other data"
            )
        code = self._edits.after(copy.instruction)
        for at in _covered(copy, self._alloca):
            value = self._function.fresh("shadow")
            code.append(f"{value} = load {self._dialect.tracked}, {self._field(code, at)}, align 1")
            self._set(code, str(self._words[at]), value)

    def _field(self, code: list[str], offset: int) -> str:
        """The address of the tracked pointer at `offset` in the allocation, as an operand."""
        alloca, pointer = self._alloca.instruction, self._dialect.slot_pointer
        byte_pointer = self._dialect.pointer_to("i8")
        start, byte, field = (self._function.fresh("shadow") for _ in range(3))
        code += [
            f"{start} = bitcast {alloca.type} {alloca.name} to {byte_pointer}",
            f"{byte} = getelementptr i8, {byte_pointer} {start}, i64 {offset}",
            f"{field} = bitcast {byte_pointer} {byte} to {pointer}",
        ]
        return f"{pointer} {field}"

    def _set(self, code: list[str], word: str, value: str) -> None:
        tracked, pointer = self._dialect.tracked, self._dialect.slot_pointer
        address = self._function.fresh("shadow")
        self.clearing_stores += value == "null"
        self.root_stores += value != "null"
        code += [
            f"{address} = getelementptr {tracked}, {pointer} {self._name}, i64 {word}",
            f"store {tracked} {value}, {pointer} {address}, align 8",
        ]
