"""What a unit tells the units that name it.

An interface is complete in itself: it re-exports all it uses of other units' functions, offsets
and constants, so a third unit can call or project through it without reading theirs.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from passlab.compiler.frontends.ocaml import closures
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.closures import Captures
from passlab.compiler.frontends.ocaml.constants.toplevel import EXPORT_DEPTH, Program
from passlab.compiler.frontends.ocaml.conventions import Convention
from passlab.compiler.frontends.ocaml.offsets import Offsets, Place
from passlab.compiler.frontends.ocaml.specialise import summaries
from passlab.compiler.frontends.ocaml.specialise.summaries import Summary

# A functor nested deeper than this is called, not copied: storing it would recurse too far.
_FUNCTOR_DEPTH = 50


@dataclass
class Knowledge:
    blocks: dict[t.Atom, tuple[t.Atom, ...]] = field(default_factory=dict)
    numbers: dict[t.Atom, t.Literal] = field(default_factory=dict)
    closures: dict[t.Atom, str] = field(default_factory=dict)
    functions: dict[str, t.Function] = field(default_factory=dict)
    functors: dict[str, t.Body] = field(default_factory=dict)
    summaries: dict[str, Summary] = field(default_factory=dict)
    conventions: dict[str, Convention] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)

    def add(self, other: "Knowledge") -> None:
        for name, table in vars(self).items():
            table.update(getattr(other, name))


@dataclass(frozen=True)
class Interface:
    fields: tuple[t.Atom, ...]
    knowledge: Knowledge
    symbols: frozenset[str]
    """The data symbols that other units may now mention."""


def learn(program: Program, conventions: Mapping[str, Convention], offsets: Offsets) -> Knowledge:
    """All that is known of a unit's own symbols."""
    own = Knowledge(conventions=dict(conventions))
    values: dict[t.Atom, t.Node] = {t.Symbol(n): node for n, node in program.definitions.items()}
    values |= {symbol: step.node for symbol, step in program.globals.items()}
    for atom, node in values.items():
        all_named = not any(isinstance(arg, t.Var) for arg in node.args)
        if isinstance(node, t.Literal) and node.kind in t.BOXED:
            own.numbers[atom] = node
        elif isinstance(node, t.MakeBlock) and not node.mutable and all_named:
            own.blocks[atom] = node.args
    for block in offsets.blocks.values():
        for function in block.functions:
            own.functions[function.symbol] = function
            own.places[function.symbol] = offsets.place(function.symbol)
            if conventions[function.symbol].closed:
                own.closures[t.StaticClosure(function.symbol)] = function.symbol
    by_variable = {function.var: symbol for symbol, function in own.functions.items()}
    own.closures |= {
        g: by_variable[s.var] for g, s in program.globals.items() if s.var in by_variable
    }
    for node in (node for node in program.nodes() if isinstance(node, t.SetOfClosures)):
        if node.functions[0].functor and _is_shallow(node.bodies[0], _FUNCTOR_DEPTH):
            own.functors[node.functions[0].symbol] = node.bodies[0]
    return own


def summarise(program: Program, captures: Captures, known: Knowledge) -> None:
    """Add to `known` the functions that other units can copy: those that capture nothing."""
    for node in program.nodes():
        if isinstance(node, t.SetOfClosures) and not closures.of_set(node, captures):
            found = summaries.of_set(node, known.summaries).items()
            known.summaries |= {symbol: one for symbol, one in found if one.is_worth_exporting}


def _is_shallow(body: t.Body, depth: int) -> bool:
    nested = (inner for step in body.steps for inner in step.node.bodies)
    return depth > 0 and all(_is_shallow(inner, depth - 1) for inner in nested)


def export(fields: tuple[t.Atom, ...], known: Knowledge) -> Interface:
    """The part of `known` that can be reached from the module's fields."""
    told = Knowledge()
    seen: set[t.Atom] = set()
    pending = deque((atom, EXPORT_DEPTH) for atom in fields)

    def tell_function(symbol: str) -> None:
        if symbol in told.functions:
            return
        told.functions[symbol] = known.functions[symbol]
        told.conventions[symbol] = known.conventions[symbol]
        told.places[symbol] = known.places[symbol]
        if body := known.functors.get(symbol):
            told.functors[symbol] = body
            tell_code(t.Node(bodies=(body,)))
        elif summary := known.summaries.get(symbol):
            told.summaries[symbol] = summary
            tell_code(t.Node(bodies=summary.node.bodies))

    def tell_code(whole: t.Node) -> None:
        pending.extend((atom, EXPORT_DEPTH) for atom in t.atoms(whole))
        copied = {f.symbol for node in t.sets_within([whole]) for f in node.functions}
        for node in t.within([whole]):
            if isinstance(node, t.Apply) and node.function and node.function not in copied:
                tell_function(node.function)

    while pending:
        atom, depth = pending.popleft()
        if atom in seen:
            continue
        seen.add(atom)
        if atom in known.numbers:
            told.numbers[atom] = known.numbers[atom]
        elif atom in known.closures:
            told.closures[atom] = known.closures[atom]
            tell_function(known.closures[atom])
        elif atom in known.blocks and depth > 0:
            told.blocks[atom] = known.blocks[atom]
            pending.extend((part, depth - 1) for part in known.blocks[atom])
    symbols = {atom.name for atom in seen if isinstance(atom, t.Symbol | t.Global)}
    symbols |= {place.block for place in told.places.values()}
    return Interface(fields, told, frozenset(symbols))
