"""Control flow and dominators.

Blocks are numbered in reverse postorder from the entry, so a block's dominators have smaller
numbers. Unreachable blocks have no number. Nothing here recurses.
"""

from collections.abc import Sequence
from functools import cached_property

from passlab.compiler.ir.entities import Function
from passlab.compiler.ir.instruction import Block


class ControlFlow:
    """A snapshot of a function's graph. Edge lists have no repeats."""

    def __init__(self, function: Function) -> None:
        by_name = {block.name: block for block in function.blocks}
        if len(by_name) != len(function.blocks):
            raise function.error(f"two blocks of {function.spelling} have the same label")
        targets = {name: list(dict.fromkeys(block.successors)) for name, block in by_name.items()}
        entry = function.blocks[0].name
        for name, labels in targets.items():
            for label in labels:
                if label not in by_name or label == entry:
                    raise by_name[name].terminator.error(f"cannot branch to {label}")
        self.blocks: list[Block] = [by_name[name] for name in _reverse_postorder(entry, targets)]
        self.index = {block.name: number for number, block in enumerate(self.blocks)}
        self.successors = [[self.index[t] for t in targets[block.name]] for block in self.blocks]
        self.predecessors: list[list[int]] = [[] for _ in self.blocks]
        for number, successors in enumerate(self.successors):
            for successor in successors:
                self.predecessors[successor].append(number)

    @cached_property
    def idom(self) -> list[int]:
        """Each block's immediate dominator; the entry's is itself."""
        return _immediate_dominators(self.predecessors)

    @cached_property
    def _intervals(self) -> tuple[list[int], list[int]]:
        """Each block's preorder number in the dominator tree, and the size of its subtree."""
        size = [1] * len(self.blocks)
        for block in range(len(size) - 1, 0, -1):
            size[self.idom[block]] += size[block]
        first, free = [0] * len(size), [1] * len(size)
        for block in range(1, len(size)):
            parent = self.idom[block]
            first[block] = free[parent]
            free[parent] += size[block]
            free[block] = first[block] + 1
        return first, size

    def dominates(self, above: int, below: int) -> bool:
        """Whether every path to `below` passes `above`. A block dominates itself."""
        first, size = self._intervals
        return first[above] <= first[below] < first[above] + size[above]

    @cached_property
    def loops(self) -> list[int]:
        """The header of the innermost natural loop around each block, or -1. For a header, that
        of the loop around its own."""
        parent = [-1] * len(self.blocks)
        outermost = list(range(len(self.blocks)))
        for header in range(len(self.blocks) - 1, 0, -1):
            pending = self.latches(header)
            while pending:
                block = pending.pop()
                while outermost[block] != block:
                    outermost[block] = outermost[outermost[block]]
                    block = outermost[block]
                if block != header:
                    parent[block] = outermost[block] = header
                    pending += self.predecessors[block]
        return parent

    def latches(self, header: int) -> list[int]:
        """The blocks that branch back to `header` from inside its natural loop."""
        return [p for p in self.predecessors[header] if p >= header and self.dominates(header, p)]


def _reverse_postorder(entry: str, targets: dict[str, list[str]]) -> list[str]:
    order, seen = [], {entry}
    stack = [(entry, reversed(targets[entry]))]
    while stack:
        name, pending = stack[-1]
        for target in pending:
            if target not in seen:
                seen.add(target)
                stack.append((target, reversed(targets[target])))
                break
        else:
            order.append(name)
            stack.pop()
    return order[::-1]


def _immediate_dominators(predecessors: Sequence[Sequence[int]]) -> list[int]:
    """Cooper, Harvey and Kennedy's iteration. Meeting the latest predecessor first keeps it
    linear on a long chain of blocks that all branch to one exit."""
    idom = [-1] * len(predecessors)
    idom[0] = 0
    changed = True
    while changed:
        changed = False
        for block in range(1, len(idom)):
            best = -1
            for other in reversed(predecessors[block]):
                if idom[other] < 0:
                    continue
                while best >= 0 and other != best:
                    if other > best:
                        other = idom[other]
                    else:
                        best = idom[best]
                best = other
            if idom[block] != best:
                idom[block], changed = best, True
    return idom
