"""Keeps each completed round on disk, so that a measurement can be finished or used again.

A journal is resumed only under the key that began it, and on the same cores, so rounds of
different builds, settings or hosts never mix. Each line has a checksum of itself and of all before
it, and reading stops at the first that is wrong.
"""

import json
from pathlib import Path
from typing import Any

from passlab.measure.cores import Cores
from passlab.model.runs import Row
from passlab.support import cache
from passlab.support.files import write_atomic

Round = dict[str, Row]
"""A row for each subject, by its key."""


class Journal:
    def __init__(self, path: Path | None, key: str) -> None:
        self._path, self._key, self._checksum = path, key, key
        self.planned = 0
        self.cores: Cores = ()
        self.rounds: list[Round] = []
        if path and path.exists() and (records := self._intact_records(path)):
            self.planned, self.cores = records[0]["planned"], tuple(records[0]["cores"])
            self.rounds = records[1:]

    @property
    def is_complete(self) -> bool:
        return 0 < self.planned <= len(self.rounds)

    def discard(self) -> None:
        self.planned, self.cores, self.rounds = 0, (), []

    def begin(self, planned: int, cores: Cores) -> None:
        self.planned, self.cores, self._checksum = planned, cores, self._key
        if self._path:
            records = [{"planned": planned, "cores": cores}, *self.rounds]
            write_atomic(self._path, "".join(map(self._line, records)))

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
