"""Naming the objects behind a function's values.

Every value with tracked or derived pointers in it maps to one name for each pointer. Instructions
that only move pointers about make no new name.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from passlab.compiler.gc.checker.dialect import Dialect
from passlab.compiler.gc.checker.layout import DERIVED, TRACKED
from passlab.compiler.gc.checker.steps import LASTING, UNDEFINED, Choice, Op, Program, Step
from passlab.compiler.ir import Instruction, Operand, constant_elements, integer

Names = tuple[str, ...]

_POINTER_OPERANDS = {
    **dict.fromkeys(("getelementptr", "bitcast", "addrspacecast", "freeze"), slice(1)),
    "select": slice(1, 3),
    "phi": slice(None),
}


class Objects:
    """Call `enter` for each block in reverse postorder, and `finish` after the last."""

    def __init__(self, program: Program, dialect: Dialect) -> None:
        self._program = program
        self._dialect = dialect
        self._layout = dialect.layout
        self._names: dict[str, Names] = {}
        self._phis: list[tuple[int, Instruction]] = []
        self._by_reference: set[str] = set()  # parameters whose contents the caller keeps alive
        self._block = -1
        self.steps: list[Step] = []

    @cached_property
    def definitions(self) -> dict[str, Instruction]:
        return {i.name: i for i in self._program.function.instructions() if i.name}

    def enter(self) -> None:
        self._block += 1
        self.steps = []
        self._program.steps.append(self.steps)

    def finish(self) -> None:
        index = self._program.flow.index
        for block, phi in self._phis:
            edges = zip(phi.parts.labels, phi.operands, strict=True)
            inputs = {index[label]: self.of(value, phi) for label, value in edges if label in index}
            if not inputs.keys() >= set(self._program.flow.predecessors[block]):
                raise phi.error("a predecessor is missing from this phi")
            for lane, name in enumerate(self._names[phi.name]):
                picked = {source: names[lane] for source, names in inputs.items()}
                self._program.choices[name] = Choice(block, picked)

    def of(self, operand: Operand, at: Instruction) -> Names:
        value = operand.value
        count = len(self._layout.pointers(operand.type))
        if not count:
            return ()
        if value[0] == "%":
            names = self._names.get(value, ())
            if len(names) != count:
                raise at.error(f"{value} is not defined as {operand.type} before this use")
            return names
        if value in ("undef", "poison"):
            return (UNDEFINED,) * count
        if value[0] in "{[<":
            names = tuple(name for part in constant_elements(value) for name in self.of(part, at))
            if len(names) != count:
                raise at.error(f"a constant does not fit the type {operand.type}")
            return names
        return (LASTING,) * count

    def use(self, at: Instruction, operands: Sequence[Operand]) -> None:
        if names := tuple(name for operand in operands for name in self.of(operand, at)):
            self.steps.append(Step(Op.USE, at, names))

    def define(self, at: Instruction) -> Names:
        """Give an instruction's result new objects."""
        names = self._names[at.name] = self._name(at.name, at.type)
        if names:
            self.steps.append(Step(Op.DEFINE, at, names))
        return names

    def define_unnamed(self, at: Instruction, name: str) -> None:
        """An object that is only ever in memory."""
        self._program.home[name] = self._block
        self.steps.append(Step(Op.DEFINE, at, (name,)))

    def _name(self, value: str, type_: str) -> Names:
        count = len(self._layout.pointers(type_))
        names = (value,) if count == 1 else tuple(f"{value}[{lane}]" for lane in range(count))
        for name in names:
            self._program.home[name] = self._block
        return names

    def parameter(self, parameter: Operand, *, rooted_by_caller: bool) -> None:
        pointers = self._layout.pointers(parameter.type)
        if not pointers or (pointers[0].space == DERIVED and "readonly" in parameter.attributes):
            self._by_reference.add(parameter.value)
        names = self._name(parameter.value, parameter.type)
        self._names[parameter.value] = tuple(
            LASTING if rooted_by_caller or pointer.space != TRACKED else name
            for name, pointer in zip(names, pointers, strict=True)
        )

    def lasting(self, at: Instruction) -> None:
        self._names[at.name] = (LASTING,) * len(self._layout.pointers(at.type))

    def derive(self, at: Instruction) -> None:
        """The result points into the objects of the first operand."""
        count = len(self._layout.pointers(at.type))
        if not count:
            return
        if bases := self.of(at.operands[0], at):
            self._names[at.name] = bases if len(bases) == count else bases[:1] * count
        elif self._makes_object(at):
            self.define(at)
        else:
            self.lasting(at)

    def _makes_object(self, cast: Instruction) -> bool:
        if cast.opcode != "addrspacecast" or self._layout.pointers(cast.type)[0].space != TRACKED:
            return False
        source = cast.operands[0].value
        # The caller keeps alive what a plain argument holds, not what it points into.
        is_argument = not self._by_reference.isdisjoint(self._origins(source))
        return is_argument or not self._dialect.is_lasting(source, self.definitions)

    def load(self, at: Instruction, address: Operand, *, from_stack: bool) -> Names:
        names = self.define(at)
        if names and not from_stack and (parent := self._holder(at, address)):
            self._program.parents.update(dict.fromkeys(names, parent))
        return names

    def _holder(self, load: Instruction, address: Operand) -> str | None:
        """The object that keeps a loaded one alive, if there is one."""
        bases = self.of(address, load)
        if self.keeps_contents(address, load):
            return LASTING
        if len(bases) > 1 or not self._dialect.is_immutable(load):
            return None
        if bases:
            return bases[0]
        return LASTING if self._dialect.is_lasting(address.value, self.definitions) else None

    def keeps_contents(self, address: Operand, at: Instruction) -> bool:
        """Whether the objects in the memory at `address` are kept alive elsewhere."""
        is_lasting = set(self.of(address, at)) <= {LASTING}
        return is_lasting and all(map(self._keeps_contents, self._origins(address.value)))

    def is_raw_copy(self, value: Operand) -> bool:
        """Whether a value with no pointers in its type may have the bits of one."""
        source = self.definitions.get(value.value)
        is_copy = source is not None and source.opcode in ("load", "ptrtoint")
        return is_copy and not self._layout.pointers(value.type)

    def _keeps_contents(self, origin: str) -> bool:
        if origin[0] == "%":
            return origin in self._by_reference
        return self._dialect.is_constant_global(origin)

    def _origins(self, pointer: str) -> Iterator[str]:
        """The pointers that this one may be an offset from."""
        pending, seen = [pointer], {pointer}
        while pending:
            definition = self.definitions.get(pointer := pending.pop())
            if definition is None or definition.opcode not in _POINTER_OPERANDS:
                yield pointer
                continue
            sources = {o.value for o in definition.operands[_POINTER_OPERANDS[definition.opcode]]}
            pending += sources - seen
            seen |= sources

    def phi(self, at: Instruction) -> None:
        if names := self._name(at.name, at.type):
            self._names[at.name] = names
            self._phis.append((self._block, at))
            self._program.phis.setdefault(self._block, []).extend(names)

    def select(self, at: Instruction) -> None:
        condition, *arms = at.operands
        pairs = list(zip(self.of(arms[0], at), self.of(arms[1], at), strict=False))
        conditions = [self._condition(condition, lane) for lane in range(len(pairs))]
        self._choose(at, list(zip(conditions, pairs, strict=True)))

    def _condition(self, condition: Operand, lane: int) -> str:
        """A spelling that a vector's lane shares with the scalar extracted from it."""
        if condition.type != "i1":
            return f"{condition.value}[{lane}]"
        definition = self.definitions.get(condition.value)
        if definition and definition.opcode == "extractelement":
            return "{}[{}]".format(*(operand.value for operand in definition.operands))
        return condition.value

    def _choose(self, at: Instruction, lanes: Sequence[tuple[str, Names]]) -> None:
        """Each pointer of the result is one of some objects, picked by a selector."""
        names = self._name(at.name, at.type)
        if len(names) != len(lanes):
            raise at.error("the operands do not fit the result's type")
        for name, (selector, inputs) in zip(names, lanes, strict=True):
            self._program.choices[name] = Choice(selector, dict(enumerate(inputs)))
            self.steps.append(Step(Op.USE, at, inputs, result=name))
        self.define(at)

    def extractvalue(self, at: Instruction) -> None:
        whole = at.operands[0]
        self._names[at.name] = self.of(whole, at)[self._layout.part(whole.type, at.parts.indices)]

    def insertvalue(self, at: Instruction) -> None:
        whole, part = at.operands
        names = list(self.of(whole, at))
        names[self._layout.part(whole.type, at.parts.indices)] = self.of(part, at)
        self._names[at.name] = tuple(names)

    def extractelement(self, at: Instruction) -> None:
        names, index = self.of(at.operands[0], at), at.operands[1].value
        lane = integer(index)
        if names and lane is None:
            self._choose(at, [(f"{index} of {len(names)}", names)])
        elif names and lane is not None:
            self._names[at.name] = (names[lane] if 0 <= lane < len(names) else UNDEFINED,)

    def insertelement(self, at: Instruction) -> None:
        names, new = self.of(at.operands[0], at), self.of(at.operands[1], at)
        index = at.operands[2].value
        chosen = integer(index)
        if names and chosen is None:
            self._choose(at, [(f"{index} is {i}", (*new, old)) for i, old in enumerate(names)])
        elif new:
            self._names[at.name] = tuple(new[0] if i == chosen else n for i, n in enumerate(names))

    def shufflevector(self, at: Instruction) -> None:
        left, right, mask = at.operands[:3]
        if not (names := self.of(left, at) + self.of(right, at)):
            return
        count = len(self._layout.pointers(at.type))
        if mask.value[0] == "<":
            picks = [element.value for element in constant_elements(mask.value)]
        elif mask.value.startswith("splat"):
            picks = [mask.value.rstrip(") ").split()[-1]] * count
        else:
            picks = ["0" if mask.value == "zeroinitializer" else mask.value] * count
        by_pick = {str(lane): name for lane, name in enumerate(names)}
        self._names[at.name] = tuple(by_pick.get(pick, UNDEFINED) for pick in picks)
