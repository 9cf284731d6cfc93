"""What a piece of work learnt of the machine: files, listings, variables and tools.

A read is a question, such as `file(path)`, and its state is today's answer. Within a recording a
read keeps its first state, and `check_unchanged` refuses to go on once a file has been written to,
even if it was then put back. So nothing is stored under the state of an input that it did not see.
"""

import functools
import glob
import os
import shlex
import shutil
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from passlab.support.cache.keys import digest, file_digest, root
from passlab.support.errors import PasslabError, ToolError
from passlab.support.process import run_tool

Read = str
States = Mapping[Read, str]
Stamp = tuple[int, int, int, int]
T = TypeVar("T")

ABSENT = ""
UNKNOWN = "?"
"""The state of a read that changed while a tool made it. No later state equals it."""

_SECOND_NS = 10**9
_TICK_NS = 20 * 10**6  # files' times advance in ticks of at most half this


def file(path: Path | str) -> Read:
    """A file's content, and whether it is executable."""
    return f"file {Path(path).absolute()}"


def listing(folder: Path | str, pattern: str) -> Read:
    """Which names in a folder match a glob. It shows a new file that would shadow an old one."""
    return f"listing {glob.escape(str(Path(folder).absolute()))}/{pattern}"


def ages(folder: Path | str, pattern: str) -> Read:
    """The size and age of each file that matches a glob, for installs too large to digest."""
    return f"ages {glob.escape(str(Path(folder).absolute()))}/{pattern}"


def variable(name: str) -> Read:
    return f"variable {name}"


def command(word: str) -> Read:
    """The executable that a shell would run for `word`."""
    return f"command {word}"


def compiler(line: str) -> Read:
    """A C compiler, such as `cc` or `ccache gcc -m64`: its driver and all that the driver runs."""
    return f"compiler {line}"


def subject(read: Read) -> str:
    return read.partition(" ")[2]


def is_content(read: Read) -> bool:
    """Whether it asks what a file or tool is, and not only where to look for one."""
    return not read.startswith(("listing ", "variable "))


class ChangedError(ToolError):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} changed while it was in use; run again", transient=True)


@dataclass
class Recording:
    states: dict[Read, str] = field(default_factory=dict)
    stamps: dict[str, Stamp | None] = field(default_factory=dict)


_recordings: list[Recording] = []  # not by thread: a build's threads share its recording
_nesting = threading.Lock()


@contextmanager
def recording() -> Iterator[Recording]:
    """Record the reads of the block. Inside another recording, it is that one."""
    with _nesting:
        _recordings.append(seen := _current())
    try:
        yield seen
    finally:
        with _nesting:
            _recordings.pop()


def _current() -> Recording:
    """Outside any recording, one that nothing keeps."""
    return (_recordings[-1:] or [Recording()])[0]


def state(read: Read) -> str:
    kind, _, asked = read.partition(" ")
    if kind == "file" and _is_cached(asked):
        return _ANSWERS[kind](asked)
    states = _current().states
    if read not in states:
        if kind == "file":
            watch(asked)
        states[read] = _ANSWERS[kind](asked)
    return states[read]


def content(path: Path) -> str:
    """The state of a file that must be there."""
    return state(file(path)) or file_digest(path)  # which says why it cannot be read


def of_files(paths: Iterable[Path | str]) -> dict[Read, str]:
    return {read: state(read) for read in map(file, paths)}


def hold(states: States) -> bool:
    return all(state(read) == seen for read, seen in states.items())


def reported_by(work: Callable[[], Iterable[Read]]) -> dict[Read, str] | None:
    """The states of the reads that `work` reports once it is done.

    None if one of its files changed meanwhile, so that what it saw is not known.
    """
    known, start_ns = set(_current().states), time.time_ns()
    states = {read: state(read) for read in work()}
    for read in states.keys() - known:
        kind, _, asked = read.partition(" ")
        if kind == "file" and not _is_cached(asked):
            if states[read] == ABSENT or _is_newer(asked, start_ns):
                return None
        elif kind == "listing" and any(_is_newer(path, start_ns) for path in _matches(asked)):
            states[read] = _current().states[read] = UNKNOWN
    return states


def watch(path: str, since_ns: int | None = None) -> None:
    """Have `check_unchanged` look at a file, which may have been read as early as `since_ns`."""
    stamps = _current().stamps
    if path not in stamps and not _is_cached(path):
        too_late = since_ns is not None and _is_newer(path, since_ns)
        stamps[path] = (0, 0, 0, 0) if too_late else _stamp(path)


def changed() -> list[str]:
    """The files that have been written to since this recording read them."""
    return [path for path, stamp in list(_current().stamps.items()) if _stamp(path) != stamp]


def check_unchanged() -> None:
    for path in changed():
        raise ChangedError(path)


@contextmanager
def unless_written(files: Iterable[Path]) -> Iterator[dict[Read, str]]:
    """Read the files that the block leaves alone; the others are its outputs. Yields their states:
    within the block of all, and after it of those that were read."""
    stamps = {str(path): _stamp(path) for path in files}
    states = {file(path): _content(path) for path in stamps}
    yield states
    states.clear()
    states |= of_files(path for path, stamp in stamps.items() if _stamp(path) == stamp)


def tree_digest(path: Path) -> str:
    """A digest of a file or folder that we wrote ourselves. It is not a read."""
    if path.is_symlink():
        return digest(str(path.readlink()))
    if path.is_dir():
        return digest({entry.name: tree_digest(entry) for entry in path.iterdir()})
    return _content(str(path))


def by_stamp(read: Callable[[Path], T]) -> Callable[[Path], T]:
    """Remember a fact about a file until the file changes, so that planning reads each one once."""

    @functools.lru_cache(maxsize=1 << 15)
    def remembered(path: Path, stamp: Stamp) -> T:
        return read(path)

    @functools.wraps(read)
    def current(path: Path) -> T:
        stamp = _stamp(path)
        # A file written within this tick could be written again and keep its stamp.
        if stamp is None or _is_newer(path, time.time_ns() - _TICK_NS):
            return read(path)
        return remembered(path, stamp)

    return current


def _stamp(path: Path | str) -> Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (five times as fast)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns, status.st_mode


def _is_newer(path: Path | str, moment_ns: int) -> bool:
    """A time in the future comes from another clock, and says nothing."""
    if (stamp := _stamp(path)) is None:
        return False
    changed = stamp[2]
    latest = changed + (_SECOND_NS if changed % _SECOND_NS == 0 else 0)  # some keep whole seconds
    return latest > moment_ns and changed <= time.time_ns()


def _is_cached(path: str) -> bool:
    """Stages and fetched toolchains never change, and the keys that led to them cover them."""
    return path.startswith(_cached_folders(os.environ.get("PASSLAB_CACHE")))


@functools.cache
def _cached_folders(_: str | None) -> tuple[str, ...]:
    folders = (root() / "stages", root() / "toolchains")
    return tuple(f"{spelt}/" for folder in folders for spelt in (folder, folder.resolve()))


_remembered_digest = by_stamp(file_digest)


def _content(path: str) -> str:
    stamp = _stamp(path)
    if stamp is None or not stat.S_ISREG(stamp[3]):
        return ABSENT
    try:
        return _remembered_digest(Path(path)) + "x" * bool(stamp[3] & stat.S_IXUSR)
    except PasslabError:
        return ABSENT


def _matches(pattern: str) -> list[str]:
    return sorted(glob.glob(pattern, recursive=True, include_hidden=True))  # noqa: PTH207


def _ages(pattern: str) -> str:
    files = [path for path in map(Path, _matches(pattern)) if path.is_file()]
    for path in files:
        watch(str(path))
    return digest([(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files])


def _variable(name: str) -> str:
    value = os.environ.get(name)
    if value and name == "PATH":  # `make` and `activate` repeat a folder, which changes nothing
        value = os.pathsep.join(dict.fromkeys(value.split(os.pathsep)))
    return ABSENT if value is None else digest(value)


def _command(word: str) -> str:
    found = shutil.which(word)
    return _content(found) if found else ABSENT


def _compiler(line: str) -> str:
    """The driver says what it would run, so this sees through wrappers."""

    def ask(*options: str) -> str:
        argv = [*shlex.split(line), *options]
        done = run_tool(argv, stage="cc", subject=line, cwd=Path("/"), env={"LC_ALL": "C"})
        return done.stdout.strip() or done.stderr

    try:
        plan = ask("-###", "-S", "-xc", os.devnull, "-o", "-")
        words = [*shlex.split(line), ask("-print-prog-name=as"), ask("-print-prog-name=ld")]
    except (ToolError, ValueError):
        return ABSENT  # the build says what is wrong with it
    named = (word.strip('"') for word in plan.split())
    programs = [*filter(None, map(shutil.which, words)), *(w for w in named if w.startswith("/"))]
    return digest([plan, [state(file(path)) for path in filter(os.path.isfile, programs)]])


_ANSWERS: dict[str, Callable[[str], str]] = {
    "file": _content,
    "listing": lambda pattern: digest(_matches(pattern)),
    "ages": _ages,
    "variable": _variable,
    "command": _command,
    "compiler": _compiler,
}
