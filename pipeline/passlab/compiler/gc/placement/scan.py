"""The local scan: reduces each block to its definitions, uses and safepoints, by number.

Objects that never need a slot are left out here.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

from passlab.compiler.gc.dialect import (
    CALLEE_ROOTED,
    GENERIC_CALLS,
    PRESERVE_BEGIN,
    PRESERVE_END,
    TRACKED,
)
from passlab.compiler.gc.placement.buffers import Buffer, Buffers, WordUse
from passlab.compiler.gc.placement.numbering import Numbering, Numbers
from passlab.compiler.gc.placement.provenance import PERMANENT
from passlab.compiler.gc.placement.refinement import Refinement
from passlab.compiler.ir import ControlFlow, Instruction, Operand
from passlab.compiler.ir.lexer import word_set

_USERS = word_set("load store cmpxchg atomicrmw ret resume icmp va_arg")
_NO_WORDS = WordUse()


class Kind:
    """Plain numbers, since an enumeration's members are slow to look up."""

    SAFEPOINT: Final = 0
    COLD_SAFEPOINT: Final = 1
    ACCESS: Final = 2  # a buffer is read or written
    DEFINITION: Final = 3  # without store sinking, new objects are stored here


@dataclass(slots=True, eq=False)
class Point:
    """A place, just before `instruction`, where the contents of slots matter."""

    kind: int
    instruction: Instruction
    held: Numbers = ()  # alive during the instruction, even if dead after it
    written: Numbers = ()  # buffer words
    array: Buffer | None = None  # a merged argument array
    arguments: Numbers = ()  # what a `julia.call` passes in its array
    returns_twice: bool = False
    live: frozenset[int] = frozenset()  # set by liveness
    need: frozenset[int] = frozenset()  # the part of `live` that must be in slots
    framed: bool = False  # set by frames: whether the frame is pushed here

    @property
    def is_safepoint(self) -> bool:
        return self.kind <= Kind.COLD_SAFEPOINT


@dataclass(slots=True)
class Step:
    defs: Numbers
    uses: Numbers
    point: Point | None = None
    is_select: bool = False  # its inputs are used only if its result is


class Scan:
    """`steps` and `points` have a list for each block."""

    def __init__(
        self, numbering: Numbering, refinement: Refinement, buffers: Buffers, sink_stores: bool
    ) -> None:
        self._flow = flow = numbering.flow
        self._numbering = numbering
        self._dialect = numbering.dialect
        self._free = refinement.free
        self._buffers = buffers
        self._preserved: dict[str, Numbers] = {}
        self._open_at_entry = _open_preserves(flow)
        self._sink_stores = sink_stores
        self.generic_calls: list[Point] = []
        self.steps = [self._scan_block(index) for index in range(len(flow.blocks))]
        self.points = [[step.point for step in steps if step.point] for steps in self.steps]

    def merge_argument_arrays(self) -> None:
        """Move each `julia.call` array into the frame, where it roots the arguments itself."""
        for point in self.generic_calls:
            point.array = self._buffers.add("arguments", len(point.arguments))

    def root_array_arguments(self) -> None:
        """Leave the arrays outside the frame, so that their arguments need slots."""
        for point in self.generic_calls:
            point.live = point.live.union(number for number in point.arguments if number >= 0)

    def _objects(self, operands: Iterable[Operand], user: Instruction) -> Numbers:
        found = []
        for operand in operands:
            if operand.value[0] == "%" and self._dialect.marker in operand.type:
                for number in self._numbering.of(operand, user):
                    if number >= 0 and number not in self._free:
                        found.append(number)
        return tuple(found)

    def _scan_block(self, index: int) -> list[Step]:
        block = self._flow.blocks[index]
        instructions = block.instructions[len(block.phis) :]
        defined, word_uses = self._numbering.defined, self._buffers.uses
        marker = self._dialect.marker
        tokens = set(self._open_at_entry[index])
        steps = []
        if index == 0 and word_uses:
            steps.append(Step((), (), Point(Kind.ACCESS, instructions[0])))
        is_after_definition = not self._sink_stores
        for instruction in instructions:
            if is_after_definition and instruction.opcode != "landingpad":
                if instruction.tail != "musttail":
                    steps.append(Step((), (), Point(Kind.DEFINITION, instruction)))
                is_after_definition = False
            if instruction.is_call:
                step = self._scan_call(instruction, tokens)
            elif (
                instruction in defined
                or instruction in word_uses
                or (instruction.opcode in _USERS and marker in instruction.text)
            ):
                step = self._scan_other(instruction)
            else:
                continue
            if step.defs or step.uses or step.point:
                steps.append(step)
                is_after_definition |= not self._sink_stores and instruction in defined
        return steps

    def _scan_other(self, instruction: Instruction) -> Step:
        opcode, operands = instruction.opcode, instruction.operands
        if opcode == "phi":
            raise instruction.error("a phi must be at the start of its block")
        if opcode in ("store", "ret") and operands:
            if any(lane.space != TRACKED for lane in self._dialect.lanes(operands[0].type)):
                raise instruction.error("a derived pointer may not be stored or returned")
        elif opcode == "icmp" and any(operand.value[0] != "%" for operand in operands):
            operands = ()  # but a freed object's address could come to equal another's
        defs = self._numbering.defined.get(instruction, ())
        step = Step(defs, self._objects(operands, instruction), None, opcode == "select")
        if words := self._buffers.uses.get(instruction):
            step.defs += tuple(words.killed)
            step.uses += tuple(words.read)
            step.point = Point(Kind.ACCESS, instruction, tuple(words.read), tuple(words.written))
        return step

    def _scan_call(self, call: Instruction, tokens: set[str]) -> Step:
        callee, parts = call.callee, call.parts
        words = self._buffers.uses.get(call, _NO_WORDS)
        bundled = [o for _, operands in parts.bundles for o in operands] if parts.bundles else []
        uses = self._objects([*parts.operands, *bundled], call) + tuple(words.read)
        step = Step(self._numbering.defined.get(call, ()) + tuple(words.killed), uses)
        if callee == PRESERVE_BEGIN:
            self._preserved[call.name] = uses
            tokens.add(call.name)
        elif callee == PRESERVE_END:
            tokens.discard(parts.operands[0].value)
        effects = self._dialect.effects(call)
        if effects.collects:
            if call.tail == "musttail":
                tokens.clear()  # the regions end with the function
            preserved = tuple(n for token in tokens for n in self._preserved[token])
            held = uses and self._objects([*self._rooted_by_caller(call), *bundled], call)
            if (held or words is not _NO_WORDS) and call.tail == "musttail":
                raise call.error("no frame is left to root the arguments of this musttail call")
            is_cold = self._sink_stores and effects.is_cold
            kind = Kind.COLD_SAFEPOINT if is_cold else Kind.SAFEPOINT
            step.uses += preserved
            step.point = Point(
                kind, call, held + preserved + tuple(words.read), tuple(words.written)
            )
            step.point.returns_twice = effects.returns_twice
            if in_array := parts.operands[GENERIC_CALLS.get(callee, len(parts.operands)) :]:
                step.point.arguments = tuple(
                    (self._objects([operand], call) or (PERMANENT,))[0] for operand in in_array
                )
                self.generic_calls.append(step.point)
        elif words is not _NO_WORDS:
            step.point = Point(Kind.ACCESS, call, tuple(words.read), tuple(words.written))
        return step

    def _rooted_by_caller(self, call: Instruction) -> list[Operand]:
        callee_roots = (
            (TRACKED, CALLEE_ROOTED) if "tailcc" in call.parts.flags else (CALLEE_ROOTED,)
        )
        lanes = self._dialect.lanes
        return [
            operand
            for operand in call.operands[: GENERIC_CALLS.get(call.callee)]
            if any(lane.space not in callee_roots for lane in lanes(operand.type))
        ]


def _open_preserves(flow: ControlFlow) -> list[frozenset[str]]:
    """For each block, the `gc_preserve` regions that begin above it and may not have ended."""
    home: dict[str, int] = {}
    events: dict[int, list[Instruction]] = {}
    for index, block in enumerate(flow.blocks):
        for call in block.instructions:
            if "gc_preserve_" in call.text and call.callee in (PRESERVE_BEGIN, PRESERVE_END):
                events.setdefault(index, []).append(call)
                home[call.name] = index
    entering: list[frozenset[str]] = [frozenset()] * len(flow.blocks)
    pending = sorted(events, reverse=True)
    while pending:
        index = pending.pop()
        tokens = set(entering[index])
        for call in events.get(index, ()):
            if call.callee == PRESERVE_BEGIN:
                tokens.add(call.name)
            else:
                tokens.discard(call.operands[0].value)
        for successor in flow.successors[index]:
            new = {
                token
                for token in tokens - entering[successor]
                if home[token] != successor and flow.dominates(home[token], successor)
            }
            if new:
                entering[successor] |= new
                pending.append(successor)
    return entering
