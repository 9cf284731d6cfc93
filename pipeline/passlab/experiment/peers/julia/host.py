"""Finding a Julia and running scripts in it, always within limits of memory, file size and time.

With LLVM's dumps on, Julia also prints all that its own JIT compiles. That output is discarded.
"""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from passlab.support import cache, toolchains
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError
from passlab.support.files import read_text
from passlab.support.process import run_tool

DUMPS = "-print-before=LateLowerGCFrame -print-after=LateLowerGCFrame -print-module-scope"
OLDEST = (1, 12)

_DATA_KIB = 4 << 20
_FILE_BLOCKS = 1 << 19  # of 512 bytes
_TIME_LIMIT_S = 900
_LIMITED = f'ulimit -d {_DATA_KIB} && ulimit -f {_FILE_BLOCKS}; exec "$@" >/dev/null 2>&1'
_VERSION = re.compile(r"([0-9]+)\.([0-9]+)(?:\.[0-9]+)?")
_EXECUTABLES = ("", "bin/julia", "usr/bin/julia", "julia")


def toolchains_needed(julia: str) -> list[str]:
    """`julia` is a version, or the path of a build."""
    if not _VERSION.fullmatch(julia):
        return []
    _require_recent(julia, f"Julia {julia}")
    return ["julia" if julia == toolchains.JULIA_VERSION else f"julia{julia}"]


def describe(julia: str) -> str:
    """What tells this build from any other, which this fetches if need be."""
    if needed := toolchains_needed(julia):
        return toolchains.describe(needed[0])
    executable = _executable_in(Path(julia)).resolve()
    files = (f"*/{glob.escape(executable.name)}", *toolchains.JULIA_FILES)
    ages = [reads.state(reads.ages(executable.parents[1], one)) for one in files]
    return f"own install {cache.digest(ages)[:12]}"


def _executable_in(path: Path) -> Path:
    for candidate in (path.expanduser() / name for name in _EXECUTABLES):
        if candidate.is_file():
            return candidate.absolute()
    raise PasslabError(
        f"julia: '{path}' is neither a version such as {toolchains.JULIA_VERSION} "
        "nor the path of a Julia build"
    )


def _require_recent(version: str, name: str) -> None:
    match = _VERSION.match(version)
    if not match or (int(match[1]), int(match[2])) < OLDEST:
        raise PasslabError(
            f"{name} is refused: passlab reads the IR dialect of Julia "
            f"{OLDEST[0]}.{OLDEST[1]} and later"
        )


@dataclass(frozen=True)
class Julia:
    executable: Path
    version: str

    def __str__(self) -> str:
        return f"Julia {self.version} ({self.executable})"

    def run(
        self,
        script: Path,
        folder: Path,
        arguments: Sequence[str | Path] = (),
        *,
        llvm_options: str = "",
        cpu: str = "native",
    ) -> None:
        """Run `script FOLDER ARGUMENTS`. A script that fails says why in FOLDER/error."""
        julia = [str(self.executable), "--startup-file=no", "--threads=1", f"--cpu-target={cpu}"]
        try:
            run_tool(
                ["sh", "-c", _LIMITED, "sh", *julia, script, folder, *arguments],
                stage="julia",
                subject=script.name,
                env={"JULIA_LLVM_ARGS": llvm_options, "OPENBLAS_NUM_THREADS": "1"},
                timeout=_TIME_LIMIT_S,
            )
        except ToolError as failure:
            error = folder / "error"
            if error.exists():  # its own words need no command beside them
                failure.cause, failure.command = read_text(error), ""
            failure.cause = f"{self} failed: {failure.cause}"
            raise


def find(julia: str = toolchains.JULIA_VERSION) -> Julia:
    """The Julia with this version, fetched on first use, or at this path."""
    needed = toolchains_needed(julia)
    executable = _executable_in(toolchains.prefix(needed[0]) if needed else Path(julia))
    banner = run_tool([executable, "--version"], stage="julia", subject=julia, timeout=60).stdout
    if not banner.startswith("julia version "):
        raise PasslabError(f"julia: {executable} is not Julia")
    found = Julia(executable, banner.removeprefix("julia version ").strip())
    _require_recent(found.version, str(found))
    return found
