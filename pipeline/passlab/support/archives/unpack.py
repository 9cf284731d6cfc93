"""Unpacks a tar or zip file so that nothing is written outside its folder, and no link leads there.

Symbolic links are made last, in folders that exist by then, so no write passes through one.
"""

import errno
import functools
import lzma
import os
import posixpath
import shutil
import stat
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal, Self

from passlab.support import trees
from passlab.support.archives import limits
from passlab.support.errors import PasslabError, suggest

_MAX_HOPS = 40  # as in Linux
_MAX_TARGET_BYTES = 4096
_MAX_PADDING_BYTES = 1 << 20
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, ValueError, OverflowError, RuntimeError),
)

_Kind = Literal["file", "folder", "symlink", "hardlink", "special"]
_ZIP_KINDS: dict[int, _Kind] = {
    0: "file",
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFLNK: "symlink",
}
_TAR_KINDS: dict[bytes, _Kind] = {
    tarfile.DIRTYPE: "folder",
    tarfile.SYMTYPE: "symlink",
    tarfile.LNKTYPE: "hardlink",
}


@dataclass(frozen=True)
class _Member:
    name: str
    kind: _Kind
    target: str
    size: int
    mode: int
    mtime: float
    open: Callable[[], IO[bytes] | None]


def extract(file: Path, folder: Path) -> Path:
    """Fill the new `folder`. The result is it, or the single folder at the archive's top."""
    with file.open("rb") as start:
        is_zip = start.read(4) in (b"PK\3\4", b"PK\5\6")
    folder.mkdir()
    try:
        with closing(_zip_members(file) if is_zip else _tar_members(file)) as members:
            _write(members, folder)
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # the disk's fault; gzip's and bz2's errors have no number
        raise PasslabError(f"it is truncated, damaged or cannot be read: {error}") from None
    tops = list(folder.iterdir())
    top = tops[0] if len(tops) == 1 and not tops[0].is_symlink() and tops[0].is_dir() else folder
    _check_links(top)
    return top


def inner(tree: Path, name: str, folder: Path) -> Path:
    """The folder `name` of `tree`, or the archive `name` unpacked in `folder`."""
    path = follow(tree, name)
    if not path.exists():
        near = next(parent for parent in path.parents if parent.is_dir())
        hint = suggest(name, sorted(str(entry.relative_to(tree)) for entry in near.iterdir()))
        raise PasslabError(f"it holds no {name}: {hint}")
    try:
        if path.is_file():
            return extract(path, folder)
        _check_links(path)
    except PasslabError as error:
        raise PasslabError(f"{name}: {error}") from None
    return path


def follow(top: Path, name: str) -> Path:
    """Where `name` leads. It may not leave `top` even to return, since `top` will be renamed."""
    path, steps, hops = top, name.split("/")[::-1], 0
    while steps:
        step = steps.pop()
        if step == "..":
            if path == top:
                raise PasslabError(f"the link {name!r} leads outside the folder")
            path = path.parent
        elif not (path / step).is_symlink():
            path /= step
        elif (target := (path / step).readlink()).is_absolute():
            raise PasslabError(f"the link {name!r} leads outside the folder")
        elif (hops := hops + 1) > _MAX_HOPS:
            raise PasslabError(f"the link {name!r} leads round in a circle")
        else:
            steps += reversed(target.parts)
    return path


def _check_links(top: Path) -> None:
    for name, status in trees.walk(top):
        if stat.S_ISLNK(status.st_mode):
            follow(top, name)


def _write(members: Iterable[_Member], folder: Path) -> None:
    symlinks: dict[Path, str] = {}
    count = size = 0
    name = ""
    try:
        for member in members:
            name = member.name
            path = _within(folder, name, f"the path {name!r}")
            count += 1 if path.parent.exists() else 1 + sum(not p.exists() for p in path.parents)
            size += max(member.size, 0)
            limits.check(count, limits.FILES, "files")
            limits.check(size, limits.UNPACKED_BYTES, "bytes unpacked")
            path.parent.mkdir(parents=True, exist_ok=True)
            _write_member(member, path, folder, symlinks)
        for path, target in symlinks.items():
            name = str(path.relative_to(folder))
            path.symlink_to(target)
    except (FileExistsError, IsADirectoryError, NotADirectoryError):
        raise PasslabError(f"the path {name!r} is both a folder and a file or a link") from None


def _write_member(member: _Member, path: Path, folder: Path, symlinks: dict[Path, str]) -> None:
    """A later member replaces an earlier one of its name, as with tar."""
    match member.kind:
        case "folder":
            path.mkdir(exist_ok=True)
        case "symlink":
            if not member.target:
                raise PasslabError(f"the link {member.name!r} leads nowhere")
            path.unlink(missing_ok=True)
            symlinks[path] = member.target
        case "hardlink":
            first = _within(folder, member.target, f"the link {member.name!r}")
            if first not in symlinks and not first.is_file():
                raise PasslabError(f"the link {member.name!r} is to no file of the archive")
            if first != path:
                path.unlink(missing_ok=True)
                symlinks.pop(path, None)
                if first in symlinks:
                    symlinks[path] = symlinks[first]
                else:
                    path.hardlink_to(first)
        case "file" if content := member.open():
            path.unlink(missing_ok=True)
            symlinks.pop(path, None)
            path.touch(0o777 if member.mode & 0o111 else 0o666)
            with content, path.open("wb") as output:
                shutil.copyfileobj(content, output)
            os.utime(path, (member.mtime, member.mtime))
        case _:
            raise PasslabError(f"{member.name!r} is a device, a FIFO or another special file")


def _within(folder: Path, name: str, what: str) -> Path:
    steps = posixpath.normpath(name).split("/")
    if steps[0] in ("", ".."):
        raise PasslabError(f"{what} leads outside the folder")
    limits.check(len(steps), limits.DEPTH, "nested folders")
    return folder.joinpath(*steps)


class _Header(tarfile.TarInfo):
    """tarfile takes a missing or damaged header for the archive's end."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(error) from None


def _tar_members(file: Path) -> Generator[_Member, None, None]:
    if not tarfile.is_tarfile(file):
        raise PasslabError("it is not a tar (plain, gz, bz2 or xz) or zip archive, or is truncated")
    with tarfile.open(file, tarinfo=_Header) as tar:
        for one in tar:
            kind: _Kind = "file" if one.isreg() else _TAR_KINDS.get(one.type, "special")
            content = functools.partial(tar.extractfile, one)
            yield _Member(one.name, kind, one.linkname, one.size, one.mode, one.mtime, content)
        if tar.fileobj:
            tar.fileobj.read(_MAX_PADDING_BYTES)  # a compressed stream is checked at its end


def _zip_members(file: Path) -> Generator[_Member, None, None]:
    with zipfile.ZipFile(file) as zipped:
        for one in zipped.infolist():
            mode, target = one.external_attr >> 16, ""
            kind: _Kind = _ZIP_KINDS.get(stat.S_IFMT(mode), "special")
            if one.filename.endswith("/"):
                kind = "folder"
            content = functools.partial(zipped.open, one)
            if kind == "symlink":
                with content() as link:
                    target = os.fsdecode(link.read(_MAX_TARGET_BYTES))
            mtime = time.mktime((*one.date_time, 0, 0, -1))
            yield _Member(one.filename, kind, target, one.file_size, mode, mtime, content)
