"""Collectors that are named in the config: what they build, and the faults that `conform` names."""

import json
import shutil

import numpy as np
import pytest

import passlab
from passlab.analysis import collection
from passlab.experiment import conformance
from passlab.model.request import UserCollector
from tests.commands.repositories import commit
from tests.compiler.gc.collectors.support import PROGRAMS, ROOT
from tests.workflow.projects import records, write

CHUNKS = {"sources": [str(PROGRAMS / "chunks.c")], "barriers": True, "inline_bytes": 256}
CHURN = """
let table = Array.make 5000 (ref 0)
let () =
  for i = 1 to int_of_string Sys.argv.(1) do table.(i mod 5000) <- Sys.opaque_identity (ref i) done;
  print_int !(table.(0))
"""
PAUSE_S = 0.004


def faults(**changes):
    defined = {"mine": UserCollector(**CHUNKS | changes).anchored(PROGRAMS)}
    return {trial.duty: fault for trial, fault in conformance.faults("mine", defined) if fault}


@pytest.mark.parametrize("name", ["generational", "full"])
def test_our_collectors_conform(name):
    assert [(trial, fault) for trial, fault in conformance.faults(name, {}) if fault] == []


def test_one_with_barriers_and_inline_allocation_conforms():
    assert faults() == {}


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ("DEAF_BARRIER", "although passlab_wrote was told"),
        ("NO_INFIX", "only an infix pointer held"),
        ("SCANS_STRINGS", "only a string pointed to"),
        ("MISCOUNTS", "allocated_words is not"),
        ("NO_HEADERS", "live_words is not"),
        ("UNTIMED", "does not call passlab_begin_pause"),
        ("NO_LIMIT", "twice as much as the heap's limit"),
    ],
)
def test_a_planted_fault_is_named(fault, named, monkeypatch):
    duties = [trial for trial in conformance.TRIALS if trial.program == "duties.c"]
    monkeypatch.setattr(conformance, "TRIALS", duties)
    assert any(named in text for text in faults(flags=f"-DFAULT={fault}").values())


@pytest.mark.parametrize(
    ("collector", "experiment", "message"),
    [
        ({"sources": "none.c"}, {}, "none.c: no such file"),
        ({"sources": "empty.c", "folder": "none"}, {}, "none: no such folder"),
        ({"sources": "empty.c"}, {}, "does not define passlab_start_collector, "),
        ({"sources": "wrong.c"}, {}, "wrong.c:1"),
        (CHUNKS | {"barriers": False}, {}, "used only with `barriers: true`"),
        (CHUNKS | {"inline_bytes": 20}, {}, "inline_bytes"),
        (CHUNKS, {"rooting": "none"}, "cannot go with a collector of your own"),
        (CHUNKS, {"collector": "full", "nursery": "1M"}, "`nursery` needs collector: generational"),
        (CHUNKS, {"collector": "mien"}, "did you mean 'mine'"),
    ],
)
def test_mistakes_are_named(tmp_path, cli, collector, experiment, message):
    settings = {"corpus": "own", "set": {"collector": "mine"} | experiment}
    config = {"collectors": {"mine": collector}, "experiments": {"e": settings}}
    files = {"empty.c": "", "wrong.c": "int int;", "bench/own/p/main.ml": "let () = ()"}
    write(tmp_path, files | {"config.yaml": json.dumps(config)})
    done = cli(*(["run"] if experiment else ["conform", "mine"]), cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_a_runtime_of_ones_own_is_refused_for_ocaml(tmp_path, cli):
    write(tmp_path, {"p/main.ml": "let () = ()", "p/bench.yaml": "runtime: own"})
    done = cli("build", "p", "-o", "a", cwd=tmp_path)
    assert (done.returncode, "under `collectors:`" in done.stderr) == (2, True)


@pytest.fixture(scope="module")
def study(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("collectors")
    shutil.copy(PROGRAMS / "chunks.c", folder)
    shutil.copytree(ROOT / "bench/ir", folder / "bench/ir")
    own = CHUNKS | {"sources": "chunks.c"}
    variants = {
        "ours": {},
        "small": {"nursery": "64K", "heap": "4", "env": "OCAMLRUNPARAM=s=8k"},
        "tiny": {"heap": "32K"},
        "full": {"collector": "full", "heap": "4"},
        "pausing": {"collector": "pausing"},
        "hiding": {"collector": "hiding"},
    }
    config = {
        "collectors": {
            "pausing": own | {"flags": f"-DPAUSE_US={PAUSE_S * 1e6}"},
            "hiding": own | {"flags": "-DBARRIER_STEPS=100"},
        },
        "experiments": {
            "gc": {"corpus": "own", "peer": "ocamlopt", "variants": variants},
            "ir": {
                "corpus": "ir",
                "programs": "chains",
                "size": "small",
                "set": {"collector": "hiding"},
            },
        },
        "sampling": {"rounds": 8, "turns": False, "profile_s": 0},
    }
    files = {"bench/own/churn/main.ml": CHURN, "bench/own/churn/bench.yaml": "args: 1000000"}
    done = cli("run", cwd=write(folder, files | {"config.yaml": json.dumps(config)}))
    assert done.returncode == 0, done.stderr
    assert "Does not fit in its heap: tiny in churn." in done.stdout
    return folder


def of(study, table, variant):
    rows = passlab.load(study / "results").of("gc", table)
    return rows[rows["variant"] == variant]


def test_a_multiple_is_one_size_and_a_nursery_counts(study):
    ours, small, full = (of(study, "samples", name) for name in ("ours", "small", "full"))
    assert len({*small["heap_limit_bytes"], *full["heap_limit_bytes"]}) == 1
    assert small["collections"].min() > 10 * ours["collections"].max()
    assert list(of(study, "builds", "tiny")["status"]) == ["does-not-fit"]


@pytest.mark.parametrize(
    "variant", ["ours", "pausing", "ocamlopt", "ocamlopt,env=OCAMLRUNPARAM=s=8k"]
)
def test_the_list_of_pauses_agrees_with_the_counters(study, variant):
    pauses, sample = of(study, "pauses", variant), of(study, "samples", variant).iloc[0]
    assert pauses["run"].nunique() == 5
    first = pauses[pauses["run"] == 0]
    assert (first["kind"] == "minor").sum() == pytest.approx(sample["minor_collections"], abs=1)
    assert first["promoted_bytes"].sum() == pytest.approx(8 * sample["promoted_words"], rel=0.01)
    assert first["heap_bytes"].max() == pytest.approx(sample["peak_heap_bytes"], rel=0.3)
    ends = (first["start_s"] + first["pause_s"]).to_numpy()
    assert (ends <= [*first["start_s"][1:] + 1e-9, first["run_s"].max()]).all()
    assert 0 < sample["pause_max_s"] <= sample["gc_s"]


def test_planted_pauses_give_their_utilisation_and_overhead(study):
    pauses = of(study, "pauses", "pausing")
    assert collection.percentiles(pauses, [0.5])[0].value >= PAUSE_S  # other work can add to it
    within, whole = collection.utilisations(pauses, [PAUSE_S, 100])
    busy = pauses.groupby("run").apply(lambda run: 1 - run["pause_s"].sum() / run["run_s"].max())
    assert (within.high, whole.value) == (0, pytest.approx(busy.median()))

    samples = {name: of(study, "samples", name) for name in ("ours", "pausing", "hiding")}
    found = {name: np.exp(one.estimate) for name, one in collection.overheads(samples).items()}
    own_s = (samples["ours"]["wall_s"] - samples["ours"]["gc_s"]).median()
    assert found["pausing"] > 1 + samples["pausing"]["collections"].min() * PAUSE_S / own_s / 2
    hiding = samples["hiding"]
    assert found["hiding"] > 3 * (hiding["wall_s"] / (hiding["wall_s"] - hiding["gc_s"])).median()


def test_the_page_has_each_figure_with_a_table(study, tab):
    tab.goto((study / "results/report/experiments/gc/programs/churn/index.html").as_uri())
    for name in (
        "time-against-memory",
        "overhead",
        "utilisation",
        "pause-lengths",
        "heap-over-time",
    ):
        assert tab.locator(f"figure[data-name={name}] svg").count() == 1
        assert "[" in tab.locator(f"[data-name={name}-values]").text_content() or "heap" in name
    legend = tab.locator("figure[data-name=time-against-memory] svg text").all_text_contents()
    assert {"ocamlopt", "collector=generational", "collector=pausing", "frontier"} <= set(legend)
    assert tab.locator(".failure").count() == 0


def test_editing_a_collector_builds_only_what_uses_it(study, cli):
    before = records(study / "results", "build")
    with (study / "chunks.c").open("a") as source:
        source.write("int added = 1;\n")
    assert cli("run", "--static", cwd=study).returncode == 0
    redone = {
        path.parts[-3].partition(".")[0]
        for path in records(study / "results", "build").keys() - before.keys()
    }
    assert redone == {"collector-pausing", "collector-hiding"}


def test_no_longer_fitting_fails_the_gate(tmp_path, cli):
    config = "experiments: {e: {corpus: own, set: {heap: 1.5}}}\nsampling: {rounds: 3}"
    for size in (5000, 500000):
        source = CHURN.replace("make 5000", f"make {size}")
        files = {"bench/own/p/main.ml": source, "bench/own/p/bench.yaml": "args: 100000"}
        commit(tmp_path, files | {"config.yaml": config})
    done = cli("compare", "HEAD~", "HEAD", cwd=tmp_path)
    assert (done.returncode, "newly failing: does-not-fit" in done.stdout) == (1, True)
