"""When a later measurement may use the rounds of an earlier one."""

import os
import shutil

import pytest

from passlab.measure import cores, oracle
from passlab.model.runs import RunSpec
from passlab.model.sampling import Sampling
from tests.measure.programs import measure, shell
from tests.workflow.projects import write

SPEC, THREE = RunSpec("p"), Sampling(rounds=3)
GOOD = shell("good", "true")


def times(folder, variants, sampling=THREE, spec=SPEC):
    samples = measure(spec, {"e": variants}, sampling, folder / "journal").samples
    return [(row["wall_s"], row["cpu"]) for row in samples]


def test_rounds_are_used_again_until_a_failing_variant_works(tmp_path):
    variants = [GOOD, shell("bad", f"test -e {tmp_path}/mended")]
    first = times(tmp_path, variants)
    assert len(first) == 6
    assert times(tmp_path, variants) == first
    (tmp_path / "mended").touch()
    mended = times(tmp_path, variants)
    assert (len(mended), set(mended) & set(first)) == (9, set())


def test_after_a_failure_in_a_timed_round_all_are_timed_afresh(tmp_path):
    flaky = shell("flaky", f"echo >> {tmp_path}/log; test $(wc -l < {tmp_path}/log) != 4")
    first, second = (times(tmp_path, [GOOD, flaky]) for _ in range(2))
    assert (len(first), len(second), set(first) & set(second)) == (6, 9, set())


def test_paths_verdicts_and_ignored_lines_are_no_part_of_the_key(tmp_path):
    shutil.copytree(write(tmp_path / "a", {"file": ""}), tmp_path / "b")

    def timed(name, **judging):
        variant = shell("v", "echo took $$", cwd=tmp_path / name)
        spec = oracle.held_to(RunSpec("p", ignore_lines=("took",)), variant, tmp_path / f"{name}.o")
        return times(tmp_path, [variant], Sampling(rounds=3, **judging), spec)

    first = timed("a")
    assert len(first) == 6
    assert timed("b", threshold=0.5, confidence=0.8, higher_is_better=["x"]) == first


@pytest.mark.parametrize(("line", "kept"), [(0, 0), (2, 2)])
def test_a_damaged_line_is_not_trusted(tmp_path, line, kept):
    first = times(tmp_path, [GOOD])
    lines = (tmp_path / "journal").read_text().splitlines(keepends=True)
    lines[line] = lines[line].replace('"wall_s": 0', '"wall_s": 90').replace('", [', '", [0, ')
    (tmp_path / "journal").write_text("".join(lines))
    second = times(tmp_path, [GOOD])
    assert (len(second), set(second) & set(first)) == (6, set(first[:kept]))
    assert max(wall_s for wall_s, _ in second) < 90


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize("still_ours", [True, False])
def test_a_resumed_measurement_never_mixes_cores(tmp_path, monkeypatch, still_ours):
    one, other = sorted(os.sched_getaffinity(0))[:2]
    monkeypatch.setattr(cores, "choose", lambda *_, **__: (one,))
    first = times(tmp_path, [GOOD])
    lines = (tmp_path / "journal").read_text().splitlines(keepends=True)
    (tmp_path / "journal").write_text("".join(lines[:2]))
    monkeypatch.setattr(cores, "choose", lambda *_, **__: (other,))
    if not still_ours:
        monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {other})
    second = times(tmp_path, [GOOD])
    assert {cpu for _, cpu in second} == {one if still_ours else other}
    assert (second[:2] == first[:2]) == still_ours
