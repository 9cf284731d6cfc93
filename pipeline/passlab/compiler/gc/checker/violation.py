"""What the checker reports."""

from dataclasses import dataclass

from passlab.compiler.ir import Function, Instruction

MOST_IN_A_FUNCTION = 50

_QUOTED_CHARACTERS = 160


@dataclass(frozen=True)
class Violation:
    """`value` is the object, slot or frame at fault. `instruction` is the safepoint at which an
    object is unreachable, or else the instruction that misuses the frame."""

    file: str
    line: int
    function: str
    value: str
    problem: str
    instruction: str

    def __str__(self) -> str:
        return (
            f"{self.file}:{self.line}: in @{self.function}, {self.value} {self.problem}: "
            f"{self.instruction}"
        )


class Findings:
    """The violations of one function, each once however often its path is walked."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._found: dict[tuple[int, str], Violation] = {}

    def add(self, at: Instruction, value: str, problem: str) -> None:
        function, text = self._function, at.text[:_QUOTED_CHARACTERS]
        violation = Violation(function.origin.name, at.line, function.name, value, problem, text)
        self._found.setdefault((at.line, value), violation)

    @property
    def are_enough(self) -> bool:
        """A failed proof costs more than one that succeeds, so the search stops somewhere."""
        return len(self._found) >= MOST_IN_A_FUNCTION

    def in_order(self) -> list[Violation]:
        return [self._found[key] for key in sorted(self._found)]
