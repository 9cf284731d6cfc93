"""What a measurement is given and what it returns. Nothing here runs a program."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

Row = dict[str, str | int | float | None]
Pair = tuple[str, str]
"""The keys of a baseline and of a subject that is compared with it."""


@dataclass(frozen=True)
class Limits:
    """Caps on one run, its children included. `output_bytes` caps each file that it writes.

    `linger_s` is the time that children have to end once the program has; it counts as run time.
    """

    time_s: float = 60
    memory_bytes: int = 4 << 30
    output_bytes: int = 64 << 20
    linger_s: float = 0.1


@dataclass(frozen=True)
class RunSpec:
    """How to run a program, and what it must do.

    `inputs` maps a name in the working folder to the file or folder that is copied there.
    `metrics_file` names a JSON object of numbers that each run writes in that folder.

    `oracle.held_to` sets `expected_files` and `expected_output` together. An experiment's variants
    are also held to its first one: by their files, and by their output unless `has_expected_file`.
    Variants whose specs have different `version`s are timed in the same rounds, but are never held
    to each other. Lines in which one of `ignore_lines` finds a match are not compared, nor files
    that match one of `ignore_files`, and floats may differ by the fraction `tolerance`.
    """

    program: str
    args: tuple[str, ...] = ()
    stdin: Path | None = None
    inputs: Mapping[str, Path] = field(default_factory=dict)
    expected_output: Path | None = None
    expected_status: int = 0
    ignore_lines: tuple[str, ...] = ()
    metrics_file: str | None = None
    limits: Limits = Limits()
    version: str = ""
    expected_files: Path | None = None
    ignore_files: tuple[str, ...] = ()
    tolerance: float = 0

    @property
    def has_expected_file(self) -> bool:
        """Whether the expected output is the user's, and not an oracle's."""
        return bool(self.expected_output and not self.expected_files)


@dataclass(frozen=True)
class Subject:
    """One way to run a program: an `executable`, or a `command` for a program built elsewhere.

    `relink(seed, path)` writes the executable in a seeded function order, and may be called from
    several threads. Each run starts in a fresh copy of `cwd`, if one is given. A command's
    `build_id` must change whenever what it runs does. `counters` says whose collector reports.
    `spec` replaces the program's own for this variant. Subjects of one `shape`, if they have any,
    get the same addresses from a seed. The heap is `heap_bytes`, or a multiple of the smallest that
    fits the first of its experiment's subjects that has passlab's collector.
    """

    name: str
    executable: Path | None = None
    relink: Callable[[int, Path], object] | None = None
    command: tuple[str, ...] = ()
    cwd: Path | None = None
    build_id: str = ""
    environment: Mapping[str, str] = field(default_factory=dict)
    counters: Literal["passlab", "ocamlopt", "none"] = "passlab"
    heap_multiple: float | None = None
    spec: RunSpec | None = None
    shape: str = ""
    heap_bytes: int | None = None

    @property
    def heap(self) -> tuple[float | None, int | None]:
        return self.heap_multiple, self.heap_bytes


@dataclass(frozen=True)
class Failure:
    """A variant that has no samples. `message` is one line; `log` holds the evidence."""

    experiment: str
    variant: str
    status: str
    """wrong-output, crashed, killed, timeout, memory-limit, output-limit, left-child,
    bad-metrics, relink-failed, rebuild-failed, unverified or does-not-fit"""
    message: str
    log: str


@dataclass(frozen=True)
class Evidence:
    """A pair's runs so far, round by round and with the baseline's first.

    Up to `sharing` rounds come from one process.
    """

    alone: list[tuple[Row, Row]] = field(default_factory=list)
    turns: list[tuple[Row, Row]] = field(default_factory=list)
    is_control: bool = False
    sharing: int = 1


@dataclass(frozen=True)
class Standing:
    """Which further rounds a pair needs, and what, if anything, speaks against its turns."""

    alone: bool = False
    turns: bool = False
    why_alone: str = ""


Referee = Callable[[Evidence, bool], Standing]
"""It is told whether the pair may take turns."""


class Measurement(BaseModel):
    """A program's rows of the tables of runs (without axis columns), its failures and its host.

    `builds` holds what measuring adds to rows of `builds.csv`, such as `timed_as`, and
    `functions` likewise.
    """

    program: str
    failures: list[Failure]
    samples: list[Row] = []
    turns: list[Row] = []
    rebuilds: list[Row] = []
    host: dict[str, Any] = {}
    builds: list[Row] = []
    functions: list[Row] = []
    profile: list[Row] = []
    pauses: list[Row] = []
