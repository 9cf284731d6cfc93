"""Hides the symbols that the policy does not preserve, then removes dead code."""

from collections import Counter
from pathlib import Path

from passlab.compiler.facts import Facts, Fate
from passlab.compiler.llvm import inputs, user_code
from passlab.compiler.llvm import internalize as linkage
from passlab.compiler.llvm.needed import needed_symbols
from passlab.compiler.stages.compilation import IR, Compilation
from passlab.support.cache.reads import Read


def _outside_symbols(build: Compilation) -> list[str] | None:
    """The names that the runtime and the libraries use; None if they may use any."""
    if build.libraries.exports_everything:
        return None
    # Later stages call into the runtime, so a program's own version of any of it must stay too.
    runtime = build.runtime.undefined() | build.runtime.defined(found=False)
    # The collector walks the section of global roots, but needs none that the program does not.
    runtime.discard("__start_passlab_roots")
    # Where a library defines a name too, the linker chooses: the program's may be weak.
    return sorted(build.libraries.undefined() | build.libraries.defined() | runtime)


def key(build: Compilation) -> object:
    policy = build.policy
    return policy and [user_code.identity(policy), _outside_symbols(build)]


def run(build: Compilation, out: Path) -> Facts:
    task, text = build.task("internalize"), build.text()
    module = inputs.parse(text, task)
    visible = linkage.visible_definitions(module)
    hidden: set[str] = set()
    read: list[Read] = []
    if (policy := build.policy) and (outside := _outside_symbols(build)) is not None:
        preserved, read = user_code.preserved_by(policy, visible, task)
        preserved |= needed_symbols(module, text, outside)
        hidden.update(linkage.internalize(module, preserved.__contains__))
    linkage.remove_dead(module)
    (out / IR).write_text(str(module), encoding="utf-8")
    fates: dict[str, Fate] = {n: "internalized" if n in hidden else "kept" for n in visible}
    fates |= {name: "removed" for name in visible if name not in module.symbols}
    count = Counter(fates.values())
    metrics: dict[str, float] = {
        "symbols_exported": count["kept"],
        "symbols_internalized": count["internalized"],
        "symbols_removed": count["removed"],
    }
    return Facts(metrics, fates=fates, reads=read)
