"""What profiling adds to the default run: four new projects, with it, without, without and with.

The timed rounds do the same work either way, but how many there are depends on the machine's noise.
So each run's own are taken out, and the mean of all four is put in their place.
"""

import json
import statistics
import sys

from passlab.experiment.timing import JOURNAL
from tests.perf.default_run import new_project, passlab, run_times


def seconds(profiled):
    """Of the timed rounds, and of all else."""
    options = [] if profiled else ["--", "--config", "sampling={profile_s: 0}"]
    with new_project() as folder:
        whole = passlab(folder, "run", *options)
        journals = (file.read_text().splitlines() for file in folder.rglob(JOURNAL))
        rounds = sum(json.loads(line)[1]["seconds"] for lines in journals for line in lines[1:])
        unsure = (run_times(folder)["verdict"] == "unsure").sum()
    print(f"profiled={profiled}: {whole:.0f} s, {rounds:.0f} s in rounds, {unsure} unsure")
    return rounds, whole - rounds


def main():
    rounds, rest = zip(*map(seconds, (True, False, False, True)), strict=True)
    shared = statistics.fmean(rounds)
    with_it, without = (shared + statistics.fmean(two) for two in (rest[::3], rest[1:3]))
    print(f"{with_it:.0f} s against {without:.0f} s: {with_it / without:.3f} (target 1.10)")
    return with_it > 1.1 * without


if __name__ == "__main__":
    sys.exit(main())
