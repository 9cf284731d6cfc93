"""A function's page: which value holds which slot in two variants, and how their IR differs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from passlab.model.metrics import SUMMED
from passlab.report import slots, table
from passlab.report.blocks import Block, Diff, Listing, Page, Pictures, Section
from passlab.report.pages import common
from passlab.report.plots.frames import slot_map
from passlab.report.slots import Picture
from passlab.report.study import FRAME_COLUMNS, Study, records
from passlab.report.table import Headings, Table

_NOTE = (
    "A row for each safepoint, in the order of the IR, and a column for each slot. "
    "A bar is a value that must stay alive; a grey cell is a slot with nothing to hold."
)


def pages(study: Study, pictures: Mapping[tuple[str, str], Sequence[Picture]]) -> Iterator[Page]:
    functions = study.table("functions")
    functions = functions[functions["function"].isin({symbol for _, symbol in pictures})]
    columns = list(dict.fromkeys([*FRAME_COLUMNS, *SUMMED]))
    for (program, symbol), sides in pictures.items():
        mine = functions[(functions["program"] == program) & (functions["function"] == symbol)]
        rows = [
            [table.text(study.label(variant)), *map(table.number, numbers)]
            for variant, *numbers in records(mine, ["variant", *columns])
        ]
        if not rows:
            continue
        headings: Headings = ["Variant", *common.metric_headings(study, columns)]
        frames = Table("frames", "Its frame in each variant", headings, rows)
        name, file, line = records(mine, ["source_name", "file", "line"])[0]
        where = [common.location(file, line), symbol if name not in ("", symbol) else ""]
        labelled = [replace(picture, variant=study.label(picture.variant)) for picture in sides]
        yield Page(
            study.function_folder(program, symbol),
            "function",
            name or symbol,
            [Section("", [frames]), *sections(labelled)],
            common.trail(study, program),
            " · ".join(filter(None, where)),
        )


def sections(sides: Sequence[Picture]) -> list[Section]:
    drawn = [
        (picture, _grid(picture, f"slots-{number}"), slot_map(picture, f"slots-{number}"))
        for number, picture in enumerate(sides, start=1)
    ]
    sides = [picture for picture in sides if picture.ir]
    listings: list[Block] = [
        Listing(f"All of {p.variant}", p.ir, open=len(sides) == 1) for p in sides
    ]
    note = ""
    if len(sides) == 2:
        lines = slots.diff(*sides)
        listings[:0] = [Diff(lines)] if lines else []
        note = (
            f"From {sides[0].variant} (−) to {sides[1].variant} (+)."
            if lines
            else "It is the same in both."
        )
    return [
        Section("Slots against safepoints", [Pictures(drawn)], _NOTE),
        Section("IR after root placement", listings, note),
    ]


def _grid(picture: Picture, name: str) -> Table:
    every = range(picture.slots)
    texts = (
        [p.block, p.callee, *(p.holders.get(n, "") for n in every)] for p in picture.safepoints
    )
    rows = [list(map(table.text, row)) for row in texts]
    return Table(name, picture.variant, ["Block", "Safepoint", *map(str, every)], rows)
