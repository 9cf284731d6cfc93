"""False alarms and power on simulated suites: 20 programs, 30 runs, 2% noise, 5% outliers.

Run from the repository's root: python -m tests.perf.verdicts_simulated
"""

import argparse
import sys

from tests.verdicts.simulation import RUNS, rates

MOST_ALARMS, LEAST_FOUND = 0.05, 0.85


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=RUNS)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    met = True
    for drift in (False, True):
        alarms, found = rates(options.suites, drift, options.runs, options.seed)
        met &= alarms <= MOST_ALARMS and found >= LEAST_FOUND
        print(
            f"{'with' if drift else 'without'} drift, {options.suites} suites each: "
            f"any alarm in {alarms:.1%} of unchanged ones (target: at most {MOST_ALARMS:.0%}); "
            f"3% slowdown found in {found:.1%} (target: at least {LEAST_FOUND:.0%})"
        )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
