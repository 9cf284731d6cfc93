"""A folder of run summaries, one small JSON file for each commit, fit to keep in git.

Recording an experiment again at the same commit on the same host, and against the same anchor or
none, replaces its earlier summary.
"""

import datetime
import json
from graphlib import CycleError
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError

from passlab.model import schema
from passlab.results import ancestry
from passlab.results.reader import read_json
from passlab.results.writer import slug
from passlab.support import cache
from passlab.support.errors import PasslabError
from passlab.support.files import write_atomic


class Summary(BaseModel):
    """One variant of one experiment, over the programs that worked.

    If it was timed against an `anchor`, `ratios` has the ratio to that commit and its interval, by
    metric and then by program or geometric mean. `names` is then a digest of the programs' names.
    """

    experiment: str
    variant: str
    host: str  # where it was timed; empty if it was not
    programs: str  # a digest of their names and sources
    placement: str  # a digest of which host timed which program
    totals: dict[str, float]  # of exact metrics
    means: dict[str, float]  # geometric, of the others' medians
    anchor: str = ""
    names: str = ""
    ratios: dict[str, dict[str, tuple[float, float | None, float | None]]] = {}

    @property
    def place(self) -> tuple[str, ...]:
        return self.experiment, self.variant, self.host, self.anchor


class Commit(ancestry.Placed):
    format: int = schema.FORMAT
    subject: str = ""
    summaries: list[Summary] = Field(default_factory=list)


def record(folder: Path, manifest: schema.Manifest, new: list[Summary]) -> Path:
    """Add a run's summaries to the history, and return its commit's file."""
    commit = _identity(manifest)
    path = folder / f"{slug(commit.name)}.json"
    replaced = {summary.place for summary in new}
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(cache.root() / "history.lock"):
        old = _read(path).summaries if path.exists() else []
        kept = [s for s in old if s.place not in replaced]
        commit.summaries = sorted(kept + new, key=lambda s: (s.experiment, s.host))
        write_atomic(path, json.dumps(commit.model_dump(mode="json"), indent=1) + "\n")
    return path


def read(folder: Path) -> list[Commit]:
    """Each after its ancestors."""
    if not folder.is_dir():
        raise PasslabError(f"{folder}: no such history folder")
    commits = [_read(path) for path in folder.glob("*.json") if not path.name.startswith(".")]
    try:
        places = {name: n for n, name in enumerate(ancestry.order(commits, [Path.cwd(), folder]))}
    except CycleError as error:
        raise PasslabError(f"{folder}: {error.args[1][0]} is among its own ancestors") from None
    return sorted(commits, key=lambda commit: places[commit.name])


def _read(path: Path) -> Commit:
    try:
        return Commit.model_validate(read_json(path))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise PasslabError(f"{path}: not a history file: {where}: {problem['msg']}") from None


def _identity(manifest: schema.Manifest) -> Commit:
    """Uncommitted work never passes for its commit. Outside git, a run is named by its time."""
    created = datetime.datetime.fromisoformat(manifest["created"])
    if not (commit := manifest["commit"]):
        return Commit(name=f"{created:%Y-%m-%d-%H%M%S}", time=created)
    return Commit(
        name=commit[: ancestry.NAME_LENGTH] + (ancestry.DIRTY if manifest.get("dirty") else ""),
        time=datetime.datetime.fromisoformat(manifest.get("commit_time", manifest["created"])),
        parents=[name[: ancestry.NAME_LENGTH] for name in manifest.get("commit_parents", [])],
        depth=manifest.get("commit_depth"),
        subject=manifest.get("commit_subject", ""),
    )
