"""What differs between the two sides' exported files, and whether a comparison could see it."""

import filecmp
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from passlab.analysis.sides import Key, Sides
from passlab.model.runs import Variant
from passlab.support.errors import PasslabError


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
                        f"{named} is named by its absolute path, so both sides would use the one "
                        f"that is there now, but {changed} differs between BASE and HEAD. Name it "
                        "by a path relative to the program or the config, in both refs: in a "
                        "command, start it with {folder}/"
                    )

    def identical(
        self, sides: Sides, base: Mapping[Key, Variant], head: Mapping[Key, Variant]
    ) -> bool:
        """Whether nothing that is built or run differs. The variants are those that were built."""
        keys = sides.base.entries.keys() | sides.head.entries.keys()
        return keys == base.keys() == head.keys() and all(
            not sides.changed(key) and self._run_alike(base[key], head[key]) for key in keys
        )

    def _run_alike(self, base: Variant, head: Variant) -> bool:
        """Whether the variants run one build in one way, and name no file that differs."""
        first, second = _words(base), _words(head)
        inside = re.compile(re.escape(str(self.base)) + r"""'?([^\s'":;|&<>()]*)""")
        named = (os.path.normpath(f"./{rest}") for word in first for rest in inside.findall(word))
        return (
            [word.replace(str(self.base), str(self.head)) for word in first] == second
            and (base.build_id, base.heap_multiple) == (head.build_id, head.heap_multiple)
            and not any(any(self._differences(Path(name))) for name in named)
        )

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


def _words(variant: Variant) -> list[str]:
    return [*variant.command, *map("=".join, sorted(variant.environment.items()))]
