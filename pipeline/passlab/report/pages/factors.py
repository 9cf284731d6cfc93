"""The part of an experiment's page that tells several varying axes apart."""

from passlab.analysis import contrasts
from passlab.model import schema
from passlab.report import table
from passlab.report.blocks import Block, Gallery, Plot
from passlab.report.plots import forest
from passlab.report.study import Study
from passlab.report.table import Heading, Table
from passlab.report.wording import Effect, sentence_case

NOTE = (
    "An axis's effect is averaged over the other axes' values. An interaction, marked ×, is how "
    "much the two changes together do beyond the product of each alone."
)


def blocks(study: Study) -> list[Block]:
    if len(study.vary) < 2:
        return []
    metrics = [metric for metric in study.main_metrics if metric in schema.metrics(study.manifest)]
    found = {metric: effects for metric in metrics if (effects := contrasts.judged(study, metric))}
    if not found:
        return []
    rows = [
        [table.text(effect.variant), table.text(study.metric_label(metric)), table.effect(effect)]
        for metric, effects in found.items()
        for effect in effects
    ]
    headings = [
        Heading("Term"),
        Heading("Metric"),
        Heading("Change", "effect", table.EFFECT_FIELDS),
    ]
    plots = [_plot(study, metric, effects) for metric, effects in found.items()]
    return [Gallery(plots), Table("axes", "Effects and interactions", headings, rows)]


def _plot(study: Study, metric: str, effects: list[Effect]) -> Plot:
    """Terms are grouped under their axes' names, so that a row needs only the values."""
    rows, above = [], ""
    for effect in effects:
        axes, _, values = zip(
            *(part.partition("=") for part in effect.variant.split(" × ")), strict=True
        )
        if (heading := " × ".join(axes)) != above:
            rows.append(forest.Row(above := heading))
        rows.append(forest.Row(" × ".join(values), effect))
    label = study.metric_label(metric)
    title, note = f"{sentence_case(label)}, by axis", "Geometric means over programs."
    return Plot(f"axes-{metric}", title, note, lambda: forest.draw(rows, f"change in {label}"))
