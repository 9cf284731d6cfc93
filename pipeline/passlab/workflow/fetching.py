"""Fetch all that some jobs need, before any starts, so that no job uses the network."""

from collections.abc import Iterable

from pydantic import BaseModel

from passlab.experiment import building
from passlab.experiment.peers import julia_methods
from passlab.support import toolchains
from passlab.workflow.specs import BuildJob


def fetch(specs: Iterable[BaseModel]) -> list[str]:
    """The names of the toolchains that the jobs use, each now present."""
    names: set[str] = set()
    for spec in specs:
        if isinstance(spec, BuildJob):
            names.update(building.toolchains_needed(spec.recipe))
        elif isinstance(spec, julia_methods.JuliaJob):
            names.update(julia_methods.toolchains_needed(spec))
    for name in sorted(names):
        toolchains.prefix(name)
    return sorted(names)
