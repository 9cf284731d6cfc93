"""A comparison of two git refs, as one run of the workflow over both sides' cells.

The work lives in a cache folder named after the request until it has been judged, so the same
command after an interruption finds its finished builds and rounds.
"""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from passlab.experiment import revisions
from passlab.experiment.gathering import TablesJob
from passlab.experiment.manifest import Outline
from passlab.experiment.revisions import ROLES, Trees
from passlab.model import schema
from passlab.model.cells import Built, Cell
from passlab.model.sampling import Sampling
from passlab.support import cache, toolchains, trees
from passlab.support.cache import space
from passlab.support.errors import PasslabError
from passlab.support.files import read_text
from passlab.support.git import Repository
from passlab.workflow import launch, side
from passlab.workflow.graph import Graph
from passlab.workflow.session import Session
from passlab.workflow.side import Side


@dataclass(frozen=True)
class Request:
    """`overrides` are laid over both configs, and `timing` over the base's sampling settings."""

    base: str
    head: str
    merge_base: bool = False
    overrides: Mapping[str, Any] = field(default_factory=dict)
    timing: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Judging:
    """What the gate is told. `thresholds` are laid over the base's sampling settings."""

    thresholds: Mapping[str, Any]
    accept: list[str]
    fail_on_unsure: bool


@contextmanager
def measured(request: Request, judging: Judging, options: Sequence[str]) -> Iterator[Path]:
    """The comparison's results folder, until the block ends. `options` go to Snakemake."""
    toolchains.require_supported()
    repository = Repository.holding(Path.cwd())
    refs = [request.base, request.head]
    commits = list(map(repository.commit, refs))
    if request.merge_base:
        refs[0], commits[0] = "merge base", repository.merge_base(*commits)
    labels = [
        f"{r} ({c[:10]})" if c else "uncommitted work" for r, c in zip(refs, commits, strict=True)
    ]
    work = cache.root() / "compare" / cache.digest([str(Path.cwd()), commits, repr(request)])
    space.use(work)
    work.mkdir(parents=True, exist_ok=True)
    graph = Graph(work / "results")

    def plan(role: str, label: str, commit: str | None) -> Side:
        repository.export(commit, work / role)
        project = work / role / Path.cwd().relative_to(repository.top)
        return side.planned(label, work / role, project, graph.results, request.overrides)

    with FileLock(work.with_suffix(".lock")), _emptied([work / role for role in ROLES]):
        print(f"Comparing {labels[1]} with {labels[0]}", file=sys.stderr, flush=True)
        with ThreadPoolExecutor() as pool:
            base, head = pool.map(plan, ROLES, labels, commits)
        exported = Trees(repository.top, *(work / role for role in ROLES))
        exported.refuse_shared(
            [*base.outside, *head.outside, *exported.named_in(base.scripts + head.scripts)]
        )
        others = {cell.key: cell for cell in head.cells}
        alike = others.keys() == {cell.key for cell in base.cells} and all(
            exported.run_alike(cell, others[cell.key]) for cell in base.cells
        )
        _add_jobs(graph, base, head, request, judging, labels, alike)
        _run(graph, work, options)
        for record in base.nodes | head.nodes:  # only the tools know all that a build reads
            exported.refuse_shared(
                Built.model_validate_json(read_text(graph.results / record)).read
            )
        yield graph.results
        trees.remove(work)


@contextmanager
def _emptied(folders: Sequence[Path]) -> Iterator[None]:
    try:
        for folder in folders:
            trees.remove(folder)
        yield
    finally:
        for folder in folders:
            trees.remove(folder)


def _add_jobs(
    graph: Graph,
    base: Side,
    head: Side,
    request: Request,
    judging: Judging,
    labels: list[str],
    alike: bool,
) -> None:
    if not {cell.key for cell in base.cells} & {cell.key for cell in head.cells}:
        raise PasslabError(
            f"{' and '.join(labels)} have no program, experiment and variant in common"
        )
    known = {name: value for name, value in base.sampling.items() if name in Sampling.model_fields}
    # Twice the variants of an ordinary run get twice its time.
    sampling = Sampling.model_validate(known | {"budget_s": 2 * known["budget_s"]})
    sampling = sampling.overlaid({**request.timing, **judging.thresholds})
    cells, experiments, settings = revisions.paired(base.cells, head.cells)
    graph.index.nodes |= base.nodes | head.nodes
    measured = [] if base.static else graph.add_timing(cells, sampling, _first_pair)
    skipped = sorted({*base.skipped, *head.skipped})
    comparison = schema.Comparison(
        base=labels[0],
        head=labels[1],
        settings=settings,
        together=True,
        identical=alike,
        accept=judging.accept,
        fail_on_unsure=judging.fail_on_unsure,
    )
    outline = Outline(
        config={"sampling": sampling.model_dump()},
        axes=list(dict.fromkeys(axis for cell in cells for axis in cell.settings)),
        experiments=experiments,
        comparison=comparison,
        warnings=[f"These experiments run no program and are left out: {skipped}."] * bool(skipped),
    )
    graph.add_results(TablesJob(outline=outline, cells=cells, measured=measured))


def _first_pair(cells: list[Cell]) -> list[str]:
    """One control a program is enough, and a program that only one side has is only verified."""
    names = [cell.experiment for cell in cells]
    return [name for name in names if names.count(name) > 1][:1]


def _run(graph: Graph, work: Path, options: Sequence[str]) -> None:
    Session.comparison, tables = graph, graph.results / graph.index.tables
    words = [str(tables), *launch.workflow_files(own=False), "--directory", str(work)]
    verdicts = os.dup(1)  # standard output is for the verdicts alone
    os.dup2(2, 1)
    try:
        status = launch.snakemake(words, options, {launch.COMPARISON: graph.results})
    finally:
        sys.stdout.flush()
        os.dup2(verdicts, 1)
        os.close(verdicts)
    if status or not tables.exists():
        raise PasslabError("the workflow did not run to its end; the same command continues it")
