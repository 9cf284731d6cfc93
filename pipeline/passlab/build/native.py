"""What is linked beside the program's own code: its libraries and passlab's runtime.

These go through no pass. The build needs only their files, and the symbols that they name.
"""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from passlab import axes, cache
from passlab.build import objects
from passlab.build.job import Job
from passlab.build.link_inputs import Natives
from passlab.build.request import BuildRequest
from passlab.cache import reads
from passlab.errors import PasslabError
from passlab.process import run_tool

RUNTIME_HEADERS = Path(__file__).parents[1] / "runtime"

_FILE = re.compile(r"[^-].*\.(?:c|s|S|o|a|so(?:\.[\d.]+)?)")
_TAKES_A_WORD = frozenset({"-L", "-l", "-u", "-e", "-T", "-z", "-Xlinker"})
_C_LIBRARY = frozenset({"c", "m", "pthread", "dl", "rt"})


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


def add_libraries(job: Job) -> None:
    """Set `job.libraries`: the request's, with its C files compiled under the program's flags."""
    request = job.request
    flags = () if job.language == "ocaml" else request.flags
    natives = _read(request.libraries, request.home)
    natives.files = [_compiled(file, request.home, flags) for file in natives.files]
    for name in set(_library_names(natives.flags)) - _C_LIBRARY:
        natives.found += _system_library(name)
    natives.found.sort()
    job.libraries = natives


def add_runtime(job: Job) -> None:
    """Set `job.runtime`, unless the program has no use for passlab's. With `runtime: own` it only
    gives the names that the program may define in its place."""
    from passlab.runtime import link_arguments

    asked = any(name.startswith("passlab_") for name in job.libraries.undefined())
    if asked or job.facts["link"]["runtime"]:
        ours = axes.resolve() if job.request.runtime == "own" else job.settings
        job.runtime = _read(link_arguments(ours, job.language == "ocaml"), Path())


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

    source = [reads.content(file), portable(cc("-E", "-fno-working-directory"))]
    key = [source, flags, reads.state(reads.compiler("cc")), cache.code_digest(__name__)]
    return cache.cached("library", key, lambda out: cc("-c", "-o", out / "0.o")) / "0.o"
