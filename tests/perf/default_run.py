"""Time the default run in a new project, then again unchanged, then after editing one program.

Toolchains are fetched first. The cache starts with OCaml's library and the runtime, and nothing of
the programs; with --cold it starts empty. --once ends after the first run.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from passlab.compiler.frontends.ocaml.exporter import library_source
from passlab.results.reader import load
from passlab.support import cache
from tests.compiler.frontends.ocaml.support import translate


def passlab(folder, *arguments):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "passlab", *arguments], cwd=folder, check=True)
    return time.perf_counter() - started


def timed_programs(folder):
    return set((folder / "results/work/measure").rglob("[0-9]*.json"))


def run_times(folder):
    found = load(folder / "results").effects
    times = found.query("metric == 'wall_s' and variant != 'control' and program != '(geomean)'")
    return times[["program", "variant", "ratio", "low", "high", "verdict", "samples", "judged_by"]]


def warm_library(folder):
    """Translate a program that names every module that the corpus does, and build the runtime."""
    text = " ".join(source.read_text() for source in (folder / "bench/ocaml").rglob("*.ml"))
    modules = sorted(m for m in set(re.findall(r"\b([A-Z]\w*)\.", text)) if in_library(m))
    source = folder / "warm.ml"
    source.write_text("".join(f"module {m}' = struct include {m} end\n" for m in modules))
    for settings in ({}, {"llvm": "15", "pointers": "typed"}):
        translate([source], **settings)
    source.write_text("")
    passlab(folder, "build", source, "-o", "warm")


def in_library(module):
    return library_source(f"Stdlib__{module}") is not None


@contextmanager
def new_project():
    toolchains = (cache.root() / "toolchains").resolve()
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ):
        folder = Path(scratch)
        passlab(folder, "init", ".")
        passlab(folder, "fetch")
        (folder / "cache").mkdir()
        (folder / "cache/toolchains").symlink_to(toolchains)
        os.environ["PASSLAB_CACHE"] = str(folder / "cache")
        if "--cold" not in sys.argv:
            warm_library(folder)
        yield folder


def main():
    with new_project() as folder:
        first = passlab(folder, "run")
        times = run_times(folder)
        unsure = (times["verdict"] == "unsure").sum()
        print(times.to_string(index=False))
        print(f"{unsure} of {len(times)} run times are unsure (target 2), after {first:.1f} s")
        if "--once" in sys.argv:
            return unsure > 2
        second = passlab(folder, "run")
        before = timed_programs(folder)
        edited = min(before).parts[-5]
        with min((folder / "bench/ocaml" / edited).glob("*.ml")).open("a") as source:
            source.write("\nlet () = ignore (Sys.opaque_identity 0)\n")
        third = passlab(folder, "run")
        redone = sorted(path.parts[-5] for path in timed_programs(folder) - before)
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"first run   {first:6.1f} s (target 360 s); largest process {megabytes:.0f} MB")
    print(f"second run  {second:6.1f} s (target 10 s)")
    print(f"after editing {edited}: {third:.1f} s, timing {', '.join(redone)} again")
    return unsure > 2 or first > 360 or second >= 10 or redone != [edited]


if __name__ == "__main__":
    sys.exit(main())
