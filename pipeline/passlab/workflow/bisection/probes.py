"""What a bisection asks of each comparison that it makes, and the journal of the answers."""

import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel

from passlab.analysis import bisection, gate
from passlab.analysis.bisection import Shift, Side
from passlab.analysis.gate import Ruling
from passlab.model import schema
from passlab.model.metrics import FIGURES, TIME
from passlab.report import wording
from passlab.results.reader import Results, rows
from passlab.support import cache, trees
from passlab.support.cache import space
from passlab.support.errors import PasslabError, suggest
from passlab.support.files import read_text, write_atomic

OUTPUT = "output"
"""In place of a metric: whether the program ends well, with the right output."""
ATTEMPTS = 3
_LARGEST_THRESHOLD = 0.5


@dataclass(frozen=True)
class Question:
    """`overrides` are laid over the config, and `sampling` over its settings of that name."""

    good: str
    bad: str
    metric: str | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    sampling: Mapping[str, Any] = field(default_factory=dict)


class Target(BaseModel, frozen=True):
    experiment: str
    variant: str
    program: str
    metric: str


class Probe(BaseModel, ser_json_inf_nan="constants"):
    """One comparison's word on a target. It has an `effect`, or a `failure` of one side's run, or
    else it was `skipped` for a reason. `budget_s` is the time that its sampling could have had."""

    target: Target | None = None
    effect: Ruling | None = None
    failure: str = ""
    skipped: str = ""
    budget_s: float = 0

    @property
    def shift(self) -> Shift:
        return Shift.of(self.effect) if self.effect else Shift.exact(bool(self.failure))

    def __str__(self) -> str:
        if not (effect := self.effect):
            return self.skipped or self.failure or "the same output"
        if effect.exact and not effect.is_mean:
            ends = (
                wording.quantity(v, effect.metric) for v in (effect.baseline_value, effect.value)
            )
            return f"{wording.size(effect)} ({' to '.join(ends)})"
        return wording.stated(effect)


@dataclass
class Answer:
    """`culprit` has the keys that the JSON gives it. `steps` are the points tried, in order."""

    status: Literal["found", "none", "spread", "unresolved"]
    message: str
    whole: Probe
    culprit: dict[str, Any] = field(default_factory=dict)
    own: Probe | None = None
    steps: list[tuple[str, str, Probe]] = field(default_factory=list)


def known_metric(name: str, results: Results) -> str:
    valid = [OUTPUT, *schema.metrics(results.manifest)]
    if not (found := [metric for metric in valid if metric.lower() == name.lower()]):
        raise PasslabError(f"--metric: '{name}' is not a metric: {suggest(name, valid)}")
    return found[0]


def is_static(metric: str | None) -> bool:
    return metric in FIGURES and FIGURES[metric].table in ("builds", "functions")


def read(results: Results, target: Target) -> Probe:
    """The results are of the target's variant alone."""
    probe = Probe(target=target, budget_s=results.manifest["config"]["sampling"]["budget_s"])
    builds = [b for b in rows(results.builds) if target.program in (b["program"], schema.GEOMEAN)]
    failed = [build for build in builds if build["status"] != schema.OK]
    why = failed and f"{failed[0]['program']}: {failed[0]['status']}: {failed[0]['message']}"
    if target.metric == OUTPUT and len(builds) == 2:
        if len(failed) < 2 and all(build["status"] != schema.BUILD_FAILED for build in failed):
            return probe.model_copy(update={"failure": why or ""})
    elif not failed:
        for effect in gate.judge(results).effects:
            if (effect.program, effect.metric) == (target.program, target.metric):
                return probe.model_copy(update={"effect": effect})
    return probe.model_copy(update={"skipped": why or f"it has no {target.metric}"})


def sampling_for(
    whole: Probe, attempt: int, seed: object, *, closely: bool = False
) -> dict[str, Any]:
    """Settings under which sampling stops once a point is known to have the change or to lack it.
    Each attempt has layouts of its own, and twice the time of the last."""
    assert whole.target
    metric = whole.target.metric
    settings: dict[str, Any] = {
        "seed": int(cache.digest([seed, attempt, closely])[:7], 16),
        "budget_s": whole.budget_s * 2**attempt,
        "compile_time": "all" if metric.startswith("rebuild_") else "off",
        "profile_s": 0,
        "pause_runs": 0,
    }
    if not whole.effect or whole.effect.exact:
        return settings | {"rounds": 2, "turns": False}
    size = min(abs(math.expm1(whole.shift.estimate)), 2 * _LARGEST_THRESHOLD)
    # Only the target is awaited, unless run time is: its threshold then lets it go at once.
    thresholds = {TIME: _LARGEST_THRESHOLD, metric: size / 2}
    return settings | {
        "thresholds": thresholds,
        "precision": min(size / 4, 0.2) if closely else None,
    }


def decided(whole: Probe, probe: Callable[[int], Probe]) -> tuple[Side | None, Probe]:
    """Try a point until it has a side, or is skipped, or the attempts run out."""
    for attempt in range(ATTEMPTS):
        found = probe(attempt)
        side = None if found.skipped else bisection.side(found.shift, whole.shift)
        if side or found.skipped:
            break
    return side, found


def tell(point: str, word: str, probe: Probe) -> tuple[str, str, Probe]:
    print(f"bisect: {point}: {word}: {probe}", file=sys.stderr, flush=True)
    return point, word, probe


Remember = Callable[[object, Callable[[], Probe]], Probe]


@contextmanager
def journal(request: object) -> Iterator[Remember]:
    """Keeps each probe until the bisection has its answer, so that the same command goes on."""
    folder = cache.root() / "compare" / cache.digest(["bisect", str(Path.cwd()), request])
    space.use(folder)
    folder.mkdir(parents=True, exist_ok=True)

    def remember(key: object, make: Callable[[], Probe]) -> Probe:
        file = folder / f"{cache.digest([key, cache.code_digest(__name__)])}.json"
        if not file.exists():
            write_atomic(file, make().model_dump_json())
        return Probe.model_validate(json.loads(read_text(file)))

    with FileLock(folder.with_suffix(".lock")):
        yield remember
        trees.remove(folder)
