"""A table of the report, and its two downloads.

The page, the CSV and the LaTeX all come from the same cells, so they cannot disagree. A cell
shows rounded text and keeps the full values, which sorting and the CSV use.
"""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, NamedTuple

from passlab.model import schema
from passlab.model.effect import Effect
from passlab.report import latex, wording
from passlab.report.latex import Part
from passlab.results.writer import escape

EFFECT_FIELDS = ("ratio", "low", "high", "verdict")


class Heading(NamedTuple):
    title: str
    kind: Literal["text", "code", "number", "effect", "choice"] = "text"  # the last has few values
    fields: tuple[str, ...] = ()  # the names of the cells' values in the CSV, if not the title


Headings = list[Heading | str]  # a title alone heads a column of text
CHANGE = Heading("Change", "effect", EFFECT_FIELDS)


class Cell(NamedTuple):
    text: str
    values: tuple[float | str, ...]
    link: str = ""  # a page's folder, or "#" and an anchor on this one
    aside: str = ""  # shown after the text, more quietly
    verdict: str = ""
    anchor: str = ""

    @property
    def key(self) -> str:
        """What the cell sorts by, if it is a number: its values, of which later ones break ties."""
        numbers = takewhile(lambda v: not isinstance(v, str) and math.isfinite(v), self.values)
        return " ".join(map(repr, numbers))

    def __str__(self) -> str:
        return " ".join(part for part in (self.text, self.aside, self.verdict) if part)


def numbers(*titles: str) -> list[Heading]:
    return [Heading(title, "number") for title in titles]


def text(content: str, link: str = "", aside: str = "") -> Cell:
    return Cell(content, (content,), link, aside)


def number(value: float, column: str = "") -> Cell:
    return Cell(wording.quantity(value, column), (float(value),))


def percent(fraction: float) -> Cell:
    return Cell(wording.percent(fraction), (float(fraction),))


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

    def csv(self) -> list[Part]:
        def line(values: Iterable[float | str]) -> str:
            out = io.StringIO()
            csv.writer(out).writerow(map(_csv_value, values))
            return out.getvalue()

        names = line(name for h in self.headings for name in h.fields or (h.title,))
        rows, footer = (
            [line(value for cell in row for value in cell.values) for row in some]
            for some in (self.rows, self.footer)
        )
        return [Part(f"\ufeff{names}", rows, "".join(footer))]

    def latex(self) -> list[Part]:
        rows, footer = ([list(map(str, row)) for row in some] for some in (self.rows, self.footer))
        right = [heading.kind in ("number", "effect") for heading in self.headings]
        return latex.parts([heading.title for heading in self.headings], right, rows, footer)

    def choices(self, column: int) -> list[str]:
        return sorted({row[column].text for row in self.rows} - {""})


def joined(parts: Iterable[Part]) -> str:
    return "".join(text for part in parts for text in (part.before, *part.rows, part.after))


def _csv_value(value: float | str) -> str:
    if isinstance(value, str):
        return escape(value)
    return "" if math.isnan(value) else repr(value).removesuffix(".0")
