"""Copies and removes folders as they are: with their modes, times and symbolic links."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def walk(root: Path, *, unlock: bool = False) -> Iterator[tuple[str, os.stat_result]]:
    """`root` as ".", if it exists, and all below it, a folder before its entries.

    `unlock` gives us access to folders that a program closed; the mode yielded is the one found.
    """
    pending = [(".", str(root))] if os.path.lexists(root) else []
    while pending:
        name, path = pending.pop()
        status = os.lstat(path)
        yield name, status
        if stat.S_ISDIR(status.st_mode):
            if unlock and ~status.st_mode & stat.S_IRWXU:
                Path(path).chmod(status.st_mode | stat.S_IRWXU)
            prefix = "" if name == "." else f"{name}/"
            with os.scandir(path) as entries:
                pending += ((prefix + entry.name, entry.path) for entry in entries)


def copy_entry(source: Path, copy: Path) -> None:
    """A folder is made empty and open; the caller gives it its mode once it is filled."""
    mode = source.lstat().st_mode
    if stat.S_ISDIR(mode):
        copy.mkdir()
    elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
        shutil.copy2(source, copy, follow_symlinks=False)
    else:
        os.mknod(copy, mode)


def copy(source: Path, to: Path) -> None:
    """An absolute link into `source` becomes relative, so that no write reaches the original."""
    source, folders = source.resolve(), []
    for name, status in walk(source):
        path = source / name
        target = path.readlink() if stat.S_ISLNK(status.st_mode) else Path()
        if target.is_absolute() and (real := Path(os.path.realpath(path))).is_relative_to(source):
            (to / name).symlink_to(os.path.relpath(real, path.parent))
        else:
            copy_entry(path, to / name)
        if stat.S_ISDIR(status.st_mode):
            folders.append(name)
    for name in reversed(folders):
        shutil.copystat(source / name, to / name)


def remove(root: Path) -> None:
    for name, status in reversed(list(walk(root, unlock=True))):
        (root / name).rmdir() if stat.S_ISDIR(status.st_mode) else (root / name).unlink()


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder in which programs may leave anything."""
    folder = Path(tempfile.mkdtemp(prefix="passlab-"))
    try:
        yield folder
    finally:
        remove(folder)
