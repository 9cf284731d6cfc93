"""The cache's entries: stages/STAGE/KEY/VERSION/, a version for each state of what was read.

An entry is made in a folder that no one else knows, sealed with the digests of its files, and
renamed into place. It is never changed or replaced, and it is checked before each use. The lock
only saves work, so nothing goes wrong where locks do not hold across nodes.
"""

import itertools
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from passlab.support.cache import reads, space
from passlab.support.cache.keys import digest, root
from passlab.support.cache.reads import Read, States
from passlab.support.files import draft_beside

_SEAL = ".seal"
_VERSIONS_TRIED = 32

_bypassed: dict[str, Path] = {}


def cached(stage: str, key: object, produce: Callable[[Path], object]) -> Path:
    """The folder that `produce` fills for `key`; of several callers at once, one does the work.

    The folder is renamed once it is complete, so its files must not hold its path.
    """

    def fill(folder: Path) -> Iterable[Read]:
        produce(folder)
        return ()

    return traced(stage, key, fill)


def traced(stage: str, key: object, produce: Callable[[Path], Iterable[Read]]) -> Path:
    """As `cached`, for work that learns only by doing it what else it reads, and returns that.

    The entry is used again only while those reads hold. They name files by absolute paths, so
    `key` must cover the folders from which relative ones were taken.
    """
    if stage in _bypassed:
        produce(made := Path(tempfile.mkdtemp(dir=_bypassed[stage])))
        return made
    # Earlier releases may share the cache, and would take a folder of the bare digest for theirs.
    home = root() / "stages" / stage / f"k{digest(key)}"
    space.use(home)
    with reads.recording():
        if entry := _find(home):
            return entry
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / ".lock"):
            if entry := _find(home) or _make(home, produce) or _make(home, produce):
                return entry
    raise reads.ChangedError(f"{stage}: a file")


@contextmanager
def bypassing(stages: Iterable[str], scratch: Path) -> Iterator[None]:
    """Within the block these stages do their work anew, in `scratch`, and store nothing."""
    _bypassed.update(dict.fromkeys(stages, scratch))
    try:
        yield
    finally:
        _bypassed.clear()


def contents_read(entry: Path) -> list[str]:
    """The states of the files and tools that an entry's work reported, without their names."""
    _, states = json.loads((entry / _SEAL).read_bytes())
    return sorted(state for read, state in states.items() if reads.is_content(read))


def _find(home: Path) -> Path | None:
    with suppress(FileNotFoundError):
        versions = [path for path in home.iterdir() if not path.name.startswith(".")]
        versions.sort(key=lambda path: -path.stat().st_mtime_ns)
        for entry in versions[:_VERSIONS_TRIED]:
            if _is_good(entry):
                with suppress(OSError):  # it may be another user's
                    os.utime(entry)
                    os.utime(home)
                return entry
    return None


def _is_good(entry: Path) -> bool:
    try:
        files, states = json.loads((entry / _SEAL).read_bytes())
    except (OSError, ValueError, TypeError):
        return False
    is_whole = entry.name.partition(".")[0] == digest(states)
    return is_whole and reads.hold(states) and files == _contents(entry)


def _contents(folder: Path) -> str:
    files = (path for path in folder.iterdir() if path.name != _SEAL)
    return digest({path.name: reads.tree_digest(path) for path in files})


def _make(home: Path, produce: Callable[[Path], Iterable[Read]]) -> Path | None:
    """None if a file that the work turned out to read was edited meanwhile."""
    with draft_beside(home / _SEAL) as partial:
        states = reads.reported_by(lambda: produce(partial))
        reads.check_unchanged()
        return None if states is None else _publish(partial, states)


def _publish(partial: Path, states: States) -> Path:
    (partial / _SEAL).write_text(json.dumps([_contents(partial), states]))
    name = digest(states)
    for attempt in itertools.count():  # past entries that are damaged, or that others just made
        entry = partial.with_name(f"{name}.{attempt}" if attempt else name)
        try:
            partial.rename(entry)
            break
        except OSError:
            if not entry.exists():
                raise
    space.count(entry)
    return entry
