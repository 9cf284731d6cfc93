"""Decides how each function is called directly: its result's form, and whether it can raise.

A number is returned unboxed only by a function whose tail calls go to itself or to functions
already found to do the same. No cycle of tail calls can then hold a call that must box its result.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from passlab.compiler.frontends.ocaml import support
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.ir.graphs import components, reachable


@dataclass(frozen=True)
class Convention:
    closed: bool
    """The closure is a constant, so the code never reads its environment."""
    unboxed_result: bool
    raises: bool
    deep: bool
    """It may take any amount of stack, so that callers check for overflow first."""


def decide(
    sets: Sequence[t.SetOfClosures],
    closed: Set[str],
    imported: Mapping[str, Convention],
    *,
    checks_stack: bool,
) -> dict[str, Convention]:
    code = {
        f.symbol: (f, body) for s in sets for f, body in zip(s.functions, s.bodies, strict=True)
    }
    bodies = {symbol: body for symbol, (_, body) in code.items()}
    callers = _callers(bodies)
    called = {symbol: imported[symbol] for symbol in callers.keys() - code.keys()}
    deep: set[str] = set()
    if checks_stack:
        known = (symbol for symbol, convention in called.items() if convention.deep)
        deep = reachable([*known, *_unbounded(bodies, callers)], callers.get)
    raising = reachable([*deep, *_raising(bodies, called)], callers.get)
    unboxed = {symbol for symbol, convention in called.items() if convention.unboxed_result}
    waiting = {
        symbol: {call.function for call in _tail_calls(body)} - {symbol}
        for symbol, (function, body) in code.items()
        if function.result in t.BOXED
    }
    while ready := [symbol for symbol, callees in waiting.items() if callees <= unboxed]:
        for symbol in ready:
            unboxed.add(symbol)
            del waiting[symbol]
    return {s: Convention(s in closed, s in unboxed, s in raising, s in deep) for s in code}


def _tail_calls(body: t.Body) -> Iterator[t.Apply]:
    return (node for _, node in t.tail_steps(body) if isinstance(node, t.Apply))


def _raises_itself(node: t.Node) -> bool:
    match node:
        case t.Apply():
            return node.function is None
        case t.External():
            return node.allocates and (node.result == "value" or support.is_stub(node))
        case t.Primitive(name="divide"):
            return not isinstance(node.args[1], t.Int) or node.args[1].value == 0
        case t.Primitive(name=name) if name.endswith(("_get", "_set")) and node.parameters:
            return bool(node.parameters[1])
        case t.Primitive(name="raise"):
            return True
    return False


def _nodes(body: t.Body) -> Iterator[t.Node]:
    return (step.node for step in t.walk(body, into_functions=False))


def _callers(bodies: Mapping[str, t.Body]) -> dict[str, list[str]]:
    callers: dict[str, list[str]] = defaultdict(list)
    for symbol, body in bodies.items():
        for node in _nodes(body):
            if isinstance(node, t.Apply) and node.function:
                callers[node.function].append(symbol)
    return dict(callers)


def _raising(bodies: Mapping[str, t.Body], imported: Mapping[str, Convention]) -> Iterator[str]:
    yield from (symbol for symbol, convention in imported.items() if convention.raises)
    yield from (s for s, body in bodies.items() if any(map(_raises_itself, _nodes(body))))


def _unbounded(bodies: Mapping[str, t.Body], callers: Mapping[str, list[str]]) -> Iterator[str]:
    """The functions that call unknown code, or that recurse by more than tail calls."""
    for group in map(set, components(bodies, lambda symbol: callers.get(symbol, ()))):
        for symbol in sorted(group):
            last = {id(call) for call in _tail_calls(bodies[symbol])}
            for node in _nodes(bodies[symbol]):
                if isinstance(node, t.External) and support.may_call_back(node):
                    yield symbol
                elif isinstance(node, t.Apply):
                    recurses = node.function in group and id(node) not in last
                    yield from [symbol] * (recurses or not node.function)
