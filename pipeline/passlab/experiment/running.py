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

from passlab.compiler.stages import pipeline
from passlab.experiment import building, contents, own_commands
from passlab.experiment.building import Built
from passlab.experiment.corpus import Program, input_name
from passlab.experiment.plan import Recipe
from passlab.measure import interleave, oracle
from passlab.measure.snapshot import Snapshot
from passlab.measure.subject import RunFailed
from passlab.model import schema
from passlab.model.runs import Failure, Limits, Measurement, RunSpec, Variant
from passlab.model.sampling import Sampling
from passlab.support import cache, trees


class Entrant(BaseModel):
    """One variant of one experiment. `built` is its build's record, in the results folder.

    `oracle` is the trusted build whose output and files stand in for a missing expected output.
    """

    experiment: str
    variant: str
    heap: str
    recipe: Recipe
    built: str
    oracle: "Entrant | None" = None


class MeasureJob(BaseModel):
    program: Program
    size: str
    sampling: Sampling
    entrants: list[Entrant]


def run_spec(program: Program, size: str) -> RunSpec:
    workload, bench = program.workload(size), program.bench
    inputs = {input_name(program.folder, path): path for path in workload.inputs}
    return RunSpec(
        program=program.name,
        args=workload.args,
        stdin=workload.stdin,
        inputs={name: path for name, path in inputs.items() if not program.contents.holds(name)},
        expected_output=workload.expected if workload.expected.is_file() else None,
        expected_status=workload.exit_status,
        ignore_lines=bench.ignore_lines,
        ignore_files=bench.ignore_files,
        tolerance=bench.tolerance,
        metrics_file=bench.metrics,
        limits=Limits(time_s=bench.time_limit_s, memory_bytes=bench.memory_limit_mb << 20),
    )


def source_digest(program: Program, size: str) -> str:
    """A digest of what the program is and is given, whoever builds it and wherever it lies."""
    workload = program.workload(size)
    files = [*program.sources, *workload.inputs, *filter(None, [workload.stdin])]
    described = [contents.described(_relative(program, path), path) for path in files]
    given = [*described, *program.contents.shape()]
    return cache.digest([given, workload.args, program.bench.env, program.bench.run])


def _relative(program: Program, path: Path) -> str:
    """A file that `bench.yaml` names by an absolute path has no place relative to the folder."""
    folder = program.folder
    return str(path.relative_to(folder)) if path.is_relative_to(folder) else path.name


def variant(name: str, recipe: Recipe, folder: Path, built: Built, heap: str = "auto") -> Variant:
    """How to run what `building.build` left in `folder`."""
    common = Variant(name, build_id=built.digest, environment=own_commands.environment(recipe))
    if recipe.builder == "command":
        line = own_commands.expand(recipe.program.bench.run or "", recipe)
        if any(workload.args for workload in recipe.program.workloads.values()):
            line += ' "$@"'
        cwd = folder / building.WORKING_COPY
        return dataclasses.replace(
            common, command=("sh", "-ec", line, "sh"), cwd=cwd, counters="none"
        )
    executable = folder / building.EXECUTABLE
    if recipe.builder == "ocamlopt":
        return dataclasses.replace(common, executable=executable, counters="ocamlopt")
    if recipe.builder == "ordinary":
        return dataclasses.replace(common, executable=executable, counters="none")
    return dataclasses.replace(
        common,
        executable=executable,
        relink=functools.partial(pipeline.relink, folder / building.LINKABLE),
        heap_multiple=None if heap == "auto" else float(heap),
    )


def run_command(recipe: Recipe, size: str) -> str:
    """A shell command that runs what `building.build_command` builds."""
    workload = recipe.program.workload(size)
    settings = [f"{k}={shlex.quote(v)}" for k, v in own_commands.environment(recipe).items()]
    program = own_commands.expand(recipe.program.bench.run or f"./{building.EXECUTABLE}", recipe)
    stdin = ["<", shlex.quote(str(workload.stdin))] if workload.stdin else []
    return " ".join([*settings, program, *map(shlex.quote, workload.args), *stdin])


def measure(job: MeasureJob, results: Path, journal: Path) -> Measurement:
    with _scratch(journal) as scratch:
        spec = run_spec(job.program, job.size)
        if any(entrant.oracle for entrant in job.entrants):
            spec = Snapshot(scratch / "given").of_spec(spec)
        held: dict[str, RunSpec | RunFailed] = {}
        experiments: dict[str, list[Variant]] = {}
        unverified = []
        for entrant in job.entrants:
            if not (runnable := _local_variant(entrant, results, scratch)):
                continue
            own: RunSpec | RunFailed = spec
            if trusted := entrant.oracle:
                if trusted.built not in held:
                    held[trusted.built] = _held_to(spec, trusted, results, scratch)
                own = held[trusted.built]
            if isinstance(own, RunFailed):
                message = f"it has no expected output, and {own.message}"
                names = entrant.experiment, entrant.variant
                unverified.append(Failure(*names, "unverified", message, own.log))
            else:
                runnable = dataclasses.replace(runnable, spec=own)
                experiments.setdefault(entrant.experiment, []).append(runnable)
        if not experiments:
            return Measurement(job.program.name, [], unverified, {}, [])
        measured = interleave.measure(spec, experiments, job.sampling, journal)
        return dataclasses.replace(measured, failures=unverified + measured.failures)


@contextmanager
def _scratch(journal: Path) -> Iterator[Path]:
    """A folder on local disk, at a path where the next attempt finds what a killed one left."""
    folder = Path(tempfile.gettempdir(), f"passlab-{cache.digest(str(journal))}")
    trees.remove(folder)
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        trees.remove(folder)


def _local_variant(entrant: Entrant, results: Path, scratch: Path) -> Variant | None:
    """The entrant, run from a copy on this node's own disk; None if its build failed."""
    built, folder = _built(entrant, results), (results / entrant.built).parent
    if built.status != schema.OK:
        return None
    # The session itself takes a copy of a command's folder.
    if entrant.recipe.builder != "command":
        original, folder = folder, scratch / cache.digest(entrant.built)
        if not folder.exists():
            shutil.copytree(original, folder, symlinks=True)
    return variant(entrant.variant, entrant.recipe, folder, built, entrant.heap)


def _built(entrant: Entrant, results: Path) -> Built:
    return Built.model_validate_json((results / entrant.built).read_bytes())


def _held_to(spec: RunSpec, trusted: Entrant, results: Path, scratch: Path) -> RunSpec | RunFailed:
    if runnable := _local_variant(trusted, results, scratch):
        return oracle.held_to(spec, runnable, scratch / f"{cache.digest(trusted.built)}.answer")
    message = f"the build by {trusted.variant} failed"
    return RunFailed(schema.BUILD_FAILED, message, _built(trusted, results).log)
