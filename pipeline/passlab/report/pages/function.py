"""A function's page: its time and frame, its slots, and how its code differs in two variants."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from passlab.model import listings
from passlab.model.listings import Explained
from passlab.model.metrics import SUMMED
from passlab.report import diffs, table
from passlab.report.blocks import Block, Diff, Listing, Page, Pictures, Section
from passlab.report.pages import common
from passlab.report.plots.frames import slot_map
from passlab.report.slots import Picture
from passlab.report.study import FRAME_COLUMNS, Study, records
from passlab.report.table import Heading, Headings, Table

_NOTE = (
    "A row for each safepoint, in the order of the IR, and a column for each slot. "
    "A bar is a value that must stay alive; a grey cell is a slot with nothing to hold."
)
_Key = tuple[str, str]  # a program and a function


def pages(
    study: Study, pictures: Mapping[_Key, Sequence[Picture]], explained: Mapping[_Key, Explained]
) -> Iterator[Page]:
    functions, profile = study.table("functions"), study.table("profile")
    names = {symbol for _, symbol in [*pictures, *explained]}
    functions = functions[functions["function"].isin(names) | functions["source_name"].isin(names)]
    for program, symbol in dict.fromkeys([*pictures, *explained]):
        mine = functions[functions["program"] == program]
        mine = mine[(mine["function"] == symbol) | (mine["source_name"] == symbol)]
        own = explained.get((program, symbol))
        if mine.empty and not own:
            continue
        name, file, line = (*records(mine, ["source_name", "file", "line"]), ("", "", 0))[0]
        name = name or (own.name if own else symbol)
        ran = profile[(profile["program"] == program) & (profile["function"] == name)]
        sides = pictures.get((program, symbol), ())
        labelled = [replace(picture, variant=study.label(picture.variant)) for picture in sides]
        yield Page(
            study.function_folder(program, symbol),
            "function",
            name,
            [
                Section("", [*_times(study, ran), *_frames(study, mine)]),
                *(sections(labelled) if labelled else ()),
                *(_code(study, own.listings) if own else ()),
            ],
            common.trail(study, program),
            " · ".join(filter(None, [common.location(file, line), symbol * (name != symbol)])),
        )


def _times(study: Study, ran: pd.DataFrame) -> list[Table]:
    rows = [
        [table.text(study.label(variant)), table.percent(share), table.percent(error)]
        for variant, share, error in records(ran, ["variant", "share", "share_error"])
    ]
    headings: Headings = ["Variant", *table.numbers("Share of CPU time", "Standard error")]
    return [Table("time", "Its own time in each variant", headings, rows)] if rows else []


def _frames(study: Study, mine: pd.DataFrame) -> list[Table]:
    every = dict.fromkeys([*FRAME_COLUMNS, *SUMMED, "code_bytes"])
    columns = [column for column in every if mine[column].notna().any()]
    rows = [
        [table.text(study.label(variant)), *map(table.number, numbers, columns)]
        for variant, *numbers in records(mine, ["variant", *columns])
    ]
    headings: Headings = ["Variant", *common.metric_headings(study, columns)]
    return [Table("frames", "Its frame in each variant", headings, rows)] if rows else []


def _code(study: Study, sides: Sequence[listings.Listing]) -> list[Section]:
    labels = [study.label(side.variant) for side in sides]
    inlined = "".join(
        f" In {label} it is inlined in {side.within}, of which only its own lines are shown."
        for label, side in zip(labels, sides, strict=True)
        if side.within
    )
    return [
        _compared("Optimised IR", labels, [side.ir for side in sides], inlined),
        _compared("Assembly", labels, [side.assembly for side in sides], ""),
        _remarks(labels, [side.remarks for side in sides]),
    ]


def _compared(title: str, labels: Sequence[str], sides: Sequence[list[str]], more: str) -> Section:
    texts = [(label, lines) for label, lines in zip(labels, sides, strict=True) if lines]
    blocks: list[Block] = [
        Listing(f"All of {label}", "\n".join(lines), open=len(texts) == 1) for label, lines in texts
    ]
    note = ""
    if len(texts) == 2:
        lines = diffs.diff(*sides)
        blocks[:0] = [Diff(lines)] if lines else []
        same = "It is the same in both, but for addresses and the numbers of values."
        note = f"From {labels[0]} (−) to {labels[1]} (+)." if lines else same
    return Section(title, blocks, (note + more).strip())


def _remarks(labels: Sequence[str], sides: Sequence[list[str] | None]) -> Section:
    counts = [Counter(side) for side in sides if side is not None]
    every = (
        dict.fromkeys(text for one in counts for text in one) if len(counts) == len(sides) else {}
    )
    rows = [
        [table.text(text), *(table.number(one[text]) for one in counts)]
        for text in every
        if len(counts) == 1 or counts[0][text] != counts[1][text]
    ]
    headings: Headings = [Heading("Remark", "code"), *table.numbers(*labels)]
    title = "Remarks that differ" if len(sides) > 1 else "Remarks"
    note = "How often LLVM said each, of inlining, loops and loads."
    return Section(
        "Optimisation remarks", [Table("remarks", title, headings, rows, note)] * bool(rows)
    )


def sections(sides: Sequence[Picture]) -> list[Section]:
    drawn = [
        (picture, _grid(picture, f"slots-{number}"), slot_map(picture, f"slots-{number}"))
        for number, picture in enumerate(sides, start=1)
    ]
    texts = [picture.ir.splitlines() for picture in sides]
    return [
        Section("Slots against safepoints", [Pictures(drawn)], _NOTE),
        _compared("IR after root placement", [picture.variant for picture in sides], texts, ""),
    ]


def _grid(picture: Picture, name: str) -> Table:
    every = range(picture.slots)
    texts = (
        [p.block, p.callee, *(p.holders.get(n, "") for n in every)] for p in picture.safepoints
    )
    rows = [list(map(table.text, row)) for row in texts]
    return Table(name, picture.variant, ["Block", "Safepoint", *map(str, every)], rows)
