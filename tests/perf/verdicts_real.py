"""False alarms and power on this machine, through the real build, relinking, rounds and gate.

Run from the repository's root, on a quiet machine: python -m tests.perf.verdicts_real

Equivalent builds differ only in function order; half of their comparisons run beside a busy loop
on another core. An alarm is `better` or `worse` for any metric. The planted build does 3% more
steps of the same work. The default budget keeps the whole benchmark to about eight minutes; the
target allows --budget 180.
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import pandas as pd

from passlab.analysis.effects import effect_rows
from passlab.compiler.linker.linkable import relink
from passlab.compiler.stages import pipeline
from passlab.measure import interleave
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.model.runs import RunSpec, Subject
from passlab.model.sampling import Sampling
from passlab.results.reader import completed

FUNCTIONS = 64
LOAD = "block = bytearray(32 << 20)\nwhile True: bytes(block)"


def source(steps):
    """Many small functions called through a table, so that their order can matter."""
    functions = [
        f"static unsigned f{n}(unsigned x) {{ cells[x % 4096] += x >> {n % 7 + 1}; "
        f"return x * {2 * n + 2654435761}u + cells[(x >> {n % 11 + 3}) % 4096] + {n}; }}"
        for n in range(FUNCTIONS)
    ]
    table = ", ".join(f"f{n}" for n in range(FUNCTIONS))
    return f"""
        static unsigned cells[4096];
        volatile unsigned result;
        {" ".join(functions)}
        static unsigned (*volatile table[])(unsigned) = {{{table}}};
        int main(void) {{
            unsigned x = 1;
            for (long i = 0; i < {steps}; i++) x = table[(x >> 20) % {FUNCTIONS}](x);
            result = x;
        }}"""


def built(folder, steps):
    path = folder / str(steps) / "work.c"
    path.parent.mkdir()
    path.write_text(source(steps))
    build = pipeline.build(BuildRequest(sources=(path,), settings=axes.resolve()))
    return Subject("", build.executable, functools.partial(relink, build.linkable))


def in_layout(variant, name, seed, folder):
    variant.relink(seed, folder / name)
    return replace(variant, name=name, executable=folder / name)


@contextmanager
def other_core_loaded():
    with subprocess.Popen([sys.executable, "-c", LOAD]) as load:
        try:
            os.sched_setaffinity(load.pid, {min(os.sched_getaffinity(0))})
            yield
        finally:
            load.kill()


def compare(base, head, sampling, folder):
    """The effects for the program, and the seconds that sampling took."""
    variants = [
        in_layout(base, "base", 2 * sampling.seed, folder),
        in_layout(head, "head", 2 * sampling.seed + 1, folder),
    ]
    start = time.monotonic()
    result = interleave.measure(RunSpec("work"), {"e": variants}, sampling)
    seconds = time.monotonic() - start
    assert not result.failures, result.failures
    assert not any(row["timed_as"] for row in result.builds), "the layouts are the same"
    sides = [{"name": name, "settings": {}} for name in ("base", "head")]
    manifest = {"axes": [], "experiments": {"e": {"programs": ["work"], "variants": sides}}}
    samples = completed(pd.DataFrame(result.samples), "samples", manifest)
    rows = effect_rows(samples, completed(pd.DataFrame(), "builds", manifest), manifest)
    return [row for row in rows if row["variant"] != "control"], seconds


def trial(label, base, head, sampling, folder):
    effects, seconds = compare(base, head, sampling, folder)
    wall = next(e for e in effects if (e["program"], e["metric"]) == ("work", "wall_s"))
    alarms = sorted({e["metric"] for e in effects if e["verdict"] in ("better", "worse")})
    print(
        f"{label:<18} {wall['ratio']:.4f} [{wall['low']:.4f}, {wall['high']:.4f}] "
        f"{wall['verdict']:<6} {wall['samples']:4} rounds of {wall['value'] * 1000:.0f} ms "
        f"in {seconds:3.0f} s  {' '.join(alarms)}",
        flush=True,
    )
    return bool(alarms), wall["verdict"] == "worse", seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=float, default=15, help="seconds for each comparison")
    parser.add_argument("--steps", type=int, default=1_500_000, help="the length of the program")
    parser.add_argument("--equivalent", type=int, default=20)
    parser.add_argument("--planted", type=int, default=10)
    options = parser.parse_args()
    equivalent, planted = [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        base, slow = built(folder, options.steps), built(folder, options.steps * 103 // 100)
        for seed in range(options.equivalent):
            sampling = Sampling(budget_s=options.budget, seed=seed)
            with other_core_loaded() if seed % 2 else nullcontext():
                label = "equivalent, loaded" if seed % 2 else "equivalent"
                equivalent.append(trial(label, base, base, sampling, folder))
        for seed in range(options.planted):
            sampling = Sampling(budget_s=options.budget, seed=1000 + seed)
            planted.append(trial("3% slower", base, slow, sampling, folder))
    alarms, found = sum(t[0] for t in equivalent), sum(t[1] for t in planted)
    longest = max(t[2] for t in equivalent + planted)
    print(f"alarms: {alarms} of {len(equivalent)} (target: at most 1 of 20)")
    print(f"slowdowns found: {found} of {len(planted)} (target: at least 9 of 10)")
    print(f"longest sampling: {longest:.0f} s (target: at most 180 s)")
    met = alarms <= len(equivalent) / 20 and found >= 0.9 * len(planted) and longest <= 180
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
