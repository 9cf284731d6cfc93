"""What is linked beside the program's own code: its libraries and passlab's runtime.

These go through no pass. The build needs only their files, and the symbols that they name.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from passlab.compiler.frontends.c import clang
from passlab.compiler.linker import flags, objects, probe, traces
from passlab.compiler.linker.flags import Flag
from passlab.compiler.linker.link_inputs import Natives
from passlab.compiler.llvm.tools import Task
from passlab.compiler.stages.compilation import Job, shown
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError

_IN_EVERY_LINK = frozenset({"-lm", "-Wl,--gc-sections"})
_ANYWHERE = Path("/")


def add_libraries(job: Job) -> None:
    """Set `job.libraries`: the request's, with its C files compiled under the program's flags."""
    request = job.request
    asked = clang.effects(request).linking
    words = _words([*flags.of(request).linking, *((flag,) for flag in asked)], request.home)
    words = [_compiled(word, request) if isinstance(word, Path) else word for word in words]
    try:
        job.libraries = _located(words, request.home, job.task("executable"))
    except ToolError as error:
        if "-lomp" in asked and "cannot find -lomp" in str(error):
            why = "it needs LLVM's libomp. Install that, or give its folder with -L"
            raise flags.refusal("flags", ("-fopenmp",), why) from None
        raise


def add_runtime(job: Job) -> None:
    """Set `job.runtime`, unless the program has no use for passlab's. With `runtime: own` it only
    gives the names that the program may define in its place."""
    if job.facts["link"]["runtime"] or asks_for_runtime(job.libraries.undefined()):
        job.runtime = runtime(job)


def asks_for_runtime(symbols: Iterable[str]) -> bool:
    return any(name.startswith("passlab_") for name in symbols)


def runtime(job: Job) -> Natives:
    from passlab.compiler.runtime import link_arguments

    ours = axes.resolve() if job.request.runtime == "own" else job.settings
    given = [(word,) for word in link_arguments(ours, job.language == "ocaml")]
    return _located(_words(given, _ANYWHERE), _ANYWHERE, job.task("executable"))


def _words(given: Sequence[Flag], home: Path) -> list[str | Path]:
    words: list[str | Path] = []
    for flag in given:
        word = flag[0]
        if word.startswith("-L"):
            words += [f"-L{home / word[2:]}", *_rpath(home / word[2:])]
        elif word.startswith("-"):
            words += flag
        elif not flags.FILE.fullmatch(word):
            words.append(f"-l{word}")
        elif not (path := home / word).is_file():
            raise PasslabError(f"{path}: no such library")
        else:
            movable = word.endswith(flags.COMPILED) or objects.stands_alone(path)
            words.append(path if movable else str(path))
    return words


def _located(words: list[str | Path], home: Path, task: Task) -> Natives:
    """A link line with what it finds beyond the C library, which the program will find too."""
    natives = Natives(words)
    if _IN_EVERY_LINK.issuperset(natives.flags):
        return natives
    usual = {file.resolve() for file in probe.opened([], _ANYWHERE, task)}
    opened = probe.opened(natives.flags, home, task)
    natives.found = [home / file for file in opened if (home / file).resolve() not in usual]
    natives.folder = None if all(map(Path.is_absolute, opened)) else home
    system = {file.parent for file in usual}
    for file in natives.found:
        rpath = _rpath(file.parent)
        is_shared = objects.SHARED.fullmatch(file.name) and file.parent.resolve() not in system
        if is_shared and rpath[-1] not in natives.words:
            natives.words += rpath
    return natives


def _rpath(folder: Path) -> list[str]:
    return ["-Xlinker", f"-rpath={folder}"]


def _compiled(file: Path, request: BuildRequest) -> Path:
    if not file.name.endswith(flags.COMPILED):
        return file
    given, home = flags.words(flags.of(request).compiling), request.home
    command = ["cc", "-O2", "-ffunction-sections", *given, f"-I{clang.RUNTIME_HEADERS}", "-c"]
    name, task = clang.relative_name(file, home), Task("executable", shown(file))

    def produce(out: Path) -> list[reads.Read]:
        return traces.compile(command, name, out / "0.o", task, home).reads()

    tool = [reads.state(reads.compiler("cc")), cache.code_digest(traces.__name__)]
    key = [command, name, str(home), reads.content(file), tool]
    return cache.traced("library", key, produce) / "0.o"
