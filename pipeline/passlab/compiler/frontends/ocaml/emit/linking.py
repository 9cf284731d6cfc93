"""Joins modules that the emitter wrote into one, in a fraction of the time that LLVM would take.

That is possible because they share their attributes and metadata, and no two define one name.
Most of the library is never used, so no function's body is read here.
"""

import re
from collections.abc import Sequence

from passlab.compiler import ir
from passlab.compiler.ir.operands import skip_keywords
from passlab.compiler.ir.types import read_type

_SYMBOL = re.compile(r'@[-\w$.]++|"[^"]*+"')


def link(texts: Sequence[str]) -> str:
    modules = [ir.parse(text, "a unit") for text in texts]
    chosen: dict[str, ir.Symbol] = {}
    for symbol in (symbol for module in modules for symbol in module.symbols.values()):
        other = chosen.setdefault(symbol.name, symbol)
        if other is not symbol and not symbol.is_declaration:
            assert other.is_declaration, f"two units define {symbol.name}"
            chosen[symbol.name] = symbol
    shared = [entity for entity in modules[0].entities if not isinstance(entity, ir.Symbol)]
    parts = [entity.text for entity in shared if entity.kind == "other"]
    parts += (_contribution(module, chosen) for module in modules)
    parts += (entity.text for entity in shared if entity.kind != "other")
    return "\n".join(parts) + "\n"


def _contribution(module: ir.Module, chosen: dict[str, ir.Symbol]) -> str:
    symbols = module.symbols.values()
    text = "\n".join(symbol.text for symbol in symbols if chosen[symbol.name] is symbol)
    casts = {}
    for symbol in symbols if module.typed_pointers else ():
        if (real := chosen[symbol.name]) is not symbol and _type(real) != _type(symbol):
            name = symbol.spelling
            casts[f"@{symbol.name}"] = f"bitcast ({_type(real)}* {name} to {_type(symbol)}*)"
    return _SYMBOL.sub(lambda match: casts.get(match[0], match[0]), text) if casts else text


def _type(symbol: ir.Symbol) -> str:
    if isinstance(symbol, ir.Function):
        parameters = ", ".join(parameter.type for parameter in symbol.parameters)
        return f"{symbol.signature.result} ({parameters})"
    words = symbol.words
    return read_type(words, skip_keywords(words, 2))[0].text
