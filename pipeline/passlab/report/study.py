"""One experiment's share of the tables, in the shapes that pages and plots ask for.

Nothing here estimates anything: effects are the stored ones, and values come from analysis.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import pandas as pd

from passlab.analysis import typical
from passlab.model import schema
from passlab.model.effect import Effect
from passlab.model.metrics import ANY_AXIS, COMPILER, FIGURES, RANKED, ROWS, SUMMED, TIME, Metric
from passlab.report.wording import sentence_case, short
from passlab.results.reader import Results
from passlab.results.writer import slug

JULIA = "julia"
FRAME_COLUMNS = [row.name for row in RANKED if row.table == "functions" and row.exact]

_ROWS = {row.name: row for row in ROWS}
_LONGEST_VALUE = 60
_PEERS = ("ocamlopt", JULIA)
_SOURCE = ("source_name", "file", "line")
_NOT_STORED = {"slow_runs": False, "exact": False, "programs": 0}
_NOT_STORED_TEXT = dict.fromkeys(("missing", "verdict", "judged_by", "why_alone"), "")


def records(table: pd.DataFrame, columns: Iterable[str]) -> list[tuple[Any, ...]]:
    """Rows of plain values, with "" for missing text and NaN for a missing number."""

    def plain(column: "pd.Series[Any]") -> list[Any]:
        if pd.api.types.is_bool_dtype(column):
            return column.fillna(False).tolist()
        if pd.api.types.is_numeric_dtype(column):
            return column.astype("float64").tolist()
        return column.fillna("").tolist()

    return list(zip(*(plain(table[name]) for name in columns), strict=True))


@dataclass(frozen=True)
class Names:
    """What the report calls an experiment and the things in it."""

    experiment: str
    labels: Mapping[str, str] = field(default_factory=dict)
    figures: Mapping[str, Metric] = field(default_factory=dict)

    @property
    def folder(self) -> str:
        return f"experiments/{slug(self.experiment)}"

    def label(self, name: str) -> str:
        """Of an experiment, a program or a variant."""
        return self.labels.get(name, "geometric mean" if name == schema.GEOMEAN else name)

    def metric_label(self, metric: str) -> str:
        column = self.figures.get(metric) or _ROWS.get(metric)
        return self.labels.get(metric, column.label if column else metric)


class Study:
    def __init__(self, results: Results, name: str, labels: Mapping[str, str]) -> None:
        declared = results.manifest["experiments"][name]
        self.name = name
        self.manifest = results.manifest
        self.programs = declared["programs"]
        self.vary = declared["vary"]
        self.settings = {variant["name"]: variant["settings"] for variant in declared["variants"]}
        self.variants = list(self.settings)
        self.baseline, *self.others = self.variants
        self.results = results
        self._labels = labels
        self.figures = FIGURES | schema.metrics(results.manifest)
        self.names = names = Names(name, labels, self.figures)
        self.folder, self.label, self.metric_label = names.folder, names.label, names.metric_label

    def table(self, name: str) -> pd.DataFrame:
        return self.results.of(self.name, name)

    def subject(self, variant: str) -> str:
        """A variant at the start of a sentence: "Coloring off"."""
        if variant in self._labels:
            return self._labels[variant]
        mine, base = self.settings[variant], self.settings[self.baseline]
        differing = (a for a in self.vary if a in mine and mine[a] != base.get(a))
        words = [f"{a.replace('_', ' ')} {short(mine[a], _LONGEST_VALUE)}" for a in differing]
        alike = sum(settings == mine for settings in self.settings.values())
        is_named = not variant.startswith(tuple(f"{axis}=" for axis in mine))
        if words and base and alike == 1 and not is_named:
            return sentence_case(", ".join(words))
        return f"{variant} against {self.label(self.baseline)}"

    def program_folder(self, program: str) -> str:
        return f"{self.folder}/programs/{slug(program)}"

    @cached_property
    def program_folders(self) -> dict[str, str]:
        """By their labels."""
        return {self.label(program): self.program_folder(program) for program in self.programs}

    def function_folder(self, program: str, function: str) -> str:
        return f"{self.program_folder(program)}/functions/{slug(function)}"

    @cached_property
    def failures(self) -> pd.DataFrame:
        builds = self.table("builds")
        return builds[~builds["status"].isin(schema.NO_FAILURE)]

    @cached_property
    def not_fitting(self) -> dict[str, list[str]]:
        """By variant, the programs for which its heap was too small."""
        builds, found = self.table("builds"), dict[str, list[str]]()
        for variant, program in records(
            builds[builds["status"] == schema.DOES_NOT_FIT], ["variant", "program"]
        ):
            found.setdefault(variant, []).append(program)
        return found

    @cached_property
    def changed_programs(self) -> list[str]:
        """Those whose source, input or command differs between the sides of a comparison."""
        if "comparison" not in self.manifest:
            return []
        sources = self.table("builds").groupby("program")["source_digest"].nunique()
        return [program for program in self.programs if sources.get(program, 0) > 1]

    @cached_property
    def effects(self) -> dict[tuple[str, str, str], Effect]:
        """By metric, variant and program."""
        table = self.table("effects").fillna({**_NOT_STORED, **_NOT_STORED_TEXT})
        names = [one.name for one in fields(Effect)]
        rows = zip(*(table[name].tolist() for name in names), strict=True)
        return {(e.metric, e.variant, e.program): e for e in (Effect(*row) for row in rows)}

    def overall(self, metric: str, variant: str) -> Effect | None:
        """The geometric mean over programs, which for one program is its own effect."""
        only = self.programs[0] if len(self.programs) == 1 else schema.GEOMEAN
        return self.effects.get((metric, variant, only))

    def by_program(self, metric: str, variant: str) -> list[Effect]:
        keys = [(metric, variant, program) for program in self.programs]
        return [self.effects[key] for key in keys if key in self.effects]

    @cached_property
    def metrics(self) -> list[str]:
        """The metrics that were compared, in the schema's order."""
        present = {metric for metric, variant, _ in self.effects if variant != schema.CONTROL}
        known = [metric for metric in schema.metrics(self.manifest) if metric in present]
        return known + sorted(present.difference(known))

    @property
    def rebuilt(self) -> list[str]:
        """Those of them that are a stage's time or memory."""
        return [
            m for m in self.metrics if m in self.figures and self.figures[m].table == "rebuilds"
        ]

    @cached_property
    def lead(self) -> str | None:
        """The metric that says most about this experiment, besides run time."""
        rows = [self.figures[metric] for metric in self.metrics if metric in self.figures]
        for cause in [peer for peer in _PEERS if peer in self.variants][:1] or self.vary:
            if direct := [row.name for row in rows if cause in row.leads]:
                return direct[0]
        usual = sorted((row for row in rows if ANY_AXIS in row.leads), key=lambda r: r.rank or 0)
        return max((row.name for row in usual), key=self._movement, default=None)

    @property
    def main_metrics(self) -> list[str]:
        return [metric for metric in (TIME, self.lead) if metric in self.metrics and metric]

    def _movement(self, metric: str) -> float:
        return max(distance(self.overall(metric, variant)) for variant in self.others)

    def notable(self, limit: int) -> list[str]:
        """The baseline and the variants farthest from it: `limit` in all, in their own order."""
        metric = self.lead or TIME
        far = sorted(self.others, key=lambda variant: -distance(self.overall(metric, variant)))
        return [self.baseline, *(variant for variant in self.others if variant in far[: limit - 1])]

    @cached_property
    def values(self) -> pd.DataFrame:
        """Without the one sample of a stage that was timed repeatedly. A comparison times a change
        to a stage under only one of its settings."""
        timed = self.results.rebuilds if "comparison" in self.manifest else self.table("rebuilds")
        stages = timed["rebuild_stage"].unique()
        replaced = [f"{stage}_{unit}" for stage in stages for unit in ("s", "rss_bytes")]
        values = typical.values(self.results, self.name)
        ours = (name for name in replaced if name in FIGURES and FIGURES[name].group == COMPILER)
        return values.drop(columns=list(ours), errors="ignore")

    def shared_values(self, column: str) -> pd.DataFrame:
        """Programs by variants, for the programs that have the column wherever any program has."""
        if column not in self.values:
            return pd.DataFrame()
        wide = self.values[column].dropna().unstack("variant").dropna()
        return wide.loc[
            [program for program in self.programs if program in wide.index],
            [variant for variant in self.variants if variant in wide.columns],
        ]

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Functions whose frames differ from the baseline's, the most changed first.

        Each comes once, with the variant that changed it most; the baseline's columns end in
        `_before`. If no frame differs, these are the baseline's functions, the largest first.
        `own` marks a function that no other program has, as opposed to a library's.
        """
        keys = ["program", "function"]
        functions = self.table("functions")[[*keys, "variant", *_SOURCE, *SUMMED, "sampled_s"]]
        is_baseline = functions["variant"] == self.baseline
        before = functions.loc[is_baseline, keys + FRAME_COLUMNS].drop_duplicates(keys)
        once = before["function"].drop_duplicates(keep=False)
        functions = functions.assign(own=functions["function"].isin(once))
        pairs = functions[~is_baseline].merge(before, on=keys, suffixes=("", "_before"))
        moves = pd.DataFrame({c: (pairs[c] - pairs[f"{c}_before"]).abs() for c in FRAME_COLUMNS})
        moves = moves[(moves.fillna(0) > 0).any(axis="columns")]
        first = [self.lead] if self.lead in FRAME_COLUMNS and self.lead else []
        order = list(dict.fromkeys(first + FRAME_COLUMNS))
        if moves.empty:
            return functions[is_baseline].sort_values(order, ascending=False, kind="stable")
        ranked = moves.sort_values(order, ascending=False, kind="stable").index
        return pairs.loc[ranked].drop_duplicates(keys)

    @cached_property
    def distinct_changes(self) -> pd.DataFrame:
        """The same, with a library function that many programs share named once. `programs` has
        all of those in which it changed alike."""
        alike = ["function", "file", "line", *self.changes.filter(regex="|".join(FRAME_COLUMNS))]
        groups = self.changes.groupby(alike, dropna=False, sort=False).ngroup()
        sharing: dict[int, list[str]] = {}
        for group, program in zip(groups, self.changes["program"], strict=True):
            sharing.setdefault(group, []).append(program)
        first = ~groups.duplicated()
        times = self.changes["sampled_s"].groupby(groups).transform("sum", min_count=1)
        return self.changes[first].assign(programs=groups[first].map(sharing), sampled_s=times)

    @property
    def frames_changed(self) -> bool:
        return "root_slots_before" in self.changes


def studies(results: Results, labels: Mapping[str, str] | None = None) -> list[Study]:
    declared = results.manifest["experiments"]
    return [Study(results, name, labels or {}) for name in declared if declared[name]["variants"]]


def distance(effect: Effect | None) -> float:
    """How far an effect is from no change, the same for a ratio and its inverse."""
    return abs(math.log(effect.ratio)) if effect and 0 < effect.ratio < math.inf else 0.0
