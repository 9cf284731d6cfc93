"""The sampler finds where time goes, and leaves the program's behaviour as it was."""

import os
import statistics
import subprocess
from collections import Counter

import pytest

from passlab.measure import profiles
from passlab.measure.runner import RunFailed, Runner
from passlab.model.runs import RunSpec, Subject
from passlab.model.sampling import Sampling

SOURCE = r"""
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#define SPIN(name, steps) __attribute__((noinline)) void *name(void *unused) { \
    for (unsigned long i = 0, x = 3; i < steps; i++) __asm__ volatile("" : "+r"(x) : "r"(x *= x)); \
    return unused; }
SPIN(one, 10000000)
SPIN(three, 30000000)
static volatile int caught;
static void catch(int number) { caught = number; }
int main(int count, char **words) {
    pthread_t thread;
    struct epoll_event event;
    switch (words[1][0]) {
    case 'p': one(0); three(0); break;
    case 't': pthread_create(&thread, 0, three, 0); one(0); pthread_join(thread, 0); break;
    case 'c': if (!fork()) { three(0); _exit(0); } one(0); wait(0); break;
    case 's': for (int i = 0; i < 200000; i++) getppid(); break;
    case 'f': {
        volatile char *pages = mmap(0, 64 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise((void *)pages, 64 << 20, MADV_NOHUGEPAGE);
        for (int i = 0; i < 64 << 20; i += 4096) pages[i] = 1;
        break;
    }
    case 'w':
        signal(SIGUSR1, catch);
        raise(SIGUSR1);
        return epoll_wait(epoll_create1(0), &event, 1, 30) || caught != SIGUSR1 ? 1 : 7;
    case 'a': abort();
    }
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    file = tmp_path_factory.mktemp("sampled") / "program"
    subprocess.run(
        ["cc", "-O1", "-pthread", "-xc", "-", "-o", file], input=SOURCE.encode(), check=True
    )
    return file


def sampled(program, folder, mode, **spec):
    subject = Subject("s", program, counters="none", spec=RunSpec("p", (mode,), **spec))
    profile = profiles.Profile(Runner(subject, folder / "0"), Sampling(), 0.3)
    while not profile.is_done:
        profile.add_run()
    return profile


def shares(program, folder, mode, **spec):
    found = Counter()
    for run in sampled(program, folder, mode, **spec).runs:
        for place, nanoseconds in run.items():
            found[place.function] += nanoseconds
    return {name: nanoseconds / found.total() for name, nanoseconds in found.items()}


@pytest.mark.parametrize("mode", ["plain", "thread", "child"])
def test_shares_follow_the_work(program, tmp_path, mode):
    found = shares(program, tmp_path, mode)
    assert (found["one"], found["three"]) == pytest.approx((0.25, 0.75), abs=0.12)


@pytest.mark.parametrize(("mode", "name"), [("s", "(system calls)"), ("f", "(page faults)")])
def test_the_kernels_time_is_told_apart(program, tmp_path, mode, name):
    found = shares(program, tmp_path, mode)
    assert found[name] > max(0.15, 2 * found.get("main", 0))


def test_signals_waits_and_the_status_pass_through(program, tmp_path):
    assert shares(program, tmp_path, "waits", expected_status=7)


@pytest.fixture
def crowded_core():
    every = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(every)})
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as crowd:
        yield
        crowd.kill()
    os.sched_setaffinity(0, every)


@pytest.mark.parametrize("mode", ["plain", "thread", "child", "waits"])
def test_waiting_for_a_core_or_a_busy_child_is_no_sleep(program, tmp_path, crowded_core, mode):
    sleeps = mode == "waits"
    asleep_s = sampled(program, tmp_path, mode, expected_status=7 * sleeps).asleep_s
    assert statistics.median(asleep_s) > 0.015 if sleeps else statistics.median(asleep_s) == 0


def test_a_crash_is_still_a_crash(program, tmp_path):
    with pytest.raises(RunFailed, match="signal 6"):
        shares(program, tmp_path, "abort")


def test_the_sampler_builds_without_warnings(tmp_path):
    flags = ["-O2", "-Wall", "-Wextra", "-Werror", f"-I{profiles.HEADER.parent}"]
    subprocess.run(["cc", *flags, *profiles.SOURCES.glob("*.c"), "-o", tmp_path / "a"], check=True)
