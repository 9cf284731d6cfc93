"""The collectors. Each supplies its runtime, its expansion of allocation and its final lowering.

`COLLECTORS` is the only place that knows them by name; root placement knows none of them.
"""

from passlab.compiler.gc.collectors.boehm import BoehmCollector
from passlab.compiler.gc.collectors.collector import Collector
from passlab.compiler.gc.collectors.expansion import expand_module
from passlab.compiler.gc.collectors.marking import MarkingCollector
from passlab.compiler.gc.collectors.outside import OutsideCollector
from passlab.compiler.gc.collectors.own import OwnCollector
from passlab.model.axes import AUTO, Settings
from passlab.model.request import Shape
from passlab.support.errors import PasslabError, suggest

COLLECTORS: dict[str, Collector] = {
    "generational": MarkingCollector(generational=True),
    "full": MarkingCollector(generational=False),
    "boehm": BoehmCollector(),
}


def target(settings: Settings) -> Collector:
    """The collector that a build's `stage_settings` name, and the target of its final lowering."""
    name = settings["collector"]
    if name == "own":
        return OwnCollector()
    if shape := Shape.named(name):
        collector: Collector = OutsideCollector(**shape._asdict())
    elif name in COLLECTORS:
        collector = COLLECTORS[name]
    else:
        raise PasslabError(f"'{name}' is not a collector of passlab's: {suggest(name, COLLECTORS)}")
    if settings["rooting"] == "none" and not collector.conservative:
        able = " or ".join(name for name, other in COLLECTORS.items() if other.conservative)
        which = "a collector of your own" if shape else f"collector: {name}"
        raise PasslabError(
            f"rooting: none cannot go with {which}, which would free live objects; "
            f"use collector: {able}, or another value of rooting"
        )
    return collector


def check_settings(settings: Settings) -> None:
    """Refuse a collector that could not find the program's roots, or lacks what is set."""
    if not target(settings).has_nursery and settings["nursery"] != AUTO:
        raise PasslabError("`nursery` needs collector: generational, or your own with `barriers`")


def expand(text: str, settings: Settings, name: str = "<input>") -> str:
    """Expand allocations and barriers, so that only an allocation's slow path is a safepoint."""
    return expand_module(text, target(settings), name)
