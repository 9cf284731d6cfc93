"""Reachability, in time linear in the graph and with no recursion."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Node = TypeVar("Node")


def reachable(
    roots: Iterable[Node], successors: Callable[[Node], Iterable[Node] | None]
) -> set[Node]:
    """The roots, and all that they lead to."""
    seen = set(roots)
    pending = list(seen)
    while pending:
        fresh = set(successors(pending.pop()) or ()) - seen
        seen |= fresh
        pending += fresh
    return seen
