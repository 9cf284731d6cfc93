"""`passlab doctor`: what is installed, and how fit this machine is for timing. Fetches nothing."""

import math
import os
import shutil
import statistics
import sys
from dataclasses import replace
from pathlib import Path

import typer

from passlab.experiment import config
from passlab.measure import host, interleave
from passlab.model.metrics import TIME
from passlab.model.runs import Row, RunSpec, Subject
from passlab.model.sampling import Sampling
from passlab.model.schema import OF_BASELINE
from passlab.support import cache, toolchains
from passlab.support.errors import Finding, PasslabError

_TOOLS = {
    "cc": "needed for every build and measurement",
    "git": "needed to compare refs",
    "valgrind": "needed for `instructions: cachegrind`",
}
_TOOLCHAINS = ("ocaml", "llvm15", "llvm22", "clang15", "clang22", "julia", "boehm")
_ROUNDS = 20


def command() -> None:
    """Show the toolchains and what disturbs timing here. Exits 1 if something is broken."""
    toolchains.require_supported()
    problems: list[str] = []
    if Path(config.CONFIG_FILE).is_file():
        try:
            config.load(Path.cwd()).use_toolchains()
        except PasslabError as error:
            problems.append(str(error))
    _show("Tools", {t: shutil.which(t) or f"missing; {why}" for t, why in _TOOLS.items()})
    _show(f"Toolchains (cache: {cache.root()})", {n: _toolchain(n, problems) for n in _TOOLCHAINS})
    if shutil.which("cc"):
        facts = host.facts()
        warnings = facts.pop("warnings")
        _show("Machine", {name: _worded(value) for name, value in facts.items()})
        print("Timing", _noise(), *warnings, sep="\n  ")
    else:
        problems.append("there is no C compiler: install gcc or clang, so that `cc` runs")
    for problem in problems:
        print(f"passlab: {problem}", file=sys.stderr)
    if problems:
        raise typer.Exit(Finding.exit_status)


def _show(heading: str, facts: dict[str, str]) -> None:
    lines = (f"{name:<20} {value}" for name, value in facts.items())
    print(heading, *lines, sep="\n  ", end="\n\n")


def _worded(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "unknown" if value is None else str(value)


def _toolchain(name: str, problems: list[str]) -> str:
    variable = toolchains.variable(name)
    if not os.environ.get(variable):
        return str(toolchains.fetched(name) or "not fetched until first use")
    try:
        return f"{toolchains.prefix(name)} (your own install)"
    except PasslabError as error:
        problems.append(f"{variable}: {error}")
        return "broken"


def _noise() -> str:
    """Time a short loop against itself, as a run would."""
    from passlab.analysis import intervals
    from passlab.analysis.looks import Referee

    loop = Subject("loop", command=(sys.executable, "-IS", "-c", "for _ in range(500_000): pass"))
    loops, sampling = (
        [loop, replace(loop, name="again", build_id="again")],
        Sampling(rounds=_ROUNDS),
    )
    result = interleave.measure(RunSpec("loop"), {"doctor": loops}, sampling, Referee(sampling))
    if result.failures:
        raise Finding(f"the test program failed: {result.failures[0].log}")

    def logs(rows: list[Row], variant: str, column: str = TIME) -> list[float]:
        return [math.log(float(row[column] or 0)) for row in rows if row["variant"] == variant]

    def seen(first: list[float], again: list[float]) -> str:
        interval = intervals.paired([b - a for a, b in zip(first, again, strict=True)], 0.05)
        return f"{math.expm1(intervals.detectable(interval)):.1%}"

    first, again = (logs(result.samples, one.name) for one in loops)
    turned = [logs(result.turns, "again", column) for column in (OF_BASELINE + TIME, TIME)]
    in_turns = f", or {seen(*turned)} in turns" if len(turned[0]) == _ROUNDS else ""
    return (
        f"A {math.exp(statistics.median(first)) * 1000:.0f} ms program varies by "
        f"{statistics.stdev(first + again):.1%} from run to run; in {_ROUNDS} rounds, a single "
        f"comparison could show a change of {seen(first, again)}{in_turns}."
    )
