"""Runs that could measure the wrong thing, through `passlab run`."""

import sys
from dataclasses import replace

import pytest

from passlab.experiment import building, timing
from passlab.model.sampling import Sampling
from tests.workflow.projects import planned, table, write

CONFIG = """\
experiments:
  plain: {corpus: plain}
  answers: {corpus: answers, vary: {answer: [right, wrong]}}
sampling: {rounds: 2}
"""
ANSWER = "axes: {answer: [right, wrong]}\n"
FLOAT = ANSWER + "run: if [ {answer} = right ]; then echo 0.30000001; else echo 0.3; fi\n"
SKIPS_WORK_ONCE_DONE = """\
#include <stdio.h>
#include <unistd.h>
int main(void) {
    if (remove("todo") == 0) usleep(50000);
    return 0;
}
"""
DIES = 'let () = failwith "no such luck"\n'
FILES = {
    "config.yaml": CONFIG,
    "data/words": "outside\n",
    "bench/plain/consumes/main.c": SKIPS_WORK_ONCE_DONE,
    "bench/plain/consumes/todo": "",
    "bench/plain/consumes/bench.yaml": "inputs: todo",
    "bench/plain/caches/bench.yaml": "run: test -e done || sleep 0.05; touch done",
    "bench/plain/dies/main.ml": DIES,
    "bench/plain/should_die/main.ml": DIES,
    "bench/plain/should_die/bench.yaml": "exit_status: 2",
    "bench/plain/daemon/bench.yaml": "run: sleep 300 &",
    "bench/plain/outside/bench.yaml": "run: cat words\ninputs: ../../../data/words",
    "bench/plain/outside/expected.txt": "outside",
    "bench/plain/package/bench.yaml": f"run: '{sys.executable} .'",
    "bench/plain/package/__main__.py": "print(1)",
    "bench/plain/package/expected.txt": "1\n",
    "bench/answers/file/bench.yaml": ANSWER + "run: echo {answer} > result",
    "bench/answers/ignored/bench.yaml": ANSWER + "run: echo {answer} > log\nignore_files: log",
    "bench/answers/exact/bench.yaml": FLOAT,
    "bench/answers/tolerant/bench.yaml": FLOAT + "tolerance: 1e-6",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory, cli):
    folder = write(tmp_path_factory.mktemp("runs"), FILES)
    done = cli("run", cwd=folder)
    assert done.returncode == 1, done.stderr
    return folder


def rows(project, name, program):
    return [row for row in table(project / "results", name) if row["program"] == program]


@pytest.mark.parametrize("program", ["consumes", "caches"])
def test_every_run_does_the_work(project, program):
    samples = rows(project, "samples", program)
    assert [float(row["wall_s"]) >= 0.05 for row in samples] == [True] * 4
    assert all(row["cpu"].isdecimal() for row in samples)


@pytest.mark.parametrize(
    ("program", "statuses", "words"),
    [
        ("dies", ["unverified"], "no such luck"),
        ("daemon", ["left-child"], "sleep 300"),
        ("file", ["ok", "wrong-output"], "'result'"),
        ("exact", ["ok", "wrong-output"], "`tolerance: 4e-08`"),
    ],
)
def test_a_run_that_is_wrong_is_not_timed(project, program, statuses, words):
    builds = rows(project, "builds", program)
    assert [row["status"] for row in builds] == statuses
    assert words in (project / "results" / builds[-1]["log"]).read_text()
    assert builds[-1]["variant"] not in {
        row["variant"] for row in rows(project, "samples", program)
    }


@pytest.mark.parametrize("program", ["should_die", "outside", "package", "ignored", "tolerant"])
def test_a_run_that_is_right_is_timed(project, program):
    assert {row["status"] for row in rows(project, "builds", program)} == {"ok"}
    assert rows(project, "samples", program)


def test_record_refuses_a_program_that_dies_and_says_how(project, cli):
    done = cli("record", "bench/plain/dies", cwd=project)
    assert done.returncode == 1
    assert "no such luck" in done.stderr
    assert not (project / "bench/plain/dies/expected.txt").exists()


def test_each_cell_is_held_to_its_own_oracle_and_to_the_first(tmp_path):
    """The axis gives a build's name, what it prints, and its exit status."""
    values = ["first 1 0", "wrong 9 0", "other 2 0", "lost 1 0", "o1 1 0", "o2 2 0", "o3 1 3"]
    bench = f"""\
        axes: {{does: {values}}}
        run: set -- $PASSLAB_AXIS_DOES; echo $1 >> {tmp_path}/log; echo $2; exit $3
    """
    config = f"experiments: {{e: {{corpus: c, vary: {{does: {values}}}}}}}"
    write(tmp_path, {"config.yaml": config, "bench/c/p/bench.yaml": bench})
    plan, named = planned(tmp_path), {}
    for cell in plan.cells:
        name = cell.settings["does"].split()[0]
        built = building.build(plan.recipes[cell.build], tmp_path / name)
        write(tmp_path / name, {"1.json": built.model_dump_json()})
        update = {"variant": name, "build": f"{name}/1.json"}
        named[name] = cell.model_copy(update=update | {"subject": replace(cell.subject, name=name)})
    oracles = {"first": "o1", "wrong": "o1", "other": "o2", "lost": "o3"}
    cells = [named[n].model_copy(update={"oracle": named[o]}) for n, o in oracles.items()]
    job = timing.TimingJob(cells=cells, sampling=Sampling(rounds=1), controls=["e"])
    job = timing.TimingJob.model_validate_json(job.model_dump_json())
    result = timing.measure(job, tmp_path, tmp_path / "kept")
    failures = {failure.variant: failure.message for failure in result.failures}
    assert failures.keys() == {"wrong", "other", "lost"}
    assert "the reference build" in failures["wrong"]
    assert "a run of first" in failures["other"]
    assert "o3 exited with status 3" in failures["lost"]
    assert [n for n in (tmp_path / "log").read_text().split() if n[1].isdigit()] == [
        "o1",
        "o2",
        "o3",
    ]


def test_a_c_program_is_held_to_an_ordinary_build(tmp_path, cli):
    """The pass is the planted fault. It is in every variant, so only the oracle can tell."""
    main = '#include <stdio.h>\nint main(void) { puts("right"); return 0; }\n'
    config = """\
        experiments:
          sound: {corpus: c, vary: {opt: [O2, O0]}}
          faulty: {corpus: c, set: {pass: spoil}}
        passes: {spoil: {command: sed s/right/wrong/}}
        sampling: {rounds: 1}
        """
    write(tmp_path, {"config.yaml": config, "bench/c/a/main.c": main})
    done = cli("run", "--", "--until", "tables", cwd=tmp_path)
    assert "build a (clang opt=O0)" in done.stderr
    rows = table(tmp_path / "results", "builds")
    assert [row["status"] for row in rows] == ["ok", "ok", "wrong-output"]
    assert "reference build" in rows[2]["message"]
