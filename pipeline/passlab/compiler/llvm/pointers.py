"""Pointer modes: telling which one IR text is in, and refusing mixtures of the two."""

import re
from collections.abc import Mapping
from typing import Literal

from passlab.compiler.ir.lexer import drop_block_comments
from passlab.support.errors import PasslabError

Mode = Literal["opaque", "typed"]

_CODE_OR_SKIPPED = re.compile(r'"[^"]*+"|;[^\n]*+|(\*)|(?<![-\w$.%@!])(ptr)(?![-\w$.:])')


def mode_of(text: str) -> Mode | None:
    """The mode of the first pointer type in `text`; None if it has none, and so suits both."""
    for match in _CODE_OR_SKIPPED.finditer(drop_block_comments(text)):
        if match.lastindex:
            return "typed" if match[1] else "opaque"
    return None


def opaque_in_typed(stage: str, name: str) -> str:
    return (
        f"{stage}: {name} has opaque pointers, which cannot be made typed: set `pointers` to "
        "opaque, or make the file again with typed pointers (clang 15: -Xclang -no-opaque-pointers)"
    )


def check_modes(modes: Mapping[str, Mode | None], *, typed: bool) -> None:
    """Refuse a program whose modules, given by name, have these modes."""
    first = {mode: name for name, mode in reversed(list(modes.items()))}
    if typed and "opaque" in first:
        raise PasslabError(opaque_in_typed("frontend", first["opaque"]))
    if "opaque" in first and "typed" in first:
        raise PasslabError(
            f"link: {first['typed']} has typed pointers and {first['opaque']} has opaque pointers, "
            "and the two modes cannot be linked: upgrade the typed modules first, with `opt -S` "
            "(in LLVM 15, `opt -opaque-pointers -S`)"
        )
