"""Real builds with known slowdowns, and comparisons of them through the real rounds and gate."""

import functools
import statistics
import time
from dataclasses import replace
from pathlib import Path

from passlab.analysis.looks import Referee
from passlab.compiler.linker.linkable import relink, shape
from passlab.compiler.stages import pipeline
from passlab.measure import interleave
from passlab.model import axes
from passlab.model.request import BuildRequest
from passlab.model.runs import RunSpec, Subject
from passlab.model.sampling import Sampling
from tests.analysis.courses import BASE, HEAD

CORPUS = Path(__file__).parents[2] / "bench/ocaml"
DEFAULT = sorted(f.parent.name for f in CORPUS.glob("*/bench.yaml") if "default" in f.read_text())
FAMILY = 8  # what a run gives the looks of up to eight comparisons

# Each step waits for the one before, so it takes the same time wherever its code lies.
SPIN = """
let[@inline never] planted steps =
  let open Stdlib in
  let x = ref 1 in
  for _ = 1 to steps do x := (!x * !x) lxor 12345 done;
  !x
let () = ignore (Sys.opaque_identity (planted (Sys.opaque_identity %d)))
"""

FUNCTIONS = 64
_SMALL = " ".join(
    f"static unsigned f{n}(unsigned x) {{ cells[x % 4096] += x >> {n % 7 + 1}; "
    f"return x * {2 * n + 2654435761}u + cells[(x >> {n % 11 + 3}) % 4096] + {n}; }}"
    for n in range(FUNCTIONS)
)
# Without `i`, `x` falls into a cycle that the processor predicts, and the last steps cost less.
STEADY = f"""
static unsigned cells[4096];
volatile unsigned result;
{_SMALL}
static unsigned (*volatile table[])(unsigned) = {{{", ".join(f"f{n}" for n in range(FUNCTIONS))}}};
int main(void) {{
    unsigned x = 1;
    for (long i = 0; i < STEPS; i++) x = table[(x >> 20) % {FUNCTIONS}](x + i);
    result = x;
}}"""

# All of the table is touched first, so that peak memory does not show how much of it is used.
KINDS = """
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
static volatile unsigned long table[8 << 17], result;
int main(void) {
    unsigned long x = 1;
    for (long i = 0; i < 8 << 17; i += 8) table[i] = i;
    for (int part = 0; part < 100; part++) {
        for (long i = 0; i < STEPS; i++) {
            x = x * 6364136223846793005 + 1;
            x += table[((x >> 32) * (KIB * 16) >> 32) * 8];
        }
        for (long i = 0; i < FAULTS; i++) {
            volatile char *page = mmap(0, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            *page = 1;
            munmap((void *)page, 1);
        }
        for (long i = 0; i < CALLS; i++) getppid();
        if (SLEEP_US && part % 50 == 0) usleep(SLEEP_US);
    }
    result = x;
}"""


def built(sources):
    build = pipeline.build(BuildRequest(sources=tuple(sources), settings=axes.resolve()))
    layouts = functools.partial(relink, build.linkable)
    return Subject("", build.executable, layouts, shape=shape(build.linkable))


def of_c(folder, source, **macros):
    path = folder / "-".join(f"{name}{value}" for name, value in macros.items()) / "work.c"
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"#define {name} {value}\n" for name, value in macros.items()) + source)
    return built([path])


def of_corpus(folder, name, steps=None):
    """The program as it is, or with a loop of so many steps at its end."""
    [source] = (CORPUS / name).glob("*.ml")
    if steps is None:
        return built([source])
    (path := folder / f"{name}-{steps}" / source.name).parent.mkdir(exist_ok=True)
    path.write_text(source.read_text() + SPIN % steps)
    return built([path])


def slower_by(share, folder, name):
    """The loop's length comes from timing a long one in turns with none."""
    long, base = 10_000_000, of_corpus(folder, name, 0)
    measured, _ = compared(name, base, of_corpus(folder, name, long), Sampling(rounds=12))
    rows = [row for row in measured.turns if row["variant"] == HEAD]
    step_s = statistics.median(row["cpu_s"] - row["baseline_cpu_s"] for row in rows) / long
    alone_s = statistics.median(r["cpu_s"] for r in measured.samples if r["variant"] == BASE)
    # A slow spell of the machine must not make the change larger than it should be.
    whole_s = min(alone_s, statistics.median(row["baseline_cpu_s"] for row in rows))
    return of_corpus(folder, name, round(share * whole_s / step_s))


def compared(name, base, head, sampling):
    """The measurement, and the seconds that it took, verification included."""
    variants = [replace(base, name=BASE), replace(head, name=HEAD)]
    start, referee = time.monotonic(), Referee(sampling, FAMILY)
    measured = interleave.measure(RunSpec(name), {"e": variants}, sampling, referee)
    assert not measured.failures, measured.failures
    assert not measured.builds[1]["timed_as"], "the builds are the same"
    return measured, time.monotonic() - start


def shown(effect):
    ends = ", ".join(f"{end - 1:+.2%}" for end in (effect.low, effect.high))
    spread = f"machine {effect.machine_spread:.1%}, layout {effect.layout_spread:.1%}"
    how = f"{effect.samples} rounds {effect.judged_by}; {effect.why_alone or spread}"
    return f"{effect.ratio - 1:+.2%} [{ends}] {effect.verdict:<6} {how}"
