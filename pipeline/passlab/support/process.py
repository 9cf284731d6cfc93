"""Running an outside tool under a time limit. Every way that it can fail is a `ToolError`."""

import errno
import os
import shlex
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from passlab.support.errors import ToolError

TIME_LIMIT_S = 1800.0
MESSAGE_CHARACTERS = 6000
_SENT_FROM_OUTSIDE = {signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGXFSZ}

_own_groups = True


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
        child = subprocess.Popen(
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
            out, err = child.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise failure(f"ran past its limit of {timeout:g} s", transient=True) from None
        finally:
            if child.returncode is None:
                with suppress(ProcessLookupError):
                    (os.killpg if _own_groups else os.kill)(child.pid, signal.SIGKILL)
    if child.returncode < 0:
        number = -child.returncode
        what = f"was killed by signal {number} ({signal.strsignal(number)})"
        raise failure(what, err, transient=number in _SENT_FROM_OUTSIDE)
    if child.returncode:
        raise failure(f"failed with status {child.returncode}", err or out)
    return subprocess.CompletedProcess(words, 0, out, err)
