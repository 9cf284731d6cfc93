"""Finds the `tailcc` functions that cannot collect, so that calls to them are not safepoints."""

from passlab.ir import Function, Module
from passlab.ir.lexer import scan
from passlab.roots.dialect import LEAF, Dialect, roots_own_arguments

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
        for instruction in function.instructions():
            if instruction.is_call and dialect.is_safepoint(instruction):
                callers.setdefault(instruction.callee, []).append(name)
    collecting = [callee for callee in callers if callee not in candidates]
    while collecting:
        for caller in callers.pop(collecting.pop(), ()):
            if candidates.pop(caller, None):
                collecting.append(caller)
    for function in candidates.values():
        if LEAF not in module.attributes(function.signature.attributes):
            _add_attribute(function, LEAF)


def _add_attribute(function: Function, attribute: str) -> None:
    tokens = scan(function.head)
    at = next(i for i, token in enumerate(tokens) if token[0][0] == "@") + 1
    while at + 1 < len(tokens) and _precedes_attributes(tokens[at + 1][0]):
        at += 1
    end = tokens[at].end()
    function.head = f"{function.head[:end]} {attribute}{function.head[end:]}"
    del function.signature


def _precedes_attributes(word: str) -> bool:
    return word in ("unnamed_addr", "local_unnamed_addr", "addrspace") or word[0] == "("
