"""What is linked beside the program's own code, as the stages see it: files and their symbols."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from passlab.compiler.linker import objects
from passlab.support.cache import reads


@dataclass
class LinkLine:
    """`words` is the link line. A path in it is an object or an archive, to be copied. `found` has
    the libraries and scripts that the linker opens for the other words, and `folder` is where it
    must run, if it finds any of them by a relative path."""

    words: list[str | Path] = field(default_factory=list)
    found: list[Path] = field(default_factory=list)
    folder: Path | None = None

    def __add__(self, other: "LinkLine") -> "LinkLine":
        folder = self.folder or other.folder
        return LinkLine(self.words + other.words, self.found + other.found, folder)

    @property
    def files(self) -> list[Path]:
        return [word for word in self.words if isinstance(word, Path)]

    @property
    def flags(self) -> list[str]:
        return [word for word in self.words if isinstance(word, str)]

    @property
    def identity(self) -> object:
        line = [word if isinstance(word, str) else [reads.content(word)] for word in self.words]
        return [line, list(map(reads.content, self.found)), str(self.folder)]

    @property
    def exports_everything(self) -> bool:
        exporting = r"-rdynamic|-export-dynamic|-dynamic-list|(?:^|,)-E\b"
        return any(re.search(exporting, flag) for flag in self.flags)

    def values(self, option: str) -> list[str]:
        """The symbols that the linker's flags give to one of its options, such as `wrap`."""
        line = ",".join(flag for flag in self.flags if flag != "-Xlinker")
        return re.findall(rf"(?:^|,)--?{option}[=,]\s*([\w.$]+)", line)

    def undefined(self) -> set[str]:
        """The symbols that these inputs expect of others, those named in flags and scripts too."""
        named = {word for flag in self.flags for word in re.findall(r"[\w.$]+", flag)}
        named.update(flag[2:] for flag in self.flags if flag.startswith("-u"))
        named.update(f"__wrap_{name}" for name in self.values("wrap"))
        return named.union(*(objects.undefined(file) for file in (*self.files, *self.found)))

    def defined(self, *, found: bool = True) -> set[str]:
        files = self.files + self.found * found
        return {name for file in files for name in objects.defined(file)}

    def with_runtime(self, runtime: "LinkLine", program: list[Path]) -> "LinkLine":
        """These libraries, and the runtime if they and the program's objects leave it a part."""
        missing = self.undefined().union(*map(objects.undefined, program))
        missing -= self.defined().union(*map(objects.defined, program))
        return self if missing.isdisjoint(runtime.defined(found=False)) else self + runtime
