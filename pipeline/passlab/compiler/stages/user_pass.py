"""Runs a user's own pass, and verifies what it made."""

from pathlib import Path

from passlab.compiler.facts import Facts
from passlab.compiler.llvm import inputs, user_code
from passlab.compiler.llvm.calls import check_calls
from passlab.compiler.llvm.tools import Task, Usage
from passlab.compiler.stages.compilation import IR, Compilation
from passlab.support.cache.reads import Read

_RAW = "output.ll"


def key(build: Compilation) -> object:
    assert build.user_pass is not None
    return [user_code.identity(build.user_pass), build.backend.identity]


def unverified(build: Compilation, out: Path) -> tuple[Usage, list[Read]]:
    """The user's part of the stage."""
    assert build.user_pass is not None
    task = Task("pass", f"{build.settings['pass']}, on {build.task('pass').subject}")
    return user_code.run_pass(build.user_pass, build.current, out / _RAW, build.backend, task)


def run(build: Compilation, out: Path) -> Facts:
    name, sources, raw = build.settings["pass"], build.task("pass").subject, out / _RAW
    usage, read = unverified(build, out)
    task = Task("pass", f"the output of {name}, on {sources}")
    lasting = inputs.stash(raw.read_bytes(), raw.name)
    text = inputs.with_our_target(inputs.reprinted(lasting, raw, build.backend, task))
    check_calls(inputs.parse(text, task), str(task))
    (out / IR).write_text(text, encoding="utf-8")
    return Facts({"pass_s": usage.cpu_s}, reads=read)
