"""The levels for size, `without` and `flags`: each changes what it names, and nothing else."""

import re

import pytest

from passlab.compiler.llvm import without
from passlab.compiler.stages import pipeline
from passlab.support.errors import PasslabError
from tests.compiler.stages.support import ROOT, build, request, run, write

SOURCES = sorted((ROOT / "bench/c/huffman").glob("*.c"))
WAYS = [{}, {"llvm": "15"}, {"lto": "none"}, {"lto": "none", "llvm": "15"}]


def sizes(result):
    return {row["function"]: row["code_bytes"] for row in result.functions}


@pytest.mark.parametrize("way", WAYS[:3], ids=str)
def test_the_levels_for_size_make_smaller_code(way):
    built = [build(SOURCES, way | {"opt": level}) for level in ("Oz", "Os", "O2")]
    first, second, third = (result.metrics["text_bytes"] for result in built)
    assert first < second < third
    assert len({run(result.executable, "10").stdout for result in built}) == 1


def test_they_reach_a_language_whose_front_end_knows_no_level(tmp_path):
    text = "let () = print_int (List.fold_left ( + ) 0 (List.init 10 (fun n -> n * n)))"
    small, usual = (build(write(tmp_path, {"a.ml": text}), {"opt": o}) for o in ("Oz", "O2"))
    assert small.metrics["text_bytes"] != usual.metrics["text_bytes"]
    assert re.search(r"attributes .*minsize.*optsize", small.ir["optimise"].read_text())
    assert run(small.executable).stdout == "285"


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_pass_is_left_out(way):
    usual = build(SOURCES, way)
    assert sizes(build(SOURCES, way | {"without": "loop-rotate"})) != sizes(usual)
    called = build(SOURCES, way | {"without": "inline"})
    assert called.metrics["functions"] > usual.metrics["functions"]
    assert run(called.executable, "10").stdout == run(usual.executable, "10").stdout


@pytest.mark.parametrize(
    "way", [*WAYS, *({"llvm": "15", "opt": level} for level in ("O1", "O3", "Os", "Oz"))], ids=str
)
def test_leaving_out_a_pass_that_had_nothing_to_do_changes_nothing(way):
    assert sizes(build(SOURCES, way | {"without": "forceattrs"})) == sizes(build(SOURCES, way))


def test_a_printed_pipeline_that_is_not_the_level_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(without._UNPRINTED, "O2", ["-inline-threshold=-99"])
    text = "int f(int n) { return n + 1; } int main(int n, char **v) { return f(n); } // "
    sources = write(tmp_path, {"a.c": text + str(tmp_path)})
    with pytest.raises(PasslabError, match="would change more than gvn"):
        build(sources, {"llvm": "15", "without": "gvn", "lto": "none"})


@pytest.mark.parametrize("way", WAYS[:3], ids=str)
@pytest.mark.parametrize(("level", "name"), [("O2", "gnv"), ("O1", "gvn"), ("O2", "function")])
def test_a_name_that_the_level_lacks_is_refused(way, level, name):
    with pytest.raises(PasslabError, match=f"no pass '{name}' to leave out at {level}.* sroa"):
        build(SOURCES, way | {"opt": level, "without": name})


@pytest.mark.parametrize("axis", [{"without": "gvn"}, {"pgo": "on"}], ids=str)
@pytest.mark.parametrize("opt", ["O0", "function(gvn)"])
def test_only_a_level_has_a_pipeline_to_change(axis, opt):
    with pytest.raises(PasslabError, match=f"`{min(axis)}` changes the pipeline of a level"):
        pipeline.check_request(request(SOURCES, {"llvm": "22", "opt": opt, **axis}))


def test_the_flags_axis_follows_the_programs_own(tmp_path):
    c, ml = write(
        tmp_path, {"a.c": "int main(void) { return N; }", "a.ml": "let () = assert false"}
    )
    for lto in ("full", "none"):
        result = build([c], {"flags": "-UN '-DN=3 + 4'", "lto": lto}, flags=["-DN=1"])
        assert run(result.executable).returncode == 7
    ml.write_text("let () = assert (Sys.argv = [||])")
    assert run(build([ml], {"flags": "-noassert"}).executable).returncode == 0
    assert run(build([ml]).executable).returncode == 2
