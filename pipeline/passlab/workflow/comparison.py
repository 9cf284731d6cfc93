"""A comparison of two git refs, as one run of the workflow over both sides' cells."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from passlab.experiment import revisions
from passlab.experiment.gathering import TablesJob
from passlab.experiment.manifest import Outline
from passlab.experiment.revisions import ROLES, Pairs
from passlab.model import schema
from passlab.model.cells import Cell
from passlab.model.metrics import FIGURES
from passlab.model.sampling import Sampling
from passlab.support.git import Repository
from passlab.workflow import workshop
from passlab.workflow.graph import Graph
from passlab.workflow.side import Side, Unplanned


@dataclass(frozen=True)
class Request:
    """`overrides` are laid over both configs, and `timing` over the base's sampling settings.
    With a `variant`, no other is compared."""

    base: str
    head: str
    merge_base: bool = False
    overrides: Mapping[str, Any] = field(default_factory=dict)
    timing: Mapping[str, Any] = field(default_factory=dict)
    variant: str | None = None


@dataclass(frozen=True)
class Judging:
    """What the gate is told. `thresholds` are laid over the base's sampling settings."""

    thresholds: Mapping[str, Any] = field(default_factory=dict)
    accept: list[str] = field(default_factory=list)
    fail_on_unsure: bool = False


@contextmanager
def measured(
    request: Request, judging: Judging, options: Sequence[str], *, for_a_report: bool = False
) -> Iterator[Path]:
    """The comparison's results folder, until the block ends. `options` go to Snakemake."""
    workshop.check(options)
    repository = Repository.holding(Path.cwd())
    refs = [request.base, request.head]
    commits = list(map(repository.commit, refs))
    if request.merge_base:
        refs[0], commits[0] = "merge base", repository.merge_base(*commits)
    with workshop.opened(repository, [commits, repr(request)], options) as shop:
        with ThreadPoolExecutor() as pool:
            base, head = pool.map(shop.plan, ROLES, refs, commits, [request.overrides] * 2)
        for one in (base, head):
            one.cells = [cell for cell in one.cells if request.variant in (None, cell.variant)]
        both = shop.trees(*ROLES)
        shop.refuse_named(both, base, head)
        sampling = sampling_of(base).overlaid({**request.timing, **judging.thresholds})
        pairs = paired(base, head)
        jobs = add_timing(shop.graph, base, head, pairs, sampling, judging)
        jobs += shop.graph.add_rebuilds(pairs.cells, sampling, comparing=True, static=base.static)
        described = outline(pairs, sampling, judging, (base.label, head.label), [head, base])
        assert described.comparison
        described.comparison["identical"] = both.run_alike(base.cells, head.cells)
        shop.graph.add_results(
            TablesJob(
                outline=described, cells=pairs.cells, measured=jobs, for_a_report=for_a_report
            )
        )
        shop.run()
        shop.refuse_read(both, base, head)
        yield shop.graph.results


def sampling_of(base: Side) -> Sampling:
    """Twice the variants of an ordinary run get twice its time."""
    known = {name: v for name, v in base.sampling.items() if name in Sampling.model_fields}
    return Sampling.model_validate(known | {"budget_s": 2 * known["budget_s"]})


def paired(base: Side, head: Side, suffix: str = "") -> Pairs:
    if not {cell.key for cell in base.cells} & {cell.key for cell in head.cells}:
        sides = f"{base.label} and {head.label}"
        raise Unplanned(f"{sides} have no program, experiment and variant in common")
    return revisions.paired(base.cells, head.cells, suffix)


def add_timing(
    graph: Graph, base: Side, head: Side, pairs: Pairs, sampling: Sampling, judging: Judging
) -> list[str]:
    """The sides' builds, and the jobs that time them. Gives the records of those."""
    graph.index.nodes |= base.nodes | head.nodes
    timed, family = [] if base.static else pairs.cells, len(pairs.cells) // 2
    return graph.add_timing(
        timed,
        sampling,
        first_pair,
        lambda _: family,
        every_gated=judging.fail_on_unsure,
        sides=True,
    )


def outline(
    pairs: Pairs,
    sampling: Sampling,
    judging: Judging,
    labels: tuple[str, str],
    sides: Sequence[Side],
) -> Outline:
    """Where sides declare a metric differently, the last holds."""
    theirs = {m.name: m for one in sides for m in one.metrics if m.name not in FIGURES}
    of_builds = {name: m for name, m in theirs.items() if m.table in ("builds", "functions")}
    warnings = [
        f"{name} is not compared, because the passlab that compares does not measure it."
        for name in sorted(theirs.keys() - of_builds.keys())
    ]
    if skipped := sorted({name for one in sides for name in one.skipped}):
        warnings.append(f"These experiments run no program and are left out: {skipped}.")
    comparison = schema.Comparison(
        base=labels[0],
        head=labels[1],
        settings=pairs.settings,
        together=True,
        identical=False,
        accept=judging.accept,
        fail_on_unsure=judging.fail_on_unsure,
    )
    return Outline(
        config={"sampling": sampling.model_dump()},
        axes=list(dict.fromkeys(axis for cell in pairs.cells for axis in cell.settings)),
        experiments=pairs.experiments,
        comparison=comparison,
        warnings=warnings,
        extra_metrics={
            name: {"better": m.better, "exact": m.exact, "gate": m.gate, "of_builds": True}
            for name, m in of_builds.items()
        },
    )


def first_pair(cells: list[Cell]) -> list[str]:
    """One control a program is enough, and a program that only one side has is only verified."""
    names = [cell.experiment for cell in cells]
    return [name for name in names if names.count(name) > 1][:1]
