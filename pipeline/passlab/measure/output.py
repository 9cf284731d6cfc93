"""Decides whether a program wrote the text that it should, and says where it did not.

Files are read in pieces, so memory does not grow with them or with their lines.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

from passlab.measure import floats
from passlab.model.runs import RunSpec

_SHOWN = 48
_CHUNK = 1 << 18
# Long lines are cut by a count of words, so that cuts agree however many digits a float has.
_PIECE = re.compile(r"(?:[\w.+-]*+[^\w.+-]++){1000}")


@dataclass(frozen=True)
class Difference:
    """`tolerance` is one that would allow it, if only floats differ."""

    detail: str
    tolerance: float | None = None
    what: str = "wrong output"


class _Piece(NamedTuple):
    line: int
    text: str


def message(differences: Iterable[Difference]) -> str | None:
    """One line for all that differs in a run: the first that no tolerance allows, or the widest."""
    widest = None
    for found in differences:
        if found.tolerance is None:
            return f"{found.what}: {found.detail}"
        widest = max(widest or found, found, key=lambda one: one.tolerance or 0)
    if not widest:
        return None
    return (
        f"{widest.what}: only floats differ, which `tolerance: {widest.tolerance:g}` "
        f"would allow: {widest.detail}"
    )


def difference(
    expected: Path, actual: Path, spec: RunSpec, *, edited: bool = False
) -> Difference | None:
    """The first difference that the spec does not allow.

    In a text that a person may have `edited`, a byte-order mark, CRLF line ends and a missing
    final newline make no difference. The actual text gets no such allowance.
    """
    if same_bytes(expected, actual):
        return None
    with actual.open("rb") as file:
        marked = file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8
    encoding = "utf-8-sig" if edited and not marked else "utf-8"
    printed = _pieces(actual, "utf-8", spec)
    allowed, largest, first = Decimal(str(spec.tolerance)), Decimal(0), ""
    for wanted, following in pairwise(chain(_pieces(expected, encoding, spec), [None])):
        assert wanted
        if not (found := next(printed, None)):
            return Difference(
                f"it ends before the expected line {wanted.line}, {_show(wanted.text)}"
            )
        text = wanted.text
        if text == found.text:
            continue
        if edited and not found.text.endswith("\r\n"):
            text = text.replace("\r\n", "\n")
        if edited and not following and not text.endswith("\n"):
            text += found.text[len(found.text.removesuffix("\r\n").removesuffix("\n")) :]
        error = Decimal(0) if text == found.text else floats.error(text, found.text)
        if error is None or (error > allowed and floats.tolerance_for(error) >= 1):
            return Difference(_contrast(text, found))
        if error > allowed:
            largest, first = max(largest, error), first or _contrast(text, found)
    if extra := next(printed, None):
        return Difference(f"line {extra.line} is {_show(extra.text)}, past the expected end")
    return Difference(first, floats.tolerance_for(largest)) if first else None


def same_bytes(first: Path, second: Path) -> bool:
    # filecmp remembers answers by size and time, which successive runs can share.
    if first.stat().st_size != second.stat().st_size:
        return False
    return all(a == b for a, b in zip_longest(_chunks(first), _chunks(second)))


def is_text(path: Path) -> bool:
    return not any(b"\0" in chunk for chunk in _chunks(path))


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield chunk


def _pieces(path: Path, encoding: str, spec: RunSpec) -> Iterator[_Piece]:
    """The lines that are compared. A very long one is ignored or not by its first chunk."""
    patterns = [re.compile(pattern) for pattern in spec.ignore_lines]
    with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
        for number, text in enumerate(iter(lambda: file.readline(_CHUNK), ""), 1):
            ignored = any(pattern.search(text.rstrip("\r\n")) for pattern in patterns)
            start = 0
            while start < len(text):
                if len(text) - start <= _CHUNK and not text.endswith(("\r", "\n")):
                    text, start = text[start:] + file.readline(_CHUNK), 0
                piece = _PIECE.match(text, start, start + _CHUNK)
                end = piece.end() if piece else start + _CHUNK
                if not ignored:
                    yield _Piece(number, text[start:end])
                start = end


def _contrast(wanted: str, found: _Piece) -> str:
    alike = next((n for n, (a, b) in enumerate(zip_longest(wanted, found.text)) if a != b), 0)
    start = 0 if alike < _SHOWN else alike - _SHOWN // 2
    return f"line {found.line} is {_show(found.text, start)} and should be {_show(wanted, start)}"


def _show(text: str, start: int = 0) -> str:
    end = start + _SHOWN
    return ("..." if start else "") + repr(text[start:end]) + ("..." if len(text) > end else "")
