"""Chooses the cores on which a program is timed. All of its variants get the same."""

import os
import time
from pathlib import Path

from passlab.support.errors import PasslabError

Cores = tuple[int, ...]

DEVICES = Path("/sys/devices")
_WATCH_S = 0.1
# Cores of one kind differ by a few per cent where some boost higher than others.
_NEARLY_FASTEST = 0.9


def candidates(setting: int | str) -> Cores:
    """The cores among which one is chosen, and on all of which a parallel program runs."""
    allowed = sorted(os.sched_getaffinity(0))
    if isinstance(setting, int) and setting not in allowed:
        raise PasslabError(f"sampling: cpu {setting} is not among {allowed}")
    return _fastest(allowed) if setting == "auto" else tuple(allowed)


def choose(setting: int | str, *, parallel: bool) -> Cores:
    """Among idle cores the last, since the first takes most interrupts."""
    cores = candidates(setting)
    if isinstance(setting, int):
        return (setting,)
    if setting == "all" or parallel:
        return cores
    shares = busy_shares()
    return (min(reversed(cores), key=lambda cpu: round(shares.get(cpu, 0))),)


def counter_unit(cores: Cores) -> int:
    """The id of the cores' performance monitoring unit, if kinds of core have their own; else 0."""
    units = sorted(DEVICES.glob("*/cpus"))
    for unit in units if len(units) > 1 else ():
        if cores and _listed(unit).issuperset(cores):
            return int(unit.with_name("type").read_text())
    return 0


def _fastest(allowed: list[int]) -> Cores:
    if (listing := DEVICES / "cpu_core/cpus").exists():
        return tuple(sorted(_listed(listing).intersection(allowed)) or allowed)
    files = {cpu: DEVICES / f"system/cpu/cpu{cpu}/cpu_capacity" for cpu in allowed}
    capacity = {cpu: int(file.read_text()) if file.exists() else 0 for cpu, file in files.items()}
    least = _NEARLY_FASTEST * max(capacity.values())
    return tuple(cpu for cpu in allowed if capacity[cpu] >= least)


def _listed(path: Path) -> set[int]:
    """A list such as `0-7,16`."""
    spans = (span.split("-") for span in path.read_text().replace(",", " ").split())
    return {cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)}


def _idle_seconds() -> dict[int, float]:
    """How long each core has had nothing to do."""
    lines = map(str.split, Path("/proc/stat").read_text().splitlines())
    return {
        int(fields[0][3:]): (int(fields[4]) + int(fields[5])) / os.sysconf("SC_CLK_TCK")
        for fields in lines
        if fields[0].startswith("cpu") and fields[0] != "cpu"
    }


def busy_shares() -> dict[int, float]:
    """How busy each core is now. The load average would still show our own builds."""
    start, before = time.monotonic(), _idle_seconds()
    time.sleep(_WATCH_S)
    after, elapsed = _idle_seconds(), time.monotonic() - start
    shares = {cpu: 1 - (after[cpu] - before[cpu]) / elapsed for cpu in before.keys() & after.keys()}
    # Idle time advances in ticks, so a small share is rounding.
    return {cpu: share if share > 0.25 else 0.0 for cpu, share in shares.items()}
