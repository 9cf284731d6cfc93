"""What is linked beside the program's own code: its libraries and passlab's runtime.

These go through no pass. The build needs only their files, and the symbols that they name.
"""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from passlab import cache
from passlab.build import objects
from passlab.build.request import BuildRequest
from passlab.build.stamps import content_digest
from passlab.errors import PasslabError
from passlab.process import run_tool

RUNTIME_HEADERS = Path(__file__).parents[1] / "runtime"

_FILE = re.compile(r"[^-].*\.(?:c|s|S|o|a|so(?:\.[\d.]+)?)")
_TAKES_A_WORD = frozenset({"-L", "-l", "-u", "-e", "-T", "-z", "-Xlinker"})
_C_LIBRARY = frozenset({"c", "m", "pthread", "dl", "rt"})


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
        return [self.flags, [content_digest(file) for file in (*self.files, *self.found)]]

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


def relative_name(file: Path, folder: Path) -> str:
    """`file` as seen from `folder`, so that a program builds alike wherever it lies."""
    return os.path.relpath(file.resolve(), folder.resolve())


def portable(preprocessed: str) -> str:
    """Preprocessed C without the place where passlab is installed."""
    return preprocessed.replace(str(RUNTIME_HEADERS), "")


def own_files(request: BuildRequest) -> list[Path]:
    """The files that a request's `libraries` name by path."""
    return [request.home / word for word in _joined(request.libraries) if _FILE.fullmatch(word)]


def searched_files(words: Sequence[str], home: Path) -> list[Path]:
    """The libraries that `words` name and that lie in a folder given by `-L`."""
    joined = _joined(words)
    folders = [home / word[2:] for word in joined if word.startswith("-L")]
    candidates = (
        folder / f"lib{name}{suffix}"
        for name in _library_names(joined)
        for folder in folders
        for suffix in (".so", ".a")
    )
    return [path for path in candidates if path.is_file()]


def libraries(request: BuildRequest, flags: Sequence[str]) -> Natives:
    """A request's `libraries`, with its C files compiled under `flags`."""
    natives = _read(request.libraries, request.home)
    natives.files = [_compiled(file, request.home, flags) for file in natives.files]
    for name in set(_library_names(natives.flags)) - _C_LIBRARY:
        natives.found += _system_library(name)
    natives.found.sort()
    return natives


def runtime(settings: dict[str, str], *, ocaml: bool) -> Natives:
    from passlab.runtime import link_arguments

    return _read(link_arguments(settings, ocaml), Path())


def _read(words: Sequence[str], home: Path) -> Natives:
    natives = Natives(found=searched_files(words, home))
    for word in _joined(words):
        if word.startswith("-L"):
            folder = (home / word[2:]).absolute()
            natives.flags += [f"-L{folder}", *_rpath(folder)]
        elif word.startswith("-"):
            natives.flags += word.split("\0")
        elif not _FILE.fullmatch(word):
            natives.flags.append(f"-l{word}")
        elif not (path := (home / word).absolute()).is_file():
            raise PasslabError(f"{path}: no such library")
        elif objects.SHARED.fullmatch(word):
            natives.flags += [str(path), *_rpath(path.parent)]
            natives.found.append(path)
        else:
            natives.files.append(path)
    return natives


def _rpath(folder: Path) -> list[str]:
    return ["-Xlinker", f"-rpath={folder}"]


def _joined(words: Iterable[str]) -> list[str]:
    """`words` with each option joined to its value; a NUL parts the two where a space must."""
    rest = iter(words)
    return [
        word + ("" if word in ("-L", "-l") else "\0") + next(rest, "")
        if word in _TAKES_A_WORD
        else word
        for word in rest
    ]


def _library_names(words: Iterable[str]) -> list[str]:
    named = (word for word in _joined(words) if not _FILE.fullmatch(word))
    return [word.removeprefix("-l") for word in named if word[:2] == "-l" or word[:1] != "-"]


def _system_library(name: str) -> list[Path]:
    for suffix in (".so", ".a"):
        argv = ["cc", f"-print-file-name=lib{name}{suffix}"]
        path = Path(run_tool(argv, stage="executable", subject=f"-l{name}").stdout.strip())
        if path.is_absolute():
            return [path]
    return []


def _compiled(file: Path, home: Path, flags: Sequence[str]) -> Path:
    if file.suffix in (".o", ".a"):
        return file
    command = ["cc", "-O2", "-ffunction-sections", *flags, f"-I{RUNTIME_HEADERS}"]

    def cc(*words: str | Path) -> str:
        argv = [*command, f"./{relative_name(file, home)}", *words]
        return run_tool(argv, stage="executable", subject=file, cwd=home).stdout

    source = [content_digest(file), portable(cc("-E", "-fno-working-directory"))]
    key = [source, flags, cc("--version"), cache.code_digest("build/native.py")]
    return cache.cached("library", key, lambda out: cc("-c", "-o", out / "0.o")) / "0.o"
