"""`passlab roots`: place the roots in IR files, and optionally lower them for a runtime."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from passlab.compiler.gc.lowering.final import Target, lower
from passlab.compiler.gc.placement.module import place
from passlab.compiler.gc.placement.outcome import FunctionStats
from passlab.compiler.ir.source import read_ir
from passlab.model import axes
from passlab.support.errors import PasslabError
from passlab.support.files import write_atomic

Stage = Literal["late", "final"]
Runtime = Literal["passlab", "julia"]


def command(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="IN...", help=".ll files in the GC dialect.")
    ],
    output: Annotated[
        str,
        typer.Option("-o", "--output", metavar="OUT", help="A file; a folder for several inputs."),
    ],
    stage: Annotated[
        Stage,
        typer.Option(case_sensitive=False, help="late keeps the frame intrinsics, for `check`."),
    ] = "final",
    target: Annotated[
        Runtime, typer.Option(case_sensitive=False, help="The runtime that final lowering is for.")
    ] = "passlab",
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="AXIS=VALUE", help="Set an axis.")
    ] = None,
) -> None:
    """Place garbage-collector roots in LLVM IR."""
    settings = axes.parse_assignments(assignments or [])
    if settings["rooting"] != "late":
        raise PasslabError(f"this command is `rooting: late`; build to get {settings['rooting']}")
    destinations = _destinations(inputs, Path(output), folder=output.endswith("/"))
    runtime = _target(target, settings) if stage == "final" else None
    functions: list[FunctionStats] = []
    for source, destination in zip(inputs, destinations, strict=True):
        placement = place(read_ir(source), settings, str(source))
        text = lower(placement.text, runtime, str(source)) if runtime else placement.text
        write_atomic(destination, text)
        functions += placement.functions
    print(_summary(functions))


def _destinations(inputs: list[Path], output: Path, *, folder: bool) -> list[Path]:
    if len(inputs) == 1 and not (folder or output.is_dir()):
        destinations = [output]
    elif output.exists() and not output.is_dir():
        raise PasslabError(f"{output} is a file, but a folder is needed")
    else:
        destinations = [output / source.name for source in inputs]
    sources: dict[Path, Path] = {}
    for source, destination in zip(inputs, destinations, strict=True):
        if sources.setdefault(destination, source) != source:
            raise PasslabError(f"{sources[destination]} and {source} would both be {destination}")
        if destination.exists() and destination.samefile(source):
            raise PasslabError(f"{source} would be overwritten; choose another output")
    return destinations


def _target(runtime: Runtime, settings: axes.Settings) -> Target:
    if runtime == "julia":
        from passlab.compiler.gc.lowering.julia import JuliaTarget

        return JuliaTarget()
    from passlab.compiler.gc import collectors

    return collectors.target(settings)


def _summary(functions: list[FunctionStats]) -> str:
    totals = {
        "functions": len(functions),
        "safepoints": sum(function.safepoints for function in functions),
        "root slots": sum(function.root_slots for function in functions),
        "lower bound": sum(function.lower_bound for function in functions),
        "root stores": sum(function.root_stores for function in functions),
        "clearing stores": sum(function.clearing_stores for function in functions),
    }
    return ", ".join(f"{label}: {total}" for label, total in totals.items())
