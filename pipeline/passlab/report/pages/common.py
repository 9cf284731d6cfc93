"""Tables and blocks that several kinds of page show."""

import math
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from passlab.model import schema
from passlab.report import table, wording
from passlab.report.blocks import Block, Choice, Failure, Gallery, Plot
from passlab.report.study import FRAME_COLUMNS, Names, Study, records
from passlab.report.table import EFFECT_FIELDS, Cell, Heading, Headings, Table
from passlab.results.reader import stored_file
from passlab.results.writer import slug

HOME = ("Overview", ".")

_NO_MEAN = table.effect(None)._replace(text="no mean", aside="to or from 0")
_LOG_END = 3000  # bytes that a page shows from each end of a log


def trail(study: Study, *programs: str) -> list[tuple[str, str]]:
    """The pages above one that belongs to the experiment, or to one of its programs."""
    below = [(study.label(program), study.program_folder(program)) for program in programs]
    return [HOME, (study.label(study.name), study.folder), *below]


def program_cell(study: Study, program: str, aside: str = "") -> Cell:
    link = "" if program == schema.GEOMEAN else study.program_folder(program)
    return table.text(study.label(program), link, aside)


def metric_headings(study: Study | Names, metrics: Iterable[str]) -> list[Heading]:
    return [Heading(wording.sentence_case(study.metric_label(m)), "number", (m,)) for m in metrics]


def statuses(study: Study, builds: pd.DataFrame) -> list[list[Cell]]:
    return [
        [program_cell(study, program), table.text(study.label(variant)), table.text(status)]
        for program, variant, status in records(builds, ["program", "variant", "status"])
    ]


def gallery(plots: Iterable[Plot | None]) -> list[Block]:
    found = [plot for plot in plots if plot]
    return [Gallery(found)] if found else []


def beside(study: Study, *items: Plot | Table | None) -> list[Block]:
    """Side by side, unless a column for each variant makes the tables too wide for that."""
    found = [item for item in items if item]
    if len(found) > 1 and len(study.variants) <= 2:
        return [Gallery(found)]
    return [Gallery([item]) if isinstance(item, Plot) else item for item in found]


def summary(study: Study, *, exact: bool, program: str | None = None) -> list[Table]:
    """The exact metrics or the others, in every variant: for one program, or over all of them."""
    exacts = {name for name, column in schema.metrics(study.manifest).items() if column.exact}
    rows = []
    for metric in [metric for metric in study.metrics if (metric in exacts) == exact]:
        found = [
            study.effects.get((metric, variant, program))
            if program
            else study.overall(metric, variant)
            for variant in study.others
        ]
        cells = [
            _NO_MEAN
            if not (effect or program) and study.by_program(metric, variant)
            else table.effect(effect)
            for variant, effect in zip(study.others, found, strict=True)
        ]
        first = next(filter(None, found), None)
        if first or not program:
            base = [table.number(first.baseline_value, metric)] if program and first else []
            rows.append([table.text(study.metric_label(metric)), *base, *cells])
    headings: Headings = ["Metric"]
    headings += table.numbers(study.label(study.baseline)) if program else []
    for label in map(study.label, study.others):
        headings.append(Heading(label, "effect", tuple(f"{label} {f}" for f in EFFECT_FIELDS)))
    name, title = ("exact", "Counts and sizes") if exact else ("measured", "Times and memory")
    return [Table(f"summary-{name}", title, headings, rows)] if rows else []


def frames(
    study: Study, most: pd.DataFrame, every: pd.DataFrame, pictured: Container[tuple[str, str]]
) -> list[Block]:
    """`most` and `every` are rows of `study.changes`; as many of the second as take most time are a
    table too. The functions in `pictured` link to their pages."""
    hottest = every[every["sampled_s"] > 0].nlargest(len(most), "sampled_s")
    tables = _functions(study, most, pictured)
    for one in _functions(study, hottest, pictured):
        which = "changed frames" if study.frames_changed else "frames"
        tables.append(replace(one, name="functions-by-time", title=f"The {which} that run longest"))
    return [Choice("Rank by", tables)] if tables else []


def _functions(
    study: Study, chosen: pd.DataFrame, pictured: Container[tuple[str, str]]
) -> list[Table]:
    programs, timed = "programs" in chosen, chosen["sampled_s"].notna().any()
    changed = study.frames_changed
    if not (columns := [column for column in FRAME_COLUMNS if chosen[column].notna().any()]):
        return []
    sides = ("", "_before") if changed else ("",)
    if all(chosen[f"frame_words{side}"].equals(chosen[f"root_slots{side}"]) for side in sides):
        columns = [column for column in columns if column != "frame_words"]
    names = records(
        chosen, ["program", "variant", "function", "source_name", "file", "line", "sampled_s"]
    )
    after = records(chosen, columns)
    before = records(chosen, [f"{c}_before" for c in columns]) if changed else after
    rows = []
    sharing = chosen["programs" if programs else "program"]
    for (program, variant, symbol, name, file, line, seconds), old, new, users in zip(
        names, before, after, sharing, strict=True
    ):
        link = study.function_folder(program, symbol) if (program, symbol) in pictured else ""
        values = (name or symbol, symbol, location(file, line))
        row = [Cell(name or symbol, values, link, location(Path(file).name, line))]
        if programs:
            row.append(_programs_cell(study, users))
        if changed and len(study.others) > 1:
            row.append(table.text(study.label(variant)))
        row += map(_move, old, new) if changed else map(table.number, new)
        rows.append(row + [table.number(seconds, "sampled_s")] * int(timed))
    headings: Headings = [
        Heading("Function", "code", ("function", "symbol", "source")),
        *(["Program"] if programs else []),
        *(["Variant"] if changed and len(study.others) > 1 else []),
        *(_frame_heading(study, column) for column in columns),
        *metric_headings(study, ["sampled_s"] * int(timed)),
    ]
    title, note = "Functions whose frames changed most", ""
    if not changed:
        title = f"The largest frames of {study.label(study.baseline)}"
        note = "No function that another variant also has differs there. " if study.others else ""
    if any(row[0].link for row in rows):
        note += "A linked name opens its slots and its code."
    return [Table("functions", title, headings, rows, note)]


def _programs_cell(study: Study, programs: Sequence[str]) -> Cell:
    if len(programs) == 1:
        return program_cell(study, programs[0])
    names = ", ".join(map(study.label, programs))
    return Cell(wording.count(len(programs), "program"), (names,), aside=names)


def _frame_heading(study: Study, column: str) -> Heading:
    parts = ("change", "before", "after") if study.frames_changed else ()
    title = wording.sentence_case(study.metric_label(column))
    return Heading(title, "number", tuple(f"{column}_{part}" for part in parts))


def _move(old: float, new: float) -> Cell:
    shown = [wording.quantity(value, "") for value in (old, new)]
    return Cell(" → ".join(dict.fromkeys(shown)), (new - old, old, new))


def location(file: str, line: float) -> str:
    return file if math.isnan(line) or not file else f"{file}:{line:.0f}"


def failures(study: Study, rows: pd.DataFrame, results_dir: Path) -> Iterator[Failure]:
    """One block for all the variants of a program that failed alike."""
    struck: dict[tuple[str, ...], list[str]] = {}
    for variant, *alike in records(rows, ["variant", "program", "status", "message", "log"]):
        struck.setdefault(tuple(alike), []).append(study.label(variant))
    for (program, status, message, log), variants in struck.items():
        path = stored_file(results_dir, log)
        text = _ends(path) if path else ""
        yield Failure(
            where=f"{study.label(study.name)} · {study.label(program)}",
            variants=variants,
            link=study.program_folder(program),
            status=status,
            message="" if " ".join(text.split()).startswith(message) else message,
            log=text,
            log_file=log_name(log) if path else "",
        )


def log_name(log: str) -> str:
    return f"{schema.LOGS_DIR}/{slug(log)}.txt"


def _ends(log: Path) -> str:
    with log.open("rb") as file:
        content = file.read(2 * _LOG_END)
        if (size := log.stat().st_size) > len(content):
            file.seek(size - _LOG_END)
            gap = f"\n[{size - 2 * _LOG_END:,} bytes left out]\n"
            content = content[:_LOG_END] + gap.encode() + file.read()
    return content.decode(errors="replace")
