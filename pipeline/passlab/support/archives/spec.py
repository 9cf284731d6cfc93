"""The `archive` key of bench.yaml. A valid one names one source, and a hash of its content."""

import posixpath
import re
from pathlib import Path
from typing import Self

from pydantic import field_validator, model_validator

from passlab.support import yamlfile


class Archive(yamlfile.Section):
    """A key that was not given is empty."""

    url: str = ""
    git: str = ""
    commit: str = ""
    pypi: str = ""
    sha256: str = ""
    inner: str = ""

    @field_validator("url")
    @classmethod
    def _url(cls, url: str) -> str:
        if "://" in url and not re.match("(?i)(https?|file)://", url):
            raise ValueError("expected an http, https or file URL, or a path")
        return url

    @field_validator("git")
    @classmethod
    def _git(cls, git: str) -> str:
        if re.match(r"-|[\w+.-]*::", git):
            raise ValueError("expected a repository's URL or path, not an option or a command")
        return git

    @field_validator("commit")
    @classmethod
    def _commit(cls, commit: str) -> str:
        if commit and not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit.lower()):
            raise ValueError(f"expected a full hash, as `git rev-parse` prints it, not {commit!r}")
        return commit.lower()

    @field_validator("pypi")
    @classmethod
    def _pypi(cls, pypi: str) -> str:
        pin = re.fullmatch(r"([^\W_](?:[\w.-]*[^\W_])?) *== *(v?\d[\w.!+-]*)", pypi, re.ASCII)
        if pypi and not pin:
            raise ValueError(f"expected NAME==VERSION, not {pypi!r}")
        return "==".join(pin.groups()) if pin else ""

    @field_validator("sha256")
    @classmethod
    def _sha256(cls, sha256: str) -> str:
        digits = sha256.lower().removeprefix("sha256:")
        if sha256 and not re.fullmatch("[0-9a-f]{64}", digits):
            raise ValueError(f"expected 64 hexadecimal digits, not {sha256!r}")
        return digits

    @field_validator("inner")
    @classmethod
    def _inner(cls, inner: str) -> str:
        path = posixpath.normpath(inner)
        if path.split("/")[0] in ("", ".."):
            raise ValueError(f"expected a path inside the archive, not {inner!r}")
        return "" if path == "." else path

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.url, self.git, self.pypi))) != 1:
            raise ValueError("give exactly one of `url`, `git` and `pypi`")
        if self.git and self.sha256:
            raise ValueError("`git` takes no `sha256`: the commit is its checksum")
        if self.git and not self.commit:
            raise ValueError("`git` needs `commit`, a full hash; `git ls-remote` lists them")
        if self.commit and not self.git:
            raise ValueError("`commit` goes with `git` only")
        if not self.git and not self.sha256:
            listed = "copy it from the index's list of files, or " if self.pypi else ""
            raise ValueError(f"`sha256` is missing: {listed}run `sha256sum` on the archive")
        return self


def local(path: str, home: Path = Path()) -> Path:
    """Where a path that the user typed leads from `home`."""
    return home.absolute() / posixpath.expanduser(path)
