"""The files that a `bench.yaml` names, in the program's folder and in its archive.

A name that both have is the folder's.
"""

import fnmatch
import glob
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from passlab.compiler.cc import flags
from passlab.compiler.frontends.languages import is_source
from passlab.compiler.frontends.ocaml import dune
from passlab.experiment import database
from passlab.model.request import Listed
from passlab.support.errors import PasslabError, suggest
from passlab.support.yamlfile import Document, Where


@dataclass(frozen=True)
class Finder:
    folder: Path
    archive: Path | None
    document: Document

    @property
    def roots(self) -> list[Path]:
        return [self.folder, *filter(None, [self.archive])]

    def path(self, name: str) -> Path:
        """In the folder, if it is nowhere."""
        return next(filter(Path.exists, (root / name for root in self.roots)), self.folder / name)

    def matching(self, patterns: Sequence[str], where: Where) -> tuple[Path, ...]:
        found: list[Path] = []
        for index, pattern in enumerate(patterns):
            paths = self._glob(pattern)
            if not any(path.is_file() for path in paths):
                hint = f"; for a folder's files write '{pattern}/**'" * paths[0].is_dir()
                if root := dune.root_in(paths[0]):
                    hint = f"; for that dune project write '{pattern}/{root.name}'"
                places = " or ".join(map(str, self.roots))
                message = f"no file matches {pattern!r} in {places}{hint}"
                raise self.document.error((*where, index), message)
            found += filter(Path.is_file, paths)
        return tuple(dict.fromkeys(found))

    def _glob(self, pattern: str) -> list[Path]:
        # Path.glob refuses absolute patterns, which name files kept outside the corpus.
        found = (glob.glob(pattern, root_dir=root, recursive=True) for root in self.roots)  # noqa: PTH207
        return list(map(self.path, sorted(set().union(*found)) or [pattern]))

    def at_the_top(self) -> tuple[Path, ...]:
        if project := next(filter(None, map(dune.root_in, self.roots)), None):
            return (project,)
        if (self.folder / "dune").is_file():
            advice = f"{dune.advice(self.folder)}, or list this folder's files under `sources`"
            raise PasslabError(f"{self.folder / 'dune'}: {advice}")
        return tuple(path for path in self._glob("*") if is_source(path) and path.is_file())

    def flags(self, typed: Sequence[str]) -> tuple[str, ...]:
        """With the folders and files that they name found in the archive too."""
        if not self.archive:
            return tuple(typed)

        def places(name: str) -> list[Path]:
            return (
                [self.path(name)] if self.path(name).is_file() else [r / name for r in self.roots]
            )

        given = flags.read("flags", typed, self.folder)
        return tuple(word for flag in given for word in database.anchored(flag, places))

    def chosen(
        self, named: Sequence[Path], commands: str | None, exclude: Sequence[str]
    ) -> tuple[tuple[Path, ...], dict[Path, Listed]]:
        """The sources, and what the database `commands` says of them. Without `named` ones they
        are all of its own, or else those at the top of the folder."""
        try:
            entries = database.read(self.path(commands)) if commands else []
        except PasslabError as error:
            raise self.document.error((flags.DATABASE,), error.cause) from None
        files = named or (() if commands else self.at_the_top())
        gone, targets = self._excluded(exclude, [*files, *(e.source for e in entries)], entries)
        entries = [e for e in entries if e.source not in gone and e.target not in targets]
        real = {Path(os.path.realpath(file)): file for file in files if file not in gone}
        try:
            listed = database.listed(e for e in entries if not named or e.source in real)
        except PasslabError as error:
            raise self.document.error((flags.DATABASE,), f"{commands}: {error.cause}") from None
        sources = tuple(real.values()) if files else tuple(listed)
        return sources, {real.get(source, source): one for source, one in listed.items()}

    def _excluded(
        self, patterns: Sequence[str], files: Iterable[Path], entries: Sequence[database.Compile]
    ) -> tuple[set[Path], set[str]]:
        """A pattern takes out files, the folders that hold them, or CMake's targets."""
        real = {file: Path(os.path.realpath(file)) for file in files}
        known = sorted({entry.target for entry in entries} - {""})
        gone, targets = set[Path](), set[str]()
        for index, pattern in enumerate(patterns):
            places = {Path(os.path.realpath(path)) for path in self._glob(pattern)}
            taken = {f for f, path in real.items() if not places.isdisjoint((path, *path.parents))}
            named = fnmatch.filter(known, pattern)
            if not (taken or named):
                hint = f"; as a target, {suggest(pattern, known)}" * bool(known)
                message = f"exclude: {pattern!r} matches none of the sources{hint}"
                raise self.document.error(("exclude", index), message)
            gone |= taken
            targets.update(named)
        return gone, targets
