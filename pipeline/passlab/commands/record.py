"""`passlab record`: write a program's expected output, for each of its sizes.

It comes from ocamlopt or from an ordinary C build, so that no program is held to passlab's mistake.
"""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from passlab.experiment import building, config, corpus, plan, running
from passlab.experiment.corpus import Program
from passlab.measure import oracle
from passlab.measure.subject import RunFailed
from passlab.model import schema
from passlab.model.runs import Variant
from passlab.support.errors import Finding, PasslabError
from passlab.support.files import write_atomic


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
    with tempfile.TemporaryDirectory(prefix="passlab-") as scratch:
        held = oracle.held_to(running.run_spec(program, size), variant, Path(scratch, "answer"))
        if isinstance(held, RunFailed):
            raise Finding(f"{program.name} ({size}): nothing was recorded: {held.log.rstrip()}")
        assert held.expected_output
        write_atomic(workload.expected, held.expected_output.read_bytes())
    print(f"Wrote {workload.expected}")
