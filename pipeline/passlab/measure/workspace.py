"""The folder in which a variant runs. After `restore` it holds just what it was given.

Only entries that a run touched are copied again. The kernel's change time shows which: no program
can set it, and no run starts within the tick of the clock in which a file was copied.
"""

import os
import re
import shutil
import stat
import time
from collections.abc import Mapping
from pathlib import Path

from passlab.measure import output
from passlab.support import trees
from passlab.support.errors import PasslabError

_Stamp = tuple[int, ...]
_BYTECODE = re.compile(r"(?P<folder>(.*/)?)__pycache__/(?P<module>[^./]+)\.[^/]+\.pyc")


def _stamp(status: os.stat_result) -> _Stamp:
    """A folder's own times say nothing that its entries do not."""
    if stat.S_ISDIR(status.st_mode):
        return (stat.S_IFDIR,)
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Workspace:
    """`given` maps each entry's name to its original. The private folder `aside` holds some."""

    def __init__(
        self, folder: Path, aside: Path, base: Path | None, inputs: Mapping[str, Path]
    ) -> None:
        self.folder, self._aside = folder, aside
        self._empty = aside / "empty"
        self._empty.mkdir(parents=True)
        self.given: dict[str, Path] = {}
        self._stamps: dict[str, _Stamp] = {}
        self._unstamped: set[str] | None = None
        self._give(".", base or self._empty)
        for name, path in inputs.items():
            self._give(name, path)

    def restore(self) -> None:
        found = dict(trees.walk(self.folder, unlock=True))
        for name in reversed(list(found)):
            if not self._intact(name, found[name]):
                trees.remove(self.folder / name)
                del found[name]
        missing = [name for name in self.given if name not in found]
        for name in missing:
            trees.copy_entry(self.given[name], self.folder / name)
            self._stamps[name] = _stamp((self.folder / name).lstat())
        for name in reversed(self.given):
            if self._stamps[name] == (stat.S_IFDIR,):
                shutil.copystat(self.given[name], self.folder / name)
        if missing:
            self._await_tick()

    def touched(self) -> set[str]:
        """All but folders that the last run may have created, changed or deleted."""
        found = dict(trees.walk(self.folder, unlock=True))
        if self._unstamped is None:
            # On tmpfs a write through mmap sets no time, so the first run's files are all read.
            self._unstamped = {
                name
                for name, status in found.items()
                if stat.S_ISREG(status.st_mode)
                and self._intact(name, status)
                and not output.same_bytes(self.given[name], self.folder / name)
            }
        names = {name for name, status in found.items() if not self._intact(name, status)}
        return names | (self.given.keys() - found.keys())

    def keep_bytecode(self) -> None:
        """Give later runs what Python compiled from given sources, or each would compile again."""
        touched = self.touched()
        for name in sorted(touched - self.given.keys()):
            compiled = _BYTECODE.fullmatch(name)
            source = compiled and f"{compiled['folder']}{compiled['module']}.py"
            if source in self.given and source not in touched and (self.folder / name).is_file():
                kept = self._aside / f"{len(self.given)}.pyc"
                shutil.copy2(self.folder / name, kept)
                self._give(name, kept)

    def _intact(self, name: str, status: os.stat_result) -> bool:
        return self._stamps.get(name) == _stamp(status) and name not in (self._unstamped or ())

    def _give(self, name: str, source: Path) -> None:
        place = Path(name)
        if place.is_absolute() or ".." in place.parts:
            raise PasslabError(f"the input {name} leaves the working folder")
        for parent in reversed(place.parents):
            original = self.given.setdefault(str(parent), self._empty)
            if not stat.S_ISDIR(original.lstat().st_mode):
                raise PasslabError(f"the input {name} cannot be copied: {parent} is no folder")
        if str(place) in self.given:
            self.given = {n: p for n, p in self.given.items() if place not in Path(n).parents}
        self.given |= {str(place / below): source / below for below, _ in trees.walk(source)}

    def _await_tick(self) -> None:
        clock = self._aside / "clock"

        def now() -> int:
            clock.touch()
            return clock.stat().st_ctime_ns

        copied = now()
        while now() == copied:
            time.sleep(0.001)
