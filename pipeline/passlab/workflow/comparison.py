"""A comparison of two git refs, as one run of the workflow over both sides' cells.

The work lives in a cache folder named after the request until it has been judged, so the same
command after an interruption finds its finished builds and rounds.
"""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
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
from passlab.model.metrics import FIGURES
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
    for option in options:
        if option.partition("=")[0] in ("--config", "-C", "--configfile", "--configfiles"):
            raise PasslabError(
                f"{option}: each side has its own config; use the options of `passlab compare`"
            )
    repository = Repository.holding(Path.cwd())
    refs = [request.base, request.head]
    commits = list(map(repository.commit, refs))
    if request.merge_base:
        refs[0], commits[0] = "merge base", repository.merge_base(*commits)
    work = cache.root() / "compare" / cache.digest([str(Path.cwd()), commits, repr(request)])
    space.use(work)
    work.mkdir(parents=True, exist_ok=True)
    graph = Graph(work / "results")
    exported = Trees(repository.top, *(work / role for role in ROLES))

    def plan(tree: Path, ref: str, commit: str | None) -> Side:
        trees.remove(tree)
        cleaning.callback(trees.remove, tree)
        repository.export(commit, tree)
        label = f"{ref} ({commit[:10]})" if commit else "uncommitted work"
        project = tree / Path.cwd().relative_to(repository.top)
        return side.planned(label, tree, project, graph.results, request.overrides)

    with FileLock(work.with_suffix(".lock")), ExitStack() as cleaning:
        with ThreadPoolExecutor() as pool:
            base, head = pool.map(plan, (exported.base, exported.head), refs, commits)
        for one in (base, head):
            exported.refuse_shared([*one.outside, *exported.named_in(one.scripts)])
        known = {name: v for name, v in base.sampling.items() if name in Sampling.model_fields}
        # Twice the variants of an ordinary run get twice its time.
        sampling = Sampling.model_validate(known | {"budget_s": 2 * known["budget_s"]})
        sampling = sampling.overlaid({**request.timing, **judging.thresholds})
        _add_jobs(graph, base, head, sampling, judging, exported.run_alike(base.cells, head.cells))
        _run(graph, work, options)
        for record in base.nodes | head.nodes:  # only the tools know all that a build reads
            built = Built.model_validate_json(read_text(graph.results / record))
            exported.refuse_shared(built.read)
        yield graph.results
        trees.remove(work)


def _add_jobs(
    graph: Graph, base: Side, head: Side, sampling: Sampling, judging: Judging, alike: bool
) -> None:
    if not {cell.key for cell in base.cells} & {cell.key for cell in head.cells}:
        sides = f"{base.label} and {head.label}"
        raise PasslabError(f"{sides} have no program, experiment and variant in common")
    cells, experiments, settings = revisions.paired(base.cells, head.cells)
    graph.index.nodes |= base.nodes | head.nodes
    timed, strict = [] if base.static else cells, judging.fail_on_unsure
    measured = graph.add_timing(
        timed, sampling, _first_pair, lambda _: len(cells) // 2, every_gated=strict
    )
    rebuilds = graph.add_rebuilds(cells, sampling, comparing=True, static=base.static)
    theirs = {m.name: m for m in (*head.metrics, *base.metrics) if m.name not in FIGURES}
    of_builds = {name: m for name, m in theirs.items() if m.table in ("builds", "functions")}
    warnings = [
        f"{name} is not compared, because the passlab that compares does not measure it."
        for name in sorted(theirs.keys() - of_builds.keys())
    ]
    skipped = sorted({*base.skipped, *head.skipped})
    if skipped:
        warnings.append(f"These experiments run no program and are left out: {skipped}.")
    comparison = schema.Comparison(
        base=base.label,
        head=head.label,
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
        warnings=warnings,
        extra_metrics={
            name: {"better": m.better, "exact": m.exact, "gate": m.gate, "of_builds": True}
            for name, m in of_builds.items()
        },
    )
    graph.add_results(TablesJob(outline=outline, cells=cells, measured=measured + rebuilds))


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
    if status:
        raise PasslabError("the workflow stopped; if it was interrupted, the same command goes on")
    if not tables.exists():
        raise PasslabError("nothing was compared: Snakemake's options kept it from the tables")
