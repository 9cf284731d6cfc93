"""The effects table, from the tables of runs and builds alone.

Each experiment of a run has an error rate of its own. All those of a comparison share one, since
any of them can fail the gate.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd

from passlab.analysis import rebuilds, verdicts
from passlab.analysis.pairing import Observations, sampling_of
from passlab.analysis.verdicts import Comparison
from passlab.model import schema
from passlab.model.effect import Effect
from passlab.model.metrics import TIME
from passlab.results.reader import read_manifest, read_table
from passlab.results.writer import Row, write_table


def conclude(folder: Path) -> None:
    """A comparison's effects are the gate's own, so its report and exit status cannot disagree."""
    manifest = read_manifest(folder)
    names = ("samples", "turns", "rebuilds", "builds")
    tables = {name: read_table(folder, name, manifest) for name in names}
    write_table(folder, "effects", manifest, effect_rows(tables, manifest))


def effect_rows(tables: Mapping[str, pd.DataFrame], manifest: schema.Manifest) -> list[Row]:
    """Each variant against its experiment's first, for the programs that the manifest lists."""
    observed = Observations(tables, manifest)
    found = of_comparison(observed) if "comparison" in manifest else _of_run(observed)
    return [_row(effect, manifest) for effect in found if effect.experiment]


def judged(comparisons: Iterable[Comparison], manifest: schema.Manifest) -> list[Effect]:
    """Under one error rate. Comparisons of no experiment share a mean that leaves out nothing."""
    programs = {name: one["programs"] for name, one in manifest["experiments"].items()}
    sampling = sampling_of(manifest)
    found = verdicts.judge(list(comparisons), sampling, programs | {"": []})
    return rebuilds.tempered(found, sampling)


def _of_run(observed: Observations) -> Iterator[Effect]:
    for name, experiment in observed.manifest["experiments"].items():
        if variants := [variant["name"] for variant in experiment["variants"]]:
            cells = product([name], experiment["programs"], [*variants[1:], schema.CONTROL])
            comparisons = (found for cell in cells for found in observed.comparisons(*cell))
            yield from judged(comparisons, observed.manifest)


def of_comparison(observed: Observations) -> list[Effect]:
    """The controls lie in several experiments, so their mean belongs to none."""
    cells = compared(observed.manifest)
    controls = [c for cell in cells for c in observed.comparisons(*cell, schema.CONTROL)]
    controls = [control for control in controls if control.metric.name == TIME]
    pooled = [replace(control, experiment="") for control in controls]
    homes = (control.experiment for control in controls)
    return [
        effect if effect.experiment else replace(effect, experiment=next(homes, ""))
        for effect in judged([*sides(observed), *pooled], observed.manifest)
    ]


def sides(observed: Observations) -> Iterator[Comparison]:
    """In a comparison, each experiment's second variant against its first."""
    for name, program in compared(observed.manifest):
        second = observed.manifest["experiments"][name]["variants"][1]["name"]
        yield from observed.comparisons(name, program, second)


def compared(manifest: schema.Manifest) -> list[tuple[str, str]]:
    """A comparison's experiments with their programs, in the order of the plan that they are of."""
    declared, settings = manifest["experiments"], manifest["comparison"].get("settings", {})
    origins = {name: settings.get(name, [name])[0] for name in declared}
    order = list(origins.values())
    ranks = {
        (name, program): (order.index(origins[name]), place)
        for name in declared
        for place, program in enumerate(declared[name]["programs"])
    }
    return sorted(ranks, key=ranks.__getitem__)


def _row(effect: Effect, manifest: schema.Manifest) -> Row:
    variants = manifest["experiments"][effect.experiment]["variants"]
    own = next((variant for variant in variants if variant["name"] == effect.variant), variants[0])
    axes = {axis: own["settings"].get(axis) for axis in manifest["axes"]}
    of_mean = {"programs": effect.programs or None, "missing": effect.missing or None}
    method = {"judged_by": effect.judged_by or None, "why_alone": effect.why_alone or None}
    return vars(effect) | axes | of_mean | method | {"baseline": variants[0]["name"]}
