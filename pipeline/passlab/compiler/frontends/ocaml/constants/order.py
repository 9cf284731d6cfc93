"""Orders constants by strongly connected components: each group refers only to itself and to
earlier ones. A group of several, or one that refers to itself, is a set of recursive symbols.

Constants that nothing reaches any longer, such as a block whose fields were all folded, drop out.
"""

from collections.abc import Callable, Iterable, Iterator

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.constants.toplevel import Program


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
    groups = _components(mentioned(top_level), lambda name: mentioned(program.definitions[name]))
    return [sorted(group, key=position.__getitem__) for group in groups]


def _components(roots: Iterable[str], edges: Callable[[str], Iterable[str]]) -> list[list[str]]:
    """The path-based algorithm, without recursion: a list literal is a chain as long as itself."""
    groups: list[list[str]] = []
    open_at: dict[str, int] = {}
    finished: set[str] = set()
    stack: list[str] = []
    boundaries: list[int] = []
    path: list[tuple[str | None, Iterator[str]]] = [(None, iter(roots))]
    while path:
        name, successors = path[-1]
        successor = next(successors, None)
        if successor is None:
            path.pop()
            if name is not None and open_at[name] == boundaries[-1]:
                start = boundaries.pop()
                groups.append(stack[start:])
                finished.update(groups[-1])
                del stack[start:]
        elif successor not in open_at:
            open_at[successor] = len(stack)
            boundaries.append(len(stack))
            stack.append(successor)
            path.append((successor, iter(edges(successor))))
        elif successor not in finished:
            while boundaries[-1] > open_at[successor]:
                boundaries.pop()
    return groups
