"""What a program's folder holds. One listing decides both its copy and its digest.

A link to something in the listing stays a link, which also ends loops, and so does one to nothing.
Any other link is followed, so that the copy shares no file with the original.
"""

import os
import shutil
from collections import deque
from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel

from passlab.model import schema
from passlab.support import trees
from passlab.support.errors import PasslabError

_SKIPPED = ("__pycache__", ".git", ".snakemake")
# A finished run leaves the first pair, and one that has only begun the second.
_OF_RESULTS = (
    (schema.MANIFEST, f"{schema.TABLES_DIR}/builds.csv"),
    ("work/index.json", "work/lock"),
)


class Contents(BaseModel, frozen=True):
    """Names are relative to the program's folder, and a folder comes before those in it."""

    folders: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    links: dict[str, str] = {}

    def holds(self, name: str) -> bool:
        path = Path(name)
        return any(str(one) in self.links for one in (path, *path.parents)) or name in self.files

    def shape(self) -> list[tuple[str, str]]:
        """What the files' names leave out: the links, and the folders that hold nothing."""
        filled = {str(Path(name).parent) for name in (*self.folders, *self.files, *self.links)}
        return [*self.links.items(), *((name, "") for name in self.folders if name not in filled)]

    def copy_to(self, folder: Path, to: Path) -> None:
        """Folders can be written in the copy, even where the original is read-only. What is there
        already gives way."""
        for name in (".", *self.folders):
            if (to / name).is_symlink() or not (to / name).is_dir():
                trees.remove(to / name)
                (to / name).mkdir()
        for name in (*self.files, *self.links):
            trees.remove(to / name)
        for name in self.files:
            shutil.copy2(folder / name, to / name)
        for name, target in self.links.items():
            (to / name).symlink_to(target)


def of_folder(folder: Path, without: Collection[str] = ()) -> Contents:
    folders: list[str] = []
    files: list[str] = []
    links: dict[str, str] = {}
    placed: dict[str, Path] = {}  # where each real path lies in the copy
    pending = deque([Path()])
    while pending:
        name = pending.popleft()
        path, real = folder / name, os.path.realpath(folder / name)
        if real in placed:
            links[str(name)] = os.path.relpath(placed[real], name.parent)
        elif not os.path.exists(path):  # noqa: PTH110, since Path.exists raises if it may not look
            if path.is_symlink():
                links[str(name)] = str(path.readlink())
        elif path.is_file():
            placed[real] = name
            files.append(str(name))
        elif path.is_dir() and not (name.parts and _is_results(path)):
            placed[real] = name
            folders.append(str(name))
            below = [name / entry for entry in _names(path) if str(name / entry) not in without]
            # Links go last, so that what they lead to has its own place by then.
            pending.extend(one for one in below if (folder / one).is_symlink())
            pending.extendleft(one for one in reversed(below) if not (folder / one).is_symlink())
    return Contents(folders=tuple(folders[1:]), files=tuple(files), links=links)


def _names(folder: Path) -> list[str]:
    try:
        names = sorted(path.name for path in folder.iterdir() if path.name not in _SKIPPED)
        "".join(names).encode()
    except OSError as error:
        raise PasslabError(f"{folder}: {error.strerror}") from None
    except UnicodeEncodeError:
        raise PasslabError(f"{folder}: a file's name is not UTF-8; rename it") from None
    return names


def _is_results(folder: Path) -> bool:
    return any(all(os.path.lexists(folder / name) for name in pair) for pair in _OF_RESULTS)
