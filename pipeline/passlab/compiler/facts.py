"""What a stage reports, and the cache entry that keeps that beside its files.

An entry's metrics, its time among them, are those measured when the entry was made.
"""

import json
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from passlab.compiler.llvm.speed import out_of_time
from passlab.compiler.llvm.tools import Task
from passlab.model import axes
from passlab.support import cache, process
from passlab.support.cache.reads import Read
from passlab.support.cycles import no_cycle_collection

Fate = Literal["kept", "internalized", "removed"]
FunctionRow = dict[str, str | float | None]


@dataclass
class Facts:
    """`metrics`, and the columns of `functions`, are named as in the table of metrics."""

    metrics: dict[str, float] = field(default_factory=dict)
    functions: dict[str, FunctionRow] = field(default_factory=dict)
    fates: dict[str, Fate] = field(default_factory=dict)
    sections: list[str] = field(default_factory=list)  # of the functions' machine code
    linking: list[str] = field(default_factory=list)  # what the program's flags ask of the link
    pic: bool = False  # whether they ask for position-independent code
    dialect: bool = False
    runtime: bool = False  # whether the program calls into passlab's
    marks: bool = False  # whether its debug information is only ours, and so in no executable
    passes: dict[str, float] = field(default_factory=dict)  # the seconds of each of LLVM's
    reads: list[Read] = field(default_factory=list)  # what the work read, beyond its key


def entry(
    task: Task,
    settings: axes.Settings,
    key: object,
    work: Callable[[Path], Facts],
) -> tuple[Path, Facts]:
    """The entry for `key` and for the axes of the task's stage. Unless `work` gives its own time,
    that is its CPU time, with that of its tools."""

    def produce(folder: Path) -> list[Read]:
        start = _cpu_seconds()
        with _time_limit(task), no_cycle_collection():
            facts = work(folder)
        facts.metrics.setdefault(f"{task.stage}_s", round(_cpu_seconds() - start, 6))
        (folder / "facts.json").write_text(json.dumps(vars(facts) | {"reads": []}))
        return facts.reads

    folder = cache.traced(task.stage, [key, axes.reaching(task.stage, settings)], produce)
    return folder, Facts(**json.loads((folder / "facts.json").read_text()))


def _cpu_seconds() -> float:
    return time.thread_time() + process.tools_s()


@contextmanager
def _time_limit(task: Task) -> Iterator[None]:
    """Limits the CPU time of work in this process; tools have a limit of their own."""
    if threading.current_thread() is not threading.main_thread():
        yield  # only the main thread can be signalled
        return

    def expire(*_: object) -> None:
        raise out_of_time(task)

    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, process.TIME_LIMIT_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
