"""Recognising a slot whose index is computed from an address in an alloca.

Word k of the alloca then has slot `first + k`, so a store at a variable index that is repeated
through such a slot leaves each word's object in that word's slot, whichever word it hit.
"""

from collections.abc import Mapping
from typing import NamedTuple

from passlab.compiler.ir import Instruction, integer


class Mirror(NamedTuple):
    first: str  # the address of the first slot
    alloca: str
    address: str
    offset: int  # in bytes from `address`
    words: int  # an address outside these goes to one spare slot after them


def mirror_at(slot: str, definitions: Mapping[str, Instruction]) -> Mirror | None:
    """`slot` as `first + min((address - alloca + offset) >> 3, words)`, if that is what it is."""

    def inputs(value: str, opcode: str, count: int, flags: str = "") -> list[str]:
        made = definitions.get(value)
        fits = made and (made.opcode, made.parts.flags) == (opcode, flags)
        if not made or not fits or len(made.operands) != count:
            return [""] * count
        is_narrow = made.type[0] == "i" and made.type not in ("i1", "i64")
        return ["" if is_narrow else operand.value for operand in made.operands]

    first, word = inputs(slot, "getelementptr", 2)
    is_inside, index, spare = inputs(word, "select", 3)
    offset, shift = inputs(index, "lshr", 2)
    distance, added = inputs(offset, "add", 2)
    (address,), (alloca,) = (inputs(value, "ptrtoint", 1) for value in inputs(distance, "sub", 2))
    words, bytes_ = integer(spare), integer(added)
    if inputs(is_inside, "icmp", 2, "ult") != [index, spare] or shift != "3":
        return None
    if not (words and words > 0 and bytes_ is not None and address and alloca):
        return None
    is_by_words = definitions[slot].parts.element_type.endswith(("addrspace(10)", "addrspace(10)*"))
    return Mirror(first, alloca, address, bytes_, words) if is_by_words else None
