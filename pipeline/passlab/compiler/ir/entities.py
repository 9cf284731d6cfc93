"""What a module is made of: functions, variables, aliases, and the text between them.

An entity prints as it came until it is edited. A function's body is read on first use.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from passlab.compiler.ir.body import is_number, read_blocks
from passlab.compiler.ir.instruction import Block, Instruction, Origin
from passlab.compiler.ir.lexer import (
    NAME,
    IRError,
    Malformed,
    group_end,
    quote,
    respell_names,
    scan,
    split_commas,
    strip_comments,
    symbols_in,
    tokens,
    unquote,
    word_set,
)
from passlab.compiler.ir.operands import Operand, join_attributes, skip_keywords
from passlab.compiler.ir.types import read_type

Kind = Literal[
    "function", "variable", "alias", "ifunc", "comdat", "type", "attributes", "metadata", "other"
]

LINKAGES = word_set(
    "private internal available_externally linkonce weak common appending extern_weak "
    "linkonce_odr weak_odr external"
)
_UP_TO_PARAMETERS = re.compile(rf'((?:[^@"]++|"[^"]*+")*+)@{NAME}\s*+(?=\()')
_NUMBER_OR_SKIPPED = re.compile(r'(%[0-9]++|"[^"]*+"|;[^\n]*+)')
_NUMBERED_LABEL = re.compile(r"^[ \t]*[0-9]+[ \t]*:", re.MULTILINE)


class Entity:
    """A top-level statement, with the comments and blank lines before it in `leading`.

    `name` has no sigil or quotes. A run of metadata lines is a single entity.
    """

    def __init__(self, kind: Kind, name: str, head: str, origin: Origin, line: int = 0) -> None:
        self.kind = kind
        self.name = name
        self.head = head  # all the text but a function's body; may be assigned to
        self.origin = origin
        self.line = line
        self.leading = "\n"

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"

    def error(self, problem: str) -> IRError:
        return IRError(f"{self.origin.name}:{self.line}: {problem}")

    @property
    def text(self) -> str:
        return self.head

    @property
    def references(self) -> list[str]:
        """The symbols that this entity mentions, once each."""
        return list(dict.fromkeys(symbols_in(self.text)))


class Symbol(Entity):
    """A function, variable, alias or ifunc."""

    @property
    def spelling(self) -> str:
        return "@" + quote(self.name)

    @property
    def words(self) -> list[str]:
        """The top-level tokens of the head; a bracketed group is one token."""
        return tokens(self.head)

    @property
    def keywords(self) -> list[str]:
        """The tokens before the type: linkage, visibility, `constant`, calling convention..."""
        words = self.words
        start = 1 if self.kind == "function" else 2
        return words[start : skip_keywords(words, start)]

    @property
    def linkage(self) -> str:
        return next((word for word in self.keywords if word in LINKAGES), "external")

    @property
    def is_declaration(self) -> bool:
        return self.kind == "variable" and not {"external", "extern_weak"}.isdisjoint(self.keywords)

    @property
    def comdat(self) -> str | None:
        words = self.words if "comdat" in self.head else []
        if "comdat" not in words:
            return None
        after = strip_comments("".join(words[words.index("comdat") + 1 :][:1]))
        return unquote(after[1:-1].strip()[1:]) if after.startswith("(") else self.name

    @property
    def section(self) -> str | None:
        words = self.words if "section" in self.head else []
        return unquote(words[words.index("section") + 1]) if "section" in words[:-1] else None

    @property
    def references(self) -> list[str]:
        return list(dict.fromkeys(symbols_in(self.text)[1:]))

    def replace_keywords(self, remove: frozenset[str], add: str = "") -> None:
        """Drop the keywords in `remove`, and put `add` where the linkage goes."""
        matches = scan(self.head)
        start = 1 if self.kind == "function" else 2
        head = self.head
        for match in reversed(matches[start : skip_keywords([m[0] for m in matches], start)]):
            if match[0] in remove:
                head = head[: match.start()] + head[match.end() :].lstrip(" ")
        at = matches[start - 1].end()
        self.head = f"{head[:at]} {add} {head[at:].lstrip()}" if add else head


@dataclass(frozen=True, slots=True)
class Signature:
    result: str
    parameters: list[Operand]  # in a definition every one has a name
    attributes: str  # all that follows the parameters, with groups (#N) not expanded


class Function(Symbol):
    """A declaration or definition. Edit `blocks` and their `instructions` in place: numbered
    values are put back in sequence on printing."""

    def __init__(self, name: str, head: str, body: str | None, origin: Origin, line: int) -> None:
        super().__init__("function", name, head, origin, line)
        self.body = body  # the input's text between the braces
        self._blocks: list[Block] | None = None
        self._closing = ""
        self._fresh: dict[str, int] = {}

    @property
    def is_declaration(self) -> bool:
        return self.body is None

    @cached_property
    def signature(self) -> Signature:
        try:
            return _read_signature(respell_names(strip_comments(self.head)))
        except Malformed as problem:
            raise self.error(f"{problem} in the signature of {self.spelling}") from None

    @property
    def parameters(self) -> list[Operand]:
        return self.signature.parameters

    @property
    def blocks(self) -> list[Block]:
        if self._blocks is None:
            if self.body is None:
                return []
            body = respell_names(self.body)
            numbered = sum(is_number(parameter.value[1:]) for parameter in self.parameters)
            line = self.line + self.head.count("\n")
            self._blocks, self._closing = read_blocks(body, self.origin, line, numbered)
        return self._blocks

    @blocks.setter
    def blocks(self, blocks: list[Block]) -> None:
        self._blocks = blocks

    def mentions(self, *words: str) -> bool:
        """A quick test, which reads no instruction, of whether the input's body has any of them."""
        return any(word in (self.body or "") for word in words)

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    def instruction(self, text: str) -> Instruction:
        """A new instruction for this function, not yet in any block."""
        return Instruction(text, self.origin)

    def fresh(self, stem: str) -> str:
        """An unused name for a value or block, such as `%stem.3`."""
        if stem not in self._fresh:
            taken = re.findall(
                rf"{re.escape(stem)}\.([0-9]{{1,18}})", self.head + (self.body or "")
            )
            self._fresh[stem] = max(map(int, taken), default=-1)
        self._fresh[stem] += 1
        return f"%{stem}.{self._fresh[stem]}"

    def substitute(self, values: Mapping[str, str]) -> None:
        """Replace every use of the given local values, in one pass."""
        for instruction in self.instructions():
            if not values.keys().isdisjoint(instruction.uses):
                instruction.substitute(values)

    @property
    def text(self) -> str:
        if self.body is None:
            return self.head
        if self._blocks is None:
            return f"{self.head}{{{self.body}}}"
        numbers = self._renumbering(self._blocks)
        lines = []
        for block in self._blocks:
            if block.source and block.name in numbers:
                lines.append(_NUMBERED_LABEL.sub(numbers[block.name][1:] + ":", block.source))
            elif block.source:
                lines.append(block.source)
            elif lines:
                lines.append(f"\n{numbers.get(block.name, block.name)[1:]}:")
            lines += [instruction.source for instruction in block.instructions]
        body = "\n".join(lines)
        if numbers:
            pieces = _NUMBER_OR_SKIPPED.split(body)
            body = "".join(map(numbers.get, pieces, pieces))
        return f"{self.head}{{\n{body}\n{self._closing}}}"

    def _renumbering(self, blocks: list[Block]) -> dict[str, str]:
        names = [parameter.value for parameter in self.parameters]
        for block in blocks:
            names.append(block.name)
            names += [instruction.name for instruction in block.instructions]
        numbered = [name for name in names if name[1:].isdigit()]
        fixed = sum(parameter.value[1:].isdigit() for parameter in self.parameters)
        first = int(numbered[fixed - 1][1:12]) + 1 if fixed else 0
        numbers = {n: f"%{i}" for i, n in enumerate(numbered[fixed:], first) if n != f"%{i}"}
        if not numbers.keys().isdisjoint(self.origin.types):
            raise self.error(
                f"{self.spelling} uses one number for a value and a type; "
                "name its values first (opt -passes=instnamer)"
            )
        return numbers


def _read_signature(head: str) -> Signature:
    match = _UP_TO_PARAMETERS.match(head)
    if match is None:
        raise Malformed("expected a name and parameters")
    end = group_end(head, match.end())
    parameters = list(_read_parameters(head[match.end() : end]))
    return Signature(_read_result(match[1]), parameters, _read_attributes(head[end:]))


@lru_cache(maxsize=1 << 12)
def _read_result(before_name: str) -> str:
    words = tokens(before_name)
    result, end = read_type(words, skip_keywords(words, 1))
    if end != len(words):
        raise Malformed("expected a name and parameters")
    return result.text


@lru_cache(maxsize=1 << 12)
def _read_attributes(text: str) -> str:
    return join_attributes(tokens(text))


@lru_cache(maxsize=1 << 12)
def _read_parameters(group: str) -> tuple[Operand, ...]:
    parameters = []
    numbered = 0
    for piece in split_commas(group[1:-1]):
        if piece == "...":
            continue
        type_, attributes, name = _read_parameter(piece)
        name = name or f"%{numbered}"
        numbered = int(name[1:]) + 1 if is_number(name[1:]) else numbered
        parameters.append(Operand(type_, name, attributes))
    return tuple(parameters)


@lru_cache(maxsize=1 << 12)
def _read_parameter(text: str) -> tuple[str, str, str]:
    """A parameter's type, attributes and name, which may be empty."""
    words = tokens(text)
    type_, end = read_type(words, 0)
    name = words.pop() if end < len(words) and words[-1][0] == "%" else ""
    return type_.text, join_attributes(words[end:]), name
