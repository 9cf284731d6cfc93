"""Which stages are timed and for how many rounds, on a made-up clock; and doing stages again."""

import random
from collections import Counter
from types import SimpleNamespace

import pytest

from passlab.compiler.frontends.ocaml import unit
from passlab.compiler.stages import again, pipeline
from passlab.experiment import rebuilding, side_by_side
from passlab.model import axes
from passlab.model.cells import Built, Cell
from passlab.model.rebuilds import Cost, Origin
from passlab.model.sampling import Sampling


@pytest.fixture
def timed(tmp_path, monkeypatch):
    """Takes each stage's seconds on the two sides, and gives its rounds and the time spent."""

    def measure(seconds, noise=0.003, waits=lambda number: False, **sampling):
        clock, chance, made = [0.0], random.Random(0), Counter()

        def run(sides, stages, *_, in_turns, limit_s):
            costs = []
            for stage in stages:
                spent = [side * chance.lognormvariate(0, noise) for side in seconds[stage]]
                elapsed = [sum(spent)] * 2 if in_turns else spent
                costs.append(
                    tuple(map(Cost, spent, elapsed, [50 << 20] * 2, [waits(made[stage])] * 2))
                )
                made[stage] += 1
                clock[0] += sum(spent)
            return costs

        monkeypatch.setattr(side_by_side, "run", run)
        monkeypatch.setattr(rebuilding, "time", SimpleNamespace(monotonic=lambda: clock[0]))
        for side in "ab":
            origins = dict.fromkeys(seconds, Origin(code=side)) | {"codegen": Origin(given=side)}
            (tmp_path / side).write_text(Built(origins=origins).model_dump_json())
        job = rebuilding.RebuildJob(
            pairs=[[Cell(experiment="e", program="p", variant=v, build=v) for v in "ab"]],
            commands={"a": [], "b": []},
            sampling=Sampling(**sampling),
            budget_s=12,
            every=False,
            once=True,
        )
        rows = rebuilding.measure(job, tmp_path).rebuilds
        counted = Counter(row["rebuild_stage"] for row in rows)
        return SimpleNamespace(rounds=counted, spent_s=clock[0], why=rows[0]["why_alone"])

    return measure


def test_a_decided_stage_stops_and_one_that_only_got_other_input_never_starts(timed):
    assert timed({"roots": (0.3, 0.36)}).rounds == {"roots": 8}


def test_an_undecided_stage_gets_the_budget_and_no_more(timed):
    done = timed({"roots": (0.3, 0.3)}, noise=0.05)
    fewest_s = (1 + 8) * 0.6
    assert done.rounds["roots"] > 20
    assert done.spent_s < fewest_s + 12.5


def test_costly_stages_get_the_fewest_rounds(timed):
    assert timed({"pass": (0.1, 7)}).rounds["pass"] < 8
    assert timed({"command": (600, 600)}).rounds == {"command": 3}


def test_fixed_rounds_do_not_outlast_the_budget(timed):
    assert timed({"roots": (0.1, 0.1)}, rounds=5).rounds == {"roots": 5}
    assert timed({"roots": (1, 1)}, rounds=500).rounds["roots"] < 20


def test_only_a_stage_that_keeps_waiting_is_timed_alone(timed):
    assert timed({"roots": (1, 2)}, waits=lambda number: number == 0).why is None
    assert timed({"roots": (1, 2)}, waits=lambda number: True).why == "it sleeps or waits"
    assert timed({"roots": (1, 2)}, turns=False).why == "turns are off"


def test_a_build_of_each_file_by_itself_does_its_work_again(tmp_path):
    (tmp_path / "a.c").write_text("int main(void) { return 0; }")
    settings = [axes.resolve({"lto": "none", "opt": level}) for level in ("O2", "O1")]
    request, other = (
        pipeline.BuildRequest(sources=[tmp_path / "a.c"], settings=s) for s in settings
    )
    first, second = (pipeline.build(one).origins for one in (request, other))
    assert list(first) == ["objects", "executable"]
    assert first["objects"].settings != second["objects"].settings
    (out := tmp_path / "out").mkdir()
    again.works(request, ["objects"])["objects"](out)
    assert len(list(out.glob("*/file.o"))) == 1


def test_every_stage_of_an_ocaml_program_does_its_work_again(tmp_path, monkeypatch):
    (tmp_path / "main.ml").write_text('let () = print_endline "hello"\n')
    request = pipeline.BuildRequest(sources=[tmp_path / "main.ml"], settings=axes.resolve())
    built = pipeline.build(request)
    works = again.works(request, built.origins)
    assert list(works) == [
        stage.name for stage in pipeline.STAGES if stage.name not in ("pass", "objects")
    ]
    translated, real = [], unit.compile_unit
    monkeypatch.setattr(
        unit, "compile_unit", lambda *a, **k: translated.append(k["file"]) or real(*a, **k)
    )
    for name, work in works.items():
        (tmp_path / name).mkdir()
        work(tmp_path / name)
    assert translated == ["main.ml"]
    for name, file in built.ir.items():
        assert (tmp_path / name / file.name).read_bytes() == file.read_bytes()
    assert (tmp_path / "executable/program").read_bytes() == built.executable.read_bytes()
