"""Typed values, as they appear among an instruction's operands and inside constants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from passlab.compiler.ir.lexer import Malformed, split_commas, tokens, word_set
from passlab.compiler.ir.types import read_type, starts_type

CASTS = word_set(
    "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr "
    "bitcast addrspacecast"
)
BINARY = word_set(
    "add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem shl lshr ashr and or xor"
)
NANS = word_set("+nan -nan +snan -snan")  # a payload in brackets follows
_LITERALS = word_set("null true false undef poison zeroinitializer none")
_EXPRESSIONS = (
    CASTS
    | BINARY
    | word_set(
        "getelementptr select icmp fcmp extractelement insertelement shufflevector extractvalue "
        "insertvalue fneg blockaddress splat ptrauth"
    )
)
_INTEGER = re.compile(r"-?[0-9]{1,40}")
_SIMPLE_VALUE = re.compile(r'[%@](?:[-\w$.]+|"[^"]*")|-?[0-9]+|null|true|false')


@dataclass(slots=True, unsafe_hash=True)  # shared, so never changed; a frozen one is slow to make
class Operand:
    """`value` is spelled as in the text: `%x`, `@g`, `null`, or a whole constant expression."""

    type: str
    value: str
    attributes: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.type, self.attributes, self.value)))


@dataclass(slots=True)
class Parts:
    """An instruction's meaning. Operands are in the order of the text; a call's are its arguments.
    `labels` are a terminator's successors, or a phi's blocks (one an operand)."""

    type: str
    operands: Sequence[Operand]
    labels: Sequence[str] = ()
    flags: str = ""  # keywords before the first type: a predicate, a calling convention...
    element_type: str = ""  # what an alloca holds, a GEP indexes, or a call's function type
    indices: Sequence[int] = ()  # of extractvalue and insertvalue
    callee: str = ""
    attributes: str = ""  # of a call site, with groups (#N) not expanded
    bundles: Sequence[tuple[str, Sequence[Operand]]] = ()


def integer(value: str) -> int | None:
    """The number that `value` spells, if it is an integer constant."""
    return int(value) if _INTEGER.fullmatch(value) else None


@lru_cache(maxsize=1 << 16)
def parse_operand(text: str) -> Operand:
    """Read `TYPE ATTRIBUTES VALUE`."""
    head, _, last = text.rpartition(" ")
    if _SIMPLE_VALUE.fullmatch(last) and (known := _type_and_attributes(head)):
        return Operand(known[0], last, known[1])
    words = tokens(text)
    operand, end = read_operand(words, 0)
    if end != len(words):
        raise Malformed(f"unexpected '{words[end][:60]}'")
    return operand


@lru_cache(maxsize=1 << 14)
def _type_and_attributes(head: str) -> tuple[str, str] | None:
    try:
        words = [*tokens(head), "%x"]
        operand, end = read_operand(words, 0)
    except Malformed:
        return None
    is_whole = end == len(words) and operand.value == "%x"
    return (operand.type, operand.attributes) if is_whole else None


def read_operand(words: Sequence[str], start: int) -> tuple[Operand, int]:
    """The operand that starts at `words[start]`, and the index after it."""
    type_, first = read_type(words, start)
    if type_.text == "metadata":
        return Operand("metadata", " ".join(words[first:]).replace("! {", "!{")), len(words)
    at = first
    while at < len(words) and not _starts_value(words[at]):
        at += 2 if words[at] == "align" else 1
    value, end = read_value(words, at)
    return Operand(type_.text, value, join_attributes(words[first:at])), end


def join_attributes(words: Sequence[str]) -> str:
    return " ".join(words).replace(" (", "(").replace('" = "', '"="')


def _starts_value(word: str) -> bool:
    return (
        word[0] in "%@{[<-+0123456789"
        or word in _LITERALS
        or word in _EXPRESSIONS
        or word in ("asm", "dso_local_equivalent", "no_cfi")
        or word.startswith(('c"', "u0x", "s0x", "f0x"))
    )


def read_value(words: Sequence[str], start: int) -> tuple[str, int]:
    """The value that starts at `words[start]`, and the index after it."""
    if start >= len(words) or not _starts_value(words[start]):
        raise Malformed("expected a value")
    end = start + 1
    if words[start] in NANS and end < len(words) and words[end][0] == "(":
        return words[start] + words[end], end + 1
    if words[start] in _EXPRESSIONS:
        while end < len(words) and (words[end][0] != "(" or words[end - 1] == "inrange"):
            end += 1
        end += 1
    elif words[start] == "asm":
        while end < len(words) and words[end] != ",":
            end += 1
        end += 2
    elif words[start] in ("dso_local_equivalent", "no_cfi"):
        end += 1
    if end > len(words):
        raise Malformed(f"'{words[start]}' is cut short")
    return " ".join(words[start:end]), end


def skip_keywords(words: Sequence[str], start: int = 0) -> int:
    """The index of the first word at or after `start` that begins a type."""
    while start < len(words) and not starts_type(words[start]):
        start += 1
    return start


def read_call_head(words: Sequence[str]) -> tuple[str, str, str, int]:
    """A call's flags, result type and function type, if it gives one, and its callee's index."""
    start = skip_keywords(words)
    type_, end = read_type(words, start)
    flags = join_attributes(words[:start])
    if type_.kind == "function":
        return flags, type_.elements[0].text, type_.text, end
    return flags, type_.text, "", end


def constant_elements(value: str) -> list[Operand]:
    """The elements of a struct, array or vector constant."""
    inner = value[1:-1].strip()
    if value[0] == "<" and inner.startswith("{") and inner.endswith("}"):
        inner = inner[1:-1]
    return [parse_operand(piece) for piece in split_commas(inner)]


def strip_constant_casts(value: str) -> str:
    """`value` without the constant bitcasts and address space casts around it."""
    while value.startswith(("bitcast (", "addrspacecast (")):
        value = read_operand(tokens(value[value.index("(") + 1 : -1]), 0)[0].value
    return value
