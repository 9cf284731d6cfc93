"""GC counters, ours and ocamlopt's, and the search for the smallest heap, on a real program."""

import subprocess
from dataclasses import replace

import pytest

from passlab.compiler.stages import pipeline
from passlab.experiment.peers import ocamlopt
from passlab.measure import counters, runtime_events
from passlab.measure.runner import OUT_OF_HEAP
from passlab.model import axes
from passlab.model.runs import RunSpec, Subject
from passlab.model.sampling import Sampling
from passlab.support.errors import PasslabError
from tests.measure.programs import measure, shell

LIVE_CELLS, DEAD_LISTS, DEAD_CELLS, CELL_WORDS = 100_000, 1000, 1000, 3
SOURCE = f"""
let rec cells n tail = if n = 0 then tail else cells (n - 1) (n :: tail)
let rec length n = function [] -> n | _ :: tail -> length (n + 1) tail
let () =
  let live = cells {LIVE_CELLS} [] and total = ref 0 in
  for _ = 1 to {DEAD_LISTS} do total := length !total (cells {DEAD_CELLS} []) done;
  print_int (length !total live)
"""
SPEC, ONCE = RunSpec("cells"), Sampling(rounds=1)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("cells") / "cells.ml"
    path.write_text(SOURCE)
    return path


@pytest.fixture(scope="module")
def ours(source):
    build = pipeline.build(pipeline.BuildRequest(sources=(source,), settings=axes.resolve()))
    return Subject("ours", build.executable)


def by_variant(rows):
    return {row["variant"]: row for row in rows}


def test_ocamlopts_counters_fill_the_same_columns(source, ours):
    peer = Subject(
        "peer", ocamlopt.build_with_ocamlopt([source], []).executable, counters="ocamlopt"
    )
    rows = by_variant(measure(SPEC, {"e": [peer, ours]}, ONCE).samples)
    words = (LIVE_CELLS + DEAD_LISTS * DEAD_CELLS) * CELL_WORDS
    for row in (rows["peer"], rows["ours"]):
        assert row["allocated_words"] == pytest.approx(words, rel=0.01)
        assert row["collections"] == row["minor_collections"] + row["full_collections"] > 0
        assert row["promoted_words"] >= 0.9 * LIVE_CELLS * CELL_WORDS
        assert row["peak_heap_bytes"] > LIVE_CELLS * CELL_WORDS * 8
        assert 0 < row["pause_max_s"] <= row["gc_s"]
    pauses = [
        rows["ours"][name] for name in ("pause_median_s", "pause_p99_s", "pause_max_s", "gc_s")
    ]
    assert 0 < pauses[0] <= pauses[1] <= pauses[2] <= pauses[3]


def test_megabytes_of_ocamlopts_events_are_all_kept(tmp_path):
    (source := tmp_path / "many.ml").write_text(
        "let () = for _ = 1 to 20_000 do ignore (Sys.opaque_identity (ref 0)); Gc.minor () done"
    )
    asking = {f"OCAML_RUNTIME_EVENTS_{name}": "1" for name in ("START", "PRESERVE")}
    asking["OCAMLRUNPARAM"] = runtime_events.OPTIONS
    executable = ocamlopt.build_with_ocamlopt([source], []).executable
    subprocess.run([executable], env=asking, cwd=tmp_path, check=True)
    (ring,) = tmp_path.glob("*.events")
    assert sum(row["kind"] == "minor" for row in runtime_events.pauses(ring, 0)) >= 20_000


@pytest.mark.parametrize(
    ("code", "counted"),
    [("prerr_string (String.make 100_000 'x')", True), ("close_out stderr", False)],
)
def test_ocamlopts_counters_whatever_the_program_does_with_standard_error(tmp_path, code, counted):
    (tmp_path / "main.ml").write_text(f"let () = {code}")
    executable = ocamlopt.build_with_ocamlopt([tmp_path / "main.ml"], []).executable
    result = measure(SPEC, {"e": [Subject("peer", executable, counters="ocamlopt")]}, ONCE)
    assert ["allocated_words" in row for row in result.samples] == [counted] * 2


@pytest.mark.parametrize("printed", ["", "allocated_words: 1\nforced_major_collections: 2\n"])
def test_an_ocaml_runtime_that_drops_a_counter_is_an_error(ours, printed):
    with pytest.raises(PasslabError, match=r"did not report .*major_collections"):
        counters.of_ocamlopt(printed, ours.executable)


def test_multiples_of_the_smallest_heap_come_from_one_executable(ours):
    variants = [replace(ours, name=f"x{n}", heap_multiple=n) for n in (1, 4)]
    result = measure(SPEC, {"e": variants}, ONCE)
    [smallest] = {row["min_heap_bytes"] for row in result.builds}
    live_bytes = LIVE_CELLS * CELL_WORDS * 8
    assert live_bytes < smallest < 2 * live_bytes
    rows = by_variant(result.samples)
    assert [rows[name]["heap_limit_bytes"] for name in ("x1", "x4")] == [smallest, 4 * smallest]
    assert rows["x1"]["collections"] > rows["x4"]["collections"]
    smaller = replace(ours, environment={"PASSLAB_GC": f"heap={int(smallest * 0.95)}"})
    [failure] = measure(SPEC, {"e": [smaller]}, ONCE).failures
    assert f"status {OUT_OF_HEAP}" in failure.message
    assert "heap" in failure.log


def test_a_program_without_our_runtime_has_no_smallest_heap():
    [failure] = measure(SPEC, {"e": [shell("a", "true", heap_multiple=2)]}, ONCE).failures
    assert "needs a program that uses our runtime" in failure.message
