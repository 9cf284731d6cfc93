"""Run a job in a child process, so that however the run ends no process of the job outlives it.

The child has a session of its own, and each side is told when its parent dies. A signal for the
run's whole process group, even SIGKILL, therefore leaves the child able to end what it started.
"""

import ctypes
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FrameType

_PR_SET_PDEATHSIG = 1
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def supervised(work: Callable[[], int]) -> int:
    """The status that `work` returns, or minus the signal that killed it."""
    _stop_with_parent()
    # An exception raised inside Python's own handlers of a fork would be lost.
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
    parent, child = os.getpid(), os.fork()
    if child == 0:
        os._exit(_run_child(work, parent))
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except KeyboardInterrupt:
        os.kill(child, signal.SIGTERM)
        os.waitpid(child, 0)
        raise
    finally:
        _kill_session(child)


def _run_child(work: Callable[[], int], parent: int) -> int:
    try:
        os.setsid()
        _stop_with_parent()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
        return work() if os.getppid() == parent else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        _kill_session(os.getpid())
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()


def _stop_with_parent() -> None:
    for number in _STOPS:
        signal.signal(number, _interrupt)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _interrupt(number: int, frame: FrameType | None) -> None:
    for stop in _STOPS:
        signal.signal(stop, signal.SIG_IGN)
    raise KeyboardInterrupt


def _kill_session(session: int) -> None:
    for entry in Path("/proc").glob("[0-9]*"):
        pid = int(entry.name)
        with suppress(OSError):
            if pid != os.getpid() and os.getsid(pid) == session:
                os.kill(pid, signal.SIGKILL)
