"""Marking a function's own memory accesses, so that those which a pass adds can be told apart."""

import re

_ACCESS = re.compile(r"^  (?:store |\S.* = load |call void @llvm\.memset).*$", re.MULTILINE)
_MARK = ", !own !{}"


def marked(text):
    return _ACCESS.sub(lambda match: match[0] + _MARK, text)


def is_own(instruction):
    return _MARK in instruction.text


def is_added(store, cell):
    return not is_own(store)
