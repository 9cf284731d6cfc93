"""Small projects on disk, and ways to look at what a run did to them."""

import csv
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil

from passlab.experiment import config
from passlab.experiment.plan import make_plan

REPOSITORY = Path(__file__).parents[2]
HELLO_ML = 'let () = print_endline "hello"\n'
HELLO_C = 'int puts(const char *);\nint main(void) { puts("hello"); return 0; }\n'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    return folder


def planned(folder, **overrides):
    return make_plan(config.load(folder, overrides))


def table(results, name):
    with (results / "tables" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def records(results, kind):
    """Each record of one kind of job, with the time at which it was written."""
    found = (results / "work" / kind).rglob("[0-9]*.json")
    return {path: path.stat().st_mtime_ns for path in found if path.stem.isdecimal()}


def snakemake(folder, *arguments):
    argv = [sys.executable, "-m", "snakemake", *map(str, arguments)]
    return subprocess.run(argv, cwd=folder, capture_output=True, text=True, timeout=900)


def start_run(folder, *arguments):
    """`passlab run` in a process group of its own, as a shell would start it."""
    return subprocess.Popen(
        [sys.executable, "-m", "passlab", "run", *arguments],
        cwd=folder,
        env=os.environ | {"PASSLAB_TEST_RUN": str(folder)},
        start_new_session=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def processes_of(folder):
    """The live processes of runs in `folder`, by their environment or their command line."""
    return [
        process.info["cmdline"]
        for process in psutil.process_iter(["environ", "cmdline"])
        if (process.info["environ"] or {}).get("PASSLAB_TEST_RUN") == str(folder)
        or str(folder) in " ".join(process.info["cmdline"] or [])
    ]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
