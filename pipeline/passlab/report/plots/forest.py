"""Forest plots: ratios with their intervals. Each verdict has a shape as well as a colour."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from passlab.model import schema
from passlab.model.effect import Effect
from passlab.report.blocks import Plot
from passlab.report.plots import canvas
from passlab.report.study import Study
from passlab.report.wording import sentence_case, short, stated

_MARKS: dict[str, canvas.Look] = {
    "better": {"color": canvas.BETTER, "marker": "v", "markersize": 5.5},
    "worse": {"color": canvas.WORSE, "marker": "^", "markersize": 5.5},
    "same": {"color": canvas.MUTED, "marker": "s", "markersize": 4.2},
    "unsure": {"color": canvas.UNSURE, "marker": "o", "markerfacecolor": canvas.PAPER},
}
_DASHED = (0, (2.2, 1.6))


@dataclass(frozen=True)
class Row:
    label: str
    effect: Effect | None = None  # without one, the label heads the rows below
    strong: bool = False
    behind: Sequence[tuple[str, Effect]] = ()  # programs, shown as faint ticks


def of_metric(study: Study, metric: str, name: str, most_rows: int) -> Plot | None:
    """Every program if that fits in `most_rows`, or else a row for each variant."""
    rows = _by_program(study, metric)
    if not any(row.effect and row.effect.ratio > 0 for row in rows):
        return None
    note = f"Against {study.label(study.baseline)}."
    if len(rows) > most_rows:
        rows = _by_variant(study, metric)
        note += " Geometric means, with a faint tick for each program."
    if (control := study.overall(metric, schema.CONTROL)) and not control.exact:
        rows.append(Row("control", control))
    if any(row.effect and row.effect.slow_runs for row in rows):
        note += " A row marked * counts slow runs."
    label = study.metric_label(metric)
    axis, pages = f"change in {label}", study.program_folders
    return Plot(name, sentence_case(label), note, lambda: draw(rows, axis, pages))


def _by_program(study: Study, metric: str) -> list[Row]:
    rows = []
    for variant in study.others:
        effects = study.by_program(metric, variant)
        if effects:
            rows.append(Row(study.label(variant)))
        rows += [Row(study.label(effect.program), effect) for effect in effects]
        if len(effects) > 1 and (mean := study.overall(metric, variant)):
            rows.append(Row("geometric mean", mean, strong=True))
    return rows


def _by_variant(study: Study, metric: str) -> list[Row]:
    return [
        Row(
            study.label(variant),
            mean,
            behind=[
                (study.label(e.program), e)
                for e in study.by_program(metric, variant)
                if e.ratio > 0
            ],
        )
        for variant in study.others
        if (mean := study.overall(metric, variant))
    ]


def draw(rows: Sequence[Row], axis_label: str, pages: Mapping[str, str] = {}) -> Figure:
    effects = [row.effect for row in rows if row.effect]
    verdicts = {effect.verdict for effect in effects}
    figure, axes = canvas.rows(
        [row.label for row in rows],
        headings={y for y, row in enumerate(rows) if not row.effect},
        pages=pages,
        right=canvas.text_width([_text(effect) for effect in effects]) * 0.8 + 0.06,
        legend=[
            canvas.entry(verdict, look) for verdict, look in _MARKS.items() if verdict in verdicts
        ],
    )
    ends = [end for effect in effects for end in (effect.ratio, effect.low, effect.high)]
    canvas.ratio_axis(axes, ends + [e.ratio for row in rows for _, e in row.behind], most=5)
    axes.set_xlabel(short(axis_label, 44))
    for y, row in enumerate(rows):
        _annotate(axes, y, row, pages)
    for verdict in _MARKS:
        _mark(axes, verdict, rows)
    return figure


def _text(effect: Effect) -> str:
    return f"{stated(effect)}{' *' * effect.slow_runs}"


def _annotate(axes: Axes, y: int, row: Row, pages: Mapping[str, str]) -> None:
    if row.effect is None:
        return
    colour = canvas.INK if row.strong else canvas.MUTED
    canvas.margin_text(axes, y, _text(row.effect), right=True, color=colour, size=8.5)
    if row.strong:
        band = canvas.margin_span(axes)
        axes.axhspan(
            y - 0.48, y + 0.48, *band, color=canvas.RULE, alpha=0.45, lw=0, clip_on=False, zorder=0
        )
    if row.behind:
        ratios = [effect.ratio for _, effect in row.behind]
        (ticks,) = axes.plot(ratios, [y] * len(ratios), "|", color=canvas.MUTED, alpha=0.3, ms=7)
        named = [(f"{name}: {stated(e)}", pages[name]) for name, e in row.behind]
        canvas.link_points(ticks, named)


def _mark(axes: Axes, verdict: str, rows: Sequence[Row]) -> None:
    placed = [(y, r.effect) for y, r in enumerate(rows) if r.effect and r.effect.verdict == verdict]
    style = _MARKS[verdict]
    if ranged := [(y, effect.low, effect.high) for y, effect in placed if effect.has_interval]:
        ys, lows, highs = zip(*ranged, strict=True)
        dashes: Any = [_DASHED] if verdict == "unsure" else "solid"
        axes.hlines(ys, lows, highs, color=style["color"], linestyles=dashes)
    if drawn := [(effect.ratio, y) for y, effect in placed if effect.ratio > 0]:
        axes.plot(*zip(*drawn, strict=True), linestyle="none", **style)
