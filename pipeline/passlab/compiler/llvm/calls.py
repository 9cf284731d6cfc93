"""Finding direct calls that disagree with their callee about its type or calling convention.

With opaque pointers LLVM's verifier accepts them, and its optimiser makes them undefined behaviour.
In C they often work all the same, as long as the compiler does not see both sides.
"""

import re
from collections.abc import Callable, Iterator

from passlab.compiler import ir
from passlab.compiler.ir.lexer import NAME, quote, strip_comments
from passlab.compiler.llvm.internalize import LOCAL
from passlab.support.errors import PasslabError

_DIRECT_CALL = re.compile(
    rf"(?:^|= )[ \t]*+(?:\w*tail )?+((?:call|invoke) [^@\n]*+@({NAME}).*)", re.MULTILINE
)
_VALUE = re.compile(rf"@{NAME}| (?:%[-\w$]++|-?[0-9]++)(?=[,)])")
_CONVENTION = re.compile(r"\b(?:\w+cc|cc ?\d+)\b")
_RENAMED_TYPE = re.compile(r"\.\d+$")


def check_calls(module: ir.Module, where: str) -> None:
    """Refuse the first such call that is written on one line, as LLVM prints calls."""
    for caller, line, _, callee in _disagreeing(module):
        raise PasslabError(
            f"{where}: Called function is not the same type as the call, "
            f"in {caller.spelling}:\n  {line}\nThe callee is:\n  {callee.head.strip()}"
        )


def hide_callees(module: ir.Module, is_c: Callable[[ir.Function], bool]) -> bool:
    """Make such calls within C do as they would between two objects. Says if there were any.

    Each goes to a second declaration, which only the assembler knows to be the same symbol.
    """
    found = [call for call in _disagreeing(module) if is_c(call[0]) and is_c(call[3])]
    for caller, line, symbol, callee in found:
        name = _visible_alias(module, symbol, callee) if symbol.linkage in LOCAL else symbol.name
        twin = f"\x01{name}"
        # A thunk is called with any type, and LLVM never tries to mend a call to one.
        module.declare(twin, f'{declaration(callee, twin)} nobuiltin "thunk"')
        hidden = line.replace(symbol.spelling, f"@{quote(twin)}", 1)
        caller.body = (caller.body or "").replace(f"{line}\n", f"{hidden}\n")
    return bool(found)


def _visible_alias(module: ir.Module, static: ir.Symbol, function: ir.Function) -> str:
    """A name that keeps a static function as it is, and that no library can have."""
    name, type_ = f"{static.name}.static", f"{function.signature.result} {_types(function)}"
    pointer = f"{type_}*" if module.typed_pointers else "ptr"
    module.declare(name, f"@{quote(name)} = hidden alias {type_}, {pointer} {static.spelling}")
    return name


def declaration(function: ir.Function, name: str) -> str:
    """That of a function of the same type."""
    weak = "extern_weak " * (function.linkage == "extern_weak")
    return f"declare {weak}{function.signature.result} @{quote(name)}{_types(function)}"


def _types(function: ir.Function) -> str:
    types = [parameter.type for parameter in function.parameters] + ["..."] * _is_variadic(function)
    return f"({', '.join(types)})"


def _disagreeing(module: ir.Module) -> Iterator[tuple[ir.Function, str, ir.Symbol, ir.Function]]:
    """Each caller, its line, the symbol that it calls, and the function that this stands for."""
    agreeing = set()
    for caller in module.definitions:
        for line, name in _DIRECT_CALL.findall(caller.body or ""):
            symbol = module.symbols.get(ir.unquote(name))
            is_alias = symbol is not None and symbol.kind == "alias" and symbol.references
            callee = module.function(symbol.references[0]) if symbol and is_alias else symbol
            if symbol is None or not isinstance(callee, ir.Function):
                continue
            # Few pairs differ in more than their values, and decoding one is slow.
            pair = _VALUE.sub("", f"{line}\n{callee.head}")
            if pair in agreeing or _agrees(module, caller, line, symbol.name, callee):
                agreeing.add(pair)
            else:
                yield caller, line, symbol, callee


def _agrees(
    module: ir.Module, caller: ir.Function, line: str, name: str, callee: ir.Function
) -> bool:
    """C without prototypes calls fixed functions as variadic ones, so only arguments count."""
    try:
        call = caller.instruction(strip_comments(line).strip())
    except ir.IRError:
        return True  # the call goes on past this line
    if call.callee != name:
        return True  # the function that the line names is an argument
    if '"thunk"' in module.attributes(callee.signature.attributes):
        return True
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
