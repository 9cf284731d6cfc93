"""Builds and calls the C launcher, through which every measured process starts and ends."""

import functools
import json
import os
import platform
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from passlab.measure.cores import Cores, counter_unit
from passlab.model.runs import Limits
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.errors import ToolError
from passlab.support.process import run_tool

SOURCES = Path(__file__).with_name("native")


@dataclass(frozen=True)
class Launch:
    """`count` asks for hardware counters, and `watch_tasks` for `Outcome.parallel`."""

    argv: Sequence[str]
    cwd: Path
    environment: Mapping[str, str]
    stdin: Path | None = None
    stdout: Path = Path(os.devnull)
    stderr: Path = Path(os.devnull)
    limits: Limits = field(default_factory=Limits)
    cores: Cores = ()
    count: bool = False
    watch_tasks: bool = False


@dataclass(frozen=True)
class Turns:
    """A launch whose turns last `seconds`. During each, its `folder` is moved to the stage."""

    launch: Launch
    seconds: float
    folder: Path


@dataclass(frozen=True)
class Outcome:
    """`stopped` names the cap that was passed, if any. A negative `status` is a signal.

    wall_s        in turns, the time of its own
    waits         how often it slept or waited
    company       whether it had threads or children
    parallel      whether tasks worked side by side, in a run that was watched for it
    counts        by column; `refusals` has the errno of each counter that is missing
    left_running  the commands of the children that outlived the program
    """

    stopped: str
    status: int
    wall_s: float
    cpu_s: float
    max_rss_bytes: int
    waits: int
    company: bool
    parallel: bool
    counts: dict[str, int]
    refusals: dict[str, int]
    left_running: str


@functools.cache
def executable() -> Path:
    return compiled("launcher", SOURCES)


def compiled(name: str, sources: Path, *headers: Path) -> Path:
    """The program of that name, from the C files of a folder."""

    def compile_into(folder: Path) -> None:
        files = [
            *(f"-I{header.parent}" for header in headers),
            *sorted(map(str, sources.glob("*.c"))),
        ]
        run_tool(["cc", "-O2", "-o", folder / name, *files], stage="measure", subject=sources)

    key = [list(map(reads.tree_digest, [sources, *headers])), platform.libc_ver()]
    return cache.cached(name, key, compile_into) / name


def alone(launch: Launch) -> Outcome:
    """Run it to its end. However this call ends, no process that it started remains."""
    with ExitStack() as ending:
        return _outcome(_start(launch, [0] * 6, (), ending))


def in_turns(first: Turns, second: Turns, stage: Path) -> tuple[Outcome, Outcome]:
    """The same for two that share their one core. Their paths start in their own folders."""
    with ExitStack() as ending:
        started = []
        with ExitStack() as pipes:  # each must see the other's end close
            there, back = os.pipe(), os.pipe()
            for end in (*there, *back):
                pipes.callback(os.close, end)
            for one, ends in ((first, (back[0], there[1])), (second, (there[0], back[1]))):
                words = [one.seconds, *ends, one.folder, stage, int(one is first)]
                started.append(_start(one.launch, words, ends, ending))
        for launcher in started:  # a launcher ends only once its partner does
            ending.callback(launcher.terminate)
        return _outcome(started[0]), _outcome(started[1])


def _start(
    launch: Launch, turns: Sequence[object], pipes: Sequence[int], ending: ExitStack
) -> "subprocess.Popen[bytes]":
    limits = launch.limits
    settings = [
        *(executable(), os.getpid(), ",".join(map(str, launch.cores))),
        *(limits.time_s, limits.linger_s, limits.memory_bytes, limits.output_bytes),
        *(counter_unit(launch.cores) if launch.count else -1, int(launch.watch_tasks)),
        *(launch.stdin or os.devnull, launch.stdout, launch.stderr, *turns),
    ]
    launcher = subprocess.Popen(
        [*map(str, settings), *launch.argv],
        cwd=launch.cwd,
        env=launch.environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=pipes,
    )
    ending.enter_context(launcher)
    ending.callback(launcher.wait)
    ending.callback(launcher.terminate)  # SIGKILL would not let it end the program's own children
    return launcher


def _outcome(launcher: "subprocess.Popen[bytes]") -> Outcome:
    report, complaint = launcher.communicate()
    if launcher.returncode:
        reason = complaint.decode(errors="replace").strip() or f"status {launcher.returncode}"
        raise ToolError(f"measure: the launcher failed: {reason}", transient=True)
    figures, _, children = report.decode(errors="replace").partition("\n")
    outcome = Outcome(**json.loads(figures), left_running=" ".join(children.split()))
    if outcome.stopped == "interrupted":
        raise ToolError("measure: the run was interrupted", transient=True)
    return outcome
