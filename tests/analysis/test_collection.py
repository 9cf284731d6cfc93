"""Utilisation, overhead and the frontier, against examples worked by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passlab.analysis import collection
from passlab.analysis.intervals import Interval

# In a run of 100: pauses over 10-14, 16-18 and 97-100.
STARTS, LENGTHS = np.array([10.0, 16, 97]), np.array([4.0, 2, 3])


@pytest.mark.parametrize(
    ("window", "share"),
    [(1, 0), (4, 0), (5, 1 / 5), (6, 2 / 6), (8, 2 / 8), (20, 14 / 20), (90, 81 / 90), (500, 0.91)],
)
def test_utilisation_by_hand(window, share):
    assert collection.utilisation(STARTS, LENGTHS, 100, window) == pytest.approx(share)


@given(st.lists(st.booleans(), min_size=1, max_size=40).filter(any), st.integers(1, 40))
def test_utilisation_is_that_of_the_worst_window(paused, window):
    window, starts = min(window, len(paused)), np.flatnonzero(paused).astype(float)
    worst = max(sum(paused[n : n + window]) for n in range(len(paused) - window + 1))
    found = collection.utilisation(starts, np.ones(len(starts)), len(paused), window)
    assert found == pytest.approx(1 - worst / window)


def test_overhead_by_hand():
    """Outside pauses they take 8, 10 and 9, so 8 bounds the program's own cost."""
    costs = {"stops": (12, 4), "barriers": (10.5, 0.5), "between": (10, 1)}
    drift = np.linspace(1, 1.5, 10)
    samples = {
        name: pd.DataFrame({"round": range(10), "wall_s": wall * drift, "gc_s": gc * drift})
        for name, (wall, gc) in costs.items()
    }
    found = {name: math.exp(one.estimate) for name, one in collection.overheads(samples).items()}
    assert found == pytest.approx({"stops": 1.5, "barriers": 1.3125, "between": 1.25})


def test_percentiles_are_by_nearest_rank_with_the_runs_range():
    pauses = pd.DataFrame(
        {"run": [0] * 10 + [1] * 10, "pause_s": [*range(1, 11), *range(2, 21, 2)]}
    )
    assert collection.percentiles(pauses, [0, 0.9, 1]) == [(1.5, 1, 2), (13.5, 9, 18), (15, 10, 20)]


def test_the_frontier_by_hand():
    points = {"small": (1, 9), "fast": (9, 1), "both": (4, 4), "same": (4, 4), "beaten": (4, 5)}
    assert collection.frontier(points) == {"small", "fast", "both", "same"}


def test_a_mean_never_covers_fewer_programs_than_another():
    one, four = Interval.exact(0), Interval.exact(math.log(4))
    means = collection.over_programs({"p": {"a": one, "b": one}, "q": {"a": four}})
    assert {name: math.exp(mean.estimate) for name, mean in means.items()} == {
        "a": pytest.approx(2)
    }
