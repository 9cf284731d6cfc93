"""Jobs' records, and whether one may be used again.

A record has a seal, which holds the state of all that its job read and made. It is current only
while the seal holds. A failure gets no seal, so the next run tries again, under a new name.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from passlab.support import trees
from passlab.support.cache import reads
from passlab.support.cache.reads import States
from passlab.support.files import write_atomic
from passlab.workflow import layout

_ATTEMPT = re.compile(r"(\d+)\.\w+")
_SYSTEM = ("/usr/", "/lib/", "/lib64/")


class _Seal(BaseModel):
    """`files` are named from the results folder, so that they may move with it."""

    read: dict[str, str]
    files: dict[str, str]


def write(results: Path, record: Path, text: str, read: States | None, *files: Path) -> None:
    """Write a record, last and atomically. If `read` is given, seal it with that and `files`."""
    record.with_suffix(layout.SEAL).unlink(missing_ok=True)
    draft = record.with_suffix(".draft")
    write_atomic(draft, text)
    if read is not None:
        made = {str(path.relative_to(results)): reads.tree_digest(path) for path in files}
        made[str(record.relative_to(results))] = reads.tree_digest(draft)
        seal = _Seal(read=dict(read), files=made)
        write_atomic(record.with_suffix(layout.SEAL), seal.model_dump_json())
    draft.replace(record)


def holds(results: Path, record: Path) -> bool:
    seal = _seal(record)
    if seal is None or str(record.relative_to(results)) not in seal.files:
        return False
    whole = (reads.tree_digest(results / name) == made for name, made in seal.files.items())
    return reads.hold(seal.read) and all(whole)


def current(results: Path, folder: str) -> str:
    """The latest record in `folder` if it is current, and otherwise the name for the next."""
    latest = _latest(results / folder)
    attempt = int(latest.stem) + (not holds(results, latest)) if latest else 1
    return f"{folder}/{layout.RECORD.format(attempt=attempt)}"


def products(record: Path) -> list[Path]:
    """What a job left beside its record."""
    others = (path for path in record.parent.iterdir() if not _ATTEMPT.fullmatch(path.name))
    return sorted(path for path in others if path.name not in (layout.SPEC, layout.JOB_LOCK))


def clear_the_way(results: Path, record: Path, *, keep_current: bool) -> None:
    """Remove what earlier attempts left, and the slot's other versions."""
    earlier = (p for p in record.parent.iterdir() if _ATTEMPT.fullmatch(p.name))
    gone = [*products(record), *(path for path in earlier if path.stem != record.stem)]
    for folder in record.parents[1].iterdir():
        if folder != record.parent and folder.is_dir():
            latest = _latest(folder)
            if not (keep_current and latest and holds(results, latest)):
                gone.append(folder)
    for path in gone:
        trees.remove(path)


def disagreement(records: Iterable[Path]) -> str | None:
    """A file or tool that these jobs saw in different states, so that they cannot be compared.

    The nodes of a cluster may differ in the system's own files.
    """
    seen: dict[str, str] = {}
    for seal in filter(None, map(_seal, records)):
        for read, state in seal.read.items():
            matters = reads.is_content(read) and not reads.subject(read).startswith(_SYSTEM)
            if matters and seen.setdefault(read, state) != state:
                return reads.subject(read)
    return None


def _latest(folder: Path) -> Path | None:
    found = (path for path in folder.glob("*.json") if path.stem.isdecimal())
    return max(found, key=lambda path: int(path.stem), default=None)


def _seal(record: Path) -> _Seal | None:
    try:
        return _Seal.model_validate_json(record.with_suffix(layout.SEAL).read_bytes())
    except (OSError, ValidationError):
        return None
