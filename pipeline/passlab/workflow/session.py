"""What the rules ask of passlab: a run's files, and its start and end.

Reading the rules changes nothing on disk; only `start` does. Jobs on a cluster read the index that
`start` wrote and do not plan again, so they agree with the run that submitted them.
"""

import atexit
import functools
import json
import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

from filelock import FileLock, Timeout

from passlab.experiment import config
from passlab.experiment.gathering import Tabulated
from passlab.experiment.timing import TimingJob
from passlab.model import schema
from passlab.support import toolchains
from passlab.support.cache import space
from passlab.support.errors import PasslabError
from passlab.support.files import read_text, write_atomic
from passlab.support.yamlfile import Document
from passlab.workflow import earlier, launch, layout, progress
from passlab.workflow.graph import Graph, of_run

Wildcards = Mapping[str, str]


@contextmanager
def _plain_errors() -> Iterator[None]:
    """End with the message alone, where Snakemake would add a traceback."""
    try:
        yield
    except (PasslabError, OSError) as error:
        print(f"passlab: {error}", file=sys.stderr)
        sys.exit(PasslabError.exit_status)


class Session:
    latest: ClassVar["Session | None"] = None
    comparison: ClassVar[Graph | None] = None  # planned before Snakemake starts
    command = (sys.executable, "-P", "-m", layout.JOB)

    def __init__(self, results: Path, graph: Graph | None) -> None:
        if {"{", "}"} & set(str(results)):
            raise PasslabError(f"{results}: Snakemake cannot use a folder with braces in its name")
        index = graph.index if graph else layout.read_index(results)
        self._results, self._index, self._graph = results, index, graph
        self._lock = FileLock(results / layout.LOCK)
        self._summarised = False
        self._replaced: Path | None = None
        self.passed = self._path(layout.PASSED)
        self.tables_record = self._path(index.tables)
        self.table_inputs = [self._path(record) for record in index.nodes[index.tables].inputs]
        self.tables = [self._path(f"{schema.TABLES_DIR}/{name}.csv") for name in schema.TABLES]
        self.tables.append(self._path(schema.MANIFEST))
        self.report_record = self._path(index.report)
        self.report_page = self._path(f"{schema.REPORT_DIR}/index.html")
        self.figures = self._path(f"{schema.REPORT_DIR}/figures")

    @classmethod
    def of(cls, workflow: Any) -> Self:
        with _plain_errors():
            toolchains.require_supported()
            settings = workflow.config_settings
            typed = dict(settings.config)
            ours = Document(Path(), dict(typed.pop(launch.COMMAND_LINE, {})))
            ours.overlay(Document(Path(), typed))
            given = ours.data
            if launch.COMPARISON in given:
                results, graph = Path(given[launch.COMPARISON]), cls.comparison
            else:
                folder = Path(given.pop(launch.PROJECT, Path.cwd()))
                project = config.load(folder, given, settings.configfiles)
                project.use_toolchains()
                results = Path(os.path.expanduser(project.config.results))  # noqa: PTH111
                results = results if folder == Path.cwd() else project.path(results)
                layout.check_ours(results)
                graph = of_run(project) if workflow.is_main_process else None
            Session.latest = session = cls(results, graph)
        return session

    def record(self, kind: str) -> str:
        return self._path(_in_work(kind, layout.RECORD))

    def log(self, kind: str) -> str:
        return self._path(_in_work(kind, layout.LOG))

    def last_log(self, kind: str) -> str:
        return self._path(f"{layout.WORK}/{kind}.log")

    def inputs(self, kind: str) -> Callable[[Wildcards], list[str]]:
        return lambda wildcards: [self._path(name) for name in self._node(kind, wildcards).inputs]

    def command_of(self, kind: str) -> Callable[[Wildcards], list[str]]:
        return lambda wildcards: self._node(kind, wildcards).command or list(self.command)

    def build_threads(self, workflow: Any) -> Callable[[Wildcards], int]:
        """A build on each core wastes least, so one gets more only if there are cores to spare."""

        @functools.cache
        def share() -> int:
            builds = (
                name for name in self._index.nodes if name.startswith(f"{layout.WORK}/build/")
            )
            due = sum(not (self._results / name).exists() for name in builds)
            return math.ceil(workflow.cores / max(1, due)) if workflow.local_exec else 1

        return lambda wildcards: min(share(), self._node("build", wildcards).threads)

    def kind(self, wildcards: Wildcards) -> str:
        return self._node("measure", wildcards).kind or "measure"

    def demand(self, resource: str) -> Callable[[Wildcards], int]:
        return lambda wildcards: getattr(self._node("measure", wildcards), resource)

    def start(self, workflow: Any) -> None:
        """Take the results folder, fetch the toolchains, and tell each job what to do."""
        assert self._graph
        outputs = {str(path): job for job in workflow.dag.needrun_jobs() for path in job.output}
        nodes = {self._path(record): node for record, node in self._index.nodes.items()}
        waiting = {path: node for path, node in nodes.items() if path in outputs}
        with _plain_errors():
            try:
                self._lock.acquire(timeout=2)
            except Timeout:
                raise PasslabError(f"another run is writing to {self._results}") from None
            for name in sorted({name for node in waiting.values() for name in node.toolchains}):
                toolchains.prefix(name)
            if self.tables_record in outputs:
                self._replaced = earlier.keep(self._results)
            for record, spec in self._graph.specs.items():
                if isinstance(spec, TimingJob) and (job := outputs.get(self._path(record))):
                    spec.afresh = job.rule in workflow.dag.forcerules
            self._graph.write_specs()
            if workflow.local_exec:
                (self._results / layout.MACHINE).touch()
            else:
                (self._results / layout.MACHINE).unlink(missing_ok=True)
            write_atomic(self._results / layout.INDEX, self._index.model_dump_json())
        progress.show({path: node.label for path, node in waiting.items()})
        atexit.register(self.summarise)
        atexit.register(space.release)

    @property
    def has_report(self) -> bool:
        return Path(self.report_record).exists()

    def summarise(self) -> None:
        """Print the headlines, the failures and the report's path, if this run has its report."""
        if self._summarised or not self.has_report:
            return
        self._summarised = True
        tabulated = Tabulated.model_validate_json(read_text(Path(self.tables_record)))
        print(f"\n{json.loads(read_text(Path(self.report_record))).strip()}\n")
        for warning in tabulated.warnings:
            print(f"passlab: warning: {warning}", file=sys.stderr)
        for failure in tabulated.failures:
            print(f"FAILED {failure}", file=sys.stderr)
        if self._replaced:
            print(f"The run before: {self._replaced}")
        print(f"Report: {self.report_page}")

    def _path(self, name: str) -> str:
        return str(self._results / name)

    def _node(self, kind: str, wildcards: Wildcards) -> layout.Node:
        return self._index.nodes[_in_work(kind, layout.RECORD).format(**wildcards)]


def _in_work(kind: str, file: str) -> str:
    return f"{layout.WORK}/{kind}/{{slot}}/{{digest}}/{file}"
