"""The commonest instructions, spaced as LLVM prints them, each decoded by a single pattern.

A shortcut gives what the general decoder would, or None if it does not know the text.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from passlab.compiler.ir.lexer import NAME, Malformed, tokens
from passlab.compiler.ir.operands import CASTS, Operand, Parts, parse_operand, read_call_head

_POINTER = r"ptr(?: addrspace\([1-9][0-9]{0,7}+\))?+"
_TYPE = rf"(?:{_POINTER}|i[0-9]{{1,8}}+|double|float)"
_VALUE = rf"(?:[%@]{NAME}|-?[0-9]++|null|true|false)"
_END = r"(?:, align [0-9]++)?+(?:, ![-\w.]++ ![0-9]++)*+"
_ORDERED = rf"(?(1) (?:unordered|monotonic|acquire|release|seq_cst)){_END}"

_LOAD = re.compile(rf" (?:(atomic) )?+({_TYPE}), ({_POINTER}) ({_VALUE}){_ORDERED}").fullmatch
_STORE = re.compile(
    rf" (?:(atomic) )?+({_TYPE}) ({_VALUE}), ({_POINTER}) ({_VALUE}){_ORDERED}"
).fullmatch
_CAST = re.compile(rf" ({_TYPE}) ({_VALUE}) to ({_TYPE}){_END}").fullmatch
_OFFSET = re.compile(
    rf" (?:(inbounds(?: nuw)?+) )?+({_TYPE}), ({_POINTER}) ({_VALUE}), (i64|i32) ({_VALUE}){_END}"
).fullmatch
_CALL = re.compile(rf'([^@%"]*+)([@%]{NAME})\((.*)\)(?: (#[0-9]++))?+{_END}').fullmatch


def _load(rest: str) -> Parts | None:
    if not (match := _LOAD(rest)):
        return None
    flags, type_, pointer, address = match.groups("")
    return Parts(type_, (Operand(pointer, address),), (), flags)


def _store(rest: str) -> Parts | None:
    if not (match := _STORE(rest)):
        return None
    flags, type_, value, pointer, address = match.groups("")
    return Parts("void", (Operand(type_, value), Operand(pointer, address)), (), flags)


def _cast(rest: str) -> Parts | None:
    match = _CAST(rest)
    return match and Parts(match[3], (Operand(match[1], match[2]),))


def _getelementptr(rest: str) -> Parts | None:
    if not (match := _OFFSET(rest)):
        return None
    flags, element, pointer, base, width, index = match.groups("")
    return Parts(pointer, [Operand(pointer, base), Operand(width, index)], (), flags, element)


def _call(rest: str) -> Parts | None:
    if not (match := _CALL(rest)):
        return None
    before, callee, arguments, attributes = match.groups("")
    if not (head := _call_head(before)):
        return None
    try:  # a cut inside brackets or quotes leaves a piece that is no operand
        operands = list(map(parse_operand, arguments.split(", "))) if arguments else []
    except Malformed:
        return None
    if "metadata" in arguments:  # an operand of this type takes all that follows it
        return None
    flags, result, signature = head
    return Parts(result, operands, (), flags, signature, (), callee, attributes)


@lru_cache(maxsize=1 << 12)
def _call_head(head: str) -> tuple[str, str, str] | None:
    """The flags, result type and function type in what precedes a callee."""
    try:
        words = tokens(head)
        flags, result, signature, end = read_call_head(words)
    except Malformed:
        return None
    return (flags, result, signature) if end == len(words) else None


SHORTCUTS: dict[str, Callable[[str], Parts | None]] = {
    **dict.fromkeys(CASTS, _cast),
    "load": _load,
    "store": _store,
    "getelementptr": _getelementptr,
    "call": _call,
}
