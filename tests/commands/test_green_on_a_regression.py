"""Repositories in which a comparison of refs could miss what changed, or not run at all."""

import json

import pytest

from passlab.support.errors import PasslabError
from passlab.support.git import Repository
from tests.commands.repositories import commit, git, write

CONFIG = """experiments: {e: {corpus: own}}
sampling: {rounds: 8, thresholds: {wall_s: off, cpu_s: off, max_rss_bytes: off, instructions: off}}
"""
BENCH = "run: sh main.sh\nmetrics: m.json\n"


def program(spills, prints="ok"):
    return f"""echo '{{"spills": {spills}}}' > m.json; echo {prints}\n"""


@pytest.fixture
def project(tmp_path):
    files = {"bench/own/p/bench.yaml": BENCH, "bench/own/p/main.sh": program(10)}
    commit(tmp_path / "my project", {"config.yaml": CONFIG, **files})
    return tmp_path / "my project"


def test_a_changed_program_is_judged_and_may_print_something_else(project, cli):
    commit(project, {"bench/own/p/main.sh": program(20, "other")})
    done = cli("compare", "HEAD~", "HEAD", "--format", "json", cwd=project)
    [spills] = [e for e in json.loads(done.stdout)["effects"] if e["metric"] == "spills"]
    assert (done.returncode, spills["gate"], spills["changed"]) == (1, "fail", True)
    assert cli("compare", "HEAD~", "HEAD", "--accept", "p", cwd=project).returncode == 0


def test_each_side_is_held_to_its_own_expected_output(project, cli):
    commit(project, {"bench/own/p/expected.txt": "ok\n"})
    write(project, {"bench/own/p/expected.txt": "new\n", "bench/own/p/main.sh": program(10, "new")})
    assert cli("compare", "main", ".", cwd=project).returncode == 0
    write(project, {"bench/own/p/main.sh": "# edited\n" + program(10)})
    assert "FAILED: 1 newly failing" in cli("compare", "main", ".", cwd=project).stdout


def test_a_compiler_missing_on_both_sides_is_status_2(project, cli):
    commit(project, {"bench/own/p/bench.yaml": f"build: no-such-compiler\n{BENCH}"})
    done = cli("compare", "main", ".", cwd=project)
    assert done.returncode == 2
    assert "no-such-compiler" in done.stdout


def test_a_tracked_tool_named_by_its_absolute_path_is_refused_if_it_differs(project, cli):
    bench = f"run: sh '{project}/tool'\nmetrics: m.json\n"
    commit(project, {"bench/own/p/bench.yaml": bench, "tool": program(10)})
    write(project, {"notes": ""})
    assert cli("compare", "main", ".", cwd=project).returncode == 0
    write(project, {"tool": program(100)})
    done = cli("compare", "main", ".", cwd=project)
    assert done.returncode == 2
    assert "tool differs between BASE and HEAD. It is reached by an absolute path" in done.stderr


def test_the_last_line_says_when_nothing_differs(project, cli):
    def last_line():
        return cli("compare", "main", ".", cwd=project).stdout.splitlines()[-1]

    bench = "run: sh {folder}/../../../tool\nmetrics: m.json\n"
    commit(project, {"bench/own/p/bench.yaml": bench, "tool": program(10)})
    write(project, {"README.md": "words"})
    assert "nothing that is built or run differs" in last_line()
    write(project, {"tool": "# edited\n" + program(10)})
    assert last_line() == "no regression past a threshold"


def test_files_named_like_refs_or_results_hide_no_ref(project, cli):
    commit(project, {"main": "a program", "manifest.json": '{"name": "an extension"}'})
    write(project, {"bench/own/p/main.sh": program(20)})
    assert cli("compare", "main", ".", cwd=project).returncode == 1
    assert "'mian' is not a git ref" in cli("compare", "mian", ".", cwd=project).stderr


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
@pytest.mark.parametrize("ref", ["main", "."])
def test_a_sparse_checkout_is_exported_whole(project, tmp_path, index, ref):
    git(project, "sparse-checkout", "set", "--cone", index, "docs")
    assert not (project / "bench").exists()
    before = (project / ".git/index").read_bytes()
    repository = Repository.holding(project)
    repository.export(repository.commit(ref), tmp_path / "tree")
    assert (tmp_path / "tree/bench/own/p/main.sh").read_text() == program(10)
    assert (project / ".git/index").read_bytes() == before


def test_lfs_files_have_their_content_or_are_refused(project, tmp_path, tool, monkeypatch):
    tool("git-lfs")
    git(project, "lfs", "install", "--local")
    git(project, "lfs", "track", "*.bin")
    commit(project, {"bench/own/p/in.bin": "old"})
    commit(project, {"bench/own/p/in.bin": "new"})
    assert "git-lfs" in git(project, "show", "HEAD~:bench/own/p/in.bin")
    repository = Repository.holding(project)
    repository.export(repository.commit("HEAD~"), tmp_path / "tree")
    assert (tmp_path / "tree/bench/own/p/in.bin").read_text() == "old"
    monkeypatch.setenv("GIT_LFS_SKIP_SMUDGE", "1")
    with pytest.raises(PasslabError, match=r"in\.bin is a Git LFS pointer"):
        repository.export(repository.commit("HEAD"), tmp_path / "pointers")
