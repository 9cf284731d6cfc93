"""Copies of commits in the cache, planned each by its own passlab, and one run of their jobs.

The folder is named after the request and stays until its results have been used, so the same
command after an interruption finds its finished builds and rounds.
"""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from passlab.experiment.revisions import Trees
from passlab.model.cells import Built
from passlab.support import cache, toolchains, trees
from passlab.support.cache import space
from passlab.support.errors import PasslabError
from passlab.support.files import read_text
from passlab.support.git import Repository
from passlab.workflow import launch, side
from passlab.workflow.graph import Graph
from passlab.workflow.session import Session
from passlab.workflow.side import Side


@dataclass(frozen=True)
class Workshop:
    repository: Repository
    graph: Graph
    _options: Sequence[str]
    _cleaning: ExitStack

    def plan(self, role: str, ref: str, commit: str | None, overrides: Mapping[str, Any]) -> Side:
        tree = self.graph.results.with_name(role)
        trees.remove(tree)
        self._cleaning.callback(trees.remove, tree)
        self.repository.export(commit, tree)
        label = f"{ref} ({commit[:10]})" if commit else "uncommitted work"
        project = tree / Path.cwd().relative_to(self.repository.top)
        return side.planned(label, tree, project, self.graph.results, overrides)

    def trees(self, base: str, head: str) -> Trees:
        return Trees(self.repository.top, *map(self.graph.results.with_name, (base, head)))

    def refuse_named(self, both: Trees, *sides: Side) -> None:
        for one in sides:
            both.refuse_shared([*one.outside, *both.named_in(one.scripts)])

    def refuse_read(self, both: Trees, *sides: Side) -> None:
        """Only the tools know all that a build reads, so this follows the run."""
        for record in (self.graph.results / name for one in sides for name in one.nodes):
            if record.exists():
                both.refuse_shared(Built.model_validate_json(read_text(record)).read)

    def run(self) -> None:
        graph = self.graph
        Session.comparison, tables = graph, graph.results / graph.index.tables
        words = [str(tables), *launch.workflow_files(own=False)]
        words += ["--directory", str(graph.results.parent)]
        here, verdicts = Path.cwd(), os.dup(1)  # standard output is for the verdicts alone
        os.dup2(2, 1)
        try:
            status = launch.snakemake(words, self._options, {launch.COMPARISON: graph.results})
        finally:
            sys.stdout.flush()
            os.dup2(verdicts, 1)
            os.close(verdicts)
            os.chdir(here)
        if status:
            raise PasslabError(
                "the workflow stopped; if it was interrupted, the same command goes on"
            )
        if not tables.exists():
            raise PasslabError("nothing was compared: Snakemake's options kept it from the tables")


def check(options: Sequence[str]) -> None:
    """That this machine, and these options of Snakemake's, will do."""
    toolchains.require_supported()
    for option in options:
        if option.partition("=")[0] in ("--config", "-C", "--configfile", "--configfiles"):
            raise PasslabError(
                f"{option}: each side has its own config; use the command's own options"
            )


@contextmanager
def opened(repository: Repository, request: object, options: Sequence[str]) -> Iterator[Workshop]:
    work = cache.root() / "compare" / cache.digest([str(Path.cwd()), request])
    space.use(work)
    work.mkdir(parents=True, exist_ok=True)
    with FileLock(work.with_suffix(".lock")), ExitStack() as cleaning:
        yield Workshop(repository, Graph(work / "results"), options, cleaning)
        trees.remove(work)
