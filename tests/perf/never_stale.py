"""The test of random edits at length, with one edit a run.

python -m tests.perf.never_stale [SEED] [RUNS]
"""

import sys
import tempfile
from pathlib import Path

from tests.workflow import edits

if __name__ == "__main__":
    seed, runs = map(int, [*sys.argv[1:], *["0", "25"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory() as scratch:
        changes = edits.check(Path(scratch), seed, runs, edits_a_run=1)
    print(f"{runs} edits, of which {changes} changed the results; none left a stale one")
