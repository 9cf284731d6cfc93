"""Edits to a function: batches of insertions, and changes of control flow that keep phis right."""

from passlab.compiler.ir.entities import Function
from passlab.compiler.ir.instruction import Block, Instruction


def set_incoming(phi: Instruction, incoming: list[tuple[str, str]]) -> None:
    """Give a phi new (value, block) pairs."""
    pairs = ", ".join(f"[ {value}, {label} ]" for value, label in incoming)
    head = " ".join(filter(None, (phi.parts.flags, phi.type)))
    phi.rewrite(f"{phi.name} = phi {head} {pairs}")


def rename_predecessors(function: Function, renamed: dict[str, str]) -> None:
    """After splitting blocks: make every phi name the last piece of each, `renamed[label]`."""
    for block in function.blocks:
        for phi in block.phis:
            if not renamed.keys().isdisjoint(phi.uses):
                phi.substitute(renamed)


def split_edges(function: Function, edges: list[tuple[Block, Block]]) -> list[Block]:
    """Put a new block, holding only a branch, on each (source, target) edge."""
    middles = []
    after: dict[Block, list[Block]] = {}
    retargeted: dict[Block, dict[str, str]] = {}
    entered: dict[Block, dict[str, str]] = {}
    for source, target in edges:
        middle = Block(function.fresh("edge"), [function.instruction(f"br label {target.name}")])
        middles.append(middle)
        after.setdefault(source, []).append(middle)
        retargeted.setdefault(source, {})[target.name] = middle.name
        entered.setdefault(target, {})[source.name] = middle.name
    for source, labels in retargeted.items():
        source.terminator.substitute(labels)
    for target, labels in entered.items():
        for phi in target.phis:
            # A switch's several edges to one block have become one.
            moved = {labels[label]: value for value, label in phi.incoming if label in labels}
            kept = [(value, label) for value, label in phi.incoming if label not in labels]
            set_incoming(phi, kept + [(value, label) for label, value in moved.items()])
    function.blocks = [b for block in function.blocks for b in (block, *after.get(block, ()))]
    return middles


class Edits:
    """Insertions and removals, gathered while a pass reads a function and then made in one go.

    Each method gives the list of instruction texts to append to.
    """

    def __init__(self, function: Function) -> None:
        self._function = function
        self._before: dict[Instruction, list[str]] = {}
        self._after: dict[Instruction, list[str]] = {}
        self._phis: dict[Block, list[str]] = {}
        self._start: dict[Block, list[str]] = {}
        self.removed: set[Instruction] = set()

    def before(self, instruction: Instruction) -> list[str]:
        return self._before.setdefault(instruction, [])

    def after(self, instruction: Instruction) -> list[str]:
        return self._after.setdefault(instruction, [])

    def phis(self, block: Block) -> list[str]:
        return self._phis.setdefault(block, [])

    def start(self, block: Block) -> list[str]:
        """After the phis, and ahead of anything inserted before the first other instruction."""
        return self._start.setdefault(block, [])

    def apply(self) -> None:
        make = self._function.instruction
        touched = self._before.keys() | self._after.keys() | self.removed
        for block in self._function.blocks:
            old = block.instructions
            if block in self._start:
                at = block.first_insertion_point
                old[at:at] = map(make, self._start[block])
            if block in self._phis:
                at = len(block.phis)
                old[at:at] = map(make, self._phis[block])
            if touched.isdisjoint(old):
                continue
            block.instructions = new = []
            for instruction in old:
                if instruction not in touched:
                    new.append(instruction)
                    continue
                new += map(make, self._before.get(instruction, ()))
                if instruction not in self.removed:
                    new.append(instruction)
                new += map(make, self._after.get(instruction, ()))
