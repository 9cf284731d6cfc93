"""Verification, rounds, the control, counters and resuming, on real processes."""

import itertools
import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pyperf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passlab.measure import counters, oracle, schedule
from passlab.model.runs import Limits, Measurement, RunSpec, Subject
from passlab.model.sampling import Sampling
from passlab.results import pyperf_files
from passlab.support.errors import PasslabError, ToolError
from tests.measure.programs import compiled, measure, shell

SPEC = RunSpec("p")
THREE = Sampling(rounds=3)


def counts(measurement):
    return Counter((row["experiment"], row["variant"]) for row in measurement.samples)


def logging(name, log, then=""):
    return shell(name, f"echo {name} >> '{log}'; {then}")


def test_identical_variants_are_timed_once_and_the_control_always(tmp_path):
    log = tmp_path / "log"
    a, b = logging("a", log), logging("b", log)
    twin = replace(a, name="twin")
    result = measure(SPEC, {"one": [a, twin, b], "two": [a]}, THREE)
    assert Counter(log.read_text().split()) == {"a": 2 * 4, "b": 4}
    assert set(counts(result).values()) == {3}
    assert {("one", "control"), ("two", "control"), ("one", "twin")} <= set(counts(result))
    assert [row["timed_as"] for row in result.builds] == [None, "a", None, None]
    assert Measurement.model_validate_json(result.model_dump_json()) == result


def test_other_run_time_settings_are_timed_apart():
    a = shell("a", "true")
    result = measure(SPEC, {"e": [a, replace(a, name="b", environment={"X": "1"})]}, THREE)
    assert len({row["order"] for row in result.samples}) == 9


def test_each_run_is_pinned_padded_and_clean(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAK", "leaked")
    script = f"echo $(nproc) ${{#PASSLAB_PADDING}} $LEAK $(ls) >> {tmp_path}/log; touch left"
    result = measure(SPEC, {"e": [shell("a", script)]}, Sampling(rounds=5))
    timed = (tmp_path / "log").read_text().splitlines()[2:]
    assert timed == [f"1 {row['environment_bytes']}" for row in result.samples]
    assert len(set(timed)) > 5


def test_each_round_runs_a_fresh_layout(tmp_path):
    def relink(seed, path):
        path.write_text(f"#!/bin/sh\necho {seed} >> {tmp_path}/log\n")
        path.chmod(0o755)

    relink(-1, tmp_path / "exe")
    variant = Subject("a", tmp_path / "exe", relink)
    seeds = [row["layout_seed"] for row in measure(SPEC, {"e": [variant]}, THREE).samples]
    assert list(map(int, (tmp_path / "log").read_text().split())) == [-1, -1, *seeds]
    assert len(set(seeds)) == 6


@given(st.integers(), st.integers(3, 12))
def test_a_round_is_a_seeded_permutation(seed, subjects):
    rounds = [schedule.draws(seed, "p", number, range(subjects)) for number in range(20)]
    orders = {tuple(draw.key for draw in draws) for draws in rounds}
    assert len(orders) > 1
    assert all(sorted(order) == list(range(subjects)) for order in orders)
    assert rounds[7] == schedule.draws(seed, "p", 7, range(subjects))


@pytest.mark.parametrize(
    ("script", "status", "words"),
    [
        ("echo wrong", "wrong-output", r"line 1 is 'wrong\n' and should be 'right\n'"),
        ("echo right; exit 3", "crashed", "status 3"),
        ("kill -SEGV $$", "crashed", "signal 11"),
        ("sleep 100", "timeout", "limit of 1 s"),
        ("exec yes", "output-limit", "1 MiB"),
        ("trap '' XFSZ; yes; sleep 100", "output-limit", "1 MiB"),
    ],
)
def test_a_failing_variant_leaves_the_others(tmp_path, script, status, words):
    (tmp_path / "expected").write_text("right\n")
    limits = Limits(time_s=1, output_bytes=1 << 20)
    spec = RunSpec("p", expected_output=tmp_path / "expected", limits=limits)
    result = measure(spec, {"e": [shell("good", "echo right"), shell("bad", script)]}, THREE)
    [failure] = result.failures
    assert (failure.variant, failure.status) == ("bad", status)
    assert words in failure.message
    assert counts(result) == {("e", "good"): 3, ("e", "control"): 3}


def test_wrong_output_in_a_late_round_discards_the_variant(tmp_path):
    log = tmp_path / "log"
    flaky = logging("flaky", log, f"test $(wc -l < {log}) -lt 4 || echo oops")
    result = measure(SPEC, {"e": [shell("a", "true"), flaky]}, THREE)
    assert [(f.variant, f.status) for f in result.failures] == [("flaky", "wrong-output")]
    assert ("e", "flaky") not in counts(result)


def test_without_an_expected_output_the_baseline_decides():
    variants = [shell(n, f"echo {n[0]}; echo took {n}") for n in ("a1", "a2", "b")]
    result = measure(RunSpec("p", ignore_lines=("^took",)), {"e": variants}, THREE, controls=())
    assert [(f.variant, f.status) for f in result.failures] == [("b", "wrong-output")]
    assert result.samples == []


def test_versions_share_rounds_and_are_not_held_to_each_other():
    old, new = replace(SPEC, version="old"), replace(SPEC, version="new")
    variants = [
        shell(name, f"echo {name} | tee file", spec=spec)
        for name, spec in (("a", old), ("b", new), ("c", new))
    ]
    result = measure(SPEC, {"e": variants}, THREE)
    assert [(f.variant, f.status) for f in result.failures] == [("c", "wrong-output")]
    assert counts(result) == {("e", name): 3 for name in ("a", "b", "control")}


def test_arguments_input_and_files_reach_the_program(tmp_path):
    (tmp_path / "in put").write_text("x")
    files = {"stdin": tmp_path / "in put", "inputs": {"data/f": tmp_path / "in put"}}
    spec = RunSpec("p", args=("sh", "a b"), expected_status=4, **files)
    held = oracle.held_to(spec, shell("a", 'cat - data/f; echo "$1"; exit 4'), tmp_path / "answer")
    assert held.expected_output.read_bytes() == b"xxa b\n"


@pytest.mark.parametrize(
    ("written", "complaint"),
    [
        ('{"spills": 7}', None),
        ("{", "m.json:2: not JSON"),
        ("[1]", "one JSON object"),
        ('{"wall_s": 1}', "is taken"),
        ('{"x": "7"}', "must be a number"),
        ('{"x": NaN}', "must be a number"),
    ],
)
def test_a_program_reports_its_own_metrics(written, complaint):
    variant = shell("a", f"echo '{written}' > m.json")
    result = measure(RunSpec("p", metrics_file="m.json"), {"e": [variant]}, THREE)
    if complaint:
        assert complaint in result.failures[0].message
    else:
        assert [row["spills"] for row in result.samples] == [7] * 6


@pytest.mark.parametrize("run", [1, 2, 5])
def test_a_metric_that_some_runs_leave_out_is_a_failure(tmp_path, run):
    log = tmp_path / "log"
    script = (
        f"""if [ $(wc -l < {log}) = {run} ]; then echo '{{}}'; else echo '{{"x": 1}}'; fi > m"""
    )
    result = measure(RunSpec("p", metrics_file="m"), {"e": [logging("a", log, script)]}, THREE)
    [failure] = result.failures
    assert failure.status == "bad-metrics"
    assert "'x'" in failure.message


@pytest.mark.parametrize(("runs", "failures"), [("-lt 0", 0), ("-lt 4", 1), ("-gt 0", 0)])
def test_the_runtimes_statistics_come_in_all_runs_or_in_none(tmp_path, runs, failures):
    log = tmp_path / "log"
    stats = '"${PASSLAB_GC#stats=}"'
    script = (
        f""": > {stats}; if [ $(wc -l < {log}) {runs} ]; then echo '{{"gc_s": 1}}' > {stats}; fi"""
    )
    result = measure(SPEC, {"e": [logging("a", log, script)]}, THREE)
    assert [failure.status for failure in result.failures] == ["bad-metrics"] * failures


@pytest.mark.parametrize("profile", [None, "total: 5"])
def test_cachegrind_without_a_summary_is_an_error(tmp_path, profile):
    if profile:
        (tmp_path / "1").write_text("summary: 5\n")
        (tmp_path / "2").write_text(profile)
    with pytest.raises(PasslabError, match="no count"):
        counters.of_cachegrind(tmp_path)


def test_cachegrind_counts_instructions(tmp_path, tool):
    tool("valgrind")
    source = "int main(void) { for (volatile int i = 0; i < N; i++); }"
    variants = [
        Subject(f"n{n}", compiled(tmp_path, f"n{n}", source, f"-DN={n}")) for n in (0, 10**5)
    ]
    result = measure(SPEC, {"e": variants}, Sampling(rounds=1, instructions="cachegrind"))
    counted = {row["variant"]: row["instructions"] for row in result.samples}
    assert 4e5 < counted["n100000"] - counted["n0"] < 8e5
    assert counted["control"] == counted["n0"]


def interrupted_at(tmp_path, link_number):
    """A variant whose relinking meets a full disk, once."""
    links = itertools.count(1)

    def relink(seed, path):
        if next(links) == link_number:
            raise ToolError("No space left on device", transient=True)
        path.symlink_to(tmp_path / "exe")

    (tmp_path / "exe").write_text("#!/bin/sh\n")
    (tmp_path / "exe").chmod(0o755)
    return Subject("a", tmp_path / "exe", relink)


@pytest.mark.parametrize("rebuilt", [False, True])
def test_a_rerun_keeps_completed_rounds_of_the_same_build_only(tmp_path, rebuilt):
    variant = interrupted_at(tmp_path, 6)
    journal = tmp_path / "journal"
    with pytest.raises(ToolError):
        measure(SPEC, {"e": [variant]}, THREE, journal)
    rounds = [json.loads(line)[1] for line in journal.read_text().splitlines()[1:]]
    kept = {row["wall_s"] for completed in rounds for row in completed["alone"].values()}
    assert len(kept) == 4
    journal.write_text(journal.read_text() + '{"torn')
    if rebuilt:
        (tmp_path / "exe").write_text("#!/bin/sh\n# another build\n")
    times = [row["wall_s"] for row in measure(SPEC, {"e": [variant]}, THREE, journal).samples]
    assert len(times) == 6
    assert kept & set(times) == (set() if rebuilt else kept)


def test_a_core_that_is_not_ours_is_refused():
    with pytest.raises(PasslabError, match="cpu 9999"):
        measure(SPEC, {"e": [shell("a", "true")]}, Sampling(cpu=9999))


def test_pyperf_reads_our_files(tmp_path):
    variants = [shell("llvm=/a b", "true"), shell("slow", "sleep 0.01")]
    result = measure(SPEC, {"e": variants}, THREE)
    pyperf_files.write(tmp_path, result.samples, {result.host["hostname"]: result.host})
    files = [tmp_path / pyperf_files.file_name("e", variant.name) for variant in variants]
    times = tuple(row["wall_s"] for row in result.samples if row["variant"] == "slow")
    assert pyperf.Benchmark.load(str(files[1])).get_values() == times
    subprocess.run([sys.executable, "-m", "pyperf", "compare_to", *files], check=True)
