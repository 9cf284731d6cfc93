"""The code behind a module: the module itself and all that it imports, wherever in it that is.

A module that uses `__file__` also stands for the files beside it that are not modules, such as C
sources, templates and the scripts that it runs.
"""

import ast
import functools
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from passlab.support.cache import reads
from passlab.support.cache.keys import digest, file_digest

_TOP = Path(__file__).parents[3]
_STARTED_NS = time.time_ns()


def code_digest(module: str) -> str:
    """A digest of a module of this package, given by its `__name__`, and of all that it needs."""
    files, digested = _closure(module)
    for file in files:
        reads.watch(file, _STARTED_NS)  # this process may run what the file held back then
    return digested


@functools.cache
def _closure(module: str) -> tuple[list[str], str]:
    if module == "__main__":
        raise ValueError("a script has no name to import it by")
    files = imported_files(list(_files_of(_TOP, module.split("."))), _TOP)
    for folder in {file.parent for file in files if _read(file).uses_own_path}:
        files += _data_in(folder)
    digests = {str(file.relative_to(_TOP)): _digest(file) for file in files}
    return list(map(str, files)), digest(digests)


_digest = functools.cache(file_digest)


def imported_files(starts: list[Path], top: Path) -> list[Path]:
    """`starts`, then the modules under `top` that they import, directly or not."""
    found = list(starts)
    seen = set(found)
    for file in found:
        for level, *names in _read(file).imports:
            home = file.parents[min(len(level), len(file.parents)) - 1] if level else top
            new = [path for path in _files_of(home, names) if path not in seen]
            found += new
            seen.update(new)
    return found


def _files_of(folder: Path, names: list[str]) -> Iterator[Path]:
    """What importing a dotted name runs: each package on the way, and the module at its end."""
    for name in names:
        if (module := folder / f"{name}.py").is_file():
            yield module
        if not (folder := folder / name).is_dir():
            return
        if (package := folder / "__init__.py").is_file():
            yield package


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
    try:
        source = file.read_bytes()
        statements: list[ast.AST] = [ast.parse(source)]
    except (OSError, SyntaxError, ValueError):
        return _Module()  # running the file will say what is wrong with it
    imports: set[tuple[str, ...]] = set()
    for node in statements:
        match node:
            case ast.Import(names=names):
                imports.update(("", *alias.name.split(".")) for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                parts = module.split(".") if module else []
                imports.update(("." * level, *parts, alias.name) for alias in names)
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                statements += node.orelse
            case _:
                for block in ("body", "orelse", "handlers", "finalbody", "cases"):
                    statements += getattr(node, block, ())
    return _Module(frozenset(imports), b"__file__" in source and file != Path(__file__))
