"""Each axis's effect, and the interaction of each pair, where several axes vary.

A contrast is taken within a round, and then judged just as a variant's effect is.
"""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from passlab.analysis import effects, verdicts
from passlab.model import schema
from passlab.report.study import Study
from passlab.report.wording import Effect


@dataclass(frozen=True)
class Contrast:
    name: str
    weights: dict[str, float]  # of each variant's logarithm


def contrasts(study: Study) -> list[Contrast]:
    """Main effects, then interactions. One that lacks a variant it needs is left out."""
    if len(study.vary) < 2:
        return []
    cells = {
        tuple(settings[axis] for axis in study.vary): variant
        for variant, settings in study.settings.items()
        if all(axis in settings for axis in study.vary)
    }
    base = next(iter(cells), ())
    levels = [
        [(place, value) for value in dict.fromkeys(cell[place] for cell in cells) if value != first]
        for place, first in enumerate(base)
    ]
    found = []
    for size in (1, 2):
        for group in itertools.combinations(levels, size):
            for moves in itertools.product(*group):
                if weights := _weights(cells, base, dict(moves)):
                    name = " × ".join(f"{study.vary[place]}={value}" for place, value in moves)
                    found.append(Contrast(name, weights))
    return found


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


def judged(study: Study, metric: str) -> list[Effect]:
    """The geometric mean over programs of each contrast, under the contrast's name as variant."""
    column, logs = schema.metrics(study.manifest)[metric], _logarithms(study, metric)
    comparisons = []
    for contrast in contrasts(study):
        needed = logs.reindex(columns=list(contrast.weights)).dropna()
        # Rounding keeps effects that cancel exactly from being judged by a floating-point error.
        shifts = (needed * pd.Series(contrast.weights)).sum(axis="columns").round(12)
        for program, shift in shifts.groupby(level="program", sort=False):
            base, head = np.ones(len(shift)), np.exp(shift.to_numpy())
            comparisons.append(
                verdicts.Comparison(str(program), contrast.name, column, base, head, True)
            )
    programs = {"": study.programs}
    rows = verdicts.judge(comparisons, effects.sampling_of(study.manifest), programs)
    return [Effect.of(vars(row)) for row in rows if row.is_mean]


def _logarithms(study: Study, metric: str) -> pd.DataFrame:
    """A column for each variant, and a row for each round of each program."""
    samples = study.table("samples")
    if metric in samples:
        rows, keys = samples.fillna({"host": ""}), ["program", "host", "round"]
    else:
        rows, keys = study.table("builds"), ["program"]
    worked = pd.MultiIndex.from_frame(rows[["program", "variant"]]).isin(study.values.index)
    values = rows[worked].set_index([*keys, "variant"])[metric].astype("float64")
    logs: pd.DataFrame = values[values > 0].transform(np.log).unstack("variant")
    return logs
