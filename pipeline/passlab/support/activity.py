"""A build's work as it goes on: files side by side on its cores, and word of where it is."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from passlab.support import process
from passlab.support.errors import PasslabError

JOBS_VARIABLE = "PASSLAB_JOBS"
QUIET_S = 15.0
"""Work is shown once it has taken this long, and no more often."""

Item = TypeVar("Item")
Done = TypeVar("Done")

listeners: list[Callable[[str], object]] = []
_phases: list[str] = []


def now(doing: str) -> None:
    for listener in listeners:
        listener(", ".join([*_phases, doing]))


@contextmanager
def within(phase: str) -> Iterator[None]:
    _phases.append(phase)
    try:
        yield
    finally:
        _phases.pop()


def jobs() -> int:
    text = os.environ.get(JOBS_VARIABLE, "").strip()
    if text and not (text.isdecimal() and int(text)):
        raise PasslabError(f"{JOBS_VARIABLE}={text} is not a number of cores")
    return int(text) if text else len(os.sched_getaffinity(0))


def each(
    stage: str, work: Callable[[Item], Done], items: Sequence[Item], cost: Callable[[Item], int]
) -> list[Done]:
    """The results in the order of `items`. The costliest start first, so that none runs late alone.

    Of several failures, that of the first to start is raised.
    """
    order = sorted(range(len(items)), key=lambda place: -cost(items[place]))
    done: dict[int, Done] = {}

    def one(place: int) -> None:
        done[place] = work(items[place])
        now(f"{stage}, {len(done)} of {len(items)} files done")

    pool = ThreadPoolExecutor(cores := jobs())
    try:
        list((pool.map if min(cores, len(items)) > 1 else map)(one, order))
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        process.end_tools()
        raise
    finally:
        pool.shutdown()
    return [done[place] for place in range(len(items))]


def show(doing: Callable[[], Mapping[str, str]]) -> None:
    """From now on, print what each piece of long work is `doing`, when that has changed."""

    def watch() -> None:
        started: dict[str, float] = {}
        said: dict[str, tuple[float, str]] = {}
        while True:
            time.sleep(QUIET_S / 10)
            for name, what in doing().items():
                age_s = time.monotonic() - started.setdefault(name, time.monotonic())
                then_s, before = said.get(name, (0, ""))
                if what and what != before and age_s - then_s >= QUIET_S:
                    said[name] = age_s, what
                    line = f"  {name}, after {age_s:.0f} s: {what}\n"
                    os.write(2, line.encode(errors="replace"))  # no lock to hold as Python ends

    threading.Thread(target=watch, daemon=True).start()
