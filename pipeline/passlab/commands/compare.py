"""`passlab compare`: is HEAD worse than BASE?"""

import functools
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from passlab.commands import _sampling
from passlab.model import schema
from passlab.model.sampling import Sampling
from passlab.support.errors import Finding, PasslabError

if TYPE_CHECKING:
    from passlab.results.reader import Results
    from passlab.workflow.comparison import Judging, Request

_SIDE = "A git ref (`.` is uncommitted work), a results folder or a pyperf file."
_for_refs = functools.partial(typer.Option, rich_help_panel="For git refs")
Format = Literal["text", "markdown", "json"]


def command(
    base: Annotated[str, typer.Argument(help=_SIDE)],
    head: Annotated[str, typer.Argument(help="Another of the same kind.")],
    snakemake: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    format: Annotated[Format, typer.Option(case_sensitive=False)] = "text",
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
        bool, _for_refs("--merge-base", help="Start where HEAD left BASE.")
    ] = False,
    experiment: Annotated[
        list[str] | None, _for_refs(metavar="NAME", help="Only this experiment.")
    ] = None,
    programs: Annotated[
        list[str] | None, _for_refs(metavar="GLOB", help="Only programs with such a name.")
    ] = None,
    preset: Annotated[str | None, _for_refs(help="A preset of the config.")] = None,
    static: Annotated[bool, _for_refs("--static", help="Sizes only: no timing.")] = False,
    rounds: Annotated[int | None, _for_refs(help="Time this many rounds.")] = None,
    budget: Annotated[
        float | None, _for_refs(metavar="SECONDS", help="Of timing for each program.")
    ] = None,
    compile_time: Annotated[
        Literal["off", "changed", "all"] | None,
        _for_refs(help="Stages to time: by default those whose code, tool or pass changed."),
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
    sampling = {"rounds": rounds, "budget_s": budget, "compile_time": compile_time}
    timing = {key: value for key, value in sampling.items() if value is not None}
    overrides = {key: value for key, value in chosen.items() if value}
    request = comparison.Request(base, head, merge_base, overrides, timing)
    judging = comparison.Judging(
        _sampling.thresholds(threshold or [], timing), accept or [], fail_on_unsure
    )
    if report:
        writer.check_free(report)
    with ExitStack() as keeping:  # the measurements, until all that is made of them is there
        if results := _stored(request, judging, bool(options)):
            if report:
                stored_sides.store(results, report)
        else:
            folder = keeping.enter_context(
                comparison.measured(request, judging, options, for_a_report=bool(report))
            )
            results = load(folder)
            if report:
                report.mkdir(parents=True, exist_ok=True)
                earlier.copy(folder, report)
        judgement = gate.judge(results)
        print(getattr(gate_output, f"as_{format}")(judgement), flush=True)
        if format != "text":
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
    if kinds == ["a git ref"] * 2:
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


def _kinds(request: "Request") -> list[str]:
    """A file or folder hides a ref of its name only if it is something that can be compared."""
    from passlab.analysis.stored_sides import is_readable
    from passlab.support.git import is_ref

    base, head = names = request.base, request.head
    refs = [name for name in names if is_ref(name)]
    only_refs = [name for name in refs if not is_readable(Path(name))]
    if len(refs) == 2 and not only_refs and request == type(request)(base, head):
        raise PasslabError(
            f"{base} and {head} are both git refs and stored results: write "
            f"./{base} for the results, or {base}~0 for the ref"
        )
    return ["a git ref" if len(refs) == 2 or name in only_refs else _kind(name) for name in names]


def _kind(argument: str) -> str:
    if Path(argument, schema.MANIFEST).is_file():
        return "a results folder"
    return "a pyperf file" if Path(argument).is_file() else "a git ref"
