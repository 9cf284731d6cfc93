"""Checking a large module while a tool works on it, which changes no result and no error."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from passlab.compiler.llvm.tools import Task
from passlab.support import process
from passlab.support.errors import PasslabError, ToolError

# After each system call on its way to the tool, the block waits this long for Python's lock.
_SWITCH_S, _USUAL_SWITCH_S = 1e-4, sys.getswitchinterval()


@contextmanager
def beside(check: Callable[[], object], task: Task) -> Iterator[None]:
    """Run `check` in a thread during the block. Its failure is raised before the block's own."""
    failures: list[Exception] = []

    def work() -> None:
        sys.setswitchinterval(_SWITCH_S)
        try:
            check()
        except Exception as error:
            failures.append(error)
        finally:
            sys.setswitchinterval(_USUAL_SWITCH_S)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    own: list[Exception] = []
    try:
        yield
    except PasslabError as error:
        own.append(error)
    thread.join(process.TIME_LIMIT_S)
    if thread.is_alive():
        raise out_of_time(task)
    if failures or own:
        raise (failures + own)[0]


def out_of_time(task: Task) -> ToolError:
    cause = f"{task}: ran past its limit of {process.TIME_LIMIT_S:g} s"
    return ToolError(cause, transient=True, stage=task.stage)
