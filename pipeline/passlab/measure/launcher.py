"""Builds and calls the C launcher, through which every measured process starts and ends."""

import functools
import json
import os
import platform
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from passlab.measure.cores import Cores, counter_unit
from passlab.model.runs import Limits
from passlab.support import cache
from passlab.support.errors import ToolError
from passlab.support.process import run_tool

SOURCE = Path(__file__).with_name("launcher.c")


@dataclass(frozen=True)
class Outcome:
    """`stopped` names the cap that was passed, if any. A negative `status` is a signal.

    `parallel` says whether tasks worked side by side, in a run that was watched for it.
    `left_running` has the commands of the children that outlived the program.
    """

    stopped: str
    status: int
    wall_s: float
    cpu_s: float
    max_rss_bytes: int
    instructions: int
    parallel: bool
    left_running: str


@functools.cache
def executable() -> Path:
    def compile_into(folder: Path) -> None:
        argv = ["cc", "-O2", "-o", str(folder / "launcher"), str(SOURCE)]
        run_tool(argv, stage="measure", subject=SOURCE)

    key = [cache.file_digest(SOURCE), platform.libc_ver()]
    return cache.cached("launcher", key, compile_into) / "launcher"


def launch(
    argv: Sequence[str],
    *,
    cwd: Path,
    environment: Mapping[str, str],
    stdin: Path | None,
    stdout: Path,
    stderr: Path,
    limits: Limits,
    cores: Cores = (),
    count_instructions: bool = False,
    watch_tasks: bool = False,
) -> Outcome:
    """Run `argv` to its end. However this call ends, no process that it started remains."""
    settings = [
        executable(),
        os.getpid(),
        ",".join(map(str, cores)),
        limits.time_s,
        limits.linger_s,
        limits.memory_bytes,
        limits.output_bytes,
        counter_unit(cores) if count_instructions else -1,
        int(watch_tasks),
        stdin or os.devnull,
        stdout,
        stderr,
    ]
    with subprocess.Popen(
        [*map(str, settings), *argv],
        cwd=cwd,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as launcher:
        try:
            report, complaint = launcher.communicate()
        finally:
            # SIGKILL would not let it end the program's own children.
            launcher.terminate()
            launcher.wait()
    if launcher.returncode:
        reason = complaint.decode(errors="replace").strip() or f"status {launcher.returncode}"
        raise ToolError(f"measure: the launcher failed: {reason}", transient=True)
    figures, _, children = report.decode(errors="replace").partition("\n")
    outcome = Outcome(**json.loads(figures), left_running=" ".join(children.split()))
    if outcome.stopped == "interrupted":
        raise ToolError("measure: the run was interrupted", transient=True)
    return outcome
