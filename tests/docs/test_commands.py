"""Every command in the manual is checked, and those in its code blocks are run as typed."""

import fnmatch
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pyperf
import pytest

from tests.commands.repositories import commit, git, write
from tests.docs import manual, usage
from tests.docs.manual import PAGES, REPOSITORY
from tests.experiment.test_database import PROJECT

# Checked, but too heavy to run here.
NOT_RUN = (
    "make*",
    ". .venv/bin/activate",
    "pip install *",
    "pytest *",
    "python -m tests.perf.*",
    "*preset?full*",
    "*preset?real*",
    "snakemake --profile profiles/slurm",  # tests/workflow/test_slurm.py
    "passlab compare * --profile profiles/slurm",  # tests/workflow/test_compare_on_slurm.py
    "sbatch *",  # likewise
    "passlab bisect good main",  # tests/commands/test_bisect.py
)
PAGES_NOT_RUN = (
    "performance.md",  # long measurements
    "checker.md",  # its command fails on purpose, and has a test of its own below
    "dialect.md",  # tests/compiler/gc/collectors/test_ir_corpus.py runs its commands
    "projects.md",  # it changes folder, and has a test of its own below
    "report.md",  # tests/report/test_stored_run.py does
)
# Here it would take the whole of the real corpus.
IN_A_NEW_PROJECT = {"passlab run": "passlab run -- --dry-run"}

ML = 'let () = print_endline "hello"\n'
C = "int main(void) { return 0; }\n"
STAND_IN = {
    ".gitignore": "*\n!/config.yaml\n!/bench/\n!/bench/**\n",
    "config.yaml": "experiments:\n  coloring: {corpus: ocaml, tags: default, "
    "vary: {coloring: [on, off]}}\nsampling: {rounds: 2}\n",
    "bench/ocaml/brief/main.ml": ML,
    "bench/ocaml/brief/expected.txt": "hello\n",
    "bench/ocaml/sat/main.ml": ML,
    "bench/ocaml/sat/bench.yaml": "tags: other",
    "bench/ocaml/mine/main.ml": ML,
    "bench/ocaml/mine/bench.yaml": "tags: other",
    "bench/c/btree/main.c": C,
    "main.c": C,
    "tree.c": "int depth(void) { return 1; }\n",
    "main.ml": ML,
    "ast.mli": "type t = int\n",
    "lexer.mll": "rule token = parse eof { () }\n",
    "parser.mly": "%token END\n%start all\n%type <unit> all\n%%\nall: END { () };\n",
    "library.ll": "define void @api_open() {\n  ret void\n}\n",
}


def text_of(name):
    return manual.page(name).read_text()


def commands_to_run(text):
    commands = manual.block_commands(text)
    return [c for c in commands if not any(fnmatch.fnmatch(c, heavy) for heavy in NOT_RUN)]


def with_branches(folder):
    commit(folder)
    git(folder, "branch", "topic")


def with_things_to_compare(folder):
    # A program that needs no build, since the README's comparison has one that does.
    program = {"bench/shell/quick/bench.yaml": "run: echo hello"}
    config = "experiments: {all: {corpus: shell}}\nsampling: {rounds: 2}\n"
    write(folder, program | {"config.yaml": config})
    with_branches(folder)
    for name in ("results", "old-results"):
        shutil.copytree(REPOSITORY / "tests/report/stored/results", folder / name)
    for name in ("before.json", "after.json"):
        run = pyperf.Run([1.0], metadata={"name": "quick"}, collect_metadata=False)
        pyperf.Benchmark([run] * 6).dump(str(folder / name))


def with_a_regression(folder):
    config = "experiments: {levels: {corpus: c, vary: {opt: [O2, O3]}}}\nsampling: {rounds: 2}\n"
    commit(folder, {"config.yaml": config})
    git(folder, "branch", "good")
    commit(folder, {"bench/c/btree/main.c": "int main(int n, char **w) { return w[n] != 0; }\n"})


def with_the_worked_collector(folder):
    text = text_of("collectors.md")
    config = manual.blocks(text, "yaml")[-1] + "sampling: {rounds: 2}\n"
    write(folder, {"sweep.c": manual.blocks(text, "c")[0], "config.yaml": config})


def with_the_worked_pass(folder):
    text = text_of("passes.md")
    config = manual.blocks(text, "yaml")[0] + "sampling: {rounds: 2}\n"
    write(folder, {"count_calls.py": manual.blocks(text, "python")[0], "config.yaml": config})


def with_unplaced_ir(folder):
    for name in ("f.ll", "a.ll", "b.ll"):
        shutil.copy(REPOSITORY / "tests/report/two_lifetimes.ll", folder / name)


# What a page's reader would have, beyond the stand-in project.
PREPARE = {
    "README.md": with_branches,
    "causes.md": with_a_regression,
    "ci.md": with_things_to_compare,
    "collectors.md": with_the_worked_collector,
    "passes.md": with_the_worked_pass,
    "roots.md": with_unplaced_ir,
}
# What they would have afterwards.
MADE = {
    "README.md": ["results/report/index.html", "sizes/tables/builds.csv", "../mine/config.yaml"],
    "causes.md": ["results/history-report/index.html"],
    "internalize.md": ["out.ll"],
    "llvm.md": ["program", "sat", "ir/00-frontend"],
    "ocaml.md": ["main", "stages/00-frontend"],
    "passes.md": ["results/report/experiments/counting", "btree"],
    "programs.md": ["bench/ocaml/mine/expected.txt"],
    "roots.md": ["f.late.ll", "out/b.ll"],
}


def shell(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )


def follow(commands, folder):
    substitutes = {}
    for command in commands:
        if command.startswith("cd "):
            folder, substitutes = folder / command.removeprefix("cd "), IN_A_NEW_PROJECT
            continue
        done = shell(substitutes.get(command, command), folder)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"


@pytest.fixture
def project(tmp_path):
    write(tmp_path / "a project", STAND_IN)
    return tmp_path / "a project"


@pytest.mark.parametrize(
    "name",
    [
        path.name
        for path in PAGES
        if path.name not in PAGES_NOT_RUN and commands_to_run(path.read_text())
    ],
)
def test_a_reader_can_follow_the_page(name, project):
    if name in PREPARE:
        PREPARE[name](project)
    follow(commands_to_run(text_of(name)), project)
    assert [made for made in MADE.get(name, ()) if not (project / made).exists()] == []


def test_the_checkers_session_reads_as_shown(project):
    with_unplaced_ir(project)
    follow(["passlab roots a.ll -o f.ll --stage late"], project)
    placed = (project / "f.ll").read_text()
    write(project, {"f.ll": re.sub(r"(?m)^ *store ptr addrspace\(10\) %.*\n", "", placed, count=1)})
    (session,) = manual.blocks(text_of("checker.md"), "console")
    command, *shown = session.splitlines()
    done = shell(command.removeprefix("$ "), project)

    def shape(lines):
        return {re.sub(r":\d+:|[@%][\w.]+|(?<=safepoint: ).*", "", line) for line in lines}

    assert done.returncode == 1
    assert shape((done.stdout + done.stderr).splitlines()) == shape(shown)


def test_the_python_example_of_internalize_runs(project, monkeypatch):
    monkeypatch.chdir(project)
    names = {}
    exec(manual.blocks(text_of("internalize.md"), "python")[0], names)
    assert "define void @api_open" in names["text"]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_commands_name_real_options_and_files(path):
    text = path.read_text()
    for command in dict.fromkeys(manual.block_commands(text) + manual.inline_commands(text)):
        print(command)
        usage.check(command)


def test_both_ways_to_choose_what_to_run_are_valid():
    rows = re.findall(r"(?m)^\| [a-z].* \| `(.*)` \| `(.*)` \|$", text_of("running.md"))
    assert rows
    for options, keys in rows:
        usage.check(f"passlab run {options}")
        usage.check(f"snakemake --config {keys}")


@pytest.mark.parametrize(
    "command",
    [
        "passlab rnu",
        "passlab run --program x",
        "passlab run --preset ful",
        "passlab run -- --forcerun timing",
        "passlab build a.ml -o a --set colouring=off",
        "snakemake --config presett=full",
        "snakemake --profile profiles/pbs",
        "snakemake --no-such-option",
        "make tests",
        "pytest tests/nowhere",
        "python -m tests.perf.nothing",
        "python -m tests.perf.julia --corpora DIR",
        "sbatch --wrap 'passlab go'",
        "meson setup build",
    ],
)
def test_a_planted_mistake_is_caught_without_running(command):
    with pytest.raises((Exception, SystemExit)):
        usage.check(command)


def test_a_planted_mistake_is_caught_by_running(project):
    commands = commands_to_run("```sh\nmake\ntrue && passlab check missing.ll  # a comment\n```\n")
    assert commands == ["true", "passlab check missing.ll"]
    with pytest.raises(AssertionError, match=r"missing\.ll"):
        follow(commands, project)


def test_a_cmake_project_is_measured_as_its_page_says(tmp_path, tool):
    tool("cmake")
    write(tmp_path / "project", {name: textwrap.dedent(text) for name, text in PROJECT.items()})
    text = text_of("projects.md").partition("\n## Choosing")[0].replace("[tests]", "[check]")
    (configure, measure), (bench, config) = (manual.blocks(text, kind) for kind in ("sh", "yaml"))
    assert len(bench.splitlines()) <= 5
    assert subprocess.run(["sh", "-ec", configure], cwd=tmp_path).returncode == 0
    files = {"bench/mine/app/bench.yaml": bench, "bench/mine/app/input.txt": ""}
    write(tmp_path / "study", files | {"config.yaml": config.replace("budget_s: 60", "rounds: 2")})
    done = shell(measure, tmp_path / "study")
    assert done.returncode == 0, done.stderr
    assert all(f"{name} against ordinary: " in done.stdout for name in ("O3", "lto", "pgo"))
