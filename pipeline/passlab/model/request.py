"""What a build is asked for: sources, settings, and what of the user's they may name.

Every model refuses unknown keys, and is checked without running any of the user's code.
"""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from passlab.model import axes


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


class _UsersCode(_Model):
    """What policies and passes share: a function, and the files that it depends on."""

    python: FunctionReference | None = None
    depends: Paths = ()

    def anchored(self, folder: Path) -> Self:
        """A copy with its relative paths taken from `folder`."""
        update: dict[str, object] = {k: _anchor(v, folder) for k, v in self if isinstance(v, Path)}
        update["depends"] = tuple(_anchor(path, folder) for path in self.depends)
        if self.python:
            file, _, name = self.python.rpartition(":")
            update["python"] = f"{_anchor(Path(file), folder)}:{name}"
        return self.model_copy(update=update)

    def files(self) -> list[Path]:
        """The files that it is declared to consist of."""
        named = [path for key, path in self if isinstance(path, Path) and key != "folder"]
        function = [Path(self.python.rpartition(":")[0])] if self.python else []
        return [*named, *function, *self.depends]


class Policy(_UsersCode):
    """Which symbols stay visible: `main`, and any that one of these rules accepts."""

    preserve: Names = ()
    regex: Regexes = ()
    file: Path | None = None


class UserPass(_UsersCode):
    """A user's own pass: a Python function, an `opt` plugin, or a command that runs in `folder`."""

    plugin: Path | None = None
    pipeline: str | None = None
    command: Words = ()
    when: Literal["before", "after"] = "before"
    time_limit_s: float = Field(600, gt=0, le=86400)
    folder: Path = Path()

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.python, self.plugin, self.command))) != 1:
            raise ValueError("a pass needs exactly one of `python`, `plugin` and `command`")
        if bool(self.plugin) != bool(self.pipeline):
            raise ValueError("`plugin` and `pipeline` (the passes of it to run) go together")
        return self


class Shape(NamedTuple):
    """All that generated code knows of a user's collector. In settings it stands for the name."""

    barriers: bool
    inline_bytes: int

    def __str__(self) -> str:
        return f"shape {self.barriers:d} {self.inline_bytes}"

    @classmethod
    def named(cls, text: str) -> Self | None:
        found = re.fullmatch(r"shape ([01]) (\d+)", text)
        return cls(found[1] == "1", int(found[2])) if found else None


class UserCollector(_Model):
    """C files that are compiled in `folder`, with `flags`, and linked with `libraries`."""

    sources: Annotated[Paths, Field(min_length=1)]
    flags: Words = ()
    libraries: Words = ()
    barriers: bool = False
    inline_bytes: int = Field(0, ge=0, le=4096, multiple_of=8)
    folder: Path = Path()

    def anchored(self, folder: Path) -> Self:
        sources = tuple(_anchor(path, folder) for path in self.sources)
        return self.model_copy(update={"sources": sources, "folder": _anchor(self.folder, folder)})


class Listed(_Model):
    """What a compilation database says of one source: its flags, and its CMake target if any."""

    flags: tuple[str, ...] = ()
    target: str = ""


class BuildRequest(_Model):
    """One executable to build.

    `flags` go to the front end (ocamlc or clang). Each of `libraries` is a name (`m`), a linker
    flag (`-L/opt/lib`), or the path of an object, an archive or a C file, which is linked as it is
    and goes through no pass. Relative paths in both are taken from `folder`, by default that of
    the first source. With `runtime` own, passlab's runtime is never linked. `settings` has a
    canonical value for every axis. `archive` is the folder of the sources that were fetched.
    `executable` chooses among those of a dune project.

    Under `pgo: on` a build is either `instrumented` or has the `profile` that such a one wrote.

    A build that is `marked` has the same executable, and can tell where its inlined code came from
    and what LLVM did. `pass_limits` stop the optimiser after so many runs of passes: by source
    under `lto: none`, and else under "". A source that they leave out has no limit.
    """

    sources: tuple[Path, ...]
    settings: dict[str, str]
    flags: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    folder: Path | None = None
    runtime: Literal["passlab", "own"] = "passlab"
    policies: dict[str, Policy] = {}
    passes: dict[str, UserPass] = {}
    collectors: dict[str, UserCollector] = {}
    listed: dict[Path, Listed] = {}
    archive: Path | None = None
    executable: str | None = None
    instrumented: bool = False
    profile: Path | None = None
    marked: bool = False
    pass_limits: dict[str, int] | None = None

    def pass_limit(self, unit: str = "") -> int | None:
        return None if self.pass_limits is None else self.pass_limits.get(unit, -1)

    @property
    def all_flags(self) -> tuple[str, ...]:
        """The program's own, then those of the `flags` axis."""
        return (*self.flags, *axes.words(self.settings["flags"]))

    @property
    def collector(self) -> UserCollector | None:
        return self.collectors.get(self.settings["collector"]) if self.runtime != "own" else None

    @property
    def stage_settings(self) -> axes.Settings:
        """With the collector as the stages know it, so that editing one only links again."""
        if own := self.collector:
            return self.settings | {"collector": str(Shape(own.barriers, own.inline_bytes))}
        return self.settings | ({"collector": "own"} if self.runtime == "own" else {})

    @property
    def per_file(self) -> bool:
        return self.settings["lto"] == axes.NONE

    @property
    def home(self) -> Path:
        return (self.folder or self.sources[0].parent).absolute()

    def relative(self, file: Path) -> str:
        """`file` as seen from `home`, so that a program builds alike wherever it lies."""
        if self.archive and file.is_relative_to(self.archive):
            return str(file)
        return os.path.relpath(file.resolve(), self.home.resolve())

    def name_of(self, file: Path) -> str:
        """`file` as `bench.yaml` would name it."""
        return self.relative(file).removeprefix(f"{self.archive}/")
