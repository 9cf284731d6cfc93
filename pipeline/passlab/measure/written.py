"""The files that a run created, changed or deleted, and how they differ from another run's.

Folders count only by the files in them, and a file's mode and times do not count.
"""

import fnmatch
import json
import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from passlab.measure import output
from passlab.measure.output import Difference
from passlab.measure.workspace import Workspace
from passlab.model.runs import RunSpec
from passlab.support import trees

_INDEX = "index.json"


@dataclass(frozen=True)
class Written:
    """`changed` has each name's new content, or None if deleted; `given` has what it began with."""

    changed: Mapping[str, Path | None]
    given: Mapping[str, Path]
    spec: RunSpec

    @classmethod
    def by_last_run(cls, workspace: Workspace, spec: RunSpec) -> Self:
        """It points into the workspace, so `keep` it before the next run."""
        changed = {}
        for name in sorted(workspace.touched()):
            if not _ignored(name, spec):
                before, after = _leaf(workspace.given.get(name)), _leaf(workspace.folder / name)
                if not _identical(before, after):
                    changed[name] = after
        return cls(changed, workspace.given, spec)

    @classmethod
    def load(cls, folder: Path, given: Mapping[str, Path], spec: RunSpec) -> Self:
        names = json.loads((folder / _INDEX).read_bytes())
        return cls({name: _leaf(folder / str(n)) for n, name in enumerate(names)}, given, spec)

    def keep(self, folder: Path) -> Self:
        folder.mkdir(parents=True)
        for number, path in enumerate(self.changed.values()):
            if path:
                trees.copy_entry(path, folder / str(number))
        (folder / _INDEX).write_text(json.dumps(list(self.changed)))
        return self.load(folder, self.given, self.spec)

    def is_identical(self, other: Self) -> bool:
        same = (_identical(path, other.changed[name]) for name, path in self.changed.items())
        return self.changed.keys() == other.changed.keys() and all(same)

    def differences(self, expected: Self, source: str) -> Iterator[Difference]:
        """`source` says in messages where `expected` comes from."""
        for name in sorted({*self.changed, *expected.changed}):
            if _ignored(name, self.spec) or _ignored(name, expected.spec):
                continue
            if found := _difference(expected._final(name), self._final(name), self.spec):
                what = f"the file {name!r} differs from {source} (`ignore_files` would skip it)"
                yield replace(found, what=what)

    def _final(self, name: str) -> Path | None:
        return self.changed[name] if name in self.changed else _leaf(self.given.get(name))


def _ignored(name: str, spec: RunSpec) -> bool:
    """A pattern matches a path or a folder above it; one without a slash does so at any depth."""
    parts = name.split("/")
    if "__pycache__" in parts or (spec.metrics_file and Path(name) == Path(spec.metrics_file)):
        return True
    paths = ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
    for pattern in map(os.path.normpath, spec.ignore_files):
        names = paths if "/" in pattern else parts
        spellings = (pattern, pattern.replace("**/", ""))
        if pattern in names or any(fnmatch.filter(names, one) for one in spellings):
            return True
    return False


def _leaf(path: Path | None) -> Path | None:
    """The path, if something other than a folder is there. A file is made readable."""
    if not path or not os.path.lexists(path) or stat.S_ISDIR(mode := path.lstat().st_mode):
        return None
    if stat.S_ISREG(mode) and not mode & stat.S_IRUSR:
        path.chmod(mode | stat.S_IRUSR)
    return path


def _kind(path: Path | None) -> str:
    if path is None:
        return "absent"
    if path.is_symlink():
        return f"a link to {str(path.readlink())!r}"
    return "a file" if path.is_file() else "a special file"


def _identical(first: Path | None, second: Path | None) -> bool:
    if first and second and _kind(first) == _kind(second) == "a file":
        return output.same_bytes(first, second)
    return _kind(first) == _kind(second)


def _difference(expected: Path | None, actual: Path | None, spec: RunSpec) -> Difference | None:
    if _identical(expected, actual):
        return None
    if not (expected and actual and _kind(expected) == _kind(actual)):
        return Difference(f"it is {_kind(actual)} and should be {_kind(expected)}")
    if output.is_text(expected) and output.is_text(actual):
        return output.difference(expected, actual, spec)
    return Difference("its bytes differ")
