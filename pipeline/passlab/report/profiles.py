"""An experiment's profiles and code sizes, as the changes that pages show and explain."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from passlab.analysis import causes
from passlab.analysis.causes import Cause
from passlab.model import schema
from passlab.model.listings import Wanted
from passlab.model.metrics import CPU_TIME, TIME
from passlab.report.study import Study, records

_FOR_TIME, _FOR_SIZE = 3, 2
_BUILDS_KEPT = 64


class Profiles:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._tables = {name: study.table(name) for name in ("profile", "functions")}
        self._sources = lru_cache(_BUILDS_KEPT)(self._read_sources)

    def rows(self, table: str, program: str, variant: str) -> pd.DataFrame:
        return self._tables[table].take(self._places[table].get((program, variant), []))

    def variants(self, program: str) -> list[str]:
        """Those that have a profile of the program."""
        return [v for v in self._study.variants if (program, v) in self._places["profile"]]

    def changes(self, program: str, variant: str, *, by_part: bool = False) -> list[Cause]:
        """A peer names and inlines its functions in its own way, so only its parts are compared."""
        study = self._study
        cpu, wall = (study.effects.get((m, variant, program)) for m in (CPU_TIME, TIME))
        base, head = (self.rows("profile", program, v) for v in (study.baseline, variant))
        are_alike = bool(study.settings[variant]) == bool(study.settings[study.baseline])
        if not (cpu and wall and len(base) and len(head) and (by_part or are_alike)):
            return []
        return (causes.of_parts if by_part else causes.of_time)(base, head, cpu, wall)

    def worth_a_page(self, program: str) -> Iterator[tuple[str, str]]:
        """Source functions, each with the variant to show beside the baseline, by priority."""
        study = self._study
        timed = [(c, v) for v in study.others for c in self.changes(program, v) if c.change]
        timed = [(cause, variant) for cause, variant in timed if cause.part == schema.PROGRAM]
        base = self.rows("functions", program, study.baseline)
        sized = [
            (cause, variant)
            for variant in study.others
            if study.settings[variant] and len(head := self.rows("functions", program, variant))
            for cause in causes.of_figure(base, head, "code_bytes")[:_FOR_SIZE]
        ]
        for found, most in ((timed, _FOR_TIME), (sized, _FOR_SIZE)):
            found.sort(key=lambda one: -abs(one[0].change))
            yield from ((cause.function, variant) for cause, variant in found[:most])
        for variant in self.variants(program)[: not timed]:
            own = self.rows("profile", program, variant).query("part == 'program'")
            yield from ((name, variant) for name in own.nlargest(_FOR_TIME, "share")["function"])

    def home(self, program: str, variant: str, name: str) -> Wanted | None:
        """Where a source function runs most, or else its largest copy."""
        ran = records(self.rows("profile", program, variant), ["function", "part", "symbol"])
        found = [one for *what, one in ran if one and what == [name, schema.PROGRAM]]
        found += self.symbols(program, variant, name)
        return Wanted(variant=variant, name=name, symbol=found[0]) if found else None

    def symbols(self, program: str, variant: str, name: str) -> list[str]:
        return [one for one, source in self._sources(program, variant).items() if source == name]

    def source_name(self, program: str, variant: str, symbol: str) -> str | None:
        return self._sources(program, variant).get(symbol)

    def _read_sources(self, program: str, variant: str) -> dict[str, str]:
        """Each symbol's name in the source, from the largest down."""
        rows = self.rows("functions", program, variant).sort_values("code_bytes", ascending=False)
        return {one: name or one for one, name in records(rows, ["function", "source_name"])}

    @cached_property
    def _places(self) -> dict[str, dict[Any, Any]]:
        return {n: t.groupby(["program", "variant"]).indices for n, t in self._tables.items()}
