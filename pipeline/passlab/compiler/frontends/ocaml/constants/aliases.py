"""Resolves each projection from an immutable block of this unit to the atom stored there."""

from passlab.compiler.frontends.ocaml import tree as t


def resolve(code: t.Body) -> dict[t.Var, t.Atom]:
    """No atom in the result is itself an alias."""
    blocks: dict[t.Atom, tuple[t.Atom, ...]] = {}
    aliases: dict[t.Var, t.Atom] = {}

    def final(atom: t.Atom) -> t.Atom:
        return aliases.get(atom, atom) if isinstance(atom, t.Var) else atom

    for var, node in t.walk(code):
        if isinstance(node, t.MakeBlock) and not node.mutable:
            blocks[var] = node.args
        elif isinstance(node, t.Field):
            fields = blocks.get(final(node.args[0]), ())
            if node.index < len(fields):
                aliases[var] = final(fields[node.index])
    return aliases
