"""Finds the first run of an LLVM pass after which two variants differ.

The variants' runs of passes are merged into one sequence. At each point of it both are built with
their optimisers stopped there, and compared. All of it happens in this process.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from passlab.analysis import alignment
from passlab.analysis.bisection import Side
from passlab.compiler.linker import symbols
from passlab.compiler.llvm import commentary
from passlab.compiler.llvm.commentary import PassRun
from passlab.compiler.stages import pipeline
from passlab.experiment import building, config, gathering, revisions, timing, training
from passlab.experiment.plan import Plan, make_plan
from passlab.experiment.recipe import Recipe
from passlab.model import axes
from passlab.model.cells import Cell
from passlab.model.metrics import TIME
from passlab.model.sampling import Sampling
from passlab.results.reader import Results, load
from passlab.support import toolchains, trees
from passlab.support.errors import PasslabError, suggest
from passlab.support.files import read_text, write_atomic
from passlab.workflow import comparison
from passlab.workflow.bisection import probes
from passlab.workflow.bisection.probes import OUTPUT, Answer, Probe, Question, Target
from passlab.workflow.comparison import Judging

_USUAL = (OUTPUT, TIME, "text_bytes")  # the first of these that differs is followed

_Limits = tuple[dict[str, int], dict[str, int]]


def search(question: Question) -> Answer:
    toolchains.require_supported()
    plan = make_plan(config.load(Path.cwd(), question.overrides))
    cells = _chosen(plan, question)
    asked = [building.fingerprint(plan.recipes[cell.build]) for cell in cells]
    with probes.journal([asked, [cell.given for cell in cells], repr(question)]) as remember:
        return _Search(plan, cells, question, remember).answer()


def _chosen(plan: Plan, question: Question) -> tuple[Cell, Cell]:
    cells = {cell.key: cell for cell in plan.cells}
    for name in (question.good, question.bad):
        if name not in (known := dict.fromkeys(cell.variant for cell in plan.cells)):
            raise PasslabError(f"--passes: '{name}' is not a variant: {suggest(name, known)}")
    places = [k[:2] for k in cells if k[2] == question.good and (*k[:2], question.bad) in cells]
    if len(places) != 1 or question.good == question.bad:
        found = ", ".join(f"{program} in {experiment}" for experiment, program in places[:8])
        raise PasslabError(
            "--passes takes two variants of one experiment and one program"
            + f": choose with --experiment and --programs among {found}" * (len(places) > 1)
        )
    good, bad = (cells[*places[0], name] for name in (question.good, question.bad))
    for cell in (good, bad):
        if not (request := plan.recipes[cell.build].request):
            raise PasslabError(
                f"--passes: passlab's LLVM does not build {cell.program} as {cell.variant}"
            )
        if request.settings["without"] != axes.NONE and request.settings["pgo"] == "on":
            raise PasslabError(
                "--passes: LLVM cannot stop a pipeline that has both `without` and `pgo`"
            )
    if good.settings["lto"] != bad.settings["lto"]:
        raise PasslabError(
            "--passes: variants that differ in `lto` have no runs of passes in common"
        )
    return good, bad


@dataclass
class _Search:
    plan: Plan
    cells: tuple[Cell, Cell]
    question: Question
    remember: probes.Remember
    steps: list[tuple[str, str, Probe]] = field(default_factory=list)

    def answer(self) -> Answer:
        whole = self.remember("ends", self._ends)
        if not whole.target:
            is_open = whole.effect and whole.effect.verdict == "unsure"
            words = (
                "The samples cannot tell whether they differ." if is_open else "They do not differ."
            )
            return Answer("unresolved" if is_open else "none", words, whole)
        runs = [self._runs(cell) for cell in self.cells]
        points = alignment.merged(*runs)
        good, bad, own = -1, len(points), whole
        while bad - good > 1:
            point = (good + bad) // 2 if good >= 0 else 0
            side, probe = self._side(whole, _limits(runs, points[:point]))
            word = side or ("skipped" if probe.skipped else "undecided")
            self.steps.append(probes.tell(f"{point} of {len(points)}", word, probe))
            if not side:
                message = (
                    f"It lies between runs {max(good, 0)} and {bad}; {point} cannot be judged."
                )
                return Answer("unresolved", message, whole, steps=self.steps)
            good, bad, own = (good, point, probe) if side == "bad" else (point, bad, own)
        if bad == 0:
            message = "They differ before any pass has run, so the cause is outside the optimiser."
            return Answer("unresolved", message, whole, own=own, steps=self.steps)
        message, culprit = self._named(runs, points[bad - 1])
        if own.effect and not own.shift.estimate / whole.shift.estimate >= 0.5:
            message += " That is not most of the change; --threshold looks past small differences."
        return Answer("found", message, whole, culprit, own, self.steps)

    def _named(
        self, runs: list[list[tuple[str, PassRun]]], point: alignment.Step
    ) -> tuple[str, dict[str, Any]]:
        sides = zip(self.cells, runs, point, strict=True)
        having = {cell.variant: own[: n + 1] for cell, own, n in sides if n is not None}
        variant, (*_, (file, run)) = next(iter(having.items()))
        function = symbols.demangled([run.function]).get(run.function, run.function)
        where = (function or "the module") + f" in {file}" * bool(file)
        which = f"only {variant} has" if len(having) == 1 else "both have"
        # As -opt-bisect-limit counts them: from 1, and for each file anew.
        numbers = {name: sum(other == file for other, _ in own) for name, own in having.items()}
        culprit = {
            "pass": run.name,
            "function": function or None,
            "file": file or None,
            "runs": numbers,
        }
        return f"They first differ after {run.name} on {where}, a run that {which}.", culprit

    def _side(self, whole: Probe, limits: _Limits) -> tuple[Side | None, Probe]:
        """An exact metric differs once it is past its threshold, which by default any change is."""
        side, probe = probes.decided(whole, partial(self._probe, whole, limits))
        if (effect := probe.effect) and effect.exact:
            given = Sampling.model_validate({"threshold": 0, **self.question.sampling})
            least = given.threshold_of(effect.metric, given.threshold)
            differs = abs(effect.value - effect.baseline_value) > least * effect.baseline_value
            side = "bad" if differs else "good"
        return side, probe

    def _probe(self, whole: Probe, limits: _Limits, attempt: int) -> Probe:
        def measure() -> Probe:
            assert whole.target
            settings = probes.sampling_for(whole, attempt, limits)
            return probes.read(self._compared(limits, settings, whole.target.metric), whole.target)

        return self.remember([limits, attempt], measure)

    def _ends(self) -> Probe:
        asked, (cell, _) = self.question.metric, self.cells
        results = self._compared(({}, {}), {}, (asked or "").lower())
        open_one = Probe()
        for metric in [probes.known_metric(asked, results)] if asked else _USUAL:
            target = Target(
                experiment=cell.experiment, variant="", program=cell.program, metric=metric
            )
            probe = probes.read(results, target)
            if probe.skipped:
                raise PasslabError(f"the two variants cannot be compared: {probe.skipped}")
            if probe.failure or (probe.effect and probe.effect.moved):
                return probe
            if probe.effect and not open_one.effect:
                open_one = Probe(effect=probe.effect)
        return open_one

    def _sampling(self, settings: Mapping[str, Any]) -> Sampling:
        quick = {"profile_s": 0, "pause_runs": 0, **self.question.sampling}
        return self.plan.project.config.sampling.overlaid(quick).overlaid(settings)

    def _recipe(self, cell: Cell, limits: dict[str, int]) -> Recipe:
        recipe = self.plan.recipes[cell.build]
        assert recipe.request
        request = recipe.request.model_copy(update={"marked": False, "pass_limits": limits})
        return recipe.model_copy(update={"request": request})

    def _runs(self, cell: Cell) -> list[tuple[str, PassRun]]:
        """Each with its source file, if files are built by themselves."""
        build = pipeline.build(training.request_of(self._recipe(cell, {})))
        logs = ((file, read_text(log)) for file, (_, log) in build.optimised.items())
        return [(file, run) for file, log in logs for run in commentary.pass_runs(log)]

    def _compared(self, limits: _Limits, settings: Mapping[str, Any], metric: str) -> Results:
        sampling, is_static = self._sampling(settings), probes.is_static(metric)
        with trees.scratch() as folder:

            def built(cell: Cell, recipe: Recipe, name: str) -> Cell:
                record = f"{name}/1.json"
                write_atomic(
                    folder / record, building.build(recipe, folder / name).model_dump_json()
                )
                return cell.model_copy(update={"build": record, "variant": ""})

            sides = []
            for role, cell, own in zip(revisions.ROLES, self.cells, limits, strict=True):
                sides.append([side := built(cell, self._recipe(cell, own), role)])
                if cell.oracle and not is_static:
                    side.oracle = built(
                        cell.oracle, self.plan.recipes[cell.oracle.build], f"{role}.0"
                    )
            pairs, records = revisions.paired(sides[0], sides[1]), []
            if not is_static:
                controls = comparison.first_pair(pairs.cells)
                job = timing.TimingJob(cells=pairs.cells, sampling=sampling, controls=controls)
                write_atomic(
                    folder / "timed.json", timing.measure(job, folder, folder).model_dump_json()
                )
                records.append("timed.json")
            labels = self.question.good, self.question.bad
            outline = comparison.outline(pairs, sampling, Judging(), labels, [])
            gathering.write(
                gathering.TablesJob(outline=outline, cells=pairs.cells, measured=records),
                folder,
                {},
            )
            return load(folder)


def _limits(runs: list[list[tuple[str, PassRun]]], done: list[alignment.Step]) -> _Limits:
    def of(side: int) -> dict[str, int]:
        counts = Counter(runs[side][n][0] for step in done if (n := step[side]) is not None)
        return {file: counts[file] for file, _ in runs[side]}

    return of(0), of(1)
