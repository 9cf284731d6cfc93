"""The code behind a module: the module itself and all that it imports, wherever in it that is.

A module that uses `__file__` also stands for the files beside it that are not modules, such as C
sources, templates and the scripts that it runs.
"""

import ast
import functools
import importlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from passlab.support.cache import reads
from passlab.support.cache.keys import digest, file_digest

_TOP = Path(__file__).parents[3]
_STARTED_NS = time.time_ns()
_IMPORT = re.compile(rb"\b(?:from [\w. ]+)?import\b *(?:\([^)]*\)|(?:\\\r?\n|[^\n;#])*)")
_FOR_TYPES_ONLY = re.compile(rb"(?m)^if TYPE_CHECKING:\n(?: .*\n)*")


def code_digest(module: str) -> str:
    """A digest of a module of this package, given by its `__name__`, and of all that it needs."""
    files, digested = _closure(module)
    for file in files:
        reads.watch(file, _STARTED_NS)  # this process may run what the file held back then
    return digested


def preload(module: str) -> None:
    """Import all that a module may come to import of this package, within its functions too."""
    for file in map(Path, _closure(module)[0]):
        if file.suffix == ".py" and file.with_name("__init__.py").exists():
            name = ".".join(file.relative_to(_TOP).with_suffix("").parts)
            importlib.import_module(name.removesuffix(".__init__"))


@functools.cache
def _closure(module: str) -> tuple[list[str], str]:
    if module == "__main__":
        raise ValueError("a script has no name to import it by")
    path = _TOP / module.replace(".", "/")
    packages = (folder / "__init__.py" for folder in (path, *path.parents[: module.count(".")]))
    files = imported_files([f for f in (path.with_suffix(".py"), *packages) if f.is_file()], _TOP)
    for folder in {file.parent for file in files if _read(file).uses_own_path}:
        files += _data_in(folder)
    digests = {str(file.relative_to(_TOP)): _digest(file) for file in files}
    return list(map(str, files)), digest(digests)


_digest = functools.cache(file_digest)


def imported_files(starts: list[Path], top: Path) -> list[Path]:
    """`starts`, then the modules under `top` that they import, directly or not."""
    found = list(starts)
    asked: set[str] = set()
    for file in found:
        for level, *names in _read(file).imports:
            home = file.parents[min(len(level), len(file.parents)) - 1] if level else top
            # Importing a dotted name runs each package on the way, and the module at its end.
            for step in {"/".join([str(home), *names[: n + 1]]) for n in range(len(names))} - asked:
                asked.add(step)
                files = filter(os.path.isfile, (f"{step}.py", f"{step}/__init__.py"))
                found += (path for path in map(Path, files) if path not in starts)
    return found


def _data_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.is_dir() and not (path / "__init__.py").exists():
            inside = (file for file in path.rglob("*") if file.is_file())
            yield from (file for file in inside if _is_source(file))
        elif path.is_file() and path.suffix != ".py" and _is_source(path):
            yield path


def _is_source(file: Path) -> bool:
    is_editors = file.name.startswith((".", "#")) or file.name.endswith("~")
    return file.parent.name != "__pycache__" and not is_editors


@dataclass(frozen=True)
class _Module:
    """Each import is the dots that make it relative, then the parts of its name."""

    imports: frozenset[tuple[str, ...]] = frozenset()
    uses_own_path: bool = False


@reads.by_stamp
def _read(file: Path) -> _Module:
    """Parsing only the import statements takes a twentieth of the time that whole files would."""
    source = file.read_bytes()
    imports: set[tuple[str, ...]] = set()
    for statement in _IMPORT.findall(_FOR_TYPES_ONLY.sub(b"", source)):
        with suppress(SyntaxError, ValueError):  # words in a string or a comment
            match ast.parse(statement).body:
                case [ast.Import(names=names)]:
                    imports.update(("", *alias.name.split(".")) for alias in names)
                case [ast.ImportFrom(module=module, names=names, level=level)]:
                    parts = module.split(".") if module else []
                    imports.update(("." * level, *parts, alias.name) for alias in names)
    return _Module(frozenset(imports), b"__file__" in source and file != Path(__file__))
