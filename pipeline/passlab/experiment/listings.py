"""Reads functions' optimised IR, assembly and remarks out of a finished build's folder."""

import gzip
import json
import re
from functools import cached_property
from pathlib import Path

from passlab.compiler.linker import inlined, symbols
from passlab.compiler.llvm.excerpts import Optimised
from passlab.model.cells import EXECUTABLE, OPTIMISED, TWIN, Built
from passlab.model.listings import Listing, Wanted
from passlab.support.process import run_tool

MOST_LINES = 4000

_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(.*?)\s*$", re.MULTILINE)
_ADDRESS_OF_SYMBOL = re.compile(r"\b[0-9a-f]+ (?=<)")


class Reader:
    def __init__(self, folder: Path, built: Built) -> None:
        self._folder, self._built = folder, built
        self._sources = {row["function"]: row.get("source_name") for row in built.functions}
        binaries = (folder / name for name in (TWIN, EXECUTABLE, built.executable) if name)
        self._binary = next(filter(Path.is_file, binaries), None)

    def listing(self, wanted: Wanted) -> Listing:
        bare, _, file = wanted.symbol.partition("@")
        host = self._sources.get(wanted.symbol) or symbols.demangled([bare]).get(bare, bare)
        names = {name for name, plain in self._plain.items() if plain == wanted.name}
        only = None if host == wanted.name else names | {wanted.name}
        holders = (m for source, m in self._modules.items() if source.endswith(file) or not source)
        module = next((module for module in holders if module.defines(bare)), None)
        return Listing(
            variant=wanted.variant,
            within="" if only is None else str(host),
            ir=_clipped(module.lines(bare, only)) if module else [],
            assembly=_clipped(self._assembly(wanted.symbol, only)),
            remarks=module.remarks(names) if module and self._built.marked else None,
        )

    @cached_property
    def _modules(self) -> dict[str, Optimised]:
        if not (self._folder / OPTIMISED).exists():
            return {}
        texts = json.loads(gzip.decompress((self._folder / OPTIMISED).read_bytes()))
        return {source: Optimised(*both) for source, both in texts.items()}

    @cached_property
    def _plain(self) -> dict[str, str]:
        """The source's name for each name in the debug information."""
        names = {name for module in self._modules.values() for name in module.names}
        return {name: name for name in names} | symbols.demangled(names)

    @cached_property
    def _functions(self) -> dict[str, symbols.Function]:
        found = symbols.functions(self._binary) if self._binary else []
        # The program's own come first, and the runtime may have a local function of such a name.
        ours = (one for one in found if one.key not in self._built.parts)
        return {one.name: one for one in (*found, *ours)} | dict(
            zip(symbols.labels(found), found, strict=True)
        )

    def _assembly(self, symbol: str, only: set[str] | None) -> list[str]:
        if not (self._binary and (function := self._functions.get(symbol))):
            return []
        start = function.place[1]
        span = f"--start-address={start}", f"--stop-address={start + function.size}"
        argv: list[str | Path] = ["objdump", "-d", "--no-show-raw-insn", *span, self._binary]
        printed = run_tool(argv, stage="listing", subject=symbol).stdout
        lines = {int(address, 16): text for address, text in _INSTRUCTION.findall(printed)}
        if only is not None:
            within = inlined.sources(self._binary, lines)
            only = only | {
                k for k, v in symbols.demangled(set(within.values())).items() if v in only
            }
            lines = {at: text for at, text in lines.items() if within.get(at) in only}
        own = f"<{function.name}+0x"
        return [
            f"{at - start:5x}: {_ADDRESS_OF_SYMBOL.sub('', text).replace(own, '<+0x')}"
            for at, text in lines.items()
        ]


def _clipped(lines: list[str]) -> list[str]:
    left = len(lines) - MOST_LINES
    return lines[:MOST_LINES] + [f"; {left:,} more lines are left out"] * (left > 0)
