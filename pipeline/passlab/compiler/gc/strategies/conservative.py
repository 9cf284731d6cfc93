"""`rooting: none`: no roots at all, for a collector that scans the stack and registers itself."""

from passlab.compiler.gc.placement.outcome import Placement
from passlab.compiler.gc.strategies.partial import needs_placement, place_only
from passlab.compiler.ir import parse
from passlab.model.axes import Settings


def apply(text: str, settings: Settings, name: str) -> Placement:
    module = parse(text, name)
    return place_only(module, {f.name for f in module.definitions if needs_placement(f)}, settings)
