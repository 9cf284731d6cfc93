"""Instructions and basic blocks.

An instruction is its text. Its operands are decoded when first asked for, and it is printed as
it came until it is rewritten.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from passlab.compiler.ir.decode import DECODERS, Named, decode, labels_in
from passlab.compiler.ir.lexer import LOCAL, NAME, PLAIN_NAME, IRError, Malformed, unquote
from passlab.compiler.ir.operands import Operand, Parts, strip_constant_casts

_CALLS = frozenset({"call", "invoke", "callbr"})
CALLEE = rf'(?:(?<=call)[^@%"\n;]*+@({PLAIN_NAME})\()?+'  # if it needs no decoding
_HEAD = re.compile(rf"(?:(%{NAME})\s*+=\s*+)?+(?:(?:must|no)?tail\s++)?+([a-z_]++){CALLEE}")
LOCAL_OR_STRING = re.compile(rf'(%{NAME})|"[^"]*+"')
_ATTACHMENT = re.compile(r",\s*!([-\w$.]+)\s+(!\d+|!\{[^}]*\})")


@dataclass(slots=True, eq=False)
class Origin:
    """The file that instructions came from, and its named types."""

    name: str
    types: Named


_NOWHERE = Origin("generated IR", {})


class Instruction:
    """`text` has no indentation or comment; `name` is the result (`%x`), or "" if there is none.

    `line` is the line in the input, or 0 for an instruction that a pass made.
    """

    __slots__ = (
        "_parts",
        "callee",
        "is_call",
        "line",
        "name",
        "opcode",
        "origin",
        "source",
        "text",
    )

    def __init__(
        self,
        text: str,
        origin: Origin = _NOWHERE,
        line: int = 0,
        source: str = "",
        name: str = "",
        opcode: str = "",
        callee: str = "",
    ) -> None:
        """The last three are read from `text`, unless the opcode is given."""
        self.text = text
        self.origin = origin
        self.line = line
        self.source = source or "  " + text
        self._parts: Parts | None = None
        if not opcode and (match := _HEAD.match(text)):
            name, opcode, callee = match.groups("")
        if opcode not in DECODERS:
            raise self.error("not an instruction that passlab reads")
        self.name = name
        self.opcode = opcode
        self.is_call = opcode in _CALLS
        self.callee = callee  # the name of the function called, if this is a direct call
        if self.is_call and not callee:
            target = self._target()
            self.callee = unquote(target[1:]) if target[0] == "@" else ""

    @property
    def _rest(self) -> int:
        """The position after the opcode."""
        return self.text.index(self.opcode, len(self.name)) + len(self.opcode)

    def _target(self) -> str:
        try:
            return strip_constant_casts(self.parts.callee)
        except Malformed as problem:
            raise self.error(str(problem)) from None

    def __repr__(self) -> str:
        return f"<{self.text}>"

    def error(self, problem: str) -> IRError:
        """An error that names this instruction, with its file and line."""
        where = f"{self.origin.name}:{self.line}" if self.line else self.origin.name
        return IRError(f"{where}: {problem}: {self.text[:200]}")

    def rewrite(self, text: str) -> None:
        """Become the instruction that `text` spells."""
        Instruction.__init__(self, text, self.origin, self.line)

    def substitute(self, values: Mapping[str, str]) -> None:
        """Replace the local values and labels that this instruction uses."""
        rest = self.text[self._rest :]
        changed = LOCAL_OR_STRING.sub(lambda match: values.get(match[0], match[0]), rest)
        if changed != rest:
            self.rewrite(self.text[: self._rest] + changed)

    @property
    def parts(self) -> Parts:
        if self._parts is None:
            rest = self.text[len(self.name) :].partition(self.opcode)[2]
            try:
                self._parts = decode(self.opcode, rest, self.origin.types)
            except Malformed as problem:
                raise self.error(str(problem)) from None
        return self._parts

    @property
    def type(self) -> str:
        return (self._parts or self.parts).type

    @property
    def operands(self) -> Sequence[Operand]:
        return (self._parts or self.parts).operands

    @property
    def incoming(self) -> list[tuple[str, str]]:
        """A phi's (value, block) pairs."""
        parts = self.parts
        return [(o.value, label) for o, label in zip(parts.operands, parts.labels, strict=True)]

    @property
    def tail(self) -> str:
        """A call's marker: "tail", "musttail", "notail" or ""."""
        if "tail" not in self.text:
            return ""
        words = self.text[len(self.name) : self._rest].replace("=", " ").split()
        return words[0] if len(words) == 2 else ""

    @property
    def uses(self) -> list[str]:
        """Every `%name` after the opcode (values, labels and named types), without decoding."""
        text, start = self.text, len(self.name)
        if '"' not in text:
            return LOCAL.findall(text, start)
        return [name for name in LOCAL_OR_STRING.findall(text, start) if name]

    @property
    def attachments(self) -> str:
        """The attached metadata as text, to end another instruction with."""
        return "".join(f", !{kind} {node}" for kind, node in _ATTACHMENT.findall(self.text))

    def metadata(self, kind: str) -> str | None:
        """The node attached as `!kind`, such as "!12"."""
        if kind not in self.text:
            return None
        return next((node for key, node in _ATTACHMENT.findall(self.text) if key == kind), None)


class Block:
    """`name` is the label as operands spell it (`%loop`). The last instruction terminates it."""

    __slots__ = ("instructions", "name", "source")

    def __init__(
        self, name: str, instructions: list[Instruction], source: str | None = None
    ) -> None:
        self.name = name
        self.instructions = instructions
        self.source = f"\n{name[1:]}:" if source is None else source

    def __repr__(self) -> str:
        return f"<block {self.name}>"

    @property
    def terminator(self) -> Instruction:
        return self.instructions[-1]

    @property
    def successors(self) -> list[str]:
        """The labels that the terminator names, with repeats."""
        return labels_in(self.instructions[-1].text)

    @property
    def phis(self) -> list[Instruction]:
        count = 0
        while self.instructions[count].opcode == "phi":
            count += 1
        return self.instructions[:count]

    @property
    def first_insertion_point(self) -> int:
        """The index after the phis and the landing pad."""
        count = len(self.phis)
        return count + (self.instructions[count].opcode == "landingpad")
