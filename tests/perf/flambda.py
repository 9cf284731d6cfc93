"""Every OCaml program beside Flambda at -O3, in one run, with and without huge pages.

    python -m tests.perf.flambda INSTALL [--rounds N] [--keep FOLDER]

INSTALL is OCaml 5.3.0 from `./configure --enable-flambda`. Exits 1 if a target is missed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from passlab.results.reader import load
from tests.perf.default_run import passlab

REPOSITORY = Path(__file__).parents[2]
MEAN, WORST = 0.80, 1.3
NO_HUGE_PAGES = """#include <sys/prctl.h>
__attribute__((constructor)) static void refuse(void) { prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); }
"""


def write_project(folder, install, rounds):
    preloaded = folder / "small_pages.so"
    argv = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", preloaded]
    subprocess.run(argv, input=NO_HUGE_PAGES, text=True, check=True)
    bench = REPOSITORY / "bench"
    own = [path.name for corpus in ("ocaml", "effects") for path in (bench / corpus).iterdir()]
    experiment = {
        "corpus": [str(bench / corpus) for corpus in ("ocaml", "effects", "real")],
        "programs": [*own, "ocaml_*"],
        "peer": "ocamlopt",
        "variants": {"passlab": {}, "small-pages": {"env": f"LD_PRELOAD={preloaded}"}},
    }
    config = {
        "toolchains": {"flambda": str(install.absolute())},
        "sampling": {"rounds": rounds, "turns": False, "profile_s": 0, "pause_runs": 0},
        "experiments": {"flambda": experiment},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    (folder / "Snakefile").write_text((REPOSITORY / "Snakefile").read_text())


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("install", type=Path)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--keep", type=Path, default=scratch, help="a folder for the project")
    options = parser.parse_args()
    options.keep.mkdir(parents=True, exist_ok=True)
    write_project(options.keep.absolute(), options.install, options.rounds)
    passlab(options.keep, "run")
    effects = load(options.keep / "results").effects
    ours = effects.query("variant in ('passlab', 'small-pages')")
    times = ours.query("metric == 'wall_s'")
    print(times[["program", "variant", "ratio", "low", "high"]].round(2).to_string(index=False))
    memory = ours.query("metric == 'max_rss_bytes' and program == '(geomean)'")
    print("Peak memory:", dict(zip(memory["variant"], memory["ratio"].round(2), strict=True)))
    ratios = times.query("variant == 'passlab'").set_index("program")["ratio"]
    return ratios["(geomean)"] > MEAN or ratios.max() > WORST


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
