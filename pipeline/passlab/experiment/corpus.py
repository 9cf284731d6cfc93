"""Programs and their `bench.yaml`: a corpus is a folder, and each folder in it is a program.

A loaded `Program` holds absolute paths to files that exist, so later stages check nothing.
"""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from passlab.compiler.frontends.languages import EXTERNAL, apart_from_stubs, language_of, named
from passlab.compiler.frontends.ocaml import dune
from passlab.experiment.sources import Finder
from passlab.model import contents, schema
from passlab.model.axes import Settings
from passlab.model.contents import Contents
from passlab.model.request import BuildRequest, Listed, Names, Regexes, Words
from passlab.model.sampling import Fraction
from passlab.model.schema import TRAINING_SIZE
from passlab.support import archives, trees, yamlfile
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

    archive: archives.Archive | None = None
    sources: Names = ()
    exclude: Names = ()
    compile_commands: str | None = None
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
    executable: str | None = None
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


class Entry(BaseModel, frozen=True):
    """What a program's `bench.yaml` alone says of it."""

    name: str
    folder: Path
    bench: Bench

    def loaded(self) -> "Program":
        """This fetches its archive, if it has one."""
        return self if isinstance(self, Program) else _load(self)


class Program(Entry, frozen=True):
    """A `run:` program's working copy is made from its `archive`, with `contents` laid over it."""

    language: str
    sources: tuple[Path, ...]
    flags: tuple[str, ...] = ()
    listed: dict[Path, Listed] = {}
    archive: Path | None = None
    tools: tuple[Path, ...] = ()
    libraries: tuple[str, ...]
    workloads: dict[str, Workload]
    contents: Contents = Contents()

    @property
    def reference(self) -> str | None:
        return named(self.language).reference

    def request(self, settings: Settings, **definitions: Any) -> BuildRequest:
        """`definitions` are the policies, passes and collectors that the settings name."""
        own = {key: value for key, value in self if key in BuildRequest.model_fields}
        own |= {"runtime": self.bench.runtime, "executable": self.bench.executable}
        return BuildRequest(settings=settings, **own, **definitions)

    def training_size(self, measured: str) -> str:
        return TRAINING_SIZE if TRAINING_SIZE in self.workloads else measured

    def copy_to(self, copy: Path) -> None:
        """Make the folder in which its own commands run."""
        if self.archive:
            trees.copy(self.archive, copy)
        self.contents.copy_to(self.folder, copy)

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


def list_corpus(folder: Path) -> list[Entry]:
    """The programs under `folder`, by name. Folders that begin with `.` or `_` are skipped.

    Each is a `Program`, but for those whose archive would have to be fetched for that.
    """
    folders = (path for path in sorted(folder.iterdir()) if path.is_dir())
    entries = (_entry(path) for path in folders if not path.name.startswith((".", "_")))
    return [entry if entry.bench.archive else entry.loaded() for entry in entries]


def load_corpus(folder: Path) -> list[Program]:
    return [entry.loaded() for entry in list_corpus(folder)]


def load_program(folder: Path) -> Program:
    return _entry(folder).loaded()


def _entry(folder: Path) -> Entry:
    document = _read_bench(folder := folder.absolute())
    bench = document.parse(Bench)
    _check_commands(bench, document)
    return Entry(name=folder.name, folder=folder, bench=bench)


def _load(entry: Entry) -> Program:
    folder, bench, document = entry.folder, entry.bench, _read_bench(entry.folder)
    try:
        archive = archives.unpacked(bench.archive, folder) if bench.archive else None
    except PasslabError as error:
        raise document.error(("archive",), error.cause) from None
    finder = Finder(folder, archive, document)
    libraries = _libraries(finder, bench)
    tools = finder.matching(bench.tools, ("tools",))
    found = finder.matching(bench.sources, ("sources",))
    own, listed = Contents(), dict[Path, Listed]()
    if found or not bench.run:
        found, listed = finder.chosen(found, bench.compile_commands, bench.exclude)
    if bench.run:
        own = contents.of_folder(folder, without=[BENCH_FILE])
        found = tuple(dict.fromkeys([*(folder / name for name in own.files), *found]))
    sources = tuple(path for path in found if str(path) not in libraries and path not in tools)
    if not bench.run:
        sources, stubs = apart_from_stubs(sources)
        libraries = (*stubs, *libraries)
        _check_project(sources, bench, document)
    sizes = [DEFAULT_SIZE, *bench.sizes]
    return Program(
        name=entry.name,
        folder=folder,
        language=EXTERNAL.name if bench.run else _language(sources, bench, document),
        sources=sources,
        flags=finder.flags(bench.flags),
        listed={source: listed[source] for source in sources if source in listed},
        archive=archive,
        tools=tools,
        libraries=libraries,
        workloads={size: _workload(finder, bench, own, size) for size in sizes},
        bench=bench,
        contents=own,
    )


def input_name(path: Path, *roots: Path | None) -> str:
    """Where a run finds an input: one outside the folder and archive, under its last name."""
    inside = (root for root in roots if root and path.is_relative_to(root))
    root = None if ".." in path.parts else next(inside, None)
    return str(path.relative_to(root)) if root else path.name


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
    if bench.run and bench.compile_commands:
        message = "`compile_commands` is for a program that passlab builds, which has no `run`"
        raise document.error(("compile_commands",), message)
    if bench.run and bench.exclude and not bench.sources:
        raise document.error(("exclude",), "`exclude` takes files out of `sources`, which is empty")
    for name, values in bench.axes.items():
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            message = f"axis {name!r}: use lower-case letters, digits and underscores"
            raise document.error(("axes", name), message)
        if name in _RESERVED:
            raise document.error(("axes", name), f"axis {name!r}: that name is taken by a column")
        if not values:
            raise document.error(("axes", name), f"axis {name!r} needs at least one value")


def _check_project(sources: tuple[Path, ...], bench: Bench, document: Document) -> None:
    try:
        is_dunes = dune.project_of(sources)
    except PasslabError as error:
        raise document.error(("sources",), error.cause) from None
    if bench.executable and not is_dunes:
        message = "`executable` needs a `run` command or a dune project"
        raise document.error(("executable",), message)
    if bench.libraries and is_dunes:
        raise document.error(("libraries",), "a dune project names its libraries in its dune files")


def _libraries(finder: Finder, bench: Bench) -> tuple[str, ...]:
    """Names and linker flags as they are, and files by their absolute paths."""
    found: list[str] = []
    for word in bench.libraries:
        if word.endswith((".a", ".c", ".o", ".so", ".s", ".S")) and not word.startswith("-"):
            found += map(str, finder.matching((word,), ("libraries",)))
        else:
            found.append(word)
    return tuple(found)


def _language(sources: tuple[Path, ...], bench: Bench, document: Document) -> str:
    try:
        return language_of(sources).name
    except PasslabError as error:
        key = "compile_commands" if bench.compile_commands and not bench.sources else "sources"
        raise document.error((key,), error.cause) from None


def _workload(finder: Finder, bench: Bench, copied: Contents, name: str) -> Workload:
    folder, document = finder.folder, finder.document
    own = bench.sizes.get(name, Size())
    size = bench.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})

    def where(key: str) -> Where:
        return ("sizes", name, key) if key in own.model_fields_set else (key,)

    stdin = finder.path(size.stdin) if size.stdin else None
    if stdin and not stdin.is_file():
        raise document.error(where("stdin"), f"no file {size.stdin!r} in {folder}")
    if name == DEFAULT_SIZE:
        expected = size.expected or "expected.txt"
    else:
        expected = own.expected or f"expected.{name}.txt"
    inputs = finder.matching(size.inputs, where("inputs"))
    taken = {name: folder / name for name in (*copied.folders, *copied.files, *copied.links)}
    for path in inputs:
        other = taken.setdefault(input_name(path, *finder.roots), path)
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
