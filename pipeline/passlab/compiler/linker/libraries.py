"""From `libraries` and linker flags to a link line, with all that it finds on this machine.

These go through no pass. The build needs only their files, and the symbols that they name.
"""

from collections.abc import Sequence
from pathlib import Path

from passlab.compiler.cc import flags, traced
from passlab.compiler.cc.flags import Flag, Flags
from passlab.compiler.linker import objects, probe
from passlab.compiler.linker.link_line import LinkLine
from passlab.compiler.llvm.tools import Task
from passlab.model.request import BuildRequest
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError

_IN_EVERY_LINK = frozenset({"-lm", "-Wl,--gc-sections"})


def of_program(request: BuildRequest, given: Flags, asked: Sequence[str], task: Task) -> LinkLine:
    """A program's libraries, with their C files compiled under its flags, and what its compiler
    `asked` for."""
    words = _words([*given.linking, *((flag,) for flag in asked)], request.home)
    words = [_compiled(word, given, request) if isinstance(word, Path) else word for word in words]
    try:
        return _located(words, request.home, task)
    except ToolError as error:
        if "-lomp" in asked and "cannot find -lomp" in error.output:
            why = "it needs LLVM's libomp. Install that, or give its folder with -L"
            raise flags.refusal("flags", ("-fopenmp",), why) from None
        raise


def of_arguments(arguments: Sequence[str], task: Task) -> LinkLine:
    """Objects and flags whose paths are absolute."""
    return _located(_words([(word,) for word in arguments], probe.ANYWHERE), probe.ANYWHERE, task)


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


def _located(words: list[str | Path], home: Path, task: Task) -> LinkLine:
    """A link line with what it finds beyond the C library, which the program will find too."""
    line = LinkLine(words)
    if _IN_EVERY_LINK.issuperset(line.flags):
        return line
    usual = {file.resolve() for file in probe.opened([], probe.ANYWHERE, task)}
    opened = probe.opened(line.flags, home, task)
    line.found = [home / file for file in opened if (home / file).resolve() not in usual]
    line.folder = None if all(map(Path.is_absolute, opened)) else home
    system = {file.parent for file in usual}
    for file in line.found:
        rpath = _rpath(file.parent)
        is_shared = objects.SHARED.fullmatch(file.name) and file.parent.resolve() not in system
        if is_shared and rpath[-1] not in line.words:
            line.words += rpath
    return line


def _rpath(folder: Path) -> list[str]:
    return ["-Xlinker", f"-rpath={folder}"]


def _compiled(file: Path, given: Flags, request: BuildRequest) -> Path:
    if not file.name.endswith(flags.COMPILED):
        return file
    command = ["cc", "-O2", "-ffunction-sections", *flags.words(given.compiling)]
    compiler = reads.state(reads.compiler("cc"))
    return traced.object_file(command, compiler, file, request)
