"""Users' own passes and policies: running them, and telling when they have been edited.

None of their code runs in this process, and nothing that a pass prints is used unverified.
"""

import ast
import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from passlab.build.request import Policy, UserPass, function_file
from passlab.build.stamps import by_stamp, content_digest
from passlab.errors import PasslabError
from passlab.files import read_text
from passlab.llvm import inputs, tools
from passlab.llvm.backend import Backend, Install
from passlab.llvm.patterns import glob_predicate
from passlab.llvm.tools import Task, Usage

POLICY_TIME_LIMIT_S = 600.0

_CHILD = [sys.executable, "-P", str(Path(__file__).with_name("user_child.py"))]


def preserved_by(policy: Policy, names: Sequence[str], task: Task) -> set[str]:
    """Those of `names` that any rule of `policy` accepts."""
    listed = _symbol_list(policy.file) if policy.file else []
    preserved = set(filter(glob_predicate([*policy.preserve, *listed]), names))
    for pattern in policy.regex:
        preserved.update(filter(re.compile(pattern).fullmatch, names))
    if policy.python:
        question = inputs.stash(json.dumps(names), "symbols.json")
        with TemporaryDirectory(prefix="passlab-") as folder:
            answer = Path(folder, "preserved.json")
            argv = [*_CHILD, "policy", policy.python, str(question), str(answer)]
            _run(argv, answer, task, policy.python, POLICY_TIME_LIMIT_S)
            preserved.update(json.loads(read_text(answer)))
    return preserved


def _symbol_list(file: Path) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in read_text(file).split("\n"))
    return [line.removeprefix("@") for line in lines if line]


def run_pass(own: UserPass, source: Path, output: Path, backend: Backend, task: Task) -> Usage:
    """Run a pass, which leaves text or bitcode in `output`."""
    limit = own.time_limit_s
    if own.plugin and own.pipeline:
        install = require_install(backend)
        return install.run_plugin(source, output, own.plugin.absolute(), own.pipeline, task, limit)
    if own.python:
        argv = [*_CHILD, "pass", own.python, str(source), str(output)]
    else:
        argv = _redirected(own.command, source, output)
    return _run(argv, output, task, own.python or own.command[0], limit, own.folder)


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


def identity(own: Policy | UserPass) -> object:
    """A JSON value that changes when a policy or pass is edited, but not when it is moved."""
    files = own.files()
    if own.python:
        files += _local_imports(function_file(own.python))
    rules = own.model_dump(mode="json", include={"preserve", "regex", "pipeline", "command"})
    if isinstance(own, UserPass) and own.command:
        files += _command_files(own)
        rules["folder"] = str(own.folder.absolute())  # it may read files that it does not name
    function = own.python and own.python.rpartition(":")[2]
    return [rules, function, [content_digest(file) for file in files]]


def _command_files(own: UserPass) -> list[Path]:
    program = own.command[0]
    found = own.folder / program if os.sep in program else shutil.which(program)
    if not found or not Path(found).is_file():
        raise PasslabError(f"the command of a pass was not found: {found or program}")
    named = [own.folder / part for word in own.command[1:] for part in word.split("=")]
    files = [Path(found), *filter(os.path.isfile, named)]
    return files + [m for file in files if file.suffix == ".py" for m in _local_imports(file)]


def _local_imports(script: Path) -> list[Path]:
    """The modules and packages beside `script` that it imports, directly or not."""
    found = [script]
    for file in found:
        for name in _imported_names(file):
            beside = [script.parent / f"{name}.py", *sorted((script.parent / name).rglob("*.py"))]
            found += [path for path in beside if path.is_file() and path not in found]
    return found[1:]


@by_stamp
def _imported_names(file: Path) -> list[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return []  # running the file will say what is wrong with it
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names.append(node.module)
    return sorted({name.partition(".")[0] for name in names})
