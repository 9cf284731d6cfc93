"""`passlab run`: the workflow, in the current folder."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from passlab.errors import Finding, PasslabError
from passlab.workflow import starter


def command(
    experiments: Annotated[
        list[str] | None, typer.Argument(help="Experiments to run; by default, all in the config.")
    ] = None,
    programs: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only programs with such a name.")
    ] = None,
    tags: Annotated[
        list[str] | None, typer.Option(metavar="TAG", help="Only programs with this tag.")
    ] = None,
    preset: Annotated[str | None, typer.Option(help="A preset of the config.")] = None,
    static: Annotated[bool, typer.Option("--static", help="Sizes only: run no program.")] = False,
    rounds: Annotated[int | None, typer.Option(min=1, help="Time this many rounds.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="The results folder.")
    ] = None,
    history: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Add this commit's summary to DIR.")
    ] = None,
) -> None:
    """Run the experiments and draw the report. Options after -- go to Snakemake."""
    from snakemake import cli

    from passlab.workflow.session import Session

    # Typer leaves the words after `--` at the end of the experiments.
    options = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    words = experiments or []
    chosen = {
        "experiments": words[: len(words) - len(options)],
        "programs": programs and ",".join(programs),
        "tags": tags and ",".join(tags),
        "preset": preset,
        "static": static,
        "sampling": rounds and {"rounds": rounds},
        "results": output,
        "history": history,
    }
    try:
        cli.main(["--snakefile", str(starter() / "Snakefile"), *_with_config(options, chosen)])
    except SystemExit as ended:
        if not ended.code and Session.latest:
            Session.latest.summarise()
        if ended.code == Finding.exit_status and not (Session.latest and Session.latest.has_report):
            sys.exit(PasslabError.exit_status)  # the run broke off, and found nothing
        raise


def _with_config(options: list[str], chosen: dict[str, Any]) -> list[str]:
    """Snakemake keeps only its last --config, so ours joins the user's."""
    pairs = [f"{key}={json.dumps(value, default=str)}" for key, value in chosen.items() if value]
    options = [w for o in options for w in (o.split("=", 1) if o[:9] == "--config=" else [o])]
    places = [i for i, option in enumerate(options) if option in ("--config", "-C")]
    if places:
        return [*options[: places[-1] + 1], *pairs, *options[places[-1] + 1 :]]
    return [*options, "--config", *pairs] if pairs else options
