"""`passlab compare` on results folders and pyperf files."""

import json
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pyperf
import pytest

import passlab
from passlab import report
from passlab.analysis import gate, stored_sides
from passlab.model import schema
from passlab.report import gate_output
from passlab.results import writer
from passlab.support.errors import PasslabError
from tests.report import made_up


def times(seed, scale, count=30):
    return scale * np.random.default_rng(list(str(seed).encode())).lognormal(0, 0.005, count)


def pyperf_file(path, scales, count=30, per_run=1, **metadata):
    def benchmark(name):
        runs = times(path.name + name, scales[name], count * per_run).reshape(count, per_run)
        facts = {"name": name, **metadata}
        return pyperf.Benchmark(
            [pyperf.Run(list(map(float, r)), metadata=facts, collect_metadata=False) for r in runs]
        )

    pyperf.BenchmarkSuite(list(map(benchmark, scales))).dump(str(path))
    return path


def results(folder, programs, sampling=None, hostname="h"):
    """`programs` maps each name to how it departs from an ordinary one."""
    experiment = {"programs": list(programs), "variants": [{"name": "v", "settings": {}}]}
    manifest = {"format": 1, "axes": [], "experiments": {"e": experiment}}
    manifest["host"] = {"hostname": hostname}
    manifest["config"] = {"sampling": sampling}
    tables = {name: [] for name in schema.TABLES}
    for name, given in programs.items():
        key = {"experiment": "e", "program": name, "variant": "v"}
        build = {"status": "ok", "source_digest": "s", "text_bytes": 1000}
        tables["builds"].append(key | {k: given.get(k, usual) for k, usual in build.items()})
        walls = times(folder.name + name, given.get("time", 1), given.get("runs", 30))
        tables["samples"] += [key | {"round": n, "wall_s": s} for n, s in enumerate(walls)]
        slots = {"steady": 500, "busy": given.get("slots", 3)}
        tables["functions"] += [key | {"function": f, "root_slots": n} for f, n in slots.items()]
    writer.write(folder, manifest, tables)
    return folder


@pytest.fixture
def judged(tmp_path):
    def judge(base, head, base_sampling=None, head_sampling=None, **options):
        first = results(tmp_path / "base", base, base_sampling)
        second = results(tmp_path / "head", head, head_sampling)
        comparison = stored_sides.of_folders(first, second)
        comparison.manifest["comparison"] |= options
        return gate.judge(comparison)

    return judge


@pytest.mark.parametrize(
    ("change", "options", "fails"),
    [
        ({}, {}, False),
        ({"time": 0.9}, {}, False),
        ({"time": 1.1}, {}, True),
        ({"time": 1.1, "runs": 20}, {}, True),
        ({"time": 1.1}, {"base_sampling": {"thresholds": {"wall_s": "15%"}}}, False),
        ({"time": 1.1}, {"base_sampling": {"thresholds": {"wall_s": "off"}}}, False),
        ({"time": 1.1}, {"head_sampling": {"threshold": 0.5, "thresholds": {"wall_s": 0.5}}}, True),
        ({"time": 1.1}, {"accept": ["p"]}, False),
        ({"time": 1.1}, {"accept": ["*:wall_s"]}, False),
        ({"time": 1.1}, {"accept": ["q", "p:root_slots"]}, True),
        ({"time": 1.1, "source_digest": "other"}, {}, True),
        ({"time": 1.1, "source_digest": "other"}, {"accept": ["p"]}, False),
        ({"source_digest": "other"}, {}, False),
        ({"time": 3, "runs": 4}, {}, True),
        ({"text_bytes": None}, {}, True),
        ({"text_bytes": None}, {"accept": ["p:text_bytes"]}, False),
        ({"runs": 0}, {}, True),
        ({"time": 1.1, "runs": 2}, {}, False),
        ({"runs": 4}, {"fail_on_unsure": True}, True),
        ({"slots": 4}, {}, True),
        ({"text_bytes": 1020}, {}, False),
        ({"text_bytes": 1021}, {}, True),
        ({"status": "crashed"}, {}, True),
        ({"status": "crashed"}, {"accept": ["p"]}, False),
    ],
)
def test_what_fails_the_gate(judged, change, options, fails):
    assert judged({"p": {}, "q": {}}, {"p": change, "q": {}}, **options).failed == fails


def test_what_is_not_judged_is_listed(judged):
    broken = {"status": "timeout"}
    base = {"p": {}, "gone": {}, "edited": {}, "broken": broken}
    judgement = judged(
        base, {"p": {}, "new": {}, "edited": {"source_digest": "x"}, "broken": broken}
    )
    document = json.loads(gate_output.as_json(judgement))
    assert not document["failed"]
    assert {effect["program"] for effect in document["effects"]} == {"p", "edited"}
    assert {e["program"] for e in document["effects"] if e["changed"]} == {"edited"}
    assert document["outcome"].startswith("INCONCLUSIVE: 2 not judged")
    assert {note["program"]: note["reason"] for note in document["not_judged"]} == {
        "gone": "only in BASE",
        "new": "only in HEAD",
        "broken": "fails in both: timeout",
    }
    assert document["geometric_means"][0]["missing"] == "gone, broken, new"


def test_a_frame_regression_names_the_functions_that_grew(judged):
    judgement = judged({"p": {}}, {"p": {"slots": 9}})
    assert "busy: root_slots 3 to 9" in gate_output.as_text(judgement)
    assert "`busy`: root_slots 3 to 9" in gate_output.as_markdown(judgement)
    assert "steady" not in gate_output.as_text(judgement)


def test_a_mistyped_threshold_is_named(judged):
    judgement = judged({"p": {}}, {"p": {}}, {"thresholds": {"wal_s": 0.1}})
    assert any("did you mean 'wall_s'" in warning for warning in judgement.warnings)


def test_a_program_that_is_gone_fails_with_the_unsure(judged):
    both, untimed = {"p": {}, "q": {}}, {"thresholds": {"wall_s": "off"}}
    assert not judged({"p": {}}, both, untimed, fail_on_unsure=True).failed
    assert judged(both, {"p": {}}, untimed, fail_on_unsure=True).failed
    assert not judged(both, {"p": {}}, untimed, fail_on_unsure=True, accept=["q"]).failed


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ({}, "no regression past a threshold"),
        ({"runs": 6}, "INCONCLUSIVE: 1 unsure, so a regression is not ruled out"),
        ({"runs": 1}, "INCONCLUSIVE: 1 unsure, so a regression is not ruled out"),
        ({"text_bytes": None}, "FAILED: 1 no longer reported"),
    ],
)
def test_the_last_line_is_an_all_clear_only_if_all_is_clear(judged, head, line):
    assert gate_output.as_text(judged({"p": {}}, {"p": head})).splitlines()[-1] == line


def test_accepting_one_program_does_not_excuse_the_mean_of_the_rest(judged):
    base = {f"p{n}": {"runs": 6} for n in range(30)}
    slower = {name: {"runs": 6, "time": 1.06} for name in base}
    meant = {"p0": {"runs": 6, "time": 30}}
    assert not judged(base, base | meant, accept=["p0"]).failed
    judgement = judged(base, slower | meant, accept=["p0"])
    assert [e.program for e in judgement.effects if e.gate == "fail"] == [schema.GEOMEAN]


@pytest.mark.parametrize("head", ["ok", "build-failed"])
def test_nothing_judged_is_status_2(tmp_path, cli, head):
    results(tmp_path / "base", {"p": {"status": "build-failed"}})
    results(tmp_path / "head", {"p": {"status": head}})
    done = cli("compare", "base", "head", cwd=tmp_path)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (2, "FAILED: nothing could be judged")


def test_too_few_samples_to_judge_anything_is_status_2(tmp_path, cli):
    files = [pyperf_file(tmp_path / f"{n}.json", {"p": n}, count=2) for n in (1, 3)]
    done = cli("compare", *files)
    assert done.returncode == 2
    assert "too few samples" in done.stdout.splitlines()[-1]


def test_six_processes_show_a_threefold_slowdown_in_a_large_suite(tmp_path, cli):
    scales = {f"p{n}": 1 for n in range(100)}
    base = pyperf_file(tmp_path / "base.json", scales, count=6, per_run=10)
    head = pyperf_file(tmp_path / "head.json", scales | {"p7": 3}, count=6, per_run=10)
    done = cli("compare", base, head, "--format", "json")
    failing = [e["program"] for e in json.loads(done.stdout)["effects"] if e["gate"] == "fail"]
    assert (done.returncode, failing) == (1, ["p7"])


def test_slow_runs_and_a_changed_program_are_named_in_every_format(tmp_path, cli):
    results(tmp_path / "base", {"p": {}})
    results(tmp_path / "head", {"p": {"time": np.tile([1, 1, 3, 1, 1], 6), "source_digest": "x"}})
    judgement = gate.judge(stored_sides.of_folders(tmp_path / "base", tmp_path / "head"))
    for text in (gate_output.as_text(judgement), gate_output.as_markdown(judgement)):
        assert "worse, counting slow runs, program changed (FAILS)" in text
    done = cli("compare", "base", "head", "--format", "json", "--report", "out", cwd=tmp_path)
    effect = json.loads(done.stdout)["effects"][0]
    assert (done.returncode, effect["slow_runs"], effect["changed"]) == (1, True, True)
    page = (tmp_path / "out/report/index.html").read_text()
    assert "] counting slow runs" in page
    assert "Changed in source, input or command: p." in page


def test_sorted_or_shuffled_samples_give_the_same_answer(tmp_path):
    sides = [results(tmp_path / name, {"p": {}, "q": {}}) for name in ("base", "head")]
    before = gate_output.as_json(gate.judge(stored_sides.of_folders(*sides)))
    for folder, arrange in zip(sides, (list.reverse, random.Random(0).shuffle), strict=True):
        path = folder / "tables/samples.csv"
        heading, *rows = path.read_text().splitlines()
        arrange(rows)
        path.write_text("\n".join([heading, *rows]))
    assert gate_output.as_json(gate.judge(stored_sides.of_folders(*sides))) == before


def test_samples_timed_together_pair_by_round_and_not_by_row(tmp_path):
    sides = [results(tmp_path / name, {"p": {}}) for name in ("base", "head")]
    comparison = stored_sides.of_folders(*sides)
    samples = comparison.samples
    samples["wall_s"] = (1.0 + samples["round"]) * np.where(samples.variant == "head", 1.1, 1)
    comparison = replace(comparison, samples=samples[:-1].sample(frac=1, random_state=0))
    assert gate.judge(comparison).effects[0].verdict == "unsure"
    comparison.manifest["comparison"]["together"] = True
    effect = gate.judge(comparison).effects[0]
    assert [effect.low, effect.high] == pytest.approx([1.1, 1.1])


def test_a_stored_comparison_has_the_gates_effects_and_says_what_was_not_judged(tmp_path):
    base = results(tmp_path / "base", {"p": {}, "q": {}, "gone": {}})
    head = results(tmp_path / "head", {"p": {"time": 1.1}, "q": {"status": "crashed"}})
    comparison = stored_sides.of_folders(base, head)
    comparison.manifest["comparison"]["accept"] = ["q"]
    stored_sides.store(comparison, tmp_path / "out")
    stored, judgement = passlab.load(tmp_path / "out"), gate.judge(comparison)
    highs = {(e.program, e.metric): e.high for e in stored.effects.itertuples()}
    assert highs == pytest.approx({(e.program, e.metric): e.high for e in judgement.effects})
    assert gate_output.as_text(gate.judge(stored)) == gate_output.as_text(judgement)
    page = report.render(tmp_path / "out").read_text()
    assert f"Outcome: {gate_output.outcome(judgement)}." in page
    assert f"base is {base}; head is {head}." in page
    assert "gone in e/v: only in BASE" in page


def test_controls_in_some_experiments_are_pooled_and_stored_where_they_lie(tmp_path):
    sides = [made_up.write(tmp_path / n, {"a": {}, "b": {}}, ["p", "q"]) for n in ("base", "head")]
    comparison = stored_sides.of_folders(*sides)
    comparison.manifest["comparison"]["together"] = True
    again = comparison.samples.query("variant == 'base'").assign(variant=schema.CONTROL)
    again = again[(again.program == "p") == (again.experiment == "a/default")]
    again["wall_s"] *= 1.2 * times(0, 1, len(again))
    comparison = replace(comparison, samples=pd.concat([comparison.samples, again]))
    judgement = gate.judge(comparison)
    assert [control.program for control in judgement.controls] == ["p", "q", schema.GEOMEAN]
    assert "distrust" in judgement.warnings[-1]
    stored_sides.store(comparison, tmp_path / "out")
    stored = passlab.load(tmp_path / "out").effects.query("variant == 'control'")
    assert stored[["experiment", "program", "metric"]].to_numpy().tolist() == [
        ["a/default", "p", "wall_s"],
        ["b/default", "q", "wall_s"],
    ]


def test_a_comparison_of_pyperf_files_names_no_other_file(tmp_path):
    files = [pyperf_file(tmp_path / f"{n}.json", {"p": n}) for n in (1, 2)]
    stored_sides.store(stored_sides.of_pyperf_files(*files), tmp_path / "out")
    assert passlab.load(tmp_path / "out").builds[["ir", "slots", "log"]].isna().all(axis=None)


def test_names_stay_text_in_markdown(judged):
    name = "a|`b` <img> @all"
    assert r"| `` a\|`b` <img> @all `` |" in gate_output.as_markdown(judged({name: {}}, {name: {}}))


def test_markdown_fits_in_a_comment(judged):
    names = [f"{'long' * 10}{number}" for number in range(600)]
    worse = {name: {"slots": 9, "runs": 1} for name in names}
    markdown = gate_output.as_markdown(judged({name: {"runs": 1} for name in names}, worse))
    assert len(markdown) < 65536
    assert "more are left out" in markdown


def test_pyperf_files_from_the_command_line(tmp_path, cli):
    base = pyperf_file(tmp_path / "base.json", {"p": 1, "q": 2, "r": 1}, per_run=3, hostname="a")
    head = pyperf_file(tmp_path / "head.json.gz", {"p": 1.1, "q": 1, "r": 1}, hostname="b")
    done = cli("compare", base, head, "--format", "json")
    effects = json.loads(done.stdout)["effects"]
    assert [(e["program"], e["metric"], e["verdict"]) for e in effects] == [
        ("p", "wall_s", "worse"),
        ("q", "wall_s", "better"),
        ("r", "wall_s", "same"),
    ]
    assert effects[0]["low"] < 1.1 < effects[0]["high"]
    assert done.returncode == 1
    assert "hosts differ (a and b)" in done.stderr
    assert cli("compare", base, head, "--threshold", "wall_s=20%").returncode == 0


def test_values_of_one_process_count_once(tmp_path):
    files = [pyperf_file(tmp_path / f"{n}.json", {"p": n}, count=2, per_run=20) for n in (1, 2)]
    assert gate.judge(stored_sides.of_pyperf_files(*files)).effects[0].verdict == "unsure"


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"version": "1.0"}', "[" * 100_000])
def test_what_is_not_a_pyperf_file_is_refused(tmp_path, text):
    (tmp_path / "bad").write_text(text)
    with pytest.raises(PasslabError, match="bad: not a pyperf file"):
        stored_sides.of_pyperf_files(tmp_path / "bad", tmp_path / "bad")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["base", "absent"], "absent does not exist"),
        (["base", "other"], "no program, experiment and variant in common"),
        (["base", "base", "--threshold", "5"], "write, say, 0.02 or 2%"),
        (["base", "base", "--merge-base"], "for git refs only"),
        (["base", "base", "--report", "other"], "other is not empty"),
    ],
)
def test_bad_usage(tmp_path, cli, arguments, words):
    results(tmp_path / "base", {"p": {}})
    results(tmp_path / "other", {"q": {}})
    done = cli("compare", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert words in done.stderr


def test_a_benchmark_in_other_units_has_lost_its_metric(tmp_path):
    base = pyperf_file(tmp_path / "base.json", {"p": 1}, unit="second")
    head = pyperf_file(tmp_path / "head.json", {"p": 1}, unit="byte")
    judgement = gate.judge(stored_sides.of_pyperf_files(base, head))
    assert judgement.effects == []
    assert [(note.program, note.reason) for note in judgement.notes] == [
        ("p", "only BASE has wall_s")
    ]
    assert judgement.failed
