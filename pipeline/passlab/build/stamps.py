"""Facts about files, remembered until the file changes, so that planning reads each one once."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from passlab import cache
from passlab.errors import PasslabError

T = TypeVar("T")


def by_stamp(read: Callable[[Path], T]) -> Callable[[Path], T]:
    @functools.lru_cache(maxsize=1 << 14)
    def remembered(path: Path, *stamp: int) -> T:
        return read(path)

    @functools.wraps(read)
    def current(path: Path) -> T:
        try:
            status = path.stat()
        except OSError as error:
            raise PasslabError(f"{path}: {error.strerror}") from None
        return remembered(path, status.st_ino, status.st_size, status.st_ctime_ns)

    return current


content_digest = by_stamp(cache.file_digest)
