"""Gives symbols to constants and takes their steps out of the code.

Equal immutable constants share a symbol. A closure no longer captures what was lifted, since it
names the symbol in place of the variable.
"""

from dataclasses import dataclass

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.constants import aliases, inconstants
from passlab.compiler.frontends.ocaml.names import Names


@dataclass(frozen=True)
class Lifted:
    code: t.Body
    definitions: dict[str, t.Node]
    """Each constant by its symbol; a set of closures goes by its first function's."""
    shared: int = 0


def lift(code: t.Body, names: Names) -> Lifted:
    resolved = aliases.resolve(code)
    inconstant = inconstants.find(code, resolved)
    substitution: dict[t.Atom, t.Atom] = {}
    symbols: dict[t.Node, t.Symbol] = {}
    sets: list[t.SetOfClosures] = []
    shared = 0

    def stays(step: t.Step) -> bool:
        return step.var in inconstant

    for var, node in t.walk(code):
        if var in inconstant:
            continue
        if isinstance(node, t.SetOfClosures):
            substitution |= {f.var: t.StaticClosure(f.symbol) for f in node.functions}
            sets.append(node)
        elif isinstance(node, t.Field):
            substitution[var] = substitution.get(resolved[var], resolved[var])
        else:
            constant = t.rewrite_node(node, substitution, stays)
            if constant in symbols:
                shared += 1
            else:
                symbols[constant] = t.Symbol(names.fresh(f"{var.name}.constant"))
            substitution[var] = symbols[constant]

    definitions = {symbol.name: node for node, symbol in symbols.items()}
    for node in sets:
        definitions[node.functions[0].symbol] = t.rewrite_node(node, substitution, stays)
    return Lifted(t.rewrite(code, substitution, stays), definitions, shared)
