"""Judges HEAD against BASE from a comparison's tables, and decides whether it fails."""

import fnmatch
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from passlab.analysis import causes, effects
from passlab.analysis.causes import Cause
from passlab.analysis.intervals import FEWEST_SAMPLES
from passlab.analysis.pairing import Observations, Observed, sampling_of
from passlab.model import schema
from passlab.model.effect import Effect
from passlab.model.metrics import CPU_TIME, TIME, TOTAL, rebuild_time
from passlab.results.reader import Results, rows
from passlab.support.errors import PasslabError

Gate = Literal["pass", "fail", "accepted"]

_FUNCTIONS_NAMED, _CAUSES_NAMED = 10, 3
_CODE_SIZE = "text_bytes"


@dataclass(frozen=True)
class Grown:
    """A function whose frame grew, with its figure on each side."""

    function: str
    source_name: str | None
    file: str | None
    line: int | None
    base: int
    head: int


@dataclass(frozen=True, kw_only=True)
class Ruling(Effect):
    """An effect under the experiment and variant that were compared, with the gate's word."""

    setting: str  # the experiment of the comparison's own tables
    changed: bool  # whether the program's source, input or command differs between the sides
    threshold: float | None
    gate: Gate
    grew: list[Grown] | None  # for a worse frame
    causes: list[Cause] | None  # of a worse time, size or frame: the functions that gained most


@dataclass(frozen=True)
class Note:
    """Why a program, or one of its metrics, has no effects."""

    setting: str
    experiment: str
    variant: str
    program: str
    reason: str
    gate: Gate
    metric: str  # what `--accept` calls it
    is_gap: bool  # it passes, although BASE has the program


@dataclass(frozen=True)
class Judgement:
    comparison: schema.Comparison
    warnings: list[str]
    effects: list[Ruling]
    controls: list[Effect]
    notes: list[Note]
    has_gaps: bool  # `unsure` is to fail, and a program of BASE went unjudged

    @property
    def is_empty(self) -> bool:
        """Whether nothing could be judged: no verdict rests on anything, and nothing broke."""
        if self.effects and self.comparison["identical"]:
            return False  # it takes no samples to judge that
        return all(note.gate == "pass" for note in self.notes) and not any(
            effect.verdict != "unsure" or math.isfinite(effect.low) for effect in self.effects
        )

    @property
    def floor(self) -> float | None:
        """The change in one program's run time that could typically be seen."""
        times = (e for e in self.effects if e.metric == TIME and not e.is_mean)
        each = [effect.detectable for effect in times if 0 < effect.detectable < math.inf]
        return statistics.median(each) if each else None

    @property
    def failed(self) -> bool:
        gates = [*(effect.gate for effect in self.effects), *(note.gate for note in self.notes)]
        return self.is_empty or self.has_gaps or "fail" in gates


def judge(results: Results) -> Judgement:
    """Thresholds, and the regressions that are accepted, are those of the manifest."""
    return _Judge(results).judgement()


class _Judge:
    def __init__(self, results: Results) -> None:
        self._results, self._manifest = results, results.manifest
        self._places: dict[str, dict[Any, Any]] = {}
        self._effects: dict[tuple[str, str, str], Effect] = {}
        self._comparison = results.manifest["comparison"]
        self._sampling = sampling_of(results.manifest)
        self._observed = Observations(results, results.manifest)

    def judgement(self) -> Judgement:
        cells, comparison = effects.compared(self._manifest), self._comparison
        if not any(all(self._sides(*cell)) for cell in cells):
            raise PasslabError(
                f"{comparison['base']} and {comparison['head']} have no program, experiment and "
                "variant in common"
            )
        found = effects.of_comparison(self._observed)
        controls = [effect for effect in found if effect.variant == schema.CONTROL]
        found = [effect for effect in found if effect.variant != schema.CONTROL]
        self._effects = {(e.experiment, e.program, e.metric): e for e in found}
        rulings = list(map(self._ruling, found))
        judged = {(ruling.setting, ruling.program) for ruling in rulings}
        cells.sort(key=lambda cell: self._sides(*cell)[0] is None)
        notes = [note for cell in cells for note in self._notes(*cell, has_effects=cell in judged)]
        has_gaps = comparison["fail_on_unsure"] and any(
            note.is_gap and not self._accepts(note.program, note.metric) for note in notes
        )
        warnings = [*self._manifest.get("warnings", []), *self._warnings(rulings, controls)]
        return Judgement(comparison, warnings, rulings, controls, notes, has_gaps)

    def _sides(self, setting: str, program: str) -> list[Observed | None]:
        return [self._observed.get((setting, program, side)) for side in (schema.BASE, schema.HEAD)]

    def _threshold(self, metric: str) -> float | None:
        """The relative change past which a regression fails; None if it never does."""
        if (chosen := self._sampling.thresholds.get(metric)) is not None:
            return None if chosen == "off" else chosen
        usual = {"any rise": 0, "threshold": self._sampling.threshold, "never": None}
        return usual[self._observed.metrics[metric].gate]

    def _accepts(self, program: str, metric: str) -> bool:
        names = (program, f"{program}:{metric}")
        return any(g in names or fnmatch.filter(names, g) for g in self._comparison["accept"])

    def _notes(self, setting: str, program: str, *, has_effects: bool) -> Iterator[Note]:
        base, head = self._sides(setting, program)
        experiment, variant = self._comparison["settings"][setting]

        def note(reason: str, *, fails: bool = False, metric: str = "status") -> Note:
            gate: Gate = "accepted" if self._accepts(program, metric) else "fail"
            gate, is_gap = (gate, False) if fails else ("pass", base is not None)
            return Note(setting, experiment, variant, program, reason, gate, metric, is_gap)

        if head is None:
            yield note("only in BASE")
        elif not head.ok and (base.ok if base else head.status != schema.DOES_NOT_FIT):
            yield note(f"newly failing: {_failure(head)}", fails=True)
        elif base is None:
            yield note("only in HEAD")
        elif not base.ok:
            yield note(f"fails in {'BASE only' if head.ok else 'both'}: {_failure(base)}")
        else:
            gated = (name for name in self._observed.metrics if self._threshold(name) is not None)
            lost = [name for name in gated if base.reports(name) and not head.reports(name)]
            yield from (note(f"only BASE has {name}", fails=True, metric=name) for name in lost)
            if not has_effects and not lost:
                yield note("the two sides have no metric in common")

    def _ruling(self, effect: Effect) -> Ruling:
        setting, gate = effect.experiment, self._gate(effect)
        sources = {side.source for side in self._sides(setting, effect.program) if side}
        is_frame = self._observed.metrics[effect.metric].table == "functions"
        experiment, variant = self._comparison["settings"][setting]
        return Ruling(
            **vars(replace(effect, experiment=experiment, variant=variant)),
            setting=setting,
            changed=len(sources - {None}) > 1,
            threshold=self._threshold(effect.metric),
            gate=gate,
            grew=self._grown(effect) if is_frame and effect.verdict == "worse" else None,
            causes=self._causes(effect) if effect.verdict == "worse" else None,
        )

    def _gate(self, effect: Effect) -> Gate:
        if not self._offends(effect):
            return "pass"
        if self._accepts(effect.program, effect.metric):
            return "accepted"
        if effect.is_mean and self._comparison["accept"]:
            # A mean over accepted regressions fails only if the other programs' mean does.
            rest = self._unaccepted_means.get((effect.experiment, effect.metric))
            return "fail" if rest and self._offends(rest) else "accepted"
        return "fail"

    def _offends(self, effect: Effect) -> bool:
        limit = self._threshold(effect.metric)
        # Exact figures are gated program by program; only noisy ones gain from being pooled.
        if limit is None or (effect.exact and effect.is_mean):
            return False
        should_fall = self._observed.metrics[effect.metric].better == "lower"
        rise = effect.ratio - 1 if should_fall else 1 - effect.ratio
        regressed = effect.verdict == "worse" and (math.isnan(rise) or round(rise, 12) > limit)
        regressed = regressed and self._matters(effect, limit)
        return regressed or (self._comparison["fail_on_unsure"] and effect.verdict == "unsure")

    def _matters(self, effect: Effect, limit: float) -> bool:
        """Whether a rise in compile time or memory is more than negligible.

        A new stage counts only in the total, since its work may have come from another. If nothing
        else was timed, the total is held against the one sample of BASE's whole build.
        """
        least = self._observed.metrics[effect.metric].negligible
        if not least or effect.baseline_value:
            return not least or (effect.ratio - 1) * effect.baseline_value > least
        base = self._observed[effect.experiment, effect.program, schema.BASE]
        is_total = effect.metric == rebuild_time(TOTAL)
        return is_total and effect.value > max(least, limit * base.compile_s)

    @cached_property
    def _unaccepted_means(self) -> dict[tuple[str, str], Effect]:
        every = effects.sides(self._observed)
        rest = (c for c in every if not self._accepts(c.program, c.metric.name))
        found = effects.judged(rest, self._manifest)
        return {(effect.experiment, effect.metric): effect for effect in found if effect.is_mean}

    def _rows(self, name: str, setting: str, program: str) -> list[pd.DataFrame]:
        """Each side's, of that table."""
        table = self._results[name]
        if name not in self._places:
            self._places[name] = table.groupby([key.name for key in schema.KEYS]).indices
        keys = ((setting, program, side) for side in (schema.BASE, schema.HEAD))
        return [table.iloc[self._places[name].get(key, [])] for key in keys]

    def _causes(self, effect: Effect) -> list[Cause] | None:
        setting, metric = effect.experiment, effect.metric
        if metric in (TIME, CPU_TIME) and not effect.is_mean:
            cpu, wall = (self._effects.get((setting, effect.program, m)) for m in (CPU_TIME, TIME))
            base, head = self._rows("profile", setting, effect.program)
            if not (cpu and wall and len(base) and len(head)):
                return None
            found = causes.of_time(base, head, cpu, wall if metric == TIME else cpu)
        elif metric == _CODE_SIZE or self._observed.metrics[metric].table == "functions":
            base, head = self._rows("functions", setting, effect.program)
            found = causes.of_figure(base, head, "code_bytes" if metric == _CODE_SIZE else metric)
        else:
            return None
        return [cause for cause in found if cause.change > 0][:_CAUSES_NAMED] or None

    def _grown(self, effect: Effect) -> list[Grown]:
        """The functions whose frames grew most."""
        columns = ["function", "source_name", "file", "line", effect.metric]
        sides = self._rows("functions", effect.experiment, effect.program)
        base, head = (rows(side[columns]) for side in sides)
        before = {row["function"]: row[effect.metric] or 0 for row in base}
        every = (
            Grown(head=row.pop(effect.metric) or 0, base=before.get(row["function"], 0), **row)
            for row in head
        )
        grown = (function for function in every if function.head > function.base)
        return sorted(grown, key=lambda f: (f.base - f.head, f.function))[:_FUNCTIONS_NAMED]

    def _warnings(self, rulings: list[Ruling], controls: list[Effect]) -> Iterator[str]:
        yield from self._sampling.unknown_metrics(self._observed.metrics)
        if any(not e.exact and e.samples < FEWEST_SAMPLES for e in rulings):
            yield (
                f"Fewer than {FEWEST_SAMPLES} samples give no interval, and the verdict is unsure."
            )
        if moved := [control.program for control in controls if control.moved]:
            where = ", ".join(name for name in moved if name != schema.GEOMEAN) or "the mean"
            yield (
                f"A control differs from itself in {where}, at {self._sampling.confidence:.0%} "
                "confidence: distrust those timings."
            )


def _failure(side: Observed) -> str:
    return ": ".join(filter(None, [side.status, " ".join(side.message.split())]))
