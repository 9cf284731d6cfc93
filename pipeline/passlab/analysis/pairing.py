"""Lines up two sides' samples. They pair only by their round, so row order never matters."""

from collections.abc import Sequence

import numpy as np

from passlab.analysis.intervals import Vector
from passlab.analysis.verdicts import Comparison
from passlab.model import schema

Rounds = Sequence[tuple[str, int]]
"""The host and round of each sample."""
Positions = tuple[list[int], list[int]]


def shared(base: Rounds, head: Rounds) -> Positions | None:
    """Where each side has the rounds that both have; None if the labels repeat."""
    first, second = ({label: n for n, label in enumerate(side)} for side in (base, head))
    if len(first) < len(base) or len(second) < len(head):
        return None
    both = sorted(first.keys() & second.keys())
    return [first[label] for label in both], [second[label] for label in both]


def comparison(
    program: str,
    variant: str,
    metric: schema.Column,
    base: Vector,
    head: Vector,
    pairs: Positions | None = None,
) -> Comparison | None:
    """Unpaired without `pairs`. NaN stands for a run that lacks the metric."""
    if pairs:
        base, head = base[pairs[0]], head[pairs[1]]
        present = np.isfinite(base) & np.isfinite(head)
        base, head = base[present], head[present]
    else:
        base, head = (np.sort(side[np.isfinite(side)]) for side in (base, head))
    if not len(base) or not len(head):
        return None
    return Comparison(program, variant, metric, base, head, pairs is not None)
