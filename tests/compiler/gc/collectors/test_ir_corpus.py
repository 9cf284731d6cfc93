"""Programs in the dialect under every collector and rooting strategy, and with planted faults."""

import re

import pytest

from passlab.compiler import runtime
from passlab.compiler.gc import collectors
from passlab.compiler.gc.lowering.final import lower
from passlab.experiment import corpus
from passlab.model import axes
from passlab.support.errors import PasslabError
from tests.compiler.gc.collectors import models
from tests.compiler.gc.collectors.support import PROGRAMS, ROOT, build, finish, run, stats, without

CORPUS = {program.name: program for program in corpus.load_corpus(ROOT / "bench" / "ir")}
VARIANTS = [
    {},
    {"opt": "O0"},
    {"collector": "full"},
    {"collector": "boehm"},
    {"collector": "boehm", "rooting": "none"},
    {"rooting": "shadow-stack"},
    {"rooting": "statepoint"},
    {"rooting": "statepoint", "llvm": "15"},
]


def small(name):
    workload = CORPUS[name].workload("small")
    return workload.args[0], workload.expected.read_text()


@pytest.mark.parametrize("name", CORPUS)
def test_expected_output_is_that_of_a_model(name):
    size, expected = small(name)
    assert getattr(models, name)(int(size)) == expected


@pytest.mark.parametrize("name", CORPUS)
def test_full_size(name):
    workload = CORPUS[name].workload()
    found = stats(build(CORPUS[name].sources).executable, *workload.args)
    assert found["output"] == workload.expected.read_text()
    assert found["minor_collections"] > 0


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
@pytest.mark.parametrize("name", CORPUS)
def test_every_variant_is_right_under_stress(name, settings):
    size, expected = small(name)
    executable = build(CORPUS[name].sources, **settings).executable
    reference = stats(build(CORPUS[name].sources).executable, size)
    for stress in (97,) if settings.get("collector") == "boehm" else (1, 7):
        found = stats(executable, size, gc=f"stress={stress}")
        assert found["output"] == expected
        assert found["collections"] > 0
        assert found["allocated_words"] == reference["allocated_words"]


@pytest.mark.parametrize("rooting", ["late", "shadow-stack", "statepoint"])
@pytest.mark.parametrize("opt", ["O0", "O2"])
def test_roots_that_llvms_strategies_can_lose(rooting, opt):
    executable = build([PROGRAMS / "awkward.ll"], rooting=rooting, opt=opt).executable
    assert run(executable, gc="stress=1").stdout == "3\n7\n11\n66\n13\n17\n"


RESHAPED = "".join(f"{n}\n" for n in (100, 123, 180, 4950, 4950, 36))


@pytest.mark.parametrize(
    "settings",
    [
        {"opt": "O0"},
        {"opt": "O1", "rooting": "shadow-stack"},
        {"opt": "O2", "refinement": "off"},
        {"opt": "O3"},
        {"opt": "O3", "llvm": "15"},
        {"opt": "O3", "llvm": "22", "rooting": "statepoint"},
        {"opt": "O2", "llvm": "15", "rooting": "statepoint"},
    ],
    ids=str,
)
def test_what_the_optimiser_reshapes_is_right_under_stress(settings):
    executable = build([PROGRAMS / "reshaped.ll"], **settings).executable
    assert run(executable, gc="stress=1").stdout == RESHAPED


def test_the_optimiser_does_reshape_it():
    text = build([PROGRAMS / "reshaped.ll"], opt="O3").ir["optimise"].read_text()
    for shape in (
        r"= load ptr addrspace\(11\), ptr %switch",
        r"= load ptr addrspace\(10\), ptr %switch",
        r"gc_alloc_obj\(ptr null, i64 %",
        r"store <2 x ptr addrspace\(10\)>",
        r"call void @llvm.memset.p11",
        r"call void @llvm.mem(cpy|move).p11.p11",
        r"@promoted\((ptr addrspace\(10\) [^,]+, ){7}",
    ):
        assert re.search(shape, text), shape


def test_each_strategy_is_the_one_named():
    marks = {"late": "@passlab_top_frame", "shadow-stack": "@llvm.gcroot"}
    marks["statepoint"] = "gc.statepoint"
    for rooting in (*marks, "none"):
        collector = "boehm" if rooting == "none" else "generational"
        built = build(CORPUS["leftist"].sources, rooting=rooting, collector=collector)
        text = built.ir["lower"].read_text()
        assert {name for name, mark in marks.items() if mark in text} == {rooting} - {"none"}


@pytest.mark.parametrize("collector", ["generational", "full"])
def test_no_roots_with_a_precise_collector_is_refused_by_name(collector):
    with pytest.raises(PasslabError, match=f"rooting: none cannot go with collector: {collector}"):
        runtime.link_arguments(axes.resolve({"rooting": "none", "collector": collector}))


@pytest.mark.parametrize("name", ["leftist", "choicepoints"])
def test_stress_fails_without_root_stores(name, tmp_path):
    size, expected = small(name)
    late = build(CORPUS[name].sources).ir["roots"].read_text()
    for text, right in ((late, True), (without(late, "root stores"), False)):
        executable = finish(lower(text, collectors.target(axes.resolve())), tmp_path)
        assert (run(executable, size, gc="stress=1").stdout == expected) == right


@pytest.mark.parametrize("barrier", ["passlab_remember_block", "passlab_remember_field"])
def test_stress_fails_without_barriers(barrier, tmp_path):
    size, expected = small("chains")
    final = build(CORPUS["chains"].sources).ir["lower"].read_text()
    assert run(finish(without(final, barrier), tmp_path), size, gc="stress=1").stdout != expected


def test_the_worked_example(cli, tmp_path):
    page = (ROOT / "docs" / "dialect.md").read_text()
    (tmp_path / "sum.ll").write_text(re.search(r"```llvm\n(.*?)```", page, re.DOTALL)[1])
    session = re.search(r"\$ passlab (.*)\n\$ PASSLAB_GC=(\S+) \./sum\n(.*\n)", page)
    assert cli(*session[1].split(), cwd=tmp_path).returncode == 0
    assert run(tmp_path / "sum", gc=session[2]).stdout == session[3]
