"""`passlab build` of a 200-line OCaml program that uses Printf. Target: 8 s with a warm library.

The program is a corpus program and a new report, so that no stage's output is in the cache.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from passlab.compiler.stages import pipeline
from passlab.model import axes

BASE = Path(__file__).parents[2] / "bench" / "ocaml" / "sat" / "sat.ml"
LINES = 200
ROUNDS = 3
TARGET_S = 8


def new_program(folder):
    lines = BASE.read_text().splitlines()
    for n in range(max(LINES - len(lines), 1)):
        lines.append(f'let () = Printf.printf "{uuid.uuid4()} %d %s\\n" {n} Sys.argv.(0)')
    source = folder / "program.ml"
    source.write_text("\n".join(lines) + "\n")
    return source


def build(source, *settings):
    """Elapsed and CPU seconds."""

    def now():
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = now()
    command = [sys.executable, "-m", "passlab", "build", source, "-o", source.with_suffix("")]
    subprocess.run([*command, *settings], check=True)
    return [after - before for before, after in zip(start, now(), strict=True)]


def main(folder):
    build(new_program(folder))  # warms the standard library and the runtime
    rounds = [build(source := new_program(folder)) for _ in range(ROUNDS)]
    wall, cpu = map(statistics.median, zip(*rounds, strict=True))
    print(f"a new program: {wall:.2f} s (CPU time {cpu:.2f} s); the target is {TARGET_S} s")
    metrics = pipeline.build(
        pipeline.BuildRequest(sources=[source], settings=axes.resolve())
    ).metrics
    times = {name: seconds for name, seconds in metrics.items() if name.endswith("_s")}
    print("  CPU time:", ", ".join(f"{name} {seconds:.2f}" for name, seconds in times.items()))
    print(f"then with coloring=off: {build(source, '--set', 'coloring=off')[0]:.2f} s")
    print(f"then unchanged: {build(source)[0]:.2f} s")
    return wall > TARGET_S


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
