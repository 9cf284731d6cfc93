"""What is linked beside the program's own code, as the stages see it: files and their symbols."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from passlab.build import objects
from passlab.cache import reads


@dataclass
class Natives:
    """`files` are objects and archives, to be copied; `flags` follow them on the link line, and
    `found` holds the libraries that those flags name."""

    files: list[Path] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    found: list[Path] = field(default_factory=list)

    def __add__(self, other: "Natives") -> "Natives":
        return Natives(self.files + other.files, self.flags + other.flags, self.found + other.found)

    @property
    def identity(self) -> object:
        return [self.flags, [reads.content(file) for file in (*self.files, *self.found)]]

    @property
    def exports_everything(self) -> bool:
        return any(re.search(r"-rdynamic|-export-dynamic|,-E\b", flag) for flag in self.flags)

    def undefined(self) -> set[str]:
        """The symbols that these inputs expect of others, those named in flags too."""
        words = {word for flag in self.flags for word in re.findall(r"[\w.$]+", flag)}
        named = words | {f"__wrap_{word}" for word in words}
        return named.union(*(objects.undefined(file) for file in (*self.files, *self.found)))

    def defined(self) -> set[str]:
        return {name for file in self.files for name in objects.defined(file)}
