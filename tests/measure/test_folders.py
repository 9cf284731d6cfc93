"""Each run starts fresh, and the files that it writes are checked."""

import os
import subprocess
import sys
import tempfile
from dataclasses import asdict, replace

import pytest
from pydantic import TypeAdapter

from passlab.measure import oracle
from passlab.measure.workspace import Workspace
from passlab.model.runs import RunSpec, Subject
from passlab.model.sampling import Sampling
from passlab.support import trees
from tests.measure.programs import measure, shell
from tests.workflow.projects import write

SPEC, TWO = RunSpec("p"), Sampling(rounds=2)
LISTING = "find . -printf '%p %M %T@ %l\\n' | sort; cat data sub/deep"


@pytest.fixture
def base(tmp_path):
    folder = write(tmp_path / "base", {"data": "U", "sub/deep": "d", "closed/file": ""})
    (folder / "link").symlink_to("data")
    (folder / "data").chmod(0o750)
    os.utime(folder / "data", (1, 1))
    (folder / "closed").chmod(0o500)
    return folder


def listing(folder):
    return subprocess.run(LISTING, shell=True, cwd=folder, capture_output=True).stdout


@pytest.mark.parametrize(
    "script",
    [
        "printf S > data; touch -d @1 data",
        "chmod 0 data sub .",
        "rm -r sub link; echo > sub; mkdir link",
        "mv sub other; ln -s other sub",
        "mkdir -p new/er; mkfifo new/er/pipe; chmod 0 new/er; chmod 500 new",
        "chmod 700 closed; rm -r $PWD",
    ],
)
def test_a_folder_is_restored_whatever_a_run_did(tmp_path, base, script):
    workspace = Workspace(tmp_path / "work", tmp_path / "aside", base, {})
    for _ in range(3):
        workspace.restore()
        assert listing(workspace.folder) == listing(base)
        subprocess.run(script, shell=True, cwd=workspace.folder, check=True)
        assert workspace.touched()
    trees.remove(workspace.folder)
    assert not workspace.folder.exists()


def test_what_a_run_leaves_alone_is_not_copied_again(tmp_path, base, monkeypatch):
    workspace = Workspace(tmp_path / "work", tmp_path / "aside", base, {})
    workspace.restore()
    copied = []
    copy_entry = trees.copy_entry
    monkeypatch.setattr(trees, "copy_entry", lambda a, b: copied.append(a.name) or copy_entry(a, b))
    (workspace.folder / "sub/deep").write_text("e")
    assert workspace.touched() == {"sub/deep"}
    workspace.restore()
    assert copied == ["deep"]


def test_a_write_through_mmap_in_memory_backed_folders_is_undone(base, monkeypatch):
    code = (
        "import mmap; f = open('data', 'r+b'); m = mmap.mmap(f.fileno(), 0); print(m[0]); m[0] = 1"
    )
    monkeypatch.setattr(tempfile, "tempdir", "/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
    variant = Subject("a", command=(sys.executable, "-c", code), cwd=base)
    assert measure(SPEC, {"e": [variant]}, TWO).failures == []


@pytest.mark.parametrize(
    "place", ["seen", "../seen", "$TMPDIR/seen", "$XDG_CACHE_HOME/seen", "absolute/seen"]
)
def test_no_run_finds_what_another_left(base, place):
    (base / "absolute").symlink_to(base / "sub")
    script = f"test ! -e {place} && echo $PWD > {place} && echo $PWD $TMPDIR"
    variants = [shell(name, script, cwd=base) for name in "ab"]
    result = measure(SPEC, {"e": variants}, Sampling(rounds=2, warmup=2))
    assert (result.failures, len(result.samples)) == ([], 6)


def test_edits_to_the_originals_during_a_measurement_reach_no_run(tmp_path, base):
    write(tmp_path, {"in": "1", "expected": "11U"})
    files = {"stdin": tmp_path / "in", "expected_output": tmp_path / "expected"}
    spec = RunSpec("p", inputs={"in": tmp_path / "in"}, **files)
    script = f"cat - in data; echo 2 | tee in data {tmp_path}/in {tmp_path}/expected > {base}/data"
    assert measure(spec, {"e": [shell("a", script, cwd=base)]}, TWO).failures == []


def test_python_compiles_once_and_keeps_nothing_else(tmp_path):
    log = tmp_path / "log"
    main = f"""\
        import os
        print(os.path.exists("__pycache__"), file=open({str(log)!r}, "a"))
        import helper
        open("__pycache__/answer.1.pyc", "x")
        open("__pycache__/helper.answer", "x")
    """
    base = write(tmp_path / "base", {"main.py": main, "helper.py": ""})
    variant = Subject("a", command=(sys.executable, "main.py"), cwd=base)
    assert measure(SPEC, {"e": [variant]}, TWO).failures == []
    assert log.read_text().split() == ["False"] * 2 + ["True"] * 4


@pytest.mark.parametrize(
    ("first", "second", "name"),
    [
        ("echo a > out", "echo b > out", "out"),
        ("echo a > out", "true", "out"),
        ("true", "mkdir d; touch d/out", "d/out"),
        ("true", "rm sub/deep", "sub/deep"),
        ("printf S > data", "touch data", "data"),
        ("ln -s a out", "ln -s b out", "out"),
        (r"printf '\0 1.50' > out", r"printf '\0 1.51' > out", "out"),
    ],
)
def test_files_are_held_to_the_baselines_unless_ignored(tmp_path, base, first, second, name):
    (tmp_path / "expected").touch()
    spec = RunSpec("p", expected_output=tmp_path / "expected", tolerance=0.1)
    variants = {"e": [shell("a", first, cwd=base), shell("b", second, cwd=base)]}
    [failure] = measure(spec, variants, TWO, controls=()).failures
    assert (failure.variant, failure.status) == ("b", "wrong-output")
    assert f"'{name}'" in failure.message
    assert "`ignore_files`" in failure.message
    assert measure(replace(spec, ignore_files=(name,)), variants, TWO, controls=()).failures == []


@pytest.mark.parametrize(
    ("pattern", "ignored"),
    [
        *((one, True) for one in ("*.log", "x.log", "a", "./a/", "a/b/*", "**/a/b/x.log")),
        *((one, False) for one in ("*.txt", "x", "b/x.log")),
    ],
)
def test_patterns_of_ignored_files(pattern, ignored):
    variants = [shell(name, f"mkdir -p a/b; echo {name} > a/b/x.log") for name in "ab"]
    result = measure(RunSpec("p", ignore_files=(pattern,)), {"e": variants}, TWO, controls=())
    assert bool(result.failures) != ignored


def test_text_files_get_the_allowances_of_output():
    script = "echo {0} | tee $TMPDIR/t > m; (echo took {0}; echo 1.0{0}) > out; echo 1.000{0}"
    variants = {"e": [shell(n, script.format(n) + "; echo {} > m") for n in "12"]}
    spec = RunSpec("p", ignore_lines=("^took",), metrics_file="m")
    [failure] = measure(spec, variants, TWO).failures
    assert "`tolerance: 0.01`" in failure.message
    assert measure(replace(spec, tolerance=0.01), variants, TWO).failures == []


@pytest.mark.parametrize("run", [2, 5])
def test_files_must_be_the_same_from_run_to_run(tmp_path, run):
    script = f"echo >> {tmp_path}/log; [ $(wc -l < {tmp_path}/log) != {run} ] || touch odd"
    result = measure(SPEC, {"e": [shell("a", script)]}, TWO)
    assert ("'odd'" in result.failures[0].message, result.samples) == (True, [])


def test_an_oracle_decides_output_and_files_even_against_the_baseline(tmp_path):
    held = oracle.held_to(SPEC, shell("oracle", "echo 1 | tee out"), tmp_path / "kept")
    assert TypeAdapter(RunSpec).validate_python(asdict(held)) == held
    scripts = {"a": "echo 1; echo 2 > out", "b": "echo 2; echo 1 > out", "c": "echo 1 | tee out"}
    result = measure(held, {"e": [shell(*item) for item in scripts.items()]}, TWO)
    assert [failure.variant for failure in result.failures] == ["a", "b"]


def test_an_oracle_must_end_with_the_programs_own_status(tmp_path):
    dying = shell("oracle", "echo oops >&2; exit 2")
    assert "--- end of stderr ---\noops" in oracle.held_to(SPEC, dying, tmp_path / "a").log
    held = oracle.held_to(replace(SPEC, expected_status=2), dying, tmp_path / "b")
    assert held.expected_output.read_bytes() == b""
