"""Late placement of only those functions that another strategy cannot take."""

import re

from passlab.compiler.gc.placement.module import place
from passlab.compiler.gc.placement.outcome import Placement
from passlab.compiler.ir import Function, Module, parse
from passlab.model.axes import Settings

# Final lowering handles the intrinsics that this leaves out; only placement can remove the rest.
_NEEDS_PLACEMENT = re.compile(
    r"julia\.(?!gc_alloc_|write_barrier|queue_gc_root|get_pgcstack|safepoint|typeof)\w+\"?\("
    r"|\"jl_roots\"|addrspace\(1[23]\)"
)


def needs_placement(function: Function) -> bool:
    return _NEEDS_PLACEMENT.search(function.body or "") is not None


def place_only(module: Module, chosen: set[str], settings: Settings) -> Placement:
    """Place roots in the `chosen` functions, and leave the others as they are."""
    if not chosen:
        return Placement(str(module), [])
    placement = place(str(module), settings, module.name)
    placed = parse(placement.text, module.name)
    for function, original in zip(placed.definitions, module.definitions, strict=True):
        if function.name not in chosen:
            function.body = original.body
    return Placement(str(placed), [row for row in placement.functions if row.function in chosen])
