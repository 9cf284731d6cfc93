"""A function's page: which value holds which slot in two variants, and how their IR differs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from passlab.report import slots, table
from passlab.report.blocks import Block, Diff, Listing, Page, Pictures, Section
from passlab.report.pages import common
from passlab.report.plots.slot_map import slot_map
from passlab.report.slots import Picture
from passlab.report.study import FRAME_COLUMNS, Study, records
from passlab.report.table import Heading, Table
from passlab.report.wording import sentence_case

_NOTE = (
    "A row for each safepoint, in the order of the IR, and a column for each slot. "
    "A bar is a value that must stay alive; a grey cell is a slot with nothing to hold."
)


def pages(study: Study, pictures: Mapping[tuple[str, str], Sequence[Picture]]) -> Iterator[Page]:
    functions = study.table("functions")
    functions = functions[functions["function"].isin({symbol for _, symbol in pictures})]
    columns = [*FRAME_COLUMNS, "safepoints", "lower_bound"]
    for (program, symbol), sides in pictures.items():
        mine = functions[(functions["program"] == program) & (functions["function"] == symbol)]
        rows = [
            [table.text(study.label(variant)), *map(table.number, numbers)]
            for variant, *numbers in records(mine, ["variant", *columns])
        ]
        if not rows:
            continue
        headings = [Heading(sentence_case(study.metric_label(c)), "number", (c,)) for c in columns]
        frames = Table("frames", "Its frame in each variant", [Heading("Variant"), *headings], rows)
        name, file, line = records(mine, ["source_name", "file", "line"])[0]
        yield Page(
            study.function_folder(program, symbol),
            "function",
            name or symbol,
            [
                Section("", [frames]),
                *sections([replace(p, variant=study.label(p.variant)) for p in sides]),
            ],
            [
                common.HOME,
                (study.label(study.name), study.folder),
                (study.label(program), study.program_folder(program)),
            ],
            " · ".join(
                filter(
                    None, [common.location(file, line), symbol if name not in ("", symbol) else ""]
                )
            ),
        )


def sections(sides: Sequence[Picture]) -> list[Section]:
    drawn = [
        (picture, _grid(picture, f"slots-{number}"), slot_map(picture, f"slots-{number}"))
        for number, picture in enumerate(sides, start=1)
    ]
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
    headings = [
        Heading("Block"),
        Heading("Safepoint"),
        *(Heading(str(slot)) for slot in range(picture.slots)),
    ]
    rows = [
        [
            table.text(text)
            for text in (
                point.block,
                point.callee,
                *(point.holders.get(slot, "") for slot in range(picture.slots)),
            )
        ]
        for point in picture.safepoints
    ]
    return Table(name, picture.variant, headings, rows)
