"""Reads what a run says about itself, as columns of the samples table.

Our collectors and OCaml's fill the same columns; what one of them does not count is left out.
"""

import json
import math
import re
from collections.abc import Mapping
from pathlib import Path

from passlab.compiler import target
from passlab.model import schema
from passlab.model.axes import AXES
from passlab.model.runs import Row
from passlab.support.errors import PasslabError
from passlab.support.files import read_text

OCAML_STATISTICS = "v=0x400"
"""The word of OCAMLRUNPARAM that makes OCaml's runtime print its counters at exit."""

MOST_METRICS = 100
_SAMPLE_COLUMNS = {column.name for column in schema.TABLES["samples"]}
_APART = ("profile", "passes", "pauses")  # tables that a program's own metrics never meet
_SHARED = (columns for name, columns in schema.TABLES.items() if name not in _APART)
_TAKEN = {column.name for table in (schema.KEYS, *_SHARED) for column in table} | set(AXES)


def of_passlab(stats: Path) -> Row:
    """A program that does not use our runtime writes no file, and `_exit` leaves it empty."""
    if not stats.exists() or not stats.stat().st_size:
        return {}
    counters = json.loads(read_text(stats))
    return {name: value for name, value in counters.items() if name in _SAMPLE_COLUMNS}


def of_ocamlopt(stderr: str, executable: Path | None, environment: Mapping[str, str] = {}) -> Row:
    """A program that closes its standard error or skips OCaml's exit prints no counters at all.

    Its runtime still holds their names, which tells it from one that no longer reports them.
    """
    found = {name: int(count) for name, count in _OCAML_COUNTER.findall(stderr)}
    missing = [name for name in _OCAML_COUNTERS if name not in found]
    if missing and not found:
        image = executable.read_bytes() if executable else b""
        if all(f"{name}: ".encode() in image for name in missing):
            return {}
    if missing:
        raise PasslabError(f"OCaml's runtime did not report {', '.join(missing)} at exit")
    return {
        "collections": found["minor_collections"] + found["major_collections"],
        "minor_collections": found["minor_collections"],
        "full_collections": found["major_collections"],
        "allocated_words": found["allocated_words"],
        "promoted_words": found["promoted_words"],
        "peak_heap_bytes": found["top_heap_words"] * target.WORD_BYTES
        + minor_heap_bytes(environment),
    }


def minor_heap_bytes(environment: Mapping[str, str]) -> int:
    """OCaml leaves its minor heap out of its figures, and ours cover young objects too."""
    words = _MINOR_HEAP_WORDS
    for number, unit in _MINOR_HEAP.findall(environment.get("OCAMLRUNPARAM", "")):
        words = int(number, 16 if "x" in number else 10) << 10 * " kMG".index(unit or " ")
    return max(words, _LEAST_MINOR_HEAP_WORDS) * target.WORD_BYTES


_OCAML_COUNTERS = (
    *("allocated_words", "promoted_words", "top_heap_words"),
    *("minor_collections", "major_collections"),
)
# The first continues the program's own last line, if that has no end.
_OCAML_COUNTER = re.compile(rf"(?m)(?:^|(?=allocated))({'|'.join(_OCAML_COUNTERS)}): (\d+)$")
_MINOR_HEAP = re.compile(r"(?:^|,)s=(0x[0-9a-fA-F]+|\d+)([kMG]?)")
_MINOR_HEAP_WORDS, _LEAST_MINOR_HEAP_WORDS = 256 * 1024, 4096


def of_program(path: Path) -> Row:
    """The metrics that a program reports itself: a JSON object of numbers, none negative."""
    if not path.is_file():
        raise PasslabError(f"the run did not write its metrics file {path.name}")
    try:
        metrics = json.loads(read_text(path), parse_int=float)
    except json.JSONDecodeError as error:
        raise PasslabError(f"{path.name}:{error.lineno}: not JSON: {error.msg}") from None
    except RecursionError:
        metrics = None
    if not isinstance(metrics, dict) or len(metrics) > MOST_METRICS:
        raise PasslabError(f"{path.name}: write one JSON object of at most {MOST_METRICS} numbers")
    for name, value in metrics.items():
        if name in _TAKEN or not name:
            raise PasslabError(f"{path.name}: the name {name!r} is taken by a column of passlab's")
        if not isinstance(value, float) or not 0 <= value < math.inf:
            raise PasslabError(f"{path.name}: {name!r} must be a number, 0 or more, not {value!r}")
    return metrics


def unsteady(first: set[str], second: set[str]) -> str | None:
    """A complaint, unless two runs of one variant reported the same metrics."""
    names = ", ".join(map(repr, sorted(first ^ second)))
    return f"some runs report metrics that others do not: {names}" if names else None


def of_cachegrind(profiles: Path) -> int:
    """The instructions of all processes, each of which leaves a file in the folder."""
    summaries = [re.search(rb"(?m)^summary: (\d+)", p.read_bytes()) for p in profiles.iterdir()]
    counts = [int(summary[1]) if summary else 0 for summary in summaries]
    if not counts or not all(counts):
        raise PasslabError("it reported no count of instructions")
    return sum(counts)
