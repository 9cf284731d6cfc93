"""The content-addressed cache. An entry exists only if the work that made it ran to its end."""

import functools
import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock

from passlab.errors import PasslabError

_PACKAGE = Path(__file__).parent


def root() -> Path:
    chosen = os.environ.get("PASSLAB_CACHE")
    return (
        Path(chosen).expanduser().absolute() if chosen else platformdirs.user_cache_path("passlab")
    )


def digest(key: object) -> str:
    """A digest of any JSON value."""
    return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError as error:
        raise PasslabError(f"{path}: {error.strerror}") from None


@functools.cache
def code_digest(*parts: str) -> str:
    """A digest of files and folders of this package, such as `code_digest("ir", "target.py")`."""
    files: list[Path] = []
    for part in parts:
        path = _PACKAGE / part
        if path.is_dir():
            files += (f for f in path.rglob("*") if f.is_file() and "__pycache__" not in f.parts)
        else:
            files.append(path)
    return digest({str(file.relative_to(_PACKAGE)): file_digest(file) for file in files})


def cached(stage: str, key: object, produce: Callable[[Path], object]) -> Path:
    """The folder that `produce` fills for `key`; of several callers at once, one does the work.

    The folder is renamed once it is complete, so its files must not hold its path.
    """
    entry = root() / "stages" / stage / digest(key)
    if entry.is_dir():
        return entry
    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.with_suffix(".lock")):
        if not entry.is_dir():
            partial = entry.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                produce(partial)
                partial.rename(entry)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return entry
