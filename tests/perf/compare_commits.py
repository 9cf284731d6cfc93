"""The time that `passlab compare` takes on the default programs, for a change to one pass.

Run from the repository's root: python -m tests.perf.compare_commits [options for compare]

A scratch clone gets a commit that turns store sinking off inside root placement. The cache of
stages starts empty, and toolchains are already fetched, as in the shipped CI workflow.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from passlab.support import cache
from tests.commands.repositories import commit, git

TARGET_S = 600
SWITCH = 'settings["store_sinking"] == "on"'


def change_one_pass(clone):
    [file] = [
        f
        for f in (clone / "pipeline/passlab/compiler/gc/placement").glob("*.py")
        if SWITCH in f.read_text()
    ]
    commit(clone, {file: file.read_text().replace(SWITCH, "False")})


def main():
    with tempfile.TemporaryDirectory() as name:
        clone, empty_cache = Path(name, "clone"), Path(name, "cache")
        git(name, "clone", Path(__file__).parents[2], clone)
        change_one_pass(clone)
        subprocess.run([sys.executable, "-m", "passlab", "fetch"], cwd=clone, check=True)
        empty_cache.mkdir()
        (empty_cache / "toolchains").symlink_to(cache.root() / "toolchains")
        start = time.monotonic()
        done = subprocess.run(
            [sys.executable, "-m", "passlab", "compare", "HEAD~", "HEAD", *sys.argv[1:]],
            cwd=clone,
            env=os.environ | {"PASSLAB_CACHE": str(empty_cache)},
        )
        seconds = time.monotonic() - start
    print(f"exit status {done.returncode} after {seconds:.0f} s (target: at most {TARGET_S} s)")
    return 0 if done.returncode in (0, 1) and seconds <= TARGET_S else 1


if __name__ == "__main__":
    sys.exit(main())
