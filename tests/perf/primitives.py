"""Times the runtime's hot C primitives beside OCaml's own: the least CPU time of a few runs.

python -m tests.perf.primitives
"""

import os
import re
import subprocess
from pathlib import Path

from passlab import axes, stages
from passlab.ocaml.reference import build_with_ocamlopt

SOURCE = Path(__file__).with_suffix(".ml")
RUNS = 3


def cpu_seconds(executable, loop):
    child = subprocess.Popen([executable, loop])
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, f"{executable} {loop} failed"
    return usage.ru_utime + usage.ru_stime


def main():
    ours = stages.build(stages.BuildRequest(sources=[SOURCE], settings=axes.resolve())).executable
    theirs = build_with_ocamlopt([SOURCE]).executable
    print(f"{'loop':16} {'passlab_s':>9} {'ocamlopt_s':>10} {'ratio':>6}")
    for loop in re.findall(r'\| "(.+?)" ->', SOURCE.read_text()):
        runs = [(cpu_seconds(ours, loop), cpu_seconds(theirs, loop)) for _ in range(RUNS)]
        passlab_s, ocamlopt_s = map(min, zip(*runs, strict=True))
        print(f"{loop:16} {passlab_s:9.3f} {ocamlopt_s:10.3f} {passlab_s / ocamlopt_s:6.2f}")


if __name__ == "__main__":
    main()
