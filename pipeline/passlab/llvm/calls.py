"""Finding direct calls that disagree with their callee about its type or calling convention.

With opaque pointers LLVM's verifier accepts them, and its optimiser makes them undefined behaviour.
"""

import re

from passlab import ir
from passlab.errors import PasslabError
from passlab.ir.lexer import NAME, strip_comments

_DIRECT_CALL = re.compile(
    rf"(?:^|= )[ \t]*+(?:\w*tail )?+((?:call|invoke) [^@\n]*+@({NAME}).*)", re.MULTILINE
)
_VALUE = re.compile(rf"@{NAME}| (?:%[-\w$]++|-?[0-9]++)(?=[,)])")
_CONVENTION = re.compile(r"\b(?:\w+cc|cc ?\d+)\b")
_RENAMED_TYPE = re.compile(r"\.\d+$")


def check_calls(module: ir.Module, where: str) -> None:
    """Refuse the first such call that is written on one line, as LLVM prints calls."""
    agreeing = set()
    for caller in module.definitions:
        for line, name in _DIRECT_CALL.findall(caller.body or ""):
            callee = module.function(ir.unquote(name))
            if callee is None:
                continue
            # Few pairs differ in more than their values, and decoding one is slow.
            pair = _VALUE.sub("", f"{line}\n{callee.head}")
            if pair not in agreeing and not _agrees(module, caller, line):
                raise PasslabError(
                    f"{where}: Called function is not the same type as the call, "
                    f"in {caller.spelling}:\n  {line}\nThe callee is:\n  {callee.head.strip()}"
                )
            agreeing.add(pair)


def _agrees(module: ir.Module, caller: ir.Function, line: str) -> bool:
    """C without prototypes calls fixed functions as variadic ones, so only arguments count."""
    try:
        call = caller.instruction(strip_comments(line).strip())
        callee = module.function(call.callee)
    except ir.IRError:
        return True  # the call goes on past this line
    if callee is None:
        return True  # the function that the line names is an argument
    parameters = [_shape(parameter.type) for parameter in callee.parameters]
    arguments = [_shape(operand.type) for operand in call.operands]
    if _is_variadic(callee):
        del arguments[len(parameters) :]
    return (
        _convention(call.parts.flags) == _convention(" ".join(callee.keywords))
        and _shape(call.type) == _shape(callee.signature.result)
        and arguments == parameters
    )


def _is_variadic(function: ir.Function) -> bool:
    words = function.words
    parameters = next(words[at + 1] for at, word in enumerate(words) if word[0] == "@")
    return parameters[:-1].rstrip().endswith("...")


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
