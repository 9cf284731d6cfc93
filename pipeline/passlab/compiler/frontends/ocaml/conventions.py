"""Decides how each function is called directly: its result's form, and whether it can raise.

A number is returned unboxed only by a function whose tail calls go to itself or to functions
already found to do the same. No cycle of tail calls can then hold a call that must box its result.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.ir.graphs import reachable


@dataclass(frozen=True)
class Convention:
    closed: bool
    """The closure is a constant, so the code never reads its environment."""
    unboxed_result: bool
    raises: bool


def decide(
    sets: Sequence[t.SetOfClosures], closed: Set[str], imported: Mapping[str, Convention]
) -> dict[str, Convention]:
    code = {
        f.symbol: (f, body) for s in sets for f, body in zip(s.functions, s.bodies, strict=True)
    }
    raising = _raising({symbol: body for symbol, (_, body) in code.items()}, imported)
    unboxed = {symbol for symbol, convention in imported.items() if convention.unboxed_result}
    waiting = {
        symbol: {call.function for call in _tail_calls(body)} - {symbol}
        for symbol, (function, body) in code.items()
        if function.result in t.BOXED
    }
    while ready := [symbol for symbol, callees in waiting.items() if callees <= unboxed]:
        for symbol in ready:
            unboxed.add(symbol)
            del waiting[symbol]
    return {s: Convention(s in closed, s in unboxed, s in raising) for s in code}


def _tail_calls(body: t.Body) -> Iterator[t.Apply]:
    pending = [body]
    while pending:
        if step := pending.pop().tail:
            match step.node:
                case t.Apply() as call:
                    yield call
                case t.If() | t.Switch() | t.Catch():
                    pending += step.node.bodies
                case t.Try():
                    pending.append(step.node.bodies[1])


def _raises_itself(node: t.Node) -> bool:
    match node:
        case t.Apply():
            return node.function is None
        case t.External():
            return node.allocates and node.result == "value"
        case t.Primitive(name="divide"):
            return not isinstance(node.args[1], t.Int) or node.args[1].value == 0
        case t.Primitive(name="array_get" | "array_set" | "bytes_get" | "bytes_set"):
            return bool(node.parameters[1])
        case t.Primitive(name="raise"):
            return True
    return False


def _raising(bodies: Mapping[str, t.Body], imported: Mapping[str, Convention]) -> set[str]:
    callers: dict[str, list[str]] = defaultdict(list)
    pending = [symbol for symbol, convention in imported.items() if convention.raises]
    for symbol, body in bodies.items():
        for _, node in t.walk(body, into_functions=False):
            if _raises_itself(node):
                pending.append(symbol)
            elif isinstance(node, t.Apply) and node.function:
                callers[node.function].append(symbol)
    return reachable(pending, callers.get)
