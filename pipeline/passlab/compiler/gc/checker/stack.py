"""Following pointers into root frames and allocas, and turning their traffic into steps.

Late-stage IR does not say where a buffer in the frame ends. A callee or a variable index is
taken to stay within the buffer that it was given.
"""

import re
from typing import NamedTuple

from passlab.compiler.gc.checker.dialect import Dialect, rewrites_arguments
from passlab.compiler.gc.checker.layout import MAX_POINTERS, TRACKED, WORD
from passlab.compiler.gc.checker.mirrors import mirror_at
from passlab.compiler.gc.checker.objects import Names, Objects
from passlab.compiler.gc.checker.steps import ANYWHERE, Cell, Op, Program, Step
from passlab.compiler.ir import Instruction, Operand, integer
from passlab.compiler.ir.lexer import group_end

_RESULT_BUFFER = re.compile(r"\bsret\s*(?=\()")
_READ_ONLY = re.compile(r"\b(readonly|readnone|byval)\b")
_MOST_PLACES = 16


class Place(NamedTuple):
    region: str
    offset: int
    exact: bool = True


class Stack:
    def __init__(self, program: Program, dialect: Dialect, objects: Objects) -> None:
        self._program = program
        self._dialect = dialect
        self._layout = dialect.layout
        self._objects = objects
        self.places: dict[str, tuple[Place, ...]] = {}  # where each pointer may point
        self._typed: dict[str, list[int]] = {}  # each alloca's words that its type says are tracked
        self._written: dict[str, set[int]] = {}  # and those ever given an object
        self._all_tracked: set[str] = set()
        self._sizes: dict[str, int] = {}
        self._raw_writes: list[tuple[Step, Place, int | None]] = []
        self._read_as_objects: dict[str, set[int]] = {}
        # Loaded from the heap in this block since its last safepoint. The optimiser turns a short
        # memcpy into the load and store of an integer.
        self.just_loaded: set[str] = set()

    def _emit(self, op: Op, at: Instruction, cells: list[Cell], objects: Names = ()) -> None:
        if cells:
            self._objects.steps.append(Step(op, at, objects, tuple(cells)))

    def write_raw(self, at: Instruction, address: Operand, size: int | None = None) -> None:
        """Bytes of no known type are written; anywhere in the alloca, if there is no size."""
        for place in self.places.get(address.value, ()):
            if place.region in self._written:
                self._objects.steps.append(step := Step(Op.SMUGGLE, at))
                self._raw_writes.append((step, place, size if place.exact else None))

    def finish(self) -> None:
        """Raw bytes matter in the words that are read as objects but never given one."""
        for step, place, size in self._raw_writes:
            known = self._written[place.region]
            words = self._read_as_objects.get(place.region, set()) - known
            step.cells = tuple(
                Cell(place.region, word)
                for word in (() if ANYWHERE in known else sorted(words))
                if size is None or place.offset - WORD < word * WORD < place.offset + size
            )

    def alloca(self, at: Instruction) -> None:
        shape = self._layout.shape(at.parts.element_type)
        count = (integer(at.operands[0].value) or 1) if at.operands else 1
        tracked = [offset for offset, space in shape.pointers if space == TRACKED]
        if count * len(tracked) > MAX_POINTERS:
            raise at.error(f"an alloca holds more than {MAX_POINTERS} tracked pointers")
        self.places[at.name] = (Place(at.name, 0),)
        self._typed[at.name] = [
            (item * shape.size + offset) // WORD for offset in tracked for item in range(count)
        ]
        self._written[at.name] = set(self._typed[at.name])
        if not at.operands or integer(at.operands[0].value):
            self._sizes[at.name] = count * shape.size
        if len(tracked) * WORD == shape.size:
            self._all_tracked.add(at.name)

    def new_frame(self, at: Instruction) -> None:
        self._program.frames[at.name] = self._count(at, 0)
        self.places[at.name] = (Place(at.name, -2 * WORD),)

    def frame_of(self, at: Instruction) -> str:
        places = self.places.get(at.operands[0].value, ()) if at.operands else ()
        if len(places) != 1 or places[0].region not in self._program.frames:
            raise at.error("the first argument is not the result of @julia.new_gc_frame")
        return places[0].region

    def push(self, at: Instruction) -> None:
        frame = self.frame_of(at)
        if (count := self._count(at, 1)) > (slots := self._program.frames[frame]):
            self._program.findings.add(at, frame, f"has {slots} slots but is pushed with {count}")
        self._objects.steps.append(Step(Op.PUSH, at, cells=(Cell(frame, count),)))

    def slot(self, at: Instruction) -> None:
        self.places[at.name] = (Place(self.frame_of(at), self._count(at, 1) * WORD),)

    def _count(self, at: Instruction, position: int) -> int:
        count = integer(at.operands[position].value) if position < len(at.operands) else None
        if count is None or count > 1 << 24:
            raise at.error("expected a constant number of slots, at most 2^24")
        return count

    def follow(self, at: Instruction) -> None:
        """Note where the result of a cast, GEP, phi or select points, if it is into the stack."""
        opcode, operands = at.opcode, at.operands
        if opcode in ("phi", "select"):
            inputs = [self.places.get(o.value, ()) for o in operands[opcode == "select" :]]
            places = list(dict.fromkeys(place for known in inputs for place in known))
            exact = len(places) == 1 and all(inputs)
            if places:
                self.places[at.name] = tuple(
                    place._replace(exact=place.exact and exact) for place in places[:_MOST_PLACES]
                )
        elif bases := self.places.get(operands[0].value):
            offset, exact = self._offset(at) if opcode == "getelementptr" else (0, True)
            self.places[at.name] = tuple(
                Place(base.region, base.offset + offset, base.exact and exact) for base in bases
            )

    def _offset(self, gep: Instruction) -> tuple[int, bool]:
        indices = [integer(operand.value) for operand in gep.operands[1:]]
        inner = gep.parts.element_type
        total = (indices[0] or 0) * self._layout.shape(inner).size if indices else 0
        for index in indices[1:]:
            inner, offset = self._layout.element(inner, index or 0)
            total += offset
        return total, None not in indices

    def _cells(self, at: Instruction, place: Place, size: int) -> list[Cell]:
        """The cells that `size` bytes cover, leaving out an alloca's that never hold objects."""
        words = range(place.offset // WORD, -(-(place.offset + size) // WORD))
        slots = self._program.frames.get(place.region)
        if slots is None:
            known = self._written[place.region]
            few = words if size <= WORD * len(known) else sorted(known)
            return [Cell(place.region, word) for word in few if word in words and word in known]
        if words and not 0 <= words.start < words.stop <= slots:
            word = words.start if words.start < 0 else words.stop - 1
            problem = f"is outside {place.region}, which has {slots}"
            self._program.findings.add(at, f"slot {word}", problem)
            return []
        return [Cell(place.region, word) for word in words]

    def _cell(self, place: Place, offset: int) -> Cell:
        if place.exact or place.region in self._program.frames:
            return Cell(place.region, (place.offset + offset) // WORD)
        return Cell(place.region, ANYWHERE)

    def _read(self, place: Place, offset: int) -> list[Cell]:
        """The cells whose object a load of one word may get."""
        if place.region in self._program.frames:
            return [self._cell(place, offset)]
        words = self._written[place.region]
        if place.exact:
            words = {self._cell(place, offset).word} | (words & {ANYWHERE})
        return [Cell(place.region, word) for word in sorted(words)]

    def load(self, at: Instruction, address: Operand, names: Names) -> None:
        for place in self.places[address.value]:
            for name, (offset, _) in zip(names, self._layout.pointers(at.type), strict=True):
                cells = self._read(place, offset)
                if place.exact and place.region in self._written:
                    words = self._read_as_objects.setdefault(place.region, set())
                    words.add(self._cell(place, offset).word)
                self._emit(Op.LOAD, at, cells, (name,) if place.exact and len(cells) == 1 else ())

    def store(self, at: Instruction, value: Operand, address: Operand) -> None:
        shape = self._layout.shape(value.type)
        names = self._objects.of(value, at)
        for place in self.places[address.value]:
            cells = self._cells(at, place, shape.size)
            if place.region in self._program.frames:
                self._require_objects(at, value)
                if not cells or (not place.exact and self._mirror(at, address.value, names)):
                    continue
            filled = set()
            for name, (offset, _) in zip(names, shape.pointers, strict=True):
                filled.add(self._put(at, place, offset, name))
            if place.exact or place.region in self._program.frames:
                self._emit(Op.STORE, at, [cell for cell in cells if cell not in filled])

    def _mirror(self, at: Instruction, slot: str, names: Names) -> bool:
        """Make one step of a store to a computed slot and the store that it repeats, if any."""
        mirror = mirror_at(slot, self._objects.definitions)
        if (
            mirror is None
            or not 0 <= mirror.words * WORD - self._sizes.get(mirror.alloca, 0) < WORD
        ):
            return False
        first, *others = self.places[mirror.first]
        for step in reversed(self._objects.steps if first.exact and not others else ()):
            if step.op not in (Op.USE, Op.MAY_STORE, Op.MIRROR):
                break
            if (step.op, step.objects, step.at.opcode) != (Op.MAY_STORE, names, "store"):
                continue
            value, address = step.at.operands
            offsets = [offset for offset, _ in self._layout.pointers(value.type)]
            lanes = zip(offsets, self._objects.of(value, step.at), strict=True)
            is_repeated = address.value == mirror.address and (mirror.offset, names[0]) in lanes
            slots = self._cells(at, first, (mirror.words + 1) * WORD)
            if is_repeated and slots and step.cells[0].region == mirror.alloca:
                words = range(mirror.words + 1)
                self._written[mirror.alloca].update(words[:-1])
                step.op, step.cells = Op.MIRROR, (*(Cell(mirror.alloca, w) for w in words), *slots)
                return True
        return False

    def _put(self, at: Instruction, place: Place, offset: int, name: str) -> Cell:
        cell = self._cell(place, offset)
        if place.region in self._written:
            self._written[place.region].add(cell.word)
        self._emit(Op.STORE if place.exact else Op.MAY_STORE, at, [cell], (name,))
        return cell

    def _require_objects(self, at: Instruction, value: Operand) -> None:
        shape = self._layout.shape(value.type)
        tracked = sum(space == TRACKED for _, space in shape.pointers)
        is_copy = value.value in self.just_loaded and shape.size % WORD == 0 and not shape.pointers
        is_zero = value.value in ("0", "null", "zeroinitializer")
        if tracked * WORD != shape.size and not is_zero and not is_copy:
            self._program.findings.add(at, value.value, "is no object, but is stored in a slot")

    def memset(self, at: Instruction) -> None:
        target, byte, size = at.operands[:3]
        for place in self.places.get(target.value, ()):
            is_frame = place.region in self._program.frames
            if is_frame and byte.value != "0":
                self._program.findings.add(at, byte.value, "is no object, but is stored in a slot")
            if place.exact or is_frame:
                self._emit(Op.STORE, at, self._cells(at, place, integer(size.value) or WORD))

    def memcpy(self, at: Instruction) -> None:
        target, source, length = at.operands[:3]
        size = integer(length.value) or WORD
        copied: dict[int, str] = {}
        for place in self.places.get(source.value, ()):
            for cell in self._cells(at, place, size):
                offset = cell.word * WORD - place.offset
                copied[offset] = self._copied(at, source, offset)
                self._emit(Op.LOAD, at, [cell], (copied[offset],) if place.exact else ())
        for place in self.places.get(target.value, ()):
            typed = set(self._typed.get(place.region, ()))
            for cell in self._cells(at, place, size):
                offset = cell.word * WORD - place.offset
                if offset in copied or cell.word in typed or place.region not in self._typed:
                    self._put(
                        at, place, offset, copied.get(offset) or self._copied(at, source, offset)
                    )
                elif place.exact:
                    self._emit(Op.STORE, at, [cell])

    def _copied(self, at: Instruction, source: Operand, offset: int) -> str:
        name = f"the object copied from {source.value}+{offset} on line {at.line}"
        self._objects.define_unnamed(at, name)
        return name

    def lifetime(self, at: Instruction) -> None:
        for place in self.places.get(at.operands[-1].value, ()):
            if place.region in self._program.frames:
                problem = "has a lifetime marker, so its slots may hold anything"
                self._program.findings.add(at, place.region, problem)
            elif place.exact:
                cells = [Cell(place.region, word) for word in self._written[place.region]]
                self._emit(Op.STORE, at, cells)

    def lend(self, call: Instruction) -> bool:
        """The steps for the buffers that a call was given. True if it may have changed slots."""
        if (array := self._argument_array(call)) is not None:
            self._emit(Op.PASS, call, array)
            rewrites = rewrites_arguments(call.callee)
            self._emit(Op.SPOIL, call, array if rewrites else [])
            return rewrites
        results: list[Cell] = []
        changed = False
        for position, operand in enumerate(call.operands):
            for place in self.places.get(operand.value, ()):
                attributes = self._dialect.module.parameter_attributes(call, position)
                if _READ_ONLY.search(attributes):
                    self._emit(Op.LOAD, call, self._from(place))
                elif match := _RESULT_BUFFER.search(attributes):
                    type_ = attributes[match.end() + 1 : group_end(attributes, match.end()) - 1]
                    results = self._result(call, place, type_.strip())
                    changed |= place.region in self._program.frames
                else:
                    self.write_raw(call, operand)
                    changed |= self._overwrite(call, place, results if position == 1 else [])
        return changed

    def _argument_array(self, call: Instruction) -> list[Cell] | None:
        """The array of a call shaped `f(object, array, count, ...)`."""
        operands = call.operands
        if len(operands) < 3 or operands[2].type != "i32" or not self._layout.pointers(call.type):
            return None
        places, count = self.places.get(operands[1].value, ()), integer(operands[2].value)
        if len(places) != 1 or count is None or not self._layout.pointers(operands[0].type):
            return None
        return self._cells(call, places[0], count * WORD)

    def _from(self, place: Place) -> list[Cell]:
        """The cells that a callee may read through a pointer."""
        first = place.offset // WORD
        words = self._written.get(place.region, {first})
        return [Cell(place.region, w) for w in sorted(words) if w >= first or w == ANYWHERE]

    def _result(self, call: Instruction, place: Place, type_: str) -> list[Cell]:
        shape = self._layout.shape(type_)
        if not place.exact and place.region in self._written:
            return []
        self._emit(Op.STORE, call, self._cells(call, place, shape.size))
        cells = [self._cell(place, offset) for offset, _ in shape.pointers]
        if place.region in self._written:
            self._written[place.region].update(cell.word for cell in cells)
            for cell in cells:
                self._emit(Op.FILL, call, [cell])
        return cells

    def _overwrite(self, call: Instruction, place: Place, results: list[Cell]) -> bool:
        """A buffer that the callee may write. One that follows `results` holds their roots."""
        if place.region in self._written:
            for cell in self._from(place) if place.region in self._all_tracked else []:
                self._emit(Op.FILL, call, [cell])
            return False
        slots = self._cells(call, place, max(len(results), 1) * WORD)
        self._emit(Op.STORE, call, slots)
        for result, slot in zip(results, slots, strict=False):
            self._emit(Op.FILL, call, [result, slot])
        return True
