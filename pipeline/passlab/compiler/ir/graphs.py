"""Reachability and cycles, in time linear in the graph and with no recursion."""

from collections.abc import Callable, Iterable, Iterator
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


def components(roots: Iterable[str], edges: Callable[[str], Iterable[str]]) -> list[list[str]]:
    """The strongly connected components, each after those that it leads to. This is the path-based
    algorithm."""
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
