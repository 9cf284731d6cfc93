"""`rooting: statepoint`: opt's RewriteStatepointsForGC, and stack maps for the runtime to walk.

That pass loses roots silently unless they are scalars or vectors in address space 1, so the
dialect's spaces are mapped to it, and a function with roots of any other kind keeps a frame.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from passlab.compiler.gc import collectors
from passlab.compiler.gc.dialect import DERIVED, LEAF, LOADED, TRACKED, Dialect
from passlab.compiler.gc.lowering import final
from passlab.compiler.gc.placement.leaves import mark_leaves
from passlab.compiler.gc.strategies.partial import needs_placement, place_only
from passlab.compiler.ir import (
    Function,
    Instruction,
    Module,
    Operand,
    Type,
    parse,
    parse_operand,
    parse_type,
    set_incoming,
)
from passlab.compiler.ir.heads import add_attribute, add_clause
from passlab.compiler.ir.lexer import group_end
from passlab.compiler.llvm import backend, inputs
from passlab.compiler.llvm.tools import Task
from passlab.model.axes import Settings

_SPACE = re.compile(r'("[^"]*+")|addrspace\(1[0-3]\)')
_CONSTANT_CAST = re.compile(r'"[^"]*+"|addrspacecast (?=\()')
_FRAME_POINTER = re.compile(r'"frame-pointer"="[-a-z]+"')
_KEEP_FRAME_POINTER = '"frame-pointer"="all"'
_UNDEFINED = ("undef", "poison")


@dataclass(frozen=True)
class SafepointCount:
    """All that is known before code generation, which chooses the slots and the stores."""

    function: str
    safepoints: int


@dataclass(frozen=True)
class Statepoints:
    text: str
    functions: list[SafepointCount]


def apply(text: str, settings: Settings, name: str) -> Statepoints:
    module = parse(text, name)
    mark_leaves(module)
    dialect = Dialect(module)
    counts = [SafepointCount(f.name, len(dialect.safepoints(f))) for f in module.definitions]
    framed = {f.name for f in module.definitions if _needs_frame(dialect, f)}
    placed = place_only(module, framed, settings).text
    lowered = final.lower(placed, collectors.target(settings), name)

    module = parse(_FRAME_POINTER.sub(_KEEP_FRAME_POINTER, lowered), name)
    dialect = Dialect(module)
    for function in module.definitions:
        for block in function.blocks:
            block.instructions = [new for i in block.instructions for new in _recast(function, i)]
        add_attribute(function, _KEEP_FRAME_POINTER)
        if function.name not in framed:
            _prepare(dialect, function)
    return Statepoints(_rewrite(_in_space_one(str(module)), settings, name), counts)


def _is_tracked(type_: Type) -> bool:
    """Whether a type is a GC pointer or a vector of them."""
    pointer = type_.elements[0] if type_.kind == "vector" else type_
    return TRACKED <= pointer.address_space <= LOADED


def _needs_frame(dialect: Dialect, function: Function) -> bool:
    calls = dialect.safepoints(function)
    if needs_placement(function) or any(_cannot_be_statepoint(dialect.module, c) for c in calls):
        return True
    types = {parameter.type for parameter in function.parameters}
    for instruction in function.instructions():
        if instruction.opcode == "alloca" and dialect.lanes(instruction.parts.element_type):
            return True
        types.add(instruction.type)
    return any(dialect.lanes(type_) and not _is_tracked(parse_type(type_)) for type_ in types)


def _cannot_be_statepoint(module: Module, call: Instruction) -> bool:
    parts = call.parts
    return (
        "returns_twice" in module.call_attributes(call)
        or parts.element_type.endswith("...)")
        or parts.callee.startswith("asm ")
        or bool(parts.bundles)
        or call.opcode != "call"
        or any(parse_type(argument.type).address_space == DERIVED for argument in parts.operands)
    )


def _prepare(dialect: Dialect, function: Function) -> None:
    add_clause(function, "gc", "statepoint-example")
    for instruction in function.instructions():
        if any(word in instruction.text for word in _UNDEFINED):
            _define_operands(instruction)
        if not instruction.is_call or instruction.callee.startswith("llvm."):
            continue
        # A tail call leaves no frame to describe.
        if instruction.tail == "musttail" or not dialect.is_safepoint(instruction):
            _append(instruction, LEAF)
        else:
            _keep_arguments(instruction)


def _recast(function: Function, cast: Instruction) -> list[Instruction]:
    """What an instruction becomes once the tracked address spaces are one."""
    if cast.opcode != "addrspacecast" or not _is_tracked(parse_type(cast.type)):
        return [cast]
    source = cast.operands[0]
    if _is_tracked(parse_type(source.type)):
        return [function.instruction(f"{cast.name} = bitcast {source} to {cast.type}")]
    # The pass would look through the cast for a base; an integer made a pointer is its own.
    word = function.fresh("gc")
    return [
        function.instruction(f"{word} = ptrtoint {source} to i64"),
        function.instruction(f"{cast.name} = inttoptr i64 {word} to {cast.type}"),
    ]


def _append(call: Instruction, text: str) -> None:
    at = len(call.text) - len(call.attachments)
    call.rewrite(f"{call.text[:at]} {text}{call.text[at:]}")


def _keep_arguments(call: Instruction) -> None:
    """Only a tailcc callee roots its own arguments. "deopt" puts others in the stack map."""
    if "tailcc" not in call.parts.flags.split():
        tracked = [
            a for a in call.operands if a.value[0] == "%" and _is_tracked(parse_type(a.type))
        ]
        if tracked:
            _append(call, f'[ "deopt"({", ".join(f"{a.type} {a.value}" for a in tracked)}) ]')


def _define_operands(instruction: Instruction) -> None:
    """An undefined pointer would reach the stack map as whatever a register held."""
    if instruction.opcode == "phi" and _is_tracked(parse_type(instruction.type)):
        incoming = instruction.incoming
        set_incoming(
            instruction, [("zeroinitializer" if v in _UNDEFINED else v, b) for v, b in incoming]
        )
        return
    for operand in instruction.operands:
        if operand.value in _UNDEFINED and _is_tracked(parse_type(operand.type)):
            defined = Operand(operand.type, "zeroinitializer", operand.attributes)
            instruction.rewrite(instruction.text.replace(str(operand), str(defined)))


def _in_space_one(text: str) -> str:
    def recast(match: re.Match[str]) -> str:
        if match[0][0] == '"':
            return match[0]
        inside = text[match.end() + 1 : group_end(text, match.end()) - 1]
        source, _, result = inside.rpartition(" to ")
        within = _is_tracked(parse_type(parse_operand(source).type))
        return "bitcast " if within and _is_tracked(parse_type(result)) else match[0]

    return _SPACE.sub(lambda match: match[1] or "addrspace(1)", _CONSTANT_CAST.sub(recast, text))


def _rewrite(text: str, settings: Settings, name: str) -> str:
    llvm = backend.select(settings)
    if not isinstance(llvm, backend.Install):
        llvm = backend.select({**settings, "llvm": str(llvm.major)})
    with TemporaryDirectory(prefix="passlab-") as folder:
        output = Path(folder) / "statepoints.ll"
        source = inputs.stash(text, "module.ll")
        llvm.optimise(source, output, "rewrite-statepoints-for-gc", Task("roots", name))
        return output.read_text(encoding="utf-8")
