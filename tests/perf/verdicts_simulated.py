"""False alarms and power on simulated suites: 20 programs, 30 runs, 2% noise, 5% outliers.

Run from the repository's root: python -m tests.perf.verdicts_simulated
"""

import argparse
import sys
from dataclasses import replace

from tests.analysis.simulation import Suite

MOST_ALARMS, LEAST_FOUND = 0.05, 0.85

SLOWER = {"slowdown": 0.03}
ERRATIC = {"outlier_factor": 3, "outliers": 0.2}
# How each case departs from the usual suite, and the change that is to be found in it, if any.
CASES = {
    "paired": ({}, SLOWER),
    "with drift": ({"drift": True}, SLOWER),
    "unpaired": ({"paired": False}, SLOWER),
    "one run in five 3× slower": (None, {"slow_runs": 0.2}),
    "the same, unpaired": (None, {"slow_runs": 0.2, "paired": False}),
    "20% of both sides' runs 3× slower": (ERRATIC, None),
    "8% of them, in one program of 20": (ERRATIC | {"outliers": 0.08, "erratic": 1}, None),
    "8% of them, in a program alone": (ERRATIC | {"outliers": 0.08, "programs": 1}, None),
    "3× slower, 6 runs, 100 programs": (
        {"runs": 6, "programs": 100, "paired": False},
        {"slowdown": 2},
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=Suite.runs)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(f"targets: alarms in at most {MOST_ALARMS:.0%}, at least {LEAST_FOUND:.0%} found")
    met = True
    for name, (unchanged, change) in CASES.items():
        suite, figures = replace(Suite(runs=options.runs), **unchanged or {}), []
        if unchanged is not None:
            alarms = suite.alarms(options.suites, options.seed)
            met &= alarms <= MOST_ALARMS
            figures.append(f"any alarm in {alarms:.1%} of unchanged suites")
        if change:
            found = replace(suite, **change).found(options.suites, options.seed)
            met &= found >= LEAST_FOUND
            figures.append(f"found in {found:.1%}")
        print(f"{name}: {'; '.join(figures)}", flush=True)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
