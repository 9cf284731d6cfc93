"""`passlab.PassManager`: internalize with a Python predicate, from Python.

A predicate is held by its manager and by nothing else, and no lock is held while one runs. So
managers can nest, interleave and run in threads, and closing one touches no other.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Self

from passlab.compiler import ir
from passlab.compiler.llvm import inputs, pointers
from passlab.compiler.llvm.backend import Backend, select
from passlab.compiler.llvm.calls import check_calls
from passlab.compiler.llvm.internalize import Predicate, internalize, remove_dead
from passlab.compiler.llvm.tools import Task
from passlab.model import axes
from passlab.support.errors import PasslabError, ToolError

Source = str | bytes | os.PathLike[str]
_Pass = Callable[[ir.Module, Path, str], ir.Module]  # with a scratch folder and the module's name


class PassManager:
    """A list of passes, run in order on a module.

    `llvm` and `pointers` take the values of the axes with those names, and cannot be changed.
    Bad IR and misuse raise `passlab.PasslabError`; LLVM runs in a child process.
    """

    __slots__ = ("__weakref__", "_backend", "_passes")

    def __init__(
        self, *, llvm: str | int | os.PathLike[str] = "llvmlite", pointers: str = "opaque"
    ) -> None:
        if isinstance(llvm, os.PathLike):
            llvm = Path(llvm).absolute()
        self._backend = select(axes.resolve({"llvm": llvm, "pointers": pointers}))
        self._passes: list[_Pass] | None = []

    @property
    def pointers(self) -> str:
        """The pointer mode: "opaque" or "typed"."""
        return "typed" if self._backend.typed else "opaque"

    def add_internalize(self, preserve: Callable[[str], bool]) -> Self:
        """Add a pass that makes internal each definition for whose name `preserve` is false."""
        if not callable(preserve):
            raise TypeError(f"the predicate must be callable, not {type(preserve).__name__}")
        self._open().append(partial(_internalize, preserve))
        return self

    def add_remove_dead(self) -> Self:
        """Add a pass that removes the symbols that no visible definition reaches."""
        self._open().append(_remove_dead)
        return self

    def add_optimise(self, pipeline: str = "O2") -> Self:
        """Add LLVM's optimiser, with a value of the `opt` axis."""
        passes, pipeline = self._open(), axes.find("opt").canonical(pipeline)
        self._backend.check_pipeline(pipeline)
        passes.append(partial(_optimise, self._backend, pipeline))
        return self

    def run(self, module: Source, *others: Source) -> str:
        """Link the modules, run the passes, and return IR text. The arguments are not changed.

        A module is IR text as a `str`, text or bitcode as `bytes`, or the `Path` of a file.
        """
        passes = list(self._open())
        with _scratch() as folder:
            files = [_as_file(source, folder, n) for n, source in enumerate((module, *others))]
            name = ", ".join(name for _, name in files)
            text = _linked(files, folder, self._backend, Task("link", name))
            linked = inputs.parse(text, Task("link", name))
            check_calls(linked, f"link: {name}")
            for run_pass in passes:
                linked = run_pass(linked, folder, name)
        return str(linked)

    def close(self) -> None:
        """Let go of the predicates. A run under way finishes; any later use is an error."""
        self._passes = None

    def __enter__(self) -> Self:
        self._open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self) -> list[_Pass]:
        passes = self._passes
        if passes is None:
            raise PasslabError("this pass manager is closed")
        return passes


@contextmanager
def _scratch() -> Iterator[Path]:
    """A folder that outlasts the block only if an error's command needs the files in it."""
    folder = tempfile.mkdtemp(prefix="passlab-")
    needed = False
    try:
        yield Path(folder)
    except ToolError as error:
        needed = folder in error.command
        raise
    finally:
        if not needed:
            shutil.rmtree(folder, ignore_errors=True)


def _as_file(source: Source, folder: Path, number: int) -> tuple[Path, str]:
    if isinstance(source, os.PathLike):
        return Path(source), os.fspath(source)
    if not isinstance(source, str | bytes):
        raise TypeError(f"a module is a str, bytes or a Path, not {type(source).__name__}")
    file = folder / f"module{number + 1}.ll"
    file.write_bytes(source.encode(errors="replace") if isinstance(source, str) else source)
    return file, f"<module {number + 1}>"


def _linked(files: list[tuple[Path, str]], folder: Path, backend: Backend, task: Task) -> str:
    texts = {name: inputs.text_of(file, Task("parse", name)) for file, name in files}
    modes = {name: pointers.mode_of(text or "") for name, text in texts.items()}
    pointers.check_modes(modes, typed=backend.typed)
    printed = []
    for number, (file, name) in enumerate(files, 1):
        printed.append(folder / f"parsed{number}.ll")
        text = inputs.reprinted(file, printed[-1], backend, Task("parse", name))
        if len(files) == 1:
            return text
        printed[-1].write_text(text, encoding="utf-8")
    backend.link(printed, folder / "linked.ll", task)
    return (folder / "linked.ll").read_text(encoding="utf-8")


def _internalize(preserve: Predicate, module: ir.Module, folder: Path, name: str) -> ir.Module:
    internalize(module, preserve)
    return module


def _remove_dead(module: ir.Module, folder: Path, name: str) -> ir.Module:
    remove_dead(module)
    return module


def _optimise(
    backend: Backend, pipeline: str, module: ir.Module, folder: Path, name: str
) -> ir.Module:
    source, output, task = folder / "before.ll", folder / "after.ll", Task("optimise", name)
    source.write_text(inputs.with_our_target(str(module)), encoding="utf-8")
    backend.optimise(source, output, pipeline, task)
    return inputs.parse(output.read_text(encoding="utf-8"), task)
