"""Tokens of LLVM IR text.

A bracketed group is one token, so that callers see one level of nesting at a time. No pattern
backtracks, so scanning is linear whatever the input.
"""

import functools
import re

from passlab.support.errors import PasslabError

MAX_NESTING = 64
MAX_BRACKETS = 2 * MAX_NESTING + 6  # a packed struct has two; see `nesting` for the others
MAX_TEXT_BYTES = 1 << 30

PLAIN_NAME = r"[-a-zA-Z$._0-9]++"
NAME = rf'(?:{PLAIN_NAME}|"[^"]*+")'
LOCAL = re.compile(f"%{NAME}")
_PLAIN = re.compile(r"[-a-zA-Z$._][-a-zA-Z$._0-9]*|[0-9]+")
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|\\)")


class IRError(PasslabError):
    """IR text that cannot be read, or that breaks the rules of a pass."""


class Malformed(IRError):
    """An IRError that does not yet say where it happened."""


# The pattern for the deepest groups is slow to compile, so a shallow one is tried first.
_DEPTHS = (12, MAX_BRACKETS)


@functools.cache
def _token(depth: int) -> re.Pattern[str]:
    """A bracket whose group is deeper than `depth` is a token by itself."""
    inner = flat = r'[^(\[{<)\]}>";]++|"[^"]*+"|;[^\n]*+'
    for _ in range(depth):
        group = rf"[(\[{{<](?:{inner})*+[)\]}}>]"
        inner = f"{flat}|{group}"
    return re.compile(rf'[%@!#$^c]?"[^"]*+"|[%@!#^]?[-+\w$.\\]++|;[^\n]*+|{group}|\S')


_SHALLOW_PIECE = re.compile(r'((?:[^,"(\[{<]++|"[^"]*+"|[(\[{<][^"(\[{<)\]}>]*+[)\]}>])*+)(.?)')
_NO_INNER_COMMA = re.compile(r'(?:[^"(\[{<]++|"[^",]*+"|[(\[{<][^,"(\[{<)\]}>]*+[)\]}>])*+')
_QUOTED_PLAIN = re.compile(r'"(?<=[%@]")[-a-zA-Z$._][-a-zA-Z$._0-9]*+"')
_COMMENT = re.compile(r'("[^"]*+")|;[^\n]*+')
_BLOCK_COMMENT = re.compile(r'"[^"]*+"|;[^\n]*+|(/\*(?:[^*]++|\*(?!/))*+(\*/)?)')
_QUOTED = re.compile(r'([%@])("[^"]*+")|"[^"]*+"|;[^\n]*+')
_SYMBOL = re.compile(rf'@({NAME})|"[^"]*+"|;[^\n]*+')
_STRAY = frozenset('()[]{}<>"')
UNBALANCED = "unbalanced brackets or quotes"


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def tokens(text: str) -> list[str]:
    """The top-level tokens of `text`, without comments."""
    for depth in _DEPTHS:
        words: list[str] = _token(depth).findall(text)
        if _STRAY.isdisjoint(words):
            return [word for word in words if word[0] != ";"] if ";" in text else words
    raise Malformed(UNBALANCED)


def scan(text: str) -> list[re.Match[str]]:
    """Like `tokens`, with positions."""
    for depth in _DEPTHS:
        found = [match for match in _token(depth).finditer(text) if match[0][0] != ";"]
        if _STRAY.isdisjoint(match[0] for match in found):
            return found
    raise Malformed(UNBALANCED)


def split_commas(text: str) -> list[str]:
    """Split comment-free text at top-level commas. Blank text has no pieces."""
    if not text or text.isspace():
        return []
    if _NO_INNER_COMMA.fullmatch(text):
        return [piece.strip() for piece in text.split(",")]
    pieces = []
    start = position = 0
    while True:
        match = _SHALLOW_PIECE.match(text, position)
        assert match is not None
        if match[2] in ",":
            pieces.append(text[start : match.end(1)].strip())
            if not match[2]:
                return pieces
            start = position = match.end()
        else:
            position = group_end(text, match.end(1))


def group_end(text: str, start: int) -> int:
    """The position after the bracket that closes the one at `start`."""
    for depth in _DEPTHS if text.startswith(("(", "[", "{", "<"), start) else ():
        match = _token(depth).match(text, start)
        if match and match.end() > start + 1:
            return match.end()
    raise Malformed(UNBALANCED)


def strip_comments(text: str) -> str:
    return _COMMENT.sub(r"\1", text) if ";" in text else text


def drop_block_comments(text: str) -> str:
    """Remove each /* */ comment but for its line breaks. One that is never closed stays."""
    if "/*" not in text:
        return text
    return _BLOCK_COMMENT.sub(lambda m: " " + "\n" * m[1].count("\n") if m[2] else m[0], text)


def respell_names(text: str) -> str:
    """Write `%"x"` and `%"\\78"` as `%x`, so that one name has one spelling."""
    if "\\" not in text and text.isascii() and not _QUOTED_PLAIN.search(text):
        return text
    return _QUOTED.sub(_respelled, text)


def _respelled(match: re.Match[str]) -> str:
    if not match[1] or (name := unquote(match[2])).isdigit():
        return match[0]
    is_as_printed = match[1] == "@" and "$" in name  # LLVM reads $ bare, but prints it quoted
    return match[0] if is_as_printed else match[1] + quote(name)


def unquote(spelling: str) -> str:
    """The name that a plain or quoted spelling (without its sigil) stands for."""
    if not spelling.startswith('"'):
        return spelling
    if "\\" not in spelling:
        return spelling[1:-1]
    raw = spelling[1:-1].encode(errors="surrogateescape")
    raw = _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), raw)
    return raw.decode(errors="surrogateescape")


def quote(name: str) -> str:
    """The spelling of `name`, as LLVM prints it."""
    if _PLAIN.fullmatch(name):
        return name
    raw = name.encode(errors="surrogateescape")
    return '"' + "".join(chr(b) if _is_printable(b) else f"\\{b:02X}" for b in raw) + '"'


def _is_printable(byte: int) -> bool:
    return 32 <= byte < 127 and byte not in b'"\\'


def symbols_in(text: str) -> list[str]:
    """The names of the globals that `text` mentions, in order, with repeats."""
    return [unquote(name) for name in _SYMBOL.findall(text) if name]
