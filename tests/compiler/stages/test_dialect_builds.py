"""Programs that need roots: what their variants share, the check in every build, and runtimes."""

import gzip
import json
import re

import pytest

from passlab.compiler.gc import strategies
from passlab.compiler.gc.placement.module import explain_all
from passlab.compiler.llvm.pointers import mode_of
from passlab.compiler.stages import pipeline
from passlab.experiment import corpus
from passlab.model import axes
from passlab.support.errors import Finding, PasslabError
from tests.compiler.stages.support import (
    BACKENDS,
    MAIN,
    ROOT,
    addresses,
    build,
    request,
    run,
    write,
)

LEFTIST = corpus.load_program(ROOT / "bench" / "ir" / "leftist")
OWN_COLLECTOR = ROOT / "tests" / "compiler" / "stages" / "examples" / "own_collector.c"
GREETING = """let rec upto n = if n = 0 then [] else string_of_int n :: upto (n - 1)
let () = print_endline (String.concat "," (upto 3))
"""


def test_variants_share_the_stages_before_their_axis():
    on, off = (build(LEFTIST.sources, {"coloring": value}) for value in ("on", "off"))
    assert [name for name in on.ir if on.ir[name] != off.ir[name]] == ["roots", "lower"]
    assert on.metrics["optimise_s"] == off.metrics["optimise_s"]
    assert on.metrics["root_slots"] < off.metrics["root_slots"]
    assert on.metrics["root_slots"] == sum(row["root_slots"] for row in on.functions)
    assert on.metrics["check_s"] > 0
    full = build(LEFTIST.sources, {"collector": "full"})
    assert full.ir["optimise"] == on.ir["optimise"]
    assert full.ir["expand"] != on.ir["expand"]
    assert build(LEFTIST.sources, {"heap": 2, "lift_constants": "off"}) == on


@pytest.mark.parametrize("coloring", ["on", "off"])
def test_the_stored_pictures_are_what_explain_would_draw(coloring):
    settings = axes.resolve({"coloring": coloring})
    result = build(LEFTIST.sources, settings)
    stored = json.loads(gzip.decompress(result.slots.read_bytes()))
    assert result.slots.read_bytes()[4:8] == bytes(4)  # the time of writing
    wanted = {row["function"] for row in result.functions if row["safepoints"] or row["root_slots"]}
    assert stored.keys() == wanted != set()
    for name, drawn in explain_all(result.ir["expand"].read_text(), settings, wanted).items():
        assert (stored[name]["slots"], stored[name]["ir"]) == (drawn.stats.root_slots, drawn.text)
        for point, expected in zip(stored[name]["safepoints"], drawn.safepoints, strict=True):
            assert point["instruction"] == expected.instruction.strip()
            assert point["holders"] == {str(n): v for n, v in enumerate(expected.slots) if v}


def test_only_late_placement_has_pictures(tmp_path):
    assert build(LEFTIST.sources, {"rooting": "shadow-stack"}).slots is None
    assert build(write(tmp_path, {"a.ll": MAIN})).slots is None


def test_an_unsound_placement_is_a_finding_and_is_never_linked(tmp_path, monkeypatch):
    class Faulty:
        def __init__(self, text, settings, name):
            placement = sound(text, settings, name)
            slots = set(re.findall(r"(%\S+) = call \S+ @julia.get_gc_frame_slot", placement.text))
            self.functions = placement.functions
            self.text = "\n".join(
                line
                for line in placement.text.split("\n")
                if not ("store " in line and slots & set(re.findall(r"%[\w.]+", line)))
            )

    sound = strategies.apply
    monkeypatch.setenv("PASSLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(strategies, "apply", Faulty)
    for _ in range(2):
        with pytest.raises(Finding, match=r"(?s)check: .*leftist.ll.*not rooted.*passlab check"):
            build(LEFTIST.sources)
    assert not (tmp_path / "cache" / "stages" / "executable").exists()


def test_relinking_shuffles_the_runtime_too(tmp_path):
    result, small = build(LEFTIST.sources), LEFTIST.workload("small")
    orders = []
    for seed in (1, 2):
        pipeline.relink(result.linkable, seed, tmp_path / "program")
        assert run(tmp_path / "program", *small.args).stdout == small.expected.read_text()
        places = addresses(tmp_path / "program")
        orders.append(sorted((n for n in places if n.startswith("passlab_")), key=places.get))
    assert orders[0] != orders[1]


def test_a_program_that_disowns_our_runtime_must_bring_one():
    with pytest.raises(PasslabError, match=r"undefined reference to .passlab_"):
        build(LEFTIST.sources, runtime="own")


@pytest.mark.parametrize("backend", ["llvmlite", "15"])
@pytest.mark.parametrize("name", ["leftist", "chains"])
def test_a_program_brings_a_collector_of_its_own(name, backend):
    program = corpus.load_program(ROOT / "bench" / "ir" / name)
    small, own = program.workload("small"), {"runtime": "own", "libraries": [str(OWN_COLLECTOR)]}
    result = build(program.sources, BACKENDS[backend], **own)
    done = run(result.executable, *small.args)
    assert (done.returncode, done.stdout) == (0, small.expected.read_text())
    freed, barriers = map(int, done.stderr.split())
    assert freed > 0
    assert (barriers > 0) == (name == "chains")
    assert "passlab_collect" not in addresses(result.executable)
    other = build(program.sources, BACKENDS[backend] | {"collector": "full"}, **own)
    assert other.executable == result.executable


def test_a_collector_that_ignores_the_frames_breaks_the_program(tmp_path):
    blind = OWN_COLLECTOR.read_text().replace("frame = passlab_top_frame", "frame = NULL")
    libraries = list(map(str, write(tmp_path, {"blind.c": blind})))
    result = build(LEFTIST.sources, runtime="own", libraries=libraries)
    small = LEFTIST.workload("small")
    assert run(result.executable, *small.args).stdout != small.expected.read_text()


def test_only_axes_that_can_matter_apply(tmp_path):
    plain, ocaml = write(tmp_path, {"plain.ll": "@x = global i8 0\n", "a.ml": GREETING})
    assert pipeline.applicable_axes([plain]) == {
        "internalize",
        "pointers",
        "llvm",
        "opt",
        "pass",
        "without",
        "env",
    }
    assert {"coloring", "collector", "heap"} <= pipeline.applicable_axes(LEFTIST.sources)
    assert {"coloring", "collector", "heap"} & pipeline.applicable_axes(LEFTIST.sources, "own") == {
        "coloring"
    }
    assert "lift_constants" not in pipeline.applicable_axes(LEFTIST.sources)
    assert "lift_constants" in pipeline.applicable_axes([ocaml])
    peers = request([ocaml], {"rooting": "statepoint", "collector": "boehm"})
    assert pipeline.toolchains_needed(peers) == ["ocaml", "llvm22", "boehm"]
    with pytest.raises(PasslabError, match="rooting: none cannot go with"):
        pipeline.check_request(request([ocaml], {"rooting": "none"}))


def test_main_only_leaves_main_alone_and_halves_an_ocaml_program(tmp_path):
    sources = write(tmp_path, {"greeting.ml": GREETING})
    least, everything = build(sources), build(sources, {"internalize": "none"})
    assert run(least.executable).stdout == run(everything.executable).stdout == "3,2,1\n"
    assert [name for name, fate in least.symbols.items() if fate == "kept"] == ["main"]
    assert 2 * least.metrics["text_bytes"] <= everything.metrics["text_bytes"]
    assert least.ir["link"] == everything.ir["link"]
    rows = [row for row in everything.functions if row.get("source_name") == "Greeting.upto"]
    assert {row["line"] for row in rows} == {1}
    assert max(row["stack_bytes"] for row in rows) > 0


def test_ocaml_is_typed_from_emission_to_code_generation(tmp_path):
    modes = set()
    chosen = request(write(tmp_path, {"greeting.ml": GREETING}), BACKENDS["15-typed"])
    result = pipeline.build(chosen, lambda stage, file: modes.add(mode_of(file.read_text())))
    assert modes - {None} == {"typed"}
    assert run(result.executable).stdout == "3,2,1\n"
