"""`passlab bisect`: which commit, or which run of a pass, is behind a change?"""

import json
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from passlab.commands import _sampling
from passlab.support.errors import Finding, PasslabError

if TYPE_CHECKING:
    from passlab.workflow.bisection.probes import Answer, Probe

_FIGURES = ("ratio", "low", "high", "baseline_value", "value", "exact", "verdict")


def command(
    good: Annotated[str, typer.Argument(help="A commit; with --passes, a variant.")],
    bad: Annotated[str, typer.Argument(help="A later commit, or another variant.")],
    snakemake: Annotated[list[str] | None, typer.Argument(hidden=True)] = None,
    passes: Annotated[
        bool, typer.Option("--passes", help="Search the runs of LLVM's passes, not commits.")
    ] = False,
    metric: Annotated[
        str | None, typer.Option(help="A metric such as text_bytes, or `output`.")
    ] = None,
    experiment: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this experiment.")
    ] = None,
    programs: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only programs with such a name.")
    ] = None,
    preset: Annotated[str | None, typer.Option(help="A preset of the config.")] = None,
    threshold: Annotated[
        list[str] | None,
        typer.Option(metavar="[METRIC=]SIZE", help="The least change that counts."),
    ] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Of timing, at first, for each step.")
    ] = None,
    format: Annotated[Literal["text", "json"], typer.Option(case_sensitive=False)] = "text",
) -> None:
    """Find the commit, or the pass, behind a change. Exits 1 if there is one but none is to blame.

    For commits, options after -- go to Snakemake.
    """
    from passlab.workflow import launch
    from passlab.workflow.bisection import commits, probes
    from passlab.workflow.bisection import passes as pass_runs

    extra, options = launch.passed_on(snakemake)
    if extra:
        raise PasslabError(f"{extra[0]}: give only GOOD and BAD; Snakemake's options follow --")
    if passes and options:
        raise PasslabError("--passes runs on this machine, and takes no options of Snakemake's")
    timing = {} if budget is None else {"budget_s": budget}
    chosen = {"experiments": experiment, "programs": programs, "preset": preset}
    overrides = {key: value for key, value in chosen.items() if value}
    sampling = _sampling.thresholds(threshold or [], timing) | timing
    question = probes.Question(good, bad, metric, overrides, sampling)
    answer = pass_runs.search(question) if passes else commits.search(question, options)
    print(_as_json(answer, passes=passes) if format == "json" else _as_text(answer, passes=passes))
    if answer.status not in ("found", "none"):
        raise typer.Exit(Finding.exit_status)


def _as_text(answer: "Answer", *, passes: bool) -> str:
    from passlab.report import gate_output

    lines, whole, own = [], answer.whole, answer.own
    if about := whole.target or whole.effect:
        setting = "/".join(filter(None, [about.experiment, about.variant]))
        lines.append(f"{about.metric} of {about.program} in {setting}, in all: {whole}")
    lines += [
        f"Skipped {point[:10]}: {one}" for point, word, one in answer.steps if word == "skipped"
    ]
    lines.append(answer.message)
    if own:
        there = "After that run" if answer.status == "found" else "Before any pass"
        lines.append(f"{there if passes else 'Against its parent'}: {own}")
    if own and own.effect and own.effect.causes and answer.status == "found":
        lead = "Functions that differ there" if passes else "Functions that explain most"
        lines.append(f"{lead}: {gate_output.explained(own.effect, str)}")
    return "\n".join(map(gate_output.plain, lines))


def _as_json(answer: "Answer", *, passes: bool) -> str:
    from passlab.report import gate_output

    def figures(probe: "Probe") -> dict[str, Any]:
        effect = {name: getattr(probe.effect, name) for name in _FIGURES} if probe.effect else {}
        words = {"failure": probe.failure, "skipped": probe.skipped}
        return gate_output.with_nulls(effect) | {key: text for key, text in words.items() if text}

    own, key = answer.own, "point" if passes else "commit"
    causes = own and own.effect and answer.status == "found" and own.effect.causes
    document = {
        "pass" if passes else "commit": None,
        **answer.culprit,
        "status": answer.status,
        "message": answer.message,
        **(answer.whole.target.model_dump() if answer.whole.target else {}),
        "whole": figures(answer.whole),
        "own": own and figures(own),
        "causes": list(map(gate_output.public_cause, causes or ())),
        "steps": [{key: point, "side": word, **figures(one)} for point, word, one in answer.steps],
    }
    return json.dumps(document, indent=2)
