"""One source function's share of an optimised module, and of LLVM's remarks on it."""

import bisect
import re
from collections import defaultdict
from functools import cached_property
from pathlib import PurePath

from passlab.compiler import ir
from passlab.compiler.llvm import commentary

_DEFINITION = re.compile(r'^define [^@\n]*@("[^"]*"|[-\w$.]+)\(', re.MULTILINE)
_SCOPED = re.compile(
    r"^(!\d+) = (?:distinct )?!DI(?:Location|LexicalBlock\w*)\(.*?scope: (!\d+)", re.MULTILINE
)
_SUBPROGRAM = re.compile(
    r'^(!\d+) = distinct !DISubprogram\(name: ("[^"]*")(?:, linkageName: ("[^"]*"))?'
    r".*?file: (!\d+)(?:, line: (\d+))?",
    re.MULTILINE,
)
_FILE = re.compile(r'^(!\d+) = !DIFile\(filename: ("[^"]*")', re.MULTILINE)
_LOCATION = re.compile(r"!dbg (!\d+)")
_NOISE = re.compile(r",? ![\w.]+ !\d+| #\d+| *; preds = .*")


class Optimised:
    """Functions are named as the debug information has them."""

    def __init__(self, text: str, log: str) -> None:
        self._text, self._log = text, log
        self._starts = {
            ir.unquote(m[1]).lstrip("\x01"): m.start() for m in _DEFINITION.finditer(text)
        }

    def defines(self, symbol: str) -> bool:
        return symbol in self._starts

    @property
    def names(self) -> set[str]:
        return set(self._names.values())

    def lines(self, symbol: str, sources: set[str] | None = None) -> list[str]:
        """A definition without its metadata. With `sources`, only the lines that came from those,
        under their blocks' labels."""
        start = self._starts[symbol]
        lines = self._text[start : self._text.index("\n}", start) + 2].split("\n")
        if sources is not None:
            kept, label = [], ""
            for line in lines[1:]:
                if not line.startswith(" "):
                    label = line
                elif (place := _LOCATION.search(line)) and self._source(place[1]) in sources:
                    kept += [label, line]
                    label = ""
            lines = kept
        return [_NOISE.sub("", line) for line in lines if line and "#dbg_" not in line]

    def remarks(self, sources: set[str]) -> list[str]:
        return [text for name in sorted(sources) for text in self._remarks.get(name, ())]

    def _source(self, node: str) -> str | None:
        while node in self._scopes:
            node = self._scopes[node]
        return self._names.get(node)

    @cached_property
    def _scopes(self) -> dict[str, str]:
        return dict(_SCOPED.findall(self._text))

    @cached_property
    def _subprograms(self) -> list[tuple[str, str, str, str, str]]:
        return _SUBPROGRAM.findall(self._text)

    @cached_property
    def _names(self) -> dict[str, str]:
        return {node: ir.unquote(linkage or name) for node, name, linkage, *_ in self._subprograms}

    @cached_property
    def _remarks(self) -> dict[str, list[str]]:
        """One belongs to the last function that starts before it. A mark has no column, and its
        line is exactly its function's."""
        files = {node: PurePath(ir.unquote(name)).name for node, name in _FILE.findall(self._text)}
        starts = sorted(
            (files.get(file, ""), int(line or 0), self._names[node])
            for node, _, _, file, line in self._subprograms
        )
        found = defaultdict(list)
        for remark in commentary.remarks(self._log):
            place = PurePath(remark.file).name, remark.line
            if before := bisect.bisect_right(starts, place, key=lambda start: start[:2]):
                file, line, name = starts[before - 1]
                if file == place[0] and (remark.column or line == remark.line):
                    found[name].append(remark.text)
        return found
