"""`passlab compare` on git refs, in a user's repository and in one that holds passlab."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import passlab
from passlab.experiment import building, config
from passlab.experiment.plan import make_plan
from passlab.support.errors import PasslabError
from passlab.support.git import Repository
from tests.commands.repositories import commit, copy_passlab, git, write
from tests.measure.test_launcher import eventually
from tests.workflow.projects import REPOSITORY

CONFIG = "experiments: {e: {corpus: own}}\nsampling: {rounds: 8, threshold: 50%%, thresholds: {%s}}"
UNPROFILED = CONFIG.replace("rounds", "profile_s: 0, pause_runs: 0, rounds")
UNTIMED = "wall_s: off, cpu_s: off, max_rss_bytes: off"
BENCH = "build: sh {folder}/../../../compiler > program\nrun: sh program\nmetrics: m.json\n"
BENCH += "tools: [../../../compiler]\n"


def compiler(spills, prints="ok", also=""):
    """A compiler whose programs report how many spills they have."""
    return f"""cat <<'END'\necho '{{"spills": {spills}}}' > m.json; echo {prints}; {also}\nEND\n"""


@pytest.fixture
def project(tmp_path):
    files = {"config.yaml": CONFIG % f"{UNTIMED}, spills: 10%", "compiler": compiler(10)}
    for name in "pq":
        files |= {f"bench/own/{name}/bench.yaml": BENCH, f"bench/own/{name}/expected.txt": "ok\n"}
    commit(tmp_path / "my project", files)
    return tmp_path / "my project"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_uncommitted_work_is_judged_by_the_bases_thresholds(project, cli):
    loosened = CONFIG % f"{UNTIMED}, spills: off"
    write(project, {"compiler": compiler(20), "config.yaml": loosened, "bench/own/q/new": ""})
    before = snapshot(project)
    done = cli("compare", "main", ".", "--format", "json", cwd=project)
    assert snapshot(project) == before
    document = json.loads(done.stdout)
    spills = [effect for effect in document["effects"] if effect["metric"] == "spills"]
    assert [(e["program"], e["verdict"], e["changed"]) for e in spills] == [
        ("p", "worse", False),
        ("q", "worse", True),
    ]
    assert spills[0]["ratio"] == pytest.approx(2)
    assert document["controls"][0]["samples"] == 8
    assert done.returncode == 1


def test_a_newly_failing_program_fails(project, cli):
    commit(project, {"compiler": compiler(10, prints="oops")})
    done = cli("compare", "HEAD~", "HEAD", "--programs", "p", "--format", "markdown", cwd=project)
    assert done.returncode == 1
    assert "FAILED: 1 newly failing" in done.stdout
    assert "oops" in done.stdout


def test_a_failed_build_gives_the_compilers_words(project, cli):
    commit(project, {"compiler": "echo out of registers >&2; exit 3"})
    done = cli("compare", "HEAD~", "HEAD", "--programs", "p", cwd=project)
    assert done.returncode == 1
    assert "out of registers" in done.stdout


def test_a_metric_may_be_one_that_should_rise(project, cli):
    rising = (CONFIG % UNTIMED).replace("rounds: 8", "rounds: 8, higher_is_better: [Spills, scor]")
    commit(project, {"config.yaml": rising})
    commit(project, {"compiler": compiler(2)})
    done = cli("compare", "HEAD~", "HEAD", "--programs", "p", cwd=project)
    assert done.returncode == 1
    assert "higher_is_better has 'scor', which is no metric" in done.stdout


def test_a_changed_tool_builds_the_program_again(project):
    def digest():
        return building.fingerprint(make_plan(config.load(project)).recipes["p (default)"])

    before = digest()
    write(project, {"compiler": compiler(11)})
    assert digest() != before


def test_the_merge_base_leaves_out_what_the_base_gained(project, cli):
    git(project, "branch", "topic")
    commit(project, {"compiler": compiler(5)})
    assert cli("compare", "main", "topic", cwd=project).returncode == 1
    assert cli("compare", "main", "topic", "--merge-base", cwd=project).returncode == 0


def test_after_kill_9_the_same_command_finishes_the_work(project, cli, tmp_path):
    log, stall = tmp_path / "log", tmp_path / "stall"
    stalling = f"echo $$ >> {log}; if [ $(wc -l < {log}) = 13 ]; then touch {stall}; sleep 300; fi"
    commit(project, {"config.yaml": UNPROFILED % f"{UNTIMED}, spills: 10%"})
    commit(project, {"compiler": compiler(10, also=stalling)})
    argv = [sys.executable, "-m", "passlab", "compare", "HEAD~", "HEAD"]
    with subprocess.Popen(argv, cwd=project) as first:
        assert eventually(stall.exists)
        family = psutil.Process(first.pid).children(recursive=True)
        os.kill(first.pid, signal.SIGKILL)
    assert len(family) >= 4
    assert eventually(lambda: not any(map(running, family)))
    log.write_text("\n" * 100)
    assert cli(*argv[3:], cwd=project).returncode == 0
    # One program was done. The other is verified again, and had 2 of its 8 rounds.
    assert len(log.read_text().split()) == 1 + 6


def running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_an_unknown_ref_says_what_to_fetch(project, cli):
    done = cli("compare", "origin/next", ".", cwd=project)
    assert done.returncode == 2
    assert "git fetch origin next:refs/remotes/origin/next" in done.stderr


@pytest.mark.parametrize(
    ("ref", "words"), [("main..main", "is a range"), ("topic~1", "git fetch origin topic:refs")]
)
def test_a_ref_with_more_to_it(project, ref, words):
    with pytest.raises(PasslabError, match=words):
        Repository(project).commit(ref)


def test_a_shallow_clone_says_what_to_fetch(project, tmp_path):
    git(project, "branch", "topic")
    commit(project, {"more": ""})
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", project.as_uri(), "shallow")
    shallow = Repository.holding(tmp_path / "shallow")
    with pytest.raises(PasslabError, match="git fetch --unshallow"):
        shallow.commit("HEAD~")
    with pytest.raises(PasslabError, match="git fetch --unshallow"):
        shallow.merge_base(shallow.commit("origin/topic"), None)
    with pytest.raises(PasslabError, match="did you mean 'origin/topic'"):
        shallow.commit("topic")


def test_a_side_with_a_bad_config_is_named(project, cli):
    write(project, {"config.yaml": "experimants: {}"})
    done = cli("compare", "main", ".", cwd=project)
    assert done.returncode == 2
    assert "uncommitted work" in done.stderr.splitlines()[-1]
    assert "config.yaml:1" in done.stderr


def test_trees_hold_submodules_and_no_ignored_files(project, tmp_path):
    commit(project / "inner", {"file": "pinned"})
    commit(project, {".gitignore": "junk"})
    write(project, {"inner/file": "edited", "junk": ""})
    (project / "compiler").unlink()
    repository = Repository.holding(project / "bench")
    repository.export(repository.commit("main"), tmp_path / "committed")
    repository.export(None, tmp_path / "uncommitted")
    assert (tmp_path / "committed/inner/file").read_text() == "pinned"
    assert (tmp_path / "uncommitted/inner/file").read_text() == "edited"
    assert not {"junk", "compiler"} & {
        path.name for path in Path(tmp_path, "uncommitted").iterdir()
    }


PROGRAM = """#include <stdio.h>
int unused(int x) { return x * x + printf("%d", x); }
int main(void) { puts("ok"); }"""


def test_each_side_is_built_by_its_own_passlab(tmp_path, cli):
    """The tests run from an editable install, whose code must build neither side."""
    repository = tmp_path / "passlab"
    copy_passlab(repository)
    config = CONFIG % UNTIMED
    commit(repository, {"config.yaml": config, "bench/own/p/p.c": PROGRAM, ".gitignore": "*.pyc"})
    axes = repository / "pipeline/passlab/model/axes.py"
    edited = axes.read_text().replace('("main-only", "none")', '("none", "main-only")')
    assert edited != axes.read_text()
    commit(repository, {axes: edited})
    arguments = ["--format", "json", "--report", tmp_path / "out"]
    done = cli("compare", "HEAD~", "HEAD", *arguments, cwd=repository)
    effects = {effect["metric"]: effect for effect in json.loads(done.stdout)["effects"]}
    assert effects["symbols_exported"]["verdict"] == "worse"
    assert "unused" in [function["function"] for function in effects["stack_bytes"]["grew"]]
    written = passlab.load(tmp_path / "out")
    assert written.samples.layout_seed.nunique() == 3 * 8
    assert effects["wall_s"]["ratio"] == pytest.approx(
        written.effects.query(
            "program == 'p' and metric == 'wall_s' and variant == 'head'"
        ).ratio.item()
    )
    assert (tmp_path / "out/report/index.html").is_file()


def test_a_side_that_did_not_change_is_timed_once(tmp_path, cli):
    commit(tmp_path / "user", {"config.yaml": CONFIG % "", "bench/own/p/p.c": PROGRAM})
    done = cli("compare", "main", ".", "--format", "json", cwd=tmp_path / "user")
    assert {(e["ratio"], e["verdict"]) for e in json.loads(done.stdout)["effects"]} == {(1, "same")}
    assert done.returncode == 0


def test_an_exception_in_a_branchs_pass_fails_only_its_program(tmp_path, cli):
    """The report has each side's slots as that side's own code placed them."""
    repository = tmp_path / "passlab"
    copy_passlab(repository)
    ir = REPOSITORY / "bench/ir"
    sources = f"sources: [{ir / 'leftist/leftist.ll'}, {ir / 'start.ll'}]\nargs: 30"
    files = {"config.yaml": UNPROFILED % UNTIMED, "bench/own/p/p.c": PROGRAM, ".gitignore": "*.pyc"}
    commit(repository, files | {"bench/own/gc/bench.yaml": sources})
    package = repository / "pipeline/passlab/compiler"
    edits = {
        "gc/placement/plan.py": ('settings["coloring"] == "on"', "False"),
        "stages/optimise.py": (
            "    shielded: list",
            '    1 / ("p.c" not in text)\n    shielded: list',
        ),
        "linker/linkable.py": (
            "Random(seed)",
            f"Random(open({str(tmp_path / 'relinked')!r}, 'a').write('x') + seed)",
        ),
    }
    for name, (old, new) in edits.items():
        assert old in (package / name).read_text()
        (package / name).write_text((package / name).read_text().replace(old, new))
    done = cli(
        "compare", "main", ".", "--format", "json", "--report", tmp_path / "out", cwd=repository
    )
    document = json.loads(done.stdout)
    (failure,) = document["not_judged"]
    assert (failure["program"], failure["gate"], done.returncode) == ("p", "fail", 1)
    assert "ZeroDivisionError" in failure["reason"]
    assert "(pipeline/passlab/compiler/stages/optimise.py:" in failure["reason"]
    assert (tmp_path / "relinked").read_text() == "x" * 2 * 8  # alone, and in turns

    (slots,) = [effect for effect in document["effects"] if effect["metric"] == "root_slots"]
    grown = slots["grew"][0]
    shown = cli("explain", tmp_path / "out", grown["function"]).stdout
    assert f"base: {grown['base']} slot" in shown
    assert f"head: {grown['head']} slot" in shown
    assert list((tmp_path / "out/report").rglob("functions/*"))


def test_a_metric_that_only_the_sides_declare_is_gated(tmp_path, cli):
    repository = tmp_path / "passlab"
    copy_passlab(repository)
    commit(repository, {"config.yaml": CONFIG % "", "bench/own/p/p.c": PROGRAM})
    rows, stage = (
        repository / "pipeline/passlab" / f
        for f in ("model/metrics.py", "compiler/stages/optimise.py")
    )
    row = '_exact("builds", "calls", "count", "calls", "calls", gate="any rise"), '
    rows.write_text(
        rows.read_text().replace('_exact("builds", "ir_casts"', row + '_exact("builds", "ir_casts"')
    )
    usual = stage.read_text()
    for count in (1, 2):
        commit(repository, {stage: usual.replace('"ir_casts":', f'"calls": {count}, "ir_casts":')})
    rose, lost = (
        json.loads(
            cli(
                "compare",
                "HEAD~",
                head,
                "--static",
                "--format",
                "json",
                "--report",
                tmp_path / "out",
                cwd=repository,
            ).stdout
        )
        for head in ("HEAD", "HEAD~2")
    )
    assert [(e["metric"], e["ratio"]) for e in rose["effects"] if e["gate"] == "fail"] == [
        ("calls", 2)
    ]
    assert (lost["failed"], lost["not_judged"][0]["reason"]) == (True, "only BASE has calls")
    assert passlab.load(tmp_path / "out").builds["calls"].max() == 1


def test_measurements_outlast_a_report_that_was_not_drawn(project, cli, tmp_path):
    commit(project, {"compiler": compiler(10, also=f"echo >> {tmp_path}/log")})
    argv = ["compare", "HEAD~", "HEAD", "--report", str(tmp_path / "out")]
    code = (
        "import runpy, passlab.report as report\n"
        "def render(*_): raise KeyboardInterrupt\n"
        "report.render = render; runpy.run_module('passlab', run_name='__main__')"
    )
    assert subprocess.run([sys.executable, "-c", code, *argv], cwd=project).returncode == 130
    runs = (tmp_path / "log").read_text()
    assert cli(*argv, cwd=project).returncode == 0
    assert (tmp_path / "log").read_text() == runs
    assert (tmp_path / "out/report/index.html").is_file()


def test_a_base_from_before_this_workflow_is_refused_with_what_to_do(project, cli):
    commit(project, {"pipeline/passlab/compare/builder.py": ""})
    done = cli("compare", "main", ".", cwd=project)
    assert done.returncode == 2
    assert "too old" in done.stderr
    assert "passlab run -o DIR" in done.stderr


def test_options_after_two_dashes_go_to_snakemake(project, cli):
    done = cli("compare", "main", ".", "--", "--dry-run", cwd=project)
    assert (done.returncode, done.stdout) == (2, "")
    assert "rule measure" in done.stderr and "nothing was compared" in done.stderr
    done = cli("compare", "main", ".", "--", "--config", "static=true", cwd=project)
    assert (done.returncode, "--config: each side" in done.stderr) == (2, True)
    assert cli("compare", "main", ".", "third", cwd=project).returncode == 2


@pytest.mark.parametrize("how", ["CPATH", "include", "script"])
def test_a_tracked_file_that_both_sides_would_share_is_refused(tmp_path, cli, how):
    project = tmp_path / "project"
    files = {
        "CPATH": {"p.c": "#include <t.h>\nint main(void) { return 0; }"},
        "include": {"p.c": f'#include "{project}/inc/t.h"\nint main(void) {{ return 0; }}'},
        "script": {"bench.yaml": "run: sh go.sh", "go.sh": f"cat {project}/inc/t.h"},
    }
    files = {f"bench/own/p/{name}": text for name, text in files[how].items()}
    commit(project, files | {"config.yaml": CONFIG % UNTIMED, "inc/t.h": "int fast;"})
    write(project, {"inc/t.h": "int slow;"})
    env = os.environ | ({"CPATH": str(project / "inc")} if how == "CPATH" else {})
    done = cli("compare", "main", ".", "--static", cwd=project, env=env)
    assert done.returncode == 2
    assert "inc/t.h differs between BASE and HEAD" in done.stderr
