"""The LLVMs that do the work: llvmlite, or the tools of an install.

LLVM never runs in this process, so whatever it does with bad input comes back as a `ToolError`.
A back end's pointer mode is fixed when it is made. Making one fetches nothing.
"""

import functools
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import llvmlite

from passlab.compiler import target
from passlab.compiler.llvm import tools
from passlab.compiler.llvm.tools import Task, Usage
from passlab.support import toolchains
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError
from passlab.support.process import TIME_LIMIT_S, run_tool

SIZE_LEVELS = ("Os", "Oz")
LEVELS = ("O0", "O1", "O2", "O3", *SIZE_LEVELS)
OLDEST = 15
TYPED_POINTERS = 15  # the one version with both modes
LLVMLITE = 22

_CHILD = Path(__file__).parent / "scripts" / "llvmlite_tool.py"
_TOOLS = ("opt", "llc", "llvm-link")
_PRINTED_FRAME = re.compile(r"(\d+) stack bytes in function '(.*)'$", re.MULTILINE)
_RECORDED_FRAME = re.compile(r"^Function: +(.*)\nArgs:\n +- NumStackBytes: +'(\d+)'", re.MULTILINE)
_PLAIN_SCALAR = re.compile(r"[\w.$]+")


@dataclass(frozen=True)
class Backend(ABC):
    typed: bool

    @property
    @abstractmethod
    def major(self) -> int: ...

    @property
    @abstractmethod
    def identity(self) -> object:
        """A JSON value for this LLVM's exact build and pointer mode. It may have to be fetched."""

    @property
    @abstractmethod
    def install(self) -> "Install":
        """This LLVM as tools. llvmlite leaves to those of its release what it has no way to ask."""

    @abstractmethod
    def verify(self, source: Path, task: Task) -> None: ...

    @abstractmethod
    def reprint(self, source: Path, output: Path, task: Task) -> None:
        """Verify text or bitcode, and write it as this LLVM prints it in this pointer mode."""

    @abstractmethod
    def link(self, sources: Sequence[Path], output: Path, task: Task) -> None: ...

    @abstractmethod
    def optimise(self, source: Path, output: Path, pipeline: str, task: Task, *more: str) -> Usage:
        """Run one of `LEVELS`, or a pipeline in `opt`'s syntax, with `more` of LLVM's options."""

    @abstractmethod
    def codegen(
        self, source: Path, output: Path, task: Task, *, pic: bool = False
    ) -> tuple[Usage, dict[str, int]]:
        """Write an object file. The mapping gives each function's stack bytes."""

    def check_pipeline(self, pipeline: str) -> None:
        """Refuse a value of `opt` that this back end cannot run."""
        return None

    def clang(self) -> Path | str:
        """The C compiler whose IR this LLVM reads: a path, or the name of a toolchain."""
        return f"clang{min(self.major, LLVMLITE)}"

    @property
    def is_in_clang(self) -> bool:
        """Whether that compiler optimises and generates code as this LLVM does."""
        return self.major <= LLVMLITE


@dataclass(frozen=True)
class Llvmlite(Backend):
    @property
    def major(self) -> int:
        return LLVMLITE

    @property
    def identity(self) -> object:
        return f"llvmlite {llvmlite.__version__}"

    @property
    def install(self) -> "Install":
        return Install(self.typed, LLVMLITE)

    def verify(self, source: Path, task: Task) -> None:
        self._run(task, "verify", source)

    def reprint(self, source: Path, output: Path, task: Task) -> None:
        self.link([source], output, task)

    def link(self, sources: Sequence[Path], output: Path, task: Task) -> None:
        self._run(task, "link", *sources, output=output)
        _drop_module_id(output)

    def optimise(self, source: Path, output: Path, pipeline: str, task: Task, *more: str) -> Usage:
        self.check_pipeline(pipeline)
        if pipeline in SIZE_LEVELS:
            return self.install.optimise(source, output, pipeline, task, *more)
        usage = self._run(task, "optimise", source, pipeline, *more, output=output)
        _drop_module_id(output)
        return usage

    def codegen(
        self, source: Path, output: Path, task: Task, *, pic: bool = False
    ) -> tuple[Usage, dict[str, int]]:
        words = (source, target.TRIPLE, "pic" if pic else "static")
        try:
            usage = self._run(task, "codegen", *words, "remarks", output=output)
        except ToolError as error:
            if not error.transient:  # fail again, with no remarks to bury LLVM's words
                self._run(task, "codegen", *words, output=output)
            raise
        return usage, {name: int(size) for size, name in _PRINTED_FRAME.findall(usage.log)}

    def check_pipeline(self, pipeline: str) -> None:
        if pipeline not in LEVELS:
            raise PasslabError(
                f"llvmlite cannot run the pass pipeline '{pipeline}': set `opt` to one of "
                f"{', '.join(LEVELS)}, or `llvm` to {LLVMLITE} or the path of an LLVM"
            )

    def _run(
        self, task: Task, action: str, *words: str | Path, output: Path | None = None
    ) -> Usage:
        outputs = [output] if output else []
        argv = [sys.executable, "-P", _CHILD, action, *outputs, *words]
        return tools.run("llvmlite", argv, task, outputs)


@dataclass(frozen=True)
class Install(Backend):
    """`place` is a major version to fetch, or the folder that holds the tools."""

    place: int | Path

    @property
    def toolchain(self) -> str | None:
        return f"llvm{self.place}" if isinstance(self.place, int) else None

    def tool(self, name: str) -> Path:
        if isinstance(self.place, Path):
            return self.place / name
        return toolchains.prefix(f"llvm{self.place}") / "bin" / name

    @property
    def major(self) -> int:
        if isinstance(self.place, int):
            return self.place
        return _version(self.tool("opt"), str(_ages(self.place)))

    @property
    def identity(self) -> object:
        if isinstance(self.place, Path):
            return [self.typed, _ages(self.place)]
        return [self.typed, toolchains.identity(f"llvm{self.place}")]

    def clang(self) -> Path | str:
        if isinstance(self.place, Path) and self.tool("clang").exists():
            return self.tool("clang")
        return super().clang()

    @property
    def is_in_clang(self) -> bool:
        return super().is_in_clang if self.toolchain else isinstance(self.clang(), Path)

    @property
    def install(self) -> "Install":
        return self

    def verify(self, source: Path, task: Task) -> None:
        self._run(task, "opt", "-disable-output", source)

    def reprint(self, source: Path, output: Path, task: Task) -> None:
        self._write_ir(task, "opt", output, source)

    def link(self, sources: Sequence[Path], output: Path, task: Task) -> None:
        self._write_ir(task, "llvm-link", output, *sources)

    def optimise(self, source: Path, output: Path, pipeline: str, task: Task, *more: str) -> Usage:
        passes = f"default<{pipeline}>" if pipeline in LEVELS else pipeline
        return self._write_ir(task, "opt", output, f"-passes={passes}", *more, source)

    def run_plugin(
        self, source: Path, output: Path, plugin: Path, pipeline: str, task: Task, timeout: float
    ) -> Usage:
        words = (f"-load-pass-plugin={plugin}", f"-passes={pipeline}", source)
        return self._write_ir(task, "opt", output, *words, timeout=timeout)

    def codegen(
        self, source: Path, output: Path, task: Task, *more: str, pic: bool = False
    ) -> tuple[Usage, dict[str, int]]:
        remarks = output.with_name("remarks.yaml")
        options = [
            *(more or ["-O2"]),
            "-filetype=obj",
            f"-relocation-model={'pic' if pic else 'static'}",
            "-pass-remarks-filter=prolog-?epilog",
            f"-pass-remarks-output={remarks}",
        ]
        usage = self._run(task, "llc", *options, source, "-o", output, outputs=[output, remarks])
        frames = _RECORDED_FRAME.findall(remarks.read_text(encoding="utf-8", errors="replace"))
        remarks.unlink()
        return usage, {_scalar(name): int(size) for name, size in frames}

    def _write_ir(
        self, task: Task, tool: str, output: Path, *words: str | Path, timeout: float = TIME_LIMIT_S
    ) -> Usage:
        usage = self._run(task, tool, "-S", *words, "-o", output, outputs=[output], timeout=timeout)
        _drop_module_id(output)
        return usage

    def _run(
        self,
        task: Task,
        tool: str,
        *words: str | Path,
        outputs: Sequence[Path] = (),
        timeout: float = TIME_LIMIT_S,
    ) -> Usage:
        # Left to itself, LLVM 15 takes the mode from the first pointer that it reads.
        mode = [f"-opaque-pointers={int(not self.typed)}"] if self.major == TYPED_POINTERS else []
        return tools.run(tool, [self.tool(tool), *mode, *words], task, outputs, timeout=timeout)


def select(settings: Mapping[str, str]) -> Backend:
    """The back end that the `llvm` and `pointers` settings name."""
    choice, typed = settings["llvm"], settings["pointers"] == "typed"
    backend: Backend
    if choice == "llvmlite":
        backend = Llvmlite(typed)
    else:
        backend = Install(typed, int(choice) if choice.isdecimal() else _tool_folder(choice))
    if backend.major < OLDEST:
        raise PasslabError(f"llvm: {choice} is LLVM {backend.major}; use {OLDEST} or later")
    if typed and backend.major != TYPED_POINTERS:
        raise PasslabError(
            f"llvm: {choice} is LLVM {backend.major}, which has no typed pointers: "
            f"set `llvm` to {TYPED_POINTERS} (--set llvm={TYPED_POINTERS}), or `pointers` to opaque"
        )
    return backend


def _tool_folder(choice: str) -> Path:
    given = Path(choice).expanduser().absolute()
    folder = given / "bin" if (given / "bin").is_dir() else given
    if missing := [name for name in _TOOLS if not (folder / name).is_file()]:
        raise PasslabError(
            f"llvm: {choice} is not an LLVM build or install: it has no "
            + ", ".join(f"bin/{name}" for name in missing)
        )
    return folder


def _ages(tools: Path) -> list[str]:
    """The size and age of an install's tools, and of the libraries that a shared build keeps."""
    patterns = (re.sub("^bin/", "", re.sub("^lib/", "../lib/", p)) for p in toolchains.LLVM_FILES)
    return [reads.state(reads.ages(tools, pattern)) for pattern in patterns]


@functools.cache
def _version(opt: Path, ages: str) -> int:
    banner = run_tool([opt, "--version"], stage="llvm", subject=opt.parent, timeout=60).stdout
    if match := re.search(r"LLVM version (\d+)", banner):
        return int(match[1])
    raise PasslabError(f"llvm: `{opt} --version` names no LLVM version")


def _drop_module_id(file: Path) -> None:
    """Equal modules must be equal text, and this comment holds the path of the input."""
    data = file.read_bytes()
    if data.startswith(b"; ModuleID"):
        file.write_bytes(data.partition(b"\n")[2])


def _scalar(text: str) -> str:
    if _PLAIN_SCALAR.fullmatch(text):
        return text
    import yaml

    return str(yaml.load(text, yaml.BaseLoader))
