"""Numbers the objects that a function refers to.

Each GC pointer in each value gets the number of the object that it points into, so casts, field
addresses and the packing of aggregates and vectors vanish from the later steps. A phi or select
gets a number of its own. If it merges interior pointers it is *lifted*: the number stands for
the same merge of their bases.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from passlab.compiler.gc.dialect import (
    CALLEE_ROOTED,
    LOADED,
    TRACKED,
    Dialect,
    Lane,
    roots_own_arguments,
)
from passlab.compiler.gc.placement.provenance import EXTERNAL, PERMANENT, Provenance
from passlab.compiler.ir import (
    ControlFlow,
    Function,
    Instruction,
    Operand,
    constant_elements,
    integer,
)
from passlab.compiler.ir.lexer import word_set

Numbers = tuple[int, ...]

_NO_RESULT_LANES = frozenset({"icmp", "alloca", "ptrtoint"})
_MASKED = ("llvm.masked.load.", "llvm.masked.gather.")  # the last operand fills the other lanes
_CARRIERS = word_set(
    "phi select freeze bitcast addrspacecast getelementptr extractvalue insertvalue "
    "extractelement insertelement shufflevector"
)


@dataclass(slots=True)
class Root:
    """An object that may need a slot: one lane of the value `name`."""

    name: str
    type: str
    lane: Lane
    block: int
    instruction: Instruction | None  # None for a parameter
    inputs: Numbers = ()  # of a phi or select
    lifted: bool = False

    def __str__(self) -> str:
        name = self.name + "".join(f"[{index}]" for index in self.lane.path)
        return f"base of {name}" if self.lifted else name


class Numbering:
    def __init__(self, function: Function, flow: ControlFlow, provenance: Provenance) -> None:
        self.function = function
        self.flow = flow
        self.dialect = provenance.dialect
        self.provenance = provenance
        self.roots: list[Root] = []
        self.defined: dict[Instruction | None, Numbers] = {}  # None: the parameters
        self._values: dict[str, Numbers] = {}
        self._carriers: list[Instruction] = []
        self._block = 0
        self._number_parameters(function)
        marker = self.dialect.marker
        for index, block in enumerate(flow.blocks):
            self._block = index
            for instruction in block.instructions:
                if instruction.name and marker in instruction.text:
                    self._number(instruction)
        self._connect_merges()
        self._lift_interior_merges()
        self._drop_trivial_merges()

    def of(self, operand: Operand, user: Instruction) -> Numbers:
        """The number of each GC pointer in an operand."""
        lanes = self.dialect.lanes(operand.type)
        if not lanes or operand.value[0] != "%":
            return (PERMANENT,) * len(lanes)
        numbers = self._values.get(operand.value)
        if numbers is None or len(numbers) != len(lanes):
            raise user.error(f"{operand.value} is not defined here as a {operand.type}")
        return numbers

    def _number_parameters(self, function: Function) -> None:
        own = (TRACKED, CALLEE_ROOTED) if roots_own_arguments(function) else (CALLEE_ROOTED,)
        for parameter in function.parameters:
            self._values[parameter.value] = tuple(
                self._add(Root(parameter.value, parameter.type, lane, 0, None))
                if lane.space in own
                else EXTERNAL
                for lane in self.dialect.lanes(parameter.type)
            )
        self.defined[None] = tuple(range(len(self.roots)))

    def _add(self, root: Root) -> int:
        self.roots.append(root)
        return len(self.roots) - 1

    def _number(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        if opcode in _NO_RESULT_LANES:
            return
        lanes = self.dialect.lanes(instruction.type)
        if not lanes:
            if opcode == "addrspacecast" and self.dialect.lanes(instruction.operands[0].type):
                raise instruction.error(
                    "this cast hides an object from the collector; use julia.pointer_from_objref"
                )
            return
        if opcode in _CARRIERS:
            self._carriers.append(instruction)
        numbers = self._alias(instruction, lanes)
        if numbers is None:
            numbers = self._define(instruction, lanes)
        elif len(numbers) != len(lanes):
            raise instruction.error("the types of its operands and result do not fit together")
        self._values[instruction.name] = numbers

    def _define(self, instruction: Instruction, lanes: Sequence[Lane]) -> Numbers:
        is_merge = instruction.opcode in ("phi", "select")
        if not is_merge and any(lane.space != TRACKED for lane in lanes):
            raise instruction.error("the object behind this derived pointer is unknown")
        name, type_ = instruction.name, instruction.type
        numbers = self.defined[instruction] = tuple(
            self._add(Root(name, type_, lane, self._block, instruction, (), lane.space != TRACKED))
            for lane in lanes
        )
        return numbers

    def _alias(self, instruction: Instruction, lanes: Sequence[Lane]) -> Numbers | None:
        """The numbers of a result that points into known objects; None if it is a new one."""
        operands = instruction.operands
        match instruction.opcode:
            case "addrspacecast" if not self.dialect.lanes(operands[0].type):
                if lanes[0].space == TRACKED:
                    return None
                return (self.provenance.of_memory(operands[0].value),) * len(lanes)
            case "addrspacecast" | "bitcast" | "freeze":
                return self.of(operands[0], instruction)
            case "getelementptr":
                base = self.of(operands[0], instruction)
                return base * len(lanes) if len(base) == 1 else base
            case "inttoptr":
                return self._from_integer(instruction, lanes)
            case "load" if all(lane.space == LOADED for lane in lanes):
                return (self.of(operands[0], instruction) or (EXTERNAL,))[:1] * len(lanes)
            case "load" | "call" if self._reads_table(instruction, lanes):
                return (PERMANENT,) * len(lanes)
            case "call" if instruction.callee == "julia.gc_loaded":
                return self.of(operands[0], instruction)
            case "extractvalue":
                return self._extract(instruction, tuple(instruction.parts.indices))
            case "insertvalue":
                return self._insert(instruction, tuple(instruction.parts.indices))
            case "extractelement" if (index := integer(operands[1].value)) is not None:
                return self._extract(instruction, (index,)) or (PERMANENT,)
            case "insertelement" if (index := integer(operands[2].value)) is not None:
                return self._insert(instruction, (index,))
            case "shufflevector":
                return self._shuffle(instruction, len(lanes))
        return None

    def _reads_table(self, read: Instruction, lanes: Sequence[Lane]) -> bool:
        """The optimiser turns a switch between constants, derived ones too, into a table of them.
        A vectorised loop gathers from it."""
        if all(lane.space == TRACKED for lane in lanes):
            return False
        operands = read.operands
        if read.is_call and not (read.callee.startswith(_MASKED) and operands[-1].value[0] != "%"):
            return False
        return self.provenance.is_constant_memory(operands[0].value)

    def _from_integer(self, cast: Instruction, lanes: Sequence[Lane]) -> Numbers:
        """An immediate, unless the integer is plainly an object's address."""
        source = self.provenance.definitions.get(cast.operands[0].value)
        if source is not None and source.opcode == "ptrtoint":
            numbers = self.of(source.operands[0], source)
            if len(numbers) == len(lanes):
                return numbers
        return (PERMANENT,) * len(lanes)

    def _paths(self, instruction: Instruction) -> Iterator[tuple[Numbers, int]]:
        whole = instruction.operands[0]
        paths = [lane.path for lane in self.dialect.lanes(whole.type)]
        return zip(paths, self.of(whole, instruction), strict=True)

    def _extract(self, instruction: Instruction, prefix: Numbers) -> Numbers:
        return tuple(n for path, n in self._paths(instruction) if path[: len(prefix)] == prefix)

    def _insert(self, instruction: Instruction, prefix: Numbers) -> Numbers:
        inserted = iter(self.of(instruction.operands[1], instruction))
        return tuple(
            next(inserted, number) if path[: len(prefix)] == prefix else number
            for path, number in self._paths(instruction)
        )

    def _shuffle(self, instruction: Instruction, count: int) -> Numbers:
        left, right, mask = instruction.operands[:3]
        both = self.of(left, instruction) + self.of(right, instruction)
        if mask.value[0] == "<":
            indices = [integer(element.value) or 0 for element in constant_elements(mask.value)]
        else:  # zeroinitializer, or splat (i32 N)
            indices = [integer(mask.value.rstrip(")").split()[-1]) or 0] * count
        return tuple(both[index] for index in indices if 0 <= index < len(both))

    def _connect_merges(self) -> None:
        for merge, numbers in self.defined.items():
            if merge is None or merge.opcode not in ("phi", "select"):
                continue
            operands = merge.operands
            if merge.opcode == "select":
                operands = operands[1:]
            else:
                _check_incoming(merge, self.flow, self.roots[numbers[0]].block)
            inputs = [self.of(operand, merge) for operand in operands]
            if any(len(each) != len(numbers) for each in inputs):
                raise merge.error("its operands have different types")
            for number, column in zip(numbers, zip(*inputs, strict=True), strict=True):
                self.roots[number].inputs = column

    def _lift_interior_merges(self) -> None:
        """The optimiser makes tracked pointers into, and past, the middle of an object."""
        interior = [i for i in self._carriers if _makes_interior(i, self.dialect)]
        if not interior:
            return
        users: dict[str, list[Instruction]] = {}
        for carrier in self._carriers:
            for operand in carrier.operands:
                users.setdefault(operand.value, []).append(carrier)
        while interior:
            for user in users.pop(interior.pop().name, ()):
                interior.append(user)
                for number in self.defined.get(user, ()):
                    if not self.roots[number].inputs:
                        raise user.error("the object behind this interior pointer is unknown")
                    self.roots[number].lifted = True

    def _drop_trivial_merges(self) -> None:
        """A merge of one object with itself, such as a pointer walking over it, is that object."""
        same: dict[int, int] = {}

        def find(number: int) -> int:
            while number in same:
                number = same[number]
            return number

        merges = [(number, root) for number, root in enumerate(self.roots) if root.inputs]
        for number, root in [*merges, *reversed(merges), *merges]:
            others = {find(each) for each in root.inputs} - {number}
            if len(others) == 1 and number not in same:
                same[number] = others.pop()
        if same:
            for number in sorted(same):
                same[number] = find(number)
            self._values = {name: tuple(map(find, ns)) for name, ns in self._values.items()}
            for _, root in merges:
                root.inputs = tuple(map(find, root.inputs))


def _makes_interior(instruction: Instruction, dialect: Dialect) -> bool:
    if instruction.opcode not in ("getelementptr", "addrspacecast"):
        return False
    if dialect.lanes(instruction.type)[0].space != TRACKED:
        return False
    return bool(dialect.lanes(instruction.operands[0].type))


def _check_incoming(phi: Instruction, flow: ControlFlow, block: int) -> None:
    expected = {flow.blocks[predecessor].name for predecessor in flow.predecessors[block]}
    if set(phi.parts.labels) != expected:
        raise phi.error("a phi needs one value for each predecessor of its block")
