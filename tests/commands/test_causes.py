"""A failing gate names the function that was slowed, in every language, and its page shows why."""

import json
import os

import pytest

import passlab
from passlab.analysis import gate
from passlab.report import gate_output
from tests.commands.repositories import commit
from tests.perf import several_functions as program

SLOWED = {"ml": "walk", "c": "mix", "cpp": "divide"}
CONFIG = "experiments: {e: {corpus: mine}}\nsampling: {rounds: 10, turns: false, profile_s: 0.1}"


@pytest.fixture(scope="module")
def compared(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("causes")
    for factor in (1, 12):
        files = [program.files(s, 1500, **{name: factor}) for s, name in SLOWED.items()]
        commit(folder, {"config.yaml": CONFIG} | files[0] | files[1] | files[2])
    done = cli("compare", "HEAD~", "HEAD", "--format", "json", "--report", "out", cwd=folder)
    assert done.returncode == 1, done.stderr
    return folder / "out", json.loads(done.stdout)


@pytest.mark.parametrize("name", SLOWED)
def test_json_and_markdown_name_the_inlined_function(compared, name):
    folder, document = compared
    effects = {e["metric"]: e for e in document["effects"] if e["program"] == name}
    time, cpu = effects["wall_s"], effects["cpu_s"]
    first, whole = time["causes"][0], cpu["baseline_value"] * (cpu["ratio"] - 1)
    assert (program.plain(first["function"]), len(time["causes"]) <= 3) == (SLOWED[name], True)
    assert 0 < first["low"] < first["change"] == pytest.approx(whole, rel=0.5)
    markdown = gate_output.as_markdown(gate.judge(passlab.load(folder)))
    assert f"- `{name}` in `e/default`, wall_s: `{first['function']}` +" in markdown


def test_the_profile_adds_up_to_the_timed_runs(compared):
    results, keys = passlab.load(compared[0]), ["program", "variant"]
    timed = results.samples.query("variant != 'control'").groupby(keys)["cpu_s"].median()
    assert results.profile.groupby(keys)["self_s"].sum().to_dict() == pytest.approx(timed.to_dict())
    assert {"program", "collector", "kernel"} <= set(results.profile.query("program == 'ml'").part)
    assert results.builds["why_unprofiled"].isna().all()


@pytest.mark.parametrize("name", SLOWED)
def test_the_ranking_leads_to_the_functions_own_code(compared, name, tab, follow):
    tab.goto((compared[0] / "report/index.html").as_uri())
    with tab.expect_navigation():
        tab.locator("figure a", has=tab.locator(f"text:text-is('{name}')")).first.click()
    first = tab.locator("[data-name=gained-head] tbody tr").first
    assert "worse" in first.inner_text()
    follow(SLOWED[name], first)
    for title in ("Optimised IR", "Assembly"):
        section = tab.locator("section", has=tab.get_by_role("heading", name=title))
        assert section.locator(".diff .added").count()
        assert (" udiv " in section.text_content()) == (name == "cpp" and title != "Assembly")
    assert "only its own lines" in tab.locator("main").inner_text()


# Only while it is sampled does it need a lock to itself. It notes each time that it cannot get it.
JEALOUS = r"""
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>
int main(void) {
    char line[200];
    int tracer = 0, lock = open(LOCK, O_WRONLY | O_APPEND);
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "TracerPid: %d", &tracer);
    if (tracer && flock(lock, LOCK_EX | LOCK_NB)) return write(lock, "!", 1);
    if (tracer) usleep(300000);
    for (volatile int i = 0; i < 10000000; i++) continue;
}
"""


@pytest.mark.parametrize("turns", [True, False])
def test_only_variants_that_took_turns_are_sampled_together(tmp_path, cli, turns):
    folder, clashes = tmp_path / "project", tmp_path / "clashes"
    clashes.touch()
    config = {
        "experiments": {"e": {"corpus": "mine", "vary": {"opt": ["O2", "O0"]}}},
        "sampling": {"rounds": 8, "turns": turns, "profile_s": 0.01},
    }
    files = {
        "config.yaml": json.dumps(config),
        "bench/mine/jealous/main.c": JEALOUS.replace("LOCK,", f'"{clashes}",'),
        "bench/mine/jealous/bench.yaml": "sizes: {small: {args: []}}",
    }
    commit(folder, files)
    done = cli("run", cwd=folder)
    assert done.returncode == 0, done.stderr
    results = passlab.load(folder / "results")
    assert bool(clashes.read_text()) == (turns and len(os.sched_getaffinity(0)) > 1)
    assert set(results.profile["variant"]) == {"opt=O2", "opt=O0"}


def test_the_variants_are_sampled_alternately(tmp_path, cli):
    folder, order = tmp_path / "project", tmp_path / "order"
    config = {
        "experiments": {"e": {"corpus": "mine", "vary": {"env": ["SIDE=a", "SIDE=b"]}}},
        "sampling": {"rounds": 3, "turns": False, "profile_s": 0.01},
    }
    script = f"grep -q '^TracerPid:.0$' /proc/$$/status || printf $SIDE >> '{order}'"
    files = {"bench/mine/p/note": script, "bench/mine/p/bench.yaml": "run: sh note"}
    commit(folder, {"config.yaml": json.dumps(config)} | files)
    done = cli("run", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert order.read_text() in ("abbaab", "baabba")
