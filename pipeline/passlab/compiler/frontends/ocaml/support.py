"""The runtime's primitives, and the externals that a program can reach.

Reach is worked out on symbols, not on what the optimiser keeps.
"""

import functools
import re
from collections import deque
from collections.abc import Mapping
from pathlib import Path

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.constants.toplevel import Program

_RUNTIME = Path(__file__).parents[2] / "runtime" / "ocaml"

Uses = dict[str, list[str]]
"""The symbols and externals that each symbol mentions."""


@functools.cache
def primitives() -> frozenset[str]:
    source = "\n".join(path.read_text() for path in _RUNTIME.glob("*.c"))
    return frozenset(re.findall(r"^PRIMITIVE [^(]*?(\w+)\(", source, re.MULTILINE))


def is_stub(node: t.External) -> bool:
    return node.name not in primitives()


def may_call_back(node: t.External) -> bool:
    return node.allocates and is_stub(node)


def uses(program: Program, entry: str) -> Uses:
    """`entry` stands for the effects of the top-level code."""
    graph: dict[str, set[str]] = {entry: set()}
    through: dict[t.Atom, set[str]] = {}

    def mentions(node: t.Node) -> set[str]:
        found = {n.name for n in t.within([node]) if isinstance(n, t.External)}
        for atom in t.atoms(node):
            if isinstance(atom, t.Var):
                found.update(through.get(atom, ()))
            elif not isinstance(atom, t.Int):
                found.add(atom.name)
        return found

    for name, node in program.definitions.items():
        if isinstance(node, t.SetOfClosures):
            for function, body in zip(node.functions, node.bodies, strict=True):
                graph[function.symbol] = mentions(t.Node(bodies=(body,)))
        else:
            graph[name] = mentions(node)
    for piece in program.pieces:
        for step in piece.steps:
            if isinstance(step.node, t.Initialise):
                graph[step.node.target.name] = mentions(step.node)
            elif t.is_pure(step.node):
                through |= dict.fromkeys(t.bound(step), mentions(step.node))
            else:
                graph[entry] |= mentions(step.node)
    return {name: sorted(found) for name, found in graph.items() if found}


def externals(program: Program) -> list[str]:
    return sorted({n.name for n in t.within(program.nodes()) if isinstance(n, t.External)})


def reach(
    entries: Mapping[str, str], graph: Uses, origins: Mapping[str, t.Origin], files: set[str]
) -> dict[str, str]:
    """Every name that can be reached, with the last place in `files` on the way to it.
    `entries` maps each unit's entry to its file."""
    blame = dict(entries)
    pending = deque(entries)
    while pending:
        symbol = pending.popleft()
        origin = origins.get(symbol)
        own = origin and origin.file in files and symbol not in entries
        who = f"{origin.file}:{origin.line}: {origin.name}" if origin and own else blame[symbol]
        for used in graph.get(symbol, ()):
            if used not in blame:
                blame[used] = who
                pending.append(used)
    return blame
