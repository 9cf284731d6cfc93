"""Judges HEAD against BASE, and decides whether the comparison fails.

Thresholds are the base's. All noisy comparisons share one error rate, since any one of them can
fail the gate.
"""

import fnmatch
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from passlab.analysis import pairing, verdicts
from passlab.analysis.intervals import FEWEST_SAMPLES, Vector
from passlab.analysis.sides import Entry, Key, Rows, Sides
from passlab.analysis.verdicts import Comparison, Effect
from passlab.model import schema
from passlab.model.sampling import Sampling
from passlab.support.errors import PasslabError

ANY_RISE_FAILS = ("root_slots", "root_stores", "frame_words", "allocated_words")
RISE_PAST_THRESHOLD_FAILS = (
    *("wall_s", "cpu_s", "instructions", "max_rss_bytes"),
    *("stack_bytes", "text_bytes", "data_bytes"),
)
"""So does a program's own metric. The rest explain a result, and fail only if given a threshold."""

_FRAME_METRICS = {c.name for c in schema.TABLES["functions"] if c.better}
_FUNCTIONS_NAMED = 10
_CAUSE_CHARACTERS = 300


class Note(NamedTuple):
    """Why an entry, or some of its metrics, has no effects. `gate` is as for an effect."""

    key: Key
    reason: str
    gate: str = "pass"
    metric: str = "status"  # what `--accept` calls it


@dataclass
class Judgement:
    """Each effect has, beyond the columns of the table, `changed`, and `gate`: pass, fail or
    accepted.
    """

    sides: Sides
    effects: list[Effect] = field(default_factory=list)
    controls: list[Effect] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    has_gaps: bool = False  # `unsure` is to fail, and a program of BASE went unjudged

    @property
    def is_empty(self) -> bool:
        """Whether nothing could be judged: no verdict rests on anything, and nothing broke."""
        return all(note.gate == "pass" for note in self.notes) and not any(
            effect["verdict"] != "unsure" or math.isfinite(effect["low"]) for effect in self.effects
        )

    @property
    def failed(self) -> bool:
        gates = [*(e["gate"] for e in self.effects), *(note.gate for note in self.notes)]
        return self.is_empty or self.has_gaps or "fail" in gates


def judge(sides: Sides, accept: Sequence[str] = (), fail_on_unsure: bool = False) -> Judgement:
    """`accept` holds globs, PROGRAM or PROGRAM:METRIC, of regressions that are meant."""
    base, head = sides.base, sides.head
    if not base.entries.keys() & head.entries.keys():
        raise PasslabError(
            f"{base.label} and {head.label} have no program, experiment and variant in common"
        )
    metrics = schema.metrics({"extra_metrics": head.extra_metrics | base.extra_metrics})
    judgement = Judgement(sides, warnings=list(sides.warnings))
    keys = {key.setting: key for key in base.entries}
    programs: dict[str, list[str]] = defaultdict(list)
    comparisons: list[Comparison] = []
    for key in base.entries | head.entries:
        programs[key.setting].append(key.program)
        if note := _why_not_judged(key, sides, accept):
            judgement.notes.append(note)
            is_gap = key in base.entries and not _accepted(accept, key.program, note.metric)
            judgement.has_gaps |= fail_on_unsure and is_gap and note.gate == "pass"
            continue
        shared = list(_comparisons(key, sides, metrics))
        comparisons += shared
        lost = _lost_metrics(key, sides, metrics)
        for name in lost:
            gate = "accepted" if _accepted(accept, key.program, name) else "fail"
            judgement.notes.append(Note(key, f"only BASE has {name}", gate, name))
        if not shared and not lost:
            judgement.notes.append(Note(key, "the two sides have no metric in common"))
    controls = list(_controls(sides, metrics["wall_s"]))
    programs[schema.CONTROL] = [control.program for control in controls]
    for effect in verdicts.judge([*comparisons, *controls], base.sampling, programs):
        if effect["variant"] == schema.CONTROL:
            judgement.controls.append(effect)
            continue
        key = keys[effect["variant"]]._replace(program=effect["program"])
        effect |= {"setting": key.setting, "experiment": key.experiment, "variant": key.variant}
        effect["changed"] = sides.changed(key)
        effect["threshold"] = threshold(base.sampling, effect["metric"])
        effect["gate"] = _gate(effect, metrics[effect["metric"]], accept, fail_on_unsure)
        if effect["verdict"] == "worse" and effect["metric"] in _FRAME_METRICS:
            effect["grew"] = _grown(sides, key, effect["metric"])
        judgement.effects.append(effect)
    rest = [c for c in comparisons if not _accepted(accept, c.program, c.metric.name)]
    if len(rest) < len(comparisons):
        others = verdicts.judge(rest, base.sampling, programs)
        _excuse_means(judgement.effects, others, metrics, fail_on_unsure)
    judgement.warnings += _warnings(judgement, metrics)
    return judgement


def threshold(sampling: Sampling, metric: str) -> float | None:
    """The relative change past which a regression fails; None if it never does."""
    if (chosen := sampling.thresholds.get(metric)) is not None:
        return None if chosen == "off" else chosen
    if metric in ANY_RISE_FAILS:
        return 0
    fails = metric in RISE_PAST_THRESHOLD_FAILS or metric not in schema.METRICS
    return sampling.threshold if fails else None


def _why_not_judged(key: Key, sides: Sides, accept: Sequence[str]) -> Note | None:
    base, head = sides.base.entries.get(key), sides.head.entries.get(key)
    if head is None:
        return Note(key, "only in BASE")
    if not head.ok and (base is None or base.ok):
        gate = "accepted" if _accepted(accept, key.program, "status") else "fail"
        return Note(key, f"newly failing: {_failure(head)}", gate)
    if base is None:
        return Note(key, "only in HEAD")
    if not base.ok:
        return Note(key, f"fails in {'BASE only' if head.ok else 'both'}: {_failure(base)}")
    return None


def _failure(entry: Entry) -> str:
    """A build's log opens with the tool that failed, and its own words follow."""
    status = entry.build["status"]
    lines = entry.log.partition("To reproduce")[0].strip().split("\n")
    cause = " ".join(" ".join(lines if status == schema.BUILD_FAILED else lines[:1]).split())
    return ": ".join(filter(None, [status, cause[:_CAUSE_CHARACTERS]]))


def _lost_metrics(key: Key, sides: Sides, metrics: Mapping[str, schema.Column]) -> list[str]:
    """The gated metrics that HEAD does not report, although BASE does."""
    base, head = (side.entries[key] for side in (sides.base, sides.head))
    return [
        name
        for name in metrics
        if threshold(sides.base.sampling, name) is not None
        and _reports(base, name)
        and not _reports(head, name)
    ]


def _reports(entry: Entry, metric: str) -> bool:
    return bool(np.isfinite(_values([*entry.samples, entry.build], metric)).any())


def _comparisons(
    key: Key, sides: Sides, metrics: Mapping[str, schema.Column]
) -> Iterator[Comparison]:
    base, head = sides.base.entries[key], sides.head.entries[key]
    pairs = _pairs(base.samples, head.samples) if sides.together else None
    for name, metric in metrics.items():
        built = _values([base.build], name), _values([head.build], name)
        sampled = _values(base.samples, name), _values(head.samples, name)
        found = pairing.comparison(key.program, key.setting, metric, *sampled, pairs)
        if found := found or pairing.comparison(key.program, key.setting, metric, *built):
            yield found


def _controls(sides: Sides, metric: schema.Column) -> Iterator[Comparison]:
    for key, again in sides.controls.items():
        first = sides.base.entries[key].samples
        values, pairs = (
            (_values(first, metric.name), _values(again, metric.name)),
            _pairs(first, again),
        )
        if found := pairing.comparison(key.program, schema.CONTROL, metric, *values, pairs):
            yield found


def _pairs(base: Rows, head: Rows) -> pairing.Positions | None:
    return pairing.shared(*([(row["host"], row["round"]) for row in rows] for rows in (base, head)))


def _values(rows: Rows, name: str) -> Vector:
    return np.array([row.get(name) for row in rows], dtype=np.float64)


def _gate(effect: Effect, metric: schema.Column, accept: Sequence[str], unsure_fails: bool) -> str:
    limit = effect["threshold"]
    # Exact figures are gated program by program; only noisy ones gain from being pooled.
    if limit is None or (effect["exact"] and effect["program"] == schema.GEOMEAN):
        return "pass"
    rise = effect["ratio"] - 1 if metric.better == "lower" else 1 - effect["ratio"]
    regressed = effect["verdict"] == "worse" and (math.isnan(rise) or round(rise, 12) > limit)
    if not regressed and not (unsure_fails and effect["verdict"] == "unsure"):
        return "pass"
    return "accepted" if _accepted(accept, effect["program"], metric.name) else "fail"


def _accepted(accept: Sequence[str], program: str, metric: str) -> bool:
    names = (program, f"{program}:{metric}")
    return any(pattern in names or fnmatch.filter(names, pattern) for pattern in accept)


def _excuse_means(
    effects: Sequence[Effect],
    unaccepted: Sequence[Effect],
    metrics: Mapping[str, schema.Column],
    unsure_fails: bool,
) -> None:
    """A mean over accepted regressions fails only if the other programs' mean does."""
    means = {(e["variant"], e["metric"]): e for e in unaccepted if e["program"] == schema.GEOMEAN}
    for effect in effects:
        if effect["program"] == schema.GEOMEAN and effect["gate"] == "fail":
            rest = effect | means.get((effect["setting"], effect["metric"]), {"threshold": None})
            if _gate(rest, metrics[effect["metric"]], (), unsure_fails) == "pass":
                effect["gate"] = "accepted"


def _grown(sides: Sides, key: Key, metric: str) -> list[dict[str, Any]]:
    """The functions whose frames grew most."""
    if key.program == schema.GEOMEAN:
        return []
    before = {row["function"]: row.get(metric) for row in sides.base.entries[key].functions()}
    grown: list[dict[str, Any]] = [
        {name: row.get(name) for name in ("function", "source_name", "file", "line")}
        | {"base": before.get(row["function"]) or 0, "head": row.get(metric) or 0}
        for row in sides.head.entries[key].functions()
        if (row.get(metric) or 0) > (before.get(row["function"]) or 0)
    ]
    return sorted(grown, key=lambda f: (f["base"] - f["head"], f["function"]))[:_FUNCTIONS_NAMED]


def _warnings(judgement: Judgement, metrics: Mapping[str, schema.Column]) -> Iterator[str]:
    yield from judgement.sides.base.sampling.unknown_metrics(metrics)
    if any(not e["exact"] and e["samples"] < FEWEST_SAMPLES for e in judgement.effects):
        yield f"Fewer than {FEWEST_SAMPLES} samples give no interval, and the verdict is unsure."
    if any(control["verdict"] in ("better", "worse") for control in judgement.controls):
        yield "A control differs from itself: distrust the timings of this run."
