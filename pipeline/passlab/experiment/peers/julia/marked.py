"""Marking a function's own memory accesses, so that those which a pass adds can be told apart."""

import re

from passlab.compiler.gc.checker.steps import Cell
from passlab.compiler.ir import Instruction

_ACCESS = re.compile(r"^  (?:store |\S.* = load |call void @llvm\.memset).*$", re.MULTILINE)
_MARK = ", !own !{}"


def marked(text: str) -> str:
    return _ACCESS.sub(lambda match: match[0] + _MARK, text)


def is_own(instruction: Instruction) -> bool:
    return _MARK in instruction.text


def is_added(store: Instruction, cell: Cell) -> bool:
    return not is_own(store)
