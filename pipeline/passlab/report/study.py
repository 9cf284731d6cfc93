"""One experiment's share of the tables, in the shapes that pages and plots ask for.

Nothing here estimates anything: effects are the stored ones, and values are plain medians.
"""

import hashlib
import math
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from passlab.model import schema
from passlab.model.metrics import FIGURES
from passlab.report.wording import Effect, sentence_case
from passlab.results.reader import Results

TIME = "wall_s"
JULIA = "julia"
FRAME_COLUMNS = ["root_slots", "frame_words", "stack_bytes", "root_stores", "clearing_stores"]

# The metric that an axis acts on most directly. Any other axis leads with what changed most.
_LEAD_OF_AXIS = {
    "coloring": "root_slots",
    "store_sinking": "root_stores",
    "refinement": "root_slots",
    "slot_reset": "clearing_stores",
    "call_frames": "frame_words",
    "alloca_slots": "frame_words",
    "lift_constants": "allocated_words",
    "closure_layout": "closure_words",
    "internalize": "text_bytes",
    "pointers": "ir_instructions",
    "collector": "max_rss_bytes",
    "heap": "collections",
}
_USUAL_LEADS = ["root_slots", "text_bytes", "stack_bytes", "allocated_words"]


def slug(name: str) -> str:
    """A file name that no other name shares, even where letter case is ignored."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:48]
    return (
        name if plain == name else f"{plain or 'x'}.{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    )


def records(table: pd.DataFrame, columns: Iterable[str]) -> list[tuple[Any, ...]]:
    """Rows of plain values, with "" for missing text and NaN for a missing number."""

    def plain(column: "pd.Series[Any]") -> list[Any]:
        if pd.api.types.is_bool_dtype(column):
            return column.fillna(False).tolist()
        if pd.api.types.is_numeric_dtype(column):
            return column.astype("float64").tolist()
        return column.fillna("").tolist()

    return list(zip(*(plain(table[name]) for name in columns), strict=True))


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
        self.folder = f"experiments/{slug(name)}"
        self._results = results
        self._labels = labels
        self._columns = FIGURES | schema.metrics(results.manifest)

    def table(self, name: str) -> pd.DataFrame:
        whole = self._results[name]
        mine = whole["experiment"] == self.name
        return whole if mine.all() else whole[mine]

    def label(self, name: str) -> str:
        """What the report calls an experiment, a program or a variant."""
        return self._labels.get(name, "geometric mean" if name == schema.GEOMEAN else name)

    def metric_label(self, metric: str) -> str:
        column = self._columns.get(metric)
        return self._labels.get(metric, column.label if column else metric)

    def subject(self, variant: str) -> str:
        """A variant at the start of a sentence: "Coloring off"."""
        if variant in self._labels:
            return self._labels[variant]
        mine, base = self.settings[variant], self.settings[self.baseline]
        words = [f"{a} {mine[a]}" for a in self.vary if a in mine and mine[a] != base.get(a)]
        alike = sum(settings == mine for settings in self.settings.values())
        if words and base and alike == 1:
            return sentence_case(", ".join(words).replace("_", " "))
        return f"{variant} against {self.label(self.baseline)}"

    def program_folder(self, program: str) -> str:
        return f"{self.folder}/programs/{slug(program)}"

    def function_folder(self, program: str, function: str) -> str:
        return f"{self.program_folder(program)}/functions/{slug(function)}"

    @cached_property
    def failures(self) -> pd.DataFrame:
        builds = self.table("builds")
        return builds[builds["status"] != schema.OK]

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
        rows = records(self.table("effects"), Effect.__slots__)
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

    @cached_property
    def lead(self) -> str | None:
        """The metric that says most about this experiment, besides run time."""
        wanted = [_LEAD_OF_AXIS.get(axis) for axis in self.vary]
        if JULIA in self.variants:
            wanted = ["frame_words"]
        if "ocamlopt" in self.variants:
            wanted = ["max_rss_bytes"]
        for metric in wanted:
            if metric in self.metrics:
                return metric
        usual = [*self.manifest.get("extra_metrics", {}), *_USUAL_LEADS]
        return max((m for m in usual if m in self.metrics), key=self._movement, default=None)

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
        """By program and variant, for builds that worked: build metrics and medians of samples."""
        keys = ["program", "variant"]
        builds, samples = self.table("builds"), self.table("samples")
        built = builds[builds["status"] == schema.OK].set_index(keys)
        static = built[[name for name in self._columns if name in built]].astype("float64")
        timed = [name for name in self._columns if name in samples and name not in built]
        medians = samples.groupby(keys)[timed].median().astype("float64")
        return static.join(medians).dropna(axis="columns", how="all")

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
        shown = [*keys, "variant", "source_name", "file", "line", "safepoints", "lower_bound"]
        functions = self.table("functions")[shown + FRAME_COLUMNS]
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
        """The same, with a library function that many programs share named once."""
        return self.changes.drop_duplicates(["function", "file", "line"])

    @property
    def frames_changed(self) -> bool:
        return "root_slots_before" in self.changes


def studies(results: Results, labels: Mapping[str, str] | None = None) -> list[Study]:
    declared = results.manifest["experiments"]
    return [Study(results, name, labels or {}) for name in declared if declared[name]["variants"]]


def distance(effect: Effect | None) -> float:
    """How far an effect is from no change, the same for a ratio and its inverse."""
    return abs(math.log(effect.ratio)) if effect and 0 < effect.ratio < math.inf else 0.0
