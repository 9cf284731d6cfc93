"""Internalize with a predicate, and removal of the code that it leaves dead.

Internalize decides as `opt -passes=internalize` does. It keeps no state between calls, and asks
the predicate about every symbol before it edits any, so an exception leaves the module as it was.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from passlab import ir
from passlab.ir.entities import LINKAGES
from passlab.ir.lexer import NAME, scan, symbols_in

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
_NOT_DEFINED_HERE = frozenset({"available_externally", "extern_weak"})
_SEEN_OUTSIDE = frozenset({"dllexport", "externally_initialized"})

# The words that most heads start with: reading them needs no tokens.
_FUNCTION_KEYWORDS = re.compile(r"define((?: [a-z_]++(?= ))*+) (?!\s*+;)")
_VARIABLE_KEYWORDS = re.compile(
    rf"@{NAME} =((?: (?!global |constant )[a-z_]++(?= ))*+) (?=glo|con)"
)


@dataclass(slots=True)
class _Definition:
    symbol: ir.Symbol
    keywords: list[str]
    comdat: str | None

    @property
    def is_local(self) -> bool:
        return not LOCAL.isdisjoint(self.keywords)


def internalize(module: ir.Module, preserve: Predicate) -> list[str]:
    """Give internal linkage to the definitions that `preserve` rejects, and return their names."""
    definitions = _definitions(module)
    used = set(module.symbols["llvm.used"].references) if "llvm.used" in module.symbols else set()
    groups: dict[str, list[_Definition]] = defaultdict(list)
    hidden: list[_Definition] = []
    for definition in definitions:
        if definition.comdat is not None:
            groups[definition.comdat].append(definition)
        elif not (
            definition.is_local
            or definition.symbol.name in used
            or definition.symbol.name in _ALWAYS_PRESERVED
            or _must_stay(definition, preserve)
        ):
            hidden.append(definition)
    # A comdat's members stay or go together.
    closed = {
        name: members
        for name, members in groups.items()
        if not any([_must_stay(member, preserve) for member in members])  # noqa: C419
    }
    hidden += [member for members in closed.values() for member in members if not member.is_local]

    for definition in hidden:
        make_internal(definition.symbol)
    _close_comdats(module, closed)
    return [definition.symbol.name for definition in hidden]


def visible_definitions(module: ir.Module) -> list[str]:
    """The symbols that this module defines for others to see, without LLVM's own lists."""
    return [
        definition.symbol.name
        for definition in _definitions(module)
        if not definition.is_local
        and _NOT_DEFINED_HERE.isdisjoint(definition.keywords)
        and not definition.symbol.name.startswith("llvm.")
    ]


def make_internal(symbol: ir.Symbol) -> None:
    if match := _simple_keywords(symbol):
        rest = [word for word in match[1].split() if word not in _NOT_FOR_LOCALS]
        head = symbol.head
        symbol.head = " ".join([head[: match.start(1)], "internal", *rest, head[match.end() :]])
    else:
        symbol.replace_keywords(_NOT_FOR_LOCALS, "internal")


def remove_dead(module: ir.Module) -> None:
    """Remove what no visible definition reaches. Only the text of live symbols is read."""
    groups: dict[str, list[str]] = defaultdict(list)
    group_of: dict[str, list[str]] = {}
    roots = [name for name in module.symbols if name.isdecimal()]  # their numbers may have no gaps
    for definition in _definitions(module):
        name = definition.symbol.name
        if _DISCARDABLE.isdisjoint(definition.keywords):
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

    module.remove(module.symbols.keys() - _reachable(roots, successors))


def _reachable(roots: Iterable[str], successors: Callable[[str], list[str]]) -> set[str]:
    seen = set(roots)
    pending = list(seen)
    while pending:
        fresh = set(successors(pending.pop())) - seen
        seen |= fresh
        pending += fresh
    return seen


def _simple_keywords(symbol: ir.Symbol) -> re.Match[str] | None:
    """The keywords of a head in which one space parts each from the next; None for other heads."""
    if symbol.kind == "variable":
        return _VARIABLE_KEYWORDS.match(symbol.head)
    match = _FUNCTION_KEYWORDS.match(symbol.head)
    plain = match and not re.match(r"\s|[a-z_]++(?:[\t\n;]|\s*+$)", symbol.head[match.end() :])
    return match if plain else None


def _definitions(module: ir.Module) -> list[_Definition]:
    found = []
    for symbol in module.symbols.values():
        if symbol.kind == "ifunc" or (isinstance(symbol, ir.Function) and symbol.body is None):
            continue
        match = _simple_keywords(symbol)
        keywords = match[1].split() if match else symbol.keywords
        if symbol.kind == "variable" and ("external" in keywords or "extern_weak" in keywords):
            continue
        found.append(_Definition(symbol, keywords, _comdat(module, symbol)))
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
    if not (_NOT_DEFINED_HERE.isdisjoint(keywords) and _SEEN_OUTSIDE.isdisjoint(keywords)):
        return True
    return not definition.is_local and bool(preserve(definition.symbol.name))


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
