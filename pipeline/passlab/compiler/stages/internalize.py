"""Hides the symbols that the policy does not preserve, then removes dead code."""

from collections import Counter
from pathlib import Path

from passlab.compiler.llvm import inputs, user_code
from passlab.compiler.llvm import internalize as linkage
from passlab.compiler.llvm.needed import needed_symbols
from passlab.compiler.stages.compilation import IR, Facts, Job
from passlab.support.cache.reads import Read


def _outside_symbols(job: Job) -> list[str] | None:
    """The names that the runtime and the libraries use; None if they may use any."""
    if job.libraries.exports_everything:
        return None
    # Later stages call into the runtime, so a program's own version of any of it must stay too.
    runtime = job.runtime.undefined() | job.runtime.defined(found=False)
    # The collector walks the section of global roots, but needs none that the program does not.
    runtime.discard("__start_passlab_roots")
    # Where a library defines a name too, the linker chooses: the program's may be weak.
    return sorted(job.libraries.undefined() | job.libraries.defined() | runtime)


def key(job: Job) -> object:
    policy = job.policy
    return policy and [user_code.identity(policy), _outside_symbols(job)]


def run(job: Job, out: Path) -> Facts:
    task, text = job.task("internalize"), job.text()
    module = inputs.parse(text, task)
    visible = linkage.visible_definitions(module)
    hidden: set[str] = set()
    read: list[Read] = []
    if (policy := job.policy) and (outside := _outside_symbols(job)) is not None:
        preserved, read = user_code.preserved_by(policy, visible, task)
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
    return {"fates": fates, "metrics": metrics, "reads": read}
