"""The launcher's figures, its caps, and that nothing outlives it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from passlab.measure import host, launcher
from passlab.model.runs import Limits, RunSpec
from passlab.model.sampling import Sampling
from tests.measure.programs import compiled, measure, shell

TOUCH = """#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
    long size = atol(argv[1]) << 20;
    volatile char *memory = malloc(size);
    for (long i = 0; i < size; i += 4096) memory[i] = 1;
    if (argc > 2) pause();
}"""

# One child in the background, one that leaves the session, and the program itself.
FAMILY = "sleep 300 & a=$!; setsid sleep 300 & echo $a $! $$ > tmp; mv tmp pids; "


def launch(folder, *argv, limits=None, **options):
    files = {"stdout": folder / "out", "stderr": folder / "err", "limits": limits or Limits()}
    path = {"PATH": os.environ["PATH"]}
    return launcher.alone(launcher.Launch(list(map(str, argv)), folder, path, **files, **options))


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def survivors(folder):
    pids = (folder / "pids").read_text().split()
    assert len(pids) == 3
    return [pid for pid in pids if Path("/proc", pid).exists()]


def test_peak_memory_is_the_programs_own(tmp_path):
    ballast = b"x" * (100 << 20)
    touch = compiled(tmp_path, "touch", TOUCH)
    assert launch(tmp_path, touch, 1).max_rss_bytes < 8 << 20 < len(ballast)
    assert 30 << 20 < launch(tmp_path, touch, 30).max_rss_bytes < 38 << 20


@pytest.mark.parametrize("script", ["exec ./touch 50 stay", "./touch 50 stay; true", "./touch 50"])
def test_memory_is_capped_in_children_too(tmp_path, script):
    compiled(tmp_path, "touch", TOUCH)
    outcome = launch(tmp_path, "sh", "-c", script, limits=Limits(memory_bytes=20 << 20))
    assert outcome.stopped == "memory-limit"


@pytest.mark.parametrize(("ending", "stopped"), [("true", "left-child"), ("wait", "timeout")])
def test_no_child_outlives_a_run(tmp_path, ending, stopped):
    outcome = launch(tmp_path, "sh", "-c", FAMILY + ending, limits=Limits(time_s=2))
    assert outcome.stopped == stopped
    assert survivors(tmp_path) == []


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_no_child_outlives_the_callers_process_group(tmp_path, number):
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from pathlib import Path; from tests.measure.test_launcher import *\n"
        f"launch(Path({str(tmp_path)!r}), 'sh', '-c', FAMILY + 'wait')"
    )
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", code], cwd=root, process_group=0) as caller:
        assert eventually((tmp_path / "pids").exists)
        assert len(survivors(tmp_path)) == 3
        os.killpg(caller.pid, number)
    assert eventually(lambda: not survivors(tmp_path))


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("sleep 300 &", "sleep 300"),
        ("(setsid sleep 301 &) &", "sleep 301"),
        ("sh -c 'while :; do :; done' &", "sh -c while :; do :; done"),
    ],
)
def test_a_child_left_running_is_named(tmp_path, script, command):
    outcome = launch(tmp_path, "sh", "-c", script)
    assert (outcome.stopped, outcome.left_running) == ("left-child", command)


@pytest.mark.parametrize(
    "script",
    [
        "yes | head -1",
        "sleep 300 & kill $!",
        "true & exec sleep 0.05",
        "mkfifo pipe; cat pipe & echo x > pipe",
    ],
)
def test_zombies_and_children_that_are_ending_are_no_failure(tmp_path, script):
    assert launch(tmp_path, "sh", "-c", script).stopped == ""


def test_a_child_that_ends_in_time_is_timed(tmp_path):
    outcome = launch(tmp_path, "sh", "-c", "sleep 0.2 &", limits=Limits(linger_s=60))
    assert (outcome.stopped, outcome.wall_s >= 0.2) == ("", True)


def test_a_missing_program_says_so(tmp_path):
    assert launch(tmp_path, "./absent").status == 127
    assert "./absent: No such file" in (tmp_path / "err").read_text()


def test_the_counters_follow_the_program(tmp_path, monkeypatch):
    """Few CI machines have hardware counters, so the same code counts software events here.

    Those with the numbers of instructions and branch misses are CPU time and minor page faults.
    """
    flags = ["-Wall", "-Wextra", "-Werror", "-DEVENT_TYPE=PERF_TYPE_SOFTWARE", "-o", "counting"]
    subprocess.run(["cc", *flags, *launcher.SOURCES.glob("*.c")], cwd=tmp_path, check=True)
    monkeypatch.setattr(launcher, "executable", lambda: tmp_path / "counting")
    source = """#include <stdlib.h>
        #include <sys/mman.h>
        #include <sys/syscall.h>
        #include <errno.h>
        #include <unistd.h>
        int main(int argc, char **argv) {
            for (int i = atoi(argv[1]); i; i--)
                *(char *)mmap(0, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
            return syscall(SYS_perf_event_open, 0, 0, -1, -1, 0) < 0 && errno != EFAULT;
        }"""
    faults = compiled(tmp_path, "faults", source)
    few, many = (launch(tmp_path, faults, n, count=True) for n in (0, 1000))
    assert launch(tmp_path, faults, 0).counts == {}
    columns = {"instructions", "hw_cycles", "hw_branch_misses", "hw_cache_misses"}
    if few.status:  # the kernel forbids all counting
        assert (few.counts, few.refusals.keys()) == ({}, columns)
        return
    assert (many.counts.keys(), many.refusals) == (columns, {})
    more = many.counts["hw_branch_misses"] - few.counts["hw_branch_misses"]
    assert more == pytest.approx(1000, abs=30)
    [sample, _] = measure(RunSpec("p"), {"e": [shell("a", "true")]}, Sampling(rounds=1)).samples
    assert sample.keys() > columns
    assert host.facts()["hardware_counters"] == "all"
    # No software event has a unit's id in its upper half, so the kernel must refuse it.
    monkeypatch.setattr(launcher, "counter_unit", lambda cores: 4)
    assert launch(tmp_path, faults, 0, count=True).counts == {}
    assert host.facts()["hardware_counters"] == (
        "missing (instructions run, cycles, branch misses, cache misses): "
        "this processor or virtual machine does not offer the counter"
    )
