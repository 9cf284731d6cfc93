"""Changes that only some runs show, and changes that only a few runs are there to show."""

import numpy as np
import pytest

from passlab.analysis import verdicts
from passlab.model import metrics, schema
from passlab.model.sampling import Sampling
from tests.analysis.simulation import Suite

TIME = schema.METRICS["wall_s"]
SCORE = metrics.reported("score", "higher")
either_way = pytest.mark.parametrize("paired", [True, False])


def rows(base, head, paired, others=0, metric=TIME, noise=0.004, changed=1):
    """The first programs' runs are multiplied by `base` and `head`; the others are steady."""
    chance = np.random.default_rng(0)
    sides = [(base, head)] * changed + [(np.ones(len(base)), np.ones(len(head)))] * others
    comparisons = [
        verdicts.Comparison(
            f"p{n}", "v", metric, *(s * chance.lognormal(0, noise, len(s)) for s in two), paired
        )
        for n, two in enumerate(sides)
    ]
    return verdicts.judge(comparisons, Sampling(), {"": [c.program for c in comparisons]})


def runs(count, slow=0, factor=3):
    return np.array([factor] * slow + [1.0] * (count - slow))


@either_way
@pytest.mark.parametrize("others", [0, 19])
@pytest.mark.parametrize("count", [20, 30, 60])
def test_one_run_in_five_three_times_slower_is_worse(paired, others, count):
    row = rows(runs(count), runs(count, count // 5), paired, others, noise=0.02)[0]
    assert (row.verdict, row.slow_runs) == ("worse", True)
    assert 1 < row.low < row.ratio == pytest.approx(3**0.2, rel=0.03)


@either_way
@pytest.mark.parametrize(
    ("base", "head", "metric", "word"),
    [
        (runs(30), runs(30), TIME, "same"),
        (runs(30, 2, 1.25)[::-1], runs(30, 1, 1.25), TIME, "same"),
        (runs(60), runs(60, 1), TIME, "unsure"),
        (runs(20), runs(20, 3), TIME, "unsure"),
        (runs(20, 3), runs(20), TIME, "unsure"),
        (runs(60, 12), runs(60), TIME, "better"),
        (runs(60), runs(60, 15, 1.3), TIME, "worse"),
        (runs(30), runs(30, 6, 1 / 3), SCORE, "worse"),
        (runs(60), runs(60, 15), SCORE, "better"),
        (runs(60), 0.95 * runs(60, 12), TIME, "worse"),
        (runs(30), 0.95 * runs(30, 3), TIME, "unsure"),
        (runs(60), 0.1 * runs(60, 12), TIME, "better"),
        (runs(60, 12), 1.1 * runs(60), TIME, "worse"),
    ],
)
def test_slow_runs_beside_typical_ones(paired, base, head, metric, word):
    row = rows(base, head, paired, metric=metric)[0]
    assert row.verdict == word == verdicts.verdict(row.low, row.high, 0.02, metric.better)
    assert row.low <= row.ratio <= row.high


@either_way
def test_slow_runs_too_few_in_each_program_show_in_the_mean(paired):
    *each, mean = rows(runs(20), runs(20, 2), paired, changed=20)
    assert {row.verdict for row in each} == {"unsure"}
    assert (mean.verdict, mean.slow_runs) == ("worse", True)


def test_one_slow_run_on_the_shorter_side_is_no_finding():
    assert rows(runs(200), runs(10, 1), False)[0].verdict == "unsure"


@either_way
@pytest.mark.parametrize("share", [0.08, 0.2, 0.5])
def test_slow_runs_on_both_sides_raise_few_alarms(paired, share):
    assert Suite(1, paired=paired, outliers=share, outlier_factor=3).alarms(200) <= 0.05


@either_way
@pytest.mark.parametrize("count", [3, 5, 6, 7, 9])
@pytest.mark.parametrize("noise", [0, 0.03])
def test_a_few_samples_show_a_large_slowdown_in_a_large_suite(paired, count, noise):
    first, *others, _ = rows(runs(count), 3 * runs(count), paired, 99, noise=noise)
    assert first.verdict == "worse"
    assert not {row.verdict for row in others} & {"better", "worse"}


@pytest.mark.parametrize("head", [3 * runs(4), 3 * runs(6, 1, 10), 10 * runs(30)])
def test_unequal_counts_or_a_stray_run_do_not_hide_it(head):
    assert rows(runs(6), head, False, 59)[0].verdict == "worse"


def test_a_few_ticks_of_a_coarse_clock_prove_nothing():
    assert rows(runs(3), 1.05 * runs(3), False, noise=0)[0].verdict == "unsure"


@pytest.mark.parametrize("count", [3, 6])
@pytest.mark.parametrize("noise", [{"noise": 0.15}, {"outliers": 0.3, "outlier_factor": 3}])
def test_a_few_noisy_samples_raise_few_alarms(count, noise):
    assert Suite(runs=count, paired=False, **noise).alarms(60) <= 0.05


def test_a_rise_from_below_zero_is_a_rise():
    assert rows(-10 * runs(20), -5 * runs(20), True, metric=SCORE)[0].verdict == "better"
