"""`passlab report`: draw the report again from a results folder, without measuring."""

from pathlib import Path
from typing import Annotated

import typer

from passlab import report


def command(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")] = Path(
        "results"
    ),
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Where to draw it, if not in DIR/report.")
    ] = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="VARIANT", help="The baseline of each experiment that has it."),
    ] = None,
    programs: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only these programs.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=TEXT", help="Rename an experiment, program, variant or metric."),
    ] = None,
    paper: Annotated[
        bool,
        typer.Option("--paper", help="Export every figure as PDF, with TrueType fonts."),
    ] = False,
    history: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Add the run to this history, and plot it."),
    ] = None,
) -> None:
    """Redraw the report from a results folder's tables."""
    from passlab.analysis.summaries import append
    from passlab.report.site import HEADLINES

    if history:
        append(directory, history)
    page = report.render(
        directory,
        output=output,
        history=history,
        baselines=baseline or (),
        programs=programs or (),
        labels=label or (),
        paper=paper,
    )
    print(page.with_name(HEADLINES).read_text(encoding="utf-8"), end="")
    print(f"Report: {page}")
