"""One round of inlining, on top of `known.py`, which then sees through what a copy is given.

A function that is not recursive replaces its call. A recursive one is copied whole, without the
parameters that it passes on unchanged. Functions are simplified where they are defined, so a copy
is of the simplified body. A function that a round leaves with one use is inlined by the next.
"""

import itertools
from collections import Counter
from dataclasses import replace

from passlab.compiler.frontends.ocaml import known
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.interface import Knowledge
from passlab.compiler.frontends.ocaml.names import Names
from passlab.compiler.frontends.ocaml.specialise import summaries
from passlab.compiler.frontends.ocaml.specialise.summaries import Summary

_DEPTH = 24

# The copies in one top-level definition may have so many steps, and so many for each of its own.
_SHARE, _SHARE_A_STEP = 600, 3


class Inliner(known.Resolver):
    def __init__(self, names: Names, imported: Knowledge, code: t.Body, room: int) -> None:
        super().__init__(names, imported)
        self.summaries = dict(imported.summaries)
        self.once, self.taken_apart = _usage(code)
        self.used_once: set[str] = set()
        self.local: set[str] = set()
        self.tags: dict[t.Atom, int] = {}
        self.labels: dict[int, int] = {}
        self.fresh_labels = itertools.count()
        self.room = room
        self.share = self.depth = 0
        self.has_more_to_do = False

    def unit(self, code: t.Body) -> t.Body:
        for step in code.steps:
            self.share = _SHARE + _SHARE_A_STEP * sum(1 for _ in t.within([step.node]))
            self.renamed[step.var] = self.step(*step)
        return t.Body((), self.steps, t.UNIT)

    def step(self, var: t.Var, node: t.Node) -> t.Atom:
        first = self.atom(node.args[0]) if node.args else t.UNIT
        match node:
            case t.If() | t.Switch() if branch := self.branch(node, first):
                return self.inline(branch, ())
            case t.Catch() | t.Loop():
                return self.labelled(var, node)
            case t.Exit():
                node = replace(node, label=self.labels[node.label])
            case t.Primitive(name=t.KNOWN):
                return self.known(first, var.kind)
            case t.Primitive(name="is_int") if isinstance(first, t.Int) or first in self.tags:
                return t.Int(isinstance(first, t.Int))
        result = super().step(var, node)
        if isinstance(node, t.MakeBlock) and not node.mutable:
            self.tags[result] = node.tag
        return result

    def branch(self, node: t.If | t.Switch, subject: t.Atom) -> t.Body | None:
        if not (isinstance(subject, t.Int) or subject in self.tags):
            return None
        if isinstance(node, t.If):
            return node.bodies[subject == t.Int(0)]
        keys = [*map(t.Int, node.ints), *node.tags]
        key = subject if isinstance(subject, t.Int) else self.tags[subject]
        place = keys.index(key) if key in keys else len(keys)
        return node.bodies[place] if place < len(node.bodies) else None

    def labelled(self, var: t.Var, node: t.Catch | t.Loop) -> t.Atom:
        """A Catch's label does not reach into its handler."""
        outer, label = self.labels.get(node.label), next(self.fresh_labels)
        self.labels[node.label] = label
        bodies = [self.body(node.bodies[0])]
        if outer is not None:
            self.labels[node.label] = outer
        bodies += map(self.body, node.bodies[1:])
        args = tuple(map(self.atom, node.args))
        return self.add(replace(node, label=label, args=args, bodies=tuple(bodies)), var)

    def known(self, atom: t.Atom, kind: t.Kind) -> t.Atom:
        if kind == "value" or not isinstance(atom, t.Var) or atom.kind != "value":
            return atom
        if atom in self.numbers:
            return atom
        return self.add(t.Primitive(name=t.KNOWN, args=(atom,)), t.Var(atom.name, kind))

    def declare(self, function: t.Function) -> t.Function:
        fresh = super().declare(function)
        if self.steps is not self.top_level or function.origin.name.endswith("(fun)"):
            self.local.add(fresh.symbol)
            if function.var in self.once:
                self.used_once.add(fresh.symbol)
        return fresh

    def define(self, node: t.SetOfClosures) -> t.Atom:
        node = summaries.as_loop(node, next(self.fresh_labels))
        self.summaries |= summaries.of_set(node, self.summaries)
        return super().define(node)

    def call(
        self, symbol: str, callee: t.Atom, args: tuple[t.Atom, ...], like: t.Var | None
    ) -> t.Atom:
        summary = self.summaries.get(symbol)
        if summary and self.depth < _DEPTH and not self.functions[symbol].functor:
            if summary.is_recursive:
                if places := self.fixed_functions(symbol, summary, args):
                    return self.specialised(symbol, summary.node, places, args, like)
            elif self.is_worth_it(symbol, summary, args, like):
                return self.inlined(self.functions[symbol], summary.body, args)
        return super().call(symbol, callee, args, like)

    def is_function(self, atom: t.Atom) -> bool:
        """Whether it is a known one, or a record that holds one."""
        return any(part in self.closures for part in (atom, *self.blocks.get(atom, ())))

    def pays(self, size: int) -> bool:
        if size > min(self.room, self.share):
            return False
        self.room -= size
        self.share -= size
        return True

    def is_worth_it(
        self, symbol: str, summary: Summary, args: tuple[t.Atom, ...], like: t.Var | None
    ) -> bool:
        if symbol in self.used_once:
            self.used_once.remove(symbol)
            self.has_more_to_do |= self.depth > 0 or not summary.is_plain or bool(summary.called)
            return True
        if summary.size <= summaries.TINY and summary.is_plain and not summary.called:
            return self.pays(summary.size)
        if any(self.is_function(args[position]) for position in summary.called):
            limit = summaries.HIGHER_ORDER
        elif (
            (symbol in self.local and self.depth > 0)
            or any(args[position] in self.tags for position in summary.opened)
            or (summary.returns_fresh and like in self.taken_apart)
        ):
            limit = summaries.SMALL
        else:
            limit = summaries.TINY * summary.is_plain
        is_copied = summary.size <= limit and self.pays(summary.size)
        self.has_more_to_do |= is_copied
        return is_copied

    def inlined(self, function: t.Function, body: t.Body, args: tuple[t.Atom, ...]) -> t.Atom:
        start = len(self.steps)
        self.depth += 1
        result = self.copy(body, tuple(map(self.known, args, function.parameters)))
        self.depth -= 1
        # A step after the last would spoil a tail call, so the last itself is told its kind.
        if len(self.steps) > start and self.steps[-1].var is result and result.kind == "value":
            result.kind = function.result
        return result

    def fixed_functions(
        self, symbol: str, summary: Summary, args: tuple[t.Atom, ...]
    ) -> dict[int, dict[str, int]]:
        """The positions of the known functions that stay the same throughout the recursion."""
        given = (position for position in summary.called if self.is_function(args[position]))
        found = {
            position: summaries.invariant(summary.node, symbol, position) for position in given
        }
        places = {position: where for position, where in found.items() if where}
        is_apart = len({pair for one in places.values() for pair in one.items()}) == sum(
            map(len, places.values())
        )
        fits = places and is_apart and summary.size <= summaries.HIGHER_ORDER
        return places if fits and self.pays(summary.size) else {}

    def specialised(
        self,
        symbol: str,
        node: t.SetOfClosures,
        places: dict[int, dict[str, int]],
        args: tuple[t.Atom, ...],
        like: t.Var | None,
    ) -> t.Atom:
        outer = self.renamed, self.symbols
        self.renamed, self.symbols = {}, {}
        for function, body in zip(node.functions, node.bodies, strict=True):
            for position, where in places.items():
                if function.symbol in where:
                    self.renamed[body.params[where[function.symbol]]] = args[position]
        self.depth += 1
        self.set_of_closures(summaries.without_parameters(node, list(places.values())))
        self.depth -= 1
        copy = self.functions[self.symbols[symbol]]
        self.renamed, self.symbols = outer
        self.has_more_to_do = True
        rest = tuple(arg for position, arg in enumerate(args) if position not in places)
        return super().call(copy.symbol, copy.var, rest or (t.UNIT,), like)


def _usage(code: t.Body) -> tuple[set[t.Atom], set[t.Atom]]:
    """The functions whose only use from outside is one call; and the values that are only called,
    matched or projected from."""
    uses = Counter(t.atoms(t.Node(bodies=(code,))))
    opened: Counter[t.Atom] = Counter()
    calls: Counter[t.Atom] = Counter()
    for _, node in t.walk(code):
        if isinstance(node, t.Field | t.Switch | t.If | t.Apply):
            opened[node.args[0]] += 1
        if isinstance(node, t.Apply) and node.function:
            calls[node.args[0]] += 1
    once = {atom for atom, count in calls.items() if count == uses[atom] == 1}
    return once, {atom for atom, count in opened.items() if count == uses[atom]}
