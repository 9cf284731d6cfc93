"""Where the cache is, and digests of values and files."""

import hashlib
import json
import os
from pathlib import Path

import platformdirs

from passlab.support.errors import PasslabError


def root() -> Path:
    chosen = os.environ.get("PASSLAB_CACHE")
    return Path(chosen or platformdirs.user_cache_path("passlab")).expanduser().absolute()


def digest(key: object) -> str:
    """A digest of any JSON value."""
    return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
    except OSError as error:
        raise PasslabError(f"{path}: {error.strerror}") from None
