"""Keeps unpacked archives in the cache, each in a place that its checksum and `inner` decide.

A folder is renamed into place once it is complete. The lock only saves a second download.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from passlab.support import cache
from passlab.support.archives.spec import Archive
from passlab.support.cache import space
from passlab.support.errors import PasslabError, ToolError
from passlab.support.files import draft_beside
from passlab.support.redaction import without_secrets


def unpacked(archive: Archive, home: Path) -> Path:
    """The folder of the archive's files, fetched on first use. Relative paths start at `home`."""
    key = cache.digest([archive.sha256, archive.commit, archive.inner])
    folder = cache.root() / "archives" / key
    source = archive.url or archive.pypi or f"{archive.git} at {archive.commit[:12]}"
    try:
        space.use(folder)
        if not folder.is_dir():
            folder.parent.mkdir(exist_ok=True)
            with _locked(folder.with_suffix(".lock")):
                if not folder.is_dir():
                    print(f"Fetching {without_secrets(source)} into {folder}", file=sys.stderr)
                    _install(archive, home, folder)
    except (PasslabError, OSError) as error:
        cause = without_secrets(f"{source} could not be fetched: {error}")
        if isinstance(error, ToolError | OSError):
            raise ToolError(cause, transient=getattr(error, "transient", True)) from None
        raise PasslabError(cause) from None
    return folder


@contextmanager
def _locked(lock: Path) -> Iterator[None]:
    with FileLock(lock):
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


def _install(archive: Archive, home: Path, folder: Path) -> None:
    with draft_beside(folder) as draft:
        space.use(draft)
        tree = _fetch(archive, home, draft)
        try:
            tree.rename(folder)
        except OSError:
            if not folder.is_dir():  # or else another node was first
                raise


def _fetch(archive: Archive, home: Path, draft: Path) -> Path:
    from passlab.support.archives import unpack

    file, outer = draft / "archive", draft / "outer"
    if archive.git:
        from passlab.support.archives import commits

        tree = commits.export(archive, home, file, outer)
    else:
        from passlab.support.archives import download, pypi

        if archive.pypi:
            pypi.fetch(archive.pypi, archive.sha256, file)
        else:
            download.fetch(archive.url, home, archive.sha256, file)
        tree = unpack.extract(file, outer)
    return unpack.inner(tree, archive.inner, draft / "inner") if archive.inner else tree
