"""Keeps the cached stages within their limit; those used longest ago go first.

A process lists the keys that it uses in a lease before it looks for them, and no key on a live
lease is removed. Toolchains and measurements lie outside stages/, and are never evicted.
"""

import fcntl
import functools
import os
import re
import shutil
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from passlab.support.cache.keys import root
from passlab.support.errors import PasslabError

LIMIT_VARIABLE = "PASSLAB_CACHE_LIMIT"
DEFAULT_LIMIT = "5G"

_HEADROOM = 0.1  # freed beyond need, so that the next build does not have to look again
_LEASE_S = 24 * 3600  # another node's lease lapses this long after its last use
_LEDGER = ".sizes"  # in stages/: numbers of bytes that add up to its size

_leases: dict[Path, tuple[Path, BinaryIO]] = {}
_taking = threading.Lock()


def limit() -> int:
    text = os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT
    size = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])I?)?B?", text.strip().upper())
    if not size:
        raise PasslabError(f"{LIMIT_VARIABLE}={text} is not a size; write, say, 500M or 20G")
    return int(float(size[1]) * (1 << 10 * " KMGT".index(size[2] or " ")))


def use(home: Path) -> None:
    """Keep a key's entries, or a toolchain, until this process ends or calls `release`."""
    with _taking:
        cache = root()
        if cache not in _leases or not _leases[cache][0].exists():
            limit()  # refuse a mistyped one before any work
            path = cache / "running" / f"{_machine()}.{uuid.uuid4().hex}"
            path.parent.mkdir(parents=True, exist_ok=True)
            _leases[cache] = path, path.open("ab", buffering=0)
            fcntl.flock(_leases[cache][1], fcntl.LOCK_EX)
        _leases[cache][1].write(_line(home))


def _line(home: Path) -> bytes:
    return os.fsencode(f"\n{home.relative_to(root())}\n")


def count(entry: Path) -> None:
    with (root() / "stages" / _LEDGER).open("a") as ledger:
        print(size_of(entry), file=ledger)


def release() -> None:
    """Give up this process's lease, and bring the cache within its limit."""
    path, lease = _leases.pop(root(), (None, None))
    if path and lease:
        lease.close()
        path.unlink(missing_ok=True)
        tidy()


def tidy() -> None:
    with suppress(OSError):  # a full disk or another user's files must not fail finished work
        counted = re.findall(rb"\d+", (root() / "stages" / _LEDGER).read_bytes())
        if sum(map(int, counted)) > limit():
            evict(int(limit() * (1 - _HEADROOM)))


def evict(room: int) -> None:
    """Remove the stages used longest ago until the rest fit in `room` bytes or are in use."""
    stages = root() / "stages"
    homes = []
    for home in stages.glob("*/*"):
        with suppress(FileNotFoundError):
            homes.append((home.stat().st_mtime_ns, size_of(home), home))
    total = sum(size for _, size, _ in homes)
    for _, size, home in sorted(homes):
        if total > room and remove(home):
            total -= size
    if stages.is_dir():
        (stages / _LEDGER).write_text(f"{total}\n")


def remove(home: Path) -> bool:
    """Remove something of the cache, all at once, unless it is in use."""
    if is_in_use(home):
        return False
    aside = home.with_name(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        home.rename(aside)
        if is_in_use(home):  # taken just now
            aside.rename(home)
            return False
    with suppress(OSError):
        shutil.rmtree(aside) if aside.is_dir() else aside.unlink()
    return not aside.exists()


def is_in_use(home: Path) -> bool:
    return any(_line(home) in lease for lease in _live_leases())


def _live_leases() -> Iterator[bytes]:
    for path in (root() / "running").glob("*"):
        with suppress(OSError):
            if _has_lapsed(path):
                path.unlink()
            else:
                yield path.read_bytes()


def _has_lapsed(lease: Path) -> bool:
    status = lease.stat()
    if not lease.name.startswith(_machine()) or not status.st_size:  # or it is not locked yet
        return time.time() - status.st_mtime > _LEASE_S
    try:
        with lease.open("r+b") as probe:
            fcntl.flock(probe, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


@functools.cache
def _machine() -> str:
    """Locks hold among the processes of one kernel, whatever the file system."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def size_of(*paths: Path) -> int:
    """The bytes of the files in `paths`; one with several names counts once."""
    sizes = {}
    for path in paths:
        inside = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        for file in inside if path.is_dir() else [path]:
            with suppress(OSError):
                status = file.lstat()
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())
