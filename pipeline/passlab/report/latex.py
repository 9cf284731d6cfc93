"""A table as LaTeX that fits the page, with booktabs, and longtable if it is taller than one.

Long text is wrapped. Columns that still do not fit go into further tables below, each of which
repeats the first column.
"""

import functools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

# In points, for the 10-point article class, whose text is the narrowest in common use.
PAGE = 345
_LINES_OF_A_PAGE = 36  # leaving room for rules, and for lines that break early
_BETWEEN = 12
_WIDEST_TEXT, _WIDEST_FIRST = 150, 120
_UNBROKEN = 10  # characters

_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{character: "{" + character + "}" for character in "[]*"},  # else options of \\
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "×": r"$\times$",
        "−": "$-$",
        "±": r"$\pm$",
        "–": "--",
        "→": r"$\to$",
        "µ": r"$\mu$",
        "\n": " ",
        "\r": " ",
    }
)
_POINTS = {
    **dict.fromkeys(" .,:;'!()[]|fijlrt-", 3.9),
    **dict.fromkeys("abcdeghknopqsuvxyz_/*", 5.6),
    **dict.fromkeys("0123456789", 5.0),
    **dict.fromkeys("MW→", 10.3),
}
_ANY_OTHER = 8.4


class Part(NamedTuple):
    """One table, as what comes before its rows, a line for each, and what comes after."""

    before: str
    rows: list[str]
    after: str


@functools.lru_cache(maxsize=1 << 14)
def width(text: str) -> float:
    """No less than the text's, in Computer Modern."""
    return sum(_POINTS.get(character, _ANY_OTHER) for character in text)


def parts(
    titles: Sequence[str],
    to_the_right: Sequence[bool],
    rows: Sequence[Sequence[str]],
    footer: Sequence[Sequence[str]],
) -> list[Part]:
    widths = [max(map(width, column)) for column in zip(titles, *rows, *footer, strict=True)]
    if sum(widths) + _BETWEEN * len(widths) > PAGE:
        longest_words = (max(title.split() or [""], key=width) for title in titles)
        least = zip(longest_words, *rows, *footer, strict=True)
        widths = [min(max(map(width, column)), _WIDEST_TEXT) for column in least]
        widths[0] = min(widths[0], _WIDEST_FIRST)

    def line(texts: Sequence[str], columns: list[int]) -> str:
        return " & ".join(_cell(texts[n], widths[n], to_the_right[n]) for n in columns) + " \\\\\n"

    def height(texts: Sequence[str]) -> int:
        return max(
            1, *(math.ceil(width(t) / max(1, w)) for t, w in zip(texts, widths, strict=True))
        )

    is_long = sum(map(height, [titles, *rows, *footer])) > _LINES_OF_A_PAGE
    kind, packages = ("longtable", "booktabs,longtable") if is_long else ("tabular", "booktabs")
    found: list[Part] = []
    for columns in _groups(widths):
        alignment = "".join("r" if to_the_right[n] else "l" for n in columns)
        opening = "\n\\medskip\n" if found else f"% Needs \\usepackage{{{packages}}}.\n"
        opening += "\\noindent" * (not is_long)
        before = f"{opening}\\begin{{{kind}}}{{{alignment}}}\n\\toprule\n{line(titles, columns)}"
        before += "\\midrule\n" * bool(rows) + "\\endhead\n" * is_long
        after = "\\midrule\n" * bool(footer) + "".join(line(row, columns) for row in footer)
        after += f"\\bottomrule\n\\end{{{kind}}}\n"
        found.append(Part(before, [line(row, columns) for row in rows], after))
    return found


def _groups(widths: Sequence[float]) -> list[list[int]]:
    groups = [[0]]
    for column in range(1, len(widths)):
        if sum(widths[n] + _BETWEEN for n in (*groups[-1], column)) > PAGE:
            groups.append([0])
        groups[-1].append(column)
    return groups


def _cell(text: str, room: float, to_the_right: bool) -> str:
    if width(text) <= room:
        return text.translate(_ESCAPES)
    words = (re.findall(rf".{{1,{_UNBROKEN}}}", word) for word in text.split())
    broken = " ".join(r"\allowbreak{}".join(p.translate(_ESCAPES) for p in w) for w in words)
    return rf"\parbox[t]{{{room:.0f}pt}}{{\ragged{'left' if to_the_right else 'right'} {broken}}}"
