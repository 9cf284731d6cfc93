"""Verdicts and the gate on compile time, from made-up rounds."""

import numpy as np
import pandas as pd
import pytest

from passlab.analysis import gate
from passlab.analysis.effects import effect_rows
from passlab.model import schema
from passlab.report import gate_output
from passlab.results.reader import Results, completed

MIB = 1 << 20


def rounds(stage, base, head, program="p", peaks=(60, 60), noise=0.005, seed=0, count=11):
    """None for the time of a side that lacks the stage."""
    place = {"experiment": "e", "program": program, "variant": "head", "baseline": "base"}
    for number, draws in enumerate(np.random.default_rng(seed).lognormal(0, noise, (count, 2, 2))):
        row = place | {"rebuild_stage": stage, "round": number}
        for side, seconds, peak, (a, b) in zip(
            ("baseline_", ""), (base, head), peaks, draws, strict=True
        ):
            if seconds:
                row |= {f"{side}rebuild_s": seconds * a, f"{side}rebuild_rss_bytes": peak * MIB * b}
        yield row


def results(*stages, variants=("base", "head"), accept=(), **thresholds):
    rows = [row for stage in stages for row in stage]
    programs = list(dict.fromkeys(row["program"] for row in rows))
    comparison = {"base": "a", "head": "b", "settings": {"e": ["e", "v"]}, "together": True}
    manifest = {
        "axes": [],
        "config": {"sampling": {"thresholds": thresholds}},
        "experiments": {
            "e": {"programs": programs, "variants": [{"name": v, "settings": {}} for v in variants]}
        },
        "comparison": comparison | {"identical": False, "accept": accept, "fail_on_unsure": False},
    }
    built = {"experiment": "e", "status": "ok", "codegen_s": 10.0}
    builds = [built | {"program": p, "variant": v} for p in programs for v in variants]
    given = {"rebuilds": rows, "builds": builds}
    tables = {n: completed(pd.DataFrame(given.get(n, [])), n, manifest) for n in schema.TABLES}
    return Results(manifest, **tables)


def rulings(*stages, **settings):
    found = gate.judge(results(*stages, **settings)).effects
    return {e.metric: (e.verdict, e.gate) for e in found if not e.is_mean}


def test_five_per_cent_of_some_tenths_of_a_second_fails():
    judgement = gate.judge(results(rounds("roots", 0.3, 0.315)))
    assert judgement.failed
    for form in (gate_output.as_text, gate_output.as_markdown, gate_output.as_json):
        assert "rebuild_roots_s" in form(judgement)


def test_rounds_that_share_a_process_keep_the_error_rate(monkeypatch):
    def misses():
        chance, count = np.random.default_rng(0), 0
        for seed in range(60):
            rows, luck = (
                list(rounds("roots", 1, 1, seed=seed, count=12)),
                chance.normal(0, 0.007, 3),
            )
            for row in rows:
                row["rebuild_s"] *= 1 + luck[row["round"] // 4]
            found = results(rows)
            found.manifest["config"]["sampling"]["confidence"] = 0.5  # 5% for this metric
            effect = next(e for e in gate.judge(found).effects if e.metric == "rebuild_roots_s")
            count += not effect.low < 1 < effect.high
        return count

    assert misses() <= 6
    monkeypatch.setattr("passlab.analysis.verdicts._SHARED_VARIANCE", 0)
    assert misses() > 6


def test_a_stage_that_is_the_same_is_shown_too():
    judgement = gate.judge(results(rounds("roots", 0.3, 0.3)))
    assert "rebuild_roots_s" in gate_output.as_text(judgement)
    assert gate_output.outcome(judgement) == "no regression past a threshold"


def test_a_few_milliseconds_and_a_mebibyte_are_no_change_even_in_the_mean():
    tiny = (rounds("link", 0.003, 0.006, p, peaks=(8, 9), noise=0.02) for p in "pq")
    judgement = gate.judge(results(*tiny))
    assert {effect.verdict for effect in judgement.effects} == {"same"}
    assert sum(effect.is_mean for effect in judgement.effects) == 2


def test_memory_gates_by_itself():
    found = rulings(rounds("optimise", 1, 1, peaks=(60, 70)))
    assert found["rebuild_optimise_rss_bytes"] == ("worse", "fail")


@pytest.mark.parametrize(
    ("settings", "word"),
    [
        ({"rebuild_pass_s": "20%"}, "pass"),
        ({"rebuild_pass_s": "off"}, "pass"),
        ({"accept": ["*:rebuild_*"]}, "accepted"),
    ],
)
def test_a_stage_has_a_threshold_of_its_own_and_can_be_accepted(settings, word):
    assert rulings(rounds("pass", 1, 1.1), **settings)["rebuild_pass_s"][1] == word


@pytest.mark.parametrize(("seconds", "word"), [(4, "fail"), (0.1, "pass")])
def test_a_new_stage_is_held_against_the_whole_build(seconds, word):
    assert rulings(rounds("pass", None, seconds))["rebuild_total_s"] == ("worse", word)


def test_work_that_moves_to_a_new_stage_passes():
    moved = rounds("roots", 3, 1), rounds("split_off", None, 2, seed=1, count=8)
    found = rulings(*moved)
    assert found["rebuild_total_s"] == ("same", "pass")
    assert "fail" not in {word for _, word in found.values()}


def test_a_stage_that_is_gone_is_better():
    assert set(rulings(rounds("pass", 2, None)).values()) == {("better", "pass")}


def test_another_baseline_turns_the_ratio_over():
    turned = results(rounds("roots", 1, 2), variants=("head", "base"))
    manifest = {key: value for key, value in turned.manifest.items() if key != "comparison"}
    [time, *_] = effect_rows(turned, manifest)
    assert (time["metric"], time["ratio"]) == ("rebuild_roots_s", pytest.approx(0.5, rel=0.02))


def test_unchanged_stages_share_the_error_rate():
    def suite(seed):
        cells = [(stage, program) for stage in ("roots", "lower") for program in "pqr"]
        stages = (
            rounds(stage, 1, 1, program, noise=0.05, seed=[seed, number])
            for number, (stage, program) in enumerate(cells)
        )
        return gate.judge(results(*stages)).failed

    assert sum(map(suite, range(30))) <= 1
