"""What there is to gain by copying a function, and the forms in which it can be copied."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress, islice

from passlab.compiler.frontends.ocaml import tree as t

# Sizes, in steps, up to which a function is copied:
TINY = 6  # always
SMALL = 40  # to save an allocation
HIGHER_ORDER = 160  # for a function that it is given
USED_ONCE = 400  # if that is its only use


@dataclass(frozen=True)
class Summary:
    """Parameters are given by position."""

    node: t.SetOfClosures
    body: t.Body
    size: int
    """Of the whole set."""
    is_recursive: bool
    is_plain: bool
    """It has no loop and makes no closure."""
    returns_fresh: bool
    called: tuple[int, ...]
    """Those that it applies, or hands to a function that does."""
    opened: tuple[int, ...]
    """Those that it takes apart."""

    @property
    def is_worth_exporting(self) -> bool:
        saves = self.size <= SMALL and bool(self.opened or self.returns_fresh)
        simple = not self.is_recursive and (self.size <= TINY or saves)
        return simple or (self.size <= HIGHER_ORDER and bool(self.called))


def of_set(node: t.SetOfClosures, others: Mapping[str, Summary]) -> dict[str, Summary]:
    """Empty if the set is too large to be copied for any reason."""
    steps = list(islice((step for body in node.bodies for step in t.walk(body)), USED_ONCE + 1))
    if len(steps) > USED_ONCE:
        return {}
    called: set[t.Atom] = set()
    opened: set[t.Atom] = set()
    for var, inner in reversed(steps):
        match inner:
            case t.Apply(function=None):
                called.add(inner.args[0])
            case t.Apply(function=str(symbol)) if symbol in others:
                called.update(inner.args[1 + position] for position in others[symbol].called)
            case t.Field() | t.Switch():
                opened.add(inner.args[0])
                called.update(inner.args if var in called else ())
            case t.Loop(bodies=(body,)):
                opened.update(compress(inner.args, (param in opened for param in body.params)))
    is_recursive = not _names(node).isdisjoint(t.atoms(node))
    is_plain = not any(
        isinstance(s.node, t.SetOfClosures | t.Loop | t.For | t.While) for s in steps
    )
    fresh = {var for step in steps if _is_allocation(step.node) for var in t.bound(step)}

    def summary(function: t.Function, body: t.Body) -> Summary:
        results = [body, *(one for s in t.tail_steps(body) for one in t.tail_bodies(s.node))]
        passed_on = {
            position
            for position in range(function.arity if is_recursive else 0)
            for symbol, place in (invariant(node, function.symbol, position) or {}).items()
            if _body_of(node, symbol).params[place] in called
        }
        return Summary(
            node,
            body,
            len(steps),
            is_recursive,
            is_plain,
            any(one.result in fresh for one in results),
            tuple(i for i, param in enumerate(body.params) if param in called or i in passed_on),
            tuple(i for i, param in enumerate(body.params) if param in opened),
        )

    members = zip(node.functions, node.bodies, strict=True)
    return {f.symbol: summary(f, body) for f, body in members if not f.never_inline}


def _is_allocation(node: t.Node) -> bool:
    return isinstance(node, t.SetOfClosures) or (isinstance(node, t.MakeBlock) and not node.mutable)


def _names(node: t.SetOfClosures) -> set[t.Atom]:
    """The atoms by which a set's functions refer to each other, before or after lifting."""
    return {atom for f in node.functions for atom in (f.var, t.StaticClosure(f.symbol))}


def _body_of(node: t.SetOfClosures, symbol: str) -> t.Body:
    return next(b for f, b in zip(node.functions, node.bodies, strict=True) if f.symbol == symbol)


def _own_calls(node: t.SetOfClosures, body: t.Body) -> Iterator[t.Apply]:
    symbols = {function.symbol for function in node.functions}
    return (n for _, n in t.walk(body) if isinstance(n, t.Apply) and n.function in symbols)


def _is_only_called(node: t.SetOfClosures, body: t.Body, calls: int) -> bool:
    names = _names(node)
    return sum(atom in names for atom in t.atoms(t.Node(bodies=(body,)))) == calls


def invariant(node: t.SetOfClosures, symbol: str, position: int) -> dict[str, int] | None:
    """Where each function that `symbol` leads to gets this argument, if all pass it on as it is."""
    places, pending = {symbol: position}, [symbol]
    while pending:
        body = _body_of(node, caller := pending.pop())
        param, calls = body.params[places[caller]], list(_own_calls(node, body))
        if not _is_only_called(node, body, len(calls)):
            return None
        for call in calls:
            callee, args = str(call.function), call.args[1:]
            if param not in args:
                return None
            if callee not in places:
                places[callee] = args.index(param)
                pending.append(callee)
            if args[places[callee]] is not param:
                return None
    return places


def without_parameters(node: t.SetOfClosures, places: list[dict[str, int]]) -> t.SetOfClosures:
    """The functions named in `places`, with those parameters left free in their bodies."""

    def kept(symbol: str, count: int) -> list[bool]:
        dropped = {one[symbol] for one in places}
        return [position not in dropped for position in range(count)]

    def call(step: t.Step) -> t.Node:
        if isinstance(inner := step.node, t.Apply) and inner.function in places[0]:
            given = inner.args[1:]
            args = list(compress(given, kept(inner.function, len(given)))) or [t.UNIT]
            return replace(inner, args=(own[inner.function], *args))
        return inner

    own = {function.symbol: function.var for function in node.functions}
    functions, bodies = [], []
    for function, body in zip(node.functions, node.bodies, strict=True):
        if function.symbol in places[0]:
            keep = kept(function.symbol, function.arity)
            params = tuple(compress(body.params, keep)) or (t.Var("unit"),)
            kinds = tuple(compress(function.parameters, keep)) or ("value",)
            functions.append(replace(function, parameters=kinds, tupled=False))
            bodies.append(replace(t.map_nodes(body, call), params=params))
    return t.SetOfClosures(functions=tuple(functions), bodies=tuple(bodies))


def as_loop(node: t.SetOfClosures, label: int) -> t.SetOfClosures:
    """A function that mentions itself only in tail calls need not be recursive."""
    function, body = node.functions[0], node.bodies[0]
    tails = t.tail_steps(body)
    calls = {v: n for v, n in tails if isinstance(n, t.Apply) and n.function == function.symbol}
    if len(node.functions) > 1 or not calls or not _is_only_called(node, body, len(calls)):
        return node
    varies = [
        any(call.args[1 + position] is not param for call in calls.values())
        for position, param in enumerate(body.params)
    ]

    def again(step: t.Step) -> t.Node:
        if step.var in calls:
            return t.Exit(label=label, args=tuple(compress(step.node.args[1:], varies)))
        return step.node

    kinds = dict(zip(body.params, function.parameters, strict=True))
    turning = tuple(compress(body.params, varies))
    outer = {param: t.Var(param.name, param.kind) for param in turning}
    for param in turning:
        param.kind = kinds[param]
    inner = replace(t.map_nodes(body, again), params=turning)
    loop = t.Loop(label=label, args=tuple(outer.values()), bodies=(inner,))
    params, result = tuple(outer.get(p, p) for p in body.params), t.Var("value", function.result)
    return replace(node, bodies=(t.Body(params, [t.Step(result, loop)], result),))
