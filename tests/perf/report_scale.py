"""Draw the report of a made-up run of 200 programs, 24 variants and a million function rows.

    python tests/perf/report_scale.py [FOLDER]

A FOLDER keeps the run, so that the next call does not spend a minute on making it up.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.report import made_up

VARY = {
    "coloring": ["on", "off"],
    "refinement": ["on", "off"],
    "heap": ["1.5", "2", "3", "4", "6", "8"],
}

# A child's peak memory includes that of the process that spawned it, so the child reports its own.
DRAW = """
import pathlib, sys, time
from passlab import report
report.render(pathlib.Path(sys.argv[1]))
status = pathlib.Path("/proc/self/status").read_text()
print(time.process_time(), status.split("VmHWM:")[1].split()[0])
"""


def main(folder):
    if not (folder / "manifest.json").exists():
        programs = [f"program-{number}" for number in range(200)]
        made_up.write(folder, {"large": VARY}, programs, rounds=30, functions=209)
    start = time.perf_counter()
    cpu, peak_kb = subprocess.check_output([sys.executable, "-c", DRAW, folder], text=True).split()
    rows = [
        (f"seconds ({float(cpu):.0f} of CPU)", time.perf_counter() - start, 120),
        ("peak memory, MB", int(peak_kb) * 1024 / 1e6, 2000),
        ("first page, kB", (folder / "report/index.html").stat().st_size / 1e3, 2000),
    ]
    for name, measured, limit in rows:
        print(f"{name:24} {measured:8.0f}   limit {limit}")
    return any(measured >= limit for _, measured, limit in rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else scratch)))
