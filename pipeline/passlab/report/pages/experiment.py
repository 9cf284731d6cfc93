"""An experiment's page: its answer, its plots, and every metric of every program."""

import math
from collections.abc import Container

from passlab.model import schema
from passlab.report import headline, table
from passlab.report.blocks import Answer, Block, Choice, Notice, Page, Section
from passlab.report.pages import common, factors
from passlab.report.plots import forest, frames, times
from passlab.report.study import JULIA, TIME, Study, records
from passlab.report.table import Cell, Heading, Table
from passlab.report.wording import Effect, change, count, sentence_case

_MOST_FOREST_ROWS = 64
_MOST_FUNCTIONS = 15

_SIZES, _FRAMES, _COMPILER = "Code and data", "Frames", "Compile time and memory"

# Each group of columns starts at one of these, and runs to the next in the schema's order.
_GROUPS = {
    TIME: "Time and memory",
    "gc_s": "Collector",
    "text_bytes": _SIZES,
    "root_slots": _FRAMES,
    "min_heap_bytes": "Collector",
    "frontend_s": _COMPILER,
}


def page(study: Study, pictured: Container[tuple[str, str]]) -> Page:
    changed = common.functions(
        study, study.distinct_changes.head(_MOST_FUNCTIONS), pictured, programs=True
    )
    ratios = [
        forest.of_metric(study, m, f"ratios-{m}", _MOST_FOREST_ROWS) for m in study.main_metrics
    ]
    causes = [
        frames.distribution(study, "root_slots"),
        frames.distribution(study, "stack_bytes"),
        frames.slots_against_time(study),
    ]
    summaries = [*common.summary(study, exact=False), *common.summary(study, exact=True)]
    collector = [times.mutator_and_gc(study), times.pauses(study)]
    sections = [
        Section(
            "", [Answer(headline.headlines(study), headline.notes(study)), *_failure_notice(study)]
        ),
        Section("Ratios", common.gallery([*frames.against_julia(study), *ratios])),
        Section("Each axis", factors.blocks(study), factors.NOTE),
        Section("Heap size", common.gallery(times.heap_curves(study))),
        Section("By program", _by_program(study)),
        Section(
            "Every metric",
            common.beside(study, *summaries),
            f"Geometric means over programs, against {study.label(study.baseline)}.",
        ),
        Section("Frames", [*changed, *common.gallery(causes), *_beside_julia(study)]),
        Section("Collector", common.gallery(collector)),
        Section(
            "Compiler", common.beside(study, times.compile_time(study), *_totals(study, _COMPILER))
        ),
        Section("Totals", common.beside(study, *_totals(study, _SIZES), *_totals(study, _FRAMES))),
        Section("Values", _values(study), "Medians of the runs, and the figures of each build."),
        Section("Variants", [_variants(study)]),
    ]
    return Page(study.folder, "experiment", study.label(study.name), sections, [common.HOME])


def _failure_notice(study: Study) -> list[Block]:
    if study.failures.empty:
        return []
    return [
        Notice(
            f"{count(len(study.failures), 'build')} failed",
            ["The overview and each program's page have the logs."],
        )
    ]


def _program(study: Study, program: str) -> Cell:
    link = "" if program == schema.GEOMEAN else study.program_folder(program)
    return table.text(study.label(program), link)


def _by_program(study: Study) -> list[Block]:
    metrics = dict.fromkeys([*study.main_metrics, *study.metrics])
    tables = [_effects(study, metric) for metric in metrics]
    return [Choice("Metric", [*tables, _statuses(study)])]


def _effects(study: Study, metric: str) -> Table:
    def row(effect: Effect) -> list[Cell]:
        is_mean = effect.program == schema.GEOMEAN
        left_out = f"without {effect.missing}" if effect.missing else ""
        changed = "changed" if effect.program in study.changed_programs else ""
        values = [math.nan] * 2 if is_mean else [effect.baseline_value, effect.value]
        return [
            _program(study, effect.program)._replace(aside=left_out or changed),
            table.text(study.label(effect.variant)),
            table.effect(effect)._replace(aside=f"{effect.interval} {effect.basis}".strip()),
            *(table.number(value, metric) for value in values),
        ]

    headings = [
        Heading("Program"),
        Heading("Variant"),
        Heading("Change", "effect", table.EFFECT_FIELDS),
        Heading("Baseline", "number", (f"baseline {metric}",)),
        Heading("Value", "number", (metric,)),
    ]
    rows = [row(effect) for variant in study.others for effect in study.by_program(metric, variant)]
    means = [study.overall(metric, variant) for variant in [*study.others, schema.CONTROL]]
    footer = [
        row(e) for e in means if e and (e.program == schema.GEOMEAN or e.variant == schema.CONTROL)
    ]
    return Table(
        f"effects-{metric}",
        sentence_case(study.metric_label(metric)),
        headings,
        rows,
        footer=footer,
    )


def _statuses(study: Study) -> Table:
    builds = records(study.table("builds"), ["program", "variant", "status"])
    rows = [
        [_program(study, program), table.text(study.label(variant)), table.text(status)]
        for program, variant, status in builds
    ]
    return Table(
        "status", "Status", [Heading("Program"), Heading("Variant"), Heading("Status")], rows
    )


def _beside_julia(study: Study) -> list[Block]:
    """Every harvested function, with the frame words of each variant and the lower bound."""
    functions = study.table("functions")
    if JULIA not in study.variants or functions.empty:
        return []
    keys = ["program", "function"]
    wide = functions.pivot_table("frame_words", index=keys, columns="variant", aggfunc="sum")
    variants = [variant for variant in study.variants if variant in wide]
    facts = functions.groupby(keys).agg(name=("source_name", "first"), bound=("lower_bound", "min"))
    wide = wide.join(facts).reset_index().sort_values(variants[:1], ascending=False)
    rows = [
        [table.text(name or symbol), *map(table.number, words)]
        for name, symbol, *words in records(wide, ["name", "function", *variants, "bound"])
    ]
    numbers = [Heading(title, "number") for title in (*map(study.label, variants), "Lower bound")]
    return [
        Table(
            "frame-words",
            "Frame words of every function",
            [Heading("Function", "code"), *numbers],
            rows,
        )
    ]


def _totals(study: Study, title: str) -> list[Table]:
    """One group of the builds' columns, each over the programs that have it in every variant."""
    rows = []
    for column in _groups(study)[title]:
        values = study.shared_values(column)
        if values.empty:
            continue
        totals = values.max() if column.endswith(("rss_bytes", "heap_bytes")) else values.sum()
        base, *others = (totals.get(variant, math.nan) for variant in study.variants)
        cells = [
            table.number(total, column)._replace(
                aside=change(total / base) if base > 0 and total != base and total >= 0 else ""
            )
            for total in others
        ]
        some = "" if len(values) == len(study.programs) else count(len(values), "program")
        label = table.text(study.metric_label(column))._replace(aside=some)
        rows.append([label, table.number(base, column), *cells])
    headings = [Heading("Metric"), *(Heading(study.label(v), "number") for v in study.variants)]
    note = "Sums over programs" + ("; for memory, the largest." if title == _COMPILER else ".")
    return (
        [Table(f"totals-{title.split()[0].lower()}", title, headings, rows, note)] if rows else []
    )


def _groups(study: Study) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    title = _GROUPS[TIME]
    for column in (*schema.TABLES["samples"], *schema.TABLES["builds"]):
        title = _GROUPS.get(column.name, title)
        groups.setdefault(title, []).append(column.name)
    return groups | {"Reported by the programs": list(study.manifest.get("extra_metrics", {}))}


def _values(study: Study) -> list[Block]:
    values = study.values.reset_index()
    tables = []
    for title, names in _groups(study).items():
        if columns := [name for name in dict.fromkeys(names) if name in study.values]:
            rows = [
                [
                    _program(study, program),
                    table.text(study.label(variant)),
                    *map(table.number, numbers, columns),
                ]
                for program, variant, *numbers in records(values, ["program", "variant", *columns])
            ]
            headings = [
                Heading(sentence_case(study.metric_label(c)), "number", (c,)) for c in columns
            ]
            tables.append(
                Table(
                    f"values-{columns[0]}",
                    title,
                    [Heading("Program"), Heading("Variant"), *headings],
                    rows,
                )
            )
    return [Choice("Group", tables)] if tables else []


def _variants(study: Study) -> Table:
    base = study.settings[study.baseline]
    rows = [
        [
            table.text(study.label(variant))._replace(
                aside="baseline" if variant == study.baseline else ""
            ),
            *(table.text(settings.get(axis, "")) for axis in study.vary),
        ]
        for variant, settings in study.settings.items()
    ]
    fixed = ", ".join(f"{axis}={value}" for axis, value in base.items() if axis not in study.vary)
    headings = [Heading("Variant"), *map(Heading, study.vary)]
    return Table("variants", "Settings", headings, rows, fixed and f"Fixed: {fixed}.")
