"""Users' own passes and policies: running them, and telling when they have been edited.

None of their code runs in this process, and nothing that a pass prints is used unverified.
"""

import glob
import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from passlab.compiler.llvm import inputs, tools
from passlab.compiler.llvm.backend import Backend, Install
from passlab.compiler.llvm.patterns import glob_predicate
from passlab.compiler.llvm.tools import Task, Usage
from passlab.model.request import Policy, UserPass
from passlab.support.cache import code, reads
from passlab.support.cache.reads import Read
from passlab.support.errors import PasslabError
from passlab.support.files import read_text

POLICY_TIME_LIMIT_S = 600.0

_CHILD = [sys.executable, "-P", str(Path(__file__).parent / "scripts" / "user_function.py")]


def preserved_by(policy: Policy, names: Sequence[str], task: Task) -> tuple[set[str], list[Read]]:
    """Those of `names` that any rule of `policy` accepts, and what its function read."""
    read: list[Read] = []
    listed = _symbol_list(policy.file) if policy.file else []
    preserved = set(filter(glob_predicate([*policy.preserve, *listed]), names))
    for pattern in policy.regex:
        preserved.update(filter(re.compile(pattern).fullmatch, names))
    if policy.python:
        question = inputs.stash(json.dumps(names), "symbols.json")
        with TemporaryDirectory(prefix="passlab-") as folder:
            answer = Path(folder, "preserved.json")
            _, read = _call("policy", policy.python, question, answer, task, POLICY_TIME_LIMIT_S)
            preserved.update(json.loads(read_text(answer)))
    return preserved, read


def _symbol_list(file: Path) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in read_text(file).split("\n"))
    return [line.removeprefix("@") for line in lines if line]


def run_pass(
    own: UserPass, source: Path, output: Path, backend: Backend, task: Task
) -> tuple[Usage, list[Read]]:
    """Run a pass, which leaves text or bitcode in `output`. Also gives what its function read."""
    limit = own.time_limit_s
    if own.plugin and own.pipeline:
        install = require_install(backend)
        plugin = own.plugin.absolute()
        return install.run_plugin(source, output, plugin, own.pipeline, task, limit), []
    if own.python:
        return _call("pass", own.python, source, output, task, limit, own.folder)
    argv = _redirected(own.command, source, output)
    return _run(argv, output, task, own.command[0], limit, own.folder), []


def _call(
    kind: str,
    function: str,
    source: Path,
    output: Path,
    task: Task,
    limit: float,
    cwd: Path | None = None,
) -> tuple[Usage, list[Read]]:
    argv = [*_CHILD, kind, function, str(source), str(output)]
    usage = _run(argv, output, task, function, limit, cwd)
    report = Path(f"{output}.reads")
    opened, missed = json.loads(read_text(report))
    report.unlink()
    absent = (reads.listing(path.parent, glob.escape(path.name)) for path in map(Path, missed))
    return usage, [*map(reads.file, opened), *absent]


def require_install(backend: Backend) -> Install:
    if not isinstance(backend, Install):
        raise PasslabError(
            "llvmlite cannot load a pass plugin: set `llvm` to the major version, or the path, "
            "of the LLVM that the plugin was built against"
        )
    return backend


def _redirected(command: Sequence[str], source: Path, output: Path) -> list[str]:
    """The command with its files filled in; where it names none, a standard stream stands in."""
    words = [w.replace("{input}", str(source)).replace("{output}", str(output)) for w in command]
    streams = {"{input}": ' <"$i"', "{output}": ' >"$o"'}
    unnamed = "".join(s for mark, s in streams.items() if not any(mark in w for w in command))
    if not unnamed:
        return words
    script = f'i=$1 o=$2; shift 2; exec "$@"{unnamed}'
    return ["sh", "-c", script, "sh", str(source), str(output), *words]


def _run(
    argv: list[str], output: Path, task: Task, name: str, limit: float, cwd: Path | None = None
) -> Usage:
    tool = Path(name).name
    usage = tools.run(tool, argv, task, [output], cwd=cwd, timeout=limit)
    if not output.exists():
        raise PasslabError(f"{task}: {tool} ended without writing its output")
    return usage


def content(own: Policy | UserPass) -> object:
    """A JSON value that changes when a policy or pass is edited, as far as can be told before it
    runs."""
    files = own.files()
    rules = own.model_dump(mode="json", include={"preserve", "regex", "pipeline", "command"})
    if isinstance(own, UserPass) and own.command:
        files += _command_files(own)
    function = own.python and own.python.rpartition(":")[2]
    return [rules, function, [reads.content(file) for file in files]]


def identity(own: Policy | UserPass) -> object:
    """Code may read files that it does not name, so where it lies is part of what it is."""
    if not (own.python or (isinstance(own, UserPass) and own.command)):
        return content(own)
    place = own.folder.absolute() if isinstance(own, UserPass) else Path.cwd()
    search = [reads.state(reads.variable(name)) for name in ("PYTHONPATH", "LD_LIBRARY_PATH")]
    return [content(own), own.python, str(place), search]


def _command_files(own: UserPass) -> list[Path]:
    program = own.command[0]
    found = own.folder / program if os.sep in program else shutil.which(program)
    if not found or not Path(found).is_file():
        raise PasslabError(f"the command of a pass was not found: {found or program}")
    named = [own.folder / part for word in own.command[1:] for part in word.split("=")]
    files = [Path(found), *filter(os.path.isfile, named)]
    scripts = [file for file in files if file.suffix == ".py"]
    return files + [m for file in scripts for m in sorted(code.imported_files([file], file.parent))]
