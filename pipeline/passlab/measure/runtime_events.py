"""Reads the pauses of an `ocamlopt` program that has ended, from the ring of its runtime events.

A pause is an outermost span of the collector's. A minor collection and the slice of major work that
follows it are two.
"""

import struct
from array import array
from collections.abc import Iterator
from pathlib import Path

from passlab.compiler import target
from passlab.model.runs import Row
from passlab.support.errors import PasslabError

# Rings of 64 MiB, one for each possible domain. OCaml adds up their sizes in an `int`, and with its
# usual 128 domains would map too little.
OPTIONS = "e=23,d=16"

_METADATA = struct.Struct("<8Q")
_BEGIN, _EXIT, _COUNTER = 2, 3, 4
_MINOR = 11
_NOT_COLLECTING = {0, 1, 42}  # Gc.set, Gc.stat and waiting on a condition, by themselves
_PROMOTED, _ALLOCATED, _POOLS_LIVE, _LARGE, _POOLS_FRAGMENTED, _HEAP = 4, 5, 12, 13, 14, 17


def pauses(file: Path, minor_heap_bytes: int) -> list[Row]:
    found: list[Row] = []
    phases: set[int] = set()
    counts: dict[int, int] = {}
    depth = first = began = now = major_words = 0
    for kind, what, now, number in _events(file):
        first = first or now
        if kind == _COUNTER:
            counts[what] = number + counts.get(what, 0) * (what in (_PROMOTED, _ALLOCATED))
        elif kind == _BEGIN:
            depth, began = depth + 1, began if depth else now
            phases.add(what)
        elif kind == _EXIT and not (depth := depth - 1):
            if phases - _NOT_COLLECTING:
                major_words = counts.get(_HEAP, major_words)
                row: Row = {"start_s": (began - first) / 1e9, "pause_s": (now - began) / 1e9}
                row |= {"kind": "minor" if _MINOR in phases else "major"} | _sizes(counts)
                row["heap_bytes"] = minor_heap_bytes + major_words * target.WORD_BYTES
                found.append(row)
            phases, counts = set(), {}
    return [row | {"run_s": (now - first) / 1e9} for row in found]


def _sizes(counts: dict[int, int]) -> Row:
    """The major heap is counted only as a cycle ends."""
    row: Row = {
        "promoted_bytes": counts.get(_PROMOTED, 0),
        "allocated_bytes": counts.get(_ALLOCATED, 0),
    }
    if _POOLS_LIVE in counts:
        row["live_bytes"] = (counts[_POOLS_LIVE] + counts[_LARGE]) * target.WORD_BYTES
        row["fragmented_bytes"] = counts[_POOLS_FRAGMENTED] * target.WORD_BYTES
    return row


def _events(file: Path) -> Iterator[tuple[int, int, int, int]]:
    """The runtime's own, of the first domain: type, id, nanoseconds, and a counter's value."""
    words = array("Q")
    with file.open("rb") as stream:
        version, _, _, _, _, headers, data, _ = _METADATA.unpack(stream.read(_METADATA.size))
        stream.seek(headers)
        head, tail = struct.unpack("<2Q", stream.read(16))
        if version != 1 or head:
            why = "overflowed" if head else f"has version {version}"
            raise PasslabError(f"the ring of OCaml's runtime events {why}")
        stream.seek(data)
        words.fromfile(stream, tail)
    at = 0
    while at < tail and (length := words[at] >> 54):
        header = words[at]
        if length > 1 and not header >> 53 & 1:
            yield header >> 49 & 15, header >> 36 & 8191, words[at + 1], words[at + length - 1]
        at += length
