"""An experiment's history page: each metric by commit, and the steps in it."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from passlab.analysis import trends
from passlab.analysis.trends import Line
from passlab.model import schema
from passlab.report import table, wording
from passlab.report.blocks import Page, Plot, Section
from passlab.report.pages import common
from passlab.report.plots import canvas
from passlab.report.study import Names
from passlab.report.table import Cell, Heading, Headings, Table
from passlab.report.wording import short
from passlab.results.history import Commit

_MOST_VARIANTS = 6

_Lines = Mapping[str, Sequence[Line]]  # by metric


def page(names: Names, history: Sequence[Commit], trail: Sequence[tuple[str, str]]) -> Page | None:
    experiment = names.experiment
    commits = [c for c in history if any(s.experiment == experiment for s in c.summaries)]
    if not commits:
        return None
    timed, exact = (trends.lines(commits, experiment, exact=flag) for flag in (False, True))
    ratios = trends.anchored(commits, experiment)
    stepped = {m: found for m, found in exact.items() if any(line.steps() for line in found)}
    steady = ", ".join(names.metric_label(metric) for metric in exact if metric not in stepped)
    steps = _steps(names, commits, [ratios, timed, stepped])

    def plots(lines: _Lines) -> list[Plot | None]:
        return [_plot(names, commits, metric, found) for metric, found in lines.items()]

    sections = [
        Section("Steps", [steps] * bool(steps.rows)),
        Section(
            "Against the anchor",
            common.gallery(plots(ratios)),
            "Geometric means over programs. Each commit was timed together with the anchor, so "
            "points from other days and hosts are joined.",
        ),
        Section(
            "Measured",
            common.gallery(plots(timed)),
            "Geometric means over programs. No line joins different hosts or different programs.",
        ),
        Section("Exact", common.gallery(plots(stepped)), "Sums over programs."),
        Section(
            "Commits",
            [_values(names, commits, list(dict.fromkeys([*ratios, *timed, *exact])))],
            steady and f"These never stepped, so they are not plotted: {steady}.",
        ),
    ]
    title = f"{names.label(experiment)} over time"
    places = {row[0].text for row in steps.rows}
    counts = f"{wording.count(len(commits), 'commit')}, {len(places) or 'none'} with a step"
    return Page(f"{names.folder}/history", "history", title, sections, trail, counts)


def _plot(names: Names, commits: Sequence[Commit], metric: str, every: Sequence[Line]) -> Plot:
    variants = list(dict.fromkeys(line.variant for line in every))
    shown = variants[:_MOST_VARIANTS]
    found = [line for line in every if line.variant in shown and line.program == schema.GEOMEAN]
    hosts, anchors = ({getattr(line, key) for line in found} for key in ("host", "anchor"))
    by_host = len(hosts) > 1 and len(hosts) * len(shown) <= 2 * _MOST_VARIANTS
    labels = [
        names.label(line.variant)
        + f" on {line.host}" * by_host
        + f" against {line.anchor[:7]}" * (len(anchors) > 1)
        for line in found
    ]
    series, is_ratio = list(dict.fromkeys(labels)), any(anchors)
    ring: canvas.Look = {"marker": "o", "ms": 10, "mfc": "none", "color": canvas.INK}

    def lead_to(places: Sequence[int]) -> list[tuple[str, str]]:
        return [
            (f"{commits[n].name} {commits[n].subject}", f"#{_anchor(commits[n])}") for n in places
        ]

    def draw() -> Figure:
        steps = [[(place, line.points[place]) for place, _, _ in line.steps()] for line in found]
        legend = canvas.key(series, "solid") + [canvas.entry("step", ring)] * any(steps)
        figure, axes = canvas.plane(1.6, left=0.85, right=0.4, legend=legend)
        for label, line, own in zip(labels, found, steps, strict=True):
            look: canvas.Look = canvas.series(series.index(label)) | {"markersize": 3.5}
            style = "steps-post" if line.exact else "default"
            (dots,) = axes.plot(
                list(line.points), list(line.points.values()), drawstyle=style, **look
            )
            canvas.link_points(dots, lead_to(list(line.points)))
            for place, ends in line.intervals.items():
                axes.plot([place, place], ends, color=look["color"], linewidth=0.7, alpha=0.5)
            if own:
                (rings,) = axes.plot(*zip(*own, strict=True), linestyle="none", **ring)
                canvas.link_points(rings, lead_to([place for place, _ in own]))
        places = MaxNLocator(3, integer=True).tick_values(0, max(len(commits) - 1, 1))
        places = [place for place in places if 0 <= place < len(commits)]
        canvas.ticks(axes.xaxis, lambda place: _short(commits[round(place)]), places)
        canvas.ticks(axes.yaxis, lambda value: _level(value, metric, is_ratio=is_ratio).text)
        axes.margins(y=0.12)
        axes.grid(axis="y")
        axes.set(xlabel="commit", xlim=(-0.4, len(commits) - 0.6))
        return figure

    notes = [f"Timed on {wording.count(len(hosts), 'host')}."] if len(hosts) > 1 else []
    notes += [f"The first {len(shown)} of {len(variants)} variants."] if shown != variants else []
    title = wording.sentence_case(names.metric_label(metric))
    return Plot(f"anchored-{metric}" if is_ratio else metric, title, " ".join(notes), draw)


def _level(value: float, metric: str, *, is_ratio: bool) -> Cell:
    return (
        Cell(wording.change(round(value, 9)), (value,)) if is_ratio else table.number(value, metric)
    )


def _short(commit: Commit) -> str:
    if commit.name.startswith(f"{commit.time:%Y-%m-}"):
        return f"{commit.time:%m-%d %H:%M}"
    return commit.name[:7] + ("+" if commit.name.endswith("-dirty") else "")


def _anchor(commit: Commit) -> str:
    return f"commit-{commit.name}"


def _commit(commit: Commit) -> Cell:
    return table.text(commit.name, f"#{_anchor(commit)}", short(commit.subject, 50))


def _steps(names: Names, commits: Sequence[Commit], kinds: Sequence[_Lines]) -> Table:
    """The newest first. The mean of one program only repeats it."""
    rows = {}
    for metric, found in (item for lines in kinds for item in lines.items()):
        is_one = len({line.program for line in found} - {schema.GEOMEAN}) == 1
        for line in (one for one in found if not (is_one and one.program == schema.GEOMEAN)):
            for place, before, after in line.steps():
                change = after / before if before else math.nan
                rows[-place, metric, line.variant, line.program, line.anchor, line.host] = [
                    _commit(commits[place]),
                    _commit(commits[line.place_before(place)])._replace(aside=""),
                    table.text(names.metric_label(metric)),
                    table.text(names.label(line.variant)),
                    table.text(
                        "all" if line.program == schema.GEOMEAN else names.label(line.program)
                    ),
                    Cell(wording.change(change), (change,)),
                    *(_level(v, metric, is_ratio=bool(line.anchor)) for v in (before, after)),
                ]
    headings: Headings = ["Commit", "Since", Heading("Metric", "choice"), "Variant", "Program"]
    headings += table.numbers("Change", "Before", "After")
    note = "Where commits lie between the two, `passlab bisect SINCE COMMIT` finds the one."
    ordered = [rows[key] for key in sorted(rows, key=lambda key: key[0])]
    return Table("steps", "Where a metric stepped", headings, ordered, note)


def _values(names: Names, commits: Sequence[Commit], metrics: list[str]) -> Table:
    rows = [
        [
            Cell(
                commit.name, (commit.name,), aside=commit.subject, anchor=_anchor(commit) * (not n)
            ),
            *map(table.text, (f"{commit.time:%Y-%m-%d}", names.label(one.variant), one.host)),
            *(table.number((one.totals | one.means).get(m, math.nan), m) for m in metrics),
        ]
        for commit in reversed(commits)
        for n, one in enumerate(s for s in commit.summaries if s.experiment == names.experiment)
    ]
    headings: Headings = ["Commit", "Date", "Variant", "Host"]
    return Table(
        "commits", "Every summary", headings + common.metric_headings(names, metrics), rows
    )
