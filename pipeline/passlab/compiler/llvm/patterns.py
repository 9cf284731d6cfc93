"""Matching symbols against globs, in which case matters and `*` matches any characters."""

import fnmatch
import re
from collections.abc import Callable, Iterable

_WILDCARD = re.compile(r"[*?\[]")


def glob_predicate(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Accepts the names that match a pattern. Plain names, however many, cost one look-up."""
    exact = set(patterns)
    globs = [fnmatch.translate(p.replace("[^", "[!")) for p in exact if _WILDCARD.search(p)]
    if not globs:
        return exact.__contains__
    matches = re.compile("|".join(globs)).match
    return lambda name: name in exact or matches(name) is not None
