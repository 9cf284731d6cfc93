"""What a second run keeps, what it makes again, and where it may be started."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import passlab
from passlab.support import cache
from passlab.workflow import earlier
from tests.workflow.projects import HELLO_C, records, table, write

CONFIG = "experiments: {e: {corpus: mine}}\nsampling: {rounds: 2}\n"
UNTIL_TABLES = ("--", "--until", "tables")


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", {"config.yaml": CONFIG})


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/toolchains").symlink_to(cache.root() / "toolchains")
    monkeypatch.setenv("PASSLAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def run(project, cli):
    def run(*arguments, **options):
        done = cli("run", *arguments, *UNTIL_TABLES, cwd=project, **options)
        assert done.returncode == 0, done.stderr
        return {row["program"]: row for row in table(project / "results", "builds")}

    return run


def counting(project):
    """A program that leaves a mark of every run, outside the project."""
    marks = project.parent / "marks"
    write(project, {"bench/mine/a/bench.yaml": f"run: echo >> {marks}"})
    return marks


def script(path, text):
    write(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)


def test_a_quick_run_loses_nothing_of_a_long_one(project, cli):
    marks, results = counting(project), project / "results"
    assert cli("run", "--rounds", "12", cwd=project).returncode == 0
    long = table(results, "samples")
    quick = cli("run", "--rounds", "2", cwd=project)
    (kept,) = earlier.runs(results)
    assert f"The run before: results/runs/{kept.name}" in quick.stdout
    assert (len(passlab.load(kept).samples), len(table(results, "samples"))) == (24, 4)
    assert cli("report", kept, cwd=project).returncode == 0
    assert cli("compare", kept, kept, cwd=project).returncode == 0

    runs = marks.read_text()
    back = cli("run", "--rounds", "12", cwd=project)
    assert "verify and time" not in back.stderr
    assert (table(results, "samples"), marks.read_text()) == (long, runs)
    assert len(earlier.runs(results)) == 2


def test_another_threshold_keeps_the_rounds_and_adds_what_it_needs(project, run):
    write(project, {"bench/mine/a/bench.yaml": "run: /bin/true {x}\naxes: {x: [1, 2]}"})
    rounds = []
    for threshold in ("90%", "0%", "80%"):
        experiment = "e: {corpus: mine, vary: {x: [1, 2]}}"
        sampling = f"turns: false, max_rounds: 120, threshold: {threshold}"
        write(project, {"config.yaml": f"experiments: {{{experiment}}}\nsampling: {{{sampling}}}"})
        run()
        rounds.append([row["wall_s"] for row in table(project / "results", "samples")])
    loose, strict, again = rounds
    assert len(loose) < len(strict) and strict[: len(loose)] == loose and again == strict


def test_undoing_an_edit_brings_its_measurement_back(project, run):
    results = project / "results"
    samples = []
    for text in (HELLO_C, HELLO_C + "int more;", HELLO_C):
        write(project, {"bench/mine/a/main.c": text})
        run()
        samples.append(table(results, "samples"))
    assert samples[0] == samples[2] != samples[1]


def test_forcing_times_afresh(project, run, cli):
    marks = counting(project)
    run()
    once = marks.read_text()
    assert cli("run", *UNTIL_TABLES, "--forcerun", "measure", cwd=project).returncode == 0
    assert marks.read_text() == once * 2


def test_a_failed_program_is_tried_again(project, run, tmp_path):
    write(
        project / "bench/mine",
        {
            "mode/bench.yaml": "run: ./go",
            "mode/go": "#!/bin/sh\n",
            "builder/bench.yaml": "build: sh make.sh\nrun: 'true'",
            "builder/make.sh": "not-installed-yet",
            "runner/bench.yaml": "run: sh go.sh",
            "runner/go.sh": "not-installed-yet",
        },
    )
    env = os.environ | {"PATH": f"{os.environ['PATH']}:{tmp_path / 'bin'}"}
    assert "ok" not in {row["status"] for row in run(env=env).values()}
    (project / "bench/mine/mode/go").chmod(0o755)
    script(tmp_path / "bin/not-installed-yet", "")
    assert {row["status"] for row in run(env=env).values()} == {"ok"}


@pytest.mark.parametrize("how", ["cc", "CC"])
def test_a_changed_c_compiler_rebuilds_every_variant(project, run, tmp_path, own_cache, how):
    main = (
        "void passlab_collect(void);\nint main(int n, char **v) { if (n > 5) passlab_collect(); }"
    )
    write(project, {"bench/mine/a/main.c": main})
    write(project, {"bench/mine/b/bench.yaml": "build: ${CC:-cc} -c b.c\nrun: 'true'"})
    write(project, {"bench/mine/b/b.c": "int b;"})
    wrapper = tmp_path / "bin" / ("cc" if how == "cc" else "mine")
    env = os.environ | {"PATH": f"{wrapper.parent}:{os.environ['PATH']}"}
    env |= {"CC": "mine"} if how == "CC" else {}
    built, manifests = [], []
    for level in ("", "-O0"):
        script(wrapper, f'exec {shutil.which("cc")} "$@" {level}')
        built.append(run("--static", env=env))
        manifests.append(json.loads((project / "results/manifest.json").read_text()))
    assert int(built[1]["a"]["text_bytes"]) > int(built[0]["a"]["text_bytes"])
    assert built[1]["b"]["digest"] != built[0]["b"]["digest"]
    assert manifests[0]["tools"][f"{how} build"] != manifests[1]["tools"][f"{how} build"]


def test_a_tool_that_a_command_names_counts_without_being_listed(project, run, tmp_path):
    write(project, {"bench/mine/a/bench.yaml": "run: answer\nexpected: e", "bench/mine/a/e": "1\n"})
    env = os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    for answer, status in (("1", "ok"), ("2", "wrong-output")):
        script(tmp_path / "bin/answer", f"echo {answer}")
        assert run(env=env)["a"]["status"] == status


@pytest.mark.parametrize("when", ["build", "run"])
def test_a_file_edited_while_a_job_runs_is_not_stored_as_the_old_one(project, run, tmp_path, when):
    once, tool = tmp_path / "once", tmp_path / "tool"
    tool.write_text("old")
    edit = (
        f"test -e {once} || {{ touch {once}; echo new > {tool}; sleep 0.1; printf old > {tool}; }}"
    )
    commands = {"build": "'true'", "run": "'true'"} | {when: json.dumps(edit)}
    bench = "".join(f"{key}: {line}\n" for key, line in commands.items())
    write(project, {"bench/mine/a/bench.yaml": f"{bench}tools: {tool}"})
    assert "tool changed while it was in use" in run()["a"]["message"]
    assert not table(project / "results", "samples")
    assert run()["a"]["status"] == "ok"


def test_variants_built_on_either_side_of_an_edit_are_not_compared(project, cli, tmp_path):
    tool = tmp_path / "bin/maker"
    script(tool, f"[ -e {tmp_path}/once ] || {{ touch {tmp_path}/once; echo '#' >> {tool}; }}")
    bench = "build: maker\nrun: echo\naxes: {side: [a, b]}"
    config = "experiments: {e: {corpus: mine, vary: {side: [a, b]}}}\nstatic: true"
    write(project, {"bench/mine/p/bench.yaml": bench, "config.yaml": config})
    env = os.environ | {"PATH": f"{tool.parent}:{os.environ['PATH']}"}
    first = cli("run", "--", "--cores", "1", cwd=project, env=env)
    assert (first.returncode, "maker was not the same" in first.stderr) == (1, True)
    assert cli("run", cwd=project, env=env).returncode == 0


@pytest.mark.parametrize("text", ["", "{}"])
def test_damaged_work_is_made_again(project, cli, own_cache, text):
    write(project, {"bench/mine/a/main.c": HELLO_C, "bench/mine/a/expected.txt": "hello\n"})
    results = project / "results"
    assert cli("run", cwd=project).returncode == 0
    (before,) = table(results, "builds")
    for file in [*(results / "work").rglob("*"), *(own_cache / "stages").rglob("*")]:
        if file.is_file() and (text or "seal" not in file.name):
            file.write_text(text)
    assert cli("run", cwd=project).returncode == 0
    (after,) = table(results, "builds")
    assert (after["status"], after["digest"]) == ("ok", before["digest"])

    samples = table(results, "samples")
    for name in ("build/a/*/*/program", "measure/**/[0-9].json", "../tables/samples.csv"):
        next((results / "work").glob(name)).write_text(text)
        assert cli("run", *UNTIL_TABLES, cwd=project).returncode == 0
        assert table(results, "samples") == samples


def test_a_copied_project_reads_its_own_files(project, run, cli, tmp_path):
    write(project, {"bench/mine/a/main.c": '#include "n.h"\nint main(void) { return N; }'})
    write(project, {"bench/mine/a/n.h": "#define N 0", "bench/mine/a/expected.txt": ""})
    assert run()["a"]["status"] == "ok"
    copy = shutil.copytree(project, tmp_path / "copy")
    write(copy, {"bench/mine/a/n.h": "#define N 1"})
    assert cli("run", *UNTIL_TABLES, cwd=copy).returncode == 0
    assert table(copy / "results", "builds")[0]["status"] == "crashed"


def test_clean_shows_sizes_and_frees_only_what_is_named(project, run, cli, own_cache):
    write(project, {"bench/mine/a/main.c": HELLO_C})
    results = project / "results"
    run("--rounds", "3")
    run()

    def present():
        parts = {
            "stages": own_cache.glob("stages/*/*"),
            "builds": records(results, "build"),
            "measurements": [*records(results, "measure"), *results.glob("work/kept/*")],
            "runs": earlier.runs(results),
        }
        return [part for part, found in parts.items() if list(found)]

    shown = cli("clean", cwd=project).stdout
    left = present()
    assert all(f"--{part}" in shown for part in left)
    assert len(left) == 4
    while left:
        assert "Freed" in cli("clean", f"--{left.pop()}", cwd=project).stdout
        assert present() == left
    assert len(passlab.load(results).samples) == 4
    assert (own_cache / "toolchains/clang22").exists()
    assert cli("clean", "--runs", project, cwd=project).returncode == 2


@pytest.mark.parametrize("part", ["toolchains", "archives"])
def test_clean_frees_what_was_fetched_and_nothing_uses(tmp_path, cli, part):
    write(tmp_path, {f"{part}/llvm15/bin/llc": "x" * 2000, "downloads/a": "x"})
    env = os.environ | {"PASSLAB_CACHE": str(tmp_path)}
    assert "2.0 kB" in cli("clean", f"--{part}", cwd=tmp_path, env=env).stdout
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["a"]


def test_a_run_keeps_the_cache_within_its_limit(project, run, own_cache):
    write(project, {"bench/mine/a/main.c": HELLO_C})
    assert run(env=os.environ | {"PASSLAB_CACHE_LIMIT": "1K"})["a"]["status"] == "ok"
    assert sum(f.stat().st_size for f in own_cache.glob("stages/*/**/*") if f.is_file()) <= 1024


@pytest.mark.parametrize("name", ["résultats 𝄞", "007", "a: [b], 'c' \"d\" \\e #f"])
def test_results_go_to_the_folder_as_typed(project, cli, name):
    counting(project)
    assert cli("run", "--static", "-o", name, *UNTIL_TABLES, cwd=project).returncode == 0
    assert (project / name / "manifest.json").exists()


@pytest.mark.parametrize("place", ["Snakefile", "workflow/Snakefile"])
def test_the_projects_own_snakefile_is_used(project, cli, place):
    counting(project)
    rules = """\
        from passlab.workflow import RULES
        include: RULES
        rule all:
            default_target: True
            input: RESULTS, "mine.txt"
        rule mine:
            input: "results/tables/builds.csv"
            output: "mine.txt"
            shell: "wc -l < {input} > {output}"
        """
    write(project, {place: rules})
    assert cli("run", "--static", cwd=project).returncode == 0
    assert (project / "mine.txt").read_text() == "2\n"


def test_a_snakefile_about_something_else_is_left_alone(project, run):
    counting(project)
    write(project, {"Snakefile": "rule all:\n  shell: 'false'\n"})
    assert run("--static")["a"]["status"] == "ok"


def test_a_read_only_project_runs_with_its_results_elsewhere(project, tmp_path, tool):
    write(project, {"bench/mine/a/bench.yaml": "build: touch built\nrun: test -e built"})
    subprocess.run(["chmod", "-R", "a-w", project], check=True)
    # Root ignores modes unless it gives up the right to.
    bound = [tool("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def attempt(*arguments):
        argv = [*bound, sys.executable, "-m", "passlab", "run", *arguments]
        return subprocess.run(argv, cwd=project, capture_output=True, text=True)

    refused, done = attempt(), attempt("-o", "../out")
    assert (refused.returncode, "Traceback" in refused.stderr) == (2, False)
    assert "read-only" in refused.stderr
    assert done.returncode == 0, done.stderr
    assert table(tmp_path / "out", "builds")[0]["status"] == "ok"


def test_files_that_a_command_names_count_unless_it_writes_them(project, run, tmp_path):
    benches = {
        "word": "run: sh {folder}/../../../lib/answer.sh",
        "argument": f"run: sh\nargs: [{project}/lib/answer.sh]",
        "variable": f"run: sh $LIB/answer.sh\nenv: {{LIB: {project}/lib}}",
        "built": "build: cp -r {folder}/../../../lib .\nrun: sh lib/answer.sh",
        "logging": f"run: echo 1 | tee -a {tmp_path}/log",
    }
    (tmp_path / "log").touch()
    for name, bench in benches.items():
        write(project / "bench/mine" / name, {"bench.yaml": bench, "expected.txt": "1"})
    write(project, {"lib/answer.sh": "echo 1"})
    assert {row["status"] for row in run().values()} == {"ok"}
    runs = (tmp_path / "log").read_text()
    write(project, {"lib/answer.sh": "echo 2"})
    assert [name for name, row in run().items() if row["status"] == "ok"] == ["logging"]
    assert (tmp_path / "log").read_text() == runs


def test_a_childs_file_past_the_limit_is_named(project, run):
    write(project, {"bench/mine/a/bench.yaml": "run: head -c 80000000 /dev/zero >$TMPDIR/x; true"})
    assert "more than 64 MiB" in run()["a"]["message"]
