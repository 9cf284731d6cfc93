"""The ways of finding stack roots: late placement, and those that it is compared with.

Each takes the same optimised and expanded IR.
"""

from passlab.compiler.gc.placement.module import place
from passlab.compiler.gc.placement.outcome import Placement
from passlab.compiler.gc.strategies import shadow_stack, statepoint
from passlab.compiler.gc.strategies.partial import needs_placement, place_only
from passlab.compiler.ir import parse
from passlab.model.axes import Settings


def apply(
    text: str, settings: Settings, name: str = "<input>"
) -> Placement | statepoint.Statepoints:
    """Root a module as `settings["rooting"]` says. The result is ready for final lowering."""
    match settings["rooting"]:
        case "late":
            return place(text, settings, name, explained=True)
        case "shadow-stack":
            return shadow_stack.apply(text, settings, name)
        case "statepoint":
            return statepoint.apply(text, settings, name)
    # No roots at all, for a collector that scans the stack and registers itself.
    module = parse(text, name)
    return place_only(module, {f.name for f in module.definitions if needs_placement(f)}, settings)
