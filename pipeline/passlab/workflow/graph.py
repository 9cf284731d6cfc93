"""The jobs of a plan, and the place of each one's record under results/work/.

A job's folder is KIND/SLOT/DIGEST: the slot says what it makes, and the digest covers all that
it is asked for. If the record there is not current the plan names a new one, which renames the jobs
that follow too. So a record that Snakemake finds is current, and samples of different builds never
meet.
"""

import functools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from passlab.experiment import building, manifest, running
from passlab.experiment.peers import julia_methods
from passlab.experiment.plan import Cell, Plan, Recipe
from passlab.experiment.running import Entrant, MeasureJob
from passlab.model.sampling import Sampling
from passlab.support import cache
from passlab.support.cache import reads
from passlab.workflow import keeping, records
from passlab.workflow.layout import JOB, WORK, Index, Node
from passlab.workflow.specs import BuildJob, Entry, ReportJob, TablesJob


@dataclass
class Graph:
    """`specs` holds, by record, what each job is to do."""

    plan: Plan
    results: Path
    index: Index = field(default_factory=Index)
    specs: dict[str, BaseModel] = field(default_factory=dict)

    def add(self, slot: Sequence[str], key: object, spec: BaseModel, node: Node) -> str:
        folder = "/".join([WORK, *map(_slug, slot), cache.digest(key)[:16]])
        record = records.current(self.results, folder)
        self.specs[record] = spec
        self.index.nodes[record] = node
        return record


def make_graph(plan: Plan) -> Graph:
    with reads.recording():  # so that each file and tool is looked at once
        return _graph(plan)


def _graph(plan: Plan) -> Graph:
    config = plan.project.config
    graph = Graph(plan, plan.project.path(config.results), Index(code=cache.code_digest(JOB)))
    workloads: dict[tuple[str, str], list[Cell]] = {}
    for cell in plan.cells:
        workloads.setdefault((cell.program.name, cell.size), []).append(cell)
    entries = [entry for cells in workloads.values() for entry in _add_workload(graph, cells)]
    harvests = {
        name: graph.add(
            ["julia", name], julia_methods.fingerprint(job), job, Node(label=f"harvest {name}")
        )
        for name, job in julia_methods.jobs(plan).items()
    }
    order = {name: position for position, name in enumerate(plan.variants)}
    entries.sort(key=lambda entry: order[entry.experiment])
    _add_results(graph, entries, harvests)
    return graph


def _add_workload(graph: Graph, cells: Sequence[Cell]) -> list[Entry]:
    """The builds of one program at one size, and the job that times them all."""
    program, size = cells[0].program, cells[0].size
    entrants = [
        _entrant(graph, cell.experiment, cell.variant, cell.recipe, cell.heap) for cell in cells
    ]
    source = running.source_digest(program, size)
    static = graph.plan.project.config.static
    measured = None if static else _add_measuring(graph, cells, entrants, source)
    return [
        Entry(
            experiment=cell.experiment,
            program=program.name,
            variant=cell.variant,
            settings=cell.settings,
            columns={
                "language": program.language,
                "source_digest": source,
                "build_command": building.build_command(cell.recipe),
                "run_command": running.run_command(cell.recipe, size),
            },
            built=entrant.built,
            measured=measured,
        )
        for cell, entrant in zip(cells, entrants, strict=True)
    ]


def _entrant(graph: Graph, experiment: str, variant: str, recipe: Recipe, heap: str) -> Entrant:
    slot = ["build", recipe.program.name, building.label(recipe)]
    fingerprint = building.fingerprint(recipe)
    node = Node(label=f"build {recipe.program.name} ({building.label(recipe)})")
    built = graph.add(slot, fingerprint, BuildJob(recipe=recipe, fingerprint=fingerprint), node)
    return Entrant(experiment=experiment, variant=variant, heap=heap, recipe=recipe, built=built)


def _add_measuring(
    graph: Graph, cells: Sequence[Cell], entrants: list[Entrant], source: str
) -> str:
    program, size = cells[0].program, cells[0].size
    sampling = graph.plan.project.config.sampling
    for cell, entrant in zip(cells, entrants, strict=True):
        if oracle := cell.oracle:
            entrant.oracle = _entrant(graph, "", building.label(oracle), oracle, "auto")
    job = MeasureJob(program=program, size=size, sampling=sampling, entrants=entrants)
    timing = keeping.timing_job(job, source)
    builds = keeping.builds_of(job)
    key = [cache.code_digest(keeping.__name__), timing.key, list(timing.given), builds]
    experiments = "+".join(_unique(entrant.experiment for entrant in entrants))
    minutes = _minutes(sampling, len(entrants), program.bench.time_limit_s)
    node = Node(
        label=f"verify and time {program.name}",
        inputs=_unique(builds),
        mem_mb=program.bench.memory_limit_mb + 500,
        runtime=minutes,
    )
    return graph.add(["measure", program.name, size, experiments], key, timing, node)


def _minutes(sampling: Sampling, variants: int, limit_s: float) -> int:
    """Time to ask a cluster for: the budget, and all runs beyond it at a tenth of their limit."""
    rounds = (sampling.rounds or sampling.min_rounds) + sampling.warmup + 10
    return 10 + math.ceil((2 * sampling.budget_s + rounds * variants * limit_s / 10) / 60)


def _add_results(graph: Graph, entries: list[Entry], harvests: dict[str, str]) -> None:
    project = graph.plan.project
    history = project.config.history and project.path(project.config.history)
    job = TablesJob(
        folder=project.folder,
        outline=manifest.outline(graph.plan),
        entries=entries,
        harvests=harvests,
    )
    inputs = [record for entry in entries for record in (entry.built, entry.measured) if record]
    key = [
        graph.index.code,
        job.model_dump_json(),
        manifest.commit(project.folder) if history else None,
    ]
    node = Node(label="write the tables", inputs=_unique([*inputs, *harvests.values()]))
    graph.index.tables = graph.add(["tables"], key, job, node)
    node = Node(label="draw the report")
    graph.index.report = graph.add(
        ["report"], [graph.index.tables, str(history)], ReportJob(history=history), node
    )


@functools.cache
def _slug(name: str) -> str:
    """A file name, safe in a wildcard, that no other name shares."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "-", name)[:60]
    return name if safe == name else f"{safe}.{cache.digest(name)[:8]}"


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
