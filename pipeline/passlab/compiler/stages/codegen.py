"""Runs LLVM's code generator."""

from pathlib import Path

from passlab.compiler.facts import Facts, FunctionRow
from passlab.compiler.ir.heads import add_clause
from passlab.compiler.llvm import inputs
from passlab.compiler.stages.compilation import OBJECT, Compilation
from passlab.support.errors import PasslabError


def key(build: Compilation) -> object:
    return [build.backend.identity, build.facts["frontend"].pic]


def run(build: Compilation, out: Path) -> Facts:
    task = build.task("codegen")
    module = inputs.parse(build.text(), task)
    functions = [f for f in module.definitions if f.linkage != "available_externally"]
    sections = []  # one for each function, so that the linker can put them in any order
    for number, function in enumerate(functions):
        if function.section is None:
            sections.append(f".text.{number}")
            add_clause(function, "section", sections[-1])
    source = inputs.stash(str(module), "module.ll")
    pic = build.facts["frontend"].pic
    usage, frames = build.backend.codegen(source, out / OBJECT, task, pic=pic)
    stack_bytes = {f.name: frames.get(f.name, frames.get(f.name.lstrip("\x01"))) for f in functions}
    for name, size in stack_bytes.items():
        # Its remarks cannot name a function that has only a number, or a name that is not text.
        if size is None and name.isprintable() and not name.isdecimal():
            raise PasslabError(f"{task}: LLVM did not report the frame size of {name}")
    metrics = {"codegen_s": usage.cpu_s, "codegen_rss_bytes": usage.rss_bytes}
    rows: dict[str, FunctionRow] = {name: {"stack_bytes": n} for name, n in stack_bytes.items()}
    return Facts(metrics, rows, sections=sections)
