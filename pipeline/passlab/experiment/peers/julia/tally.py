"""Counting slots and stores in late-stage IR, by one rule whichever pass wrote it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from passlab.compiler import ir
from passlab.compiler.gc.checker.dialect import Dialect
from passlab.compiler.gc.checker.layout import TRACKED
from passlab.compiler.gc.checker.reader import read_function
from passlab.compiler.gc.checker.steps import Cell, Op

_NULLS = ("null", "zeroinitializer")
_ACCESS = re.compile(r"^  (?:store |\S.* = load |call void @llvm\.memset).*$", re.MULTILINE)
_MARK = ", !own !{}"


@dataclass(frozen=True)
class Tally:
    root_slots: int
    frame_words: int
    root_stores: int
    clearing_stores: int
    safepoints: int


def marked(text: str) -> str:
    """Marks a function's own memory accesses, so that those which a pass adds can be told apart."""
    return _ACCESS.sub(lambda match: match[0] + _MARK, text)


def is_own(instruction: ir.Instruction) -> bool:
    return _MARK in instruction.text


def added_by_us(store: ir.Instruction, cell: Cell) -> bool:
    return not is_own(store)


def added_by_julia(store: ir.Instruction, cell: Cell) -> bool:
    """Julia's pass names the addresses of its stores; the function's own go to other names."""
    return store.opcode == "store" and (
        store.operands[1].value.startswith("%gc_slot_addr")
        or cell.region.startswith("%jlcallframe")
    )


def tally(text: str, symbol: str, is_added: Callable[[ir.Instruction, Cell], bool]) -> Tally:
    """`is_added` tells the pass's stores from the function's own. Each word stored counts."""
    module = ir.parse(text, symbol)
    function, dialect = module.function(symbol), Dialect(module)
    if function is None:
        raise ir.IRError(f"@{symbol} is not defined")
    program = read_function(function, dialect)
    steps = [step for block in program.steps for step in block]
    stored = [
        _clears(step.at)
        for step in steps
        if step.op is Op.STORE and (step.at.opcode == "store" or _is_memset(step.at))
        for cell in step.cells
        if is_added(step.at, cell)
    ]
    slots = sum(program.frames.values())
    outside = sum(
        _tracked_words(i, dialect) for i in function.instructions() if i.opcode == "alloca"
    )
    safepoints = len({step.at for step in steps if step.op is Op.COLLECT})
    return Tally(slots, slots + outside, stored.count(False), stored.count(True), safepoints)


def _is_memset(instruction: ir.Instruction) -> bool:
    return instruction.callee.startswith("llvm.memset")


def _clears(store: ir.Instruction) -> bool:
    return _is_memset(store) or store.operands[0].value in _NULLS


def _tracked_words(alloca: ir.Instruction, dialect: Dialect) -> int:
    count = (ir.integer(alloca.operands[0].value) or 1) if alloca.operands else 1
    pointers = dialect.layout.pointers(alloca.parts.element_type)
    return count * sum(pointer.space == TRACKED for pointer in pointers)
