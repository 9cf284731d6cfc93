"""Earlier runs: before a run replaces the tables, they become a results folder under runs/."""

import datetime
import re
from pathlib import Path

from passlab.model import schema
from passlab.support import trees
from passlab.support.cache import reads
from passlab.support.files import draft_beside
from passlab.workflow import layout

_NAME = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{8}")


def runs(results: Path) -> list[Path]:
    """The runs that were kept, oldest first."""
    return sorted(p for p in (results / layout.RUNS).glob("*") if _NAME.fullmatch(p.name))


def copy(results: Path, to: Path) -> None:
    """Put all that a report is drawn from in `to`, in place of what is there."""
    for name in layout.STORED:
        trees.remove(to / name)
        if (results / name).exists():
            trees.copy(results / name, to / name)


def keep(results: Path) -> Path | None:
    """Copy the present run, unless there is none or an equal one is kept already."""
    manifest, tables = results / schema.MANIFEST, results / schema.TABLES_DIR
    if not (manifest.is_file() and tables.is_dir()):
        return None
    digest = reads.tree_digest(tables)
    mark = digest[:8]
    for run in runs(results):
        if run.name.endswith(mark) and reads.tree_digest(run / schema.TABLES_DIR) == digest:
            return run
    made = datetime.datetime.fromtimestamp(manifest.stat().st_mtime, datetime.UTC)
    folder = results / layout.RUNS / f"{made:%Y%m%dT%H%M%SZ}-{mark}"
    with draft_beside(folder) as scratch:
        copy(results, scratch)
        trees.remove(folder)  # a damaged copy of the same run
        scratch.rename(folder)
    return folder
