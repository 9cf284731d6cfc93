"""The jobs of a plan, and the place of each one's record under results/work/.

A job's folder is KIND/SLOT/DIGEST: the slot says what it makes, and the digest covers all that
decides the result. So a record that exists is current, and samples of different builds never meet.
An attempt that may go better next time leaves a retry mark, and the next plan names a new record.
"""

import functools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from passlab import cache
from passlab.measure.model import Sampling
from passlab.plan import Cell, Plan, Recipe, reference_recipe
from passlab.workflow import building, julia, manifest, running
from passlab.workflow.layout import WORK, Index, Node, current_record
from passlab.workflow.running import Entrant, MeasureJob
from passlab.workflow.specs import BuildJob, Entry, ReportJob, TablesJob

_HOW_TO_RUN = {"ignore_lines", "metrics", "time_limit_s", "memory_limit_mb"}
_ONLY_FOR_VERDICTS = {"threshold", "thresholds", "higher_is_better"}


@dataclass
class Graph:
    """`specs` holds, by record, what each job is to do."""

    plan: Plan
    results: Path
    index: Index = field(default_factory=Index)
    specs: dict[str, BaseModel] = field(default_factory=dict)

    def add(self, slot: Sequence[str], key: object, spec: BaseModel, node: Node) -> str:
        folder = "/".join([WORK, *map(_slug, slot), cache.digest(key)[:16]])
        record = current_record(self.results, folder)
        self.specs[record] = spec
        self.index.nodes[record] = node
        return record


def make_graph(plan: Plan) -> Graph:
    config = plan.project.config
    graph = Graph(plan, plan.project.path(config.results))
    workloads: dict[tuple[str, str], list[Cell]] = {}
    for cell in plan.cells:
        workloads.setdefault((cell.program.name, cell.size), []).append(cell)
    entries = [entry for cells in workloads.values() for entry in _add_workload(graph, cells)]
    harvests = {
        name: graph.add(["julia", name], julia.fingerprint(job), job, Node(label=f"harvest {name}"))
        for name, job in julia.jobs(plan).items()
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
    measured = None if static else _add_measuring(graph, cells[0], entrants, source)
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


def _add_measuring(graph: Graph, first: Cell, entrants: list[Entrant], source: str) -> str:
    program, size = first.program, first.size
    sampling = graph.plan.project.config.sampling
    expected = program.workload(size).expected
    oracle = None
    if program.language == "ocaml" and not expected.is_file():
        oracle = _entrant(graph, "", "ocamlopt", reference_recipe(program), "auto")
    job = MeasureJob(
        program=program, size=size, sampling=sampling, entrants=entrants, oracle=oracle
    )
    inputs = _unique(entrant.built for entrant in [*entrants, *filter(None, [oracle])])
    key = [
        cache.code_digest("measure", "workflow/running.py"),
        source,
        cache.file_digest(expected) if expected.is_file() else None,
        program.workload(size).exit_status,
        program.bench.model_dump(include=_HOW_TO_RUN),
        sampling.model_dump(exclude=_ONLY_FOR_VERDICTS),
        [
            (entrant.experiment, entrant.variant, entrant.heap, entrant.built)
            for entrant in entrants
        ],
        inputs,
    ]
    experiments = "+".join(_unique(entrant.experiment for entrant in entrants))
    minutes = _minutes(sampling, len(entrants), program.bench.time_limit_s)
    node = Node(
        label=f"verify and time {program.name}",
        inputs=inputs,
        mem_mb=program.bench.memory_limit_mb + 500,
        runtime=minutes,
    )
    return graph.add(["measure", program.name, size, experiments], key, job, node)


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
    records = [record for entry in entries for record in (entry.built, entry.measured) if record]
    key = [
        cache.code_digest("analysis", "measure", "workflow"),
        job.model_dump_json(),
        history and manifest.commit(project.folder),
    ]
    node = Node(label="write the tables", inputs=_unique([*records, *harvests.values()]))
    graph.index.tables = graph.add(["tables"], key, job, node)
    report_key = [cache.code_digest("report"), graph.index.tables]
    node = Node(label="draw the report")
    graph.index.report = graph.add(["report"], report_key, ReportJob(history=history), node)


@functools.cache
def _slug(name: str) -> str:
    """A file name, safe in a wildcard, that no other name shares."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "-", name)[:60]
    return name if safe == name else f"{safe}.{cache.digest(name)[:8]}"


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
