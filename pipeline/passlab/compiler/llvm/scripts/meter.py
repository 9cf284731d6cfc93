"""Runs a command, writes its CPU time and peak memory to a file, and ends as the command did.

    python -I -S meter.py REPORT COMMAND...

A child's peak memory starts from its parent's, so the parent must be a process as small as this.
"""

import os
import signal
import sys


def main(report: str, *command: str) -> None:
    try:
        child = os.posix_spawnp(command[0], command, os.environ)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    _, status, usage = os.wait4(child, 0)
    if os.WIFSIGNALED(status):
        number = os.WTERMSIG(status)
        if number != signal.SIGKILL:
            signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    with open(report, "w") as file:  # noqa: PTH123 (pathlib would double this process's size)
        print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, file=file)
    sys.exit(os.WEXITSTATUS(status))


if __name__ == "__main__":
    main(*sys.argv[1:])
