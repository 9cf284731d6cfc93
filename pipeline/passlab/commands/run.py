"""`passlab run`: the workflow, in the current folder."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from passlab.experiment import config
from passlab.support.errors import Finding, PasslabError
from passlab.workflow import launch, layout

_HISTORY, _PAGES = "history", "history-report"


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
    compile_time: Annotated[
        Literal["off", "changed", "all"] | None,
        typer.Option(help="Time the stages that differ between variants: all, or those changed."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="The results folder.")
    ] = None,
    history: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Add this commit's summary to DIR.")
    ] = None,
    commits: Annotated[
        str | None, typer.Option(metavar="A..B", help="Measure these commits into the history.")
    ] = None,
    anchor: Annotated[
        str | None, typer.Option(metavar="REF", help="With --commits, what each is timed against.")
    ] = None,
) -> None:
    """Run the experiments and draw the report. Options after -- go to Snakemake."""
    from passlab.workflow.session import Session

    names, options = launch.passed_on(experiments)
    sampling = {"rounds": rounds, "compile_time": compile_time}
    chosen: dict[str, Any] = {
        "experiments": names,
        "programs": programs and ",".join(programs),
        "tags": tags and ",".join(tags),
        "preset": preset,
        "static": static,
        "sampling": {key: value for key, value in sampling.items() if value},
        "results": output,
        "history": history,
    }
    if commits is not None:
        raise typer.Exit(_fill_history(commits, anchor, chosen, options))
    if anchor:
        raise PasslabError("--anchor needs --commits")
    place = launch.workflow_files(own=True)
    if not os.access(Path.cwd(), os.W_OK):
        place += ["--directory", str(_writable_folder(output))]
        chosen[launch.PROJECT] = Path.cwd()
    status = launch.snakemake(place, options, chosen)
    if not status and Session.latest:
        Session.latest.summarise()
    if status == Finding.exit_status and not (Session.latest and Session.latest.has_report):
        status = PasslabError.exit_status  # the run broke off, and found nothing
    raise typer.Exit(status)


def _fill_history(span: str, anchor: str | None, chosen: dict[str, Any], options: list[str]) -> int:
    """Gives the exit status. The history's place is that of the config here, not of a commit's."""
    from passlab import report
    from passlab.workflow import commits

    if "compile_time" in chosen["sampling"]:
        raise PasslabError("--compile-time does not go with --commits; use `passlab compare`")
    given = {key: value for key, value in chosen.items() if value}
    here = {key: given.pop(key) for key in ("results", "history") if key in given}
    project = config.load(Path.cwd(), here | {k: v for k, v in given.items() if k == "preset"})
    folder = project.path(project.config.history or _HISTORY)
    problems = commits.record(span, anchor, folder, given, options)
    for problem in problems:
        print(f"FAILED {problem}", file=sys.stderr)
    print(f"History: {folder}")
    print(f"Report: {report.render_history(folder, project.path(project.config.results) / _PAGES)}")
    return Finding.exit_status if problems else 0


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
