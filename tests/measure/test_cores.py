"""Which cores a program gets: on real processes, and on stand-ins for hybrid processors."""

import os

import pytest

from passlab.measure import cores
from passlab.model.runs import RunSpec
from passlab.model.sampling import Sampling
from tests.measure.programs import compiled, measure, shell
from tests.workflow.projects import write

WORK = """#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
void *work(void *unused) {
    for (struct timespec t = {0}; t.tv_nsec < 80e6;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return 0;
}
int main(int argc, char **argv) {
    cpu_set_t allowed;
    pthread_t thread;
    sched_getaffinity(0, sizeof allowed, &allowed);
    int pool = *argv[1] == 'p' && CPU_COUNT(&allowed) > 1;
    if (pool) pthread_create(&thread, 0, work, 0);
    if (*argv[1] == 'f') fork();
    work(0);
    if (pool) pthread_join(thread, 0);
    wait(0);
}"""
INTEL = {
    "cpu_core/cpus": "0-2,4\n",
    "cpu_core/type": "4\n",
    "cpu_atom/cpus": "3,5-7\n",
    "cpu_atom/type": "10\n",
}
CAPACITIES = {
    f"system/cpu/cpu{cpu}/cpu_capacity": str(capacity)
    for cpu, capacity in enumerate([1024, 1000, 1000, 600, 1024, 600, 600, 600])
}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("work"), "work", WORK, "-pthread")


@pytest.mark.skipif(len(cores.candidates("auto")) < 2, reason="needs two cores")
@pytest.mark.parametrize(
    ("script", "parallel"),
    [
        ("{0} serial", False),
        ("sh -c '{0} serial; {0} serial'; true", False),
        ("{0} pool", True),
        ("{0} fork", True),
        ("{0} serial & setsid {0} serial; wait", True),
    ],
)
def test_no_variant_of_a_parallel_program_is_pinned(tmp_path, work, script, parallel):
    log = f"; nproc >> {tmp_path}/log"
    variants = [shell("a", "true" + log), shell("b", script.format(work) + log)]
    samples = measure(RunSpec("p"), {"e": variants}, Sampling(rounds=1)).samples
    given = len(cores.candidates("auto")) if parallel else 1
    assert (tmp_path / "log").read_text().split()[3:] == [str(given)] * 3
    assert [row["cpu"] is None for row in samples] == [parallel] * 3


def test_the_core_recorded_is_the_one_that_ran(tmp_path):
    script = f"grep Cpus_allowed_list /proc/self/status > {tmp_path}/log"
    samples = measure(RunSpec("p"), {"e": [shell("a", script)]}, Sampling(rounds=1)).samples
    assert {row["cpu"] for row in samples} == {int((tmp_path / "log").read_text().split()[1])}


def pretend(monkeypatch, devices, allowed=range(8)):
    monkeypatch.setattr(cores, "DEVICES", devices)
    monkeypatch.setattr(cores, "busy_shares", lambda: {4: 1.0})
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(allowed))


@pytest.mark.parametrize("tree", [INTEL, CAPACITIES], ids=["intel", "capacities"])
def test_a_hybrid_processor_times_on_performance_cores(tmp_path, monkeypatch, tree):
    pretend(monkeypatch, write(tmp_path, tree))
    assert cores.choose("auto", parallel=False) == (2,)
    assert cores.choose("auto", parallel=True) == (0, 1, 2, 4)
    assert cores.choose(7, parallel=True) == (7,)
    assert cores.choose("all", parallel=False) == tuple(range(8))
    pretend(monkeypatch, tmp_path, allowed=[5, 6])
    assert cores.choose("auto", parallel=False) == (6,)


def test_the_counter_is_opened_on_the_unit_of_the_cores(tmp_path, monkeypatch):
    pretend(monkeypatch, tmp_path)
    assert (cores.choose("auto", parallel=False), cores.counter_unit((7,))) == ((7,), 0)
    write(tmp_path, INTEL)
    assert [cores.counter_unit(chosen) for chosen in [(0, 4), (7,), (0, 7)]] == [4, 10, 0]
