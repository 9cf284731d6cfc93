"""Turn built programs into what the measuring package runs, and measure one program.

All variants of a program, from every experiment, are verified and timed together on one host.
"""

import dataclasses
import functools
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from passlab import cache, stages
from passlab.analysis import schema
from passlab.corpus import Program
from passlab.errors import PasslabError
from passlab.measure import session
from passlab.measure.model import Failure, Limits, Measurement, RunSpec, Sampling, Variant
from passlab.plan import Recipe
from passlab.workflow import building
from passlab.workflow.building import Built

_MAY_PASS_NEXT_TIME = ("timeout", "killed")


class Entrant(BaseModel):
    """One variant of one experiment. `built` is its build's record, in the results folder."""

    experiment: str
    variant: str
    heap: str
    recipe: Recipe
    built: str


class MeasureJob(BaseModel):
    """`oracle` is the ocamlopt build whose output stands in for a missing expected output."""

    program: Program
    size: str
    sampling: Sampling
    entrants: list[Entrant]
    oracle: Entrant | None


def run_spec(program: Program, size: str) -> RunSpec:
    workload, bench = program.workload(size), program.bench
    return RunSpec(
        program=program.name,
        args=workload.args,
        stdin=workload.stdin,
        inputs={_input_name(program, path): path for path in workload.inputs},
        expected_output=workload.expected if workload.expected.is_file() else None,
        expected_status=workload.exit_status,
        ignore_lines=bench.ignore_lines,
        metrics_file=bench.metrics,
        limits=Limits(time_s=bench.time_limit_s, memory_bytes=bench.memory_limit_mb << 20),
    )


def _input_name(program: Program, path: Path) -> str:
    inside = path.is_relative_to(program.folder) and ".." not in path.parts
    return str(path.relative_to(program.folder)) if inside else path.name


def source_digest(program: Program, size: str) -> str:
    """A digest of what the program is and is given, whoever builds it and wherever it lies."""
    workload = program.workload(size)
    files = [*program.sources, *workload.inputs, *filter(None, [workload.stdin])]
    contents = [(_input_name(program, path), cache.file_digest(path)) for path in files]
    return cache.digest([contents, workload.args, program.bench.env, program.bench.run])


def variant(name: str, recipe: Recipe, folder: Path, built: Built, heap: str = "auto") -> Variant:
    """How to run what `building.build` left in `folder`."""
    common = Variant(name, build_id=built.digest, environment=building.environment(recipe))
    if recipe.builder == "command":
        line = building.expand(recipe.program.bench.run or "", recipe)
        if any(workload.args for workload in recipe.program.workloads.values()):
            line += ' "$@"'
        cwd = folder / building.WORKING_COPY
        return dataclasses.replace(
            common, command=("sh", "-ec", line, "sh"), cwd=cwd, counters="none"
        )
    executable = folder / building.EXECUTABLE
    if recipe.builder == "ocamlopt":
        return dataclasses.replace(common, executable=executable, counters="ocamlopt")
    return dataclasses.replace(
        common,
        executable=executable,
        relink=functools.partial(stages.relink, folder / building.LINKABLE),
        heap_multiple=None if heap == "auto" else float(heap),
    )


def run_command(recipe: Recipe, size: str) -> str:
    """A shell command that runs what `building.build_command` builds."""
    workload = recipe.program.workload(size)
    settings = [f"{k}={shlex.quote(v)}" for k, v in building.environment(recipe).items()]
    program = building.expand(recipe.program.bench.run or f"./{building.EXECUTABLE}", recipe)
    stdin = ["<", shlex.quote(str(workload.stdin))] if workload.stdin else []
    return " ".join([*settings, program, *map(shlex.quote, workload.args), *stdin])


def measure(job: MeasureJob, results: Path, journal: Path) -> Measurement:
    with _scratch(journal) as scratch:
        experiments: dict[str, list[Variant]] = {}
        for entrant in job.entrants:
            if runnable := _local_variant(entrant, results, scratch):
                experiments.setdefault(entrant.experiment, []).append(runnable)
        if not experiments:
            return Measurement(job.program.name, [], [], {}, [])
        try:
            spec = _with_oracle(job, results, scratch)
        except PasslabError as error:
            message = "it has no expected output, and ocamlopt's could not be had"
            failures = [
                Failure(experiment, one.name, "unverified", message, str(error))
                for experiment, variants in experiments.items()
                for one in variants
            ]
            return Measurement(job.program.name, [], failures, {}, [])
        return session.measure(spec, experiments, job.sampling, journal)


def is_transient(measurement: Measurement) -> bool:
    return any(failure.status in _MAY_PASS_NEXT_TIME for failure in measurement.failures)


@contextmanager
def _scratch(journal: Path) -> Iterator[Path]:
    """A folder on local disk. A resumed job gets the same path, as its journal expects."""
    folder = Path(tempfile.gettempdir(), f"passlab-{cache.digest(str(journal))}")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _local_variant(entrant: Entrant, results: Path, scratch: Path) -> Variant | None:
    """The entrant, run from a copy on this node's own disk; None if its build failed."""
    record = results / entrant.built
    built = Built.model_validate_json(record.read_bytes())
    if built.status != schema.OK:
        return None
    folder = scratch / cache.digest(entrant.built)
    if not folder.exists():
        shutil.copytree(record.parent, folder, symlinks=True)
    return variant(entrant.variant, entrant.recipe, folder, built, entrant.heap)


def _with_oracle(job: MeasureJob, results: Path, scratch: Path) -> RunSpec:
    spec = run_spec(job.program, job.size)
    if job.oracle is None:
        return spec
    oracle = _local_variant(job.oracle, results, scratch)
    if oracle is None:
        raise PasslabError(Built.model_validate_json((results / job.oracle.built).read_bytes()).log)
    output, status = session.reference_output(spec, oracle)
    expected = scratch / "expected.txt"
    expected.write_bytes(output)
    return dataclasses.replace(spec, expected_output=expected, expected_status=status)
