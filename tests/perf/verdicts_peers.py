"""The time to a verdict on one pair, a program of 0.15 s and the same with 1% more steps.

Run from the repository's root, with hyperfine on the PATH: python -m tests.perf.verdicts_peers

All are pinned to the last core. passlab has its defaults but for `threshold: 0.5%`. pyperf has its
defaults, and the verdict of its `compare_to`. hyperfine gives none, so its times get Welch's t-test
at 95%; it runs with no shell and one warm-up, for its default 3 s a side and for 100 runs.
"""

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from scipy import stats

from passlab.model.sampling import Sampling
from tests.analysis.courses import judged, run_time
from tests.perf import planted
from tests.perf.verdicts_real import FINE, steady_pair

CORE = str(max(os.sched_getaffinity(0)))


def printed(*argv):
    return subprocess.run(list(map(str, argv)), check=True, capture_output=True, text=True).stdout


def passlab(pair, folder, trial):
    sampling = Sampling(**FINE, seed=trial)
    measured, _ = planted.compared("steady", *pair, sampling)
    return run_time(judged([measured], sampling), "steady").verdict


def hyperfine(pair, folder, trial, more=()):
    options = ["-N", "--warmup=1", *more, "--export-json", folder / "times.json"]
    printed("taskset", "-c", CORE, "hyperfine", *options, *(one.executable for one in pair))
    base, head = (r["times"] for r in json.loads((folder / "times.json").read_text())["results"])
    test = stats.ttest_ind(head, base, equal_var=False)
    return "unsure" if test.pvalue > 0.05 else "worse" if test.statistic > 0 else "better"


def pyperf(pair, folder, trial):
    tool, files = [sys.executable, "-m", "pyperf"], [folder / f"{trial}{s}.json" for s in "ab"]
    for one, file in zip(pair, files, strict=True):
        printed(*tool, "command", "--affinity", CORE, "-o", file, "--", one.executable)
    said = printed(*tool, "compare_to", *files)
    return "worse" if "slower" in said else "better" if "faster" in said else "unsure"


TOOLS = {
    "passlab": passlab,
    "hyperfine": hyperfine,
    "hyperfine, 100 runs": functools.partial(hyperfine, more=["--runs=100"]),
    "pyperf": pyperf,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5)
    verdicts, seconds = {name: Counter() for name in TOOLS}, {name: [] for name in TOOLS}
    with tempfile.TemporaryDirectory() as folder:
        pair = steady_pair(Path(folder))
        for trial in range(parser.parse_args().trials):
            for name, tool in TOOLS.items():
                start = time.monotonic()
                verdicts[name][tool(pair, Path(folder), trial)] += 1
                seconds[name].append(time.monotonic() - start)
    for name in TOOLS:
        print(f"{name:<20} {statistics.median(seconds[name]):3.0f} s  {dict(verdicts[name])}")


if __name__ == "__main__":
    main()
