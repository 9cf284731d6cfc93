"""Closure conversion: the variables that each function captures, in the order of first use.

A function's own closure is never among them, but the others of its set are.
"""

from collections.abc import Iterable

from passlab.compiler.frontends.ocaml import tree as t

Captures = dict[str, tuple[t.Var, ...]]


def free_variables(nodes: Iterable[t.Node]) -> Captures:
    """What each function within `nodes` captures, by its symbol."""
    captures: Captures = {}
    for node in nodes:
        _scan_node(node, set(), {}, captures)
    return captures


def of_set(node: t.SetOfClosures, captures: Captures) -> tuple[t.Var, ...]:
    """What a set of closures captures from outside itself."""
    members = {function.var for function in node.functions}
    every = (var for function in node.functions for var in captures[function.symbol])
    return tuple(var for var in dict.fromkeys(every) if var not in members)


def _note(atoms: Iterable[t.Atom], local: set[t.Var], free: dict[t.Var, None]) -> None:
    for atom in atoms:
        if isinstance(atom, t.Var) and atom not in local:
            free[atom] = None


def _scan(body: t.Body, local: set[t.Var], free: dict[t.Var, None], captures: Captures) -> None:
    local.update(body.params)
    for step in body.steps:
        _scan_node(step.node, local, free, captures)
        local.update(t.bound(step))
    _note([body.result], local, free)


def _scan_node(
    node: t.Node, local: set[t.Var], free: dict[t.Var, None], captures: Captures
) -> None:
    if isinstance(node, t.SetOfClosures):
        for function, body in zip(node.functions, node.bodies, strict=True):
            inner: dict[t.Var, None] = {}
            _scan(body, {function.var}, inner, captures)
            captures[function.symbol] = tuple(inner)
        _note(of_set(node, captures), local, free)
    else:
        _note(node.args, local, free)
        for body in node.bodies:
            _scan(body, local, free, captures)
