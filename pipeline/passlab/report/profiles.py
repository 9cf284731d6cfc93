"""An experiment's profiles and code sizes, as the changes that pages show and explain."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pandas as pd

from passlab.analysis import causes
from passlab.analysis.causes import Cause
from passlab.model import schema
from passlab.model.listings import Wanted
from passlab.model.metrics import CPU_TIME, TIME
from passlab.report.study import Study, records

_FOR_TIME, _FOR_SIZE = 3, 2


class Profiles:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._tables = {name: study.table(name) for name in ("profile", "functions")}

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
        ran = self.rows("profile", program, variant)
        ran = ran[(ran["function"] == name) & (ran["part"] == schema.PROGRAM)]
        found = [*ran["symbol"].dropna(), *self.symbols(program, variant, name)]
        return Wanted(variant=variant, name=name, symbol=found[0]) if found else None

    def symbols(self, program: str, variant: str, name: str) -> list[str]:
        rows = self.rows("functions", program, variant)
        rows = rows[rows["source_name"].fillna(rows["function"]) == name]
        return list(rows.sort_values("code_bytes", ascending=False)["function"])

    def source_name(self, program: str, variant: str, symbol: str) -> str | None:
        rows = self.rows("functions", program, variant)
        found = records(rows[rows["function"] == symbol], ["source_name"])
        return (found[0][0] or symbol) if found else None

    @cached_property
    def _places(self) -> dict[str, dict[Any, Any]]:
        return {n: t.groupby(["program", "variant"]).indices for n, t in self._tables.items()}
