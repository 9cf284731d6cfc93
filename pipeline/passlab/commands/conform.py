"""`passlab conform`: does a collector do all that programs rely on?"""

from pathlib import Path
from typing import Annotated

import typer

from passlab.support.errors import Finding, PasslabError


def command(
    name: Annotated[str, typer.Argument(help="A name under `collectors:` in the config here.")],
) -> None:
    """Run the stress and conformance programs against a collector. Exits 1 if it fails any."""
    from passlab.experiment import config, conformance

    if name.lower() == "boehm":
        raise PasslabError("these programs are for precise collectors, and boehm is conservative")
    project = config.load(Path.cwd())
    project.use_toolchains()
    failed = 0
    for trial, fault in conformance.faults(name, project.config.collectors):
        how = f" ({trial.options})" * bool(trial.options and "=" not in trial.duty)
        print(
            f"{'FAILED' if fault else 'ok':6} {trial.duty}{how}{f': {fault}' * bool(fault)}",
            flush=True,
        )
        failed += bool(fault)
    if failed:
        raise Finding(f"{name} failed {failed} of its trials")
