"""Decoding of one instruction's text into its result type and operands."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from passlab.compiler.ir.lexer import NAME, Malformed, split_commas, tokens, unquote, word_set
from passlab.compiler.ir.operands import (
    BINARY,
    CASTS,
    Operand,
    Parts,
    integer,
    join_attributes,
    parse_operand,
    read_call_head,
    read_operand,
    read_value,
    skip_keywords,
)
from passlab.compiler.ir.shortcuts import SHORTCUTS
from passlab.compiler.ir.types import (
    element_at,
    parse_type,
    pointer_to,
    read_address_space,
    read_type,
    resolve,
)

Named = Mapping[str, str]

_LABEL = re.compile(rf'\blabel\s*(%{NAME})|"[^"]*+"')
_FLAGS = re.compile(
    r"(?:\s*+(?:nuw|nsw|nusw|exact|disjoint|nneg|samesign|inbounds|atomic|volatile|weak|inalloca"
    r"|swifterror|fast|nnan|ninf|nsz|arcp|contract|afn|reassoc)\b)*+\s*+"
)
_ORDERING = re.compile(
    r"(?<=\s)(?:syncscope\s*\([^)]*\)\s*)?"
    r"(?:(?:unordered|monotonic|acquire|release|acq_rel|seq_cst)\s*){1,2}$"
)
_INCOMING = re.compile(rf'\[\s*([^"(\[{{<,\]]++|%"[^"]*+"),\s*(%{NAME})\s*\]')


def labels_in(text: str) -> list[str]:
    return [label for label in _LABEL.findall(text) if label]


def decode(opcode: str, rest: str, named: Named) -> Parts:
    """The meaning of what follows an opcode. The result may be shared, so is not to be changed."""
    shortcut = SHORTCUTS.get(opcode)
    if shortcut and (parts := shortcut(rest)):
        return parts
    code, _, attached = rest.partition(", !")
    if '"' in attached or ")" in attached or "}" in attached:
        code = rest  # that was no attachment
    return DECODERS[opcode](code, named) if named else _decode_plain(opcode, code)


@lru_cache(maxsize=1 << 15)
def _decode_plain(opcode: str, code: str) -> Parts:
    return DECODERS[opcode](code, {})


def _pieces(rest: str, least: int) -> tuple[str, list[str]]:
    """The leading flags, and the comma-separated pieces up to the metadata."""
    match = _FLAGS.match(rest)
    assert match is not None
    pieces = split_commas(rest[match.end() :])
    while pieces and pieces[-1].startswith(("!", "align ")):
        pieces.pop()
    if len(pieces) < least:
        raise Malformed("too few operands")
    return match[0].strip(), pieces


def _accessed(piece: str, flags: str) -> Operand:
    return parse_operand(_ORDERING.sub("", piece).rstrip() if "atomic" in flags else piece)


def _load(rest: str, named: Named) -> Parts:
    flags, pieces = _pieces(rest, 2)
    return Parts(parse_type(pieces[0]).text, (_accessed(pieces[1], flags),), (), flags)


def _store(rest: str, named: Named) -> Parts:
    flags, pieces = _pieces(rest, 2)
    return Parts("void", (parse_operand(pieces[0]), _accessed(pieces[1], flags)), (), flags)


def _cmpxchg(rest: str, named: Named) -> Parts:
    flags, pieces = _pieces(rest, 3)
    operands = [_accessed(piece, "atomic") for piece in pieces[:3]]
    return Parts(f"{{ {operands[1].type}, i1 }}", operands, (), flags)


def _atomicrmw(rest: str, named: Named) -> Parts:
    _, pieces = _pieces(rest, 2)
    words = tokens(pieces[0])
    start = skip_keywords(words)
    address, _ = read_operand(words, start)
    value = _accessed(pieces[1], "atomic")
    return Parts(value.type, (address, value), (), " ".join(words[:start]))


def _alloca(rest: str, named: Named) -> Parts:
    flags, pieces = _pieces(rest, 1)
    space = 0
    if pieces[-1].startswith("addrspace"):
        space = read_address_space(tokens(pieces.pop()), 0)
    if not pieces:
        raise Malformed("expected a type")
    held = parse_type(pieces[0])
    count = [parse_operand(piece) for piece in pieces[1:] if not piece.startswith("align")]
    pointer = pointer_to(held if TYPED_POINTERS in named else None, space)
    return Parts(pointer.text, count, (), flags, held.text)


def _getelementptr(rest: str, named: Named) -> Parts:
    flags, pieces = _pieces(rest, 2)
    source = parse_type(pieces[0])
    operands = [parse_operand(piece) for piece in pieces[1:]]
    result = operands[0].type
    if result[-1] in "*>" or "<" in rest:
        result = _address_type(source.text, operands, named)
    return Parts(result, operands, (), flags, source.text)


def _address_type(source: str, operands: Sequence[Operand], named: Named) -> str:
    types = [parse_type(operand.type) for operand in operands]
    pointer = types[0].elements[0] if types[0].kind == "vector" else types[0]
    if pointer.elements:
        pointee = parse_type(source)
        for index in operands[2:]:
            pointee = element_at(pointee, integer(index.value), named)
        pointer = pointer_to(pointee, pointer.address_space)
    lanes = [type_.count for type_ in types if type_.kind == "vector"]
    return f"<{lanes[0]} x {pointer.text}>" if lanes else pointer.text


def _cast(rest: str, named: Named) -> Parts:
    flags, pieces = _pieces(rest, 1)
    source, _, target = pieces[0].rpartition(" to ")
    return Parts(parse_type(target).text, (parse_operand(source.rstrip()),), (), flags)


def _binary(rest: str, named: Named) -> Parts:
    flags, pieces = _pieces(rest, 2)
    left = parse_operand(pieces[0])
    return Parts(left.type, (left, parse_operand(f"{left.type} {pieces[1]}")), (), flags)


def _compare(rest: str, named: Named) -> Parts:
    _, pieces = _pieces(rest, 2)
    predicate, _, first = pieces[0].partition(" ")
    left = parse_operand(first)
    type_ = parse_type(left.type)
    result = f"<{type_.count} x i1>" if type_.kind == "vector" else "i1"
    return Parts(result, (left, parse_operand(f"{left.type} {pieces[1]}")), (), predicate)


def _typed_as(position: int, count: int) -> Callable[[str, Named], Parts]:
    """A decoder for `count` typed operands, of which one has the result's type."""

    def decode(rest: str, named: Named) -> Parts:
        flags, pieces = _pieces(rest, count)
        operands = [parse_operand(piece) for piece in pieces]
        return Parts(operands[position].type, operands, (), flags)

    return decode


def _extractelement(rest: str, named: Named) -> Parts:
    parts = _typed_as(0, 2)(rest, named)
    parts.type = element_at(parse_type(parts.type), None, named).text
    return parts


def _shufflevector(rest: str, named: Named) -> Parts:
    parts = _typed_as(0, 3)(rest, named)
    element = element_at(parse_type(parts.type), None, named)
    parts.type = f"<{parse_type(parts.operands[2].type).count} x {element.text}>"
    return parts


def _indices(pieces: Sequence[str]) -> list[int]:
    indices = [index for index in map(integer, pieces) if index is not None and index >= 0]
    if len(indices) != len(pieces):
        raise Malformed("expected constant indices")
    return indices


def _extractvalue(rest: str, named: Named) -> Parts:
    _, pieces = _pieces(rest, 2)
    aggregate, indices = parse_operand(pieces[0]), _indices(pieces[1:])
    type_ = parse_type(aggregate.type)
    for index in indices:
        type_ = element_at(type_, index, named)
    return Parts(type_.text, (aggregate,), indices=indices)


def _insertvalue(rest: str, named: Named) -> Parts:
    _, pieces = _pieces(rest, 3)
    operands = [parse_operand(piece) for piece in pieces[:2]]
    return Parts(operands[0].type, operands, indices=_indices(pieces[2:]))


def _phi(rest: str, named: Named) -> Parts:
    flags, pieces = _pieces(rest, 1)
    words = tokens(pieces[0])
    type_, end = read_type(words, 0)
    operands, labels = [], []
    for piece in [*words[end:], *pieces[1:]]:
        match = _INCOMING.fullmatch(piece)
        pair = match.groups() if match else split_commas(piece[1:-1])
        if len(pair) != 2 or piece[0] != "[":
            raise Malformed("expected [ value, block ]")
        operands.append(parse_operand(f"{type_.text} {pair[0].strip()}"))
        labels.append(pair[1])
    return Parts(type_.text, operands, labels, flags)


def _call(rest: str, named: Named) -> Parts:
    words = tokens(rest)
    flags, result, signature, end = read_call_head(words)
    callee, end = read_value(words, end)
    if end == len(words) or words[end][0] != "(":
        raise Malformed("expected the call's arguments")
    arguments, tail = split_commas(words[end][1:-1]), words[end + 1 :]
    operands = [parse_operand(piece) for piece in arguments if piece != "..."]
    end = next((i for i, w in enumerate(tail) if w in (",", "to") or w[0] == "["), len(tail))
    if stray := next((word for word in tail[:end] if word[0] in "%@"), None):
        raise Malformed(f"unexpected '{stray[:60]}'")
    labels, attributes = labels_in(" ".join(tail[end:])), join_attributes(tail[:end])
    parts = Parts(result, operands, labels or (), flags, signature, (), callee, attributes)
    if end < len(tail) and tail[end][0] == "[":
        parts.bundles = [_bundle(piece) for piece in split_commas(tail[end][1:-1])]
    return parts


def _bundle(text: str) -> tuple[str, list[Operand]]:
    words = tokens(text)
    if len(words) != 2 or words[1][0] != "(":
        raise Malformed("expected an operand bundle")
    return unquote(words[0]), [parse_operand(piece) for piece in split_commas(words[1][1:-1])]


def _ret(rest: str, named: Named) -> Parts:
    _, pieces = _pieces(rest, 1)
    return Parts("void", () if pieces[0] == "void" else (parse_operand(pieces[0]),))


def _branch(rest: str, named: Named) -> Parts:
    _, pieces = _pieces(rest, 1)
    condition = () if pieces[0].startswith("label") else (parse_operand(pieces[0]),)
    return Parts("void", condition, labels_in(rest))


def _va_arg(rest: str, named: Named) -> Parts:
    _, pieces = _pieces(rest, 2)
    return Parts(parse_type(pieces[1]).text, (parse_operand(pieces[0]),))


def _landingpad(rest: str, named: Named) -> Parts:
    return Parts(resolve(read_type(tokens(rest), 0)[0], named).text, ())


def _no_operands(rest: str, named: Named) -> Parts:
    return Parts("void", ())


# A key of the table of named types that no type can have; present if pointers are typed.
TYPED_POINTERS = "*"

DECODERS: dict[str, Callable[[str, Named], Parts]] = {
    **dict.fromkeys(CASTS, _cast),
    **dict.fromkeys(BINARY, _binary),
    **dict.fromkeys(("icmp", "fcmp"), _compare),
    **dict.fromkeys(("call", "invoke", "callbr"), _call),
    **dict.fromkeys(("br", "switch", "indirectbr"), _branch),
    **dict.fromkeys(("ret", "resume"), _ret),
    **dict.fromkeys(("unreachable", "fence"), _no_operands),
    **dict.fromkeys(("fneg", "freeze"), _typed_as(0, 1)),
    "load": _load,
    "store": _store,
    "cmpxchg": _cmpxchg,
    "atomicrmw": _atomicrmw,
    "alloca": _alloca,
    "getelementptr": _getelementptr,
    "select": _typed_as(1, 3),
    "insertelement": _typed_as(0, 3),
    "extractelement": _extractelement,
    "shufflevector": _shufflevector,
    "extractvalue": _extractvalue,
    "insertvalue": _insertvalue,
    "phi": _phi,
    "va_arg": _va_arg,
    "landingpad": _landingpad,
}
TERMINATORS = word_set("ret br switch indirectbr invoke callbr resume unreachable")
