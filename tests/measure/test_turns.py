"""Real programs in turns on one core, and those that must not take them."""

import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from passlab.experiment.workloads import _without_shell
from passlab.measure import launcher, pages
from passlab.measure.sequence import TURN_S, Course
from passlab.model.runs import Limits, RunSpec, Standing, Subject
from passlab.model.sampling import Sampling
from tests.measure.programs import compiled, measure, shell
from tests.measure.test_launcher import eventually
from tests.perf import planted

EIGHT = Sampling(rounds=8)
CORE = (max(os.sched_getaffinity(0)),)
PROGRAM = """#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
void *work(void *ms) {
    for (clock_t end = clock() + (long)ms * 1000; clock() < end;) continue;
    return 0;
}
int main(int argc, char **argv) { %s; }"""


def program(folder, name, body):
    return Subject(name, compiled(folder, name, PROGRAM % body, "-pthread"))


def take_turns(folder, *commands, seconds=(TURN_S, TURN_S), limits=None):
    both = []
    for name, argv, length in zip("ab", commands, seconds, strict=True):
        (own := folder / name).mkdir()
        files = {"stdout": own / "out", "limits": limits or Limits()}
        launch = launcher.Launch(list(map(str, argv)), own, os.environ, cores=CORE, **files)
        both.append(launcher.Turns(launch, length, own))
    return launcher.in_turns(*both, folder / "stage")


def test_they_alternate_in_proportion_and_each_is_at_the_stage(tmp_path):
    marks = f"""int log = open("{tmp_path}/log", O_WRONLY | O_APPEND | O_CREAT, 0600);
        for (int i = atoi(argv[2]); i; i--) {{
            work((void *)1);
            if (write(log, argv[1], 1) < 0) return 1;
            puts(getcwd(0, 0));
        }}"""
    exe = program(tmp_path, "marks", marks).executable
    short, long = take_turns(tmp_path, [exe, "a", 100], [exe, "b", 300], seconds=(0.002, 0.006))
    log = (tmp_path / "log").read_text()
    assert log.count("ab") >= 10
    assert "a" in log[-120:] and "b" in log[-120:]
    for name in "ab":
        assert set((tmp_path / name / "out").read_text().split()) == {f"{tmp_path}/stage"}
    assert short.cpu_s <= short.wall_s < long.wall_s
    assert (short.status, short.company, long.status, long.company) == (0, False, 0, False)


def test_only_in_turns_does_a_program_give_way_to_its_launcher(tmp_path):
    policy = [sys.executable, "-c", "import os, sys; sys.exit(os.sched_getscheduler(0))"]
    assert {one.status for one in take_turns(tmp_path, policy, policy)} == {os.SCHED_BATCH}
    assert launcher.alone(launcher.Launch(policy, tmp_path, os.environ)).status == os.SCHED_OTHER


def test_caps_hold_in_turns_and_the_partner_finishes(tmp_path):
    endless = ["sh", "-c", "sleep 300 & echo $!; while :; do /bin/true; done"]
    stopped, fine = take_turns(tmp_path, endless, ["echo", "done"], limits=Limits(time_s=0.3))
    assert (stopped.stopped, fine.stopped, fine.status) == ("timeout", "", 0)
    assert not Path("/proc", (tmp_path / "a/out").read_text().strip()).exists()


def test_no_stopped_program_outlives_the_caller(tmp_path):
    code = (
        "from pathlib import Path; from tests.measure.test_turns import take_turns\n"
        "busy = ['sh', '-c', 'echo $$ >> ../pids; while :; do :; done']\n"
        f"take_turns(Path({str(tmp_path)!r}), busy, busy)"
    )
    pids = tmp_path / "pids"
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[2]) as caller:
        assert eventually(lambda: pids.exists() and len(pids.read_text().split()) == 2)
        caller.kill()
    assert eventually(lambda: not any(Path("/proc", p).exists() for p in pids.read_text().split()))


@pytest.mark.parametrize("ratio", [1.02, 0.5, 3, 50])
def test_turns_are_as_unequal_as_the_programs(ratio):
    course = Course(Sampling(), lambda *_: Standing(), [("a", "b")], {})
    alone = {"a": {"wall_s": 1}, "b": {"wall_s": ratio}}
    course.add({"alone": alone, "turns": [], "unfit": {}, "seconds": 1})
    lengths = course.turn_lengths(("a", "b"))
    assert lengths["b"] / lengths["a"] == pytest.approx(1 if ratio == 1.02 else ratio)
    assert TURN_S / 2 <= min(lengths.values()) <= TURN_S


def why_alone(result):
    assert not result.failures
    return result.builds[1]["why_alone"]


def test_a_plain_program_takes_turns_at_the_path_that_it_has_alone(tmp_path):
    a, b = (
        program(tmp_path, n, f"work((void *){ms}); puts(getcwd(0, 0))") for n, ms in ("a5", "b6")
    )
    result = measure(RunSpec("p"), {"e": [a, b]}, EIGHT)
    assert why_alone(result) is None
    assert [row["round"] for row in result.turns if row["variant"] == "b"] == list(range(8))
    assert len(result.samples) == 3 * 8
    for row in result.turns:
        is_alike = row["environment_bytes"] == row["baseline_environment_bytes"]
        assert is_alike == (row["variant"] == "control")
        assert row["cpu_s"] > 0.005 and row["baseline"] == "a"


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("usleep(500)", "it sleeps or waits"),
        ("if (!fork()) _exit(0); wait(0)", "it has threads or children"),
        ("pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0)", "it has threads or"),
        (
            "if (flock(open(LOCK, O_CREAT, 0600), LOCK_EX | LOCK_NB)) return 3",
            "it fails only in turns: exited with status 3",
        ),
    ],
)
def test_a_program_that_cannot_take_turns_runs_alone(tmp_path, body, why):
    body = body.replace("(LOCK", f'("{tmp_path}/lock"')
    a, b = (program(tmp_path, name, f"{body}; work((void *){ms})") for name, ms in ("a8", "b9"))
    result = measure(RunSpec("p"), {"e": [a, b]}, EIGHT)
    assert why_alone(result).startswith(why)
    assert result.turns == []


def test_each_begins_half_of_the_rounds_and_each_round_has_other_pages(tmp_path, monkeypatch):
    events, in_turns = [], launcher.in_turns

    def noted(first, second, stage):
        events.append((first.folder, second.folder))
        return in_turns(first, second, stage)

    monkeypatch.setattr(launcher, "in_turns", noted)
    monkeypatch.setattr(pages, "shuffle", lambda cores: events.append("shuffle"))
    variants = [program(tmp_path, name, f"work((void *){ms})") for name, ms in (("a", 4), ("b", 5))]
    measure(RunSpec("p"), {"e": variants}, EIGHT)
    counts = Counter(events)
    assert counts.pop("shuffle") == 8
    assert list(counts.values()) == [4] * 4  # the variant and the control, each in both orders


def test_only_builds_of_one_shape_share_a_layout(tmp_path):
    sources = {"a": "return n == 1", "b": "return n == 2", "c": "return n * n * n == 2"}
    variants = [
        replace(
            planted.of_c(tmp_path, f"volatile int n = 5; int main() {{ {body}; }}", V=name),
            name=name,
        )
        for name, body in sources.items()
    ]
    turns = measure(RunSpec("p"), {"e": variants}, EIGHT).turns
    shared = {(row["variant"], row["layout_seed"] == row["baseline_layout_seed"]) for row in turns}
    assert shared == {("b", True), ("c", False), ("control", True)}
    assert len({row["layout_seed"] for row in turns}) == len(turns)


def test_a_failure_that_turns_did_not_cause_is_a_failure(tmp_path):
    once = f"""int log = open("{tmp_path}/log", O_WRONLY | O_APPEND | O_CREAT, 0600);
        return write(log, "x", 1) < 0 || lseek(log, 0, SEEK_END) == 12"""
    result = measure(
        RunSpec("p"), {"e": [program(tmp_path, "a", ""), program(tmp_path, "b", once)]}, EIGHT
    )
    [failure] = result.failures
    assert (failure.variant, failure.status, "in turns" in failure.log) == ("b", "crashed", True)
    assert {row["variant"] for row in result.turns + result.samples} == {"a", "control"}


@pytest.mark.parametrize(
    ("sampling", "why"),
    [
        (Sampling(rounds=8, turns=False), "turns are off"),
        (Sampling(rounds=7), "turns need 8 rounds"),
    ],
)
def test_settings_turn_them_off(sampling, why):
    result = measure(RunSpec("p"), {"e": [shell("a", "true"), shell("b", "true")]}, sampling)
    assert (why_alone(result), result.turns) == (why, [])


@pytest.mark.parametrize(
    ("line", "is_alone"),
    [
        ("./pid", True),
        ('A="x y" B=2 ./pid "a; b" \'(c)\' < /dev/null 2>&1 "$@"\n', True),
        ("./pid; echo more", False),
        ("./pid | cat", False),
        ("./pid $(echo a)", False),
        ("./pid\necho more", False),
        ("! ./pid", False),
        ("echo 'a\\tb'", False),
        ("A=1", False),
    ],
)
def test_one_simple_command_takes_the_shells_place(tmp_path, line, is_alone):
    (tmp_path / "pid").write_text('#!/bin/sh\necho "$A$B" "$@"\necho $PPID > parent\n')
    (tmp_path / "pid").chmod(0o755)
    before, after = (
        subprocess.run(["sh", "-ec", text, "sh", "z"], cwd=tmp_path, capture_output=True)
        for text in (line, _without_shell(line))
    )
    assert (before.stdout, before.returncode) == (after.stdout, after.returncode)
    assert (_without_shell(line) != line) == is_alone
    if is_alone:
        assert int((tmp_path / "parent").read_text()) == os.getpid()


def test_a_command_that_is_meant_to_abort_has_the_shells_status():
    result = measure(RunSpec("p", expected_status=134), {"e": [shell("a", "kill -ABRT $$")]}, EIGHT)
    assert not result.failures
