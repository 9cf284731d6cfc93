"""`passlab run`: the workflow, in the current folder."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from passlab.experiment import config
from passlab.support.errors import Finding, PasslabError
from passlab.workflow import COMMAND_LINE, PROJECT, layout, starter

_SNAKEFILES = ("Snakefile", "snakefile", "workflow/Snakefile", "workflow/snakefile")
_PROFILE = Path("profiles/default")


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
    chosen: dict[str, Any] = {
        "experiments": words[: len(words) - len(options)],
        "programs": programs and ",".join(programs),
        "tags": tags and ",".join(tags),
        "preset": preset,
        "static": static,
        "sampling": rounds and {"rounds": rounds},
        "results": output,
        "history": history,
    }
    place = _workflow_files()
    if not os.access(Path.cwd(), os.W_OK):
        place += ["--directory", str(_writable_folder(output))]
        chosen[PROJECT] = Path.cwd()
    try:
        cli.main([*place, *_with_config(options, chosen)])
    except SystemExit as ended:
        if not ended.code and Session.latest:
            Session.latest.summarise()
        if ended.code == Finding.exit_status and not (Session.latest and Session.latest.has_report):
            sys.exit(PasslabError.exit_status)  # the run broke off, and found nothing
        raise


def _workflow_files() -> list[str]:
    """The project's Snakefile and default profile, or else those that a project starts with."""
    own = next(filter(_uses_passlab, map(Path, _SNAKEFILES)), None)
    words = ["--snakefile", str((own or starter() / "Snakefile").absolute())]
    if own and not any((home / _PROFILE).is_dir() for home in (Path(), own.parent)):
        words += ["--workflow-profile", str(starter() / _PROFILE)]
    return words


def _uses_passlab(snakefile: Path) -> bool:
    """A folder may also hold a workflow that has nothing to do with ours."""
    included = (file for pattern in ("*.smk", "*/*.smk") for file in snakefile.parent.glob(pattern))
    return snakefile.is_file() and any(b"passlab" in f.read_bytes() for f in (snakefile, *included))


def _writable_folder(output: Path | None) -> Path:
    """Snakemake keeps its own files where it works, which cannot be a read-only project."""
    project = config.load(Path.cwd())
    results = project.path(output or project.config.results)
    layout.check_ours(results)
    try:
        (results / layout.WORK).mkdir(parents=True, exist_ok=True)
        (results / layout.LOCK).touch()
    except OSError as error:
        raise PasslabError(
            f"{results}: {error.strerror}; this folder is read-only, so put the results "
            "elsewhere with -o DIR"
        ) from None
    return results / layout.WORK


def _with_config(options: list[str], chosen: dict[str, Any]) -> list[str]:
    """Snakemake keeps only its last --config, so ours joins the user's."""
    ours = {key: value for key, value in chosen.items() if value}
    pairs = [f"{COMMAND_LINE}={json.dumps(ours, default=str, ensure_ascii=False)}"] * bool(ours)
    options = [w for o in options for w in (o.split("=", 1) if o[:9] == "--config=" else [o])]
    places = [i for i, option in enumerate(options) if option in ("--config", "-C")]
    if places:
        return [*options[: places[-1] + 1], *pairs, *options[places[-1] + 1 :]]
    return [*options, "--config", *pairs] if pairs else options
