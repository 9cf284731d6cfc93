"""Orders constants by strongly connected components: each group refers only to itself and to
earlier ones. A group of several, or one that refers to itself, is a set of recursive symbols.

Constants that nothing reaches any longer, such as a block whose fields were all folded, drop out.
"""

from collections.abc import Iterator

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.constants.toplevel import Program
from passlab.compiler.ir.graphs import components


def order(program: Program) -> list[list[str]]:
    home = {name: name for name in program.definitions}
    for name, node in program.definitions.items():
        if isinstance(node, t.SetOfClosures):
            home |= {function.symbol: name for function in node.functions}

    def mentioned(node: t.Node) -> Iterator[str]:
        for atom in t.atoms(node):
            if isinstance(atom, t.Symbol | t.StaticClosure) and atom.name in home:
                yield home[atom.name]

    top_level = t.Node(args=program.fields, bodies=tuple(program.pieces))
    position = {name: index for index, name in enumerate(program.definitions)}
    groups = components(mentioned(top_level), lambda name: mentioned(program.definitions[name]))
    return [sorted(group, key=position.__getitem__) for group in groups]
