"""`passlab compare`: is HEAD worse than BASE?"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError

from passlab.model import schema
from passlab.model.sampling import Sampling
from passlab.support.errors import Finding, PasslabError

if TYPE_CHECKING:
    from passlab.analysis.sides import Sides
    from passlab.workflow.refs import Request

_SIDE = "A git ref (`.` is uncommitted work), a results folder or a pyperf file."
_REFS = "For git refs"


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    json = "json"


def command(
    base: Annotated[str, typer.Argument(help=_SIDE)],
    head: Annotated[str, typer.Argument(help="Another of the same kind.")],
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.text,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write tables and the HTML report.")
    ] = None,
    threshold: Annotated[
        list[str] | None,
        typer.Option(metavar="[METRIC=]SIZE", help="In place of BASE's, such as wall_s=5%."),
    ] = None,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="PROGRAM[:METRIC]", help="Let this regression pass; takes globs."),
    ] = None,
    fail_on_unsure: Annotated[
        bool, typer.Option("--fail-on-unsure", help="Fail unless a regression is ruled out.")
    ] = False,
    merge_base: Annotated[
        bool,
        typer.Option("--merge-base", help="Start where HEAD left BASE.", rich_help_panel=_REFS),
    ] = False,
    experiment: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this experiment.", rich_help_panel=_REFS),
    ] = None,
    programs: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Only programs with such a name.", rich_help_panel=_REFS),
    ] = None,
    preset: Annotated[
        str | None, typer.Option(help="A preset of the config.", rich_help_panel=_REFS)
    ] = None,
    static: Annotated[
        bool, typer.Option("--static", help="Sizes only: no timing.", rich_help_panel=_REFS)
    ] = False,
    rounds: Annotated[
        int | None, typer.Option(help="Time this many rounds.", rich_help_panel=_REFS)
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Of timing for each program.", rich_help_panel=_REFS),
    ] = None,
) -> None:
    """Compare two git refs, results folders or pyperf files. Exits 1 on a regression."""
    from passlab.analysis import gate
    from passlab.report import gate_output
    from passlab.workflow import compared
    from passlab.workflow.refs import Request

    chosen = {"experiments": experiment, "programs": programs, "preset": preset}
    overrides = {key: value for key, value in chosen.items() if value}
    sampling = {k: v for k, v in {"rounds": rounds, "budget_s": budget}.items() if v is not None}
    _with_options(Sampling(), threshold or [], sampling)
    if report:
        compared.check_free(report)
    sides = _sides(Request(base, head, merge_base, static, overrides, sampling))
    sides.base.sampling = _with_options(sides.base.sampling, threshold or [], sampling)
    judgement = gate.judge(sides, accept or [], fail_on_unsure)
    writers = {
        "text": gate_output.as_text,
        "markdown": gate_output.as_markdown,
        "json": gate_output.as_json,
    }
    print(writers[format](judgement), flush=True)
    if format != Format.text:
        for warning in judgement.warnings:
            print(f"passlab: warning: {warning}", file=sys.stderr)
    if report:
        from passlab.report import render

        compared.write(judgement, report)
        print(f"Report: {render(report)}", file=sys.stderr)
    if judgement.is_empty:
        raise PasslabError("nothing could be judged")
    if judgement.failed:
        raise typer.Exit(Finding.exit_status)


def _sides(request: "Request") -> "Sides":
    from passlab.analysis import stored_sides
    from passlab.workflow import refs

    kinds = _kinds(request)
    if kinds == ("a git ref", "a git ref"):
        return refs.build_and_time(request)
    if kinds[0] != kinds[1]:
        stored_one, other = (request.base, request.head)[:: -1 if kinds[0] == "a git ref" else 1]
        problem = "is not" if Path(other).exists() else "does not exist as a file or folder"
        raise PasslabError(
            f"{stored_one} is {_kind(stored_one)}, and {other} {problem}: "
            "BASE and HEAD must be of one kind"
        )
    if request != refs.Request(request.base, request.head):
        raise PasslabError("options that choose what to build and time are for git refs only")
    read = (
        stored_sides.results_folders
        if kinds[0] == "a results folder"
        else stored_sides.pyperf_files
    )
    return read(Path(request.base), Path(request.head))


def _kinds(request: "Request") -> tuple[str, str]:
    """A file or folder hides a ref of its name only if it is something that can be compared."""
    from passlab.analysis import stored_sides
    from passlab.support import git

    names = request.base, request.head
    is_ref = [git.is_ref(name) for name in names]
    is_stored = [
        ref and stored_sides.is_readable(Path(n)) for n, ref in zip(names, is_ref, strict=True)
    ]
    if all(is_ref) and all(is_stored) and request == type(request)(*names):
        raise PasslabError(
            f"{names[0]} and {names[1]} are both git refs and stored results: write "
            f"./{names[0]} for the results, or {names[0]}~0 for the ref"
        )
    first, second = (
        "a git ref" if all(is_ref) or (ref and not readable) else _kind(name)
        for name, ref, readable in zip(names, is_ref, is_stored, strict=True)
    )
    return first, second


def _kind(argument: str) -> str:
    if Path(argument, schema.MANIFEST).is_file():
        return "a results folder"
    return "a pyperf file" if Path(argument).is_file() else "a git ref"


def _with_options(sampling: Sampling, thresholds: list[str], others: dict[str, Any]) -> Sampling:
    settings = sampling.model_dump() | others
    for given in thresholds:
        metric, _, size = given.rpartition("=")
        if metric:
            settings["thresholds"][metric] = size
        else:
            settings["threshold"] = size
    try:
        return Sampling.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        raise PasslabError(f"{first['loc'][0]}: {reason}") from None
