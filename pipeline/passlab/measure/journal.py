"""Keeps each completed round on disk, so that an interrupted measurement can be finished.

A journal is resumed only under the key that began it, so rounds of different builds, settings
or hosts never mix.
"""

import json
from pathlib import Path
from typing import Any

from passlab.files import write_atomic
from passlab.measure.model import Row

Round = dict[str, Row]
"""A row for each subject, by its key."""


class Journal:
    def __init__(self, path: Path | None, key: str) -> None:
        self._path, self._key = path, key
        self.planned: int | None = None
        self.rounds: list[Round] = []
        records = _intact_records(path) if path and path.exists() else []
        if records and isinstance(records[0], dict) and records[0].get("key") == key:
            self.rounds = records[1:]
            self.begin(records[0]["planned"])

    def begin(self, planned: int) -> None:
        self.planned = planned
        if self._path:
            records = [{"key": self._key, "planned": planned}, *self.rounds]
            write_atomic(self._path, "".join(json.dumps(record) + "\n" for record in records))

    def add(self, completed: Round) -> None:
        self.rounds.append(completed)
        if self._path:
            with self._path.open("a") as file:
                file.write(json.dumps(completed) + "\n")


def _intact_records(path: Path) -> list[Any]:
    records = []
    for line in path.read_bytes().splitlines():
        try:
            records.append(json.loads(line))
        except ValueError:
            break
    return records
