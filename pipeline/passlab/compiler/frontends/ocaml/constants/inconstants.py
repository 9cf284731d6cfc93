"""Finds the variables and sets of closures whose value is not known at compile time.

Everything starts out constant, and inconstancy spreads to a fixed point. So functions that only
refer to each other stay constant.
"""

from collections import defaultdict
from collections.abc import Iterable

from passlab.compiler.frontends.ocaml import closures
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.ir.graphs import reachable


def find(code: t.Body, aliases: dict[t.Var, t.Atom]) -> set[t.Var]:
    """The inconstant variables. A set of closures goes by the variable of its step."""
    captures = closures.free_variables(step.node for step in code.steps)
    top_level = {var for step in code.steps for var in t.bound(step)}
    dependants: dict[t.Var, list[t.Var]] = defaultdict(list)
    pending: list[t.Var] = []

    def depends(var: t.Var, parts: Iterable[t.Atom]) -> None:
        for part in parts:
            if isinstance(part, t.Var):
                dependants[part].append(var)
            elif isinstance(part, t.Global):
                pending.append(var)

    for var, node in t.walk(code):
        pending += [param for body in node.bodies for param in body.params]
        match node:
            case t.Literal() | t.Packed():
                pass
            case t.MakeBlock(mutable=False) if node.tag != t.DOUBLE_ARRAY_TAG:
                depends(var, node.args)
            case t.Field() if var in aliases:
                depends(var, node.args)
            case t.SetOfClosures():
                # Top-level values get symbols of their own, so no closure has to capture them.
                depends(var, [v for v in closures.of_set(node, captures) if v not in top_level])
                for function in node.functions:
                    depends(function.var, [var])
            case _:
                pending.append(var)

    return reachable(pending, dependants.get)
