"""Symbols for a unit. They come from source names, so an edit elsewhere does not rename them."""

import re


def unit_prefix(unit: str) -> str:
    return "caml" + _spell(unit)


def _spell(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.]", lambda match: f"${ord(match[0]):02x}", name)


class Names:
    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._taken: set[str] = set()
        self._repeats: dict[str, int] = {}

    def fresh(self, source_name: str) -> str:
        """`camlUnit.name`, with a count after it from its second use."""
        local = source_name.removeprefix(f"{self._unit}.").replace("(fun)", "fun")
        symbol = base = f"{unit_prefix(self._unit)}.{_spell(local)}"
        while symbol in self._taken:
            self._repeats[base] = self._repeats.get(base, 1) + 1
            symbol = f"{base}_{self._repeats[base]}"
        self._taken.add(symbol)
        return symbol
