"""Compile time: what tells a stage of one build from that of another, and what timing it gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    """Digests of all that decides a stage's work, wherever its files lie.

    `tools` covers a user's pass, policy or `build` command too.
    """

    code: str = ""
    tools: str = ""
    settings: str = ""
    given: str = ""
