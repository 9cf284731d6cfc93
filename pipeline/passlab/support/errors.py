"""The failures that users are meant to see. Each carries a complete message and an exit status."""

import difflib
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_CLOSE, _MOST_LISTED = 0.65, 60


class PasslabError(Exception):
    """Bad input or usage. `command`, if there is one, fails in the same way in a shell."""

    exit_status = 2

    def __init__(self, cause: str, *, stage: str = "", command: str = "") -> None:
        super().__init__(cause)
        self.cause, self.stage, self.command = cause, stage, command

    def __str__(self) -> str:
        return f"{self.cause}\nTo reproduce: {self.command}" if self.command else self.cause


class Finding(PasslabError):
    """The input was understood and is wrong: a regression, unsound roots or wrong output."""

    exit_status = 1


class ToolError(PasslabError):
    """An outside tool failed. `transient` marks a kill, a time-out or a full disk, and `output`
    is what the tool said."""

    def __init__(
        self, cause: str, *, transient: bool = False, output: str = "", **place: str
    ) -> None:
        super().__init__(cause, **place)
        self.transient, self.output = transient, output


@contextmanager
def failing_at(stage: str, *command: object) -> Iterator[None]:
    """A failure within the block that has no stage or no command of its own gets these."""
    try:
        yield
    except PasslabError as error:
        error.stage = error.stage or stage
        error.command = error.command or shlex.join(map(str, command))
        raise


def suggest(given: str, valid: Iterable[str]) -> str:
    """The end of a message about a mistyped name: a valid one if it is close, and a list."""
    names = {name.lower(): name for name in valid}
    if not names:
        return "none is defined"
    word, listed = given.strip().lower(), ", ".join(names.values())
    close = difflib.get_close_matches(word, names, n=1, cutoff=_CLOSE)
    close += [name for name in names if len(word) > 2 and name.startswith(word)]
    close += [name for name in names if name.endswith(f"={word}") or name == word.replace("0", "o")]
    if not close:
        return f"valid: {listed}" if len(names) <= _MOST_LISTED else "no known name is like it"
    choices = f" (valid: {listed})" if 1 < len(names) <= _MOST_LISTED else ""
    return f"did you mean '{names[close[0]]}'?{choices}"
