"""A table of the report, and its two downloads.

The page, the CSV and the LaTeX all come from the same cells, so they cannot disagree. A cell
shows rounded text and keeps the full values, which sorting and the CSV use.
"""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from passlab.model import schema
from passlab.model.effect import Effect
from passlab.report import wording
from passlab.results.writer import escape

EFFECT_FIELDS = ("ratio", "low", "high", "verdict")


class Heading(NamedTuple):
    title: str
    kind: Literal["text", "code", "number", "effect"] = "text"
    fields: tuple[str, ...] = ()  # the names of the cells' values in the CSV, if not the title


Headings = list[Heading | str]  # a title alone heads a column of text
CHANGE = Heading("Change", "effect", EFFECT_FIELDS)


class Cell(NamedTuple):
    text: str
    values: tuple[float | str, ...]
    link: str = ""  # a page's folder
    aside: str = ""  # shown after the text, more quietly
    verdict: str = ""

    @property
    def key(self) -> str:
        """What the cell sorts by, if it is a number."""
        first = self.values[0]
        return "" if isinstance(first, str) or not math.isfinite(first) else repr(first)

    def __str__(self) -> str:
        return " ".join(part for part in (self.text, self.aside, self.verdict) if part)


def numbers(*titles: str) -> list[Heading]:
    return [Heading(title, "number") for title in titles]


def text(content: str, link: str = "", aside: str = "") -> Cell:
    return Cell(content, (content,), link, aside)


def number(value: float, column: str = "") -> Cell:
    return Cell(wording.quantity(value, column), (float(value),))


def effect(found: Effect | None) -> Cell:
    if found is None:
        return Cell(wording.MISSING, ("",) * len(EFFECT_FIELDS))
    values = (found.ratio, found.low, found.high, found.verdict)
    method = "in turns" if found.judged_by == schema.TURNS else ""
    aside = " ".join(filter(None, [wording.interval(found), wording.coverage(found), method]))
    return Cell(wording.size(found), values, aside=aside, verdict=found.verdict)


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    columns: Sequence[Heading | str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    footer: Sequence[Sequence[Cell]] = ()  # rows that sorting and filtering leave alone

    @property
    def headings(self) -> list[Heading]:
        return [Heading(column) if isinstance(column, str) else column for column in self.columns]

    def csv(self) -> str:
        out = io.StringIO()
        writer = csv.writer(out)
        writer.writerow(escape(name) for h in self.headings for name in h.fields or (h.title,))
        for row in (*self.rows, *self.footer):
            writer.writerow([_csv_value(value) for cell in row for value in cell.values])
        return out.getvalue()

    def latex(self) -> str:
        alignment = "".join("r" if h.kind in ("number", "effect") else "l" for h in self.headings)
        lines = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{alignment}}}"]
        lines += [r"\toprule", _latex_row([heading.title for heading in self.headings])]
        for rows in filter(None, (self.rows, self.footer)):
            lines += [r"\midrule", *(_latex_row([str(cell) for cell in row]) for row in rows)]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _csv_value(value: float | str) -> str:
    if isinstance(value, str):
        return escape(value)
    return "" if math.isnan(value) else repr(value).removesuffix(".0")


_LATEX = str.maketrans(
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
        "–": "--",
        "→": r"$\to$",
        "µ": r"$\mu$",
        "\n": " ",
        "\r": " ",
    }
)


def _latex_row(texts: list[str]) -> str:
    return " & ".join(text.translate(_LATEX) for text in texts) + r" \\"
