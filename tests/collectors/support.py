"""Building and running programs against the runtime."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from passlab import axes, runtime, stages

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).parent / "programs"


def compile_c(source, executable, **settings):
    linked = runtime.link_arguments(axes.resolve(settings), ocaml=False)
    flags = ["-O2", "-Wall", "-Wextra", "-Werror", "-no-pie", f"-I{runtime.FOLDER}"]
    subprocess.run(["cc", *flags, source, *linked, "-o", executable], check=True)
    return executable


def build(sources, **settings):
    return stages.build(stages.BuildRequest(sources=sources, settings=axes.resolve(settings)))


def run(executable, *arguments, gc="", **options):
    return subprocess.run(
        [executable, *map(str, arguments)],
        env={**os.environ, "PASSLAB_GC": gc},
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )


def stats(executable, *arguments, gc="", **options):
    """The statistics of a run that succeeds, with what it printed under "output"."""
    with tempfile.NamedTemporaryFile("r") as file:
        done = run(executable, *arguments, gc=f"{gc},stats={file.name}", **options)
        assert done.returncode == 0, done.stderr
        return {**json.load(file), "output": done.stdout}
