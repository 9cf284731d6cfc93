"""The workflow on a real Slurm, which `.ci/with-slurm` starts."""

import math
import os
import shutil
import socket
import subprocess
import sys

import pytest

from passlab.support.process import TIME_LIMIT_S
from tests.workflow.projects import HELLO_C, records, snakemake, table, wait_for, write

pytestmark = pytest.mark.skipif(
    not (os.environ.get("PASSLAB_TEST_SLURM") or os.environ.get("CI")),
    reason="needs a Slurm: run .ci/with-slurm make test",
)

CONFIG = "experiments: {e: {corpus: mine, vary: {opt: [O2, O0]}}}\nsampling: {rounds: 2}\n"
IMPATIENT = (
    "--slurm-init-seconds-before-status-checks",
    "1",
    "--seconds-between-status-checks",
    "1",
)
ON_SLURM = ("--profile", "profiles/slurm", *IMPATIENT)
EXCLUSIVE = "slurm_extra: \"'--exclusive'\""
NODE_CPUS = len(os.sched_getaffinity(0))


def slurm(*argv):
    return subprocess.check_output(argv, text=True)


def jobs_in(folder):
    """The Slurm jobs that were submitted from `folder`, by the rule or group that they ran."""
    lines = slurm("scontrol", "--oneliner", "show", "job").splitlines()
    jobs = [dict(word.partition("=")[::2] for word in line.split()) for line in lines]
    return [job for job in jobs if job.get("WorkDir") == str(folder)]


def seconds(limit):
    hours, minutes, _ = map(int, limit.split(":"))
    return 3600 * hours + 60 * minutes


def project(folder, cli, files):
    write(folder, {"config.yaml": CONFIG, **files})
    assert cli("init", folder).returncode == 0


def test_builds_are_grouped_and_timing_takes_a_whole_node(tmp_path, cli):
    project(tmp_path, cli, {"bench/mine/hello/main.c": HELLO_C})
    profile = tmp_path / "profiles/slurm/config.yaml"
    chosen = profile.read_text().replace("# constraint: my-node-feature", "constraint: timing")
    profile.write_text(chosen.replace("# slurm_partition: my-partition", "slurm_partition: main"))
    done = snakemake(tmp_path, *ON_SLURM)
    assert done.returncode == 0, done.stderr
    assert {row["host"] for row in table(tmp_path / "results", "samples")} == {socket.gethostname()}
    assert (tmp_path / "results/report/index.html").exists()
    builds, timing, *_ = jobs_in(tmp_path)
    assert len(records(tmp_path / "results", "build")) == 4  # with the ordinary build of each
    assert (builds["OverSubscribe"], timing["OverSubscribe"]) == ("OK", "NO")
    assert "measure" in timing["Comment"]
    assert timing["Features"] == "timing"
    assert timing["TimeLimit"] != "UNLIMITED"


def test_each_build_of_a_full_group_has_time_for_a_stage_to_reach_its_limit(tmp_path, cli):
    project(tmp_path, cli, {f"bench/mine/p{n}/main.c": HELLO_C for n in range(2)})
    done = snakemake(tmp_path, *ON_SLURM, "--until", "build")
    assert done.returncode == 0, done.stderr
    (group,) = jobs_in(tmp_path)
    turns = math.ceil(len(records(tmp_path / "results", "build")) / int(group["NumCPUs"]))
    assert TIME_LIMIT_S < seconds(group["TimeLimit"]) / turns <= 3600


@pytest.mark.parametrize(
    ("removed", "threads", "cpus"),
    [("", 1, NODE_CPUS), ("nodes: 1", 1, NODE_CPUS), (EXCLUSIVE, 1, 1), (EXCLUSIVE, 2, 2)],
    ids=["as written", "an older profile", "shared", "shared with threads"],
)
def test_timing_may_use_every_cpu_of_its_job(tmp_path, cli, removed, threads, cpus):
    """The mask is what task/affinity enforces, and the step's CPUs what task/cgroup would."""
    mask, steps = tmp_path / "mask", tmp_path / "steps"
    run = f"nproc > {mask}; {shutil.which('scontrol')} --oneliner show step > {steps}"
    config = "experiments: {e: {corpus: mine}}\nsampling: {rounds: 2, cpu: all}\n"
    project(tmp_path, cli, {"bench/mine/cpus/bench.yaml": f"run: {run}", "config.yaml": config})
    profile = tmp_path / "profiles/slurm/config.yaml"
    chosen = profile.read_text().replace("measure: 1", f"measure: {threads}")
    profile.write_text(chosen.replace(removed, ""))
    done = snakemake(tmp_path, *ON_SLURM, "--until", "measure")
    assert done.returncode == 0, done.stderr
    assert int(mask.read_text()) == cpus
    ours = f"StepId={jobs_in(tmp_path)[-1]['JobId']}.0 "
    (step,) = (line for line in steps.read_text().splitlines() if line.startswith(ours))
    assert f"CPUs={cpus}" in step.split()


def test_a_cancelled_job_is_finished_by_a_rerun_inside_an_allocation(tmp_path, cli):
    stuck = tmp_path / "stuck"
    bench = f"run: test -e {stuck} || (touch {stuck}; sleep 1000)\ntime_limit_s: 900"
    config = CONFIG.replace(", vary: {opt: [O2, O0]}", "")
    project(tmp_path, cli, {"bench/mine/slow/bench.yaml": bench, "config.yaml": config})
    command = [sys.executable, "-m", "snakemake", "--until", "measure"]
    with subprocess.Popen([*command, *ON_SLURM], cwd=tmp_path) as run:
        wait_for(stuck.exists)
        slurm("scancel", jobs_in(tmp_path)[-1]["JobId"])
        assert run.wait(300) != 0
    builds = records(tmp_path / "results", "build")
    assert not records(tmp_path / "results", "measure")
    slurm("sbatch", "--wait", "--exclusive", f"--chdir={tmp_path}", f"--wrap={' '.join(command)}")
    assert records(tmp_path / "results", "measure")
    assert records(tmp_path / "results", "build") == builds
