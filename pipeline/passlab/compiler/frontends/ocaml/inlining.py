"""Finds where to stop LLVM's inliner.

LLVM inlines a function with one call whatever its size, and simplifies each caller afresh. On a
long chain of such functions that takes quadratic time, so the chain is cut at intervals.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from passlab.compiler.frontends.ocaml import tree as t

_LONGEST_CHAIN = 6


def cuts(sets: Sequence[t.SetOfClosures]) -> set[str]:
    """The functions that must stay out of line. Those nearest the leaves never are."""
    callers: dict[str, list[str]] = defaultdict(list)
    for node in sets:
        for function, body in zip(node.functions, node.bodies, strict=True):
            for _, call in t.walk(body, into_functions=False):
                if isinstance(call, t.Apply) and call.function not in (None, function.symbol):
                    callers[str(call.function)].append(function.symbol)
    only_caller = {callee: sites[0] for callee, sites in callers.items() if len(sites) == 1}
    waiting = Counter(only_caller.values())
    chain: Counter[str] = Counter()
    ready = [symbol for symbol in only_caller if not waiting[symbol]]
    found = set()
    while ready:
        symbol = ready.pop()
        caller = only_caller[symbol]
        if chain[symbol] + 1 == _LONGEST_CHAIN:
            found.add(symbol)
        else:
            chain[caller] = max(chain[caller], chain[symbol] + 1)
        waiting[caller] -= 1
        if not waiting[caller] and caller in only_caller:
            ready.append(caller)
    return found
