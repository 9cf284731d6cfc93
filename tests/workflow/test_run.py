"""Whole runs, from sources to the report, on the real toolchains."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

import passlab
from passlab.model import axes
from tests.workflow.projects import HELLO_C, REPOSITORY, records, snakemake, table, write

LISTS = """\
let rec build n = if n = 0 then [] else let text = string_of_int n in text :: build (n - 1)
let () = print_int (List.length (build (int_of_string Sys.argv.(1)))); print_newline ()
"""
EXTERNAL = """\
build: echo {flavour} > built
run: sh run.sh
axes: {flavour: [a, "b; c"]}
metrics: metrics.json
"""
SCRIPT = 'echo "{\\"size\\": $(wc -c < built)}" > metrics.json'
CONFIG = """\
experiments:
  coloring: {corpus: ocaml, vary: {coloring: [on, off]}}
  peers: {corpus: ocaml, peer: ocamlopt}
  heap: {corpus: ocaml, vary: {heap: [2, 8]}}
  opt: {corpus: c, vary: {opt: [O2, O0]}}
  elsewhere: {corpus: external, vary: {flavour: [a, "b; c"]}}
sampling: {rounds: 2}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("run") / "my project"
    write(
        folder,
        {
            "config.yaml": CONFIG,
            "bench/ocaml/lists/main.ml": LISTS,
            "bench/ocaml/lists/bench.yaml": "args: 20000",
            "bench/c/hello/main.c": HELLO_C,
            "bench/external/a script/bench.yaml": EXTERNAL,
            "bench/external/a script/run.sh": SCRIPT,
        },
    )
    assert cli("init", folder).returncode == 0
    done = cli("run", "--history", "history", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == "Report: results/report/index.html"
    assert "build lists (coloring=off)" in done.stderr
    return folder


def rows(project, name, **wanted):
    return [row for row in table(project / "results", name) if wanted.items() <= row.items()]


def test_a_run_writes_its_tables_manifest_and_report(project):
    results = project / "results"
    for name in ("samples", "builds", "functions", "effects"):
        assert {"experiment", "program", "variant", *axes.AXES, "flavour"} <= set(
            rows(project, name)[0]
        )
    assert {row["status"] for row in rows(project, "builds")} == {"ok"}
    manifest = json.loads((results / "manifest.json").read_text())
    assert (manifest["format"], manifest["tools"]["ocaml"]) == (1, "5.3.0")
    assert manifest["host"]["hostname"] == rows(project, "samples")[0]["host"]
    assert (results / "report/index.html").exists()
    assert list((project / "history").rglob("*.json"))


def test_pyperf_reads_the_samples(project):
    files = sorted((project / "results/pyperf").glob("coloring.coloring*"))
    assert len(files) == 2
    subprocess.run([sys.executable, "-m", "pyperf", "compare_to", *files], check=True)


def test_the_variants_really_differ(project):
    (slots,) = rows(
        project, "effects", program="lists", variant="coloring=off", metric="root_slots"
    )
    assert float(slots["ratio"]) > 1
    assert len({row["digest"] for row in rows(project, "builds", experiment="opt")}) == 2


def test_a_heap_sweep_runs_one_executable_under_several_limits(project):
    samples = rows(project, "samples", experiment="heap")
    assert len({row["digest"] for row in samples}) == 1
    assert len({row["heap_limit_bytes"] for row in samples}) == 2


def test_ocamlopt_is_in_the_same_tables(project):
    assert int(rows(project, "samples", variant="ocamlopt")[0]["allocated_words"]) > 20000
    assert rows(project, "functions", variant="ocamlopt")[0]["stack_bytes"]
    assert rows(project, "effects", variant="passlab", baseline="ocamlopt", metric="wall_s")


def test_a_metric_that_does_not_apply_is_empty(project):
    assert {row["root_slots"] for row in rows(project, "builds", program="hello")} == {""}
    assert {row["gc_s"] for row in rows(project, "samples", program="hello")} == {""}


def test_a_program_built_elsewhere_gets_its_axes_and_reports_metrics(project):
    (size,) = rows(project, "effects", program="a script", variant="flavour=b; c", metric="size")
    assert (float(size["baseline_value"]), float(size["value"])) == (len("a\n"), len("b; c\n"))


def test_a_second_run_does_nothing(project):
    done = snakemake(project, "--config", "history=history")
    assert done.returncode == 0
    assert "Nothing to be done" in done.stderr


def test_snakemakes_report_holds_the_figures(project):
    done = snakemake(project, "--report", "report.zip", "--config", "history=history")
    assert done.returncode == 0, done.stderr
    names = zipfile.ZipFile(project / "report.zip").namelist()
    assert [name for name in names if name.endswith("coloring.svg")]


def test_a_static_run_elsewhere_leaves_the_results_alone(project, cli):
    before = records(project / "results", "tables")
    done = cli("run", "opt", "--static", "-o", "other results", "--", "--cores", "1", cwd=project)
    assert done.returncode == 0, done.stderr
    assert {row["program"] for row in table(project / "other results", "builds")} == {"hello"}
    assert not table(project / "other results", "samples")
    assert records(project / "results", "tables") == before


def test_an_option_joins_the_sampling_that_snakemake_is_given(project, cli):
    words = ["opt", "--rounds", "3", "-o", "joined", "--", "--config", "sampling={seed: 7}"]
    assert cli("run", *words, cwd=project).returncode == 0
    sampling = passlab.load(project / "joined").manifest["config"]["sampling"]
    assert (sampling["rounds"], sampling["seed"]) == (3, 7)


def test_a_mistake_stops_the_run_before_any_work(project, cli):
    done = cli("run", "-o", "unused", "--", "--config", "preset=ful", cwd=project)
    assert done.returncode == 2
    assert "no preset 'ful'" in done.stderr
    assert not (project / "unused").exists()


def test_record_takes_each_sizes_output_from_ocamlopt(tmp_path, cli):
    write(tmp_path, {"main.ml": LISTS, "bench.yaml": "args: 7\nsizes: {small: {args: 2}}"})
    assert cli("record", tmp_path).returncode == 0
    assert (tmp_path / "expected.txt").read_text() == "7\n"
    assert (tmp_path / "expected.small.txt").read_text() == "2\n"
    write(tmp_path, {"bench.yaml": "args: seven"})
    assert cli("record", tmp_path).returncode == 1
    assert (tmp_path / "expected.txt").read_text() == "7\n"


def test_fetch_names_only_what_is_needed(project, cli):
    assert [
        line.split(":")[0] for line in cli("fetch", "peers", cwd=project).stdout.splitlines()
    ] == ["ocaml"]


def test_a_wheel_carries_all_that_init_and_run_need(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    (tmp_path / "site/passlab/starter/bench/from-the-wheel").touch()

    def passlab(*arguments):
        argv = [sys.executable, "-m", "passlab", *arguments]
        env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.run(
            argv, cwd=tmp_path, env=env, capture_output=True, text=True, check=True
        )

    passlab("init", ".", "--github")
    assert (tmp_path / "config.yaml").read_text() == (REPOSITORY / "config.yaml").read_text()
    assert (tmp_path / "bench/from-the-wheel").exists()
    assert (tmp_path / ".github/workflows/passlab.yml").exists()
    planned = passlab("run", "--", "--dry-run")
    assert "rule measure" in planned.stdout
