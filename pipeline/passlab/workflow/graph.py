"""The jobs of a plan, and the place of each one's record under results/work/.

A job's folder is KIND/SLOT/DIGEST: the slot says what it makes, and the digest covers all that
it is asked for. If the record there is not current the plan names a new one, which renames the jobs
that follow too. So a record that Snakemake finds is current, and samples of different builds never
meet.
"""

import functools
import math
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from passlab.experiment import building, manifest, rebuilding
from passlab.experiment.config import Project
from passlab.experiment.gathering import TablesJob
from passlab.experiment.peers import julia_methods
from passlab.experiment.peers.julia import host
from passlab.experiment.plan import Plan, make_plan
from passlab.experiment.timing import TimingJob
from passlab.model.cells import Cell
from passlab.model.sampling import Sampling
from passlab.report.wording import short
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.files import write_atomic
from passlab.support.process import TIME_LIMIT_S
from passlab.workflow import records
from passlab.workflow.layout import JOB, REVISION, SPEC, WORK, Index, Node, ReportJob

_COMPILE_SHARE = 0.25  # of budget_s
_SMALLEST_FAMILY = 8
_LONGEST_LABEL = 120


@dataclass
class Graph:
    """`specs` holds, by record, what each job is to do."""

    results: Path
    index: Index = field(default_factory=lambda: Index(code=cache.code_digest(JOB)))
    specs: dict[str, BaseModel] = field(default_factory=dict)

    def add(self, slot: Sequence[str], key: object, spec: BaseModel, node: Node) -> str:
        folder = "/".join([WORK, *map(_slug, slot), cache.digest(key)[:16]])
        record = records.current(self.results, folder)
        self.specs[record] = spec
        self.index.nodes[record] = node
        return record

    def add_builds(self, plan: Plan, *revision: str) -> None:
        """A job for each recipe. The plan's cells then name the records of those jobs."""
        built = {}
        for name, recipe in plan.recipes.items():
            job = building.BuildJob(recipe=recipe, fingerprint=building.fingerprint(recipe))
            label = short(" ".join(["build", *revision, name]), _LONGEST_LABEL)
            node = Node(label=label, toolchains=building.toolchains_needed(recipe))
            node.threads = building.threads(recipe)
            slot = ["build", *revision, recipe.program.name, recipe.label]
            built[name] = self.add(slot, job.fingerprint, job, node)
        for cell in plan.cells:
            for one in cell.with_oracle:
                one.build = built[one.build]

    def add_timing(
        self,
        cells: Iterable[Cell],
        sampling: Sampling,
        controls: Callable[[list[Cell]], list[str]],
        pairs: Callable[[Cell], int],
        *,
        every_gated: bool = False,
        sides: bool = False,
    ) -> list[str]:
        """A job for each program and size. `controls` picks the experiments of one that get one,
        and `pairs` says how many share the error rate of a cell."""
        workloads: dict[tuple[str, str], list[Cell]] = {}
        for cell in cells:
            workloads.setdefault((cell.program, cell.size), []).append(cell)
        added = []
        for (program, size), together in workloads.items():
            # Rounded up, so that one more program seldom has the others timed again.
            family = 1 << (max(_SMALLEST_FAMILY, *map(pairs, together)) - 1).bit_length()
            job = TimingJob(
                cells=together,
                sampling=sampling,
                controls=controls(together),
                family=family,
                every_gated=every_gated,
                sides=sides,
            )
            limits = [c.subject.spec.limits for c in together if c.subject.spec]
            node = Node(
                label=f"verify and time {program} in {', '.join(_experiments(together))}",
                inputs=_unique(job.builds),
                mem_mb=(max(limit.memory_bytes for limit in limits) >> 20) + 500,
                runtime=_minutes(sampling, len(together), max(limit.time_s for limit in limits)),
            )
            slot = ["measure", program, size, "+".join(_experiments(together))]
            key = [
                [job.key(), job.stopping()],
                job.builds,
                [list(cell.given) for cell in together],
                str(self.results),
            ]
            added.append(self.add(slot, key, job, node))
        return added

    def add_rebuilds(
        self, cells: Iterable[Cell], sampling: Sampling, *, comparing: bool, static: bool
    ) -> list[str]:
        """A job for each program, to time the stages that turn out to differ between its builds."""
        stages = sampling.compile_time
        if stages == "off" or (stages == "auto" and (static or not comparing)):
            return []
        baselines: dict[tuple[str, str], Cell] = {}
        pairs: dict[str, list[tuple[Cell, Cell]]] = {}
        for cell in cells:
            baseline = baselines.setdefault((cell.experiment, cell.program), cell)
            if baseline.build != cell.build:
                pairs.setdefault(cell.program, []).append((baseline, cell))
        # A comparison's budget is twice a run's, for twice the variants.
        budget_s = sampling.budget_s * _COMPILE_SHARE / (2 if comparing else 1)
        added = []
        for program, own in pairs.items():
            builds = _unique(cell.build for pair in own for cell in pair)
            job = rebuilding.RebuildJob(
                pairs=own,
                commands={build: self._rebuilder(build) for build in builds},
                sampling=sampling,
                budget_s=budget_s,
                every=stages == "all",
                once=comparing and stages != "all",
            )
            node = Node(
                label=f"time the stages of {program}",
                kind="rebuild",
                inputs=builds,
                mem_mb=4500,  # two builds at once
                runtime=math.ceil(max(job.longest_s, 2 * TIME_LIMIT_S) / 60),
            )
            key = [
                [cache.code_digest(module) for module in (rebuilding.__name__, REVISION)],
                [(cell.key, cell.build) for pair in own for cell in pair],
                [sampling.for_timing(), sampling.for_stopping(), job.every, job.once],
            ]
            slot = ["measure", program, "compile time", "+".join(_experiments([c for c, _ in own]))]
            added.append(self.add(slot, key, job, node))
        return added

    def _rebuilder(self, build: str) -> list[str]:
        python = self.index.nodes[build].command[:-1] or [sys.executable, "-P", "-m"]
        return [*python, REVISION, "rebuild", str((self.results / build).with_name(SPEC))]

    def add_results(self, job: TablesJob, history: Path | None = None) -> None:
        folder = job.outline.folder
        commit = manifest.commit(folder) if history and folder else None
        inputs = _unique([*(cell.build for cell in job.cells), *job.measured])
        key = [self.index.code, job.model_dump_json(), commit]
        node = Node(label="write the tables", inputs=inputs)
        self.index.tables = self.add(["tables"], key, job, node)
        key = [self.index.tables, str(history)]
        node = Node(label="draw the report")
        self.index.report = self.add(["report"], key, ReportJob(history=history), node)

    def write_specs(self) -> None:
        for record, spec in self.specs.items():
            path, text = (self.results / record).with_name(SPEC), spec.model_dump_json().encode()
            if not path.exists() or path.read_bytes() != text:
                write_atomic(path, text)


def of_run(project: Project) -> Graph:
    config = project.config
    with reads.recording():  # so that each file and tool is looked at once
        plan, graph = make_plan(project), Graph(project.path(config.results))
        outline, cells = manifest.outline(plan), list(plan.cells)
        graph.add_builds(plan)
        sizes = {
            name: len(one["programs"]) * (len(one["variants"]) - 1)
            for name, one in outline.experiments.items()
        }
        timed = [] if config.static else cells
        measured = graph.add_timing(
            timed, config.sampling, _experiments, lambda cell: sizes[cell.experiment]
        )
        measured += graph.add_rebuilds(
            cells, config.sampling, comparing=False, static=config.static
        )
        for name, job in julia_methods.jobs(plan).items():
            node = Node(label=f"harvest {name}", toolchains=host.toolchains_needed(job.julia))
            record = graph.add(["julia", name], julia_methods.fingerprint(job), job, node)
            cells += julia_methods.cells(name, job, record)
        history = config.history and project.path(config.history)
        graph.add_results(TablesJob(outline=outline, cells=cells, measured=measured), history)
    return graph


def _experiments(cells: list[Cell]) -> list[str]:
    return _unique(cell.experiment for cell in cells)


def _minutes(sampling: Sampling, variants: int, limit_s: float) -> int:
    """Time to ask a cluster for: the budget, and all runs beyond it at a tenth of their limit."""
    in_turns = 3 * (sampling.rounds or 0)  # a variant, its baseline and some controls
    rounds = (sampling.rounds or sampling.min_rounds) + in_turns + sampling.warmup + 13
    profiles_s = 8 * variants * sampling.profile_s
    return 10 + math.ceil(
        (2 * sampling.budget_s + profiles_s + rounds * variants * limit_s / 10) / 60
    )


@functools.cache
def _slug(name: str) -> str:
    """A file name, safe in a wildcard, that no other name shares."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "-", name)[:60]
    return name if safe == name else f"{safe}.{cache.digest(name)[:8]}"


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
