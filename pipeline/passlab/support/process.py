"""Running an outside tool under a time limit. Every way that it can fail is a `ToolError`."""

import errno
import os
import resource
import shlex
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from passlab.support.errors import ToolError

TIME_LIMIT_S = 1800.0
MESSAGE_CHARACTERS = 6000
_SENT_FROM_OUTSIDE = {signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXFSZ}

_own_groups = True
_running: set["_Tool"] = set()
_reaping = threading.Lock()
_of_thread = threading.local()


class _Tool(subprocess.Popen[str]):
    def wait(self, timeout: float | None = None) -> int:
        """A child's time is counted as it is reaped, so one at a time tells whose it was."""
        with _reaping:
            before = _children_s()
            status = super().wait(timeout)
            _of_thread.seconds = tools_s() + _children_s() - before
        return status

    def end(self) -> None:
        if self.returncode is None:
            with suppress(ProcessLookupError):
                (os.killpg if _own_groups else os.kill)(self.pid, signal.SIGKILL)


def _children_s() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return children.ru_utime + children.ru_stime


def tools_s() -> float:
    """The CPU time of the tools that this thread has run."""
    return getattr(_of_thread, "seconds", 0.0)


def end_tools() -> None:
    """Those of every thread, when the main one is interrupted."""
    for tool in list(_running):
        tool.end()


def share_group() -> None:
    """From now on tools stay in our process group, for a caller whose own launcher stops and ends
    that whole group."""
    global _own_groups
    _own_groups = False


def run_tool(
    argv: Sequence[str | Path],
    *,
    stage: str,
    subject: str | Path,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = TIME_LIMIT_S,
    tool: str = "",
    launcher: Sequence[str] = (),
    outputs: Sequence[Path] = (),
) -> subprocess.CompletedProcess[str]:
    """Run `argv` for `stage` on the file or program `subject`, with `env` added to ours.

    `tool` is its name in messages. `launcher` runs it, and is left out of them. The folder of
    `outputs` is gone after a failure, so the failure's command writes elsewhere.
    """
    words = [str(word) for word in argv]

    def failure(what: str, output: str = "", *, transient: bool = False) -> ToolError:
        again = [*(f"{k}={v}" for k, v in (env or {}).items() if k != "PATH"), *words]
        for file in outputs:
            output, *again = (text.replace(str(file), os.devnull) for text in (output, *again))
        command = shlex.join(again)
        if cwd:
            command = f"cd {shlex.quote(str(cwd))} && {command}"
        lines = [
            f"{stage}: {subject}: {tool or Path(words[0]).name} {what}",
            output.strip()[:MESSAGE_CHARACTERS],
        ]
        transient |= os.strerror(errno.ENOSPC) in output
        cause = "\n".join(filter(None, lines))
        return ToolError(cause, transient=transient, output=output, stage=stage, command=command)

    try:
        child = _Tool(
            [*launcher, *words],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            process_group=0 if _own_groups else None,
        )
    except OSError as error:
        raise failure(f"could not be started: {error.strerror}") from None
    with child:
        try:
            _running.add(child)
            out, err = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise failure(f"ran past its limit of {timeout:g} s", transient=True) from None
        finally:
            child.end()
            _running.discard(child)
    if child.returncode < 0:
        number = -child.returncode
        what = f"was killed by signal {number} ({signal.strsignal(number)})"
        raise failure(what, err, transient=number in _SENT_FROM_OUTSIDE)
    if child.returncode:
        raise failure(f"failed with status {child.returncode}", err or out)
    return subprocess.CompletedProcess(words, 0, out, err)
