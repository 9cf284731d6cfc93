"""Runs a user's own pass, and verifies what it made."""

from pathlib import Path

from passlab.compiler.llvm import inputs, user_code
from passlab.compiler.llvm.calls import check_calls
from passlab.compiler.llvm.tools import Task
from passlab.compiler.stages.compilation import IR, Facts, Job


def key(job: Job) -> object:
    assert job.user_pass is not None
    return [user_code.identity(job.user_pass), job.backend.identity]


def run(job: Job, out: Path) -> Facts:
    assert job.user_pass is not None
    name, sources = job.settings["pass"], job.task("pass").subject
    raw = out / "output.ll"
    task = Task("pass", f"{name}, on {sources}")
    usage, read = user_code.run_pass(job.user_pass, job.current, raw, job.backend, task)
    task = Task("pass", f"the output of {name}, on {sources}")
    lasting = inputs.stash(raw.read_bytes(), raw.name)
    text = inputs.with_our_target(inputs.reprinted(lasting, raw, job.backend, task))
    check_calls(inputs.parse(text, task), str(task))
    (out / IR).write_text(text, encoding="utf-8")
    return {"metrics": {"pass_s": usage.cpu_s}, "reads": read}
