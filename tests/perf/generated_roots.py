"""A long sweep of generated functions through root placement, the checker and a native run.

python -m tests.perf.generated_roots [--first SEED] [--count N] [--keep DIR]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.compiler.gc.checker.sweep import faults

BATCH = 128


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=2048)
    parser.add_argument("--keep", type=Path, help="a folder for each case's IR")
    options = parser.parse_args()
    found = 0
    with tempfile.TemporaryDirectory() as scratch:
        for optimiser in (None, "default<O2>"):
            folder = (options.keep or Path(scratch)) / ("optimised" if optimiser else "plain")
            folder.mkdir(parents=True, exist_ok=True)
            seeds = range(options.first, options.first + options.count)
            for start in range(0, len(seeds), BATCH):
                for fault in faults(seeds[start : start + BATCH], folder, optimiser):
                    print(folder.name, fault, flush=True)
                    found += 1
    print(f"{found} faults in {options.count} functions, each as generated and after O2")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
