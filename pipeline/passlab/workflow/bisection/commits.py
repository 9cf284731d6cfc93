"""Finds the commit at which a metric regressed. Each step is a comparison with GOOD."""

import glob
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from passlab.analysis import bisection, gate
from passlab.analysis.gate import Ruling
from passlab.model import schema
from passlab.model.metrics import TIME
from passlab.model.sampling import Sampling
from passlab.results.reader import Results, load, rows
from passlab.support.errors import PasslabError
from passlab.support.git import Repository
from passlab.workflow import comparison, workshop
from passlab.workflow.bisection import probes
from passlab.workflow.bisection.probes import OUTPUT, Answer, Probe, Question, Target
from passlab.workflow.comparison import Judging, Request
from passlab.workflow.side import Unplanned

_SHORT = 10
_QUIET = ("--quiet", "all")  # or the verdict of each step is lost among the lines of its workflow


def search(question: Question, options: Sequence[str]) -> Answer:
    workshop.check(options)
    options = options or _QUIET
    repository = Repository.holding(Path.cwd(), "GOOD and BAD are commits, unless with --passes")
    for ref in (question.good, question.bad):
        if not repository.find(ref) and "=" in ref:
            raise PasslabError(f"'{ref}' is not a commit. If it is a variant, add --passes")
    good, bad = map(repository.existing, (question.good, question.bad))
    if good == bad or repository.merge_base(good, bad) != good:
        problem = "are one commit" if good == bad else "are not in that order along one history"
        raise PasslabError(f"{question.good} and {question.bad} {problem}: GOOD must lead to BAD")
    with probes.journal([good, bad, repr(question)]) as remember:
        return _Search(repository, question, options, remember, good, bad).answer()


@dataclass
class _Search:
    repository: Repository
    question: Question
    options: Sequence[str]
    remember: probes.Remember
    good: str
    bad: str
    steps: list[tuple[str, str, Probe]] = field(default_factory=list)

    def answer(self) -> Answer:
        whole = Probe()
        for attempt in range(probes.ATTEMPTS):
            whole = self.remember(["ends", attempt], partial(self._ends, attempt, whole.budget_s))
            if not (whole.effect and whole.effect.verdict == "unsure"):
                break
        else:
            return Answer("unresolved", "The samples cannot tell whether it regressed.", whole)
        if not whole.target:
            return Answer("none", "There is no regression between the two.", whole)
        probes.tell(self.bad[:_SHORT], f"{whole.target.metric} of {whole.target.program}", whole)
        first_bad, open_ones = self._narrowed(whole)
        if open_ones:
            names = ", ".join(commit[:_SHORT] for commit in (*open_ones, first_bad))
            message = f"It lies among {names}, of which only the last could be judged."
            candidates = {"candidates": [*open_ones, first_bad]}
            return Answer("unresolved", message, whole, candidates, None, self.steps)
        return self._confirmed(first_bad, whole)

    def _narrowed(self, whole: Probe) -> tuple[str, list[str]]:
        """The first commit known to be bad, and its ancestors that could not be judged."""
        goods, bad, passed_over = [self.good], self.bad, set[str]()
        while True:
            listing = ("rev-list", "--bisect-all", bad, *(f"^{good}" for good in goods), "--")
            left = [line.split()[0] for line in self.repository.git(*listing).splitlines()]
            left.remove(bad)
            if not (point := next((one for one in left if one not in passed_over), None)):
                return bad, left
            side, probe = probes.decided(whole, partial(self._probe, self.good, point, whole))
            word = side or ("skipped" if probe.skipped else "undecided")
            probes.tell(point[:_SHORT], word, probe)
            self.steps.append((point, word, probe))
            if side == "bad":
                bad = point
            elif side == "good":
                goods.append(point)
            else:
                passed_over.add(point)

    def _confirmed(self, commit: str, whole: Probe) -> Answer:
        """With samples of its own, against its parent. In doubt, both changes are measured anew."""
        parent = self.repository.existing(f"{commit}^")
        own = self._probe(parent, commit, whole, 0, explaining=True)
        verdict = None if own.skipped else bisection.blame(own.shift, whole.shift, closely=False)
        for attempt in range(0 if verdict or own.skipped else probes.ATTEMPTS - 1):
            own = self._probe(parent, commit, whole, attempt, explaining=True, closely=True)
            again = self._probe(self.good, self.bad, whole, attempt, closely=True)
            if own.skipped or not (again.effect and again.effect.verdict == "worse"):
                break
            if verdict := bisection.blame(own.shift, again.shift, closely=True):
                whole = again
                break
        subject = self.repository.git("log", "-1", "--format=%s", commit, "--").strip()
        name = f"{commit[:_SHORT]} ({subject})"
        if verdict == "found":
            culprit = {"commit": commit, "subject": subject}
            return Answer(
                "found", f"The first bad commit is {name}.", whole, culprit, own, self.steps
            )
        start = "The change is spread over several commits" if verdict else "It cannot be resolved"
        message = f"{start}. Half of it is reached at {name}, which is not shown to be most of it."
        return Answer(verdict or "unresolved", message, whole, {}, own, self.steps)

    def _probe(
        self,
        base: str,
        head: str,
        whole: Probe,
        attempt: int,
        *,
        explaining: bool = False,
        closely: bool = False,
    ) -> Probe:
        target = whole.target
        assert target
        timing = probes.sampling_for(whole, attempt, [base, head, explaining], closely=closely)
        if explaining and target.metric == TIME:
            del timing["profile_s"]
        overrides = {**self.question.overrides, "experiments": [target.experiment]}
        overrides |= {"static": True} if probes.is_static(target.metric) else {}
        if target.program != schema.GEOMEAN:
            overrides["programs"] = [glob.escape(target.program)]
        request = Request(base, head, False, overrides, timing, target.variant)

        def measure() -> Probe:
            try:
                with comparison.measured(request, Judging(), self.options) as folder:
                    return probes.read(load(folder), target)
            except Unplanned as error:
                return Probe(target=target, skipped=" ".join(str(error).split()))

        return self.remember(repr(request), measure)

    def _ends(self, attempt: int, last_budget_s: float) -> Probe:
        question, metric = self.question, (self.question.metric or "").lower()
        timing: dict[str, Any] = {
            "seed": attempt,
            "profile_s": 0,
            "pause_runs": 0,
            **question.sampling,
        }
        timing["compile_time"] = "all" if metric.startswith("rebuild_") else "off"
        timing |= {"budget_s": 2 * last_budget_s} if attempt else {}
        if metric not in ("", OUTPUT, TIME):  # so that sampling waits for it
            usual = timing.get("threshold", Sampling.model_fields["threshold"].default)
            timing["thresholds"] = {metric: usual} | timing.get("thresholds", {})
        static = {"static": True} if probes.is_static(metric) else {}
        request = Request(self.good, self.bad, False, {**question.overrides, **static}, timing)
        with comparison.measured(request, Judging(), self.options) as folder:
            return _regression(load(folder), question.metric)


def _regression(results: Results, asked: str | None) -> Probe:
    """What to follow: a wrong output, else run time, else the largest that fails the gate. With no
    target nothing regressed, unless its effect is unsure."""
    metric = asked and probes.known_metric(asked, results)
    settings: Mapping[str, list[str]] = results.manifest["comparison"]["settings"]
    probe = Probe(budget_s=results.manifest["config"]["sampling"]["budget_s"])
    judgement = gate.judge(results)
    broken = {
        (n.setting, n.program) for n in judgement.notes if n.gate == "fail" and n.metric == "status"
    }
    failures = [b for b in rows(results.builds) if (b["experiment"], b["program"]) in broken]
    for build in failures if metric in (None, OUTPUT) else ():
        if build["status"] not in (schema.OK, schema.BUILD_FAILED):
            experiment, variant = settings[build["experiment"]]
            probe.target = Target(
                experiment=experiment, variant=variant, program=build["program"], metric=OUTPUT
            )
            probe.failure = f"{build['status']}: {build['message']}"
            return probe
    effects = [e for e in judgement.effects if e.metric == (metric or e.metric)]
    effects = [e for e in effects if not (e.is_mean and (e.exact or e.programs == 1))]
    counted = [e for e in effects if e.metric == (metric or TIME)]
    worse = [e for e in counted if e.verdict == "worse"] or [e for e in effects if e.gate == "fail"]
    if worse:
        probe.effect = effect = max(worse, key=_clearness)
        probe.target = Target(**{name: getattr(effect, name) for name in Target.model_fields})
    elif judgement.notes and (broken or not effects):
        note = next((n for n in judgement.notes if n.gate == "fail"), judgement.notes[0])
        raise PasslabError(f"GOOD and BAD cannot be compared: {note.program}: {note.reason}")
    elif not effects and metric != OUTPUT:
        raise PasslabError(f"--metric: none of these programs has {metric}")
    else:
        probe.effect = max(counted, key=lambda e: (e.verdict == "unsure", e.ratio), default=None)
    return probe


def _clearness(effect: Ruling) -> tuple[bool, float]:
    """One program is quicker to follow than a mean."""
    nearest = min(abs(end - 1) for end in (effect.low, effect.high))
    return not effect.is_mean, nearest if nearest >= 0 else float("inf")
