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
    from passlab.results.reader import Results
    from passlab.workflow.comparison import Judging, Request

_SIDE = "A git ref (`.` is uncommitted work), a results folder or a pyperf file."
_REFS = "For git refs"


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    json = "json"


def command(
    base: Annotated[str, typer.Argument(help=_SIDE)],
    head: Annotated[str, typer.Argument(help="Another of the same kind.")],
    snakemake: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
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
    """Compare two git refs, results folders or pyperf files. Exits 1 on a regression.

    For refs, options after -- go to Snakemake.
    """
    from passlab.analysis import gate, stored_sides
    from passlab.report import details, gate_output, render
    from passlab.results import writer
    from passlab.results.reader import load
    from passlab.workflow import comparison, earlier, launch

    extra, options = launch.passed_on(snakemake)
    if extra:
        raise PasslabError(f"{extra[0]}: give only BASE and HEAD; Snakemake's options follow --")
    chosen = {"experiments": experiment, "programs": programs, "preset": preset, "static": static}
    timing = {k: v for k, v in {"rounds": rounds, "budget_s": budget}.items() if v is not None}
    request = comparison.Request(
        base, head, merge_base, {k: v for k, v in chosen.items() if v}, timing
    )
    judging = comparison.Judging(_thresholds(threshold or [], timing), accept or [], fail_on_unsure)
    if report:
        writer.check_free(report)
    if results := _stored(request, judging, bool(options)):
        if report:
            stored_sides.store(results, report)
    else:
        with comparison.measured(request, judging, options) as folder:
            results = load(folder)
            if report:
                report.mkdir(parents=True, exist_ok=True)
                earlier.copy(folder, report)
    judgement = gate.judge(results)
    print(getattr(gate_output, f"as_{format}")(judgement), flush=True)
    if format != Format.text:
        for warning in judgement.warnings:
            print(f"passlab: warning: {warning}", file=sys.stderr)
    if report:
        details.store(report)
        print(f"Report: {render(report)}", file=sys.stderr)
    if judgement.is_empty:
        raise PasslabError("nothing could be judged")
    if judgement.failed:
        raise typer.Exit(Finding.exit_status)


def _stored(request: "Request", judging: "Judging", has_options: bool) -> "Results | None":
    """The comparison of two stored results; None if the request is for refs."""
    from passlab.analysis import stored_sides

    kinds = _kinds(request)
    if kinds == ("a git ref", "a git ref"):
        return None
    if kinds[0] != kinds[1]:
        stored_one, other = (request.base, request.head)[:: -1 if kinds[0] == "a git ref" else 1]
        problem = "is not" if Path(other).exists() else "does not exist as a file or folder"
        raise PasslabError(
            f"{stored_one} is {_kind(stored_one)}, and {other} {problem}: "
            "BASE and HEAD must be of one kind"
        )
    if has_options or request != type(request)(request.base, request.head):
        raise PasslabError("options that choose what to build and time are for git refs only")
    is_folder = kinds[0] == "a results folder"
    read = stored_sides.of_folders if is_folder else stored_sides.of_pyperf_files
    results = read(Path(request.base), Path(request.head))
    config, settings = results.manifest["config"], results.manifest["comparison"]
    sampling = Sampling.model_validate(config["sampling"]).overlaid(judging.thresholds)
    config["sampling"], results.manifest["threshold"] = sampling.model_dump(), sampling.threshold
    settings["accept"], settings["fail_on_unsure"] = judging.accept, judging.fail_on_unsure
    return results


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


def _thresholds(options: list[str], others: dict[str, Any]) -> dict[str, Any]:
    """The sampling settings that --threshold gives, which are checked along with `others`."""
    settings: dict[str, Any] = {"thresholds": {}}
    for metric, _, size in (option.rpartition("=") for option in options):
        (settings["thresholds"] if metric else settings)[metric or "threshold"] = size
    try:
        Sampling.model_validate(settings | others)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        raise PasslabError(f"{first['loc'][0]}: {reason}") from None
    return settings
