"""`passlab doctor`: what is installed, and how fit this machine is for timing. Fetches nothing."""

import math
import os
import shutil
import statistics
import sys
from pathlib import Path

import typer

from passlab.experiment import config
from passlab.measure import host, interleave
from passlab.model.runs import RunSpec, Subject
from passlab.model.sampling import Sampling
from passlab.support import cache, toolchains
from passlab.support.errors import Finding, PasslabError

_TOOLS = {
    "cc": "needed for every build and measurement",
    "git": "needed to compare refs",
    "valgrind": "needed for `instructions: cachegrind`",
}
_TOOLCHAINS = ("ocaml", "llvm15", "llvm22", "clang15", "clang22", "julia", "boehm")
_ROUNDS = 30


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
    """Time a short loop against itself, as a run's control would."""
    from passlab.analysis import intervals

    loop = Subject("loop", command=(sys.executable, "-IS", "-c", "for _ in range(500_000): pass"))
    result = interleave.measure(RunSpec("loop"), {"doctor": [loop]}, Sampling(rounds=_ROUNDS))
    if result.failures:
        raise Finding(f"the test program failed: {result.failures[0].log}")
    first, again = (
        [math.log(float(row["wall_s"] or 0)) for row in result.samples if row["variant"] == name]
        for name in ("loop", "control")
    )
    interval = intervals.paired([b - a for a, b in zip(first, again, strict=True)], 0.05)
    return (
        f"A {math.exp(statistics.median(first)) * 1000:.0f} ms program varies by "
        f"{statistics.stdev(first + again):.1%} from run to run; in {_ROUNDS} rounds, a single "
        f"comparison could show a change of {math.expm1(intervals.detectable(interval)):.1%}."
    )
