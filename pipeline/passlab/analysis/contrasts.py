"""Each axis's effect, and the interaction of each pair, where several axes vary.

A contrast is taken within a round, and then judged just as a variant's effect is.
"""

import itertools
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from passlab.analysis import effects
from passlab.analysis.intervals import Vector
from passlab.analysis.turns import cast_doubt, slowing
from passlab.analysis.verdicts import Comparison
from passlab.model import schema
from passlab.model.effect import Effect
from passlab.model.sampling import FEWEST_TURNS
from passlab.results.reader import Results


def _contrasts(experiment: schema.Experiment) -> Iterator[tuple[str, dict[str, float]]]:
    """Main effects, then interactions, each with the weight of each variant's logarithm.

    One that lacks a variant it needs is left out.
    """
    vary = experiment["vary"]
    cells = {
        tuple(variant["settings"][axis] for axis in vary): variant["name"]
        for variant in experiment["variants"]
        if all(axis in variant["settings"] for axis in vary)
    }
    base = next(iter(cells), ())
    levels = [
        [(place, value) for value in dict.fromkeys(cell[place] for cell in cells) if value != first]
        for place, first in enumerate(base)
    ]
    for size in (1, 2):
        for group in itertools.combinations(levels, size):
            for moves in itertools.product(*group):
                if weights := _weights(cells, base, dict(moves)):
                    yield " × ".join(f"{vary[place]}={value}" for place, value in moves), weights


def _weights(
    cells: Mapping[tuple[str, ...], str], base: tuple[str, ...], moves: Mapping[int, str]
) -> dict[str, float]:
    """The difference, or the difference of differences, averaged over the other axes' values."""
    blocks = []
    for cell in cells:
        if all(cell[place] == value for place, value in moves.items()):
            corners = dict(_corners(cell, base, list(moves)))
            if corners.keys() <= cells.keys():
                blocks.append(corners)
    return {cells[cell]: sign / len(blocks) for block in blocks for cell, sign in block.items()}


def _corners(
    cell: tuple[str, ...], base: tuple[str, ...], places: list[int]
) -> Iterator[tuple[tuple[str, ...], int]]:
    for size in range(len(places) + 1):
        for undone in itertools.combinations(places, size):
            yield tuple(base[i] if i in undone else v for i, v in enumerate(cell)), (-1) ** size


def judged(results: Results, experiment: str, metric: str) -> list[Effect]:
    """The geometric mean over programs of each contrast, under the contrast's name as variant."""
    row, logs = schema.metrics(results.manifest)[metric], _logarithms(results, experiment, metric)
    turned = _in_turns(results, experiment, metric) if row.in_turns else pd.DataFrame()
    comparisons = []
    declared = results.manifest["experiments"][experiment]
    terms, baseline = list(_contrasts(declared)), declared["variants"][0]["name"]
    if all(len(weights) == 2 and baseline in weights for _, weights in terms):
        return []  # each is one variant's own effect, which has its verdict already
    slowed = _slowing(results, experiment, metric) if row.in_turns else {}
    for name, weights in terms:
        in_turns = _shifts(turned, weights)
        for program, shift in _shifts(logs, weights).items():
            alone = np.ones(len(shift)), np.exp(shift)
            found = Comparison(program, name, row, *alone, True, experiment)
            if len(shift := in_turns.get(program, shift[:0])) >= FEWEST_TURNS:
                base, head = np.ones(len(shift)), np.exp(shift)
                most = max(slowed.get((program, variant), 1) for variant in weights)
                found = replace(found, base=base, head=head, alone=alone, slowing=most)
                found = replace(found, suspect=cast_doubt(alone, (base, head), most))
            comparisons.append(found)
    return [effect for effect in effects.judged(comparisons, results.manifest) if effect.is_mean]


def _slowing(results: Results, experiment: str, metric: str) -> dict[Hashable, float]:
    """By program and variant, how many times its figure alone a run in turns has."""
    together, apart = (
        {
            key: rows.to_numpy(np.float64)
            for key, rows in table.dropna(subset=metric).groupby(["program", "variant"])[metric]
        }
        for table in (results.of(experiment, name) for name in ("turns", "samples"))
    )
    enough = (key for key in together.keys() & apart.keys() if len(together[key]) >= FEWEST_TURNS)
    return {key: slowing([apart[key]], [together[key]]) for key in enough}


def _shifts(logs: pd.DataFrame, weights: Mapping[str, float]) -> dict[str, Vector]:
    """By program, the contrast in each round that has all of its variants."""
    if (needed := logs.reindex(columns=list(weights)).dropna()).empty:
        return {}
    # Rounding keeps effects that cancel exactly from being judged by a floating-point error.
    shifts = (needed * pd.Series(weights)).sum(axis="columns").round(12)
    by_program = shifts.groupby(level="program", sort=False)
    return {str(program): shift.to_numpy() for program, shift in by_program}


def _in_turns(results: Results, experiment: str, metric: str) -> pd.DataFrame:
    """As `_logarithms`, of the ratios to the baseline, for the variants that turns may judge."""
    turns, found = (results.of(experiment, table) for table in ("turns", "effects"))
    unsound = found.loc[(found["metric"] == metric) & found["why_alone"].notna()]
    keys, rounds = ["program", "variant"], ["program", "host", "round"]
    turns = turns[~turns.set_index(keys).index.isin(unsound.set_index(keys).index)]
    ratios = turns.assign(ratio=turns[metric] / turns[schema.OF_BASELINE + metric])
    baselines = ratios.assign(variant=ratios["baseline"], ratio=1.0)
    both = pd.concat([ratios, baselines]).drop_duplicates([*rounds, "variant"])
    values = both.set_index([*rounds, "variant"])["ratio"].astype("float64")
    logs: pd.DataFrame = values[values > 0].transform(np.log).unstack("variant")
    return logs


def _logarithms(results: Results, experiment: str, metric: str) -> pd.DataFrame:
    """A column for each variant, and a row for each round of each program."""
    builds, samples = (results.of(experiment, table) for table in ("builds", "samples"))
    rows, keys = builds[builds["status"] == schema.OK], ["program"]
    if metric in samples:
        worked = samples.merge(rows[["program", "variant"]].drop_duplicates())
        rows, keys = worked.fillna({"host": ""}), ["program", "host", "round"]
    values = rows.set_index([*keys, "variant"])[metric].astype("float64")
    logs: pd.DataFrame = values[values > 0].transform(np.log).unstack("variant")
    return logs
