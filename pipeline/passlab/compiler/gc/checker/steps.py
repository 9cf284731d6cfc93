"""A function as the checker sees it: for each block, the steps that matter to the collector.

An object is named after the instruction that first gave a pointer to it: `%x`, or `%x[1]` for the
second pointer of a vector or aggregate. A derived pointer has the name of its base.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from passlab.compiler.gc.checker.violation import Findings
from passlab.compiler.ir import ControlFlow, Function, Instruction

LASTING = "a constant"
"""The name of every object that needs no root here."""
UNDEFINED = "undef"
ANYWHERE = -1
"""The word of a cell whose index is not a constant."""


class Cell(NamedTuple):
    """A word of a root frame (a slot) or of an alloca."""

    region: str
    word: int


class Op(Enum):
    DEFINE = auto()  # `objects` come into being
    USE = auto()  # `objects` must be alive, if `result` is empty or is itself used
    COLLECT = auto()  # a safepoint, whose callee keeps `objects` alive
    PIN = auto()  # control may return here later; `objects` are those still to be used
    STORE = auto()  # `cells` get the one object, or something that is not tracked
    MAY_STORE = auto()  # one of `cells` gets the one object
    MIRROR = auto()  # one of the first half of `cells` does, and its like in the second half
    LOAD = auto()  # `cells` are read; the object, if there is one, is what the one cell held
    PASS = auto()  # `cells` are a callee's array of arguments
    SPOIL = auto()  # the callee may have put other objects there
    FILL = auto()  # a callee left an object in the first cell, and in the second if there is one
    SMUGGLE = auto()  # `cells` get bytes that are later read as objects
    PUSH = auto()  # of the slots below the one cell
    POP = auto()  # of the frame `result`
    LEAVE = auto()  # the function's stack goes away


@dataclass(slots=True, eq=False)
class Step:
    op: Op
    at: Instruction
    objects: tuple[str, ...] = ()
    cells: tuple[Cell, ...] = ()
    result: str = ""


class Choice(NamedTuple):
    """A phi or select. Two choices with one `selector` pick the same input every time."""

    selector: int | str  # a phi's block, or a select's condition
    inputs: dict[int, str]  # by predecessor, or by arm


@dataclass
class Program:
    """Blocks have the numbers of `flow`."""

    function: Function
    flow: ControlFlow
    findings: Findings
    steps: list[list[Step]] = field(default_factory=list)
    phis: dict[int, list[str]] = field(default_factory=dict)
    home: dict[str, int] = field(default_factory=dict)  # each object's block
    parents: dict[str, str] = field(default_factory=dict)  # who holds it in an immutable field
    choices: dict[str, Choice] = field(default_factory=dict)
    frames: dict[str, int] = field(default_factory=dict)  # each frame's number of slots
