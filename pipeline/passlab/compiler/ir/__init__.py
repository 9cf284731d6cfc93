"""LLVM IR as text: a parser, a printer, control flow and dominators.

`str(parse(text))` is `text`; only what a pass edits is printed anew, so the output stays valid
for the LLVM version and pointer mode that wrote the input.
"""

from passlab.compiler.ir.edit import Edits, rename_predecessors, set_incoming, split_edges
from passlab.compiler.ir.entities import Entity, Function, Symbol
from passlab.compiler.ir.flow import ControlFlow
from passlab.compiler.ir.instruction import Block, Instruction
from passlab.compiler.ir.lexer import IRError, quote, unquote
from passlab.compiler.ir.module import Module, parse
from passlab.compiler.ir.operands import Operand, constant_elements, integer, parse_operand
from passlab.compiler.ir.types import Type, parse_type

__all__ = [
    "Block",
    "ControlFlow",
    "Edits",
    "Entity",
    "Function",
    "IRError",
    "Instruction",
    "Module",
    "Operand",
    "Symbol",
    "Type",
    "constant_elements",
    "integer",
    "parse",
    "parse_operand",
    "parse_type",
    "quote",
    "rename_predecessors",
    "set_incoming",
    "split_edges",
    "unquote",
]
