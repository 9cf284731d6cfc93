"""Decides whether a program printed what it should, and says where it did not."""

import codecs
import re
from collections.abc import Sequence
from itertools import zip_longest

_SHOWN_BYTES = 120


def difference(expected: bytes, actual: bytes, ignore_lines: Sequence[str] = ()) -> str | None:
    """The first difference, in one line.

    A byte-order mark or CRLF line ends that an editor gave the expected text make no difference.
    The actual output gets no such allowance.
    """
    if expected == actual:
        return None
    plain = expected.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    printed = _lines(actual, ignore_lines)
    if [line for _, line in _lines(expected, ignore_lines)] == [line for _, line in printed]:
        return None
    for wanted, found in zip_longest(_lines(plain, ignore_lines), printed):
        if found is None:
            return f"the output ends before the expected line {wanted[0]}, {_show(wanted[1])}"
        if wanted is None:
            return f"line {found[0]} is {_show(found[1])}, past the end of the expected output"
        if wanted[1] != found[1]:
            return f"line {found[0]} is {_show(found[1])} and should be {_show(wanted[1])}"
    return None


def _lines(text: bytes, ignore_lines: Sequence[str]) -> list[tuple[int, bytes]]:
    patterns = [re.compile(pattern) for pattern in ignore_lines]

    def ignored(line: bytes) -> bool:
        return any(p.search(line.decode(errors="replace").rstrip("\r\n")) for p in patterns)

    numbered = enumerate(text.splitlines(keepends=True), 1)
    return [(number, line) for number, line in numbered if not ignored(line)]


def _show(line: bytes) -> str:
    shown = repr(line[:_SHOWN_BYTES].decode(errors="replace"))
    return shown + ("..." if len(line) > _SHOWN_BYTES else "")
