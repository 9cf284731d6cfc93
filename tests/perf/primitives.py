"""Times the runtime's hot C primitives beside OCaml's own: the least CPU time of a few runs.

python -m tests.perf.primitives
"""

import os
import re
import subprocess
from pathlib import Path

from passlab.compiler.stages import pipeline
from passlab.experiment.peers.ocamlopt import build_with_ocamlopt
from passlab.model import axes

SOURCE = Path(__file__).with_suffix(".ml")
RUNS = 3


def cpu_seconds(executable, loop):
    child = subprocess.Popen([executable, loop])
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"{executable} {loop} failed"
    return usage.ru_utime + usage.ru_stime


def main():
    ours = pipeline.build(
        pipeline.BuildRequest(sources=[SOURCE], settings=axes.resolve())
    ).executable
    theirs = build_with_ocamlopt([SOURCE]).executable
    print(f"{'loop':16} {'passlab_s':>9} {'ocamlopt_s':>10} {'ratio':>6}")
    for loop in re.findall(r'\| "(.+?)" ->', SOURCE.read_text()):
        runs = [(cpu_seconds(ours, loop), cpu_seconds(theirs, loop)) for _ in range(RUNS)]
        passlab_s, ocamlopt_s = map(min, zip(*runs, strict=True))
        print(f"{loop:16} {passlab_s:9.3f} {ocamlopt_s:10.3f} {passlab_s / ocamlopt_s:6.2f}")


if __name__ == "__main__":
    main()
