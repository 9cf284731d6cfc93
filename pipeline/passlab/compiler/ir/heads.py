"""Adding to a function's head, where LLVM's grammar fixes the order of the parts."""

from passlab.compiler.ir.entities import Function
from passlab.compiler.ir.lexer import scan

_ORDER = ("section", "partition", "comdat", "align", "gc", "prefix", "prologue", "personality")


def _insert(function: Function, text: str, followers: tuple[str, ...]) -> None:
    words = scan(function.head)
    name = next(index for index, word in enumerate(words) if word[0][0] == "@")
    later = (word for word in words[name + 2 :] if word[0] in followers or word[0][0] == "!")
    at = next((word.start() for word in later), words[-1].end())
    function.head = f"{function.head[:at]} {text} {function.head[at:]}"
    vars(function).pop("signature", None)  # it is read again on its next use


def add_attribute(function: Function, attribute: str) -> None:
    _insert(function, attribute, _ORDER)


def add_attachment(function: Function, attachment: str) -> None:
    _insert(function, attachment, ())


def add_clause(function: Function, keyword: str, name: str) -> None:
    """Add `section "name"`, `gc "name"` or the like."""
    if keyword in function.words:
        raise function.error(f"{function.spelling} already has a {keyword} clause")
    _insert(function, f'{keyword} "{name}"', _ORDER[_ORDER.index(keyword) + 1 :])
