"""Initialises inconstant top-level values into symbols of their own, keeping the order of effects.

A value gets a symbol if it is exported, if a function uses it, or if a later piece of the
top-level code does. That code is cut into pieces because LLVM is slow on one huge function.
"""

from dataclasses import dataclass

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.names import Names

# A piece ends at the first point after `_PIECE` steps where only symbols are live, and at
# `_LONGEST_PIECE` steps at the latest, unless a mutable variable is in use.
_PIECE = 100
_LONGEST_PIECE = 500

# Other units can name the values this many modules deep.
EXPORT_DEPTH = 4


@dataclass(frozen=True)
class Program:
    pieces: list[t.Body]
    definitions: dict[str, t.Node]
    fields: tuple[t.Atom, ...]
    globals: dict[t.Global, t.Step]
    """The step that computes each global's value; for a closure, with the function's variable."""

    def nodes(self) -> list[t.Node]:
        return [*self.definitions.values(), *(s.node for p in self.pieces for s in p.steps)]


def initialise(code: t.Body, definitions: dict[str, t.Node], names: Names) -> Program:
    *steps, (_, export) = code.steps
    defining = {var: step.node for step in steps for var in t.bound(step)}
    needed = _exported(export.args, defining)
    sets = [
        s.node for s in t.walk(code, into_functions=False) if isinstance(s.node, t.SetOfClosures)
    ]
    for node in [*sets, *definitions.values()]:
        members = _members(node)
        needed.update(atom for atom in t.atoms(node) if atom in defining and atom not in members)
    groups = _cut(steps, needed)

    symbols = {
        var: t.Global(names.fresh(f"{var.name}.value"), "int" if var.kind == "int" else "value")
        for var in defining
        if var in needed
    }
    substitution: dict[t.Atom, t.Atom] = dict(symbols.items())

    def rewritten(node: t.Node) -> t.Node:
        # Within its own set, a closure is reached from the environment.
        hidden = {var: substitution.pop(var) for var in _members(node) if var in substitution}
        node = t.rewrite_node(node, substitution, lambda _: True)
        substitution.update(hidden.items())
        return node

    pieces, globals_ = [], {}
    for group in groups:
        piece = []
        for step in group:
            node = rewritten(step.node)
            piece.append(t.Step(step.var, node))
            for var in filter(symbols.__contains__, t.bound(step)):
                piece.append(t.Step(t.Var("unit"), t.Initialise(target=symbols[var], args=(var,))))
                globals_[symbols[var]] = t.Step(var, node)
        pieces.append(t.Body((), piece, t.UNIT))
    constants = {name: rewritten(node) for name, node in definitions.items()}
    return Program(pieces, constants, rewritten(export).args, globals_)


def _members(node: t.Node) -> set[t.Var]:
    return {f.var for f in node.functions} if isinstance(node, t.SetOfClosures) else set()


def _exported(fields: tuple[t.Atom, ...], defining: dict[t.Var, t.Node]) -> set[t.Atom]:
    found = layer = set(fields)
    for _ in range(EXPORT_DEPTH):
        nodes = [defining[atom] for atom in layer if isinstance(atom, t.Var)]
        layer = {a for n in nodes if isinstance(n, t.MakeBlock) and not n.mutable for a in n.args}
        found = found | layer
    return found


def _cut(steps: list[t.Step], needed: set[t.Atom]) -> list[list[t.Step]]:
    """Cut the steps into pieces, adding to `needed` the variables that are live across a cut."""
    last_use = {atom: index for index, step in enumerate(steps) for atom in t.atoms(step.node)}
    groups: list[list[t.Step]] = []
    group: list[t.Step] = []
    size = live_until = cell_until = 0
    for index, step in enumerate(steps):
        group.append(step)
        size += sum(1 for _ in t.walk(t.Body((), [step], t.UNIT), into_functions=False))
        until = max((last_use.get(v, 0) for v in t.bound(step) if v not in needed), default=0)
        live_until = max(live_until, until)
        if isinstance(step.node, t.Primitive) and step.node.name == "cell":
            cell_until = max(cell_until, until)
        if size >= (_PIECE if live_until <= index else _LONGEST_PIECE) and cell_until <= index:
            needed.update(v for s in group for v in t.bound(s) if last_use.get(v, 0) > index)
            groups.append(group)
            group, size, live_until = [], 0, 0
    return [*groups, group] if group else groups
