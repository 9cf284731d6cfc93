"""The time for a new layout, beside the linker's. Target: 10 ms, and linear growth.

Usage: python -m tests.perf.layouts [--corpus]

The last two rows are made-up programs: one as large as the largest default build, and one ten
times that. With --corpus, every OCaml and C program is checked instead, under each rooting,
collector and LLVM: no layout may need the linker, and each must give the right output.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from passlab.compiler.linker import linkable
from passlab.compiler.linker.link_line import LinkLine
from passlab.compiler.stages.executable import sizes
from passlab.experiment import corpus
from tests.compiler.gc.collectors.support import run_workload
from tests.compiler.stages.support import ROOT, build
from tests.perf.rooting import VARIANTS

TARGET_MS = 10
FUNCTIONS = 2400
MOST_GROWTH = 15  # at ten times the size, which no longer fits the processor's caches


def built(program, settings):
    fields = {"flags": program.bench.flags, "libraries": program.libraries}
    return build(program.sources, settings, **fields).linkable


def made_up(folder, count):
    """Functions of 230 bytes, each with eight calls and a pointer to it."""
    lines = ['.section .note.GNU-stack,"",@progbits', ".globl main", "main = f0"]
    for n in range(count):
        calls = (f"call f{(n * 31 + k * 977) % count}" for k in range(8))
        lines += [f'.section .text.{n},"ax"', ".p2align 4", f".globl f{n}", f"f{n}:"]
        lines += [".cfi_startproc", *calls, ".skip 190", ".cfi_endproc"]
        lines += [".data", f".quad f{n}"]
    lines += [".globl pointers", "pointers:", ""]
    folder.mkdir()
    subprocess.run(["as", "-o", folder / "made.o"], input="\n".join(lines).encode(), check=True)
    sections = [f".text.{n}" for n in range(count)]
    linkable.assemble(folder, folder / "made.o", sections, ["pointers"], LinkLine())
    return folder


def median_ms(relink, folder, output, count):
    times = []
    for seed in range(count):
        output.unlink(missing_ok=True)
        start = time.perf_counter()
        relink(folder, seed, output)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def row(name, folder, output, links=5):
    first = median_ms(linkable.relink, folder, output, 1)
    ours = median_ms(linkable.relink, folder, output, 41)
    theirs = median_ms(linkable.relink_once, folder, output, links)
    code = sizes(output)["text_bytes"] / 1000
    print(f"{name:32}{code:10.0f}{ours:10.1f}{theirs:10.0f}{first:10.0f}", flush=True)
    return ours


def timed(scratch):
    output, programs = scratch / "program", corpus.load_corpus(ROOT / "bench" / "ocaml")
    print(f"{'median ms':32}", *(f"{h:>9}" for h in ("code, kB", "layout", "linker", "first")))
    times = [row(p.name, built(p, {}), output) for p in programs if "default" in p.bench.tags]
    whole = {
        p.name: built(p, {"internalize": "none"}) for p in programs if "internalize" in p.bench.tags
    }
    name = max(whole, key=lambda name: (whole[name] / linkable.PROGRAM).stat().st_size)
    times.append(row(f"{name}, internalize: none", whole[name], output))
    small, large = (
        row(f"{count} functions", made_up(scratch / str(count), count), output, links=1)
        for count in (FUNCTIONS, 10 * FUNCTIONS)
    )
    print(f"slowest real build: {max(times):.1f} ms; the target is {TARGET_MS} ms")
    print(f"ten times the size takes {large / small:.1f} times as long")
    return max(times) > TARGET_MS or large / small > MOST_GROWTH


def checked(scratch):
    versions = [{"llvm": "15"}, {"llvm": "22"}]
    variants = {"c": [{}, *versions], "ocaml": [*(s for s, _ in VARIANTS.values()), *versions]}
    output, failed = scratch / "program", False
    for language, all_settings in variants.items():
        for program in corpus.load_corpus(ROOT / "bench" / language):
            for settings in all_settings:
                linkable.relink(folder := built(program, settings), 1, output)
                moved = linkable._learnt(folder).movable is not None
                right = run_workload(output, program.workload("small")).right
                print(program.name, settings, f"{moved=} {right=}", flush=True)
                failed |= not (moved and right)
    return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", action="store_true")
    with tempfile.TemporaryDirectory() as folder:
        sys.exit((checked if parser.parse_args().corpus else timed)(Path(folder)))
