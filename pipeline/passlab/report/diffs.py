"""How two versions of a function's IR or assembly differ."""

import difflib
import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

_CONTEXT = 3
# What one more instruction or function changes in all the lines that follow.
_INCIDENTAL = re.compile(
    r"^ *[0-9a-f]+: |<\+0x\w+>|0x[0-9a-f]{6,}|0x\w+(?=\(%\w+\)\s*#)|(?<=[%.])\d+|^[\w.]+:$"
    r"|(?<=\w)_\d+(?=[(>])"
)


class DiffLine(NamedTuple):
    kind: str
    text: str


def diff(before: Sequence[str], after: Sequence[str]) -> list[DiffLine]:
    """Lines that differ only in addresses or in the numbers of values count as the same."""
    first, second = (list(map(_essential, side)) for side in (before, after))
    lines = []
    for group in difflib.SequenceMatcher(None, first, second).get_grouped_opcodes(_CONTEXT):
        lines.append(DiffLine("gap", f"@@ -{group[0][1] + 1} +{group[0][3] + 1} @@"))
        for kind, old, old_end, new, new_end in group:
            if kind == "equal":
                lines += (DiffLine("same", f" {line}") for line in after[new:new_end])
            else:
                lines += (DiffLine("removed", f"-{line}") for line in before[old:old_end])
                lines += (DiffLine("added", f"+{line}") for line in after[new:new_end])
    return lines


@functools.lru_cache(maxsize=1 << 16)
def _essential(line: str) -> str:
    return _INCIDENTAL.sub("", line)
