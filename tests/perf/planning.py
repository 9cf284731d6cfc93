"""Time Snakemake's dry run of 200 programs by 24 variants against its target of 30 s."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAMS, TARGET_S = 200, 30
CONFIG = """\
experiments:
  wide:
    corpus: many
    vary: {coloring: [on, off], refinement: [on, off], slot_reset: [on, off], opt: [O1, O2, O3]}
"""


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "config.yaml").write_text(CONFIG)
        for number in range(PROGRAMS):
            program = folder / f"bench/many/program{number}"
            program.mkdir(parents=True)
            (program / "main.ml").write_text(f"let () = print_int {number}\n" * 200)
            (program / "expected.txt").write_text(str(number) * 200)
        started = time.perf_counter()
        argv = [sys.executable, "-m", "passlab", "run", "--", "--dry-run"]
        planned = subprocess.check_output(argv, cwd=folder, text=True)
        seconds = time.perf_counter() - started
    print(f"{planned.count('rule build:')} builds planned in {seconds:.1f} s; target {TARGET_S} s")
    return seconds >= TARGET_S


if __name__ == "__main__":
    sys.exit(main())
