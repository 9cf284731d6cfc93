"""Generated programs print what they print under ocamlopt."""

import re

import pytest

from passlab.compiler.stages import pipeline
from passlab.experiment.peers.ocamlopt import build_with_ocamlopt
from passlab.model import axes
from tests.compiler.frontends.generated_ocaml import differential, higher_order, orders
from tests.compiler.frontends.generated_ocaml.programs import generate
from tests.compiler.frontends.ocaml.support import build, run, write

SEEDS = range(16)
UNBOXING = [seed for seed in SEEDS if not differential.keeps_boxes(seed)]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return differential.write_batch(UNBOXING, tmp_path_factory.mktemp("generated"))


@pytest.fixture(scope="module")
def expected(sources):
    return differential.expected_outputs(sources)


def test_a_seed_decides_its_program():
    assert generate(1) == generate(1)
    assert list(generate(1).values()) != list(generate(2).values())


@pytest.fixture(scope="module")
def texts():
    return ["".join(generate(seed).values()) for seed in range(600)]


@pytest.mark.parametrize("mark", ["Effect", "Marshal", "Bigarray", "Weak|Ephemeron", r"Str\."])
def test_a_feature_is_in_the_tested_programs_and_in_a_modest_share_of_all(texts, mark):
    assert any(re.search(mark, texts[seed]) for seed in SEEDS)
    assert 0.03 < sum(bool(re.search(mark, text)) for text in texts) / len(texts) < 0.2


def test_every_form_of_every_feature_occurs(texts):
    marks = [
        *(rf"\b{name}_\d+ " for name in higher_order.COMBINATORS),
        r"P\d+_\d\.compose_\d+",
        *r"List\.fold_left Array\.iteri Option\.bind Seq\.map stash raise_notrace".split(),
        *r"Deep\.continue Deep\.discontinue Deep\.match_with Paused already_resumed".split(),
        *r"Shallow\.continue_with Shallow\.discontinue_with".split(),
        *r"Marshal\.from_string Digest\.string Array3\.set fortran_layout float32".split(),
        *r"Weak\.get Weak\.Make K1\.query K1\.Make matched_group global_replace".split(),
    ]
    everything = "".join(texts)
    assert [mark for mark in marks if not re.search(mark, everything)] == []


def test_every_program_prints_something_of_its_own(expected):
    assert sorted(expected) == UNBOXING
    assert len(set(expected.values())) == len(UNBOXING)


@pytest.mark.parametrize("variant", differential.VARIANTS, ids=lambda v: "-".join(v.values()))
def test_programs_agree_with_ocamlopt(sources, expected, variant):
    assert differential.disagreements(sources, variant, expected) == []


@pytest.mark.parametrize(
    "variant",
    [
        {"opt": "O3", "rooting": "statepoint"},
        {"opt": "O3", "llvm": "15", "pointers": "typed", "refinement": "off"},
    ],
    ids=str,
)
def test_programs_agree_under_other_optimisers(sources, expected, variant):
    assert differential.disagreements(sources, variant, expected) == []


def test_programs_with_weak_pointers_agree(tmp_path):
    sources = differential.write_batch(sorted(set(SEEDS) - set(UNBOXING)), tmp_path)
    expected = differential.expected_outputs(sources)
    assert expected
    assert differential.disagreements(sources, differential.VARIANTS[0], expected) == []


def test_some_matches_become_tables_of_derived_pointers(sources):
    built = pipeline.build(pipeline.BuildRequest(sources=sources, settings=axes.resolve()))
    assert "= load ptr addrspace(11)" in built.ir["optimise"].read_text()


def test_operands_see_the_assignments_that_they_see_under_ocamlopt(tmp_path):
    files = write(tmp_path, orders=orders.program(orders.CASES))
    executables = build_with_ocamlopt(files).executable, build(files, opt="O0")
    theirs, ours = (run(executable)[1].split() for executable in executables)
    assert [case for case, a, b in zip(orders.CASES, theirs, ours, strict=True) if a != b] == []


def test_a_changed_program_is_caught(tmp_path):
    sources = differential.write_batch([0, 1], tmp_path)
    expected = differential.expected_outputs(sources)
    sources[-1].write_text(sources[-1].read_text() + "let () = note 0\n")
    found = differential.disagreements(sources, differential.VARIANTS[0], expected)
    assert found == [(1, options) for options in differential.GC_OPTIONS]
