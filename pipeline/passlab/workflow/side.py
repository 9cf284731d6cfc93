"""One side of a comparison: its tree, and the part of the plan that its own passlab makes.

A tree that holds passlab's source is planned, built and relinked by that; any other by this one.
"""

import compileall
import json
import os
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from passlab.compiler.linker import linkable
from passlab.experiment import config, named
from passlab.experiment.plan import make_plan
from passlab.model import schema
from passlab.model.cells import PROTOCOL, Cell
from passlab.model.metrics import Metric
from passlab.support import cache, toolchains
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError
from passlab.support.files import read_text, write_atomic
from passlab.support.process import run_tool
from passlab.workflow import layout
from passlab.workflow.graph import Graph

_SOURCE_ROOT = "pipeline"
_APART = (
    "Run `passlab run -o DIR` in a checkout of each, with its own passlab, and compare the two "
    "folders; or rebase onto a commit whose passlab is as new as this one"
)


class Unplanned(PasslabError):
    """The revision is at fault, and another might do."""


class Side(BaseModel):
    """`outside` is what it names outside its tree, and `scripts` are files that may name more.

    `environment` is what its jobs need, and `relinker` a digest of the code that relinks.
    `metrics` are those that its passlab declares.
    """

    protocol: int = PROTOCOL
    label: str = ""
    package: Path
    cells: list[Cell]
    nodes: dict[str, layout.Node]
    sampling: dict[str, Any]
    static: bool
    skipped: list[str]
    outside: set[str]
    scripts: set[Path]
    environment: dict[str, str]
    relinker: str
    metrics: list[Metric]


def plan_here(results: Path, role: str, overrides: dict[str, Any]) -> None:
    """Fetch what the side needs, tell its build jobs what to do, and write its `Side`."""
    project, graph = config.load(Path.cwd(), overrides), Graph(results)
    with reads.recording():
        plan = make_plan(project)
        graph.add_builds(plan, role)
    graph.write_specs()
    package = Path(__file__).parents[1]
    if package.is_relative_to(results.parent):  # a fresh copy, which every job would compile
        compileall.compile_dir(package, quiet=2)
    recipes = plan.recipes.values()
    side = Side(
        package=package,
        cells=plan.cells,
        nodes=graph.index.nodes,
        sampling=project.config.sampling.model_dump(),
        static=project.config.static,
        skipped=sorted(set(plan.variants) - {cell.experiment for cell in plan.cells}),
        outside={path for recipe in recipes for path in named.outside(project, recipe)},
        scripts={f for r in recipes if not r.request for f in r.program.sources + r.program.tools},
        environment={v: os.environ[v] for v in map(toolchains.variable, project.config.toolchains)},
        relinker=cache.code_digest(linkable.__name__),
        metrics=list(schema.METRICS.values()),
    )
    for node in side.nodes.values():  # its pins may not be those of the passlab that compares
        while node.toolchains:
            toolchains.prefix(node.toolchains.pop())
    write_atomic(_file(results, role), side.model_dump_json())


def _file(results: Path, role: str) -> Path:
    return results / f"{role}.json"


def planned(label: str, tree: Path, project: Path, results: Path, overrides: object) -> Side:
    """The plan of the project in `tree`, whose name is its role, with the commands of its jobs."""
    package = tree / _SOURCE_ROOT / "passlab"
    if not (project / config.CONFIG_FILE).is_file():
        raise Unplanned(f"{label} has no {project.relative_to(tree) / config.CONFIG_FILE}")
    if package.is_dir() and not (package / "workflow" / "revision.py").is_file():
        raise Unplanned(f"{label}: its passlab is too old for this one. {_APART}")
    python = ["env", "-C", str(project), f"PASSLAB_CACHE={cache.root()}"]
    if package.is_dir():  # ahead of an editable install, which would give both sides the same code
        search = filter(None, [str(package.parent), os.environ.get("PYTHONPATH")])
        python.append(f"PYTHONPATH={os.pathsep.join(search)}")
    module = [sys.executable, "-P", "-m"]
    argv = [
        *python,
        *module,
        layout.REVISION,
        "plan",
        str(results),
        tree.name,
        json.dumps(overrides),
    ]
    try:
        fetching = run_tool(argv, stage="plan", subject=label).stderr
    except ToolError as error:
        cause = (error.output or error.cause).strip().replace(f"{tree}/", "")
        raise (PasslabError if error.transient else Unplanned)(f"{label}: {cause}") from None
    print(fetching, end="", file=sys.stderr)
    answer = json.loads(read_text(_file(results, tree.name)))
    if answer["protocol"] != PROTOCOL:
        raise Unplanned(f"{label}: its passlab is too far in version from this one. {_APART}")
    side = Side.model_validate(answer | {"label": label})
    if package.is_dir() and side.package.resolve() != package.resolve():
        raise PasslabError(f"{label}: Python ran {side.package}, not this side's code")
    python += [*map("=".join, side.environment.items()), *module]
    for node in side.nodes.values():
        node.command = [*python, layout.JOB]
    if side.relinker != cache.code_digest(linkable.__name__):
        for cell in side.cells:
            cell.relinker = (*python, layout.REVISION, "relink")
    return side
