"""What the linker would take in, learnt from a link that has no program in it."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from passlab.compiler.cc import traced
from passlab.compiler.linker import linkable
from passlab.compiler.llvm.tools import Task
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.errors import ToolError
from passlab.support.process import run_tool

ANYWHERE = Path("/")

_LENIENT = "-Wl,--unresolved-symbols=ignore-all,--noinhibit-exec,--no-fatal-warnings"
_MUST_BE_DEFINED = re.compile(r"(?:undefined|required|unresolvable) symbol `([^']+)'")


def opened(flags: Sequence[str], home: Path, task: Task) -> list[Path]:
    """The paths are as the linker spelt them in `home`."""

    def produce(out: Path) -> list[reads.Read]:
        trace = _link(flags, out / "program", task, home)
        (out / "program").unlink(missing_ok=True)
        (out / "json").write_text(json.dumps(sorted(map(str, trace.files))))
        # That is where the linker looks for the libraries that a shared library needs.
        return [*trace.reads(), reads.variable("LD_LIBRARY_PATH")]

    key = [flags, str(home), reads.state(reads.compiler("cc")), cache.code_digest(__name__)]
    return list(map(Path, json.loads((cache.traced("probe", key, produce) / "json").read_text())))


def members(files: Sequence[Path], symbols: Sequence[str], task: Task) -> Path:
    """One object of `files`, with only those members of archives that `symbols` lead to."""

    def produce(out: Path) -> None:
        wanted = [f"-Wl,-u,{symbol}" for symbol in symbols]
        argv = ["cc", "-r", "-nostdlib", *wanted, *map(str, files), "-o", str(out / "members.o")]
        run_tool(argv, stage=task.stage, subject=str(task))

    key = [list(map(reads.content, files)), symbols, cache.code_digest(__name__)]
    return cache.cached("probe", key, produce) / "members.o"


def _link(flags: Sequence[str], output: Path, task: Task, home: Path) -> traced.Trace:
    """A flag or a script may insist on a symbol of the program's, which then gets a stand-in."""
    stand_ins: set[str] = set()
    while True:
        defined = [f"-Wl,--defsym={name}=0" for name in sorted(stand_ins)]
        line = linkable.line(["-Wl,--no-as-needed", *defined, *flags, _LENIENT])
        try:
            return traced.link(line, output, task, home)
        except ToolError as error:
            if stand_ins >= (wanted := set(_MUST_BE_DEFINED.findall(error.output))):
                raise
            stand_ins |= wanted
