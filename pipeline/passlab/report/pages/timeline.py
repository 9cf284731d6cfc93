"""An experiment's history page: each metric by commit."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from passlab.analysis.trends import Line, lines
from passlab.report import table, wording
from passlab.report.blocks import Gallery, Page, Plot, Section
from passlab.report.pages import common
from passlab.report.plots import canvas
from passlab.report.study import Study
from passlab.report.table import Cell, Headings, Table
from passlab.report.wording import short
from passlab.results.history import Commit

_MOST_VARIANTS = 6


def page(study: Study, history: Sequence[Commit]) -> Page | None:
    commits = [c for c in history if any(s.experiment == study.name for s in c.summaries)]
    if not commits:
        return None
    timed, exact = (lines(commits, study.name, exact=flag) for flag in (False, True))
    stepped = {m: found for m, found in exact.items() if any(any(line.steps()) for line in found)}
    steady = ", ".join(study.metric_label(metric) for metric in exact if metric not in stepped)
    timed_plots = [_plot(study, commits, m, found, exact=False) for m, found in timed.items()]
    exact_plots = [_plot(study, commits, m, found, exact=True) for m, found in stepped.items()]
    sections = [
        Section(
            "Measured",
            common.gallery(timed_plots),
            "Geometric means over programs. No line joins different hosts or different programs.",
        ),
        Section(
            "Exact",
            [Gallery(exact_plots), _steps(study, commits, stepped)] if stepped else [],
            "Sums over programs.",
        ),
        Section(
            "Commits",
            [_values(study, commits, [*timed, *exact])],
            steady and f"These never stepped, so they are not plotted: {steady}.",
        ),
    ]
    title = f"{study.label(study.name)} over time"
    return Page(f"{study.folder}/history", "history", title, sections, common.trail(study))


def _plot(
    study: Study, commits: Sequence[Commit], metric: str, found: list[Line], *, exact: bool
) -> Plot:
    variants = list(dict.fromkeys(line.variant for line in found))
    shown = variants[:_MOST_VARIANTS]
    found = [line for line in found if line.variant in shown]
    hosts = list(dict.fromkeys(line.host for line in found))
    by_host = len(hosts) > 1 and len(hosts) * len(shown) <= 2 * _MOST_VARIANTS
    names = [study.label(line.variant) + (f" on {line.host}" if by_host else "") for line in found]
    series = list(dict.fromkeys(names))
    ring: canvas.Look = {"marker": "o", "ms": 10, "mfc": "none", "color": canvas.INK}

    def draw() -> Figure:
        legend = canvas.key(series, "solid") + ([canvas.entry("step", ring)] if exact else [])
        figure, axes = canvas.plane(1.6, left=0.85, right=0.4, legend=legend)
        for name, line in zip(names, found, strict=True):
            look: canvas.Look = canvas.series(series.index(name)) | {"markersize": 3.5}
            style = "steps-post" if exact else "default"
            axes.plot(list(line.points), list(line.points.values()), drawstyle=style, **look)
            if exact and (steps := [(place, after) for place, _, after in line.steps()]):
                axes.plot(*zip(*steps, strict=True), linestyle="none", **ring)
        places = MaxNLocator(3, integer=True).tick_values(0, max(len(commits) - 1, 1))
        places = [place for place in places if 0 <= place < len(commits)]
        canvas.ticks(axes.xaxis, lambda place: _short(commits[round(place)]), places)
        canvas.ticks(axes.yaxis, lambda value: wording.quantity(value, metric))
        axes.margins(y=0.12)
        axes.grid(axis="y")
        axes.set(xlabel="commit", xlim=(-0.4, len(commits) - 0.6))
        return figure

    notes = [f"Timed on {wording.count(len(hosts), 'host')}."] if len(hosts) > 1 else []
    notes += [f"The first {len(shown)} of {len(variants)} variants."] if shown != variants else []
    return Plot(metric, wording.sentence_case(study.metric_label(metric)), " ".join(notes), draw)


def _short(commit: Commit) -> str:
    if commit.name.startswith(f"{commit.time:%Y-%m-}"):
        return f"{commit.time:%m-%d %H:%M}"
    return commit.name[:7] + ("+" if commit.name.endswith("-dirty") else "")


def _commit(commit: Commit) -> Cell:
    return table.text(commit.name, aside=short(commit.subject, 50))


def _steps(study: Study, commits: Sequence[Commit], stepped: dict[str, list[Line]]) -> Table:
    steps = [
        (step, m, line) for m, found in stepped.items() for line in found for step in line.steps()
    ]
    rows = [
        [
            _commit(commits[place]),
            table.text(study.metric_label(metric)),
            table.text(study.label(line.variant)),
            table.number(before),
            table.number(after),
        ]
        for (place, before, after), metric, line in sorted(steps, key=lambda step: -step[0][0])
    ]
    headings: Headings = ["Commit", "Metric", "Variant", *table.numbers("Before", "After")]
    return Table("steps", "Where an exact metric stepped", headings, rows)


def _values(study: Study, commits: Sequence[Commit], metrics: list[str]) -> Table:
    rows = [
        [
            _commit(commit),
            *map(table.text, (f"{commit.time:%Y-%m-%d}", study.label(one.variant), one.host)),
            *(table.number((one.totals | one.means).get(m, math.nan), m) for m in metrics),
        ]
        for commit in reversed(commits)
        for one in commit.summaries
        if one.experiment == study.name
    ]
    headings: Headings = [
        "Commit",
        "Date",
        "Variant",
        "Host",
        *common.metric_headings(study, metrics),
    ]
    return Table("commits", "Every summary", headings, rows)
