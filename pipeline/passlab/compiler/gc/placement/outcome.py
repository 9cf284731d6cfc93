"""What root placement reports."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class FunctionStats:
    """Static counts for one function."""

    function: str
    safepoints: int = 0
    root_slots: int = 0
    root_stores: int = 0  # into slots and into argument arrays
    clearing_stores: int = 0
    frame_words: int = 0  # slots, and argument arrays and tracked words outside the frame
    lower_bound: int = 0  # the most words live at one safepoint


@dataclass(frozen=True)
class SafepointSlots:
    block: str
    instruction: str
    callee: str  # empty for an indirect call
    slots: tuple[str | None, ...]  # what each slot of the frame holds


@dataclass(frozen=True)
class Explanation:
    stats: FunctionStats
    safepoints: list[SafepointSlots]
    text: str  # the function after placement


@dataclass(frozen=True)
class Placement:
    text: str
    functions: list[FunctionStats]
    explanations: list[Explanation] = field(default_factory=list)
    explaining_s: float = 0  # the CPU time that those took
