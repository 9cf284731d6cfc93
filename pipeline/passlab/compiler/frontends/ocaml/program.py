"""Translates a whole program: its units, the library units that they need, and a `main`.

Each unit is cached by its Lambda and by its imports' interfaces, so the library is translated once.
"""

import json
import pickle
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from passlab.compiler.frontends.ocaml import (
    exporter,
    install,
    interface,
    sources,
    support,
    unit,
)
from passlab.compiler.frontends.ocaml.care import Care
from passlab.compiler.frontends.ocaml.emit import startup
from passlab.compiler.frontends.ocaml.tree import Origin
from passlab.model import axes
from passlab.model.axes import Settings
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.errors import PasslabError

# Passes recurse on nested branches. Each level costs a few Python frames.
MAX_NESTING = 200_000
_FRAMES_A_LEVEL = 10
_STACK_BYTES = 2**30

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Translation:
    modules: list[Path]
    metrics: dict[str, float]
    """Sums over the linked units, before any dead code is removed."""
    origins: dict[str, Origin]
    entries: list[str]
    helpers: list[tuple[str, int]]
    externals: set[str]
    absent_units: dict[str, str]
    needed: dict[str, str]
    """Who needs each absent unit, and each external that can be reached."""
    linking: list[str]


def _fingerprint() -> str:
    """A digest of all that a translation depends on, besides its input and the OCaml install."""
    return cache.digest([cache.code_digest(__name__), sorted(support.primitives())])


def translate(own: exporter.Exported, settings: Settings, subject: Path) -> Translation:
    if not own.units:
        raise PasslabError(f"{subject}: an OCaml program needs at least one .ml file")
    linker = _Linker(own, axes.reaching("frontend", settings))
    folders = _with_deep_stack(lambda: linker.link([*own.units, "Std_exit"]), subject)
    summaries: dict[str, unit.Summary] = {name: _load(f / "summary") for name, f in folders.items()}

    origins = {s: origin for summary in summaries.values() for s, origin in summary.origins.items()}
    reached = support.reach(
        {summary.entry: linker.path(name) for name, summary in summaries.items()},
        {s: used for summary in summaries.values() for s, used in summary.uses.items()},
        origins,
        {linker.heads[name].file for name in own.units},
    )
    externals = {name for summary in summaries.values() for name in summary.externals}
    ours = folders.keys() & exporter.OUR_LIBRARIES.keys() - own.units.keys()
    archives = sorted({str(install.library() / exporter.OUR_LIBRARIES[name]) for name in ours})
    totals = {
        metric: sum(summary.metrics[metric] for summary in summaries.values())
        for metric in summaries["Std_exit"].metrics
    }
    return Translation(
        [folder / f"{sources.file_stem(name)}.ll" for name, folder in folders.items()],
        totals,
        origins,
        [summary.entry for summary in summaries.values()],
        sorted({helper for summary in summaries.values() for helper in summary.helpers}),
        externals,
        linker.absent,
        linker.absent | {name: who for name, who in reached.items() if name in externals},
        [*own.linking, *(archive for archive in archives if archive not in own.linking)],
    )


def main(made: Translation, settings: Settings, undefined: list[str], *, has_stubs: bool) -> Path:
    """The module that starts the program. It stands in for `undefined`, which it never calls."""
    given = (made.entries, made.helpers, undefined, has_stubs, axes.reaching("frontend", settings))
    folder = cache.cached(
        "ocaml-main",
        [given, _fingerprint()],
        lambda folder: (folder / "main.ll").write_text(startup.emit(*given)),
    )
    return folder / "main.ll"


class _Head(NamedTuple):
    lambda_file: Path
    file: str
    imports: list[str]
    catches_overflow: bool


class _Linker:
    def __init__(self, own: exporter.Exported, settings: Settings) -> None:
        self.own = own
        self.settings = settings
        self.heads: dict[str, _Head] = {}
        self.absent: dict[str, str] = {}
        self.care = Care()
        self.folders: dict[str, Path] = {}
        self.interfaces: dict[str, interface.Interface] = {}

    def link(self, names: list[str]) -> dict[str, Path]:
        """Each unit's folder in the cache, in the order of initialisation: the library first."""
        for name in names:
            self.find(name, [])
        has_handler = any(self.heads[name].catches_overflow for name in self.own.units)
        self.care = Care(
            checks_stack=has_handler or "Stdlib__Effect" in self.heads,
            keeps_boxes=not self.heads.keys().isdisjoint(("Stdlib__Weak", "Stdlib__Ephemeron")),
        )
        for name in self.heads:
            self.folders[name] = self.compile(name)
        places = {name: place for place, name in enumerate(names)}
        order = sorted(self.folders, key=lambda name: places.get(name, -1))
        return {name: self.folders[name] for name in order}

    def path(self, name: str) -> str:
        return self.own.paths.get(name) or self.heads[name].file

    def find(self, name: str, importers: list[tuple[str, str]]) -> None:
        """Add a unit to `heads`, after all that it imports. Each importer is a unit and a file."""
        if name in self.heads or name in self.absent:
            return
        importer = importers[-1][1] if importers else name
        if name in (cycle := [unit for unit, _ in importers]):
            raise PasslabError(f"{importer}: the modules {', '.join(cycle)} form a cycle")
        if name in self.own.units:
            lambda_file = self.own.units[name]
        elif source := exporter.library_source(name):
            lambda_file = exporter.export_library(name, source)
        elif name in exporter.THREADS:
            self.absent[name] = importer
            return
        else:
            raise PasslabError(f"{importer}: the module {name} has an interface but no .ml file")
        exported = json.loads(lambda_file.read_bytes())
        file = Path(self.own.paths[name]).name if name in self.own.paths else exported["file"]
        head = _Head(lambda_file, file, unit.imports(exported), exported["catches_overflow"])
        for other in head.imports:
            self.find(other, [*importers, (name, self.own.paths.get(name, file))])
        self.heads[name] = head

    def interface(self, name: str) -> interface.Interface:
        if name not in self.interfaces:
            self.interfaces[name] = _load(self.folders[name] / "interface")
        return self.interfaces[name]

    def compile(self, name: str) -> Path:
        lambda_file, file, imports, _ = self.heads[name]
        imports = [other for other in imports if other not in self.absent]

        def produce(folder: Path) -> None:
            started = time.thread_time()
            text, told, summary = unit.compile_unit(
                json.loads(lambda_file.read_bytes()),
                {other: self.interface(other) for other in imports},
                self.settings,
                file=file,
                care=self.care,
            )
            summary.metrics["frontend_s"] = time.thread_time() - started
            (folder / f"{sources.file_stem(name)}.ll").write_text(text)
            (folder / "interface").write_bytes(pickle.dumps(told))
            (folder / "summary").write_bytes(pickle.dumps(summary))

        told_by = [reads.content(self.folders[other] / "interface") for other in imports]
        inputs = [reads.content(lambda_file), file, vars(self.care), told_by, install.identity()]
        stage = "ocaml-unit" if name in self.own.units else "ocaml-library"
        return cache.cached(stage, [inputs, self.settings, _fingerprint()], produce)


def _load(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def _with_deep_stack(work: Callable[[], _Result], subject: Path) -> _Result:
    outcome: Future[_Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    limit, size = sys.getrecursionlimit(), threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(MAX_NESTING * _FRAMES_A_LEVEL)
    try:
        threading.Thread(target=run, daemon=True).start()
        return outcome.result()
    except RecursionError:
        message = f"{subject}: the program nests deeper than the limit of {MAX_NESTING:,} levels"
        raise PasslabError(message) from None
    finally:
        threading.stack_size(size)
        sys.setrecursionlimit(limit)
