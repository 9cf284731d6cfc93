"""Plots of collectors: time against memory, overhead, utilisation, pauses and the heap."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from passlab.analysis.collection import Estimate
from passlab.report import wording
from passlab.report.plots import canvas

_RING: canvas.Look = {"marker": "o", "ms": 10, "mfc": "none", "color": canvas.INK}

Point = tuple[Estimate, Estimate]


def time_against_memory(
    families: Mapping[str, Mapping[str, Point]], best: Collection[str]
) -> Figure:
    """A line for each family through its variants' memory and time, with rings round the `best`."""
    legend = [*canvas.key(list(families), "solid"), canvas.entry("frontier", _RING)]
    figure, axes = canvas.plane(2.2, left=0.88, legend=legend)
    for index, points in enumerate(families.values()):
        ordered, look = sorted(points.items(), key=lambda item: item[1]), canvas.series(index)
        xs, ys = (np.array([point[n] for _, point in ordered]).T for n in (0, 1))
        thin: canvas.Look = {"color": look["color"], "linewidth": 0.8, "alpha": 0.55}
        axes.hlines(ys[0], xs[1], xs[2], **thin)
        axes.vlines(xs[0], ys[1], ys[2], **thin)
        canvas.link_points(axes.plot(xs[0], ys[0], **look)[0], [(name, "") for name, _ in ordered])
        ringed = [name in best for name, _ in ordered]
        axes.plot(xs[0][ringed], ys[0][ringed], linestyle="none", **_RING)
    every = np.array([point for points in families.values() for point in points.values()])
    canvas.log_axis(axes, every[:, 0], "x", lambda size: f"{size / 2**20:g}", unit=2**20)
    canvas.log_axis(axes, every[:, 1], "y", wording.seconds)
    axes.grid()
    axes.set(xlabel="peak memory, MiB", ylabel="run time")
    return figure


def overheads(found: Mapping[str, tuple[Estimate, float]]) -> Figure:
    """Each variant's overhead, and how much of that its pauses show."""
    whole: canvas.Look = {"color": canvas.SERIES[1], "marker": "o"}
    shown: canvas.Look = {"color": canvas.SERIES[2], "marker": "|", "markersize": 9}
    legend = [canvas.entry("overhead", whole), canvas.entry("that of pauses alone", shown)]
    figure, axes = canvas.rows(list(found), legend=legend)
    values, lows, highs = np.array([one for one, _ in found.values()]).T
    paused, ys = [ratio for _, ratio in found.values()], range(len(found))
    axes.hlines(ys, lows, highs, color=whole["color"])
    axes.plot(values, ys, linestyle="none", **whole)
    axes.plot(paused, ys, linestyle="none", **shown)
    canvas.ratio_axis(axes, [*values, *lows, *highs, *paused])
    axes.set_xlabel("run time, over the least outside pauses")
    return figure


def utilisation(windows: Sequence[float], curves: Mapping[str, Sequence[Estimate]]) -> Figure:
    figure, axes = _banded(windows, curves)
    canvas.log_axis(axes, np.array(windows), "x", wording.seconds)
    canvas.ticks(axes.yaxis, "{:.0%}".format)
    axes.set(xlabel="window", ylabel="least share for the program", ylim=(-0.03, 1.03))
    return figure


def percentiles(shares: Sequence[float], curves: Mapping[str, Sequence[Estimate]]) -> Figure:
    figure, axes = _banded(range(len(shares)), curves)
    canvas.ticks(axes.xaxis, lambda place: f"{shares[round(place)] * 100:g}", range(len(shares)))
    canvas.log_axis(axes, np.array(list(curves.values())), "y", wording.seconds)
    axes.set(xlabel="percentile", ylabel="length of a pause")
    return figure


def heap(runs: Mapping[str, pd.DataFrame]) -> Figure:
    """Of one run of each variant: the heap's size, and below it what is kept."""
    figure, axes = canvas.plane(2.0, legend=canvas.key(list(runs), "solid"))
    for index, pauses in enumerate(runs.values()):
        for column, style in (("heap_bytes", "solid"), ("live_bytes", "dotted")):
            known = pauses.dropna(subset=column)
            sizes = known[column].to_numpy("float64") / 2**20
            look: canvas.Look = canvas.series(index) | {
                "markevery": 0.4,
                "linestyle": style,
                "linewidth": 1,
            }
            axes.plot(known["start_s"] + known["pause_s"], sizes, **look)
    canvas.ticks(axes.xaxis, wording.seconds)
    canvas.ticks(axes.yaxis, "{:g}".format)
    axes.grid(axis="y")
    axes.set(xlabel="time", ylabel="MiB", ylim=(0, None))
    return figure


def _banded(xs: Sequence[float], curves: Mapping[str, Sequence[Estimate]]) -> tuple[Figure, Axes]:
    figure, axes = canvas.plane(2.0, left=0.88, legend=canvas.key(list(curves), "solid"))
    for index, curve in enumerate(curves.values()):
        (values, lows, highs), look = np.array(curve).T, canvas.series(index)
        axes.fill_between(xs, lows, highs, color=look["color"], alpha=0.18, linewidth=0)
        axes.plot(xs, values, markevery=0.25, **look)
    axes.grid()
    return figure, axes
