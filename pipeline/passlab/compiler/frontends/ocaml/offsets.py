"""Assigns every function and captured variable its place in a closure block.

In the infix layout a set of closures is one block. Each function has a header, a code pointer,
its arity and, above arity 1, a second code pointer; the captured variables follow them all. In the
separate layout each function has a block, and captures the others of its set like any variable.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from passlab.compiler.frontends.ocaml import closures
from passlab.compiler.frontends.ocaml import tree as t
from passlab.support.errors import PasslabError


class OffsetError(PasslabError):
    """An offset is defined twice or missing, which is a fault of the compiler."""


class Place(NamedTuple):
    block: str
    offset: int
    """In words from the block's first field."""


@dataclass(frozen=True)
class Block:
    name: str
    functions: tuple[t.Function, ...]
    variables: dict[t.Var, int]
    start_of_environment: int

    @property
    def words(self) -> int:
        return self.start_of_environment + len(self.variables)


class Offsets:
    def __init__(self, imported: Mapping[str, Place]) -> None:
        self._places = dict(imported)
        self.blocks: dict[str, Block] = {}

    def place(self, function: str) -> Place:
        if function not in self._places:
            raise OffsetError(f"compiler error: the closure offset of {function} is missing")
        return self._places[function]

    def blocks_of(self, node: t.SetOfClosures) -> list[Block]:
        names = dict.fromkeys(self.place(function.symbol).block for function in node.functions)
        return [self.blocks[name] for name in names]

    def add_block(self, functions: Sequence[t.Function], variables: Sequence[t.Var]) -> None:
        name = f"{functions[0].symbol}$closure"
        position = -1  # the first function's header is the block's own
        for function in functions:
            if function.symbol in self._places:
                raise OffsetError(
                    f"compiler error: the closure offset of {function.symbol} is defined twice"
                )
            self._places[function.symbol] = Place(name, position + 1)
            position += 4 if function.arity > 1 else 3
        offsets = {var: position + index for index, var in enumerate(variables)}
        if len(offsets) != len(variables):
            raise OffsetError(f"compiler error: a variable's offset in {name} is defined twice")
        self.blocks[name] = Block(name, tuple(functions), offsets, position)


def assign(
    sets: Iterable[t.SetOfClosures],
    captures: closures.Captures,
    imported: Mapping[str, Place],
    layout: str,
) -> Offsets:
    offsets = Offsets(imported)
    for node in sets:
        if layout == "infix":
            offsets.add_block(node.functions, closures.of_set(node, captures))
        else:
            for function in node.functions:
                offsets.add_block([function], captures[function.symbol])
    return offsets
