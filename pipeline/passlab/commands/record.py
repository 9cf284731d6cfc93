"""`passlab record`: write a program's expected output, for each of its sizes.

An OCaml program's output is taken from ocamlopt, so that it is never held to passlab's own mistake.
"""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from passlab import config, corpus, plan
from passlab.analysis import schema
from passlab.corpus import Program
from passlab.errors import Finding, PasslabError
from passlab.files import write_atomic
from passlab.measure import session
from passlab.measure.model import Variant
from passlab.workflow import building, running


def command(
    folders: Annotated[list[Path], typer.Argument(metavar="PROGRAM...", help="Programs' folders.")],
    size: Annotated[str | None, typer.Option(help="Only this size.")] = None,
) -> None:
    """Run programs once and save what they print as their expected output."""
    if Path(config.CONFIG_FILE).exists():
        config.load(Path.cwd()).use_toolchains()
    for program in [corpus.load_program(folder.resolve()) for folder in folders]:
        recipe = plan.reference_recipe(program)
        with tempfile.TemporaryDirectory(prefix="passlab-") as scratch:
            built = building.build(recipe, Path(scratch))
            if built.status != schema.OK:
                raise PasslabError(built.log)
            variant = running.variant(building.label(recipe), recipe, Path(scratch), built)
            for name in [size] if size else program.workloads:
                _record(program, name, variant)


def _record(program: Program, size: str, variant: Variant) -> None:
    workload = program.workload(size)
    output, status = session.reference_output(running.run_spec(program, size), variant)
    if status != workload.exit_status:
        raise Finding(
            f"{program.name} ({size}) exited with status {status}, so nothing was recorded; "
            f"if that is right, set `exit_status: {status}` in its {corpus.BENCH_FILE}"
        )
    write_atomic(workload.expected, output)
    print(f"Wrote {workload.expected}")
