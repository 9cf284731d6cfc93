"""What is known about the stack at one point, on every path to it.

This is the checker's lattice. Meeting two states only ever loses guarantees, so the walk ends.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from passlab.compiler.gc.checker.steps import Cell, Step
from passlab.compiler.ir import Instruction

Names = frozenset[str]
Slots = frozenset[Cell]
Pin = frozenset[tuple[str, Cell | None]]
"""The objects that have stayed in their slots since a call; an exempt one has no slot."""


def _meet_pins(one: Pin, other: Pin) -> Pin:
    """An object that is exempt on one path needs only its slots on the other."""
    return frozenset(
        (name, slot)
        for name, slot in one | other
        if all((name, slot) in pin or (name, None) in pin for pin in (one, other))
    )


class Copy(NamedTuple):
    """A pointer on the stack that the collector does not see."""

    label: str  # what to call it
    names: Names  # the names that its object surely has
    guards: Slots | None = None  # slots that keep its object alive while none of them changes
    lost_at: Instruction | None = None  # a safepoint at which nothing did

    def meet(self, other: "Copy") -> "Copy":
        if self.lost_at or other.lost_at:
            return self if self.lost_at else other
        mine, theirs = self.guards, other.guards
        guards = None if mine is None or theirs is None else mine | theirs
        return Copy(self.label, self.names & other.names, guards)


@dataclass(slots=True)
class State:
    pushed: tuple[str, ...] | None = ()  # the frames on the collector's chain; None if paths differ
    scanned: frozenset[Cell] = frozenset()  # of each, the first slot that the collector may skip
    slots: dict[Cell, Names] = field(default_factory=dict)  # what each written slot keeps alive
    held: dict[str, Slots] = field(default_factory=dict)  # the same, by object
    exempt: Names = frozenset()  # phis that took a value that needs no root
    copies: dict[Cell, Copy] = field(default_factory=dict)
    pins: dict[Step, Pin] = field(default_factory=dict)  # by call that may return a second time

    def copy(self) -> "State":
        return State(
            self.pushed,
            self.scanned,
            self.slots.copy(),
            self.held.copy(),
            self.exempt,
            self.copies.copy(),
            self.pins.copy(),
        )

    def is_slot(self, cell: Cell) -> bool:
        """Whether the collector sees this cell."""
        return any(end.region == cell.region and cell.word < end.word for end in self.scanned)

    def assign(self, slot: Cell, names: Names | None) -> None:
        """Say what a slot keeps alive; None makes it unwritten."""
        old = self.slots.pop(slot, frozenset())
        if names is not None:
            self.slots[slot] = names
        for name in old.difference(names or ()):
            if rest := self.held.pop(name) - {slot}:
                self.held[name] = rest
        for name in names - old if names else ():
            self.held[name] = self.held.get(name, frozenset()) | {slot}

    def add(self, slot: Cell, name: str) -> None:
        self.assign(slot, self.slots.get(slot, frozenset()) | {name})

    def forget(self, names: Iterable[str]) -> None:
        """These names are about to stand for new objects."""
        gone = frozenset(names)
        for slot in {slot for name in gone for slot in self.held.get(name, ())}:
            self.assign(slot, self.slots[slot] - gone)
        self.exempt -= gone
        for cell, copy in self.copies.items():
            if not gone.isdisjoint(copy.names):
                self.copies[cell] = copy._replace(names=copy.names - gone)

    def meet(self, other: "State") -> "State":
        """What holds on both paths. The result is `self` itself if that says no more."""
        if self is other:
            return self
        met = self.copy()
        met.pushed = self.pushed if self.pushed == other.pushed else None
        if self.scanned != other.scanned:
            met.scanned = frozenset(
                min(a, b) for a in self.scanned for b in other.scanned if a.region == b.region
            )
        met.exempt = self.exempt & other.exempt
        for slot in {slot for slot, _ in self.slots.items() ^ other.slots.items()}:
            met.assign(slot, self._meet_slot(other, slot))
        for slot in [] if self.scanned == other.scanned else list(met.slots):
            if not met.is_slot(slot):
                met.assign(slot, None)
        for cell, copy in other.copies.items():
            met.copies[cell] = self.copies.get(cell, copy).meet(copy)
        for call, pin in other.pins.items():
            met.pins[call] = _meet_pins(self.pins.get(call, pin), pin)
        return self if met == self else met

    def _meet_slot(self, other: "State", slot: Cell) -> Names | None:
        mine, theirs = self.slots.get(slot), other.slots.get(slot)
        nothing: Names = frozenset()
        names = ((mine or nothing) | self.exempt) & ((theirs or nothing) | other.exempt)
        names -= self.exempt & other.exempt
        return names if names or (mine is not None and theirs is not None) else None
