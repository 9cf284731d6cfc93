"""Revisions as a dimension of the plan: their cells in pairs, and how their files differ."""

import filecmp
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from passlab.model import schema
from passlab.model.axes import Settings
from passlab.model.cells import Cell
from passlab.support.errors import PasslabError

ROLES = ("base", "head")
_SCRIPT_BYTES = 1 << 20
_PROSE = (".md", ".rst")


@dataclass(frozen=True)
class Trees:
    """`base` and `head` are the sides' copies of the repository at `top`."""

    top: Path
    base: Path
    head: Path

    def refuse_shared(self, outside: Iterable[str]) -> None:
        """Each of `outside` is one file or folder for both sides, so the refs must agree on it."""
        for named in sorted(set(outside)):
            for path in (Path(os.path.normpath(named)), Path(named).resolve()):
                if not path.is_relative_to(self.top):
                    continue
                if changed := next(self._differences(path.relative_to(self.top)), None):
                    raise PasslabError(
                        f"both sides would use {named} as it is now, but {changed} differs between "
                        "BASE and HEAD. It is reached by an absolute path, or through a variable "
                        "such as PATH or CPATH. In both refs, name it by a path relative to the "
                        "program: under `flags`, `libraries`, `sources` or `tools`, or from "
                        "{folder}/ in the `build` or `run` command, which can also set variables"
                    )

    def named_in(self, scripts: Iterable[Path]) -> Iterator[str]:
        """The paths within the repository that these files spell out."""
        inside = re.compile(re.escape(os.fsencode(self.top)) + rb"/[^\s'\":;|&<>()\0]+")
        for script in scripts:
            if script.stat().st_size < _SCRIPT_BYTES and script.suffix not in _PROSE:
                yield from map(os.fsdecode, inside.findall(script.read_bytes()))

    def run_alike(self, base: Sequence[Cell], head: Sequence[Cell]) -> bool:
        """Whether the sides run their builds in one way, and name no file that differs."""
        first, second = _words(base), _words(head)
        inside = re.compile(re.escape(str(self.base)) + r"""'?([^\s'":;|&<>()]*)""")
        named = {os.path.normpath(f"./{rest}") for word in first for rest in inside.findall(word)}
        same = [word.replace(str(self.base), str(self.head)) for word in first] == second
        return same and not any(any(self._differences(Path(name))) for name in named)

    def _differences(self, name: Path) -> Iterator[Path]:
        first, second = self.base / name, self.head / name
        if first.is_symlink() and second.is_symlink():
            if first.readlink() != second.readlink():
                yield name
        elif first.is_dir() and second.is_dir():
            for entry in sorted({path.name for side in (first, second) for path in side.iterdir()}):
                yield from self._differences(name / entry)
        elif first.is_file() and second.is_file():
            if not filecmp.cmp(first, second, shallow=False):
                yield name
        elif os.path.lexists(first) or os.path.lexists(second):
            yield name


def _words(cells: Iterable[Cell]) -> list[str]:
    words: list[str] = []
    for cell in sorted(cells, key=lambda cell: cell.key):
        words += [*cell.key, cell.columns["source_digest"], str(cell.subject.heap)]
        words += [*cell.subject.command, *map("=".join, sorted(cell.subject.environment.items()))]
    return words


class Pairs(NamedTuple):
    """The cells of a comparison, its experiments, and the experiment and variant behind each."""

    cells: list[Cell]
    experiments: dict[str, schema.Experiment]
    settings: dict[str, list[str]]


def paired(base: Sequence[Cell], head: Sequence[Cell], suffix: str = "") -> Pairs:
    """Each setting that is compared becomes an experiment, whose variants are the revisions."""
    cells: list[Cell] = []
    settings: dict[str, list[str]] = {}
    programs: dict[str, dict[str, None]] = {}
    chosen: dict[tuple[str, str], Settings] = {}
    sizes: dict[tuple[str, str], str] = {}
    for role, side in zip(ROLES, (base, head), strict=True):
        for cell in side:
            name = f"{cell.experiment}/{cell.variant}{suffix}"
            settings[name] = [cell.experiment, cell.variant]
            programs.setdefault(name, {})[cell.program] = None
            chosen[name, role] = cell.settings | chosen.get((name, role), {})
            size = sizes.setdefault((name, cell.program), cell.size)  # to be timed together
            cells.append(
                cell.model_copy(update={"experiment": name, "variant": role, "size": size})
            )
    experiments: dict[str, schema.Experiment] = {
        name: {
            "programs": list(programs[name]),
            "variants": [{"name": r, "settings": chosen.get((name, r), {})} for r in ROLES],
            "vary": [],
        }
        for name in settings
    }
    return Pairs(cells, experiments, settings)
