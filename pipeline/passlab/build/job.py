"""A build under way, and the way in which any one stage of it runs.

A stage's cache entry holds its files and `facts.json`. The metrics in there, its time among them,
are those measured when the entry was made.
"""

import json
import resource
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from passlab import axes, cache, collectors, process
from passlab.axes import Settings
from passlab.build import native
from passlab.build.language import Language, language_of
from passlab.build.request import BuildRequest, Policy, UserPass
from passlab.cycles import no_cycle_collection
from passlab.llvm.backend import Backend, select
from passlab.llvm.speed import out_of_time
from passlab.llvm.tools import Task

IR = "module.ll"
Facts = dict[str, Any]

_NAMES_SHOWN = 4
_SHARED_CODE = ("build/job.py", "target.py")


@dataclass
class Job:
    """`current` is what the next stage reads; `folders` and `facts` are by the stage's name."""

    request: BuildRequest
    modules: list[Path] = field(default_factory=list)
    current: Path = Path()
    folders: dict[str, Path] = field(default_factory=dict)
    facts: dict[str, Facts] = field(default_factory=dict)

    @cached_property
    def settings(self) -> Settings:
        if self.request.runtime == "own":
            return self.request.settings | {"collector": collectors.OWN}
        return self.request.settings

    @cached_property
    def backend(self) -> Backend:
        return select(self.settings)

    @cached_property
    def language(self) -> Language:
        return language_of(self.request.sources)

    @property
    def dialect(self) -> bool:
        return bool(self.facts["link"]["dialect"])

    @property
    def policy(self) -> Policy | None:
        """The policy in force; None if nothing is internalized."""
        name = self.settings["internalize"]
        return None if name == "none" else self.request.policies.get(name, Policy())

    @property
    def user_pass(self) -> UserPass | None:
        name = self.settings["pass"]
        return None if name == "none" else self.request.passes[name]

    @cached_property
    def libraries(self) -> native.Natives:
        return native.libraries(
            self.request, () if self.language == "ocaml" else self.request.flags
        )

    @cached_property
    def runtime(self) -> native.Natives:
        """passlab's runtime, or nothing for a program that has no use for it. With `runtime: own`
        it only gives the names that the program may define in its place."""
        asked = any(name.startswith("passlab_") for name in self.libraries.undefined())
        if not (asked or self.facts["link"]["runtime"]):
            return native.Natives()
        ours = axes.resolve() if self.request.runtime == "own" else self.settings
        return native.runtime(ours, ocaml=self.language == "ocaml")

    def task(self, stage: str) -> Task:
        names = [shown(source) for source in self.request.sources]
        more = len(names) - _NAMES_SHOWN
        return Task(stage, ", ".join(names[:_NAMES_SHOWN]) + f" and {more} more" * (more > 0))

    def text(self) -> str:
        return self.current.read_text(encoding="utf-8")


def shown(path: Path) -> str:
    """A path as short as the user would type it."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


@dataclass(frozen=True)
class Stage:
    """`run` fills a folder from `job.current`. `key` gives all else that decides its output:
    tools and settings. `code` lists the files of this package that it runs.

    A stage that makes no file and runs no tool may wait for the later stage that `beside` names,
    and run while that one's tool does.
    """

    name: str
    run: Callable[[Job, Path], Facts]
    key: Callable[[Job], object]
    code: tuple[str, ...]
    applies: Callable[[Job], bool] = lambda job: True
    beside: str | None = None


def run_stage(stage: Stage, job: Job) -> None:
    """Do a stage, or find it done, and advance `job` past it."""
    read = [job.current] if job.current.name else job.modules
    key = [
        [cache.file_digest(file) for file in read],
        cache.code_digest(*_SHARED_CODE, *stage.code),
        stage.key(job),
    ]
    work = partial(stage.run, job)
    folder, facts = timed_entry(job.task(stage.name), key, work, tools=stage.beside is None)
    job.folders[stage.name], job.facts[stage.name] = folder, facts
    if (folder / IR).exists():
        job.current = folder / IR


def timed_entry(
    task: Task, key: object, work: Callable[[Path], Facts], *, tools: bool = True
) -> tuple[Path, Facts]:
    """A cache entry and its facts. Unless `work` gives its own time, that is its CPU time, with
    that of the processes that end meanwhile if it runs `tools`."""

    def produce(folder: Path) -> None:
        start = _cpu_seconds(tools)
        with _time_limit(task), no_cycle_collection():
            facts = work(folder)
        metrics = facts.setdefault("metrics", {})
        metrics.setdefault(f"{task.stage}_s", round(_cpu_seconds(tools) - start, 6))
        (folder / "facts.json").write_text(json.dumps(facts))

    folder = cache.cached(task.stage, key, produce)
    return folder, json.loads((folder / "facts.json").read_text())


def _cpu_seconds(tools: bool) -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.thread_time() + tools * (children.ru_utime + children.ru_stime)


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
