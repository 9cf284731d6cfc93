"""Removes what only root placement needed, and the write barriers that can have no effect."""

import re

from passlab.compiler.gc.dialect import ALLOCATIONS, GENERIC_CALLS, PRESERVE_BEGIN, PRESERVE_END
from passlab.compiler.gc.placement.plan import Plan
from passlab.compiler.ir import Edits, Function, Instruction, Module
from passlab.compiler.ir.lexer import scan, split_commas

_MARKERS = frozenset({PRESERVE_BEGIN, PRESERVE_END, "julia.gcroot_flush"})
_TOKEN_RECORD = re.compile(r" *#dbg_value\(token %.*\n")
_CASTS = {"julia.pointer_from_objref": 0, "julia.gc_loaded": 1}  # the operand that is cast


def clean_up(plan: Plan, edits: Edits) -> None:
    if plan.function.mentions("token %"):
        _forget_tokens(plan.function, edits)
    for block in plan.flow.blocks:
        young: tuple[int, ...] = ()  # allocated since the last safepoint
        for call in block.instructions:
            if not call.is_call:
                continue
            callee = call.callee
            if plan.dialect.is_safepoint(call):
                young = plan.numbering.defined.get(call, ()) if callee in ALLOCATIONS else ()
            if callee in _MARKERS or (
                callee == "julia.write_barrier" and _is_needless(call, young, plan)
            ):
                edits.removed.add(call)
            elif callee in _CASTS:
                _become_cast(call, _CASTS[callee])
            elif any(tag == "jl_roots" for tag, _ in call.parts.bundles):
                _drop_roots_bundle(call)


def drop_declarations(module: Module) -> None:
    """Remove the declarations of the intrinsics whose calls are all gone."""
    names = (_MARKERS | _CASTS.keys() | GENERIC_CALLS.keys()) & module.symbols.keys()
    module.remove({name for name in names if module.symbols[name].is_declaration})


def call_with_array(call: Instruction, array: str, array_type: str) -> None:
    """Turn `julia.call(f, F, ...)` into `f(F, array, count)`, and `julia.call2(f, M, F, ...)`
    into `f(F, array, count, M)`."""
    target, *leading = call.operands[: GENERIC_CALLS[call.callee]]
    count = len(call.operands) - len(leading) - 1
    arguments = [str(leading[-1]), f"{array_type} {array}", f"i32 {count}", *map(str, leading[:-1])]
    result = f"{call.name} =" if call.name else ""
    attributes = call.parts.attributes.partition(", !")[0]
    words = (result, "call", call.parts.flags, call.type, f"{target.value}({', '.join(arguments)})")
    call.rewrite(" ".join(filter(None, (*words, attributes))) + call.attachments)


def _forget_tokens(function: Function, edits: Edits) -> None:
    """Debug info may not describe a token that is about to go."""
    for instruction in function.instructions():
        if "#dbg_" in instruction.source:
            instruction.source = _TOKEN_RECORD.sub("", instruction.source)
        if instruction.callee.startswith("llvm.dbg.") and "metadata token %" in instruction.text:
            edits.removed.add(instruction)


def _is_needless(barrier: Instruction, young: tuple[int, ...], plan: Plan) -> bool:
    parent, *children = (plan.numbering.of(operand, barrier) for operand in barrier.operands)
    if young and parent == young:
        return True
    return all(
        plan.refinement.is_permanent(number) or (number >= 0 and (number,) == parent)
        for child, operand in zip(children, barrier.operands[1:], strict=True)
        if operand.value != barrier.operands[0].value
        for number in child
    )


def _become_cast(call: Instruction, position: int) -> None:
    source = call.operands[position]
    location = call.metadata("dbg")
    suffix = f", !dbg {location}" if location else ""
    call.rewrite(f"{call.name} = addrspacecast {source.type} {source.value} to {call.type}{suffix}")


def _drop_roots_bundle(call: Instruction) -> None:
    group = [token for token in scan(call.text) if token[0][0] == "["][-1]
    others = [b for b in split_commas(group[0][1:-1]) if not b.startswith('"jl_roots"')]
    kept = f" [ {', '.join(others)} ]" if others else ""
    call.rewrite(call.text[: group.start()].rstrip() + kept + call.text[group.end() :])
