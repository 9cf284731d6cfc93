"""Programs and their `bench.yaml`: a corpus is a folder, and each folder in it is a program.

A loaded `Program` holds absolute paths to files that exist, so later stages check nothing.
"""

import glob
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from passlab.compiler.frontends.languages import EXTERNAL, is_source, language_of, named
from passlab.experiment import contents
from passlab.experiment.contents import Contents
from passlab.model import schema
from passlab.model.axes import Settings
from passlab.model.request import BuildRequest, Names, Regexes, Words
from passlab.model.sampling import Fraction
from passlab.support import yamlfile
from passlab.support.errors import PasslabError, suggest
from passlab.support.yamlfile import Document, Section, Where

BENCH_FILE = "bench.yaml"
DEFAULT_SIZE = "default"
_COLUMNS = [*schema.KEYS, *(column for table in schema.TABLES.values() for column in table)]
_RESERVED = {"folder", *(column.name for column in _COLUMNS)}


def comma_list(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


Choice = Annotated[tuple[str, ...], BeforeValidator(comma_list)]


class Size(Section):
    """One workload of a program. What it leaves out, but for `expected`, is the default size's."""

    args: Words = ()
    stdin: str | None = None
    inputs: Names = ()
    expected: str | None = None
    exit_status: int = Field(default=0, ge=0, le=255)


class Bench(Size):
    """The keys of `bench.yaml`."""

    sources: Names = ()
    flags: Words = ()
    libraries: Words = ()
    runtime: Literal["passlab", "own"] = "passlab"
    tags: Choice = ("default",)
    sizes: dict[str, Size] = {}
    env: dict[str, str] = {}
    time_limit_s: float = Field(default=60, gt=0)
    memory_limit_mb: int = Field(default=4096, gt=0)
    ignore_lines: Regexes = ()
    ignore_files: Names = ()
    tolerance: Fraction = 0
    build: str | None = None
    run: str | None = None
    tools: Names = ()
    axes: dict[str, Names] = {}
    metrics: str | None = None


class Workload(BaseModel, frozen=True):
    """What one run is given and must produce. `expected` need not exist yet."""

    args: tuple[str, ...]
    stdin: Path | None
    inputs: tuple[Path, ...]
    expected: Path
    exit_status: int


class Program(BaseModel, frozen=True):
    """`contents` is what a `run:` program's working copy is made from."""

    name: str
    folder: Path
    language: str
    sources: tuple[Path, ...]
    tools: tuple[Path, ...] = ()
    libraries: tuple[str, ...]
    workloads: dict[str, Workload]
    bench: Bench
    contents: Contents = Contents()

    @property
    def reference(self) -> str | None:
        return named(self.language).reference

    def request(self, settings: Settings, **definitions: Any) -> BuildRequest:
        """`definitions` are the policies and passes that the settings name."""
        given = self.bench.model_dump(include={"flags", "runtime"}) | definitions
        files = {"sources": self.sources, "libraries": self.libraries, "folder": self.folder}
        return BuildRequest.model_validate({"settings": settings, **given, **files})

    def workload(self, size: str = DEFAULT_SIZE) -> Workload:
        if size not in self.workloads:
            hint = suggest(size, list(self.workloads))
            raise PasslabError(f"{self.folder / BENCH_FILE}: no size {size!r}: {hint}")
        return self.workloads[size]

    def check_expected(self, size: str) -> None:
        """A file of expected output may be absent only if `bench.yaml` does not name it."""
        named = self.bench.sizes.get(size, self.bench).expected
        if named and not self.workload(size).expected.is_file():
            where = ("sizes", size, "expected") if size in self.bench.sizes else ("expected",)
            message = f"no file {named!r} in {self.folder}; `passlab record` writes it"
            raise _read_bench(self.folder).error(where, message)


def load_corpus(folder: Path) -> list[Program]:
    """The programs under `folder`, by name. Folders that begin with `.` or `_` are skipped."""
    folders = (path for path in sorted(folder.iterdir()) if path.is_dir())
    return [load_program(path) for path in folders if not path.name.startswith((".", "_"))]


def load_program(folder: Path) -> Program:
    folder = folder.absolute()
    document = _read_bench(folder)
    bench = document.parse(Bench)
    _check_commands(bench, document)
    libraries = _libraries(folder, bench, document)
    tools = _matching(folder, bench.tools, ("tools",), document)
    own = contents.of_folder(folder, without=[BENCH_FILE]) if bench.run else Contents()
    found = _sources(folder, bench, own, document)
    sources = tuple(path for path in found if str(path) not in libraries and path not in tools)
    sizes = [DEFAULT_SIZE, *bench.sizes]
    return Program(
        name=folder.name,
        folder=folder,
        language=EXTERNAL.name if bench.run else _language(sources, document),
        sources=sources,
        tools=tools,
        libraries=libraries,
        workloads={size: _workload(folder, bench, own, size, document) for size in sizes},
        bench=bench,
        contents=own,
    )


def input_name(folder: Path, path: Path) -> str:
    """Where a run finds an input: one from outside the program's folder, under its last name."""
    inside = path.is_relative_to(folder) and ".." not in path.parts
    return str(path.relative_to(folder)) if inside else path.name


def _read_bench(folder: Path) -> Document:
    if not folder.is_dir():
        raise PasslabError(f"{folder}: not a folder; a program is a folder of sources")
    path = folder / BENCH_FILE
    if path.exists():
        return yamlfile.read(path)
    for other in folder.iterdir():
        if other.name.lower() in (BENCH_FILE, "bench.yml"):
            raise PasslabError(f"{other}: rename this file to {BENCH_FILE}")
    return Document(folder)


def _check_commands(bench: Bench, document: Document) -> None:
    for key in ("build", "tools", "axes"):
        if getattr(bench, key) and not bench.run:
            raise document.error((key,), f"`{key}` needs a `run` command")
    for name, values in bench.axes.items():
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            message = f"axis {name!r}: use lower-case letters, digits and underscores"
            raise document.error(("axes", name), message)
        if name in _RESERVED:
            raise document.error(("axes", name), f"axis {name!r}: that name is taken by a column")
        if not values:
            raise document.error(("axes", name), f"axis {name!r} needs at least one value")


def _sources(folder: Path, bench: Bench, own: Contents, document: Document) -> tuple[Path, ...]:
    listed = _matching(folder, bench.sources, ("sources",), document)
    if bench.run:
        return tuple(dict.fromkeys([*(folder / name for name in own.files), *listed]))
    if listed:
        return listed
    files = (path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
    return tuple(path for path in files if is_source(path) and path.is_file())


def _libraries(folder: Path, bench: Bench, document: Document) -> tuple[str, ...]:
    """Names and linker flags as they are, and files by their absolute paths."""
    found: list[str] = []
    for word in bench.libraries:
        if word.endswith((".a", ".c", ".o", ".so", ".s", ".S")) and not word.startswith("-"):
            found += map(str, _matching(folder, (word,), ("libraries",), document))
        else:
            found.append(word)
    return tuple(found)


def _language(sources: tuple[Path, ...], document: Document) -> str:
    try:
        return language_of(sources).name
    except PasslabError as error:
        raise document.error(("sources",), error.cause) from None


def _workload(
    folder: Path, bench: Bench, copied: Contents, name: str, document: Document
) -> Workload:
    own = bench.sizes.get(name, Size())
    size = bench.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})

    def where(key: str) -> Where:
        return ("sizes", name, key) if key in own.model_fields_set else (key,)

    stdin = folder / size.stdin if size.stdin else None
    if stdin and not stdin.is_file():
        raise document.error(where("stdin"), f"no file {size.stdin!r} in {folder}")
    if name == DEFAULT_SIZE:
        expected = size.expected or "expected.txt"
    else:
        expected = own.expected or f"expected.{name}.txt"
    inputs = _matching(folder, size.inputs, where("inputs"), document)
    taken = {name: folder / name for name in (*copied.folders, *copied.files, *copied.links)}
    for path in inputs:
        other = taken.setdefault(input_name(folder, path), path)
        if os.path.realpath(other) != os.path.realpath(path):
            message = f"{path} and {other} would have the same name in the folder of a run"
            raise document.error(where("inputs"), message)
    return Workload(
        args=size.args,
        stdin=stdin,
        inputs=inputs,
        expected=folder / expected,
        exit_status=size.exit_status,
    )


def _matching(
    folder: Path, patterns: tuple[str, ...], where: Where, document: Document
) -> tuple[Path, ...]:
    found: list[Path] = []
    for index, pattern in enumerate(patterns):
        # Path.glob refuses absolute patterns, which name files kept outside the corpus.
        names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        paths = [folder / name for name in sorted(names or [pattern])]
        if not any(path.is_file() for path in paths):
            hint = f"; for a folder's files write '{pattern}/**'" * paths[0].is_dir()
            message = f"no file matches {pattern!r} in {folder}{hint}"
            raise document.error((*where, index), message)
        found += filter(Path.is_file, paths)
    return tuple(dict.fromkeys(found))
