"""Plots of frames: how their sizes are spread, what they cost, and what one of them holds."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from passlab.model.effect import Effect
from passlab.model.metrics import TIME
from passlab.report.blocks import Plot
from passlab.report.plots import canvas
from passlab.report.slots import Picture
from passlab.report.study import JULIA, Study
from passlab.report.wording import count, sentence_case, short


def shown_note(study: Study, shown: Sequence[str]) -> str:
    if len(shown) == len(study.variants):
        return ""
    return f" Shown: the baseline and the {len(shown) - 1} variants farthest from it."


def distribution(study: Study, column: str) -> Plot | None:
    functions = study.table("functions")[["program", "variant", column]].dropna()
    shared = study.shared_values(column).index
    functions = functions[functions["program"].isin(shared)]
    variants = study.notable(4)
    groups = {
        v: functions.loc[functions["variant"] == v, column].to_numpy("int64") for v in variants
    }
    groups = {variant: sizes for variant, sizes in groups.items() if len(sizes)}
    if not groups:
        return None
    ends, label = study.figures[column].bins, study.metric_label(column)

    def draw() -> Figure:
        looks: list[canvas.Look] = [
            {"facecolor": canvas.SERIES[i], "hatch": canvas.HATCHES[i], "edgecolor": canvas.PAPER}
            for i in map(variants.index, groups)
        ]
        legend = [
            (study.label(v), Patch(lw=0, **look)) for v, look in zip(groups, looks, strict=True)
        ]
        figure, axes = canvas.plane(1.7, legend=legend)
        width = 0.8 / len(groups)
        for index, sizes in enumerate(groups.values()):
            counts = np.bincount(np.searchsorted(ends, sizes), minlength=len(ends) + 1)
            x = np.arange(len(counts)) - 0.4 + width * (index + 0.5)
            axes.bar(x, counts / len(sizes), width, linewidth=0, **looks[index])
        axes.set_xticks(range(len(ends) + 1), _bin_names(ends))
        canvas.ticks(axes.yaxis, lambda share: f"{share:.0%}")
        axes.grid(axis="y")
        axes.set(xlabel=label, ylabel="share of functions")
        return figure

    note = "The functions of all programs together." + shown_note(study, variants)
    return Plot(f"distribution-{column}", f"{sentence_case(label)} in a function", note, draw)


def _bin_names(ends: Sequence[int]) -> list[str]:
    starts = (-1, *ends)
    names = [
        str(end) if end == start + 1 else f"≤{end}"
        for start, end in zip(starts, ends, strict=False)
    ]
    return [*names, f">{ends[-1]}"]


def slots_against_time(study: Study) -> Plot | None:
    variants = study.notable(6)
    points: dict[str, list[tuple[float, Effect]]] = {}
    for variant in variants[1:]:
        for time in study.by_program(TIME, variant):
            slots = study.effects.get(("root_slots", variant, time.program))
            if slots and slots.ratio > 0 and time.ratio > 0:
                points.setdefault(variant, []).append((slots.ratio, time))
    every = [point for group in points.values() for point in group]
    if all(slots == 1 for slots, _ in every):
        return None

    def draw() -> Figure:
        figure, axes = canvas.plane(legend=canvas.key(["", *map(study.label, points)])[1:])
        for index, group in enumerate(points.values(), start=1):
            x, style = [slots for slots, _ in group], canvas.series(index)
            lows, highs = [time.low for _, time in group], [time.high for _, time in group]
            axes.vlines(x, lows, highs, color=style["color"], linewidth=0.8, alpha=0.55)
            (dots,) = axes.plot(x, [time.ratio for _, time in group], linestyle="none", **style)
            named = [(study.label(t.program), study.program_folder(t.program)) for _, t in group]
            canvas.link_points(dots, named)
        canvas.ratio_axis(axes, [slots for slots, _ in every], "x", 6)
        canvas.ratio_axis(axes, [end for _, t in every for end in (t.low, t.ratio, t.high)], "y", 5)
        axes.grid()
        axes.set(xlabel="change in root slots", ylabel="change in run time")
        return figure

    note = (
        "A point for each program, with the interval of its time. It names and opens its program."
        + shown_note(study, variants)
    )
    return Plot("slots-against-time", "Do the slots cost time?", note, draw)


def against_julia(study: Study) -> list[Plot]:
    """Our frame for each function against Julia's, and against the lower bound."""
    if JULIA not in study.variants:
        return []
    keys = ["program", "function"]
    functions = study.table("functions")[[*keys, "variant", "frame_words", "lower_bound"]]
    theirs = functions.loc[functions["variant"] == JULIA, [*keys, "frame_words"]]
    plots = []
    for variant in [v for v in study.notable(3) if v != JULIA]:
        both = functions[functions["variant"] == variant].merge(
            theirs, on=keys, suffixes=("", "_julia")
        )
        for column, what in (
            ("frame_words_julia", "Julia's frame"),
            ("lower_bound", "the lower bound"),
        ):
            pairs = both[[column, "frame_words"]].dropna().to_numpy("int64")
            if len(pairs):
                plots.append(
                    _diagonal(f"{variant}-against-{column}", study.label(variant), what, pairs)
                )
    return plots


def _diagonal(name: str, ours: str, theirs: str, pairs: "np.typing.NDArray[np.int64]") -> Plot:
    def draw() -> Figure:
        figure, axes = canvas.plane(2.6)
        points, counts = np.unique(pairs, axis=0, return_counts=True)
        top = max(int(pairs.max()), 4) * 1.4
        axes.plot([0, top], [0, top], color=canvas.MUTED, linewidth=0.8)
        areas = 20 * np.sqrt(counts)
        axes.scatter(points[:, 0], points[:, 1], s=areas, color=canvas.SERIES[1], alpha=0.6, lw=0)
        axes.set_xscale("function", functions=(np.arcsinh, np.sinh))
        axes.set_yscale("function", functions=(np.arcsinh, np.sinh))
        axes.set(xlim=(-0.4, top), ylim=(-0.4, top))
        axes.set(
            xlabel=f"words in {theirs}", ylabel=f"words in {short(ours, canvas.LONGEST_LABEL)}"
        )
        for axis in (axes.xaxis, axes.yaxis):
            canvas.ticks(axis, "{:g}".format, [0, *canvas.log_ticks(1, top, 7)])
        axes.grid()
        return figure

    other, own = pairs.T
    smaller = count(int((own < other).sum()), "function")
    note = (
        f"Smaller in {smaller}, equal in {(own == other).sum():,} "
        f"and larger in {(own > other).sum():,}: {own.sum():,} words against {other.sum():,}. "
        "A larger dot holds more functions."
    )
    return Plot(name, f"{ours} against {theirs}", note, draw)


def slot_map(picture: Picture, name: str) -> Plot:
    """A function's slots against its safepoints, for papers. Pages draw it as a table."""

    def draw() -> Figure:
        points = enumerate(picture.safepoints, start=1)
        figure, axes = canvas.rows(
            [f"{number} {point.callee}" for number, point in points], right=0.1
        )
        shades = picture.shades()
        stays = [stay for stay in picture.stays() if stay.value]
        axes.bar(
            [stay.slot for stay in stays],
            [stay.length - 0.12 for stay in stays],
            width=0.9,
            bottom=[stay.first - 0.44 for stay in stays],
            color=[canvas.SERIES[shades[stay.value] % len(canvas.SERIES)] for stay in stays],
            alpha=0.3,
        )
        for stay in stays:
            middle = stay.first + (stay.length - 1) / 2
            turn = 90 if picture.slots > 6 else 0
            label = short(stay.value, 9)
            axes.text(stay.slot, middle, label, ha="center", va="center", size=6, rotation=turn)
        canvas.ticks(axes.xaxis, "{:g}".format, range(0, picture.slots, picture.slots // 12 + 1))
        axes.grid(visible=False)
        axes.set(xlabel="slot", xlim=(-0.6, picture.slots - 0.4))
        return figure

    return Plot(name, picture.variant, "", draw)
