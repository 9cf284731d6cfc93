"""Running a C compiler or a linker so that it tells what it read.

Its dependency file names the files. A trace adds what those leave out: the places where a new file
would be found first, the files that flags name, and the variables that the tool obeys.
"""

import functools
import glob
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

from passlab.compiler.llvm.tools import Task, shown
from passlab.model.request import BuildRequest
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.cache.reads import Read
from passlab.support.errors import PasslabError, ToolError
from passlab.support.process import run_tool

INCLUDE_RUNTIME = f"-I{Path(__file__).parents[1] / 'runtime'}"  # for passlab.h

_DRIVER_VARIABLES = "COMPILER_PATH GCC_EXEC_PREFIX CCC_OVERRIDE_OPTIONS CLANG_NO_DEFAULT_CONFIG"
_COMPILER_VARIABLES = (
    "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH SOURCE_DATE_EPOCH RC_DEBUG_OPTIONS RC_DEBUG_PREFIX_MAP"
)
_LINKER_VARIABLES = "LIBRARY_PATH LD_RUN_PATH LDEMULATION GNUTARGET"

_MAKE_WORD = re.compile(r"(?:\\[ \t]|[^ \t\n])+")
_CONFIGURATION = re.compile(r"^(?:Configuration file:|Reading specs from) (.+)", re.MULTILINE)
_CLANG_FOLDER = re.compile(r"^InstalledDir: (.+)", re.MULTILINE)
_SEARCH_LIST = re.compile(r'^#include "\.\.\." search starts.*?^End of search list', re.M | re.S)
_MISSING_FOLDER = re.compile(r'^ignoring nonexistent directory "(.*)"$', re.MULTILINE)
_ASKED_FOR = re.compile(rb'__has_(?:include|include_next|embed)\s*\(\s*(?:[<"]([^>"\n]+))?')
_ANY_HEADER = ("*.h", "*/*.h", "*/*/*.h")
_ASSEMBLER_READS = re.compile(rb"\.inc(?:bin|lude)\b", re.IGNORECASE)
_NOT_FOUND = re.compile(r"^attempt to open (.+) failed$", re.MULTILINE)
_OPENED = re.compile(
    r"^(?:attempt to open (?=.+ succeeded$)|opened script file |found \S+ at )"
    r"(.+?)(?: succeeded)?$",
    re.MULTILINE,
)
_THIN_ARCHIVE = b"!<thin>\n"


@dataclass
class Trace:
    """Paths are as the tool spelt them in `cwd`. A search is a folder and a glob."""

    cwd: Path
    files: set[Path] = field(default_factory=set)
    searches: set[tuple[Path, str]] = field(default_factory=set)
    others: list[Read] = field(default_factory=list)
    log: str = ""  # what a compiler printed

    def reads(self, but: Path | None = None) -> list[Read]:
        """All of it, `but` what lies in a folder that the caller's key covers."""

        def counts(path: Path) -> bool:
            return but is None or not (self.cwd / path).is_relative_to(but)

        return [
            *(reads.file(self.cwd / file) for file in self.files if counts(file)),
            *(reads.listing(self.cwd / at, names) for at, names in self.searches if counts(at)),
            *self.others,
        ]


def driver(command: Sequence[str], log: str, cwd: Path) -> Trace:
    """What a compiler's driver read, given what it printed under `-v` or `-###`."""
    files = {*map(Path, _CONFIGURATION.findall(log)), *_named_files(command[1:], cwd)}
    searches = {(Path(folder), "*.cfg") for folder in _CLANG_FOLDER.findall(log)}
    trace = Trace(cwd, {file for file in files if (cwd / file).is_file()}, searches)
    trace.others += map(reads.variable, _DRIVER_VARIABLES.split())
    if native := [word for word in command if re.fullmatch(r"-m\w+=native", word)]:
        trace.others.append(reads.compiler(shlex.join([command[0], *native])))
    return trace


def compile(command: Sequence[str], source: str, output: Path, task: Task, cwd: Path) -> Trace:
    """Run `command`, which has `-c` or `-S`, on one file of C, C++ or assembly."""
    plain = [*command, f"./{source}" if source[0] in "-@" else source]
    with TemporaryDirectory(prefix="passlab-") as scratch:
        included, assembled = Path(scratch, "compiler.d"), Path(scratch, "assembler.d")
        reporting = ["-v"] + ["-MD", "-MT", "x", "-MF", str(included)] * (source[-2:] != ".s")
        assembler = ["-pipe", "-Xassembler", "--MD", "-Xassembler", str(assembled)]
        assembles = "-c" in command
        gnu = assembles and not _is_clang(command, task, cwd)
        log = _reported(plain, reporting + assembler * gnu, output, task, cwd).stderr
        files = {Path(source), *_prerequisites(included)}
        texts = [_bytes(cwd / file, task) for file in files]
        if assembles and not gnu and any(map(_ASSEMBLER_READS.search, texts)):
            # Clang's own assembler does not say what it reads.
            _reported(plain, ["-fno-integrated-as", *assembler], Path(scratch, "0.o"), task, cwd)
        # The assembler also lists the name in each `.file`, which it does not open.
        files.update(file for file in _prerequisites(assembled) if (cwd / file).is_file())
    folders = {Path(), *_search_folders(command, log), *(file.parent for file in files)}
    patterns = {"*.h", *_shadows(files - {Path(source)}, folders), *_asked_for(texts)}
    trace = driver(command, log, cwd)
    trace.files, trace.log = trace.files | files, log
    trace.searches.update((folder, pattern) for folder in folders for pattern in patterns)
    trace.others += map(reads.variable, _COMPILER_VARIABLES.split())
    return trace


def object_file(command: list[str], tool: object, source: Path, request: BuildRequest) -> Path:
    """The cached object of a file under `libraries`. `tool` tells the compiler from any other."""
    command = [*command, INCLUDE_RUNTIME, "-c"]
    name, home, task = request.relative(source), request.home, Task("executable", shown(source))

    def produce(out: Path) -> list[Read]:
        return compile(command, name, out / "0.o", task, home).reads()

    key = [command, name, str(home), reads.content(source), tool, cache.code_digest(__name__)]
    return cache.traced("library", key, produce) / "0.o"


def link(words: Sequence[str], output: Path, task: Task, cwd: Path) -> Trace:
    """Link with the system's `cc`."""
    command = ["cc", *words]
    with TemporaryDirectory(prefix="passlab-") as scratch:
        listed = Path(scratch, "linker.d")
        reporting = ["-v", "-Wl,--verbose"]
        if "--dependency-file" in _run(["cc", "-Wl,--help"], task, cwd).stdout:  # since ld 2.35
            reporting += ["-Xlinker", f"--dependency-file={listed}"]
        done = _reported(command, reporting, output, task, cwd, at=1)
        # GNU ld escapes nothing there, and gives each name a rule of its own.
        rules = os.fsdecode(listed.read_bytes()).split("\n\n")[1:] if listed.exists() else []
    names = [*(rule.strip("\n").removesuffix(":") for rule in rules), *_OPENED.findall(done.stdout)]
    trace = driver(command, done.stderr, cwd)
    trace.files.update(Path(name) for name in names if (cwd / name).is_file())
    trace.files.update([member for file in trace.files for member in _members(file, task, cwd)])
    missed = set(map(Path, _NOT_FOUND.findall(done.stdout)))
    # The driver keeps a folder from the linker until it exists.
    folders = filter(None, os.environ.get("LIBRARY_PATH", "").split(os.pathsep))
    wanted = {file.name for file in (*missed, *trace.files)}
    missed.update(Path(folder, name) for folder in folders for name in wanted)
    trace.searches.update((file.parent, glob.escape(file.name)) for file in missed)
    trace.others += map(reads.variable, _LINKER_VARIABLES.split())
    return trace


def _is_clang(command: Sequence[str], task: Task, cwd: Path) -> bool:
    is_named = Path(command[0]).name == "clang"  # which spares each file a start of the compiler
    return is_named or "clang" in _run([*command, "--version"], task, cwd).stdout


def _run(argv: Sequence[str | Path], task: Task, cwd: Path) -> CompletedProcess[str]:
    return run_tool(argv, stage=task.stage, subject=task.subject, cwd=cwd, env={"LC_ALL": "C"})


def _reported(
    plain: list[str], reporting: list[str], output: Path, task: Task, cwd: Path, at: int = -1
) -> CompletedProcess[str]:
    try:
        return _run([*plain[:at], *reporting, *plain[at:], "-o", output], task, cwd)
    except ToolError as error:
        if not error.transient:  # fail again, with no report to bury the tool's words
            _run([*plain, "-o", os.devnull], task, cwd)
        raise


def _bytes(file: Path, task: Task) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise PasslabError(
            f"{task}: the compiler says that it read {file}: {error.strerror}. "
            "It cannot report a path with a backslash or a line break in it"
        ) from None


def _prerequisites(rule: Path) -> list[Path]:
    """Those of the one rule in a file for `make`."""
    text = os.fsdecode(rule.read_bytes()) if rule.exists() else ""
    words = _MAKE_WORD.findall(text.replace("\\\n", " "))[1:]
    return [Path(re.sub(r"\\([ \t#])|\$(\$)", r"\1\2", word)) for word in words]


def _named_files(words: Sequence[str], cwd: Path) -> Iterator[Path]:
    """The files that stand in flags, as in `-specs=FILE`. No tool reports all of those."""
    for word in words:
        if not word.startswith(("-D", "-U")):
            for part in (word, word.partition("=")[2], *re.split("[,=@]", word)):
                if os.path.isfile(cwd / part):  # noqa: PTH113 (it takes a name of any length)
                    yield Path(part)


def _search_folders(command: Sequence[str], log: str) -> Iterator[Path]:
    lines = (line for found in _SEARCH_LIST.findall(log) for line in found.split("\n"))
    yield from (Path(line[1:]) for line in lines if line.startswith(" "))
    yield from map(Path, _MISSING_FOLDER.findall(log))
    # The assembler prints no list.
    yield from map(Path, re.findall(r"[\0,]-I[\0,]?([^\0,]+)", "\0".join(command)))


def _shadows(files: set[Path], folders: set[Path]) -> Iterator[str]:
    """Globs for each name under which one of `files` may have been asked for."""
    for file in files:
        yield from (pattern for folder, pattern in _ways_to(file) if folder in folders)


@functools.lru_cache(maxsize=1 << 14)  # a program's files have most of their headers in common
def _ways_to(file: Path) -> list[tuple[Path, str]]:
    return [(folder, _pattern(file.relative_to(folder))) for folder in file.parents]


def _asked_for(texts: Sequence[bytes]) -> Iterator[str]:
    """Globs for what `__has_include` did not find, of which no compiler says anything."""
    for name in {name for text in texts for name in _ASKED_FOR.findall(text)}:
        yield from [_pattern(Path(os.fsdecode(name)))] if name else _ANY_HEADER


def _pattern(name: Path) -> str:
    if name.suffix == ".h":  # one glob stands for many
        return str(Path(glob.escape(str(name.parent)), "*.h"))
    return glob.escape(str(name))


def _members(file: Path, task: Task, cwd: Path) -> list[Path]:
    """The objects that a thin archive only names."""
    with (cwd / file).open("rb") as stream:
        if stream.read(len(_THIN_ARCHIVE)) != _THIN_ARCHIVE:
            return []
    return list(map(Path, _run(["ar", "t", file], task, cwd).stdout.splitlines()))
