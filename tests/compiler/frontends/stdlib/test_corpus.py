"""The OCaml corpus prints what ocamlopt's builds print, also under GC stress."""

import pytest

from passlab.experiment import corpus
from passlab.experiment.peers.ocamlopt import build_with_ocamlopt
from tests.compiler.frontends.stdlib.corpus_runs import BENCH, PROGRAMS, build, mismatches

# tests/perf/corpus_variants.py builds the rest.
BUILT = [program for program in PROGRAMS if {"default", "several-files"} & {*program.bench.tags}]
COMPILER = [corpus.load_program(folder) for folder in sorted(BENCH.glob("real/ocaml_*"))]


@pytest.mark.parametrize("program", PROGRAMS + COMPILER, ids=lambda program: program.name)
def test_recorded_outputs_are_those_of_ocamlopt(program):
    reference = build_with_ocamlopt(program.sources).executable
    assert mismatches(program, reference, [("default", ""), ("small", "")]) == []


@pytest.mark.parametrize("program", BUILT, ids=lambda program: program.name)
def test_program_prints_its_recorded_outputs(program):
    assert mismatches(program, build(program), [("default", ""), ("small", "stress=3")]) == []


def test_a_wrong_output_is_caught():
    assert mismatches(PROGRAMS[0], "echo", [("small", "")]) == [("small", "")]
