"""Telling a sleep from a wait for a crowded core."""

import os
import subprocess
import sys

import pytest

from passlab.measure.sleep import SleepWatch

BUSY = "import time\nwhile time.process_time() < %s: pass"


@pytest.mark.parametrize(
    ("script", "sleeps"),
    [("sleep 0.3; true", True), (f"'{sys.executable}' -c '{BUSY % 0.2}'; true", False)],
)
def test_only_a_sleep_counts_on_a_crowded_core(script, sleeps):
    core = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    with subprocess.Popen([*core, sys.executable, "-c", BUSY % 60]) as crowd:
        watch = SleepWatch()
        with subprocess.Popen([*core, "sh", "-c", script]) as watched:
            watch.watch(watched.pid)
        crowd.kill()
    assert watch.asleep_s > 0.05 if sleeps else watch.asleep_s == 0
