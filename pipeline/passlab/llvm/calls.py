"""Finding direct calls that disagree with their callee about its type or calling convention.

With opaque pointers LLVM's verifier accepts them, and its optimiser makes them undefined behaviour.
"""

import re

from passlab import ir
from passlab.errors import PasslabError

_CONVENTION = re.compile(r"\b(?:\w+cc|cc ?\d+)\b")
_RENAMED_TYPE = re.compile(r"\.\d+$")


def check_calls(module: ir.Module, where: str) -> None:
    """Refuse the first such call in a module that LLVM printed."""
    signatures = {function.name: _declared(function) for function in module.functions}
    for caller in module.definitions:
        for call in _direct_calls(caller):
            callee = module.function(call.callee)
            if callee and not _agrees(call, signatures[callee.name]):
                raise PasslabError(
                    f"{where}: Called function is not the same type as the call, "
                    f"in {caller.spelling}:\n  {call.text}\nThe callee is:\n  {callee.head.strip()}"
                )


def _direct_calls(function: ir.Function) -> list[ir.Instruction]:
    # Decoding only these lines keeps the check linear in the calls, not in the instructions.
    pattern = r"^  ((?:%\S+ = )?(?:\w*tail )?(?:call|invoke) .*@.*)$"
    lines = re.findall(pattern, function.body or "", re.MULTILINE)
    return [function.instruction(line) for line in lines]


def _declared(function: ir.Function) -> tuple[str, str, list[str], bool]:
    words = function.words
    parameters = next(words[at + 1] for at, word in enumerate(words) if word[0] == "@")
    return (
        _convention(" ".join(function.keywords)),
        _shape(function.signature.result),
        [_shape(parameter.type) for parameter in function.parameters],
        parameters.endswith("...)"),
    )


def _agrees(call: ir.Instruction, declared: tuple[str, str, list[str], bool]) -> bool:
    """C without prototypes calls fixed functions as variadic ones, so only arguments count."""
    convention, result, parameters, variadic = declared
    arguments = [_shape(operand.type) for operand in call.operands]
    return (
        _convention(call.parts.flags) == convention
        and _shape(call.type) == result
        and (arguments[: len(parameters)] if variadic else arguments) == parameters
    )


def _convention(keywords: str) -> str:
    match = _CONVENTION.search(keywords)
    return match[0] if match else "ccc"


def _shape(text: str) -> str:
    """A type without what linking may change: pointees, and the numbers on types' names."""
    type_ = ir.parse_type(text)
    if type_.kind == "pointer":
        return f"pointer {type_.address_space}"
    if type_.elements:
        return f"{type_.kind} {type_.count} {[_shape(part.text) for part in type_.elements]}"
    return _RENAMED_TYPE.sub("", text)
