"""`passlab explain`: one function's slots against its safepoints, from a run or an IR file."""

from pathlib import Path
from typing import Annotated

import typer

from passlab.compiler.ir.source import read_ir
from passlab.support.errors import PasslabError


def command(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE", help="A results folder, or a .ll file before root placement."
        ),
    ],
    function: Annotated[
        str | None,
        typer.Argument(metavar="[FUNCTION]", help="A symbol or, in a run, a source name."),
    ] = None,
    experiment: Annotated[str | None, typer.Option(help="In a run: the experiment.")] = None,
    program: Annotated[str | None, typer.Option(help="In a run: the program.")] = None,
    variant: Annotated[
        list[str] | None, typer.Option(help="In a run: a variant to show; twice to compare.")
    ] = None,
    sets: Annotated[
        list[str] | None, typer.Option("--set", metavar="AXIS=VALUE", help="For a file: a setting.")
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="AXIS=VALUE", help="For a file: compare with this setting."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write a page and its figures to this folder."),
    ] = None,
) -> None:
    """Show which value holds which slot at each safepoint of one function."""
    from passlab.commands import _explaining

    if source.is_dir():
        if sets or against:
            raise PasslabError("--set and --against are for an IR file; in a run, use --variant")
        if function is None:
            raise PasslabError(
                f"name a function of the run; {source}/tables/functions.csv lists them"
            )
        explained = _explaining.in_run(source, function, experiment, program, variant or ())
    else:
        text = read_ir(source)
        if experiment or program or variant:
            raise PasslabError("--experiment, --program and --variant are for a results folder")
        explained = _explaining.in_module(text, str(source), function, sets or (), against or ())
    if output:
        _explaining.write_page(explained, output)
    else:
        _explaining.show(explained)
