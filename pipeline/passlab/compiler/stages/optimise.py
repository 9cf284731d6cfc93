"""Runs LLVM's optimiser."""

import re
from pathlib import Path

from passlab.compiler import ir
from passlab.compiler.facts import Facts
from passlab.compiler.ir import marks
from passlab.compiler.ir.heads import add_attribute
from passlab.compiler.llvm import commentary, inputs, optimiser
from passlab.compiler.llvm import internalize as linkage
from passlab.compiler.stages.compilation import COMMENTARY, IR, Compilation

_INSTRUCTION = re.compile(r"\n  [%a-z]")
_POINTER_CAST = re.compile(r" = (?:addrspacecast |inttoptr |ptrtoint |bitcast .*\*(?=,|\n))")
_DEAD_ARGUMENT_CRASH_FIXED = 17
_FOR_SIZE = {"Os": ("optsize",), "Oz": ("optsize", "minsize")}


def key(build: Compilation) -> object:
    return [optimiser.identity(build.request), build.request.pass_limit()]


def run(build: Compilation, out: Path) -> Facts:
    task, text, source = build.task("optimise"), build.text(), build.current
    metrics = {
        "ir_instructions": len(_INSTRUCTION.findall(text)),
        "ir_casts": len(_POINTER_CAST.findall(text)),
    }
    shielded: list[str] = []
    may_crash = build.backend.major < _DEAD_ARGUMENT_CRASH_FIXED and "musttail" in text
    for_size = _FOR_SIZE.get(build.settings["opt"], ())
    marking = build.request.marked and not marks.has_debug_info(text)
    if may_crash or for_size or marking:
        module = inputs.parse(text, task)
        shielded = _shield(module) if may_crash else []
        _favour_size(module, for_size)
        source = inputs.stash(marks.marked(module, text) if marking else str(module), IR)
    usage = optimiser.run(build.request, source, out / IR, task)
    if shielded:
        module = inputs.parse((out / IR).read_text(encoding="utf-8"), task)
        for name in module.symbols.keys() & shielded:
            linkage.make_internal(module.symbols[name])
        linkage.remove_dead(module)
        (out / IR).write_text(str(module), encoding="utf-8")
    (out / COMMENTARY).write_text(usage.log, encoding="utf-8")
    metrics["ir_instructions_optimised"] = len(_INSTRUCTION.findall((out / IR).read_text("utf-8")))
    cost = {"optimise_s": usage.cpu_s, "optimise_rss_bytes": usage.rss_bytes}
    return Facts({**metrics, **cost}, marks=marking, passes=commentary.pass_times(usage.log))


def _favour_size(module: ir.Module, attributes: tuple[str, ...]) -> None:
    """Most of what a level for size does follows from these, which only clang adds by itself."""
    for function in module.definitions if attributes else ():
        present = module.attributes(function.signature.attributes)
        for attribute in attributes if "optnone" not in present else ():
            if attribute not in present:
                add_attribute(function, attribute)


def _shield(module: ir.Module) -> list[str]:
    """Keep older LLVMs' dead-argument elimination off the functions that crash it.

    It narrows the aggregate result of a local function even when a `musttail` call ties that to
    another's. It leaves visible functions alone, so these are visible while the optimiser runs.
    """
    tied = set()
    for function in module.definitions:
        if "musttail call" in (function.body or "") and _returns_aggregate(function):
            tied.add(function.name)
            tied.update(i.callee for i in function.instructions() if i.tail == "musttail")
    local = [f for f in module.definitions if f.name in tied and f.linkage in linkage.LOCAL]
    for function in local:
        function.replace_keywords(linkage.LOCAL, "dso_local")
    return [function.name for function in local]


def _returns_aggregate(function: ir.Function) -> bool:
    return ir.parse_type(function.signature.result).kind in ("struct", "array", "named")
