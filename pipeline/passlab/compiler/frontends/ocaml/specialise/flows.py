"""Where values meet within one function: after branches, in handlers, loops and variables."""

from collections.abc import Iterator

from passlab.compiler.frontends.ocaml import tree as t

Flows = dict[t.Var, list[t.Atom]]
"""The atoms that each such variable may get its value from."""


def functions_in(code: t.Body) -> list[t.Body]:
    """The top-level code, and the body of every function."""
    return [code, *(b for node in t.sets_within([t.Node(bodies=(code,))]) for b in node.bodies)]


def leaves(body: t.Body) -> bool:
    """Whether it ends by going elsewhere, and so has no result."""
    node = body.tail and body.tail.node
    return isinstance(node, t.Exit) or (isinstance(node, t.Primitive) and node.name == "raise")


def results(node: t.Node) -> Iterator[t.Atom]:
    return (body.result for body in node.bodies if not leaves(body))


def within(function: t.Body) -> Flows:
    """No two labels in the function may be equal."""
    flows: Flows = {}
    targets: dict[int, tuple[t.Var, ...]] = {}
    for var, node in t.walk(function, into_functions=False):
        if isinstance(node, t.CONTROL):
            flows[var] = list(results(node))
        match node:
            case t.Catch(bodies=(_, body)) | t.Loop(bodies=(body,)):
                targets[node.label] = body.params
                flows |= {param: list(node.args[i : i + 1]) for i, param in enumerate(body.params)}
            case t.Exit():
                for param, arg in zip(targets[node.label], node.args, strict=True):
                    flows[param].append(arg)
            case t.Primitive(name="cell" | "read"):
                flows[var] = list(node.args)
            case t.Primitive(name="assign", args=(t.Var() as cell, value)):
                flows[cell].append(value)
    return flows
