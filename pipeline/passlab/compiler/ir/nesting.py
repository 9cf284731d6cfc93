"""The limit on nesting, held for a whole text before anything recurses into it.

A level is an aggregate, vector or function type, a constant made of others, or a metadata node; a
named type has the levels of its definition. The brackets that only hold those (a function's body,
arguments, a phi's pairs) are none, so a type that fits in one place fits in all. A chain of typed
pointers has the same limit, by itself.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from passlab.compiler.ir.lexer import MAX_BRACKETS, MAX_NESTING, NAME, IRError

_SKIPPED = r'"[^"]*+"|;[^\n]*+'
_BETWEEN_STARS = r"(?:\s|addrspace|\([^()]*+\))*+"
_STARS = re.compile(rf"\*(?:{_BETWEEN_STARS}\*){{{MAX_NESTING}}}")
_TOKEN = re.compile(
    r"(?P<flat>addrspace\s*+\([^()]*+\)|\{\s*+\})"
    rf'|(?P<holder>(?:@{NAME}\s*+|%{NAME}|"[^"]*+"\s*+|(?<=\))|(?:byval|byref|sret|inalloca'
    r'|elementtype|preallocated)\s*+)\(|\[(?=\s*+"))'
    rf"|(?P<code>,\s*+%{NAME}(?=\s*+\])|(?:ret|br|label|unreachable|resume)\b)"
    rf"|(?P<name>%{NAME})(?!\s*+(?:\*|addrspace))"
    rf"|(?P<stars>{_STARS.pattern})|(?P<open>[(\[{{<])|(?P<close>[)\]}}>])"
    rf"|{_SKIPPED}|[%@!$]?[-\w$.]++"
)
_TYPE_KEYWORD = re.compile(r"type\s*+(?=[<{\[])")
_DEFINED = re.compile(rf"(%{NAME})\s*+=\s*+type\s*+")
_STRINGS_AND_COMMENTS = re.compile(_SKIPPED.encode())
_ROUND = bytes.maketrans(b"[{<]}>", b"((()))")
_ALL_ELSE = bytes(set(range(256)) - set(b'([{<)]}>";\n'))


@dataclass(slots=True)
class _Group:
    start: int
    is_level: bool
    inner: int = 0


class _TooDeep(Exception):
    def __init__(self, position: int) -> None:
        self.position = position


def check_nesting(text: str, name: str) -> None:
    """Refuse IR that nests too deeply. `name` is the file that the error names."""
    try:
        named = _named_levels(text)
        room = MAX_NESTING - max(named.values(), default=0)
        if _brackets_exceed(text, room) or _STARS.search(text):
            position = 0
            while position < len(text):
                _, position = _levels(text, position, named)
    except _TooDeep as deep:
        line = text.count("\n", 0, deep.position) + 1
        raise IRError(f"{name}:{line}: this is nested deeper than {MAX_NESTING} levels") from None


def _brackets_exceed(text: str, depth: int) -> bool:
    """A test at the speed of copying, which spares nearly every module the real one."""
    skeleton = text.encode(errors="replace").translate(_ROUND, _ALL_ELSE)
    skeleton = _STRINGS_AND_COMMENTS.sub(b"", skeleton).replace(b"\n", b"")
    for _ in range(depth):
        skeleton = skeleton.replace(b"()", b"")
    return b"(" in skeleton


def _levels(
    text: str, start: int, named: Mapping[str, int], missing: list[str] | None = None
) -> tuple[int, int]:
    """The levels of the first bracketed group from `start` on, and its end. The names in it that
    `named` lacks are added to `missing`."""
    groups: list[_Group] = []
    for match in _TOKEN.finditer(text, start):
        kind = match.lastgroup
        if kind == "stars" or len(groups) > MAX_BRACKETS:
            raise _TooDeep(match.start())
        if kind in ("open", "holder"):
            is_packed = match[0] == "{" and text[match.start() - 1 : match.start()] == "<"
            groups.append(_Group(match.start(), kind == "open" and not is_packed))
        elif not groups:
            if kind == "flat":
                return 0, match.end()
        elif kind == "code":
            groups[-1].is_level = False
        elif kind == "name":
            groups[-1].inner = max(groups[-1].inner, named.get(match[0], 0))
            if missing is not None and match[0] not in named:
                missing.append(match[0])
        elif kind == "close":
            group = groups.pop()
            levels = group.inner + group.is_level
            if levels > MAX_NESTING:
                raise _TooDeep(group.start)
            if not groups:
                return levels, match.end()
            groups[-1].inner = max(groups[-1].inner, levels)
    return 0, len(text)


def _named_levels(text: str) -> dict[str, int]:
    starts, searched = {}, 0
    for keyword in _TYPE_KEYWORD.finditer(text):
        sigil, searched = text.rfind("%", searched, keyword.start()), keyword.end()
        if sigil >= 0 and (defined := _DEFINED.fullmatch(text, sigil, keyword.end())):
            starts[defined[1]] = keyword.end()
    named: dict[str, int] = {}
    pending = [(name, False) for name in reversed(starts)]
    while pending:
        name, is_ready = pending.pop()
        if is_ready or name not in named:
            missing: list[str] = []
            named[name], _ = _levels(text, starts[name], named, missing)
            if parts := [(part, False) for part in missing if part in starts and part != name]:
                pending += [(name, True), *parts]
    return named
