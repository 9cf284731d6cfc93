"""Building the OCaml corpus, and holding its programs to their recorded outputs."""

import os
import subprocess
from pathlib import Path

from passlab.compiler.stages import pipeline
from passlab.experiment import corpus
from passlab.model import axes

BENCH = Path(__file__).parents[4] / "bench"
PROGRAMS = [*corpus.load_corpus(BENCH / "ocaml"), *corpus.load_corpus(BENCH / "effects")]


def mismatches(program, executable, runs):
    """Those of `runs`, each a size and GC options, that end or print wrongly."""
    wrong = []
    for size, gc_options in runs:
        workload = program.workload(size)
        done = subprocess.run(
            [executable, *workload.args],
            capture_output=True,
            env=os.environ | {"PASSLAB_GC": gc_options},
            timeout=300,
        )
        if (done.stdout, done.returncode) != (workload.expected.read_bytes(), workload.exit_status):
            wrong.append((size, gc_options))
    return wrong


def build(program, settings=None):
    request = pipeline.BuildRequest(sources=program.sources, settings=axes.resolve(settings))
    return pipeline.build(request).executable
