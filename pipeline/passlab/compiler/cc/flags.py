"""A request's `flags` and `libraries`, sorted into those for the compiler and those for the linker.

Response files are read here, so no tool is ever given one. Nothing here runs a tool: it refuses
what is known to have no effect, and `c.effects` judges the compiler's flags that are left.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from passlab.compiler import target
from passlab.compiler.llvm import optimiser
from passlab.compiler.llvm.backend import SIZE_LEVELS
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.support.cache import reads
from passlab.support.errors import PasslabError
from passlab.support.files import read_text

Flag = tuple[str, ...]
"""An option with its value, or one other word."""

DATABASE = "compile_commands"
FILE = re.compile(r"(?!-)(?:.*\.(?:c|s|S|o|a|lds?|so(?:\.[\d.]+)?)|.*/.*)")
NAMES_A_PATH = re.compile(
    r"((?:-[IL]|-i(?:system|quote|dirafter|nclude|macros|sysroot)|--sysroot=?)\0?)(.+)", re.DOTALL
)
COMPILED = (".c", ".s", ".S")
CXX_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".cp")

_TAKES_A_WORD = re.compile(
    r"-[DILTUelouxz]|-X[a-z]+|-M[FJTQ]|-mllvm|-target|--?specs|--(?:param|sysroot|config)"
    r"|--?i(?:nclude|macros|system|quote|dirafter|prefix|withprefix(?:before)?|sysroot)"
)
_FOR_THE_LINKER = re.compile(
    r"-[lLTz].+|-[eu] .+|-u(?!ndef$|nwindlib)\w+|-Wl,.*|-Xlinker .*|--?specs[= ].*|-fuse-ld=.*"
    r"|-[rs]|-rdynamic|--?(?:static|shared)(?:-.*)?|-(?:no-)?pie|-no(?:stdlib|startfiles|defaultlibs)"
)
# Under `libraries` these ask `cc` for a library or for start-up code.
_ALSO_FOR_THE_LINKER = re.compile(
    r"-pthread|-pg|-Ofast|--coverage|-f(?:fast-math|unsafe-math-optimizations|openmp|sanitize=.*)"
)
LEVEL = re.compile(r"-O(?:\d*|[szg]|fast)")

_INSTRUMENTS = (
    "it needs a run-time library that clang would add, and here `cc` links. Remove it, or measure "
    "such a build as a program with `build` and `run` commands"
)
OUTSIDE_CLANG = (
    "clang only translates here, and this would not reach LLVM's optimiser, its code generator or "
    "the linker. Remove it, or set `lto: none` and a level for `opt`, where clang does all the work"
)
_FOR_LLVM = re.compile(r"-mllvm.*|-fpass-plugin=.*|-fno-(?:tree-)?(?:slp-)?vectorize")
_NOT_FOR_COMPILING = {
    r"-f(?:cs-|auto-|memory-)?profile(?:-(?:generate|use|instr|arcs|sample-use).*|=.*)?": (
        "the `pgo` axis builds with a profile. Remove it, and set `pgo: on`"
    ),
    r"--?coverage|-ftest-coverage|-pg?|-f(?:instrument-function|xray-instrument).*": _INSTRUMENTS,
    r"-fsanitize(?:-coverage=.*|=.*(?:address|memory|thread|leak).*)": _INSTRUMENTS,
    r"-flto(?:=.*)?": "the `lto` axis says whether the program is one module. Remove it",
    r"-stdlib=(?!libstdc\+\+$).*": "passlab links the C++ library of `cc`, libstdc++. Remove it",
    **target.REFUSED_FLAGS,
    r"-[cSE]|-o .*|-M.*|-save-temps.*": "passlab decides which files are written. Remove it",
}
_NOT_FOR_LINKING = {
    r"-r|--?(?:shared|pie|static-pie|relocatable)": "passlab links executables at a fixed address",
    r"-fuse-ld=(?!bfd$).*": "passlab orders functions with a script for GNU ld. Remove it",
    r"-o|--?(?:Map|output|dependency-file|out-implib)(?:=.*)?": (
        "passlab links many times over, and keeps only the executable. Remove it"
    ),
}


@dataclass(frozen=True)
class Flags:
    """`linking` has flags, files and the names of libraries, in their order."""

    compiling: tuple[Flag, ...]
    linking: tuple[Flag, ...]


def words(flags: Iterable[Flag]) -> list[str]:
    return [word for flag in flags for word in flag]


def linker_words(flag: Flag) -> list[str]:
    """What a flag hands to the linker itself."""
    if flag[0].startswith("-Wl,"):
        return flag[0].split(",")[1:]
    return list(flag[1:]) if flag[0] == "-Xlinker" else []


def refusal(key: str, flag: Flag, why: str) -> PasslabError:
    return PasslabError(f"{key}: {shlex.join(flag)} is refused: {why}")


def is_cxx(source: Path) -> bool:
    return source.suffix.lower() in CXX_SUFFIXES


def for_compiling(request: BuildRequest) -> list[Flag]:
    given = read("flags", request.all_flags, request.home)
    return _one_level([flag for flag in given if not links(flag)], request)


def in_language(flags: Iterable[Flag], *, cxx: bool) -> list[Flag]:
    """Without the other language's standard, where C and C++ share their flags."""
    return [f for f in flags if not f[0].startswith("-std=") or ("++" in f[0]) == cxx]


def of(
    request: BuildRequest, is_source: Callable[[Path], bool], *, has_c: bool, are_own: bool = False
) -> Flags:
    """Both kinds, with every refusal. With `are_own`, the program's `flags` are its language's."""
    if are_own:
        settings = request.settings | {"flags": axes.NONE}
        request = request.model_copy(update={"flags": (), "settings": settings})
    given = read("flags", request.all_flags, request.home)
    linking = [_checked_link("flags", flag) for flag in given if links(flag)]
    compiling, in_clang = for_compiling(request), optimiser.is_clangs(request.settings)
    for flag in compiling:
        _check_compile("flags", flag, is_source, in_clang=in_clang)
    for listed in {one.flags for one in request.listed.values()}:
        for flag in read(DATABASE, listed, request.home):
            _check_compile(DATABASE, flag, is_source, in_clang=in_clang)
    libraries = read("libraries", request.libraries, request.home)
    linking += [_checked_library(flag, is_source) for flag in libraries]
    if not has_c and ("-pthread",) in compiling:
        linking.append(("-pthread",))
    if not has_c and not any(FILE.fullmatch(f[0]) and f[0].endswith(COMPILED) for f in linking):
        for flag in compiling:
            if flag[0] not in ("-pthread", f"-{request.settings['opt']}"):
                why = "it is for a C compiler, and this program is IR already. Remove it"
                raise refusal("flags", flag, why)
    return Flags(tuple(in_language(compiling, cxx=False)), tuple(linking))


def links(flag: Flag) -> bool:
    is_built = FILE.fullmatch(flag[0]) and re.search(r"\.(?:o|a|lds?|so[\d.]*)$", flag[0])
    return bool(is_built or _FOR_THE_LINKER.fullmatch(" ".join(flag)))


def _one_level(flags: list[Flag], request: BuildRequest) -> list[Flag]:
    """Without the `-O` flags that a later one overrides, or -O2, which clang is given anyway."""
    levels = [flag for flag in flags if LEVEL.fullmatch(flag[0])]
    others = [flag for flag in flags if flag not in levels]
    if not levels or levels[-1] == ("-O2",):
        return others
    (last,), opt = levels[-1], request.settings["opt"]
    level = {"-O": "O1", "-Og": "O1", "-Ofast": "O3"}.get(last, last[1:])
    # In one module, those for size are only attributes of functions.
    overrides = opt in SIZE_LEVELS or (request.per_file and opt != "O2")
    if level != opt and (level not in SIZE_LEVELS or overrides):
        instead = "Write -ffast-math in its place" if last == "-Ofast" else "Remove it"
        why = f"the `opt` axis chooses the level, and it is {opt}. {instead}, and set `opt`"
        raise refusal("flags", (last,), why)
    return [(last,), *others]


def _check_compile(
    key: str, flag: Flag, is_source: Callable[[Path], bool], *, in_clang: bool
) -> None:
    if flag[0][:1] != "-" and is_source(Path(flag[0])):
        raise refusal(key, flag, "name this file under `sources` or `libraries`")
    if not in_clang and _FOR_LLVM.fullmatch(" ".join(flag)):
        raise refusal(key, flag, OUTSIDE_CLANG)
    for pattern, why in _NOT_FOR_COMPILING.items():
        if re.fullmatch(pattern, " ".join(flag)):
            raise refusal(key, flag, why)


def _checked_link(key: str, flag: Flag) -> Flag:
    for pattern, why in _NOT_FOR_LINKING.items():
        if any(re.fullmatch(pattern, word) for word in (flag[0], *linker_words(flag))):
            raise refusal(key, flag, why)
    return flag


def _checked_library(flag: Flag, is_source: Callable[[Path], bool]) -> Flag:
    word = flag[0]
    if word[:1] != "-" and is_source(Path(word)) and not word.endswith(COMPILED):
        raise refusal("libraries", flag, "only C and assembly are compiled there. Name an object")
    if word[:1] == "-" and not (links(flag) or _ALSO_FOR_THE_LINKER.fullmatch(word)):
        why = "it is not a flag for linking. Put it under `flags`, or after -Wl, if it is ld's own"
        raise refusal("libraries", flag, why)
    return _checked_link("libraries", flag)


def read(key: str, typed: Iterable[str], home: Path) -> list[Flag]:
    configured: list[str] = []  # clang puts these first
    flags: list[Flag] = []
    for flag in _grouped(key, _expanded(typed, home)):
        option, _, value = "=".join(flag).partition("=")
        if option == "--config":
            configured += _configuration(home / value)
        elif flag[0].startswith("-Wl,") and ",@" in flag[0]:
            flags += [("-Xlinker", word) for word in _expanded(linker_words(flag), home)]
        else:
            flags.append(flag)
    return [*read(key, configured, home), *flags] if configured else flags


def _grouped(key: str, typed: Iterable[str]) -> Iterator[Flag]:
    rest = filter(None, typed)
    for word in rest:
        if not _TAKES_A_WORD.fullmatch(word):
            yield (word,)
        elif (value := next(rest, None)) is None:
            raise refusal(key, (word,), "a value must follow it")
        else:
            yield (word + value,) if word in ("-L", "-l") else (word, value)


def _expanded(typed: Iterable[str], home: Path, within: tuple[Path, ...] = ()) -> Iterator[str]:
    for word in typed:
        if word.startswith("@"):
            file = home / word[1:]
            yield from _expanded(_words_in(file, within), home, (*within, file.resolve()))
        else:
            yield word


def _configuration(file: Path, within: tuple[Path, ...] = ()) -> Iterator[str]:
    """Clang's: a response file with comments, which names others from its own folder."""
    rest = iter(_words_in(file, within, comments=True))
    for word in rest:
        word = word.removeprefix("$").replace("<CFGDIR>", str(file.parent))
        if other := re.fullmatch(r"@(.+)|--config(?:=(.+))?", word):
            name = other[1] or other[2] or next(rest, "")
            yield from _configuration(file.parent / name, (*within, file.resolve()))
        else:
            yield word


def _words_in(file: Path, within: tuple[Path, ...], *, comments: bool = False) -> list[str]:
    if file.resolve() in within:
        raise PasslabError(f"{file}: this response file includes itself")
    reads.content(file)
    text = read_text(file)
    if comments:
        text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    try:
        return shlex.split(text.replace("\\\n", ""))
    except ValueError as error:
        raise PasslabError(f"{file}: {error}") from None
