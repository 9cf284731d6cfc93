"""What only some programs can observe, and so only their code pays for. All units of one agree."""

from dataclasses import dataclass

from passlab.compiler.frontends.ocaml import tree as t

_TAKE_NUMBERS = {"number_op", "shift", "divide", "convert", "compare", "bigarray_set"}


@dataclass(frozen=True)
class Care:
    checks_stack: bool = False
    """Overflow must raise, since a handler could catch it or a stack may have no guard."""
    keeps_boxes: bool = False
    """A number must have one box, since a weak pointer to a second would be cleared too soon."""


def needing_boxes(body: t.Body) -> set[t.Atom]:
    """The atoms of a function that have any use but arithmetic."""
    found: set[t.Atom] = {inner.result for inner in t.bodies_in(body, into_functions=False)}
    for _, node in t.walk(body, into_functions=False):
        match node:
            case t.SetOfClosures():
                found.update(t.atoms(node))
            case t.Primitive(name="assign", args=(t.Var(kind=kind), _)) if kind in t.BOXED:
                pass
            case t.Primitive() if node.name in _TAKE_NUMBERS or "float" in node.parameters:
                pass
            case _:
                found.update(node.args)
    return found
