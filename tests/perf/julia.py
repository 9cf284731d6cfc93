"""Our root placement against Julia's own, on Julia's own code. Prints both sides of each target.

    python -m tests.perf.julia [--corpus DIR] [--methods N] [--seed N] [--only PART]... [--verbose]

A harvest is kept in DIR, if one is named, and used again. Julia's pass is timed while harvesting,
so only a run that harvests for itself judges the time. Exits 1 if a target is missed.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from passlab.compiler.gc.checker import check
from passlab.compiler.gc.lowering.final import lower
from passlab.compiler.gc.lowering.julia import JuliaTarget
from passlab.compiler.gc.placement.module import place
from passlab.experiment.peers.julia import harvest, host
from passlab.experiment.peers.julia.tally import added_by_julia, added_by_us, is_own, marked, tally
from passlab.model import axes
from passlab.support.errors import PasslabError
from passlab.support.files import read_text
from tests.compiler.gc.checker import large
from tests.experiment.julia.retention import retained

SETTINGS = axes.resolve()
ROUNDS = 5
missed = []


def row(what, ours, theirs, most):
    ratio = ours / theirs
    if ratio > most:
        missed.append(what)
    verdict = "MISSED" if ratio > most else "met"
    print(f"{what:<44}{ours:>10.5g}{theirs:>10.5g}{ratio:>8.3f}  at most {most:<5g} {verdict}")


def heading(what, ours, theirs):
    print(f"\n{what:<44}{ours:>10}{theirs:>10}{'ratio':>8}")


def placed(methods, folder, note):
    """Each method that we lower and prove sound, with its placement."""
    for method in methods:
        try:
            placement = place(marked(read_text(method.before(folder))), SETTINGS, method.stem)
            lower(placement.text, JuliaTarget(), method.stem)
            problems = check(placement.text, method.stem)
        except PasslabError as error:
            problems = [error]
        if problems:
            note(problems[0])
        else:
            yield method, placement


def counts(methods, folder, note):
    ours, theirs, bound, stale, unmatched, unsound = [], [], 0, 0, 0, 0
    for method, placement in placed(methods, folder, note):
        after = read_text(method.after(folder))
        unsound += bool(check(after))
        ours.append(tally(placement.text, method.symbol, added_by_us))
        theirs.append(tally(after, method.symbol, added_by_julia))
        bound += sum(function.lower_bound for function in placement.functions)
        if ours[-1].frame_words > theirs[-1].frame_words:
            note(f"{method.stem}: {ours[-1].frame_words} words, not {theirs[-1].frame_words}")
        pairs = retained(placement.text, after, method.symbol, is_own)
        unmatched += pairs is None
        stale += len(pairs or ())
        for name, call in (pairs or ())[:1]:
            note(f"{method.stem}: {name} is dead, but in a slot at {call.text[:90]}")

    def totals(column):
        return [sum(getattr(one, column) for one in side) for side in (ours, theirs)]

    heading(f"{len(methods)} methods", "ours", "Julia's")
    print(f"{'lowered and proved sound':<44}{len(ours):>10}{len(ours) - unsound:>10}")
    missed.extend(["soundness"] * (len(ours) < len(methods)))
    row("frame words", *totals("frame_words"), 0.80)
    print(f"{'  our lower bound':<44}{bound:>10}")
    row("root stores, with argument arrays", *totals("root_stores"), 1)
    row("clearing stores", *totals("clearing_stores"), 0.35)
    heading("", "count", "of")
    larger = sum(a.frame_words > b.frame_words for a, b in zip(ours, theirs, strict=True))
    row("methods with a larger frame than Julia's", larger, len(ours), 0.01)
    row("dead objects kept where Julia's are cleared", stale, totals("safepoints")[1], 0)
    row("methods for which that could not be judged", unmatched, len(ours), 0)


def times(methods, folder, julia, is_fresh):
    ours, reading = [], []
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        for _ in range(ROUNDS):
            # A process a round, so that no cache of ours is warmer than for a user.
            ours.append(child("--time", folder, out)["seconds"])
            script = Path(__file__).parents[1] / "julia" / "read_time.jl"
            julia.run(script, out, [Path(host.__file__).parent, folder])
            reading.append(float(read_text(out / "seconds")))
    passing = sum(method.pass_s for method in methods)
    best, read = min(ours), min(reading)
    heading(f"seconds, best of {ROUNDS}", "ours", "Julia's")
    print(f"{'read, place and write; read alone':<44}{best:>10.5g}{read:>10.5g}{best / read:>8.3f}")
    if is_fresh:
        row("read, place and write; read and place", best, read + passing, 5)


def growth():
    heading("safepoints in one function, best of 3", "100,000", "10,000")
    for shape in large.SHAPES:
        rounds = [[child("--grow", shape, n) for n in (100_000, 10_000)] for _ in range(3)]
        for measure in rounds[0][0]:
            big, small = (min(run[measure] for run in runs) for runs in zip(*rounds, strict=True))
            row(f"{shape}: {measure}", big, small, 15)


def child(*arguments):
    argv = [sys.executable, "-m", "tests.perf.julia", *map(str, arguments)]
    return json.loads(subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout)


def time_corpus(folder, out):
    start = time.perf_counter()
    for method in harvest.harvested(folder):
        (out / "late.ll").write_text(place(read_text(method.before(folder)), SETTINGS, "").text)
    return {"seconds": time.perf_counter() - start}


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def time_large(shape, count):
    resident = megabytes("VmRSS")
    text = large.module(shape, count)
    start = time.process_time()
    late = place(text, SETTINGS, shape).text
    middle, peak = time.process_time(), megabytes("VmHWM")
    assert not check(late), shape
    checking = time.process_time() - middle
    return {"placing, s": middle - start, "placing, MB": peak - resident, "checking, s": checking}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--methods", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", action="append", choices=["counts", "times", "growth"])
    parser.add_argument("--verbose", action="store_true", help="name each method that does worse")
    parser.add_argument("--time", nargs=2, type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--grow", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.time or options.grow:
        shape, count = options.grow or ("", 0)
        print(json.dumps(time_large(shape, int(count)) if shape else time_corpus(*options.time)))
        return 0
    parts = options.only or ["counts", "times", "growth"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.corpus or Path(scratch)).absolute()
        is_fresh = not (folder / harvest.INDEX).exists()
        if parts != ["growth"] and is_fresh:
            harvest.harvest(host.find(), folder, options.methods, options.seed)
        if "counts" in parts:
            note = print if options.verbose else lambda _: None
            counts(harvest.harvested(folder)[: options.methods], folder, note)
        if "times" in parts:
            times(harvest.harvested(folder), folder, host.find(), is_fresh)
    if "growth" in parts:
        growth()
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
