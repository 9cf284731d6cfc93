"""Time the default run beside that of the last passlab that fixed its rounds by a pilot.

    python -m tests.perf.against_pilot [--loaded] [--pairs N] [-- ARGUMENTS OF RUN]

Each run is in a new project, with OCaml's library cached. The two alternate in going first. The old
one comes from git's history, so this needs a whole clone.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from passlab.support import cache
from tests.perf import default_run, load

PILOT = "1862ffd"
ITS_RUN = """
import sys
from pathlib import Path
from tests.perf.default_run import passlab, warm_library
folder = Path(sys.argv[1])
passlab(folder, "init", ".")
warm_library(folder)
(folder / "seconds").write_text(str(passlab(folder, "run")))
"""


def old_run():
    with tempfile.TemporaryDirectory() as scratch:
        tree, project, own = (Path(scratch, name) for name in ("tree", "project", "cache"))
        for folder in (tree, project, own):
            folder.mkdir()
        archive = subprocess.run(["git", "archive", PILOT], capture_output=True, check=True)
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tree, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "pipeline"], check=True)
        (own / "toolchains").symlink_to((cache.root() / "toolchains").resolve())
        env = os.environ | {"PYTHONPATH": str(tree / "pipeline"), "PASSLAB_CACHE": str(own)}
        subprocess.run([sys.executable, "-c", ITS_RUN, project], cwd=tree, env=env, check=True)
        return float((project / "seconds").read_text())


def new_run(arguments):
    with default_run.new_project() as folder:
        seconds = default_run.passlab(folder, "run", *arguments)
        times = default_run.run_times(folder)
    print(times.to_string(index=False))
    return seconds, int((times["verdict"] == "unsure").sum())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("arguments", nargs="*", help="for today's `passlab run`")
    parser.add_argument("--loaded", action="store_true", help="keep the other core busy")
    parser.add_argument("--pairs", type=int, default=2)
    options, runs = parser.parse_args(), []
    with load.other_core(loaded=options.loaded):
        for pair in range(options.pairs):
            if pair % 2:
                before, (now, unsure) = old_run(), new_run(options.arguments)
            else:
                (now, unsure), before = new_run(options.arguments), old_run()
            print(f"{now:.0f} s against {before:.0f} s, with {unsure} unsure", flush=True)
            runs.append((now, before, unsure))
    nows, befores, unsures = zip(*runs, strict=True)
    ratio = sum(nows) / sum(befores)
    print(f"{ratio:.2f} of the time (target 1), and at most {max(unsures)} unsure (target 2)")
    return ratio > 1 or max(unsures) > 2


if __name__ == "__main__":
    sys.exit(main())
