"""Intervals cover the truth, resist outliers, and give up on too few samples."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from passlab.analysis import intervals, verdicts
from tests.analysis.simulation import Suite

NOISES = {
    "normal": lambda chance, n: chance.normal(size=n),
    "heavy-tailed": lambda chance, n: chance.standard_cauchy(n),
    "skewed": lambda chance, n: chance.exponential(size=n),
    "two modes": lambda chance, n: chance.integers(2, size=n) + chance.normal(0, 0.01, n),
    "whole pages": lambda chance, n: chance.integers(3, size=n).astype(float),
}
samples = st.lists(st.integers(-1000, 1000).map(lambda n: n / 1000), min_size=8, max_size=40)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("size", [10, 40])
def test_intervals_miss_no_more_often_than_they_say(noise, size):
    chance, draw = np.random.default_rng(size), NOISES[noise]
    for estimate in (lambda a, b, alpha: intervals.paired(b - a, alpha), intervals.unpaired):
        found = [estimate(draw(chance, size), draw(chance, size), 0.05) for _ in range(400)]
        misses = sum(not interval.low <= 0 <= interval.high for interval in found)
        assert misses <= stats.binom.ppf(0.999, 400, 0.05)


@pytest.mark.parametrize("drift", [False, True])
def test_few_false_alarms_and_most_slowdowns_found(drift):
    """A small sample, so it allows for chance; the benchmark of the same rates does not."""
    assert Suite(drift=drift).alarms(60) <= 0.12
    assert Suite(drift=drift, slowdown=0.03).found(60) >= 0.75


def test_thinning_a_long_sample_does_not_depend_on_its_order():
    values = np.random.default_rng(0).normal(size=2400) + np.tile([0, 5], 1200)
    assert intervals.unpaired(values, np.sort(values), 0.01).estimate == 0


def test_an_outlier_barely_moves_the_interval():
    clean = np.random.default_rng(0).normal(0.05, 0.01, 30)
    before, after = intervals.paired(clean, 0.01), intervals.paired([*clean, 50], 0.01)
    assert (after.low, after.high) == pytest.approx((before.low, before.high), abs=0.001)


def test_on_normal_noise_it_is_about_the_t_interval():
    values = np.random.default_rng(0).normal(1, 0.1, 500)
    ours, usual = intervals.paired(values, 0.01), stats.ttest_1samp(values, 0)
    low, high = usual.confidence_interval(0.99)
    assert ours.high - ours.low == pytest.approx(high - low, rel=0.15)


def test_the_detectable_effect_is_found_about_four_times_in_five():
    chance = np.random.default_rng(0)
    found = [intervals.paired(chance.normal(size=40), 0.002) for _ in range(300)]
    effect = np.median([intervals.detectable(interval) for interval in found])
    assert 0.7 < np.mean([interval.low + effect > 0 for interval in found]) < 0.9


@given(samples)
def test_swapping_the_sides_mirrors_the_interval(values):
    forward, back = intervals.paired(values, 0.01), intervals.paired(-np.array(values), 0.01)
    assert forward.low <= forward.estimate <= forward.high
    assert (back.low, back.high) == pytest.approx((-forward.high, -forward.low))


@given(samples)
def test_more_confidence_never_narrows_it(values):
    loose, strict = intervals.paired(values, 0.05), intervals.paired(values, 0.001)
    assert strict.low <= loose.low <= loose.high <= strict.high


@pytest.mark.parametrize(
    ("low", "high", "word"),
    [
        (1.005, 1.019, "same"),
        (1.001, 1.03, "worse"),
        (0.9, 0.999, "better"),
        (0.99, 1.03, "unsure"),
        (math.nan, math.nan, "unsure"),
    ],
)
def test_the_verdict_rule(low, high, word):
    assert verdicts.verdict(low, high, 0.02) == word
