"""`passlab compare` on the real Slurm that `.ci/with-slurm` starts."""

import json

from passlab.results import history
from tests.commands.repositories import commit, copy_passlab, write
from tests.workflow import test_slurm
from tests.workflow.projects import HELLO_C

pytestmark = test_slurm.pytestmark


def test_each_side_is_built_by_its_own_passlab_in_slurm_jobs(tmp_path, cli):
    project = tmp_path / "project"
    config = "experiments: {e: {corpus: mine}}\nsampling: {rounds: 4}\n"
    write(project, {"config.yaml": config, "bench/mine/p/p.c": HELLO_C + "int unused = 1;"})
    assert cli("init", project).returncode == 0
    copy_passlab(project)
    commit(project)
    axes = project / "pipeline/passlab/model/axes.py"
    commit(project, {axes: axes.read_text().replace('"main-only", "none"', '"none", "main-only"')})
    before = set(
        test_slurm.slurm("squeue", "--states=all", "--noheader", "--format=%i %Z").split("\n")
    )
    arguments = ["--format", "json", "--", "--profile", "profiles/slurm", *test_slurm.IMPATIENT]
    done = cli("compare", "HEAD~", "HEAD", *arguments, cwd=project)
    effects = {effect["metric"]: effect for effect in json.loads(done.stdout)["effects"]}
    assert (effects["symbols_exported"]["verdict"], effects["wall_s"]["samples"]) == ("worse", 4)
    assert effects["rebuild_internalize_s"]["samples"] >= 3
    jobs = set(
        test_slurm.slurm("squeue", "--states=all", "--noheader", "--format=%i %Z").split("\n")
    )
    assert len([job for job in jobs - before if "/compare/" in job]) >= 3  # builds, timing, tables


def test_a_range_of_commits_is_timed_in_slurm_jobs(tmp_path, cli):
    config = "experiments: {e: {corpus: mine}}\nsampling: {rounds: 3}\n"
    write(tmp_path, {"config.yaml": config, "bench/mine/p/bench.yaml": "run: echo 0"})
    assert cli("init", tmp_path).returncode == 0
    for number in range(3):
        commit(tmp_path, {"bench/mine/p/bench.yaml": f"run: echo {number}"})
    arguments = ["--", "--profile", "profiles/slurm", *test_slurm.IMPATIENT]
    done = cli("run", "--commits", "HEAD~2..HEAD", *arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "SLURM jobid" in done.stderr
    assert [bool(one.summaries[0].ratios) for one in history.read(tmp_path / "history")] == [
        True
    ] * 3
