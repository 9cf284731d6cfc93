"""An experiment's page: its answer, its plots, and every metric of every program."""

import math
from collections.abc import Container
from dataclasses import replace

from passlab.model import schema
from passlab.model.effect import Effect
from passlab.model.metrics import COMPILER, FRAMES, SIZES
from passlab.report import headline, table
from passlab.report.blocks import Answer, Block, Choice, Notice, Page, Section
from passlab.report.pages import common, compile_time, factors, method
from passlab.report.pages.collector import Collector
from passlab.report.plots import forest, frames, times
from passlab.report.study import JULIA, Study, records
from passlab.report.table import Cell, Heading, Headings, Table
from passlab.report.wording import change, count, sentence_case

_MOST_FOREST_ROWS = 64
_MOST_FUNCTIONS, _MOST_PASSES = 15, 20


def page(study: Study, pictured: Container[tuple[str, str]]) -> Page:
    every = study.distinct_changes
    changed = common.frames(study, every.head(_MOST_FUNCTIONS), every, pictured)
    ratios = [
        forest.of_metric(study, m, f"ratios-{m}", _MOST_FOREST_ROWS) for m in study.main_metrics
    ]
    causes = [
        *(frames.distribution(study, name) for name, row in study.figures.items() if row.bins),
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
        Section("Method", method.blocks(study), method.NOTE),
        Section("Frames", [*changed, *common.gallery(causes), *_beside_julia(study)]),
        Section("Collector", [*Collector(study).blocks(), *common.gallery(collector)]),
        Section("Compile time", compile_time.blocks(study), compile_time.NOTE),
        Section(
            "Compiler",
            common.beside(study, times.compile_time(study), *_totals(study, COMPILER))
            + _passes(study),
            "One sample of each stage, taken beside other builds: it shows where the time goes, "
            "and cannot compare variants. For that, set compile_time under sampling.",
        ),
        Section("Totals", common.beside(study, *_totals(study, SIZES), *_totals(study, FRAMES))),
        Section("Values", _values(study), "Medians of the runs, and the figures of each build."),
        Section("Variants", [_variants(study)]),
    ]
    return Page(study.folder, "experiment", study.label(study.name), sections, [common.HOME])


def _failure_notice(study: Study) -> list[Block]:
    title = f"{count(len(study.failures), 'build')} failed"
    where = "The overview and each program's page have the logs."
    return [Notice(title, [where])] if len(study.failures) else []


def _by_program(study: Study) -> list[Block]:
    metrics = dict.fromkeys([*study.main_metrics, *study.metrics])
    tables = [_effects(study, metric) for metric in metrics]
    rows = common.statuses(study, study.table("builds"))
    tables.append(Table("status", "Status", ["Program", "Variant", "Status"], rows))
    return [Choice("Metric", tables)]


def _effects(study: Study, metric: str) -> Table:
    def row(effect: Effect) -> list[Cell]:
        left_out = f"without {effect.missing}" if effect.missing else ""
        changed = "changed" if effect.program in study.changed_programs else ""
        # The program's cell already says what a mean leaves out.
        shown = replace(effect, missing="")
        return [
            common.program_cell(study, effect.program, left_out or changed),
            table.text(study.label(effect.variant)),
            table.effect(shown),
            *(
                table.number(value, metric)
                for value in (effect.baseline_value, effect.implied_value)
            ),
        ]

    before, after = (f"baseline {metric}",), (metric,)
    values = Heading("Baseline", "number", before), Heading("Value", "number", after)
    headings: Headings = ["Program", "Variant", table.CHANGE, *values]
    rows = [row(effect) for variant in study.others for effect in study.by_program(metric, variant)]
    means = [study.overall(metric, variant) for variant in [*study.others, schema.CONTROL]]
    footer = [row(e) for e in means if e and (e.is_mean or e.variant == schema.CONTROL)]
    title = sentence_case(study.metric_label(metric))
    is_noisy = any(not e.exact for v in study.others for e in study.by_program(metric, v))
    note = "The value is the baseline's median with the change applied." * is_noisy
    return Table(f"effects-{metric}", title, headings, rows, note, footer)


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
    numbers = table.numbers(*map(study.label, variants), "Lower bound")
    headings: Headings = [Heading("Function", "code"), *numbers]
    return [Table("frame-words", "Frame words of every function", headings, rows)]


def _totals(study: Study, title: str) -> list[Table]:
    """One group of the builds' columns, each over the programs that have it in every variant."""
    rows = []
    for column in _group(study, title):
        values = study.shared_values(column)
        if values.empty:
            continue
        totals = values.max() if study.figures[column].unit == "memory" else values.sum()
        base, *others = (totals.get(variant, math.nan) for variant in study.variants)
        compares = title != COMPILER and base > 0
        cells = [
            table.number(total, column)._replace(
                aside=change(total / base) if compares and total != base and total >= 0 else ""
            )
            for total in others
        ]
        some = "" if len(values) == len(study.programs) else count(len(values), "program")
        label = table.text(study.metric_label(column), aside=some)
        rows.append([label, table.number(base, column), *cells])
    headings: Headings = ["Metric", *table.numbers(*map(study.label, study.variants))]
    note = "Sums over programs" + ("; for memory, the largest." if title == COMPILER else ".")
    name = f"totals-{title.split()[0].lower()}"
    return [Table(name, title, headings, rows, note)] if rows else []


def _passes(study: Study) -> list[Block]:
    """Over the programs whose every variant has them."""
    times = study.table("passes")
    variants = [variant for variant in study.variants if variant in set(times["variant"])]
    times = times[times.groupby("program")["variant"].transform("nunique") == len(variants)]
    if times.empty:
        return []
    wide = times.groupby(["llvm_pass", "variant"])["llvm_pass_s"].sum().unstack(fill_value=0)
    rows = [
        [table.text(name), *(table.number(wide[v][name], "llvm_pass_s") for v in variants)]
        for name in wide.max(axis="columns").nlargest(_MOST_PASSES).index
    ]
    headings: Headings = [Heading("Pass", "code"), *table.numbers(*map(study.label, variants))]
    note = "Sums over programs of one sample. All passes are in passes.csv."
    return [Table("passes", "The optimiser's costliest passes", headings, rows, note)]


def _group(study: Study, title: str) -> list[str]:
    return [n for n, row in study.figures.items() if row.group == title and n in study.values]


def _values(study: Study) -> list[Block]:
    values = study.values.reset_index()
    tables = []
    for title in dict.fromkeys(row.group for row in study.figures.values()):
        if columns := _group(study, title):
            rows = [
                [
                    common.program_cell(study, program),
                    table.text(study.label(variant)),
                    *map(table.number, numbers, columns),
                ]
                for program, variant, *numbers in records(values, ["program", "variant", *columns])
            ]
            headings: Headings = ["Program", "Variant", *common.metric_headings(study, columns)]
            tables.append(Table(f"values-{columns[0]}", title, headings, rows))
    return [Choice("Group", tables)] if tables else []


def _variants(study: Study) -> Table:
    """The sides of a comparison may differ in an axis that no experiment varies."""
    base, ours = study.settings[study.baseline], list(filter(None, study.settings.values()))
    differ = [axis for axis in base if any(one.get(axis) != base[axis] for one in ours)]
    axes = list(dict.fromkeys([*study.vary, *differ]))
    rows = [
        [
            table.text(study.label(variant), aside="baseline" * (variant == study.baseline)),
            *(table.text(settings.get(axis, "")) for axis in axes),
        ]
        for variant, settings in study.settings.items()
    ]
    fixed = ", ".join(f"{axis}={value}" for axis, value in base.items() if axis not in axes)
    return Table("variants", "Settings", ["Variant", *axes], rows, fixed and f"Fixed: {fixed}.")
