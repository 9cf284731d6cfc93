"""The experiments with `peer: julia`: our root placement beside Julia's, on Julia's own methods.

Nothing is run, so each gives function rows and, for each variant, their sums as one program.
"""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from passlab.experiment import building
from passlab.experiment.config import Harvest, Project
from passlab.experiment.peers.julia import host
from passlab.experiment.plan import Plan
from passlab.experiment.variants import Variant
from passlab.model import axes, metrics
from passlab.model.axes import Settings
from passlab.model.cells import Built, Cell
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.errors import PasslabError

PEER = "julia"
PROGRAM = "methods"


class JuliaJob(BaseModel):
    julia: str
    harvest: Harvest
    variants: dict[str, Settings]


class Harvested(BaseModel):
    variants: dict[str, Built]

    @property
    def failed(self) -> bool:
        return any(built.failure for built in self.variants.values())


def jobs(plan: Plan) -> dict[str, JuliaJob]:
    """The job of each of the plan's Julia experiments."""
    project, found = plan.project, {}
    version = project.config.julia
    is_version = version.replace(".", "").isdecimal()
    for name, variants in plan.variants.items():
        experiment = project.config.experiments[name]
        if experiment.peer == PEER:
            _check_axes(project, name, variants)
            script = experiment.harvest.script and project.path(experiment.harvest.script)
            found[name] = JuliaJob(
                julia=version if is_version else str(project.path(version)),
                harvest=experiment.harvest.model_copy(update={"script": script}),
                variants={v.name: axes.resolve(v.given) for v in variants if v.given is not None},
            )
    return found


def _check_axes(project: Project, name: str, variants: Sequence[Variant]) -> None:
    for axis in (axes.AXES[a] for variant in variants for a in variant.given or ()):
        if axis.stage != "roots" or axes.OUR_COLLECTOR in axis.affects:
            why = "Julia's methods only get their roots placed"
            message = f"`{axis.name}` reaches none of the programs of {name}: {why}"
            raise project.document.error(("experiments", name), message)


def cells(name: str, job: JuliaJob, record: str) -> list[Cell]:
    same = {"experiment": name, "program": PROGRAM, "build": record, "columns": {"language": PEER}}
    sides = {PEER: {}, **job.variants}
    return [Cell.model_validate(same | {"variant": v, "settings": s}) for v, s in sides.items()]


def fingerprint(job: JuliaJob) -> str:
    script = job.harvest.script and reads.content(job.harvest.script)
    return cache.digest([cache.code_digest(__name__), job.model_dump_json(), script])


def run(job: JuliaJob) -> Harvested:
    from passlab.experiment.peers.julia.tabulate import tabulate

    harvest = job.harvest
    try:
        build = host.describe(job.julia)
        peer = {"version": host.find(job.julia).version, "build": build}
        rows = tabulate(job.julia, harvest.methods, harvest.seed, harvest.script, job.variants)
    except PasslabError as error:
        return Harvested(variants=dict.fromkeys([PEER, *job.variants], building.failed(error)))
    variants = {name: _summed(functions) for name, functions in rows.items()}
    variants[PEER].tools, variants[PEER].peers = {f"{PEER} build": build}, {PEER: peer}
    return Harvested(variants=variants)


def _summed(functions: list[dict[str, Any]]) -> Built:
    def total(column: str) -> dict[str, Any]:
        values = [row.get(column) for row in functions]
        return {} if None in values else {column: sum(filter(None, values))}

    sums = {name: value for column in metrics.SUMMED for name, value in total(column).items()}
    if seconds := total("pass_s"):
        sums["roots_s"] = seconds["pass_s"]
    return Built(metrics=sums | {"functions": len(functions)}, functions=functions)
