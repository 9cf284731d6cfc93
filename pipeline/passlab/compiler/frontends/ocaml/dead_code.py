"""Drops pure steps whose values are unused. LLVM cannot: to it, an allocation is an effect."""

from dataclasses import replace

from passlab.compiler.frontends.ocaml import tree as t


def remove(code: t.Body) -> t.Body:
    return _sweep(code, set())


def _sweep(body: t.Body, used: set[t.Atom]) -> t.Body:
    used.add(body.result)
    kept = []
    for step in reversed(body.steps):
        var, node = step
        if t.is_pure(node) and used.isdisjoint(t.bound(step)):
            continue
        used.update(node.args)
        if node.bodies:
            node = replace(node, bodies=tuple([_sweep(nested, used) for nested in node.bodies]))
        kept.append(t.Step(var, node))
    return t.Body(body.params, kept[::-1], body.result)
