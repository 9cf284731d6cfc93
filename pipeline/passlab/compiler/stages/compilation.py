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
from typing import Any, Protocol

from passlab.compiler.frontends.languages import Language, language_of
from passlab.compiler.linker.link_inputs import Natives
from passlab.compiler.llvm.backend import Backend, select
from passlab.compiler.llvm.speed import out_of_time
from passlab.compiler.llvm.tools import Task
from passlab.model.axes import Settings
from passlab.model.request import BuildRequest, Policy, UserPass
from passlab.support import cache, process
from passlab.support.cache import reads
from passlab.support.cycles import no_cycle_collection

IR = "module.ll"
OBJECT = "program.o"
Facts = dict[str, Any]

_NAMES_SHOWN = 4


@dataclass
class Job:
    """`current` is what the next stage reads; `folders` and `facts` are by the stage's name."""

    request: BuildRequest
    modules: list[Path] = field(default_factory=list)
    current: Path = Path()
    folders: dict[str, Path] = field(default_factory=dict)
    facts: dict[str, Facts] = field(default_factory=dict)
    libraries: Natives = field(default_factory=Natives)
    runtime: Natives = field(default_factory=Natives)

    @cached_property
    def settings(self) -> Settings:
        if self.request.runtime == "own":
            return self.request.settings | {"collector": self.request.runtime}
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

    def task(self, stage: str) -> Task:
        names = [shown(source) for source in self.request.sources]
        more = len(names) - _NAMES_SHOWN
        return Task(stage, ", ".join(names[:_NAMES_SHOWN]) + f" and {more} more" * (more > 0))

    def text(self) -> str:
        return self.current.read_text(encoding="utf-8")

    def text_name(self, stage: str) -> str:
        """What an error calls the text: its line numbers are those of the stage's input file."""
        return f"{self.task(stage)}: {self.current}"


def shown(path: Path) -> str:
    """A path as short as the user would type it."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


class Step(Protocol):
    """A module of `steps`."""

    __name__: str

    def key(self, job: Job) -> object: ...

    def run(self, job: Job, out: Path) -> Facts: ...


@dataclass(frozen=True)
class Stage:
    """`prepare` adds to the job what the step needs from code that is not its own.

    A stage that makes no file and runs no tool may wait for the later stage that `beside` names,
    and run while that one's tool does.
    """

    name: str
    step: Step
    applies: Callable[[Job], bool] = lambda job: True
    prepare: Callable[[Job], None] = lambda job: None
    beside: str | None = None


def run_stage(stage: Stage, job: Job) -> None:
    """Do a stage, or find it done, and advance `job` past it."""
    stage.prepare(job)
    read = [job.current] if job.current.name else job.modules
    key = [
        [reads.content(file) for file in read],
        cache.code_digest(stage.step.__name__),
        stage.step.key(job),
    ]
    work = partial(stage.step.run, job)
    folder, facts = timed_entry(job.task(stage.name), key, work, tools=stage.beside is None)
    job.folders[stage.name], job.facts[stage.name] = folder, facts
    if (folder / IR).exists():
        job.current = folder / IR


def timed_entry(
    task: Task, key: object, work: Callable[[Path], Facts], *, tools: bool = True
) -> tuple[Path, Facts]:
    """A cache entry and its facts. Unless `work` gives its own time, that is its CPU time, with
    that of the processes that end meanwhile if it runs `tools`. Under "reads" it may give what it
    turned out to read, beyond its key."""

    def produce(folder: Path) -> list[reads.Read]:
        start = _cpu_seconds(tools)
        with _time_limit(task), no_cycle_collection():
            facts = work(folder)
        read: list[reads.Read] = facts.pop("reads", [])
        metrics = facts.setdefault("metrics", {})
        metrics.setdefault(f"{task.stage}_s", round(_cpu_seconds(tools) - start, 6))
        (folder / "facts.json").write_text(json.dumps(facts))
        return read

    folder = cache.traced(task.stage, key, produce)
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
