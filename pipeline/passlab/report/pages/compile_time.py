"""The stages that were timed repeatedly: their effects, and how each was judged."""

from passlab.model.effect import Effect
from passlab.report import table
from passlab.report.blocks import Block
from passlab.report.pages import common
from passlab.report.plots import forest
from passlab.report.study import Study, distance
from passlab.report.table import Cell, Heading, Headings, Table

NOTE = (
    "The stages that differ were done again, past the cache. In turns on one core their time is "
    "CPU time, which sharing the core raises a little; alone its sleep counts too."
)
_MOST_PLOTS, _MOST_FOREST_ROWS = 4, 32


def blocks(study: Study) -> list[Block]:
    def movement(metric: str) -> float:
        return max(distance(study.overall(metric, variant)) for variant in study.others)

    times = [metric for metric in study.rebuilt if study.figures[metric].unit == "seconds"]
    most = sorted(times, key=movement, reverse=True)[:_MOST_PLOTS]
    plots = [forest.of_metric(study, m, f"ratios-{m}", _MOST_FOREST_ROWS) for m in most]
    rows = [
        _row(study, effect)
        for metric in study.rebuilt
        for variant in study.others
        for effect in study.by_program(metric, variant)
    ]
    values = [Heading(title, "number", (title.lower(),)) for title in ("Baseline", "Value")]
    headings: Headings = ["Metric", "Program", "Variant", table.CHANGE, *values]
    headings += [*table.numbers("Rounds"), "Judged by"]
    return [*common.gallery(plots), Table("rebuilds", "Stages", headings, rows)] if rows else []


def _row(study: Study, effect: Effect) -> list[Cell]:
    return [
        table.text(study.metric_label(effect.metric)),
        common.program_cell(study, effect.program),
        table.text(study.label(effect.variant)),
        table.effect(effect),
        *(
            table.number(value, effect.metric)
            for value in (effect.baseline_value, effect.implied_value)
        ),
        table.number(effect.samples),
        table.text(effect.judged_by, aside=effect.why_alone),
    ]
