"""Finds the `tailcc` functions that cannot collect, so that calls to them are not safepoints."""

from passlab.compiler.gc.dialect import LEAF, Dialect, roots_own_arguments
from passlab.compiler.ir import Module
from passlab.compiler.ir.graphs import reachable
from passlab.compiler.ir.heads import add_attribute

_EXACT_LINKAGES = ("private", "internal", "external")


def mark_leaves(module: Module) -> None:
    """Give "gc-leaf-function" to each whose only safepoints are calls to others like it."""
    candidates = {
        function.name: function
        for function in module.definitions
        if roots_own_arguments(function) and function.linkage in _EXACT_LINKAGES
    }
    dialect = Dialect(module)
    callers: dict[str, list[str]] = {}
    for name, function in candidates.items():
        for call in dialect.safepoints(function):
            callers.setdefault(call.callee, []).append(name)
    collecting = reachable(callers.keys() - candidates.keys(), callers.get)
    for name, function in candidates.items():
        if name not in collecting and LEAF not in module.attributes(function.signature.attributes):
            add_attribute(function, LEAF)
