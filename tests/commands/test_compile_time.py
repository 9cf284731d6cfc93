"""Compile time in `passlab compare` and `passlab run`, with planted changes that dwarf noise."""

import json
import shutil

import pytest

import passlab
from tests.commands.repositories import commit, copy_passlab, write
from tests.workflow.projects import REPOSITORY

UNTIMED = "wall_s: off, cpu_s: off, max_rss_bytes: off"
SAMPLING = f"sampling: {{rounds: 3, threshold: 30%, thresholds: {{{UNTIMED}}}}}\n"
MAIN = "define i32 @main() {\n  ret i32 0\n}\n"
BURN = "import time\nend = time.process_time() + %s\nwhile time.process_time() < end: pass\n"
PASS = "import work\n\ndef run(text):\n    return text\n"
PASSES = "passes: {mine: {python: 'mine.py:run'}}\n"
BUILD = "build: sh {folder}/../../../compiler\nrun: sh program\ntools: [../../../compiler]\n"
WRITE = "test ! -e program\necho 'echo ok' > program\n"


def config(settings="", more=""):
    return f"experiments: {{e: {{corpus: own, {settings}}}}}\n{SAMPLING}{more}"


@pytest.fixture
def with_pass(tmp_path):
    files = {"bench/own/p/main.ll": MAIN, "bench/own/p/expected.txt": ""}
    files |= {"config.yaml": config("set: {pass: mine}", PASSES), "mine.py": PASS, "work.py": ""}
    commit(tmp_path / "my project", files)
    return tmp_path / "my project"


@pytest.fixture
def with_command(tmp_path):
    files = {"bench/own/p/bench.yaml": BUILD, "bench/own/p/expected.txt": "ok\n"}
    files |= {"config.yaml": config(), "compiler": f"set -e\n{WRITE}"}
    commit(tmp_path / "my project", files)
    return tmp_path / "my project"


@pytest.fixture
def compare(cli):
    def run(project, *options):
        done = cli("compare", "HEAD", ".", "--format", "json", *options, cwd=project)
        document = json.loads(done.stdout)
        timed = {e["metric"]: e for e in document["effects"] if e["metric"].startswith("rebuild_")}
        return done.returncode, timed, document

    return run


def test_a_pass_that_burns_time_and_memory_fails(with_pass, compare, tmp_path):
    write(with_pass, {"work.py": BURN % 0.5 + "held = b'x' * (80 << 20)\n"})
    status, timed, document = compare(with_pass, "--report", tmp_path / "report")
    assert status == 1
    assert list(timed) == ["rebuild_pass_s", "rebuild_pass_rss_bytes"]
    assert [(e["verdict"], e["gate"], e["samples"]) for e in timed.values()] == [
        ("worse", "fail", 3)
    ] * 2
    assert "nothing that is built" not in document["outcome"]
    assert "rebuild_pass_s" in [mean["metric"] for mean in document["geometric_means"]]
    results = passlab.load(tmp_path / "report")
    assert list(results.rebuilds["rebuild_stage"]) == ["pass"] * 3
    [page] = (tmp_path / "report/report/experiments").glob("*/index.html")
    assert "pass stage time" in page.read_text()


def test_an_unchanged_pass_is_not_timed_although_it_lies_elsewhere(with_pass, compare):
    write(with_pass, {"bench/own/p/main.ll": MAIN.replace("ret", "%a = add i32 1, 2\n  ret")})
    status, timed, _ = compare(with_pass)
    assert (status, list(timed)) == (0, [])
    _, timed, _ = compare(with_pass, "--compile-time", "all", "--rounds", "1", "--static")
    assert {"rebuild_frontend_s", "rebuild_pass_s", "rebuild_total_s"} <= timed.keys()
    assert "rebuild_codegen_s" not in timed  # the optimiser made them alike again


def test_a_costly_pass_that_only_head_has_fails_by_the_total(with_pass, compare):
    commit(with_pass, {"config.yaml": config(more=PASSES), "work.py": BURN % 1})
    write(with_pass, {"config.yaml": config("set: {pass: mine}", PASSES)})
    status, timed, _ = compare(with_pass)
    assert status == 1
    assert [(name, e["baseline_value"], e["gate"]) for name, e in timed.items()] == [
        ("rebuild_pass_s", 0, "pass"),
        ("rebuild_total_s", 0, "fail"),
    ]


@pytest.mark.parametrize(
    ("work", "method"),
    [(f"python3 -c '{BURN % 0.4}'", "turns"), ("sleep 0.6", "alone")],
    ids=["a child computes", "it sleeps"],
)
def test_a_slower_build_command_fails(with_command, compare, work, method):
    write(with_command, {"compiler": f"set -e\n{work}\n{WRITE}"})
    status, timed, _ = compare(with_command)
    effect = timed["rebuild_command_s"]
    assert (status, effect["gate"]) == (1, "fail")
    assert effect["judged_by"] == method


def test_the_key_of_the_base_turns_it_off(with_command, compare):
    commit(with_command, {"config.yaml": config().replace("rounds", "compile_time: off, rounds")})
    write(with_command, {"compiler": f"sleep 0.6\n{WRITE}", "config.yaml": config()})
    assert compare(with_command)[:2] == (0, {})


def test_builds_that_get_in_each_others_way_are_timed_alone(with_command, compare, tmp_path):
    locked = f"set -e\nmkdir {tmp_path}/lock\npython3 -c '{BURN % 0.1}'\nrmdir {tmp_path}/lock\n"
    commit(with_command, {"compiler": locked + WRITE})
    write(with_command, {"compiler": f"{locked}{WRITE}# edited"})
    _, timed, document = compare(with_command, "--", "--cores", "1")
    assert not document["not_judged"]
    assert timed["rebuild_command_s"]["judged_by"] == "alone"


def test_a_build_that_works_only_once_is_a_recorded_failure(with_command, compare, tmp_path):
    write(with_command, {"compiler": f"mkdir {tmp_path}/once || exit 3\n{WRITE}"})
    status, _, document = compare(with_command)
    [note] = document["not_judged"]
    assert status == 1
    assert note["reason"].startswith("newly failing: rebuild-failed")
    assert "File exists" in note["reason"]


def test_each_side_times_its_own_passlabs_stage_once_for_a_program(tmp_path, compare):
    project = tmp_path / "project"
    copy_passlab(project)
    shutil.copytree(REPOSITORY / "bench/ir/leftist", project / "bench/own/leftist")
    shutil.copy(REPOSITORY / "bench/ir/start.ll", project / "bench/own")
    commit(project, {"config.yaml": config("vary: {coloring: [on, off]}")})
    stage = project / "pipeline/passlab/compiler/stages/lower.py"
    burn = "".join(f"    {line}\n" for line in (BURN % 0.4).splitlines())
    stage.write_text(stage.read_text().replace("    return Facts()", f"{burn}    return Facts()"))
    status, timed, document = compare(project, "--static", "--compile-time", "changed")
    assert (status, list(timed)) == (1, ["rebuild_lower_s", "rebuild_lower_rss_bytes"])
    assert [e["metric"] for e in document["effects"] if e["gate"] == "fail"] == ["rebuild_lower_s"]


def test_a_run_times_stages_on_request_and_only_once(with_pass, cli):
    def page():
        return (with_pass / "results/report/experiments/e/index.html").read_text()

    write(with_pass, {"config.yaml": config("vary: {opt: [O2, O3]}")})
    assert cli("run", cwd=with_pass).returncode == 0
    assert passlab.load(with_pass / "results").rebuilds.empty
    assert "One sample" in page()
    assert "optimiser memory" in page()

    done = cli("run", "--compile-time", "all", cwd=with_pass)
    assert "time the stages of p" in done.stderr
    assert "verify and time" not in done.stderr
    assert "Compile time:" in done.stdout
    results = passlab.load(with_pass / "results")
    assert set(results.rebuilds["rebuild_stage"]) == {"optimise"}
    assert results.effects.query("metric == 'rebuild_optimise_s'")["low"].notna().all()
    assert "optimise stage memory" in page()
    assert "optimiser memory" not in page()
    assert "time the stages" not in cli("run", "--compile-time", "all", cwd=with_pass).stderr
