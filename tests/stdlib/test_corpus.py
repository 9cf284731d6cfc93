"""The OCaml corpus prints what ocamlopt's builds print, also under GC stress."""

import os
import subprocess
from pathlib import Path

import pytest

from passlab import axes, corpus, stages
from passlab.ocaml import build_with_ocamlopt

PROGRAMS = corpus.load_corpus(Path(__file__).parents[2] / "bench" / "ocaml")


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
    request = stages.BuildRequest(sources=program.sources, settings=axes.resolve(settings))
    return stages.build(request).executable


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_program_matches_ocamlopt(program):
    reference = build_with_ocamlopt(program.sources).executable
    assert mismatches(program, reference, [("default", ""), ("small", "")]) == []
    assert mismatches(program, build(program), [("default", ""), ("small", "stress=3")]) == []
