"""The collectors. Each supplies its runtime, its expansion of allocation and its final lowering.

`COLLECTORS` is the only place that knows them by name; root placement knows none of them.
"""

from passlab.compiler.gc.collectors.boehm import BoehmCollector
from passlab.compiler.gc.collectors.collector import Collector
from passlab.compiler.gc.collectors.expansion import expand_module
from passlab.compiler.gc.collectors.marking import MarkingCollector
from passlab.compiler.gc.collectors.own import OwnCollector
from passlab.model.axes import Settings
from passlab.support.errors import PasslabError

COLLECTORS: dict[str, Collector] = {
    "generational": MarkingCollector(generational=True),
    "full": MarkingCollector(generational=False),
    "boehm": BoehmCollector(),
}
OWN = "own"  # stands for `collector` in the build of a program that brings its runtime


def target(settings: Settings) -> Collector:
    """The collector that `settings` name, which is also the target of final lowering."""
    if settings["collector"] == OWN:
        return OwnCollector()
    check_settings(settings)
    return COLLECTORS[settings["collector"]]


def check_settings(settings: Settings) -> None:
    """Refuse a collector that could not find the program's roots."""
    name = settings["collector"]
    if settings["rooting"] == "none" and name != OWN and not COLLECTORS[name].conservative:
        able = " or ".join(name for name, other in COLLECTORS.items() if other.conservative)
        raise PasslabError(
            f"rooting: none cannot go with collector: {name}, which would free live objects; "
            f"use collector: {able}, or another value of rooting"
        )


def expand(text: str, settings: Settings, name: str = "<input>") -> str:
    """Expand allocations and barriers, so that only an allocation's slow path is a safepoint."""
    return expand_module(text, target(settings), name)
