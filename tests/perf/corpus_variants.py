"""Runs every OCaml corpus program in every variant, at its default size and under GC stress at its
small size, against ocamlopt's recorded output. Exits 1 if any differs.

    python -m tests.perf.corpus_variants [--programs GLOB] [--variants GLOB]
"""

import argparse
import fnmatch
import itertools
import sys
from concurrent.futures import ProcessPoolExecutor

from passlab.support.errors import PasslabError
from tests.compiler.frontends.stdlib.corpus_runs import PROGRAMS, build, mismatches

# The default, and each other value of each axis that needs no definition in a config.
VARIANTS = [
    "coloring=on",
    "coloring=off",
    "store_sinking=off",
    "refinement=off",
    "slot_reset=off",
    "call_frames=separate",
    "alloca_slots=dedicated",
    "collector=full",
    "lift_constants=off",
    "specialise=off",
    "closure_layout=separate",
    "internalize=none",
    "llvm=15",
    "llvm=15 pointers=typed",
    "llvm=22",
    "opt=O0",
    "opt=O1",
    "opt=O3",
    "rooting=shadow-stack",
    "rooting=statepoint",
    "collector=boehm",
    "collector=boehm rooting=none",
]


def check(job):
    program, variant = job
    settings = dict(assignment.split("=") for assignment in variant.split())
    # A collection that marks everything costs far more than a minor one.
    period = 101 if "collector" in settings else 3
    try:
        executable = build(program, settings)
    except PasslabError as error:
        print(f"{program.name} with {variant} does not build: {error}", flush=True)
        return False
    wrong = mismatches(program, executable, [("default", ""), ("small", f"stress={period}")])
    print(f"{program.name} with {variant}: {f'WRONG in {wrong}' if wrong else 'right'}", flush=True)
    return not wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", default="*")
    parser.add_argument("--variants", default="*")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    programs = [p for p in PROGRAMS if fnmatch.fnmatch(p.name, options.programs)]
    pairs = itertools.product(programs, fnmatch.filter(VARIANTS, options.variants))
    jobs = [
        (p, variant)
        for p, variant in pairs
        if not ("effects" in p.bench.tags and "boehm" in variant)
    ]
    with ProcessPoolExecutor(options.jobs) as pool:
        right = sum(pool.map(check, jobs))
    print(f"{right} of {len(jobs)} builds match ocamlopt")
    return 0 if jobs and right == len(jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
