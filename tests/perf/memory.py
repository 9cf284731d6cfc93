"""Time against peak memory for each OCaml program, beside ocamlopt, with both collectors swept.

    python -m tests.perf.memory [--rounds N] [--keep FOLDER]

"At equal memory" gives each side its fastest setting whose peak is within that of ocamlopt's
defaults. Exits 1 if a target is missed.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

import pandas as pd

from passlab.results.reader import load
from tests.perf.default_run import passlab

REPOSITORY = Path(__file__).parents[2]
WORST, MEAN, FASTER = 1.5, 1.0, 0.9
SETTINGS = {
    "usual": {},
    "tight": {"heap": 1.2, "env": "OCAMLRUNPARAM=s=32k,o=40"},
    "small": {"heap": 2, "env": "OCAMLRUNPARAM=s=128k,o=80"},
    "roomy": {"heap": "128M", "nursery": "8M", "env": "OCAMLRUNPARAM=s=1M,o=400"},
}


def write_project(folder, rounds):
    corpora = [str(REPOSITORY / "bench" / name) for name in ("ocaml", "effects")]
    config = {
        "sampling": {"rounds": rounds, "turns": False, "profile_s": 0, "pause_runs": 1},
        "experiments": {"curves": {"corpus": corpora, "peer": "ocamlopt", "variants": SETTINGS}},
    }
    (folder / "config.yaml").write_text(json.dumps(config))


def figures(points):
    """From one program's medians, by variant."""
    is_peer = points.index.str.startswith("ocamlopt")
    ours, peer = points.loc["usual"], points.loc["ocamlopt"]
    fits = points["max_rss_bytes"] <= peer["max_rss_bytes"]
    times = (points.loc[fits & side, "wall_s"].min() for side in (~is_peer, is_peer))
    return {
        "memory": ours["max_rss_bytes"] / peer["max_rss_bytes"],
        "time": ours["wall_s"] / peer["wall_s"],
        "time at equal memory": next(times) / next(times),
    }


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--keep", type=Path, default=scratch, help="a folder for the project")
    options = parser.parse_args()
    options.keep.mkdir(parents=True, exist_ok=True)
    write_project(options.keep, options.rounds)
    passlab(options.keep, "run")
    samples = load(options.keep / "results").samples.query("variant != 'control'")
    medians = samples.groupby(["program", "variant"])[["wall_s", "max_rss_bytes"]].median()
    each = {name: figures(own.droplevel(0).astype(float)) for name, own in medians.groupby(level=0)}
    table = pd.DataFrame(each).T
    print(table.round(2).to_string(na_rep="no setting fits"))
    means = {name: statistics.geometric_mean(table[name].dropna()) for name in table}
    faster = (table["time at equal memory"] < 1).sum()
    print("Geometric means:", {name: round(mean, 2) for name, mean in means.items()})
    print(f"At equal memory, faster in {faster} of {len(table)}")
    return table["memory"].max() > WORST or means["memory"] > MEAN or faster < FASTER * len(table)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(bool(main(Path(folder))))
