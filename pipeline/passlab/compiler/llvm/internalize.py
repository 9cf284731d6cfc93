"""Internalize with a predicate, and removal of the code that it leaves dead.

Internalize decides as `opt -passes=internalize` does. It keeps no state between calls, and asks
the predicate about every symbol before it edits any, so an exception leaves the module as it was.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from passlab.compiler import ir
from passlab.compiler.ir.entities import LINKAGES
from passlab.compiler.ir.graphs import reachable
from passlab.compiler.ir.lexer import NAME, scan, symbols_in

Predicate = Callable[[str], bool]

LOCAL = frozenset({"internal", "private"})
_DISCARDABLE = LOCAL | {"linkonce", "linkonce_odr", "available_externally"}
_NOT_FOR_LOCALS = LINKAGES | {"default", "hidden", "protected", "dso_local", "dso_preemptable"}
_ALWAYS_PRESERVED = frozenset(
    {
        "llvm.used",
        "llvm.compiler.used",
        "llvm.global_ctors",
        "llvm.global_dtors",
        "llvm.global.annotations",
        "__stack_chk_fail",
        "__stack_chk_guard",
    }
)
_PINNED = frozenset({"available_externally", "dllexport", "externally_initialized"})

# Most heads have one space between words, and then finding their keywords needs no tokens.
_SPACED_KEYWORDS = {
    "function": re.compile(r"define((?: [a-z_]++(?= ))*+) (?=[%@{\[<]|\w++[ *(])"),
    "variable": re.compile(rf"@{NAME} =((?: [a-z_]++)*?) (?=global |constant )"),
}


class _Keywords(NamedTuple):
    """What the words before a symbol's type say of it."""

    local: bool
    discardable: bool
    defined_elsewhere: bool
    pinned: bool  # it stays visible whatever the predicate says
    declares: bool  # if it is a variable
    as_internal: str


class _Definition(NamedTuple):
    symbol: ir.Symbol
    keywords: _Keywords
    comdat: str | None
    spaced: re.Match[str] | None


def internalize(module: ir.Module, preserve: Predicate) -> list[str]:
    """Give internal linkage to the definitions that `preserve` rejects, and return their names."""
    definitions = _definitions(module)
    used = module.symbols.get("llvm.used")
    exempt = _ALWAYS_PRESERVED.union(used.references if used else ())
    groups: dict[str, list[_Definition]] = defaultdict(list)
    hidden: list[_Definition] = []
    for definition in definitions:
        if definition.comdat is not None:
            groups[definition.comdat].append(definition)
        elif not (
            definition.keywords.local
            or definition.symbol.name in exempt
            or _must_stay(definition, preserve)
        ):
            hidden.append(definition)
    # A comdat's members stay or go together.
    closed = {
        name: members
        for name, members in groups.items()
        if not any(_must_stay(member, preserve) for member in members)
    }
    hidden += [m for members in closed.values() for m in members if not m.keywords.local]

    for symbol, keywords, _, spaced in hidden:
        if spaced:
            start, end = spaced.span(1)
            symbol.head = symbol.head[:start] + keywords.as_internal + symbol.head[end:]
        else:
            make_internal(symbol)
    _close_comdats(module, closed)
    return [definition.symbol.name for definition in hidden]


def visible_definitions(module: ir.Module) -> list[str]:
    """The symbols that this module defines for others to see, without LLVM's own lists."""
    return [
        definition.symbol.name
        for definition in _definitions(module)
        if not (definition.keywords.local or definition.keywords.defined_elsewhere)
        and not definition.symbol.name.startswith("llvm.")
    ]


def make_internal(symbol: ir.Symbol) -> None:
    symbol.replace_keywords(_NOT_FOR_LOCALS, "internal")


def remove_dead(module: ir.Module) -> None:
    """Remove what no visible definition reaches. Only the text of live symbols is read."""
    groups: dict[str, list[str]] = defaultdict(list)
    group_of: dict[str, list[str]] = {}
    roots = [name for name in module.symbols if name.isdecimal()]  # their numbers may have no gaps
    for definition in _definitions(module):
        name = definition.symbol.name
        if not definition.keywords.discardable:
            roots.append(name)
        if definition.comdat is not None:
            group_of[name] = groups[definition.comdat]
            group_of[name].append(name)
    for entity in module.entities:
        if not isinstance(entity, ir.Symbol) and "@" in entity.head:
            roots += entity.references
    roots += [name for name, symbol in module.symbols.items() if symbol.kind == "ifunc"]

    def successors(name: str) -> list[str]:
        symbol = module.symbols.get(name)
        return symbols_in(symbol.text) + group_of.get(name, []) if symbol else []

    module.remove(module.symbols.keys() - reachable(roots, successors))


@functools.lru_cache(maxsize=1024)
def _keywords(text: str) -> _Keywords:
    words = text.split()
    return _Keywords(
        local=not LOCAL.isdisjoint(words),
        discardable=not _DISCARDABLE.isdisjoint(words),
        defined_elsewhere="available_externally" in words,
        pinned=not _PINNED.isdisjoint(words),
        declares="external" in words or "extern_weak" in words,
        as_internal="".join([" internal", *(f" {w}" for w in words if w not in _NOT_FOR_LOCALS)]),
    )


def _definitions(module: ir.Module) -> list[_Definition]:
    found = []
    any_comdat = any(entity.kind == "comdat" for entity in module.entities)
    for symbol in module.symbols.values():
        kind = symbol.kind
        if kind == "ifunc" or (kind == "function" and symbol.is_declaration):
            continue
        spaced = None if kind == "alias" else _SPACED_KEYWORDS[kind].match(symbol.head)
        keywords = _keywords(spaced[1] if spaced else " ".join(symbol.keywords))
        if not (keywords.declares and kind == "variable"):
            comdat = _comdat(module, symbol) if any_comdat else None
            found.append(_Definition(symbol, keywords, comdat, spaced))
    return found


def _comdat(module: ir.Module, symbol: ir.Symbol) -> str | None:
    """An alias is in the comdat of the object that it ends at."""
    seen: set[str] = set()
    while symbol.kind == "alias" and symbol.name not in seen:
        seen.add(symbol.name)
        targets = symbol.references
        symbol = module.symbols.get(targets[0], symbol) if targets else symbol
    return symbol.comdat


def _must_stay(definition: _Definition, preserve: Predicate) -> bool:
    keywords = definition.keywords
    return keywords.pinned or (not keywords.local and bool(preserve(definition.symbol.name)))


def _close_comdats(module: ir.Module, closed: dict[str, list[_Definition]]) -> None:
    """No other module can share these comdats now. One with a single member has no use left."""
    for entity in module.entities if closed else ():
        members = closed.get(entity.name) if entity.kind == "comdat" else None
        if members and len(members) > 1:
            entity.head = f"${ir.quote(entity.name)} = comdat nodeduplicate"
        elif members:
            _leave_comdat(members[0].symbol)


def _leave_comdat(symbol: ir.Symbol) -> None:
    words = scan(symbol.head)
    at = next(index for index, word in enumerate(words) if word[0] == "comdat")
    named = at + 1 < len(words) and words[at + 1][0].startswith("(")
    start = words[at - 1].start() if words[at - 1][0] == "," else words[at - 1].end()
    symbol.head = symbol.head[:start] + symbol.head[words[at + named].end() :]
