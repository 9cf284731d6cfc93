"""Running a stage's tool: with its cost measured, and with a failure that can be run again."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from passlab.support.process import TIME_LIMIT_S, run_tool

_METER = Path(__file__).parent / "scripts" / "meter.py"
_NAMES_SHOWN = 4


@dataclass(frozen=True)
class Task:
    """What an error message says was being done, and to which of the user's files."""

    stage: str
    subject: str

    def __str__(self) -> str:
        return f"{self.stage}: {self.subject}"


def shown(*paths: Path) -> str:
    """The first few of some paths, each as short as the user would type it."""
    here, more = Path.cwd(), len(paths) - _NAMES_SHOWN
    names = [str(p.relative_to(here) if p.is_relative_to(here) else p) for p in paths]
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {more} more" * (more > 0)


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
    env: Mapping[str, str] | None = None,
    timeout: float = TIME_LIMIT_S,
) -> Usage:
    """Run `argv`, called `tool` in messages, which writes `outputs`."""
    with NamedTemporaryFile("r", prefix="passlab-") as report:
        done = run_tool(
            argv,
            stage=task.stage,
            subject=task.subject,
            cwd=cwd,
            env=env,
            timeout=timeout,
            tool=tool,
            launcher=[sys.executable, "-I", "-S", str(_METER), report.name],
            outputs=outputs,
        )
        seconds, peak = report.read().split()
    return Usage(round(float(seconds), 6), int(peak), done.stderr)
