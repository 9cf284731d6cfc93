"""A run's answer: what it printed, and what it did to the files in its folder."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from passlab.measure import output
from passlab.measure.output import Difference
from passlab.measure.written import Written


@dataclass(frozen=True)
class Answer:
    FILES: ClassVar[str] = "files"

    printed: Path
    written: Written

    def keep(self, folder: Path) -> "Answer":
        """A copy that the next run does not overwrite."""
        written = self.written.keep(folder / self.FILES)
        return Answer(shutil.copyfile(self.printed, folder / "stdout"), written)

    def is_identical(self, other: "Answer") -> bool:
        same_output = output.same_bytes(self.printed, other.printed)
        return same_output and self.written.is_identical(other.written)

    def differences(self, expected: "Answer", source: str) -> Iterator[Difference]:
        """A variant that has a file of expected output is held to another's files only."""
        spec = self.written.spec
        if not spec.has_expected_file and (
            found := output.difference(expected.printed, self.printed, spec)
        ):
            yield replace(found, what=f"output differs from {source}")
        yield from self.written.differences(expected.written, source)
