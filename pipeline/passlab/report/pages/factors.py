"""The part of an experiment's page that tells several varying axes apart."""

from passlab.analysis import contrasts
from passlab.model.effect import Effect
from passlab.report import table
from passlab.report.blocks import Block, Gallery, Plot
from passlab.report.plots import forest
from passlab.report.study import Study
from passlab.report.table import Headings, Table
from passlab.report.wording import sentence_case

NOTE = (
    "An axis's effect is averaged over the other axes' values. An interaction, marked ×, is how "
    "much the two changes together do beyond the product of each alone."
)


def blocks(study: Study) -> list[Block]:
    if len(study.vary) < 2:
        return []
    metrics = [metric for metric in study.main_metrics if metric in study.figures]
    found = {m: e for m in metrics if (e := contrasts.judged(study.results, study.name, m))}
    if not found:
        return []
    rows = [
        [table.text(effect.variant), table.text(study.metric_label(metric)), table.effect(effect)]
        for metric, effects in found.items()
        for effect in effects
    ]
    headings: Headings = ["Term", "Metric", table.CHANGE]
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
