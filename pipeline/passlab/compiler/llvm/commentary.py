"""What LLVM can say while it optimises: remarks, each pass's time, and the passes that it runs.

`opt`, llvmlite and clang all print these on standard error, in nearly one form.
"""

import re
from collections import defaultdict
from typing import NamedTuple

_DONE = "inline|loop-.*|licm|gvn|tailcallelim|slp-vectorizer"
_MISSED = "inline|loop-vectorize"
OPTIONS = (f"-pass-remarks=^({_DONE})$", f"-pass-remarks-missed=^({_MISSED})$", "-time-passes")
# Clang writes no optimised IR beside an object, but its code generator can print what it is given.
CLANG_FLAGS = (
    *(f"-Rpass=^({_DONE})$", f"-Rpass-missed=^({_MISSED})$", "-fno-caret-diagnostics"),
    *("-ftime-report", "-mllvm", "-print-before=pre-isel-intrinsic-lowering"),
)
CLANG_MARKS = ("-gdwarf-4", "-gline-tables-only", "-fdebug-info-for-profiling")

_REMARK = re.compile(
    r"^(?:remark: (.*?):(\d+):(\d+): |(.*?):(\d+):(\d+): remark: )(.*?)"
    r"(?: at callsite .*?)?(?: \[-Rpass[^\]]*\])?$",
    re.MULTILINE,
)
# The code generator's passes have names of several words. The last two times are CPU and elapsed.
_TIMED = re.compile(
    r"^ +(?:[\d.]+ \( *[\d.]+%\) +)*?([\d.]+) \( *[\d.]+%\) +[\d.]+ \( *[\d.]+%\) +"
    r"(\w+(?:Pass|Analysis))$",
    re.MULTILINE,
)
_PRINTED = re.compile(
    r"^\*\*\* IR Dump Before .*\n(?:; ModuleID.*\n)?((?:(?!===-).*\n)*+)", re.MULTILINE
)
_RUN = re.compile(r"^BISECT: running pass \(\d+\) (.*?) on (.*)$", re.MULTILINE)
_LOOP = re.compile(r"loop %.* in function (.*)|(?:Parallel )?Loop at depth.*", re.IGNORECASE)


class Remark(NamedTuple):
    file: str
    line: int
    column: int
    text: str


class PassRun(NamedTuple):
    """`function` may be several, of one recursion; it is empty for a pass over the module."""

    name: str
    function: str


def remarks(log: str) -> list[Remark]:
    found = ((one[:3] if one[0] else one[3:6], one[6]) for one in _REMARK.findall(log))
    return [Remark(file, int(line), int(column), text) for (file, line, column), text in found]


def pass_times(log: str) -> dict[str, float]:
    """CPU seconds by pass or analysis, without those of the analyses that it asked for."""
    times: dict[str, float] = defaultdict(float)
    for seconds, name in _TIMED.findall(log):
        times[name] += float(seconds)
    return {name: round(seconds, 4) for name, seconds in times.items() if seconds}


def printed_module(log: str) -> str:
    return found[1] if (found := _PRINTED.search(log)) else ""


def limited(runs: int) -> str:
    """The option that stops optimising after so many runs of passes; -1 only lists them."""
    return f"-opt-bisect-limit={runs}"


def pass_runs(log: str) -> list[PassRun]:
    """An older LLVM names a loop without its function, which is then that of the pass before."""
    runs: list[PassRun] = []
    for name, unit in _RUN.findall(log):
        if loop := _LOOP.fullmatch(unit):
            unit = loop[1] or runs[-1].function
        runs.append(PassRun(name, "" if unit == "[module]" else unit.strip("()")))
    return runs
