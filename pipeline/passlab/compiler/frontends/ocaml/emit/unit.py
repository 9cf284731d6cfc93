"""A unit as one LLVM module: constants, top-level values, functions, and its top-level code."""

from collections.abc import Sequence

from passlab.compiler.frontends.ocaml import inlining
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.constants.toplevel import Program
from passlab.compiler.frontends.ocaml.emit import calls, data
from passlab.compiler.frontends.ocaml.emit.builder import UNIT
from passlab.compiler.frontends.ocaml.emit.function import define_function, define_top_level
from passlab.compiler.frontends.ocaml.emit.module import Module
from passlab.compiler.frontends.ocaml.names import unit_prefix


def emit(
    module: Module, program: Program, sets: Sequence[t.SetOfClosures], unit: str, file: str
) -> str:
    """Returns the symbol of the unit's entry."""
    # A constant's type must be known before it is mentioned. Closures mention no other data, and
    # the remaining constants come in dependency order.
    closures_first = sorted(
        program.definitions.items(), key=lambda d: not isinstance(d[1], t.SetOfClosures)
    )
    for symbol, node in closures_first:
        data.define_constant(module, symbol, node)
    for node in t.within(program.nodes()):
        if isinstance(node, t.Initialise):
            data.define_global(module, node.target)
    cuts = inlining.cuts(sets)
    for node in sets:
        for function, body in zip(node.functions, node.bodies, strict=True):
            inline = not function.never_inline and function.symbol not in cuts
            define_function(module, function, body, inline=inline)

    entry = f"{unit_prefix(unit)}$start"
    module.visible.add(entry)
    pieces = [f"{entry}{number}" for number in range(1, len(program.pieces) + 1)]
    for symbol, piece in zip(pieces, program.pieces, strict=True):
        define_top_level(module, symbol, piece, t.top_level(unit))
    b = calls.Callee(module, entry, calls.TOP_LEVEL)
    b.belong_to(t.top_level(unit))
    calls.run_top_level(b, pieces)
    b.return_(UNIT)
    b.close()
    module.origins |= dict.fromkeys([entry, *pieces], t.Origin(t.top_level(unit), file, 1))
    return entry
