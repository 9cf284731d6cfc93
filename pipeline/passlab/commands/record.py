"""`passlab record`: write a program's expected output, for each of its sizes.

It comes from ocamlopt or from an ordinary C build, so that no program is held to passlab's mistake.
"""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from passlab.experiment import building, config, corpus, plan, timing, workloads
from passlab.experiment.corpus import Program
from passlab.measure import oracle
from passlab.measure.runner import RunFailed
from passlab.model.runs import RunSpec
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
            if built.failure:
                raise PasslabError(built.failure.log)
            for number, name in enumerate([size] if size else program.workloads):
                spec = workloads.run_spec(program, name)
                subject = timing.placed(workloads.subject(recipe, spec), Path(scratch), built)
                held = oracle.held_to(spec, subject, Path(scratch, f"{number}.answer"))
                _record(program, name, held)


def _record(program: Program, size: str, held: RunSpec | RunFailed) -> None:
    if isinstance(held, RunFailed):
        raise Finding(f"{program.name} ({size}): nothing was recorded: {held.log.rstrip()}")
    assert held.expected_output
    write_atomic(program.workload(size).expected, held.expected_output.read_bytes())
    print(f"Wrote {program.workload(size).expected}")
