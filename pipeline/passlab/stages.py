"""The table of stages, and the build that runs them in order."""

from collections.abc import Sequence
from pathlib import Path

from passlab.build.request import BuildRequest, Policy, UserPass
from passlab.build.result import Build

__all__ = ["Build", "BuildRequest", "Policy", "UserPass"]


def build(request: BuildRequest) -> Build:
    """Build one executable, reusing every stage that is in the cache."""
    raise NotImplementedError


def check_request(request: BuildRequest) -> None:
    """Refuse what cannot be built, without fetching or running a tool."""
    raise NotImplementedError


def fingerprint(request: BuildRequest) -> str:
    """A digest of the sources, settings, code and tools that decide the executable."""
    raise NotImplementedError


def toolchains_needed(request: BuildRequest) -> list[str]:
    """The names, for `toolchains.prefix`, of what the build will use."""
    raise NotImplementedError


def applicable_axes(sources: Sequence[Path]) -> frozenset[str]:
    """The axes that can affect a program made of these sources."""
    raise NotImplementedError


def relink(linkable: Path, seed: int, output: Path) -> None:
    """Link `Build.linkable`, or a copy of it, with its functions in the order `seed` picks."""
    raise NotImplementedError
