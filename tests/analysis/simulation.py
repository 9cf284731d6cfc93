"""Simulated suites, judged by the code that judges real ones."""

from dataclasses import dataclass

import numpy as np

from passlab.analysis import verdicts
from passlab.model import schema
from passlab.model.sampling import Sampling


@dataclass(frozen=True)
class Suite:
    """`outliers` is the share of runs on both sides that are `outlier_factor` times slower, in the
    first `erratic` programs. HEAD's first `changed` programs are slower by `slowdown`, and a share
    `slow_runs` of their runs takes three times as long.
    """

    programs: int = 20
    runs: int = 30
    paired: bool = True
    drift: bool = False
    noise: float = 0.02
    outliers: float = 0.05
    outlier_factor: float = 1.25
    erratic: int | None = None
    changed: int = 1
    slowdown: float = 0
    slow_runs: float = 0

    def times(self, chance, program):
        """Both sides of one program, run in rounds of random order."""
        count = 2 * self.runs
        series = chance.lognormal(0, self.noise, count)
        if self.erratic is None or program < self.erratic:
            series *= np.where(chance.random(count) < self.outliers, self.outlier_factor, 1)
        if self.drift:
            # A trend of up to 10%, a random walk of about 4%, and a step of 10% somewhere.
            series *= np.linspace(1, 1 + chance.uniform(-0.1, 0.1), count)
            series *= np.exp(np.cumsum(chance.normal(0, 0.005, count)))
            series[chance.integers(count) :] *= 1.1
        base, head = chance.permuted(series.reshape(self.runs, 2), axis=1).T
        if program < self.changed:
            head = head * (1 + self.slowdown)
            head *= np.where(chance.random(self.runs) < self.slow_runs, 3, 1)
        return base, head

    def rows(self, chance):
        """The effects, the mean's last."""
        names, metric = [f"p{n}" for n in range(self.programs)], schema.METRICS["wall_s"]
        comparisons = [
            verdicts.Comparison(name, "head", metric, *self.times(chance, n), self.paired)
            for n, name in enumerate(names)
        ]
        return verdicts.judge(comparisons, Sampling(), {"": names})

    def alarms(self, suites, seed=0):
        """The share of suites with any `better` or `worse`."""
        chance = np.random.default_rng(seed)
        seen = ({row.verdict for row in self.rows(chance)} for _ in range(suites))
        return np.mean([bool(words & {"better", "worse"}) for words in seen])

    def found(self, suites, seed=0):
        """The share of suites whose first program is `worse`."""
        chance = np.random.default_rng([seed, 1])
        return np.mean([self.rows(chance)[0].verdict == "worse" for _ in range(suites)])
