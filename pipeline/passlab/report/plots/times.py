"""Plots of where time goes: in the collector, in its pauses, in the compiler, and run by run."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from passlab.model import schema
from passlab.model.metrics import ROWS, TIME
from passlab.report import wording
from passlab.report.blocks import Plot
from passlab.report.plots import canvas
from passlab.report.plots.frames import shown_note
from passlab.report.study import Study

_MOST_ROWS = 30
_PAUSES = {row.name: row.label.removesuffix(" pause") for row in ROWS if row.plot == "pauses"}


def _grouped(study: Study, values: pd.DataFrame) -> tuple[list[tuple[str, list[float]]], str]:
    """Rows for each program under its name, or if those are too many, medians over programs."""
    if len(values) + values.index.get_level_values("program").nunique() > _MOST_ROWS:
        wide = values.unstack("variant").dropna()
        medians = pd.DataFrame(wide).median().to_dict()
        rows = [
            (study.label(variant), [medians[column, variant] for column in values.columns])
            for variant in study.variants
            if len(wide) and (values.columns[0], variant) in wide
        ]
        return rows, f" The median of {wording.count(len(wide), 'program')}."
    rows = []
    for program in study.programs:
        found = [variant for variant in study.variants if (program, variant) in values.index]
        rows += [(study.label(program), [])] if found else []
        rows += [(study.label(v), values.loc[[(program, v)]].iloc[0].tolist()) for v in found]
    return rows, ""


def _headed(
    study: Study,
    rows: list[tuple[str, list[float]]],
    legend: Sequence[canvas.Entry],
    right: float = 0.25,
) -> tuple[Figure, Axes, "np.typing.NDArray[np.float64]"]:
    """Axes for grouped rows, and the places and each of the values of those that are no heading."""
    figure, axes = canvas.rows(
        [label for label, _ in rows],
        right=right,
        step=0.195,
        legend=legend,
        headings={y for y, (_, values) in enumerate(rows) if not values},
        pages=study.program_folders,
    )
    return figure, axes, np.array([(y, *values) for y, (_, values) in enumerate(rows) if values]).T


def mutator_and_gc(study: Study) -> Plot | None:
    rows, scope = _grouped(study, study.values.reindex(columns=[TIME, "gc_s"]).dropna())
    if not rows:
        return None

    def draw() -> Figure:
        mutator: canvas.Look = {"facecolor": canvas.SERIES[1], "linewidth": 0}
        gc: canvas.Look = {**mutator, "facecolor": canvas.SERIES[2], "hatch": "////"}
        gc["edgecolor"] = canvas.PAPER
        legend = [("mutator", Patch(**mutator)), ("GC", Patch(**gc))]
        figure, axes, (ys, totals, pauses) = _headed(study, rows, legend, right=0.7)
        axes.barh(ys, totals - pauses, 0.66, **mutator)
        axes.barh(ys, pauses, 0.66, left=totals - pauses, **gc)
        for y, share in zip(ys, pauses / totals, strict=True):
            canvas.margin_text(axes, y, f"{share:.0%} GC", right=True, color=canvas.MUTED)
        canvas.ticks(axes.xaxis, wording.seconds)
        axes.set_xlabel("run time")
        return figure

    return Plot("mutator-and-gc", "Mutator and GC time", f"Medians of the runs.{scope}", draw)


def pauses(study: Study) -> Plot | None:
    values = study.values.reindex(columns=list(_PAUSES))
    rows, scope = _grouped(study, values[(values > 0).all(axis="columns")])
    if not rows:
        return None

    def draw() -> Figure:
        looks: list[canvas.Look] = [
            {"color": canvas.SERIES[1], "marker": "o"},
            {"color": canvas.SERIES[2], "marker": "D", "markerfacecolor": canvas.PAPER},
            {"color": canvas.INK, "marker": "|", "markersize": 8, "markeredgewidth": 1.4},
        ]
        legend = list(map(canvas.entry, _PAUSES.values(), looks))
        figure, axes, (ys, *quantiles) = _headed(study, rows, legend)
        axes.hlines(ys, quantiles[0], quantiles[-1], color=canvas.MUTED, linewidth=0.8)
        for lengths, look in zip(quantiles, looks, strict=True):
            axes.plot(lengths, ys, linestyle="none", **look)
        canvas.log_axis(axes, np.concatenate(quantiles), "x", wording.seconds)
        axes.set_xlabel("length of a pause")
        return figure

    note = f"Each run's quantiles, as medians of the runs that collected.{scope}"
    return Plot("pauses", "Pauses", note, draw)


def compile_time(study: Study) -> Plot | None:
    means = {stage: study.shared_values(f"{stage}_s").mean() for stage in schema.STAGES}
    means = {stage: mean for stage, mean in means.items() if len(mean) and mean.max() > 0}
    if not means:
        return None
    variants = study.notable(6)

    def draw() -> Figure:
        keyed = zip(variants, canvas.key(list(map(study.label, variants))), strict=True)
        legend = [entry for variant, entry in keyed if any(variant in m for m in means.values())]
        figure, axes = canvas.rows(list(means), legend=legend)
        for index, variant in enumerate(variants):
            ys = np.arange(len(means)) + 0.5 * ((index + 0.5) / len(variants) - 0.5)
            times = [mean.get(variant, np.nan) for mean in means.values()]
            axes.plot(times, ys, linestyle="none", clip_on=False, **canvas.series(index))
        axes.set_xlim(left=0)
        canvas.ticks(axes.xaxis, wording.seconds)
        axes.set_xlabel("mean time for a program")
        return figure

    note = "One sample, taken beside other builds, so small differences mean nothing."
    return Plot("compile-time", "Compile time by stage", note + shown_note(study, variants), draw)


def heap_curves(study: Study) -> list[Plot]:
    """A line for each program, or if there are many or other axes vary too, for each setting."""
    if "heap" not in study.vary:
        return []
    points = study.values.reset_index()
    heaps = {variant: settings.get("heap") for variant, settings in study.settings.items()}
    points["multiple"] = pd.to_numeric(points["variant"].map(heaps), errors="coerce")
    rest = [axis for axis in study.vary if axis != "heap"]
    if rest or len(study.programs) > 8:
        names = {
            variant: ", ".join(f"{axis}={settings.get(axis)}" for axis in rest) or "all programs"
            for variant, settings in study.settings.items()
        }
        points["line"], scope = points["variant"].map(names), " Geometric means over programs."
    else:
        points["line"], scope = points["program"].map(study.label), ""
    points = points.dropna(subset="multiple")
    columns = [column for column in (TIME, "gc_s", *_PAUSES) if column in points]
    return [plot for column in columns if (plot := _heap_curve(study, points, column, scope))]


def _heap_curve(study: Study, points: pd.DataFrame, column: str, scope: str) -> Plot | None:
    """Every point of a mean covers all programs, so a heap that one does not fit in has none."""
    lines, programs = {}, points.loc[points[column] > 0, "program"].unique()
    for name, line in points[points[column] > 0].groupby("line", sort=False):
        wide = line.pivot_table(column, index="program", columns="multiple")
        wide = wide.reindex(line["program"].unique() if scope == "" else programs).dropna(
            axis="columns"
        )
        if wide.size:
            lines[str(name)] = wide.map(np.log).mean().map(np.exp)
    if not lines:
        return None
    label = study.metric_label(column)

    def draw() -> Figure:
        figure, axes = canvas.plane(1.8, left=0.88, legend=canvas.key(list(lines), "solid"))
        for index, line in enumerate(lines.values()):
            axes.plot(line.index, line.to_numpy(), **canvas.series(index))
        axes.set_xscale("log")
        canvas.ticks(axes.xaxis, "{:g}×".format, sorted(set(points["multiple"])))
        times = np.concatenate([line.to_numpy() for line in lines.values()])
        canvas.log_axis(axes, times, "y", wording.seconds)
        axes.grid()
        axes.set(xlabel="heap, as a multiple of the baseline's smallest", ylabel=label)
        return figure

    title = f"{wording.sentence_case(label)} against heap size"
    return Plot(f"heap-{column}", title, f"Medians of the runs.{scope}", draw)


def run_order(study: Study, samples: pd.DataFrame) -> Plot | None:
    samples = samples[["variant", "order", TIME]].dropna()
    if samples.empty:
        return None
    present = set(samples["variant"])
    named = [variant for variant in study.notable(5) if variant in present]

    def draw() -> Figure:
        legend = canvas.key(list(map(study.label, named)))
        groups = [(samples["variant"] == v, canvas.series(index)) for index, v in enumerate(named)]
        is_control = samples["variant"] == schema.CONTROL
        extras = (
            ("control", is_control, canvas.series(0) | {"markerfacecolor": "none"}),
            (
                "others",
                ~is_control & ~samples["variant"].isin(named),
                {"color": canvas.MUTED, "marker": "|", "alpha": 0.4},
            ),
        )
        for name, chosen, look in extras:
            if chosen.any():
                legend.append(canvas.entry(name, look))
                groups.insert(0, (chosen, look))
        figure, axes = canvas.plane(2.1, left=0.88, legend=legend)
        x, y = (samples[column].to_numpy("float64") for column in ("order", TIME))
        for chosen, look in groups:
            axes.plot(x[chosen], y[chosen], linestyle="none", markersize=3.6, **look)
        canvas.ticks(axes.xaxis, "{:g}".format)
        canvas.ticks(axes.yaxis, wording.seconds)
        axes.grid(axis="y")
        axes.set(xlabel="run, in the order measured", ylabel=study.metric_label(TIME))
        return figure

    note = "A slope or step that all variants share is the machine drifting, and cancels out."
    return Plot("samples", "Every sample, in run order", note, draw)
