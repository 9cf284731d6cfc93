"""Slow one function of six, and see whether `passlab compare` names it first.

    python -m tests.perf.profiles [--trials N]

The trials go through the languages and functions in turn. Exits 1 if under 9 in 10 are right.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.commands.repositories import commit
from tests.perf import several_functions as program

ROUNDS, FACTOR = 9000, 1.25


def trial(folder, suffix, slowed):
    config = {"config.yaml": "experiments: {e: {corpus: mine}}"}
    commit(folder, config | program.files(suffix, ROUNDS))
    commit(folder, program.files(suffix, ROUNDS, **{slowed: FACTOR}))
    argv = [sys.executable, "-m", "passlab", "compare", "HEAD~", "HEAD", "--format", "json"]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    (time,) = (e for e in json.loads(done.stdout)["effects"] if e["metric"] == "wall_s")
    first = time.get("causes", [{"function": "", "change": 0}])[0]
    print(
        f"{suffix:4} {slowed:8} {'inlined' * (slowed in program.INLINED):8}"
        f"{time['baseline_value']:.2f} s {time['ratio'] - 1:+.1%} {time['verdict']:7}"
        f"first: {first['function']} {first['change'] * 1000:+.1f} ms",
        flush=True,
    )
    return program.plain(first["function"]) == slowed


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=18)
    trials = parser.parse_args().trials
    cases = [(suffix, name) for name in program.FUNCTIONS for suffix in program.LANGUAGES]
    right = sum(trial(scratch / str(n), *cases[n % len(cases)]) for n in range(trials))
    print(f"The slowed function came first in {right} of {trials} trials (target 9 in 10)")
    return right < 0.9 * trials


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
