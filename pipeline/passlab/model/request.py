"""What a build is asked for: sources, settings, and the policies and passes that they may name.

Every model refuses unknown keys, and is checked without running any of the user's code.
"""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _check_regexes(patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return patterns


def _check_function(reference: str) -> str:
    file, _, name = reference.rpartition(":")
    if not file or not name.isidentifier():
        raise ValueError(f"{reference!r} does not name a function: write FILE.py:FUNCTION")
    return reference


def function_file(reference: str) -> Path:
    """The FILE of a `FILE.py:FUNCTION` reference."""
    return Path(reference.rpartition(":")[0])


def _anchor_function(reference: str | None, folder: Path) -> str | None:
    return reference and f"{_anchor(function_file(reference), folder)}:{reference.split(':')[-1]}"


def _anchor(path: Path, folder: Path) -> Path:
    return folder.absolute() / path.expanduser()


# Where a list is expected, one name needs no brackets and a command line needs no commas.
Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
Words = Annotated[tuple[str, ...], BeforeValidator(_words)]
Regexes = Annotated[Names, AfterValidator(_check_regexes)]
Paths = Annotated[tuple[Path, ...], BeforeValidator(_one_or_many)]
FunctionReference = Annotated[str, AfterValidator(_check_function)]


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Policy(_Model):
    """Which symbols stay visible: `main`, and any that one of these rules accepts."""

    preserve: Names = ()
    regex: Regexes = ()
    file: Path | None = None
    python: FunctionReference | None = None
    depends: Paths = ()

    def anchored(self, folder: Path) -> Self:
        """This policy with its relative paths taken from `folder`."""
        return self.model_copy(
            update={
                "file": self.file and _anchor(self.file, folder),
                "python": _anchor_function(self.python, folder),
                "depends": tuple(_anchor(path, folder) for path in self.depends),
            }
        )

    def files(self) -> list[Path]:
        """The files whose content decides what this policy preserves."""
        named = [self.file, self.python and function_file(self.python), *self.depends]
        return [path for path in named if path]


class UserPass(_Model):
    """A user's own pass: a Python function, an `opt` plugin or a command."""

    python: FunctionReference | None = None
    plugin: Path | None = None
    pipeline: str | None = None
    command: Words = ()
    when: Literal["before", "after"] = "before"
    depends: Paths = ()
    time_limit_s: float = Field(600, gt=0, le=86400)
    folder: Path = Path()

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.python, self.plugin, self.command))) != 1:
            raise ValueError("a pass needs exactly one of `python`, `plugin` and `command`")
        if bool(self.plugin) != bool(self.pipeline):
            raise ValueError("`plugin` and `pipeline` (the passes of it to run) go together")
        return self

    def anchored(self, folder: Path) -> Self:
        """This pass with its relative paths taken from `folder`, where its command also runs."""
        return self.model_copy(
            update={
                "python": _anchor_function(self.python, folder),
                "plugin": self.plugin and _anchor(self.plugin, folder),
                "depends": tuple(_anchor(path, folder) for path in self.depends),
                "folder": _anchor(self.folder, folder),
            }
        )

    def files(self) -> list[Path]:
        """The files that this pass is declared to consist of."""
        named = [self.plugin, self.python and function_file(self.python), *self.depends]
        return [path for path in named if path]


class BuildRequest(_Model):
    """One executable to build.

    `flags` go to the front end (ocamlc or clang). Each of `libraries` is a name (`m`), a linker
    flag (`-L/opt/lib`), or the path of an object, an archive or a C file, which is linked as it is
    and goes through no pass. Relative paths in both are taken from `folder`, by default that of
    the first source. With `runtime` own, passlab's runtime is never linked. `settings` has a
    canonical value for every axis.
    """

    sources: tuple[Path, ...]
    settings: dict[str, str]
    flags: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    folder: Path | None = None
    runtime: Literal["passlab", "own"] = "passlab"
    policies: dict[str, Policy] = {}
    passes: dict[str, UserPass] = {}

    @property
    def home(self) -> Path:
        return (self.folder or self.sources[0].parent).absolute()

    def relative(self, file: Path) -> str:
        """`file` as seen from `home`, so that a program builds alike wherever it lies."""
        return os.path.relpath(file.resolve(), self.home.resolve())
