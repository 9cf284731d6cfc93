"""`passlab bisect` and `passlab run --commits`, on real repositories with planted causes."""

import json
import os
import signal
import subprocess
import sys

import pytest

from passlab.results import history
from tests.commands.repositories import commit, git, write
from tests.commands.test_compare_refs import snapshot

CONFIG = "experiments: {e: {corpus: own}}\nsampling: {rounds: 8, turns: false}\n"
BENCH = "build: sh -n program\nrun: sh program\nmetrics: m.json\n"


def program(spills, prints="ok", sleep=0):
    return f"""echo '{{"spills": {spills}}}' > m.json; echo {prints}; sleep {sleep}\n"""


def repository(folder, programs):
    """Gives its commits. A program of None does not build."""
    hashes = []
    for number, text in enumerate(programs):
        files = {"config.yaml": CONFIG, "bench/own/p/bench.yaml": BENCH, "number": str(number)}
        files |= {"bench/own/p/expected.txt": "ok\n", "bench/own/p/program": text or "if"}
        commit(folder, files)
        hashes.append(git(folder, "rev-parse", "HEAD").strip())
    return hashes


def bisect(cli, folder, hashes, *options):
    done = cli("bisect", hashes[0], hashes[-1], "--format", "json", *options, cwd=folder)
    assert done.returncode < 2, done.stderr
    return json.loads(done.stdout), done.returncode


def test_it_skips_what_does_not_build_resumes_and_leaves_the_tree_alone(tmp_path, cli):
    hashes = repository(tmp_path, [program(10), None, None, None, program(10), program(20)])
    write(tmp_path, {"bench/own/p/program": "uncommitted"})
    before, words = snapshot(tmp_path), ["bisect", hashes[0], hashes[-1], "--metric", "Spills"]
    argv = [sys.executable, "-m", "passlab", *words, "--format", "json"]
    with subprocess.Popen(
        argv, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as first:
        next(line for line in first.stderr if line.startswith("bisect: "))
        os.killpg(first.pid, signal.SIGKILL)
    done = cli(*words, "--format", "json", cwd=tmp_path)
    assert done.stderr.startswith(f"bisect: {hashes[-1][:10]}: spills of p")  # with no job first
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["status"], answer["commit"]) == (0, "found", hashes[5])
    assert (answer["own"]["baseline_value"], answer["own"]["value"]) == (10, 20)
    assert answer["steps"][0]["side"] == "skipped"
    assert snapshot(tmp_path) == before


def test_a_change_in_two_steps_blames_neither(tmp_path, cli):
    hashes = repository(tmp_path, map(program, [10, 15, 20]))
    answer, status = bisect(cli, tmp_path, hashes, "--metric", "spills")
    assert (status, answer["status"], answer["commit"]) == (1, "spread", None)


def test_a_culprit_whose_parent_does_not_build_is_not_blamed(tmp_path, cli):
    hashes = repository(tmp_path, [program(1), None, program(1, prints="oops")])
    answer, status = bisect(cli, tmp_path, hashes)
    assert (status, answer["metric"], answer["commit"]) == (1, "output", None)
    assert answer["candidates"] == hashes[1:]


def test_a_range_without_a_regression_has_no_culprit(tmp_path, cli):
    hashes = repository(tmp_path, map(program, [10, 20, 9]))
    answer, status = bisect(cli, tmp_path, hashes, "--metric", "spills")
    assert (status, answer["status"], answer["commit"]) == (0, "none", None)


def test_run_time_is_followed_into_a_merged_branch(tmp_path, cli):
    (good,) = repository(tmp_path, [program(1, sleep=0.01)])
    git(tmp_path, "switch", "--create", "topic")
    commit(tmp_path, {"bench/own/p/program": program(1, sleep=0.1)})
    culprit = git(tmp_path, "rev-parse", "HEAD").strip()
    git(tmp_path, "switch", "main")
    git(tmp_path, "merge", "--no-ff", "topic", "--message=merge")
    done = cli("bisect", good, "main", cwd=tmp_path)
    assert f"The first bad commit is {culprit[:10]} (change)." in done.stdout, done.stderr
    assert "Functions that explain most: (waiting) +" in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("bisect main main~", "GOOD must lead to BAD"),
        ("bisect main~ .", "uncommitted work"),
        ("bisect main~ main --threshold fast", "not a fraction"),
        ("bisect opt=O2 opt=O1", "add --passes"),
        ("bisect main~ main --metric text_size", "text_bytes"),
        ("bisect --passes default other", "'other' is not a variant"),
        ("run --commits main", "takes a range"),
        ("run --commits main..main~", "the older end comes first"),
        ("run --anchor main", "needs --commits"),
    ],
)
def test_mistakes_are_named(tmp_path, cli, words, message):
    repository(tmp_path, [program(1)] * 2)
    done = cli(*words.split(), cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr


def test_ranges_share_their_anchor_and_steps_lead_to_commits(tmp_path, cli, tab, follow):
    fast, slow = program(1, sleep=0.02), program(2, sleep=0.1)
    hashes = repository(tmp_path, [fast, fast + "true", None, slow, slow + "true"])
    assert cli("run", "--commits", f"{hashes[0]}..{hashes[1]}", cwd=tmp_path).returncode == 0
    done = cli("run", "--commits", f"{hashes[1]}..main", cwd=tmp_path)
    assert done.returncode == 1
    assert f"FAILED {hashes[2][:12]}: p: build-failed" in done.stderr
    recorded = [one for one in history.read(tmp_path / "history") if one.summaries]
    assert [one.name for one in recorded] == [hashes[n][:12] for n in (0, 1, 3, 4)]
    assert {summary.anchor for one in recorded for summary in one.summaries} == {hashes[0][:12]}

    tab.goto((tmp_path / done.stdout.split("Report: ")[1].strip()).as_uri())
    follow("e over time")
    for metric in ("run time", "spills"):
        step = tab.locator(
            "[data-name=steps] tbody tr", has_text=metric, has=tab.get_by_text(hashes[3][:12])
        ).last
        assert step.locator("a").all_inner_texts() == [hashes[3][:12], hashes[1][:12]]
    step.locator("a").first.click()
    assert tab.locator(":target").inner_text().startswith(hashes[3][:12])
    assert (
        tab.locator(f"figure[data-name=anchored-wall_s] a[href='#commit-{hashes[3][:12]}']").count()
        == 2
    )


LOOPS = """
#include <stdio.h>
int cells[4096];
__attribute__((noinline)) int plain(int x) { return x + 1; }
__attribute__((noinline)) void fill(int n) { for (int i = 0; i < n; i++) cells[i] += i; }
__attribute__((noinline)) int grows(int x) { return x + 1 > x; }
int main(int count, char **words) {
    volatile int most = 2147483647;
    fill(plain(count));
    printf("%d\\n", grows(most));
}
"""


def passes(cli, folder, variants, *options):
    config = f"experiments: {{e: {{corpus: own, variants: {variants}}}}}\nsampling: {{rounds: 2}}"
    write(folder, {"config.yaml": config, "bench/own/p/main.c": LOOPS})
    return bisect(cli, folder, "ab", "--passes", *options)[0]


@pytest.mark.parametrize("shared", ["", "llvm: 15,", "lto: none,"])
def test_the_pass_and_function_behind_a_size_are_found(tmp_path, cli, shared):
    variants = f"{{a: {{{shared}}}, b: {{{shared} without: loop-vectorize}}}}"
    answer = passes(cli, tmp_path, variants, "--metric", "text_bytes")
    assert (answer["function"], list(answer["runs"])) == ("fill", ["a"])
    assert answer["pass"].lower().replace("-", "").startswith("loopvectorize")


def test_a_first_difference_that_is_little_of_the_whole_says_so(tmp_path, cli):
    variants = "{a: {opt: O0}, b: {opt: O2}}"
    first = passes(cli, tmp_path, variants, "--metric", "text_bytes")
    own, whole = (first[key]["ratio"] - 1 for key in ("own", "whole"))
    assert own / whole < 0.5
    assert "not most of the change" in first["message"]


def test_the_pass_behind_a_wrong_output_is_found(tmp_path, cli):
    write(tmp_path, {"bench/own/p/expected.txt": "0\n"})
    pipelines = ("function(sroa,simplifycfg)", "function(sroa,instsimplify,simplifycfg)")
    variants = json.dumps({n: {"llvm": 22, "opt": p} for n, p in zip("ab", pipelines, strict=True)})
    answer = passes(cli, tmp_path, variants)
    assert (answer["metric"], answer["pass"], answer["function"]) == (
        "output",
        "instsimplify",
        "grows",
    )


def test_a_difference_outside_the_optimiser_blames_no_pass(tmp_path, cli):
    answer = passes(
        cli, tmp_path, "{a: {}, b: {flags: -fstack-protector-all}}", "--metric", "text_bytes"
    )
    assert (answer["pass"], answer["status"]) == (None, "unresolved")
