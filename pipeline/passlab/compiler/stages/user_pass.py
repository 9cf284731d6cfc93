"""Runs a user's own pass, and verifies what it made."""

from pathlib import Path

from passlab.compiler.facts import Facts
from passlab.compiler.llvm import inputs, user_code
from passlab.compiler.llvm.calls import check_calls
from passlab.compiler.llvm.tools import Task
from passlab.compiler.stages.compilation import IR, Compilation


def key(build: Compilation) -> object:
    assert build.user_pass is not None
    return [user_code.identity(build.user_pass), build.backend.identity]


def run(build: Compilation, out: Path) -> Facts:
    assert build.user_pass is not None
    name, sources = build.settings["pass"], build.task("pass").subject
    raw = out / "output.ll"
    task = Task("pass", f"{name}, on {sources}")
    usage, read = user_code.run_pass(build.user_pass, build.current, raw, build.backend, task)
    task = Task("pass", f"the output of {name}, on {sources}")
    lasting = inputs.stash(raw.read_bytes(), raw.name)
    text = inputs.with_our_target(inputs.reprinted(lasting, raw, build.backend, task))
    check_calls(inputs.parse(text, task), str(task))
    (out / IR).write_text(text, encoding="utf-8")
    return Facts({"pass_s": usage.cpu_s}, reads=read)
