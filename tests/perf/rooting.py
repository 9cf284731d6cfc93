"""Every rooting strategy and collector on every corpus program: right output, plain and under
stress, and CPU time against the default.

Usage: python -m tests.perf.rooting [--runs N] [--corpus NAME]... [PROGRAM]...
"""

import argparse
import statistics
from concurrent.futures import ProcessPoolExecutor

from passlab.experiment import corpus
from tests.compiler.gc.collectors.support import ROOT, build_program, run_workload

VARIANTS = {
    "late": ({}, "stress=1"),
    "shadow-stack": ({"rooting": "shadow-stack"}, "stress=1"),
    "statepoint": ({"rooting": "statepoint"}, "stress=1"),
    "full": ({"collector": "full"}, "stress=997"),
    "boehm": ({"collector": "boehm", "rooting": "none"}, "stress=9973"),
}


def prepare(program):
    """Each variant's executable, and the variants that are wrong under stress."""
    built = {
        name: build_program(program, **settings).executable
        for name, (settings, _) in VARIANTS.items()
    }
    small = program.workload("small")
    wrong = [
        name for name, (_, gc) in VARIANTS.items() if not run_workload(built[name], small, gc).right
    ]
    return built, wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--corpus", action="append")
    parser.add_argument("programs", nargs="*")
    options = parser.parse_args()
    programs = [
        program
        for name in options.corpus or ["ocaml"]
        for program in corpus.load_corpus(ROOT / "bench" / name)
        if program.name in options.programs or not options.programs
    ]
    with ProcessPoolExecutor() as pool:
        prepared = list(pool.map(prepare, programs))

    failures, ratios = [], {name: [] for name in VARIANTS}
    print(f"{'least CPU seconds':18}", *(f"{name:>12}" for name in VARIANTS))
    for program, (built, wrong) in zip(programs, prepared, strict=True):
        rounds = [
            {name: run_workload(built[name], program.workload()) for name in VARIANTS}
            for _ in range(options.runs)
        ]
        wrong += [name for name in VARIANTS if not all(runs[name].right for runs in rounds)]
        failures += [f"{program.name} under {name}" for name in wrong]
        least = {name: min(runs[name].cpu_s for runs in rounds) for name in VARIANTS}
        print(f"{program.name:18}", *(f"{seconds:12.3f}" for seconds in least.values()), flush=True)
        for name in VARIANTS:
            ratios[name].append(least["late"] / least[name])
    means = map(statistics.geometric_mean, ratios.values())
    print(f"{'late / it, geomean':18}", *(f"{mean:12.3f}" for mean in means))
    print("wrong output:", ", ".join(failures) or "none")
    return bool(failures)


if __name__ == "__main__":
    raise SystemExit(main())
