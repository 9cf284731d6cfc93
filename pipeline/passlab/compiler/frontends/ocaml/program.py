"""Translates a whole program: its units, the library units that they need, and a `main`.

Each unit is cached by its Lambda and by its imports' interfaces, so the library is translated once.
"""

import json
import pickle
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from passlab.compiler.frontends.ocaml import exporter, install, interface, sources, support, unit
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


def _fingerprint() -> str:
    """A digest of all that a translation depends on, besides its input and the OCaml install."""
    return cache.digest([cache.code_digest(__name__), sorted(support.primitives())])


def translate(files: Sequence[Path], flags: Sequence[str], settings: Settings) -> Translation:
    own = exporter.export_program(files, sources.checked_flags(flags))
    paths = {sources.unit_name(f.name): str(f) for f in files if f.suffix.lower() != ".mli"}
    if not own:
        raise PasslabError(f"{files[0]}: an OCaml program needs at least one .ml file")
    linker = _Linker(own, paths, axes.reaching("frontend", settings))
    folders = _with_deep_stack(lambda: linker.link([*own, "Std_exit"]), files[0])
    summaries: dict[str, unit.Summary] = {name: _load(f / "summary") for name, f in folders.items()}

    origins = {s: origin for summary in summaries.values() for s, origin in summary.origins.items()}
    support.check_reach(
        {summary.entry: paths.get(name, name) for name, summary in summaries.items()},
        {s: used for summary in summaries.values() for s, used in summary.uses.items()},
        {name for summary in summaries.values() for name in summary.missing},
        origins,
        {Path(path).name for path in paths.values()},
    )
    entries = [summary.entry for summary in summaries.values()]
    helpers = sorted({helper for summary in summaries.values() for helper in summary.helpers})
    main = cache.cached(
        "ocaml-main",
        [entries, helpers, linker.settings, _fingerprint()],
        lambda folder: (folder / "main.ll").write_text(startup.emit(entries, helpers, settings)),
    )
    totals = {
        metric: sum(summary.metrics[metric] for summary in summaries.values())
        for metric in summaries["Std_exit"].metrics
    }
    modules = [folder / f"{sources.file_stem(name)}.ll" for name, folder in folders.items()]
    return Translation([main / "main.ll", *modules], totals, origins)


class _Linker:
    def __init__(self, own: dict[str, Path], paths: dict[str, str], settings: Settings) -> None:
        self.own = own
        self.paths = paths
        self.settings = settings
        self.folders: dict[str, Path] = {}
        self.in_progress: set[str] = set()

    def link(self, names: list[str]) -> dict[str, Path]:
        """Each unit's folder in the cache, in the order of initialisation: the library first."""
        for name in names:
            self.compile(name, importer=name)
        order = sorted(self.folders, key=lambda name: names.index(name) if name in names else -1)
        return {name: self.folders[name] for name in order}

    def compile(self, name: str, importer: str) -> Path:
        if name in self.folders:
            return self.folders[name]
        if name in self.in_progress:
            cycle = ", ".join(self.in_progress)
            raise PasslabError(f"{importer}: the modules {cycle} form a cycle")
        source = exporter.library_source(name)
        if name in self.own:
            lambda_file, file = self.own[name], Path(self.paths[name]).name
        elif source:
            lambda_file, file = exporter.export_library(name, source), source.name
        elif name in ("Str", "Thread", "Event", "UnixLabels"):
            raise support.refusal(importer, name)
        else:
            raise PasslabError(f"{importer}: the module {name} has an interface but no .ml file")
        exported = json.loads(lambda_file.read_bytes())
        self.in_progress.add(name)
        imported = {n: self.compile(n, self.paths.get(name, file)) for n in unit.imports(exported)}
        self.in_progress.remove(name)

        def produce(folder: Path) -> None:
            started = time.thread_time()
            interfaces = {n: _load(other / "interface") for n, other in imported.items()}
            text, told, summary = unit.compile_unit(
                exported, interfaces, self.settings, file=file, is_library=name not in self.own
            )
            if name == "Unix" and name not in self.own:
                told = interface.rearranged(told, exporter.unix_fields())
            summary.metrics["frontend_s"] = time.thread_time() - started
            (folder / f"{sources.file_stem(name)}.ll").write_text(text)
            (folder / "interface").write_bytes(pickle.dumps(told))
            (folder / "summary").write_bytes(pickle.dumps(summary))

        told_by = [reads.content(other / "interface") for other in imported.values()]
        inputs = [reads.content(lambda_file), file, name in self.own, told_by, install.identity()]
        stage = "ocaml-unit" if name in self.own else "ocaml-library"
        self.folders[name] = cache.cached(stage, [inputs, self.settings, _fingerprint()], produce)
        return self.folders[name]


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
