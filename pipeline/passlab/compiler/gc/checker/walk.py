"""Running a function's steps over the stack's state, until no block's state changes.

Everything still to be used is alive on entry to a block, or was reported before it. After a
safepoint only these are: what slots hold, what was made or left a slot since, and what those keep.
"""

import heapq
from collections.abc import Callable, Iterable

from passlab.compiler.gc.checker.keepers import Keepers
from passlab.compiler.gc.checker.live import liveness
from passlab.compiler.gc.checker.state import Copy, Pin, Slots, State
from passlab.compiler.gc.checker.steps import Cell, Op, Program, Step
from passlab.compiler.gc.checker.violation import Violation
from passlab.compiler.ir import Instruction

_UNROOTED = "is used later but not rooted at this safepoint"
_UNPINNED = "is used after a second return but has lost its slot at"
_NEAREST_ANCESTORS = 16
_CROWDED = 32  # names in a slot, beyond which those of dead phis are dropped


class Walk:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._report = program.findings.add
        self._keepers = Keepers(program)
        self._live = liveness(program, self._keepers.mortal)
        self._loaded = {
            cell
            for steps in program.steps
            for step in steps
            if step.op is Op.LOAD
            for cell in step.cells
        }
        self._judged_pins: set[tuple[Step, Pin]] = set()
        self._state = State()
        self._safepoint: Instruction | None = None  # the block's latest
        self._recent: set[str] = set()  # known to be alive since then

    def run(self) -> list[Violation]:
        flow = self._program.flow
        states = {0: State()}
        pending, queued = [0], {0}
        while pending:
            block = heapq.heappop(pending)
            queued.remove(block)
            leaving = self._through(block, states[block])
            for target in flow.successors[block]:
                known, arriving = states.get(target), self._across(block, target, leaving)
                states[target] = arriving if known is None else known.meet(arriving)
                if states[target] is not known and target not in queued:
                    queued.add(target)
                    heapq.heappush(pending, target)
        return self._program.findings.in_order()

    def _through(self, block: int, entering: State) -> State:
        steps = self._program.steps[block]
        if not steps:
            return entering
        state = self._state = entering.copy()
        self._safepoint, self._recent = None, set()
        for step in steps:
            _TRANSFER[step.op](self, step)
        if self._safepoint:
            self._require(self._live.leaving[block].difference(self._recent, state.held))
        self._guard_copies(None)
        return entering if state == entering else state

    def _across(self, source: int, target: int, leaving: State) -> State:
        """A phi's new object is wherever its input is."""
        phis = self._program.phis.get(target)
        if not phis:
            return leaving
        state, live = leaving.copy(), self._live.entering[target]
        state.forget(phis)
        exempt = set(state.exempt & live)
        for phi in live.intersection(phis):
            picked = self._program.choices[phi].inputs[source]
            if picked not in self._keepers.mortal or picked in leaving.exempt:
                exempt.add(phi)
                continue
            ancestors = self._keepers.ancestors(picked, _NEAREST_ANCESTORS)
            for slot in {slot for name in ancestors for slot in leaving.held.get(name, ())}:
                state.add(slot, phi)
                if len(names := state.slots[slot]) > _CROWDED:
                    state.assign(slot, (names & live) | names.difference(self._program.choices))
        state.exempt = frozenset(exempt)
        return state

    def _require(self, names: Iterable[str]) -> None:
        state, recent = self._state, self._recent
        for name in names:
            if self._safepoint and name not in recent and name not in state.held:
                if self._program.findings.are_enough:
                    return
                if self._keepers.support(name, state.held, recent, state.exempt) is None:
                    self._report(self._safepoint, name, _UNROOTED)
                recent.add(name)

    def _define(self, step: Step) -> None:
        self._recent.update(step.objects)
        if self._state.copies:
            self._state.forget(step.objects)

    def _use(self, step: Step) -> None:
        self._require(step.objects)

    def _collect(self, step: Step) -> None:
        self._safepoint, self._recent = step.at, set(step.objects)
        self._guard_copies(step.at)
        for call, pin in self._state.pins.items():
            if (call, pin) in self._judged_pins:
                continue
            self._judged_pins.add((call, pin))
            kept = {name for name, _ in pin}
            for name in call.objects:
                if self._keepers.support(name, kept) is None:
                    self._report(step.at, name, _UNPINNED)

    def _guard_copies(self, safepoint: Instruction | None) -> None:
        copies = self._state.copies
        for cell, copy in copies.items():
            if copy.guards is None and not copy.lost_at:
                guards = self._guards(copy.names)
                copies[cell] = copy._replace(
                    guards=guards, lost_at=safepoint if guards is None else None
                )

    def _guards(self, names: Iterable[str]) -> Slots | None:
        held = self._state.held
        for name in sorted(names):
            if (support := self._keepers.support(name, held, self._state.exempt)) is not None:
                return frozenset(min(held[keeper]) for keeper in support if keeper in held)
        return None

    def _pin(self, step: Step) -> None:
        state = self._state
        held = [(name, slot) for name, slots in state.held.items() for slot in slots]
        state.pins[step] = frozenset([*held, *((name, None) for name in state.exempt)])

    def _empty(self, slot: Cell, successor: str = "") -> None:
        """What a slot held stays alive until the next safepoint."""
        state = self._state
        self._recent.update(state.slots.get(slot, ()))
        state.assign(slot, None)
        for cell, copy in state.copies.items():
            if copy.guards and slot in copy.guards:
                state.copies[cell] = copy._replace(guards=None)
        for call, pin in state.pins.items():
            state.pins[call] = frozenset(
                (name, place) for name, place in pin if place != slot or name == successor
            )

    def _store(self, step: Step) -> None:
        state = self._state
        names = frozenset(self._keepers.mortal.intersection(step.objects))
        for cell in step.cells:
            state.copies.pop(cell, None)
            if self._state.is_slot(cell):
                if not self._keepers.undefined.isdisjoint(step.objects):
                    self._report(step.at, step.objects[0], "may be undefined, and goes in a slot")
                self._empty(cell, *step.objects)
                state.assign(cell, names)
                self._guard_first_copy(cell, names)
            elif names:
                state.copies[cell] = Copy(step.objects[0], names)

    def _guard_first_copy(self, slot: Cell, names: frozenset[str]) -> None:
        """Of the slots that hold an object, the one written after a copy of it lasts longest."""
        for cell, copy in self._state.copies.items():
            if copy.guards is None and not copy.lost_at and not copy.names.isdisjoint(names):
                self._state.copies[cell] = copy._replace(guards=frozenset([slot]))
                return

    def _mirror(self, step: Step) -> None:
        """A word whose own slot kept its object alive still does so, with the old or the new."""
        state, half = self._state, len(step.cells) // 2
        copies = {}
        for cell, slot in zip(step.cells[:half], step.cells[half:], strict=True):
            old = state.copies.get(cell)
            is_kept = state.is_slot(slot) and (
                old is None
                or (old.guards is not None and old.guards <= {slot})
                or not old.names.isdisjoint(state.slots.get(slot, ()))
            )
            guards = frozenset([slot]) if is_kept else None
            copies[cell] = Copy(step.objects[0], frozenset(), guards, old.lost_at if old else None)
        state.copies = {cell: copy for cell, copy in state.copies.items() if cell not in copies}
        for slot in filter(state.is_slot, step.cells[half:]):
            self._empty(slot)
        state.copies |= copies

    def _may_store(self, step: Step) -> None:
        state, (cell,), (name,) = self._state, step.cells, step.objects
        if self._state.is_slot(cell):
            self._empty(cell)
        elif name in self._keepers.mortal:
            self._guard_copies(None)
            new = Copy(name, frozenset([name]), self._guards([name]))
            old = state.copies.get(cell, new)
            # The old object's guards stay; the new one's may be set only after this store.
            state.copies[cell] = old if old.lost_at else new

    def _load(self, step: Step) -> None:
        state = self._state
        for cell in step.cells:
            copy = state.copies.get(cell)
            if copy and copy.lost_at:
                where = f"is read from {cell.region} on line {step.at.line}"
                self._report(copy.lost_at, copy.label, f"{where} but is not rooted at")
            elif copy:
                state.copies[cell] = copy._replace(names=copy.names.union(step.objects))
            if step.objects and self._state.is_slot(cell):
                state.add(cell, step.objects[0])

    def _pass(self, step: Step) -> None:
        self._load(step)
        for cell in step.cells:
            if self._state.is_slot(cell) and cell not in self._state.slots:
                self._report(step.at, f"slot {cell.word}", "is passed without being written, at")

    def _spoil(self, step: Step) -> None:
        for cell in filter(self._state.is_slot, step.cells):
            self._empty(cell)

    def _fill(self, step: Step) -> None:
        cell, *slots = step.cells
        if not self._state.is_slot(cell):
            guards = frozenset(slots) if slots and self._state.is_slot(slots[0]) else None
            label = f"the result in word {cell.word} of {cell.region}"
            self._state.copies[cell] = Copy(label, frozenset(), guards)

    def _smuggle(self, step: Step) -> None:
        for cell in step.cells:
            label = f"what line {step.at.line} put in word {cell.word} of {cell.region}"
            self._state.copies[cell] = Copy(label, frozenset())

    def _push(self, step: Step) -> None:
        state, frame = self._state, step.cells[0].region
        if state.pushed is None or frame in state.pushed:
            self._report(step.at, frame, "may be pushed already, at")
        self._unlink(frame)
        state.pushed = (*(state.pushed or ()), frame)
        state.scanned |= {*step.cells}
        for cell, copy in state.copies.items():
            if cell.region == frame and not copy.lost_at:  # Pushing a frame zeroes it.
                state.copies[cell] = copy._replace(lost_at=step.at)

    def _pop(self, step: Step) -> None:
        state, frame = self._state, step.result
        if not state.pushed or state.pushed[-1] != frame:
            self._report(step.at, frame, "may not be the last frame pushed, at")
        self._unlink(frame)

    def _unlink(self, frame: str) -> None:
        state = self._state
        for slot in [slot for slot in state.slots if slot.region == frame]:
            self._empty(slot)
            if slot in self._loaded:
                state.copies[slot] = Copy(f"the object in slot {slot.word}", frozenset())
        state.pushed = tuple(other for other in state.pushed or () if other != frame)
        state.scanned = frozenset(end for end in state.scanned if end.region != frame)

    def _leave(self, step: Step) -> None:
        self._state.pins.clear()
        if (pushed := self._state.pushed) != ():
            frame = pushed[-1] if pushed else "a frame"
            self._report(step.at, frame, "may still be pushed when the function is left, at")
            self._state.pushed = ()


_TRANSFER: dict[Op, Callable[[Walk, Step], None]] = {
    op: getattr(Walk, f"_{op.name.lower()}") for op in Op
}
