"""Brings a function into the shape that the later steps assume, or refuses it.

Afterwards every block is reachable, every name has one definition, no GC pointer is undefined,
a derived pointer's lane is a constant, and an invoke's result is defined at the start of a block.
"""

import re

from passlab.compiler.gc.dialect import FRAME_INTRINSICS, GENERIC_CALLS, INTRINSICS, Dialect
from passlab.compiler.gc.placement.lanes import LANE_OPERATIONS, has_variable_lane, select_lanes
from passlab.compiler.gc.placement.provenance import Provenance
from passlab.compiler.ir import ControlFlow, Function, Instruction, set_incoming, split_edges
from passlab.compiler.ir.lexer import NAME, word_set
from passlab.support.errors import suggest

_UNDEFINED = re.compile(rf'[%@!]{NAME}|"[^"]*+"|([)*] )?\b(undef|poison)\b')
_CARRIERS = word_set("phi select freeze insertvalue insertelement shufflevector store ret")


def prepare(function: Function, dialect: Dialect) -> tuple[ControlFlow, Provenance]:
    """The function's graph, and where each of its values comes from."""
    flow = ControlFlow(function)
    if len(flow.blocks) < len(function.blocks):
        _drop_unreachable(function, flow)
    definitions: dict[str, Instruction] = {}
    variable_lanes = []
    for block in flow.blocks:
        for instruction in block.instructions:
            text = instruction.text
            if (
                instruction.name
                and definitions.setdefault(instruction.name, instruction) is not instruction
            ):
                raise instruction.error(f"{instruction.name} is defined twice")
            if "julia." in text and instruction.is_call:
                _check_intrinsic(instruction)
            if "undef" in text or "poison" in text:
                _define_undefined(instruction, dialect)
            if instruction.opcode in LANE_OPERATIONS and has_variable_lane(instruction, dialect):
                variable_lanes.append(instruction)
    if variable_lanes:
        select_lanes(function, variable_lanes)
        return prepare(function, dialect)
    if _split_invoke_edges(function, flow):
        flow = ControlFlow(function)
    return flow, Provenance(function, definitions, dialect)


def _drop_unreachable(function: Function, flow: ControlFlow) -> None:
    dead = {block.name for block in function.blocks if block.name not in flow.index}
    function.blocks = [block for block in function.blocks if block.name not in dead]
    for block in function.blocks:
        for phi in block.phis:
            if not dead.isdisjoint(phi.parts.labels):
                set_incoming(phi, [pair for pair in phi.incoming if pair[1] not in dead])


def _split_invoke_edges(function: Function, flow: ControlFlow) -> bool:
    edges = [
        (block, flow.blocks[successors[0]])
        for block, successors in zip(flow.blocks, flow.successors, strict=True)
        if block.terminator.name and successors
    ]
    if edges:
        split_edges(function, edges)
    return bool(edges)


def _check_intrinsic(call: Instruction) -> None:
    callee = call.callee
    if callee in FRAME_INTRINSICS:
        raise call.error("this function's roots are already placed")
    if callee in INTRINSICS:
        if call.opcode != "call":
            raise call.error(f"{callee} must be called, not invoked")
        if len(call.operands) < INTRINSICS[callee]:
            raise call.error(f"{callee} takes at least {INTRINSICS[callee]} operands")
    elif callee.startswith(("julia.", "llvm.julia.")):
        raise call.error(
            f"unknown intrinsic {callee} ({suggest(callee, INTRINSICS).split(' (')[0]})"
        )


def _define_undefined(instruction: Instruction, dialect: Dialect) -> None:
    """An undefined pointer that reached a slot would be followed by the collector."""
    if instruction.opcode not in _CARRIERS and instruction.callee not in GENERIC_CALLS:
        return
    if not any(dialect.lanes(operand.type) for operand in instruction.operands):
        return
    is_pointer_phi = instruction.opcode == "phi" and instruction.type[-1] in ")*"

    def zero(match: re.Match[str]) -> str:
        if not match[2]:
            return match[0]
        return (match[1] or "") + ("null" if match[1] or is_pointer_phi else "zeroinitializer")

    text = _UNDEFINED.sub(zero, instruction.text)
    if text != instruction.text:
        instruction.rewrite(text)
