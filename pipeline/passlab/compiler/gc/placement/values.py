"""Gives each numbered object a scalar tracked pointer that can be stored in a slot.

Lanes are extracted, and lifted phis and selects are made, only for objects that are stored.
"""

from collections.abc import Container

from passlab.compiler.gc.dialect import TRACKED, Dialect, Lane
from passlab.compiler.gc.placement.numbering import Numbering, Root
from passlab.compiler.ir import Edits, Function, Operand, parse_type
from passlab.compiler.ir.types import element_at, resolve


def extract_lane(
    function: Function, dialect: Dialect, code: list[str], whole: Operand, lane: Lane
) -> str:
    """Append to `code` what turns one lane of a value into a tracked pointer, and name that."""
    type_, value = parse_type(whole.type), whole.value
    for index in lane.path:
        part = function.fresh("lane")
        if resolve(type_, dialect.module.types).kind == "vector":
            code.append(f"{part} = extractelement {type_.text} {value}, i32 {index}")
        else:
            code.append(f"{part} = extractvalue {type_.text} {value}, {index}")
        type_, value = element_at(type_, index, dialect.module.types), part
    if lane.type == dialect.tracked:
        return value
    part = function.fresh("lane")
    cast = "bitcast" if lane.space == TRACKED else "addrspacecast"
    code.append(f"{part} = {cast} {lane.type} {value} to {dialect.tracked}")
    return part


class Scalars:
    def __init__(self, numbering: Numbering, free: Container[int], edits: Edits) -> None:
        self._function = numbering.function
        self._flow = numbering.flow
        self._roots = numbering.roots
        self._dialect = numbering.dialect
        self._free = free
        self._edits = edits
        self._names: dict[int, str] = {}
        self._unmade: list[int] = []

    def name(self, number: int) -> str:
        """The scalar for an object, available right after its definition."""
        name = self._reserve(number)
        while self._unmade:
            self._lift(self._unmade.pop())
        return name

    def after_definition(self, number: int) -> list[str]:
        root = self._roots[number]
        source = root.instruction
        if source is None or source.opcode in ("phi", "landingpad"):
            return self._edits.start(self._flow.blocks[root.block])
        if source.opcode in ("invoke", "callbr"):
            return self._edits.start(self._flow.blocks[self._flow.successors[root.block][0]])
        return self._edits.after(source)

    def _reserve(self, number: int) -> str:
        if number < 0 or number in self._free:
            return "null"
        if number not in self._names:
            root = self._roots[number]
            if root.lifted:
                self._names[number] = self._function.fresh("base")
                self._unmade.append(number)
            elif root.type == self._dialect.tracked:
                self._names[number] = root.name
            else:
                code, whole = self.after_definition(number), Operand(root.type, root.name)
                self._names[number] = extract_lane(
                    self._function, self._dialect, code, whole, root.lane
                )
        return self._names[number]

    def _lift(self, number: int) -> None:
        root, name, tracked = self._roots[number], self._names[number], self._dialect.tracked
        assert root.instruction is not None
        bases = [self._reserve(each) for each in root.inputs]
        if root.instruction.opcode == "phi":
            pairs = zip(bases, root.instruction.parts.labels, strict=True)
            incoming = ", ".join(f"[ {base}, {label} ]" for base, label in pairs)
            block = self._flow.blocks[root.block]
            self._edits.phis(block).append(f"{name} = phi {tracked} {incoming}")
        else:
            code = self._edits.after(root.instruction)
            condition = self._condition(code, root, root.instruction.operands[0])
            code.append(
                f"{name} = select i1 {condition}, {tracked} {bases[0]}, {tracked} {bases[1]}"
            )

    def _condition(self, code: list[str], root: Root, condition: Operand) -> str:
        if condition.type == "i1":
            return condition.value
        bit = self._function.fresh("lane")
        code.append(f"{bit} = extractelement {condition}, i32 {root.lane.path[-1]}")
        return bit
