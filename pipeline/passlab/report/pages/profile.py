"""Where a program's time goes, and which functions gained or lost it."""

import math
from collections.abc import Mapping

from passlab.analysis.causes import CONFIDENCE, Cause
from passlab.model import schema
from passlab.model.metrics import TIME
from passlab.report import table, wording
from passlab.report.blocks import Block, Choice, Notice
from passlab.report.profiles import Profiles
from passlab.report.study import Study, records
from passlab.report.table import Cell, Heading, Headings, Table
from passlab.results.writer import slug

NOTE = (
    "From runs of their own, by sampling. A function's time is its own: what it calls, or has "
    f"inlined, counts apart. Each interval holds at {CONFIDENCE:.0%}, for its row alone."
)
_MOST_FUNCTIONS = 25
_GAINED = Heading("Change", "number", ("change_s", "low_s", "high_s"))


def blocks(study: Study, profiles: Profiles, program: str, pages: Mapping[str, str]) -> list[Block]:
    """`pages` has the folders of source functions."""
    found: list[Block] = []
    for prompt, tables in (
        ("Variant", [_changes(study, profiles, program, v, pages) for v in study.others]),
        ("Variant", [_parts(study, profiles, program, v) for v in study.others]),
        ("Profile", [_hottest(study, profiles, program, v, pages) for v in study.variants]),
    ):
        if any(tables):
            found.append(Choice(prompt, list(filter(None, tables))))
    builds = study.table("builds")
    builds = builds[(builds["program"] == program) & builds["why_unprofiled"].notna()]
    lines = [
        f"{study.label(v)}: {why}" for v, why in records(builds, ["variant", "why_unprofiled"])
    ]
    return found + [Notice("Not profiled", lines)] * bool(lines)


def _cells(cause: Cause) -> list[Cell]:
    amount, interval = wording.difference(cause.change, cause.low, cause.high, TIME)
    verdict = "worse" if cause.low > 0 else "better" if cause.high < 0 else "unsure"
    change = Cell(amount, (cause.change, cause.low, cause.high), aside=interval, verdict=verdict)
    return [change, table.number(cause.base, TIME), table.number(cause.head, TIME)]


def _sides(study: Study, variant: str) -> list[Heading]:
    return [_GAINED, *table.numbers(study.label(study.baseline), study.label(variant))]


def _changes(
    study: Study, profiles: Profiles, program: str, variant: str, pages: Mapping[str, str]
) -> Table | None:
    causes = profiles.changes(program, variant)
    if not any(cause.change for cause in causes):
        return None
    rows = [
        [_name(cause.function, cause.part, pages), table.text(cause.part), *_cells(cause)]
        for cause in causes[:_MOST_FUNCTIONS]
    ]
    headings: Headings = [Heading("Function", "code"), Heading("Part", "choice")]
    title = f"Time gained or lost in {study.label(variant)}"
    return Table(f"gained-{slug(variant)}", title, [*headings, *_sides(study, variant)], rows)


def _parts(study: Study, profiles: Profiles, program: str, variant: str) -> Table | None:
    causes = profiles.changes(program, variant, by_part=True)
    if not any(cause.change for cause in causes):
        return None
    rows = [[table.text(cause.function), *_cells(cause)] for cause in causes]
    title = f"The same by part, in {study.label(variant)}"
    return Table(f"parts-{slug(variant)}", title, ["Part", *_sides(study, variant)], rows)


def _hottest(
    study: Study, profiles: Profiles, program: str, variant: str, pages: Mapping[str, str]
) -> Table | None:
    every = profiles.rows("profile", program, variant)
    if every.empty:
        return None
    columns = ["function", "part", "self_s", "share", "share_error", "code_bytes", "symbol"]
    rows = [
        [
            _name(name, part, pages),
            table.text(part),
            table.number(seconds, TIME),
            Cell(wording.percent(share), (share, error), aside=f"± {wording.percent(error)}"),
            table.number(size, "code_bytes"),
            table.text(
                (profiles.source_name(program, variant, symbol) or symbol)
                if math.isnan(size)
                else ""
            ),
        ]
        for name, part, seconds, share, error, size, symbol in records(
            every.nlargest(_MOST_FUNCTIONS, "share"), columns
        )
    ]
    headings: Headings = [
        *(Heading("Function", "code"), Heading("Part", "choice"), Heading("Time", "number")),
        Heading("Share", "number", ("share", "share_error")),
        *(Heading("Size", "number"), Heading("Inlined in", "code")),
    ]
    shares = every.groupby("part")["share"].sum()
    parts = ", ".join(f"{part} {shares[part]:.1%}" for part in schema.PARTS if part in shares)
    note = f"By part: {parts}. After a share stands its standard error."
    title = f"Where the time goes in {study.label(variant)}"
    return Table(f"profile-{slug(variant)}", title, headings, rows, note)


def _name(function: str, part: str, pages: Mapping[str, str]) -> Cell:
    return table.text(function, pages.get(function, "") if part == schema.PROGRAM else "")
