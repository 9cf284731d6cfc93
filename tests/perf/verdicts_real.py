"""False alarms and power on this machine, through real builds, layouts, rounds and the gate.

Run from the repository's root, on a quiet machine, and again with --loaded:

    python -m tests.perf.verdicts_real [--loaded] [PART...]

  equivalent  30 comparisons of a default program with itself plus a loop of no steps
  simulated   unchanged suites, drawn from the rounds that `equivalent` left in --record
  planted     each default program in turn is 1% slower, in a suite of all six
  steady      a program of 0.15 s does 1% more steps
  kinds       slowdowns of each kind, beside a long measurement of the builds alone
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from passlab.model.runs import Measurement
from passlab.model.sampling import Sampling
from passlab.model.schema import OF_BASELINE
from tests.analysis import courses
from tests.analysis.courses import BASE, HEAD, judged, run_time
from tests.perf import load, planted
from tests.perf.planted import DEFAULT, compared, shown

GATED = ("wall_s", "cpu_s", "max_rss_bytes")
FINE = {"threshold": 0.005}
RECORD = TypeAdapter(dict[str, list[Measurement]])


def equivalent(folder, options):
    pairs = {n: (planted.of_corpus(folder, n), planted.of_corpus(folder, n, 0)) for n in DEFAULT}
    recorded, alarms, failures = {name: [] for name in DEFAULT}, 0, 0
    for trial in range(30):
        name, sampling = DEFAULT[trial % len(DEFAULT)], Sampling(seed=options.seed + trial)
        measured, seconds = compared(name, *pairs[name], sampling)
        recorded[name].append(measured)
        judgement = judged([measured], sampling)
        noisy = [effect for effect in judgement.effects if not effect.exact]
        moved = sorted({effect.metric for effect in noisy if effect.moved})
        alarms += bool(moved)
        failures += any(effect.gate == "fail" for effect in noisy)
        print(f"{name:<13}{seconds:3.0f} s {shown(run_time(judgement, name))}", *moved, flush=True)
    print(f"of 30, {alarms} raise an alarm (target: 3) and {failures} fail the gate (target: 1)")
    (options.record or folder / "record").write_bytes(RECORD.dump_json(recorded))
    return alarms <= 3 and failures <= 1


def simulated(folder, options):
    recorded = RECORD.validate_json((options.record or folder / "record").read_bytes())
    chance, met = np.random.default_rng(options.seed), True
    draws = {name: _drawing(found, chance) for name, found in recorded.items()}
    for sampling in (Sampling(), Sampling(**FINE)):
        alarms = failures = 0
        for _ in range(options.suites):
            suite = [courses.simulated(n, d, sampling, planted.FAMILY) for n, d in draws.items()]
            judgement = judged(suite, sampling)
            alarms += any(effect.moved for effect in judgement.effects)
            failures += judgement.failed
        print(
            f"of {options.suites} simulated suites at threshold {sampling.threshold:.1%}, "
            f"{alarms} raise an alarm and {failures} fail the gate (target: 1%)",
            flush=True,
        )
        met &= failures <= options.suites / 100
    return met


def _drawing(measurements, chance):
    """Draws a recorded round, and deals its runs out at random."""
    alone, turns = {}, []
    for number, measured in enumerate(measurements):
        for row in measured.samples:
            alone.setdefault((number, row["round"]), []).append({m: row[m] for m in GATED})
        for row in (row for row in measured.turns if row["variant"] == HEAD):
            turns.append([{m: row[side + m] for m in GATED} for side in ("", OF_BASELINE)])
    rounds = list(alone.values())

    def draw(keys, in_turns):
        pool = turns if in_turns and turns else rounds
        runs = pool[chance.integers(len(pool))]
        return [runs[place] for place in chance.permutation(len(runs))[: len(keys)]]

    return draw


def planted_in_turn(folder, options):
    """A program is timed by itself, so one measurement of each unchanged one serves every suite."""
    bases = {name: planted.of_corpus(folder, name) for name in DEFAULT}
    slower = {name: planted.slower_by(0.01, folder, name) for name in DEFAULT}
    settings, unchanged = {**FINE, "budget_s": options.budget}, {}
    for name in DEFAULT:
        sampling, head = Sampling(**settings, seed=options.seed), planted.of_corpus(folder, name, 0)
        unchanged[name] = compared(name, bases[name], head, sampling)
    found, longest = 0, 0
    for trial in range(options.trials):
        name, seed = DEFAULT[trial % len(DEFAULT)], options.seed + 1 + trial
        own = compared(name, bases[name], slower[name], Sampling(**settings, seed=seed))
        suite = (unchanged | {name: own}).values()
        effect = run_time(judged([measured for measured, _ in suite], sampling), name)
        found += effect.verdict == "worse"
        longest = max(longest, sum(seconds for _, seconds in suite))
        print(f"{name:<13}{own[1]:3.0f} s {shown(effect)}", flush=True)
    print(f"found {found} of {options.trials} (target: 9 in 10) in {longest:.0f} s (target: 180 s)")
    return found >= 0.9 * options.trials and longest <= 180


def steady_pair(folder):
    """Builds of 0.15 s, the second with 1% more steps."""
    base = planted.of_c(folder, planted.STEADY, STEPS=5_000_000)
    other = planted.of_c(folder, planted.STEADY, STEPS=5_000_001)
    measured, _ = compared("steady", base, other, Sampling(rounds=5))
    steps = round(5_000_000 * 0.15 / np.median([row["wall_s"] for row in measured.samples]))
    return [planted.of_c(folder, planted.STEADY, STEPS=n) for n in (steps, steps * 101 // 100)]


def steady(folder, options):
    pair, found, longest = steady_pair(folder), 0, 0
    for trial in range(10):
        sampling = Sampling(**FINE, budget_s=9, seed=options.seed + trial)
        measured, seconds = compared("steady", *pair, sampling)
        effect = run_time(judged([measured], sampling), "steady")
        found, longest = found + (effect.verdict == "worse"), max(longest, seconds)
        print(f"{effect.value:.3f} s, {seconds:4.1f} s {shown(effect)}", flush=True)
    print(f"found {found} of 10 (target: 9) in at most {longest:.1f} s (target: 10 s)")
    return found >= 9 and longest <= 10


def kinds(folder, options):
    usual = {"STEPS": 50_000, "KIB": 256, "FAULTS": 0, "CALLS": 0, "SLEEP_US": 0}
    changes = {
        "computation": ({}, {"STEPS": 52_500}),
        "footprint in L2": ({}, {"KIB": 400}),
        "footprint past L2": ({"KIB": 512}, {"KIB": 600}),
        "footprint in L3": ({"KIB": 2048, "STEPS": 20_000}, {"KIB": 3072}),
        "page faults": ({}, {"FAULTS": 10}),
        "system calls": ({}, {"CALLS": 200}),
        "sleep": ({}, {"SLEEP_US": 1000}),
    }
    agreed = 0
    for name, (common, change) in changes.items():
        pair = [planted.of_c(folder, planted.KINDS, **usual | common | c) for c in ({}, change)]
        usually = Sampling(seed=options.seed)
        at_length = Sampling(turns=False, rounds=options.long, seed=options.seed)
        first, second = (compared(BASE, *pair, sampling)[0] for sampling in (usually, at_length))
        quick = run_time(judged([first], usually), BASE)
        long = run_time(judged([second], at_length), BASE)
        agreed += (agrees := quick.low <= long.high and long.low <= quick.high)
        lines = shown(quick), shown(long), _drift(second)
        print(f"{name}: {'agrees' if agrees else 'DIFFERS'}", *lines, sep="\n  ")
    print(f"{agreed} of {len(changes)} intervals overlap that of the long measurement")
    return agreed == len(changes)


def _drift(measured):
    """Other guests share the caches, so the cost of a footprint itself changes over time."""
    base, head = (
        np.array([row["wall_s"] for row in measured.samples if row["variant"] == side])
        for side in (BASE, HEAD)
    )
    tenths = [np.median(part) - 1 for part in np.array_split(head / base, 10)]
    return f"its tenths lie between {min(tenths):+.0%} and {max(tenths):+.0%}"


PARTS = {
    "equivalent": equivalent,
    "simulated": simulated,
    "planted": planted_in_turn,
    "steady": steady,
    "kinds": kinds,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--loaded", action="store_true", help="keep the other core busy")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=12, help="of `planted`")
    parser.add_argument("--budget", type=float, default=29, help="budget_s in `planted`")
    parser.add_argument("--suites", type=int, default=300, help="of `simulated`")
    parser.add_argument(
        "--record", type=Path, metavar="FILE", help="keeps the rounds of `equivalent`"
    )
    parser.add_argument("--long", type=int, default=150, help="rounds alone in `kinds`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, load.other_core(loaded=options.loaded):
        met = [PARTS[part](Path(name), options) for part in options.parts or PARTS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
