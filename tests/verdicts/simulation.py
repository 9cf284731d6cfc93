"""Simulated suites, judged by the code that judges real ones."""

import numpy as np

from passlab.analysis import schema, verdicts
from passlab.measure.model import Sampling

PROGRAMS = [f"p{number}" for number in range(20)]
RUNS, NOISE, OUTLIERS, OUTLIER_FACTOR = 30, 0.02, 0.05, 1.25


def times(chance, slowdown=0.0, drift=False, runs=RUNS):
    """Both sides of one program, run in rounds of random order."""
    series = 1 + chance.normal(0, NOISE, 2 * runs)
    series *= np.where(chance.random(2 * runs) < OUTLIERS, OUTLIER_FACTOR, 1)
    if drift:
        # A trend of up to 10%, a random walk of about 4%, and a step of 10% somewhere.
        series *= np.linspace(1, 1 + chance.uniform(-0.1, 0.1), 2 * runs)
        series *= np.exp(np.cumsum(chance.normal(0, 0.005, 2 * runs)))
        series[chance.integers(2 * runs) :] *= 1.1
    rounds = chance.permuted(series.reshape(runs, 2), axis=1)
    return rounds[:, 0], rounds[:, 1] * (1 + slowdown)


def suite(chance, slowdown=0.0, drift=False, runs=RUNS):
    """The verdicts, the mean's last; only the first program is slowed."""
    metric = schema.METRICS["wall_s"]
    comparisons = [
        verdicts.Comparison(
            name, "head", metric, *times(chance, slowdown * (name == "p0"), drift, runs), True
        )
        for name in PROGRAMS
    ]
    return [row["verdict"] for row in verdicts.judge(comparisons, Sampling(), {"head": PROGRAMS})]


def rates(suites, drift, runs=RUNS, seed=0):
    """The shares of unchanged suites with any alarm, and of 3% slowdowns that are found."""
    chance = np.random.default_rng(seed)
    alarms = [{"better", "worse"} & set(suite(chance, 0, drift, runs)) for _ in range(suites)]
    found = [suite(chance, 0.03, drift, runs)[0] == "worse" for _ in range(suites)]
    return np.mean(list(map(bool, alarms))), np.mean(found)
