"""The work of the stages from link to optimise. Each reads `job.current` and fills a folder."""

import re
from collections import Counter
from pathlib import Path

from passlab import ir
from passlab.build.job import IR, Facts, Job
from passlab.build.language import in_dialect
from passlab.llvm import inputs, user_code
from passlab.llvm import internalize as linkage
from passlab.llvm.calls import check_calls
from passlab.llvm.needed import needed_symbols
from passlab.llvm.tools import Task

_INSTRUCTION = re.compile(r"\n  [%a-z]")
_POINTER_CAST = re.compile(r" = (?:addrspacecast |inttoptr |ptrtoint |bitcast .*\*(?=,|\n))")
_DEAD_ARGUMENT_CRASH_FIXED = 17


def link_key(job: Job) -> object:
    return [job.backend.identity, job.language, sorted(job.libraries.undefined())]


def link(job: Job, out: Path) -> Facts:
    if job.language == "ocaml":
        from passlab.ocaml.emit import linking

        units = [module.read_text(encoding="utf-8") for module in job.modules]
        (out / IR).write_text(linking.link(units), encoding="utf-8")
        return {"dialect": True, "runtime": True}
    task = job.task("link")
    job.backend.link(_pinned(job), out / IR, task)
    text = (out / IR).read_text(encoding="utf-8")
    _check_calls(text, task)
    dialect = job.language == "ir" and in_dialect(text)
    return {"dialect": dialect, "runtime": dialect or "@passlab_" in text}


def _pinned(job: Job) -> list[Path]:
    """The modules, with each `linkonce` definition that is wanted outside its module made `weak`.

    Unlike the system's linker, LLVM's drops one unless an earlier module has asked for it.
    """
    texts = {file: file.read_text(encoding="utf-8") for file in job.modules}
    if not any("linkonce" in text for text in texts.values()):
        return job.modules
    modules = {file: inputs.parse(text, job.task("link")) for file, text in texts.items()}
    wanted = job.libraries.undefined()
    for file, module in modules.items():
        wanted |= needed_symbols(module, texts[file])
        wanted.update(name for name, symbol in module.symbols.items() if symbol.is_declaration)
    for module in modules.values():
        for symbol in map(module.symbols.__getitem__, module.symbols.keys() & wanted):
            if (old := symbol.linkage).startswith("linkonce"):
                symbol.replace_keywords(frozenset({old}), old.replace("linkonce", "weak"))
    return [inputs.stash(str(modules[file]), file.name) for file in job.modules]


def _check_calls(text: str, task: Task) -> None:
    check_calls(inputs.parse(text, task), str(task))


def outside_symbols(job: Job) -> list[str] | None:
    """The names that the runtime and the libraries use; None if they may use any."""
    if job.libraries.exports_everything:
        return None
    # Later stages call into the runtime, so a program's own version of any of it must stay too.
    runtime = job.runtime.undefined() | job.runtime.defined()
    # The collector walks the section of global roots, but needs none that the program does not.
    runtime.discard("__start_passlab_roots")
    return sorted(job.libraries.undefined() | runtime)


def internalize_key(job: Job) -> object:
    policy = job.policy
    return policy and [user_code.identity(policy), outside_symbols(job)]


def internalize(job: Job, out: Path) -> Facts:
    task, text = job.task("internalize"), job.text()
    module = inputs.parse(text, task)
    visible = linkage.visible_definitions(module)
    hidden: set[str] = set()
    if (policy := job.policy) and (outside := outside_symbols(job)) is not None:
        preserved = user_code.preserved_by(policy, visible, task)
        preserved |= needed_symbols(module, text, outside)
        hidden.update(linkage.internalize(module, preserved.__contains__))
    linkage.remove_dead(module)
    (out / IR).write_text(str(module), encoding="utf-8")
    fates = {
        name: "removed"
        if name not in module.symbols
        else "internalized"
        if name in hidden
        else "kept"
        for name in visible
    }
    count = Counter(fates.values())
    metrics = {
        "symbols_exported": count["kept"],
        "symbols_internalized": count["internalized"],
        "symbols_removed": count["removed"],
    }
    return {"fates": fates, "metrics": metrics}


def user_pass_key(job: Job) -> object:
    assert job.user_pass is not None
    return [user_code.identity(job.user_pass), job.backend.identity]


def user_pass(job: Job, out: Path) -> Facts:
    assert job.user_pass is not None
    name, sources = job.settings["pass"], job.task("pass").subject
    raw = out / "output.ll"
    task = Task("pass", f"{name}, on {sources}")
    usage = user_code.run_pass(job.user_pass, job.current, raw, job.backend, task)
    task = Task("pass", f"the output of {name}, on {sources}")
    lasting = inputs.stash(raw.read_bytes(), raw.name)
    text = inputs.with_our_target(inputs.reprinted(lasting, raw, job.backend, task))
    _check_calls(text, task)
    (out / IR).write_text(text, encoding="utf-8")
    return {"metrics": {"pass_s": usage.cpu_s}}


def optimise(job: Job, out: Path) -> Facts:
    task, text, source = job.task("optimise"), job.text(), job.current
    metrics = {
        "ir_instructions": len(_INSTRUCTION.findall(text)),
        "ir_casts": len(_POINTER_CAST.findall(text)),
    }
    shielded: list[str] = []
    if job.backend.major < _DEAD_ARGUMENT_CRASH_FIXED and "musttail" in text:
        module = inputs.parse(text, task)
        if shielded := _shield(module):
            source = inputs.stash(str(module), IR)
    usage = job.backend.optimise(source, out / IR, job.settings["opt"], task)
    if shielded:
        module = inputs.parse((out / IR).read_text(encoding="utf-8"), task)
        for name in module.symbols.keys() & shielded:
            linkage.make_internal(module.symbols[name])
        linkage.remove_dead(module)
        (out / IR).write_text(str(module), encoding="utf-8")
    return {"metrics": metrics | {"optimise_s": usage.cpu_s, "optimise_rss_bytes": usage.rss_bytes}}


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
