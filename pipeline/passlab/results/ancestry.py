"""Orders commits so that each follows its ancestors, whatever their timestamps say."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from pathlib import Path

from pydantic import BaseModel

from passlab.support.errors import PasslabError
from passlab.support.git import Repository

NAME_LENGTH = 12
DIRTY = "-dirty"


class Placed(BaseModel):
    """What a history knows of a commit's place. Older files have only the time."""

    name: str
    time: datetime.datetime
    parents: list[str] = []
    depth: int | None = None

    @property
    def commit(self) -> str:
        return self.name.removesuffix(DIRTY)


def order(commits: Sequence[Placed], folders: Iterable[Path]) -> list[str]:
    """Their names, the oldest first. A repository at one of `folders` may know more than they."""
    by_time = sorted(commits, key=lambda c: (c.time.timestamp(), c.name))
    names = list(dict.fromkeys(c.commit for c in by_time))
    names = _rearranged(names, {c.commit: c.depth for c in commits if c.depth})
    for folder in folders:
        names = _rearranged(names, _places_in_repository(folder, names))
    names = _parents_first(names, {c.commit: c.parents for c in commits if c.parents})
    place = {name: number for number, name in enumerate(names)}
    return [c.name for c in sorted(commits, key=lambda c: (place[c.commit], c.name))]


def _rearranged(names: list[str], ranks: Mapping[str, int]) -> list[str]:
    """Those that have a rank, sorted among the places that they hold."""
    ranked = iter(sorted(filter(ranks.__contains__, names), key=ranks.__getitem__))
    return [next(ranked) if name in ranks else name for name in names]


def _places_in_repository(folder: Path, names: Sequence[str]) -> dict[str, int]:
    repository = Repository(folder)
    wanted = {name for name in names if name.isalnum()}
    try:
        # A shallow clone takes related commits for strangers.
        if repository.is_shallow():
            return {}
        listing = ("rev-list", "--date-order", "--reverse", "--ignore-missing", "--stdin")
        every = repository.git(*listing, given="".join(f"{name}\n" for name in wanted)).split()
    except (OSError, PasslabError):
        return {}
    return {name: n for n, full in enumerate(every) if (name := full[:NAME_LENGTH]) in wanted}


def _parents_first(names: list[str], parents: Mapping[str, Sequence[str]]) -> list[str]:
    place = {name: number for number, name in enumerate(names)}
    graph = TopologicalSorter({n: [p for p in parents.get(n, ()) if p in place] for n in names})
    graph.prepare()
    ready: list[int] = []
    ordered = []
    while graph.is_active():
        for name in graph.get_ready():
            heappush(ready, place[name])
        ordered.append(names[heappop(ready)])
        graph.done(ordered[-1])
    return ordered
