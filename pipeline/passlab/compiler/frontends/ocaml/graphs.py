"""Reachability, in time linear in the graph and with no recursion."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

Node = TypeVar("Node")


def reachable(roots: Iterable[Node], edges: Mapping[Node, Iterable[Node]]) -> set[Node]:
    """The roots, and all that they lead to."""
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            pending += edges.get(node, ())
    return found
