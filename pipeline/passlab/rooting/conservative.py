"""`rooting: none`: no roots at all, for a collector that scans the stack and registers itself."""

from passlab.axes import Settings
from passlab.ir import parse
from passlab.rooting.partial import needs_placement, place_only
from passlab.roots.model import Placement


def apply(text: str, settings: Settings, name: str) -> Placement:
    module = parse(text, name)
    return place_only(module, {f.name for f in module.definitions if needs_placement(f)}, settings)
