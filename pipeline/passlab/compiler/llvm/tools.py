"""Running a stage's tool: with its cost measured, and with a failure that can be run again."""

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from passlab.support.errors import PasslabError, ToolError
from passlab.support.process import TIME_LIMIT_S, run_tool

_METER = Path(__file__).parent / "scripts" / "meter.py"


@dataclass(frozen=True)
class Task:
    """What an error message says was being done, and to which of the user's files."""

    stage: str
    subject: str

    def __str__(self) -> str:
        return f"{self.stage}: {self.subject}"


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    rss_bytes: int
    log: str


def run(
    tool: str,
    argv: Sequence[str | Path],
    task: Task,
    outputs: Sequence[Path] = (),
    *,
    cwd: Path | None = None,
    timeout: float = TIME_LIMIT_S,
) -> Usage:
    """Run `argv`, called `tool` in messages. The folder of `outputs` is gone after a failure, so
    the command in the message writes elsewhere."""
    with NamedTemporaryFile("r", prefix="passlab-") as report:
        try:
            done = run_tool(
                argv,
                stage=task.stage,
                subject=task.subject,
                cwd=cwd,
                timeout=timeout,
                tool=tool,
                launcher=[sys.executable, "-I", "-S", str(_METER), report.name],
            )
        except ToolError as error:
            message = str(error)
            for output in outputs:
                message = message.replace(str(output), os.devnull)
            raise ToolError(message, transient=error.transient) from None
        seconds, peak = report.read().split()
    return Usage(round(float(seconds), 6), int(peak), done.stderr)


@contextmanager
def reproducible(*arguments: str | Path) -> Iterator[None]:
    """An error that gives no tool's command gets the `passlab` command with these arguments."""
    try:
        yield
    except PasslabError as error:
        if "To reproduce: " not in str(error):
            command = shlex.join(["passlab", *map(str, arguments)])
            error.args = (f"{error}\nTo reproduce: {command}",)
        raise
