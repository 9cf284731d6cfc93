"""Programs that fail, and runs that are cut short."""

import itertools
import os
import signal

import pytest

from passlab.experiment.timing import JOURNAL
from tests.workflow.projects import (
    HELLO_ML,
    processes_of,
    records,
    start_run,
    table,
    wait_for,
    write,
)

CONFIG = "experiments: {e: {corpus: mine}}\nsampling: {rounds: 6, profile_s: 0, pause_runs: 0}\n"
UNTIL_TIMED = ("--", "--until", "measure")


def scripts(folder, **benches):
    files = {f"bench/mine/{name}/bench.yaml": bench for name, bench in benches.items()}
    return write(folder, {"config.yaml": CONFIG, **files})


def statuses(folder):
    return {row["program"]: row["status"] for row in table(folder / "results", "builds")}


def test_failures_stop_no_other_program_and_all_are_tried_again(tmp_path, cli):
    mended = tmp_path / "mended"
    scripts(
        tmp_path,
        good="run: echo hello",
        wrong="run: echo bye",
        crashing="run: kill -SEGV $$",
        hanging=f"run: test -e {mended} || sleep 1000\ntime_limit_s: 2",
        killed=f"build: test -e {mended} || kill -KILL $$\nrun: 'true'",
        full=f"build: test -e {mended} || /bin/echo x > /dev/full\nrun: 'true'",
    )
    files = {"wrong/expected.txt": "hello\n", "ill_typed/main.ml": HELLO_ML + 'let _ = 1 + ""'}
    write(tmp_path / "bench/mine", files)
    first = cli("run", cwd=tmp_path)
    assert first.returncode == 1
    assert "FAILED wrong (default): wrong-output" in first.stderr
    lasting = {
        "good": "ok",
        "wrong": "wrong-output",
        "crashing": "crashed",
        "ill_typed": "build-failed",
    }
    passing = {"hanging": "timeout", "killed": "build-failed", "full": "build-failed"}
    assert statuses(tmp_path) == lasting | passing
    results = tmp_path / "results"
    assert {row["program"] for row in table(results, "samples")} == {"good"}
    (log,) = [row["log"] for row in table(results, "builds") if row["program"] == "ill_typed"]
    assert "has type" in (results / log).read_text()

    before = records(results, "measure")
    mended.touch()
    assert cli("run", cwd=tmp_path).returncode == 1
    assert statuses(tmp_path) == lasting | dict.fromkeys(passing, "ok")
    redone = records(results, "measure").items() - before.items()
    assert {path.parts[-5] for path, _ in redone} == {*passing, *lasting} - {"good"}

    third = cli("run", cwd=tmp_path)
    assert third.returncode == 1
    assert "FAILED wrong" in third.stderr


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.killpg, signal.SIGKILL), (os.kill, signal.SIGKILL)],
    ids=["ctrl-c", "kill-the-group", "kill-snakemake"],
)
def test_a_run_cut_short_while_timing_keeps_its_rounds(tmp_path, cli, send, number):
    count, stuck = tmp_path / "count", tmp_path / "stuck"
    # Two runs verify the baseline and its control, and eight more make four of the six rounds.
    script = f"echo >> {count}; [ $(wc -l < {count}) != 11 ] || {{ touch {stuck}; sleep 1000; }}"
    scripts(tmp_path, slow=f"run: sh -c '{script}'\ntime_limit_s: 900")
    run = start_run(tmp_path, *UNTIL_TIMED)
    wait_for(stuck.exists)
    send(run.pid, number)
    assert run.wait(60) != 0
    wait_for(lambda: not processes_of(tmp_path), 60)
    done = cli("run", *UNTIL_TIMED, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert len(count.read_text()) == 11 + 2 + 2 * 2


def test_a_full_disk_is_named_and_costs_no_finished_round(tmp_path, cli):
    count, kept = tmp_path / "count", tmp_path / "kept"
    fill = f"j=$(find {tmp_path} -name {JOURNAL}); mv $j {kept}; ln -s /dev/full $j"
    script = f"echo >> {count}; [ $(wc -l < {count}) != 11 ] || {{ {fill}; }}"
    scripts(tmp_path, slow=f"run: sh -c '{script}'")
    full = cli("run", *UNTIL_TIMED, cwd=tmp_path)
    assert full.returncode == 2
    assert "No space left on device" in full.stdout
    kept.replace(next(tmp_path.rglob(JOURNAL)))
    assert cli("run", *UNTIL_TIMED, cwd=tmp_path).returncode == 0
    assert len(count.read_text()) == 12 + 2 + 2 * 2


def test_a_run_killed_while_building_leaves_no_process_and_no_lock(tmp_path, cli):
    stuck = tmp_path / "stuck"
    scripts(tmp_path, slow=f"build: test -e {stuck} || (touch {stuck}; sleep 1000)\nrun: 'true'")
    run = start_run(tmp_path, *UNTIL_TIMED)
    wait_for(stuck.exists)
    second = cli("run", *UNTIL_TIMED, cwd=tmp_path)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    assert second.returncode == 2
    assert "another run is writing" in second.stderr
    wait_for(lambda: not processes_of(tmp_path), 60)
    assert cli("run", *UNTIL_TIMED, cwd=tmp_path).returncode == 0
    assert records(tmp_path / "results", "measure")


def test_a_toolchain_that_is_not_there_stops_the_run_at_once(tmp_path, cli):
    write(tmp_path, {"config.yaml": CONFIG, "bench/mine/a/main.ml": HELLO_ML})
    done = cli("run", cwd=tmp_path, env=os.environ | {"PASSLAB_OCAML": str(tmp_path)})
    assert done.returncode == 2
    assert "not an install of ocaml" in done.stderr
    assert not records(tmp_path / "results", "build")


def test_timing_runs_alone_even_under_jobs(tmp_path, cli):
    trace = tmp_path / "trace"
    bench = "build: echo built >> {0}\nrun: echo {1} >> {0}; sleep 0.1"
    scripts(tmp_path, a=bench.format(trace, "a"), b=bench.format(trace, "b"))
    assert cli("run", *UNTIL_TIMED, "--jobs", "4", cwd=tmp_path).returncode == 0
    turns = [name for name, _ in itertools.groupby(trace.read_text().split())]
    assert (turns.count("a"), turns.count("b")) == (1, 1)
