"""The variants of a program that were timed, ready to be run again for what timing cannot show."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from passlab.measure.runner import Runner
from passlab.measure.snapshot import Snapshot
from passlab.model.cells import Built, Cell
from passlab.model.runs import Measurement, Row, Subject
from passlab.support import cache, trees


@dataclass(frozen=True)
class Entrant:
    """`runs` are its timed runs alone."""

    cell: Cell
    subject: Subject
    built: Built
    runs: list[Row] = field(default_factory=list)

    @property
    def key(self) -> tuple[str, str]:
        return self.cell.experiment, self.cell.variant

    @property
    def place(self) -> Row:
        return dict(zip(("experiment", "program", "variant"), self.cell.key, strict=True))

    @property
    def identity(self) -> str:
        """The same for two that run alike."""
        subject, spec = self.subject, self.subject.spec
        ran = [subject.command, dict(subject.environment), self.runs[0]["heap_limit_bytes"]]
        return cache.digest([self.built.digest, self.built.marked, ran, spec and spec.version])

    @contextmanager
    def runner(self) -> Iterator[Runner]:
        assert self.subject.spec
        with trees.scratch() as scratch:
            frozen = Snapshot(scratch / "given").of_subject(self.subject, self.subject.spec)
            runner = Runner(frozen, scratch / "00000")
            runner.heap_bytes = int(self.runs[0]["heap_limit_bytes"] or 0) or None
            yield runner


def timed(done: Measurement, entrants: Iterable[Entrant], *, comparing: bool) -> list[Entrant]:
    """Those that have samples. Sides of a comparison that run alike leave nothing to explain."""
    runs: dict[object, list[Row]] = defaultdict(list)
    for row in done.samples:
        runs[row["experiment"], row["variant"]].append(row)
    found = [Entrant(e.cell, e.subject, e.built, runs[e.key]) for e in entrants if e.key in runs]
    distinct = Counter(experiment for experiment, _ in {(e.key[0], e.identity) for e in found})
    return [one for one in found if not comparing or distinct[one.key[0]] > 1]
