"""The two sides of a comparison, in one form whatever they were read from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from passlab.model import schema
from passlab.model.sampling import Sampling

Rows = Sequence[Mapping[str, Any]]


class Key(NamedTuple):
    """What pairs an entry with the other side's. Pyperf files have programs only."""

    experiment: str
    variant: str
    program: str

    @property
    def setting(self) -> str:
        return f"{self.experiment}/{self.variant}" if self.experiment else "pyperf"


@dataclass
class Entry:
    """One variant of one program. Its functions are read on demand, since they are many."""

    build: dict[str, Any] = field(default_factory=lambda: {"status": schema.OK})
    log: str = ""
    samples: Rows = ()
    functions: Callable[[], Rows] = tuple

    @property
    def ok(self) -> bool:
        return bool(self.build["status"] == schema.OK)


@dataclass
class Side:
    label: str
    entries: dict[Key, Entry]
    host: Mapping[str, Any] = field(default_factory=dict)
    sampling: Sampling = field(default_factory=Sampling)
    extra_metrics: dict[str, schema.ExtraMetric] = field(default_factory=dict)


@dataclass
class Sides:
    """`controls` holds second timings of some of the base's entries.

    If `together`, an entry and the other side's were timed in the same rounds. `identical` says
    that the sides are known to build and run the very same things.
    """

    base: Side
    head: Side
    warnings: list[str] = field(default_factory=list)
    controls: dict[Key, Rows] = field(default_factory=dict)
    together: bool = False
    identical: bool = False

    def changed(self, key: Key) -> bool:
        """Whether the program's source, input or command differs between the sides."""
        entries = [side.entries[key] for side in (self.base, self.head) if key in side.entries]
        return len({entry.build.get("source_digest") for entry in entries} - {None}) > 1
