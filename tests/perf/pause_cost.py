"""What keeping and writing the list of pauses adds to the default programs. Exits 1 past 1%."""

import json
import sys
import tempfile
from pathlib import Path

from passlab.results.reader import load
from tests.perf.default_run import passlab

CORPUS = Path(__file__).parents[2] / "bench/ocaml"


def main(folder, listed):
    variants = {"plain": {}, "listed": {"env": f"PASSLAB_GC=pauses={listed}"}}
    config = {
        "sampling": {"rounds": 16, "profile_s": 0, "pause_runs": 0},
        "experiments": {"e": {"corpus": str(CORPUS), "tags": "default", "variants": variants}},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    passlab(folder, "run")
    assert listed.stat().st_size
    times = load(folder / "results").effects.query("metric == 'wall_s' and variant == 'listed'")
    print(times[["program", "ratio", "low", "high"]].round(4).to_string(index=False))
    return times["ratio"].max() > 1.01


if __name__ == "__main__":
    # On a disk, writing over the last run's list would wait for it. A real run writes a new one.
    with tempfile.TemporaryDirectory() as scratch, tempfile.NamedTemporaryFile(dir="/dev/shm") as f:
        sys.exit(bool(main(Path(scratch), Path(f.name))))
