"""An experiment's variants: its `set`, `vary` and `variants`, checked and spelt canonically.

The first variant is the baseline. No two variants of an experiment have the same settings.
"""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from passlab.experiment.config import Project
from passlab.experiment.corpus import Entry
from passlab.model import axes
from passlab.model.axes import Settings
from passlab.model.schema import CONTROL
from passlab.support.errors import PasslabError, suggest
from passlab.support.yamlfile import Where

MAX_VARIANTS = 1000
_OF_OCAMLOPT = ("flags", "env")


@dataclass(frozen=True)
class Variant:
    """`given` holds only the axes that the experiment names. It is None for a peer, whose own
    are in `of_peer`."""

    name: str
    given: Settings | None
    of_peer: Settings = field(default_factory=dict)


def variants_of(project: Project, name: str, programs: Sequence[Entry]) -> list[Variant]:
    """The variants of the experiment `name`, whose `programs` may declare axes of their own."""
    experiment = project.config.experiments[name]
    reader = _Reader(project, ("experiments", name), _own_axes(programs))
    fixed = reader.settings(experiment.set, ("set",))
    if experiment.variants:
        named = reader.named(experiment.variants, fixed)
    elif experiment.vary:
        named = reader.product(experiment.vary, fixed)
    else:
        named = {"passlab" if experiment.peer else "default": {}}
    for reserved in {CONTROL, experiment.peer} & set(named):
        raise reader.error(("variants", str(reserved)), f"the name {reserved!r} is reserved")
    ours = [Variant(name, fixed | settings) for name, settings in named.items()]
    for variant in ours:
        given = variant.given or {}
        try:
            axes.check_together({a: v for a, v in given.items() if a not in reader.own_axes})
        except PasslabError as error:
            where = ("variants", variant.name) if experiment.variants else ()
            raise reader.error(where, str(error)) from None
    return _peers(experiment.peer, ours) + ours


def _peers(peer: str | None, ours: Sequence[Variant]) -> list[Variant]:
    """`ocamlopt` gets the flags and the environment of each of our variants, the first's first."""
    if peer != "ocamlopt":
        return [Variant(peer, None)] if peer else []
    shared = [{a: (v.given or {}).get(a, axes.NONE) for a in _OF_OCAMLOPT} for v in ours]
    names = (
        ",".join([peer, *(f"{a}={value}" for a, value in one.items() if value != shared[0][a])])
        for one in shared
    )
    distinct = dict(zip(names, shared, strict=True))
    return [Variant(name, None, axes.changed(one)) for name, one in distinct.items()]


def _own_axes(programs: Sequence[Entry]) -> dict[str, list[str]]:
    own: dict[str, list[str]] = {}
    for program in programs:
        for axis, values in program.bench.axes.items():
            own[axis] = list(dict.fromkeys([*own.get(axis, []), *values]))
    return own


@dataclass(frozen=True)
class _Reader:
    project: Project
    where: Where
    own_axes: dict[str, list[str]]

    def error(self, where: Where, message: str) -> PasslabError:
        return self.project.document.error((*self.where, *where), message)

    def settings(self, typed: Mapping[str, str], where: Where) -> Settings:
        self._check_distinct(typed, where)
        return dict(self._setting(axis, value, (*where, axis)) for axis, value in typed.items())

    def named(
        self, typed: Mapping[str, Mapping[str, str] | None], fixed: Settings
    ) -> dict[str, Settings]:
        defaults = {axis: v for axis, v in axes.resolve().items() if axis not in self.own_axes}
        named: dict[str, Settings] = {}
        first_with: dict[frozenset[tuple[str, str]], str] = {}
        for name, settings in typed.items():
            named[name] = self.settings(settings or {}, ("variants", name))
            first = first_with.setdefault(frozenset((defaults | fixed | named[name]).items()), name)
            if first != name:
                raise self.error(("variants", name), f"{name!r} repeats the variant {first!r}")
        return named

    def _check_distinct(self, typed: Iterable[str], where: Where) -> None:
        """Letter case does not tell axes apart, though it does YAML's keys."""
        seen = set()
        for axis in typed:
            if axis.lower() in seen:
                raise self.error((*where, axis), f"{axis.lower()} is named twice")
            seen.add(axis.lower())

    def product(self, vary: Mapping[str, Sequence[str]], fixed: Settings) -> dict[str, Settings]:
        if math.prod(map(len, vary.values())) > MAX_VARIANTS:
            raise self.error(("vary",), f"more than the limit of {MAX_VARIANTS} variants")
        self._check_distinct(vary, ("vary",))
        columns = [self._column(axis, values, fixed) for axis, values in vary.items()]
        return {
            ",".join(f"{axis}={value}" for axis, value in row): dict(row)
            for row in itertools.product(*columns)
        }

    def _column(self, axis: str, values: Sequence[str], fixed: Settings) -> list[tuple[str, str]]:
        where = ("vary", axis)
        column = [self._setting(axis, value, (*where, i)) for i, value in enumerate(values)]
        if not column:
            raise self.error(where, f"{axis} needs at least one value")
        if len(set(column)) < len(column):
            raise self.error(where, f"{axis} has the same value twice")
        if column[0][0] in fixed:
            raise self.error(where, f"{axis} is under both `set` and `vary`")
        return column

    def _setting(self, axis: str, value: str, where: Where) -> tuple[str, str]:
        if axis in self.own_axes:
            if value not in self.own_axes[axis]:
                hint = suggest(value, self.own_axes[axis])
                raise self.error(where, f"{value!r} is not a value of {axis}: {hint}")
            return axis, value
        if axis.lower() not in axes.AXES:
            hint = suggest(axis, [*axes.AXES, *self.own_axes])
            raise self.error(where, f"{axis!r} is not an axis: {hint}")
        known = axes.find(axis)
        try:
            value = known.canonical(value)
        except PasslabError as error:
            raise self.error(where, str(error)) from None
        config = self.project.config
        if known.section and value not in (
            valid := [*known.values, *getattr(config, known.section)]
        ):
            raise self.error(where, f"{value!r} is not a value of {axis}: {suggest(value, valid)}")
        return known.name, value
