"""Edits to a function's control flow that keep its phis right."""

from passlab.ir.entities import Function
from passlab.ir.instruction import Block, Instruction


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
