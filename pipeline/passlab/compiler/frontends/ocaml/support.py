"""What the runtime provides, and refusing by name a program that can reach anything else.

Reach is worked out on symbols, not on what the optimiser keeps, so it is the same in every variant.
"""

import functools
import re
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.constants.toplevel import Program
from passlab.support.errors import PasslabError

_RUNTIME = Path(__file__).parents[2] / "runtime" / "ocaml"

# Features by the names of the primitives and units that they need.
FEATURES = {
    "effects": r"P(runstack|perform|resume|reperform)|caml_(alloc_stack|.*continuation)",
    "Domain.spawn": r"caml_domain_spawn",
    "threads": r"(Thread|Event)$",
    "Str": r"Str$",
    "Bigarray": r"Stdlib__Bigarray|Pbig|caml_ba_",
    "Marshal": r"caml_(in|out)put_value|caml_marshal",
    "weak tables": r"caml_(weak|ephe)_",
    "finalisers": r"caml_final_",
    "Gc.Memprof": r"caml_memprof_",
    "Unix beyond its clocks": r"Unix",
}

Uses = dict[str, list[str]]
"""The symbols and missing primitives that each symbol mentions."""


@functools.cache
def primitives() -> frozenset[str]:
    source = "\n".join(path.read_text() for path in _RUNTIME.glob("*.c"))
    return frozenset(re.findall(r"^PRIMITIVE [^(]*?(\w+)\(", source, re.MULTILINE))


def refusal(who: str, needed: str) -> PasslabError:
    feature = next((name for name, pattern in FEATURES.items() if re.match(pattern, needed)), None)
    what = f"{feature} ({needed})" if feature else f"the external {needed}"
    return PasslabError(f"{who} needs {what}, which passlab does not support; see docs/ocaml.md")


def check_user_code(who: str, units: Sequence[str], code: t.Body) -> None:
    """The runtime has only the one shape of Bigarray in which Random keeps its state."""
    externals = [node.name for _, node in t.walk(code) if isinstance(node, t.External)]
    for name in [*units, *externals]:
        if re.match(FEATURES["Bigarray"], name):
            raise refusal(who, name)


def uses(program: Program, entry: str) -> Uses:
    """`entry` stands for the effects of the top-level code."""
    graph: dict[str, set[str]] = {entry: set()}
    through: dict[t.Atom, set[str]] = {}

    def mentions(node: t.Node) -> set[str]:
        found = {n.name for n in t.within([node]) if isinstance(n, t.External)} - primitives()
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


def missing(program: Program) -> list[str]:
    externals = {n.name for n in t.within(program.nodes()) if isinstance(n, t.External)}
    return sorted(externals - primitives())


def check_reach(
    entries: Mapping[str, str],
    graph: Uses,
    absent: set[str],
    origins: Mapping[str, t.Origin],
    files: set[str],
) -> None:
    """`entries` maps each unit's entry to its file; a refusal names the last place in `files`."""
    blame = dict(entries)
    pending = deque(entries)
    while pending:
        symbol = pending.popleft()
        origin = origins.get(symbol)
        own = origin and origin.file in files and symbol not in entries
        who = f"{origin.file}:{origin.line}: {origin.name}" if origin and own else blame[symbol]
        for used in graph.get(symbol, ()):
            if used in absent:
                raise refusal(who, used)
            if used not in blame:
                blame[used] = who
                pending.append(used)
