"""Samples where a subject spends its CPU time, in runs of their own that are checked like any.

Each run has a new layout, so a place is a function and an offset in it, never an address.
"""

import bisect
import functools
import os
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from passlab.compiler.linker import elf, symbols
from passlab.compiler.target import runtime as target
from passlab.measure import launcher, schedule
from passlab.measure.runner import RunFailed, Runner
from passlab.model.sampling import Sampling

SOURCES = Path(__file__).with_name("sampler")
HEADER = target.FOLDER / "stopped.h"
FEWEST_RUNS, _MOST_RUNS = 3, 40

_CANNOT_SAMPLE = 125
_SLOWDOWN = 4
_IN_KERNEL = {"s": "(system calls)", "f": "(page faults)", "r": "(start and exit)"}


class Place(NamedTuple):
    """With no `binary` it is in the kernel, and `function` says doing what. Otherwise that is the
    key of a symbol, or empty where the file has none."""

    binary: Path | None
    function: str
    offset: int = 0


@dataclass
class Profile:
    """For each run, the nanoseconds at each place, and the seconds in which all its tasks slept.

    The binaries that the places name are there until the runner runs again.
    """

    runner: Runner
    sampling: Sampling
    left_s: float
    runs: list[Counter[Place]] = field(default_factory=list)
    asleep_s: list[float] = field(default_factory=list)
    samples: int = 0

    @property
    def is_done(self) -> bool:
        most = min(self.sampling.rounds or _MOST_RUNS, _MOST_RUNS) if self.left_s > 0 else 0
        return len(self.runs) >= max(FEWEST_RUNS, most)

    def add_run(self) -> None:
        runner, start = self.runner, time.monotonic()
        limits = replace(runner.spec.limits, time_s=runner.spec.limits.time_s * _SLOWDOWN)
        listing = runner.stage.with_name("samples")
        wrapper = [str(_sampler()), str(listing)]
        # Not the program's name alone, or the variants' layouts would have their luck in common.
        (draw,) = schedule.draws(
            self.sampling.seed, runner.digest, ["profile", len(self.runs)], [""]
        )
        runner.link(draw.layout_seed if self.sampling.relink else None)
        outcome = runner.launch(cores=(), padding=draw.padding, wrapper=wrapper, limits=limits)
        if outcome.status == _CANNOT_SAMPLE != runner.spec.expected_status:
            said = (runner.folder / "stderr").read_text(errors="replace").strip()
            raise RunFailed("crashed", said.rpartition("\n")[2])
        runner.check(outcome)
        *lines, asleep_ns = os.fsdecode(listing.read_bytes()).split("\n")[:-1]
        self.asleep_s.append(int(asleep_ns) / 1e9)
        self.runs.append(_places(lines, runner))
        self.samples += len(lines) - 1
        self.left_s -= time.monotonic() - start


@functools.cache
def _sampler() -> Path:
    return launcher.compiled("sampler", SOURCES, HEADER)


def _places(lines: list[str], runner: Runner) -> Counter[Place]:
    weights: Counter[str] = Counter()
    for weight, _, where in (line.partition(" ") for line in lines):
        weights[where] += int(weight)
    places: Counter[Place] = Counter()
    binaries: dict[str, _Binary] = {}
    stage = str(runner.stage.resolve())
    for where, nanoseconds in weights.items():
        kind, offset, name = where.split(" ", 2)
        if kind in _IN_KERNEL:
            places[Place(None, _IN_KERNEL[kind])] += nanoseconds
            continue
        if name not in binaries:
            is_staged = name.startswith(f"{stage}/")
            path = runner.folder / name[len(stage) + 1 :] if is_staged else Path(name)
            binaries[name] = _Binary(path) if is_staged else _installed(path)
        places[binaries[name].place(int(offset))] += nanoseconds
    return places


class _Binary:
    """It may be no file at all, as for the vDSO or generated code."""

    def __init__(self, path: Path) -> None:
        self._path, self._functions = path, list[symbols.Function]()
        self._sections: list[elf.Section] = []
        if path.is_absolute() and os.access(path, os.R_OK) and elf.is_elf(path):
            self._sections = [one for one in elf.sections(path.read_bytes()) if one.address]
            found = symbols.functions(path) or symbols.functions(path, elf.DYNSYM)
            # Of several names for one function the last is taken, so put the plainest there.
            self._functions = sorted(found, key=lambda one: (one.place[1], -len(one.name)))
        self._starts = [one.place[1] for one in self._functions]

    def place(self, offset: int) -> Place:
        for section in self._sections:
            if 0 <= offset - section.offset < section.size:
                address = section.address + offset - section.offset
                if before := bisect.bisect_right(self._starts, address):
                    function = self._functions[before - 1]
                    if address - function.place[1] < function.size:
                        return Place(self._path, function.key, address - function.place[1])
        return Place(self._path, "")


_installed = functools.cache(_Binary)
