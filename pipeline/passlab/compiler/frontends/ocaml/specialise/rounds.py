"""Runs the passes of specialisation on a unit, within a bound on its growth."""

from passlab.compiler.frontends.ocaml import dead_code, known
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.interface import Knowledge
from passlab.compiler.frontends.ocaml.names import Names
from passlab.compiler.frontends.ocaml.specialise import blocks, inline, references, unboxing

_ROUNDS = 4

# A unit may grow to this many times its steps, plus the allowance.
GROWTH, ALLOWANCE = 2, 3000


def specialise(code: t.Body, names: Names, imported: Knowledge, *, unbox: bool) -> t.Body:
    """Does the work of `known.resolve` too. Only the functions that are left get real names."""
    drafts = Names("$draft")
    code = dead_code.remove(known.resolve(code, drafts, imported))
    limit = GROWTH * _size(code) + ALLOWANCE
    for _ in range(_ROUNDS):
        inliner = inline.Inliner(drafts, imported, code, room=limit - _size(code))
        code = dead_code.remove(inliner.unit(code))
        if not inliner.has_more_to_do:
            break
    code = blocks.split(references.localise(code))
    code = dead_code.remove(known.resolve(code, names, imported))
    unboxing.infer(code, imported, unbox=unbox)
    return code


def _size(code: t.Body) -> int:
    return sum(1 for _ in t.walk(code))
