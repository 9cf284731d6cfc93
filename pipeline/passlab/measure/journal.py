"""Keeps each completed round on disk, so that a measurement can be finished or used again.

A journal is resumed only under the key that began it, and on the same cores, so rounds of
different builds, settings or hosts never mix. Each line has a checksum of itself and of all before
it, and reading stops at the first that is wrong.
"""

import json
from pathlib import Path
from typing import Any, TypedDict

from passlab.measure.cores import Cores
from passlab.model.runs import Row
from passlab.support import cache
from passlab.support.files import write_atomic


class Round(TypedDict):
    """Rows by subject key: of the runs alone, and of each pair that took turns, in their order.

    `unfit` says of a subject why it must run alone, and `failed` whether any failed in it.
    """

    alone: dict[str, Row]
    turns: list[dict[str, Row]]
    unfit: dict[str, str]
    failed: bool
    seconds: float


class Journal:
    def __init__(self, path: Path | None, key: str) -> None:
        self._path, self._key, self._checksum = path, key, key
        self.cores: Cores = ()
        self.rounds: list[Round] = []
        if path and path.exists() and (records := self._intact_records(path)):
            self.cores, self.rounds = tuple(records[0]), records[1:]

    def discard(self) -> None:
        self.cores, self.rounds = (), []

    def begin(self, cores: Cores) -> None:
        self.cores, self._checksum = cores, self._key
        if self._path:
            write_atomic(self._path, "".join(map(self._line, [cores, *self.rounds])))

    def add(self, completed: Round) -> None:
        self.rounds.append(completed)
        if self._path:
            with self._path.open("a") as file:
                file.write(self._line(completed))

    def _line(self, record: object) -> str:
        self._checksum = cache.digest([self._checksum, json.dumps(record)])
        return json.dumps([self._checksum, record]) + "\n"

    def _intact_records(self, path: Path) -> list[Any]:
        records = []
        for line in path.read_bytes().splitlines(keepends=True):
            try:
                _, record = json.loads(line)
            except (ValueError, TypeError, RecursionError):
                break
            if self._line(record).encode() != line:
                break
            records.append(record)
        return records
