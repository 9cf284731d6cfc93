"""Compile time: what tells a stage of one build from that of another, and what timing it gives."""

from dataclasses import dataclass

COMMAND = "command"
"""The one stage of a program that has a `build` command."""
PAUSE = "-"
"""In a list of stages to do again: do nothing, while the other side does one."""
DESERTED = 3
"""The exit status of a side whose partner ended early."""
ROUNDS_A_PROCESS = 4
"""A process has luck of its own, such as its addresses, which only new ones average out."""


@dataclass(frozen=True)
class Origin:
    """Digests of all that decides a stage's work, wherever its files lie.

    `tools` covers a user's pass, policy or `build` command too.
    """

    code: str = ""
    tools: str = ""
    settings: str = ""
    given: str = ""


@dataclass(frozen=True)
class Cost:
    """Of doing a stage once, with its children. `waited` says that it slept part of the time.

    Alone, `elapsed_s` is its CPU time and its sleep; in turns, all the time that passed.
    """

    cpu_s: float
    elapsed_s: float
    rss_bytes: int
    waited: bool
