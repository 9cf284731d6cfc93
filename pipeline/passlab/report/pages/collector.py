"""The figures of an experiment that compares collectors, heaps or a peer."""

import math
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from passlab.analysis import collection
from passlab.analysis.collection import CONFIDENCE, Estimate
from passlab.analysis.intervals import Interval
from passlab.model.axes import AXES, NONE, OF_THE_COLLECTOR, environment
from passlab.model.metrics import MEMORY, TIME
from passlab.report import table, wording
from passlab.report.blocks import Block, Choice, Gallery, Plot
from passlab.report.plots import collection as plots
from passlab.report.study import Study
from passlab.report.table import Cell, Heading, Headings, Table

_WITHIN_A_LINE = ("heap", "nursery", "env")
_OF_GC = (*OF_THE_COLLECTOR, "rooting")
_PEAKS = {
    "heap_bytes": "Largest heap",
    "live_bytes": "Most kept",
    "fragmented_bytes": "Most fragmented",
}
_OF_A_COLLECTOR = re.compile(r"OCAMLRUNPARAM|PASSLAB_GC|GC_\w+")  # variables
_MOST_CURVES = 6
_SHARES = (0, 0.25, 0.5, 0.75, 0.9, 0.99, 1)
_WINDOWS_A_DECADE = 4
_INTERVALS = (
    f"Each interval holds at {CONFIDENCE:.0%} by itself. Those of verdicts are wider: they hold "
    "together, and allow for what few rounds can miss."
)
_RANGES = "The median of the runs, and their range."

_T = TypeVar("_T")
_ByVariant = Mapping[str, Interval]
_Figures = list[tuple[Plot, Table]]


class Collector:
    def __init__(self, study: Study) -> None:
        self._study = study

    def blocks(self, program: str | None = None) -> list[Block]:
        """Of one program, or geometric means over all."""
        study = self._study
        has_peer = not all(study.settings.values())
        if study.others and not has_peer and set(study.vary).isdisjoint(OF_THE_COLLECTOR):
            return []
        programs = [p for p in self._samples if p == (program or p)]
        figures = [*self._frontier(programs), *self._overheads(programs)]
        if program or len(study.programs) == 1:
            figures += self._of_pauses(program or study.programs[0])
        if not figures:
            return []
        return [
            Gallery([plot for plot, _ in figures]),
            Choice("Figures of", [t for _, t in figures]),
        ]

    @cached_property
    def _samples(self) -> dict[str, dict[str, pd.DataFrame]]:
        """By program and variant, for the programs that collect."""
        study = self._study
        groups = dict(list(study.table("samples").groupby(["program", "variant"])))
        each = {
            p: {v: groups[p, v] for v in study.variants if (p, v) in groups} for p in study.programs
        }
        return {
            p: own for p, own in each.items() if any(r["gc_s"].notna().any() for r in own.values())
        }

    @cached_property
    def _costs(self) -> dict[str, dict[str, tuple[Interval, Interval]]]:
        return {
            program: {variant: collection.time_and_memory(rows) for variant, rows in own.items()}
            for program, own in self._samples.items()
        }

    def _note(self, programs: Sequence[str], covered: Mapping[str, object]) -> str:
        if len(programs) == 1:
            return _INTERVALS
        left = [self._study.label(v) for v in self._study.variants if v not in covered]
        lacking = f" Left out, for lack of a program: {'; '.join(left)}." * bool(left)
        return (
            f"Geometric means over {wording.count(len(programs), 'program')}.{lacking} {_INTERVALS}"
        )

    def _frontier(self, programs: Sequence[str]) -> _Figures:
        study = self._study
        times, memories = (
            collection.over_programs(
                {p: {v: c[n] for v, c in self._costs[p].items()} for p in programs}
            )
            for n in (0, 1)
        )
        points = {v: (Estimate.of_log(memories[v]), Estimate.of_log(times[v])) for v in times}
        if len(points) < 2:
            return []
        best = collection.frontier({v: (x.value, y.value) for v, (x, y) in points.items()})
        families: dict[str, dict[str, plots.Point]] = {}
        for variant, point in points.items():
            families.setdefault(self._family(variant), {})[study.label(variant)] = point
        rows = [
            [
                table.text(study.label(variant)),
                _cell(time, partial(wording.quantity, column=TIME)),
                _cell(memory, partial(wording.quantity, column=MEMORY)),
                table.text("yes" if variant in best else "no"),
            ]
            for variant, (memory, time) in points.items()
        ]
        headings: Headings = [
            "Variant",
            _heading("Run time", TIME),
            _heading("Peak memory", MEMORY),
        ]
        name, title = "time-against-memory", "Time against memory used"
        note = f"No variant beats one on the frontier in both. {self._note(programs, points)}"
        draw = partial(plots.time_against_memory, families, set(map(study.label, best)))
        return [
            (
                Plot(name, title, note, draw),
                Table(f"{name}-values", title, [*headings, "On the frontier"], rows),
            )
        ]

    def _family(self, variant: str) -> str:
        """Variants that differ only in how much memory they are given are one line."""
        study, settings = self._study, self._study.settings[variant]
        if not settings:
            return study.label(variant.partition(",")[0])
        others = (axis for axis in study.vary if axis not in _WITHIN_A_LINE)
        return ", ".join(f"{axis}={settings.get(axis)}" for axis in others) or "passlab"

    def _overheads(self, programs: Sequence[str]) -> _Figures:
        study, each = self._study, dict[str, _ByVariant]()
        for program in programs:
            # Only variants with the same code for the program itself bound each other's cost.
            alike: dict[object, dict[str, pd.DataFrame]] = {}
            for variant, runs in self._samples[program].items():
                alike.setdefault(_work(runs), {})[variant] = runs
            each[program] = {
                v: o for one in alike.values() for v, o in collection.overheads(one).items()
            }
        means = collection.over_programs(each)
        wholes = {v: Estimate.of_log(means[v]) for v in study.variants if v in means}
        # The two are estimated apart, and pauses are only a part.
        found = {
            study.label(v): (whole, min(self._paused(programs, v), whole.value))
            for v, whole in wholes.items()
        }
        if not found:
            return []
        rows = [
            [table.text(label), _cell(one, wording.change), Cell(wording.change(paused), (paused,))]
            for label, (one, paused) in found.items()
        ]
        headings: Headings = [
            "Variant",
            _heading("Overhead", "overhead"),
            Heading("Of pauses alone", "number"),
        ]
        title = "Lower-bound overhead"
        note = (
            "Run time over the least time that any of these collectors and heaps spends outside "
            "pauses. What pauses do not explain is the cost of barriers, allocation and locality. "
            + self._note(programs, means)
        )
        plot = Plot("overhead", title, note, partial(plots.overheads, found))
        return [(plot, Table("overhead-values", title, headings, rows))]

    def _paused(self, programs: Sequence[str], variant: str) -> float:
        runs = (self._samples[program][variant] for program in programs)
        shares = ((rows["gc_s"] / rows[TIME]).median() for rows in runs)
        return statistics.geometric_mean(1 / max(1 - share, 0.01) for share in shares)

    @cached_property
    def _pauses(self) -> dict[object, pd.DataFrame]:
        return dict(list(self._study.table("pauses").groupby(["program", "variant"])))

    def _of_pauses(self, program: str) -> _Figures:
        study = self._study
        own = {
            study.label(v): self._pauses[program, v]
            for v in study.variants
            if (program, v) in self._pauses
        }
        if not own:
            return []
        ours = [variant for variant in study.variants if study.settings[variant]]
        ranked = [study.baseline, *ours[:1], *study.notable(_MOST_CURVES), *study.variants]
        first = [label for label in dict.fromkeys(map(study.label, ranked)) if label in own]
        drawn = [label for label in own if label in first[:_MOST_CURVES]]
        left = "; ".join(first[_MOST_CURVES:])
        some = f" Only in the table: {left}." * bool(left)
        windows = _windows(list(own.values()))
        least = {label: collection.utilisations(rows, windows) for label, rows in own.items()}
        lengths = {label: collection.percentiles(rows, _SHARES) for label, rows in own.items()}
        firsts = {label: own[label][own[label]["run"] == own[label]["run"].min()] for label in own}

        def few(curves: Mapping[str, _T]) -> dict[str, _T]:
            return {label: curves[label] for label in drawn}

        def both(
            name: str,
            title: str,
            note: str,
            draw: Callable[[], Figure],
            columns: Headings,
            rows: list[list[Cell]],
        ) -> tuple[Plot, Table]:
            return Plot(name, title, note + some, draw), Table(
                f"{name}-values", title, columns, rows, note
            )

        return [
            both(
                "utilisation",
                "Minimum mutator utilisation",
                f"The least share of any window that is not pauses. {_RANGES}",
                partial(plots.utilisation, windows, few(least)),
                [Heading("Window", "number"), *(_heading(label, label) for label in own)],
                _rows([table.number(w, TIME) for w in windows], least, wording.percent),
            ),
            both(
                "pause-lengths",
                "The distribution of pauses",
                _RANGES,
                partial(plots.percentiles, _SHARES, few(lengths)),
                [Heading("Percentile", "number"), *(_heading(label, label) for label in own)],
                _rows([table.number(100 * share) for share in _SHARES], lengths, wording.seconds),
            ),
            both(
                "heap-over-time",
                "The heap over time",
                "One run. Solid: the heap's size. Dotted: what a collection kept.",
                partial(plots.heap, few(firsts)),
                ["Variant", *(_heading(title, column) for column, title in _PEAKS.items())],
                [
                    [table.text(label), *(_peak(rows, c) for c in _PEAKS)]
                    for label, rows in own.items()
                ],
            ),
        ]


def _work(runs: pd.DataFrame) -> object:
    """A variant's settings, but for those that are a matter of the collector alone."""
    settings = runs.filter(items=list(AXES)).iloc[0].dropna().to_dict()
    variables = environment(settings.get("env", NONE)).items()
    own = [(name, value) for name, value in variables if not _OF_A_COLLECTOR.fullmatch(name)]
    return (*(item for item in settings.items() if item[0] not in _OF_GC), *own)


def _windows(every: Sequence[pd.DataFrame]) -> list[float]:
    """From below the shortest of the variants' longest pauses to the longest run."""
    low = max(min(float(rows["pause_s"].max()) for rows in every) / 2, 1e-6)
    high = max(float(rows["run_s"].max()) for rows in every)
    first, last = (math.log10(end) * _WINDOWS_A_DECADE for end in (low, high))
    return [
        10 ** (step / _WINDOWS_A_DECADE) for step in range(math.floor(first), math.ceil(last) + 1)
    ]


def _peak(pauses: pd.DataFrame, column: str) -> Cell:
    peaks = pauses.groupby("run")[column].max().dropna().to_numpy(np.float64)
    found = Estimate.of_runs(list(peaks)) if len(peaks) else Estimate(*[math.nan] * 3)
    return _cell(found, partial(wording.quantity, column=MEMORY))


def _rows(
    firsts: Sequence[Cell], curves: Mapping[str, Sequence[Estimate]], text: Callable[[float], str]
) -> list[list[Cell]]:
    columns = ([_cell(point, text) for point in curve] for curve in curves.values())
    return [list(row) for row in zip(firsts, *columns, strict=True)]


def _heading(title: str, field: str) -> Heading:
    return Heading(title, "number", (field, f"{field} low", f"{field} high"))


def _cell(found: Estimate, text: Callable[[float], str]) -> Cell:
    interval = f"[{text(found.low)}, {text(found.high)}]" if found.low < found.high else ""
    return Cell(text(found.value), tuple(map(float, found)), aside=interval)
