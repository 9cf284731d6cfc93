"""Whether `passlab compare` finds a pass that was made 5% slower, and passes one that was not.

Run from the repository's root: python -m tests.perf.compile_time [--loaded] [--programs GLOB]

A scratch clone gets two edits to the stage that places roots. One is a comment. The other goes on
to tokenise the module again, until the stage has done 5% more work.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.commands.repositories import commit, git, write
from tests.perf import load

STAGE, METRIC = "pipeline/passlab/compiler/stages/roots.py", "rebuild_roots_s"
CONFIG = "experiments: {default: {corpus: ocaml}}\n"
SLOWER = """

_place = run


def run(build, out):
    import itertools
    import re

    start = time.thread_time()
    facts = _place(build, out)
    end = start + 1.05 * (time.thread_time() - start)
    for line in itertools.cycle(build.text().splitlines()):
        re.findall(r"[%@\\w.]+|\\S", line)
        if time.thread_time() >= end:
            return facts
"""


def compare(clone, edit, programs):
    """The exit status, and the effects of the stage."""
    git(clone, "checkout", STAGE)
    write(clone, {STAGE: (clone / STAGE).read_text() + edit})
    argv = [sys.executable, "-m", "passlab", "compare", "HEAD", ".", "--format", "json"]
    argv += (word for name in programs for word in ("--programs", name))
    start = time.monotonic()
    done = subprocess.run(argv, cwd=clone, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    document = json.loads(done.stdout)
    effects = [e for e in document["effects"] if e["metric"].startswith("rebuild_")]
    for e in effects:
        ratio, low, high = (
            f"{(e[key] or float('nan')) - 1:+.1%}" for key in ("ratio", "low", "high")
        )
        print(
            f"  {e['program']} {e['metric']}, {e['baseline_value']:.3g}: {ratio} [{low}, {high}] "
            f"{e['verdict']} after {e['samples']} rounds, judged by {e['judged_by']}"
        )
    print(f"  {document['outcome']}; {time.monotonic() - start:.0f} s in all")
    return done.returncode, effects


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--loaded", action="store_true", help="keep the other core busy")
    parser.add_argument("--programs", action="append", metavar="GLOB", help="default: lisp")
    options = parser.parse_args()
    programs = options.programs or ["lisp"]
    with ExitStack() as ending:
        clone = Path(ending.enter_context(tempfile.TemporaryDirectory()), "clone")
        git(clone.parent, "clone", Path(__file__).parents[2], clone)
        commit(clone, {"config.yaml": CONFIG})
        ending.enter_context(load.other_core(loaded=options.loaded))
        print("5% more work:")
        status, effects = compare(clone, SLOWER, programs)
        gates = [e["gate"] for e in effects if e["metric"] == METRIC]
        found = status == 1 and set(gates) == {"fail"}
        print("A comment:")
        status, effects = compare(clone, "# nothing changes\n", programs)
        verdicts = {e["verdict"] for e in effects}
        quiet = status == 0 and bool(verdicts) and verdicts <= {"same", "unsure"}
    print(f"The slowdown was {'found' if found else 'MISSED'}.")
    print(f"The comment raised {'no alarm' if quiet else 'AN ALARM, or was not timed'}.")
    return 0 if found and quiet else 1


if __name__ == "__main__":
    sys.exit(main())
