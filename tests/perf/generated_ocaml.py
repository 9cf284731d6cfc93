"""Compares generated OCaml programs with ocamlopt, with and without GC stress. Exits 1 if any
differs. Batches take turns at the four variants of constant lifting and closure layout. With
--builds 2 each program meets both values of both axes, and with 4 every combination.

    python -m tests.perf.generated_ocaml [--programs 2000] [--first SEED] [--keep FOLDER]
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from passlab.support.errors import PasslabError
from tests.compiler.frontends.generated_ocaml import differential

BATCH = 50


def check_batch(number, seeds, folder, builds):
    turn = number * builds
    variants = [
        differential.VARIANTS[(turn + i) % len(differential.VARIANTS)] for i in range(builds)
    ]
    sources = differential.write_batch(seeds, folder)
    expected = differential.expected_outputs(sources)
    assert sorted(expected) == list(seeds), "a program failed under ocamlopt"
    failed = set()
    for variant in variants:
        try:
            found = differential.disagreements(sources, variant, expected)
        except PasslabError as error:
            print(f"seeds {seeds[0]} to {seeds[-1]} do not build with {variant}: {error}")
            failed.update(seeds)
            continue
        for seed, gc_options in found:
            print(f"seed {seed} differs with {variant} and PASSLAB_GC={gc_options}")
            failed.add(seed)
    print(f"seeds {seeds[0]} to {seeds[-1]}: {len(failed)} differ", flush=True)
    return len(failed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the sources")
    parser.add_argument("--builds", type=int, choices=(1, 2, 4), default=1, help="of each program")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.programs)
    grouped = sorted(seeds, key=differential.keeps_boxes)
    batches = [sorted(grouped[start : start + BATCH]) for start in range(0, len(seeds), BATCH)]
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(options.jobs) as pool:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        check = partial(check_batch, folder=folder, builds=options.builds)
        failed = sum(pool.map(check, range(len(batches)), batches))
    print(f"{len(seeds) - failed} of {len(seeds)} programs agree with ocamlopt")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
