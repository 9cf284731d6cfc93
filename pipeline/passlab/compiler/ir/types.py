"""LLVM types, typed and opaque pointers both.

Elsewhere a type is a string in LLVM's own spelling, so equal types are equal strings.
`parse_type` gives the structure behind one.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from passlab.compiler.ir.lexer import MAX_NESTING, Malformed, split_commas, tokens

_PRIMITIVE = re.compile(
    r"i[0-9]{1,8}|void|ptr|half|bfloat|float|double|fp128|x86_fp80|ppc_fp128|x86_mmx|x86_amx"
    r"|label|token|metadata|opaque|target"
)
_SEQUENCE = re.compile(r"\s*(vscale\s+x\s+)?([0-9]{1,20})\s*x\s*(.*)", re.DOTALL)
_NUMBER = re.compile(r"\(\s*([0-9]{1,8})\s*\)")


@dataclass(frozen=True, slots=True)
class Type:
    """`elements` holds a struct's fields, a sequence's element, a typed pointer's pointee, or
    a function's result and then its parameters."""

    kind: Literal["scalar", "pointer", "vector", "array", "struct", "function", "named"]
    text: str
    elements: tuple["Type", ...] = ()
    count: int = 0
    address_space: int = 0


def starts_type(token: str) -> bool:
    return token[0] in "%{[<" or _PRIMITIVE.fullmatch(token) is not None


@lru_cache(maxsize=1 << 14)
def parse_type(text: str) -> Type:
    words = tokens(text)
    result, end = read_type(words, 0)
    if end != len(words):
        raise Malformed(f"expected a type, found '{text[:60]}'")
    return result


def read_type(words: Sequence[str], start: int) -> tuple[Type, int]:
    """The type that starts at `words[start]`, and the index after it."""
    if start >= len(words) or not starts_type(words[start]):
        raise Malformed(f"expected a type, found '{' '.join(words[start:])[:60]}'")
    result, at = _base_type(words[start]), start + 1
    if result.text == "target" and at < len(words):
        result, at = Type("scalar", "target" + words[at]), at + 1
    while at < len(words):
        word = words[at]
        if word == "addrspace":
            space, at = read_address_space(words, at), at + 2
            if result.text == "ptr":
                result = pointer_to(None, space)
            elif at < len(words) and words[at] == "*":
                result, at = pointer_to(result, space), at + 1
            else:
                raise Malformed("expected '*' after addrspace")
        elif word == "*":
            result, at = pointer_to(result, 0), at + 1
        elif word[0] == "(":
            result, at = _function_type(result, word), at + 1
        else:
            break
        if at - start > 4 * (MAX_NESTING + 1):  # a level takes up to four tokens
            raise Malformed(f"a type is nested deeper than {MAX_NESTING}")
    return result, at


def read_address_space(words: Sequence[str], at: int) -> int:
    """The number in the `addrspace(N)` that starts at `words[at]`."""
    match = _NUMBER.fullmatch(words[at + 1]) if at + 1 < len(words) else None
    if match is None:
        raise Malformed("expected a number after addrspace")
    return int(match[1])


def pointer_to(pointee: Type | None, address_space: int = 0) -> Type:
    """A typed pointer, or an opaque one if `pointee` is None."""
    space = f" addrspace({address_space})" if address_space else ""
    if pointee is None:
        return Type("pointer", f"ptr{space}", address_space=address_space)
    return Type("pointer", f"{pointee.text}{space}*", (pointee,), address_space=address_space)


def _base_type(word: str) -> Type:
    if word[0] == "%":
        return Type("named", word)
    if word == "ptr":
        return pointer_to(None)
    if word[0] not in "{[<":
        return Type("scalar", word)
    inner = word[1:-1].strip()
    if word[0] == "{":
        fields = tuple(parse_type(field) for field in split_commas(inner))
        text = "{ " + ", ".join(field.text for field in fields) + " }" if fields else "{}"
        return Type("struct", text, fields, len(fields))
    if word[0] == "<" and inner.startswith("{"):
        plain = parse_type(inner)
        return Type("struct", f"<{plain.text}>", plain.elements, plain.count)
    match = _SEQUENCE.fullmatch(inner)
    if match is None:
        raise Malformed(f"expected a type, found '{word[:60]}'")
    element, count = parse_type(match[3]), int(match[2])
    if word[0] == "[":
        return Type("array", f"[{count} x {element.text}]", (element,), count)
    scale = "vscale x " if match[1] else ""
    return Type("vector", f"<{scale}{count} x {element.text}>", (element,), count)


def _function_type(result: Type, group: str) -> Type:
    pieces = split_commas(group[1:-1])
    parameters = [Type("scalar", p) if p == "..." else parse_type(p) for p in pieces]
    text = f"{result.text} ({', '.join(p.text for p in parameters)})"
    return Type("function", text, (result, *parameters))


def resolve(type_: Type, named: Mapping[str, str]) -> Type:
    """The definition of a named type; any other type as it is."""
    for _ in range(MAX_NESTING):
        if type_.kind != "named":
            return type_
        if type_.text not in named:
            raise Malformed(f"the type {type_.text} is not defined")
        type_ = parse_type(named[type_.text])
    raise Malformed(f"the type {type_.text} is defined as itself")


def element_at(type_: Type, index: int | None, named: Mapping[str, str]) -> Type:
    """The type of an aggregate's element. `index` is None if it is not a constant."""
    type_ = resolve(type_, named)
    if type_.kind in ("array", "vector"):
        return type_.elements[0]
    if type_.kind == "struct" and index is not None and 0 <= index < type_.count:
        return type_.elements[index]
    raise Malformed(f"{type_.text[:60]} has no element {index}")
