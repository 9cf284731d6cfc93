"""`passlab fetch`: the config's toolchains and archives, for machines without a network."""

from pathlib import Path
from typing import Annotated

import typer

from passlab.experiment import config
from passlab.support import toolchains
from passlab.workflow.graph import of_run


def command(
    experiments: Annotated[
        list[str] | None, typer.Argument(help="Experiments to fetch for; by default, all.")
    ] = None,
    preset: Annotated[str | None, typer.Option(help="A preset of the config.")] = None,
) -> None:
    """Fetch all that the config needs, by conda's and pip's settings, for runs offline."""
    chosen = {"experiments": experiments, "preset": preset}
    project = config.load(Path.cwd(), {key: value for key, value in chosen.items() if value})
    jobs = of_run(project).index.nodes.values()  # planning fetches the archives
    names = sorted({name for job in jobs for name in job.toolchains})
    for name in names:
        print(f"{name}: {toolchains.prefix(name)}")
    if not names:
        print("These experiments need no toolchain.")
