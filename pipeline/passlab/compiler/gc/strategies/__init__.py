"""The ways of finding stack roots: late placement, and those that it is compared with.

Each takes the same optimised and expanded IR.
"""

from passlab.compiler.gc.placement.module import place
from passlab.compiler.gc.placement.outcome import Placement
from passlab.compiler.gc.strategies import conservative, shadow_stack, statepoint
from passlab.model.axes import Settings


def apply(
    text: str, settings: Settings, name: str = "<input>"
) -> Placement | statepoint.Statepoints:
    """Root a module as `settings["rooting"]` says. The result is ready for final lowering."""
    if settings["rooting"] == "statepoint":
        return statepoint.apply(text, settings, name)
    if settings["rooting"] == "late":
        return place(text, settings, name, explained=True)
    strategies = {"shadow-stack": shadow_stack.apply, "none": conservative.apply}
    return strategies[settings["rooting"]](text, settings, name)
