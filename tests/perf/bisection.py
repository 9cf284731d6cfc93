"""Plant a 3% slowdown among 32 commits, and see whether `passlab bisect` finds it in 5 minutes.

    python -m tests.perf.bisection [--trials N] [--seed N]

Every commit changes the executable and its layout. Two more ranges must get no culprit: one with no
slowdown, and one with three of 1% each.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.commands.repositories import commit, git
from tests.perf.planted import STEADY

COMMITS, STEPS, LIMIT_S = 32, 10_000_000, 300


def history(folder, slowdowns):
    """`slowdowns` are by the commit's number. Gives the commits."""
    steps, hashes = STEPS, []
    for number in range(COMMITS + 1):
        steps *= 1 + slowdowns.get(number, 0)
        cold = "".join(
            f"__attribute__((used)) unsigned cold{n}(unsigned x) {{ return x * {n} + cells[x]; }}\n"
            for n in range(number)
        )
        source = f"#define STEPS {steps:.0f}\n{STEADY}\n{cold}"
        config = "experiments: {e: {corpus: mine}}"
        commit(folder, {"config.yaml": config, "bench/mine/steady/main.c": source})
        hashes.append(git(folder, "rev-parse", "HEAD").strip())
    return hashes


def trial(folder, slowdowns):
    """The number of the commit that was blamed, if any, and the seconds that it took."""
    hashes, start = history(folder, slowdowns), time.monotonic()
    words = ["bisect", hashes[0], hashes[-1], "--metric", "wall_s", "--format", "json"]
    argv = [sys.executable, "-m", "passlab", *words]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    assert done.returncode < 2, done.stderr
    answer, seconds = json.loads(done.stdout), time.monotonic() - start
    blamed = answer["commit"] and hashes.index(answer["commit"])
    sizes = (f"{one['ratio'] - 1:+.1%}" for one in (answer["whole"], answer["own"]) if one)
    print(
        f"planted {[*slowdowns]}: {answer['status']} {blamed} in {seconds:.0f} s;",
        *sizes,
        flush=True,
    )
    return blamed, seconds


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    culprits = random.Random(options.seed).sample(range(1, COMMITS + 1), options.trials)
    found = [trial(scratch / str(culprit), {culprit: 0.03}) for culprit in culprits]
    right = sum(b == c and s <= LIMIT_S for (b, s), c in zip(found, culprits, strict=True))
    print(f"{right} of {options.trials} were found within {LIMIT_S} s (target 9 in 10)")
    others = {"none": {}, "spread": dict.fromkeys((6, 15, 27), 0.01)}
    blamed = [trial(scratch / name, slowdowns)[0] for name, slowdowns in others.items()]
    return right < 0.9 * options.trials or any(blamed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
