"""When sampling stops, and which runs judge, on drawn runs whose truth is known."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from passlab.analysis import contrasts, looks, turns
from passlab.analysis.effects import effect_rows
from passlab.model.sampling import Sampling
from passlab.report import redraw
from passlab.results.reader import completed
from tests.analysis import courses
from tests.analysis.courses import BASE, CONTROL, HEAD

AMPLE = Sampling(budget_s=1e4)


def noise(seed=0, *, alone=0.04, machine=0.004, layout=0.0, slower=None, bias=1, **more):
    """A program of 0.1 s. `slower` is by variant, and `bias` is what turns do to HEAD alone."""
    chance, slower = np.random.default_rng(seed), slower or {}

    def draw(keys, in_turns):
        for key in keys:
            luck = chance.normal(0, layout) if not (in_turns and CONTROL in keys) else 0
            time = 0.1 * slower.get(key, 1) * np.exp(luck)
            time *= chance.lognormal(0, machine if in_turns else alone)
            time *= more.get("shared", 1) * bias ** (key == HEAD) if in_turns else 1
            time *= 3 if key == HEAD and chance.random() < more.get("slow_runs", 0) else 1
            crowding = 1 if in_turns else chance.uniform(*more.get("crowding", (1, 1)))
            yield {
                "wall_s": time * crowding,
                "cpu_s": time,
                "max_rss_bytes": 1e7 * more.get("memory", 1) ** (key == HEAD),
            }

    return draw


def outcome(draw, sampling=AMPLE):
    measured = courses.simulated("p", draw, sampling)
    return courses.run_time(courses.judged([measured], sampling), "p"), measured


def rounds(rows):
    return Counter(row["variant"] for row in rows)


def test_turns_find_a_change_that_runs_alone_cannot_in_the_same_time():
    sampling = Sampling(budget_s=10, threshold=0.005)
    effect, measured = outcome(noise(slower={HEAD: 1.01}), sampling)
    assert (effect.verdict, effect.judged_by) == ("worse", "turns")
    assert 1 < effect.low < 1.01 < effect.high < 1.02
    alone = [row["wall_s"] for row in measured.samples if row["variant"] == BASE]
    assert effect.baseline_value == np.median(alone)
    assert outcome(noise(slower={HEAD: 1.01}), Sampling(rounds=7))[0].verdict == "unsure"


def test_a_decided_variant_stops_and_the_others_go_on():
    draw = noise(layout=0.01, slower={"far": 1.2, "near": 1.003})
    sampling = Sampling(budget_s=1e4, threshold=0.002)
    taken = rounds(courses.simulated("p", draw, sampling, variants=("far", "near")).turns)
    assert taken["far"] <= 14 and taken["near"] > 100


def test_a_change_does_not_wait_for_the_allowance_for_turns_to_shrink():
    effect, _ = outcome(noise(slower={HEAD: 1.03}, shared=1.9, alone=0.1))
    assert (effect.verdict, effect.judged_by, effect.samples) == ("worse", "turns", 8)
    assert 1.01 < effect.low < 1.03 < effect.high < 1.07


@pytest.mark.parametrize("budget_s", [1, 4, 8, 20])
def test_the_budget_holds_but_for_the_fewest_rounds(budget_s):
    effect, measured = outcome(noise(layout=0.05), Sampling(budget_s=budget_s, threshold=0.001))
    assert rounds(measured.samples)[HEAD] >= 10
    assert budget_s - 1 < courses.seconds(measured) < max(budget_s + 0.1, 3.2)
    assert effect.why_alone == "budget_s leaves no time for turns; about 8 would" * (budget_s < 4.6)


def test_other_work_on_the_core_does_not_end_the_turns():
    effect, _ = outcome(noise(crowding=(2, 4), slower={HEAD: 1.03}))
    assert (effect.verdict, effect.judged_by) == ("worse", "turns")


def drifting(times, factor, after):
    """After so many rounds of turns have begun, the machine's runs take `factor` times as long."""
    begun = []

    def draw(keys, in_turns):
        begun.append(in_turns and HEAD in keys)
        speed = factor if sum(begun) >= after else 1
        rows = times(keys, in_turns)
        return [row | {t: row[t] * speed for t in ("wall_s", "cpu_s")} for row in rows]

    return draw


@pytest.mark.parametrize("factor", [0.5, 2.5])
@pytest.mark.parametrize("after", [1, 5, 8])
def test_the_machines_drift_is_not_blamed_on_the_turns(factor, after):
    steady, _ = outcome(noise(layout=0.005))
    effect, _ = outcome(drifting(noise(layout=0.005), factor, after))
    assert (effect.verdict, effect.judged_by) == ("same", "turns")
    assert (effect.low, effect.high) == pytest.approx((steady.low, steady.high))


def test_one_stall_does_not_end_the_sampling():
    def draw(keys, in_turns):
        return [row | {"wall_s": 2} if next(runs) == 29 else row for row in times(keys, in_turns)]

    runs, times = itertools.count(), noise()
    assert outcome(draw, Sampling(budget_s=12))[0].judged_by == "turns"


@pytest.mark.parametrize("precision", [0.002, 0.02])
def test_a_precision_is_aimed_for_whatever_the_verdict(precision):
    for threshold, slower in ((0.0001, 1), (0.02, 1.004)):
        sampling = Sampling(budget_s=1e4, precision=precision, threshold=threshold)
        effect, _ = outcome(noise(layout=0.01, slower={HEAD: slower}), sampling)
        assert precision / 3 < (effect.high - effect.low) / 2 < precision * 1.1


def test_fixed_rounds_are_taken_of_each_kind_and_max_rounds_is_a_cap():
    for sampling in (Sampling(rounds=12), Sampling(min_rounds=12, max_rounds=12, threshold=0)):
        effect, measured = outcome(noise(), sampling)
        assert effect.samples == rounds(measured.samples)[HEAD] == 12


def test_noisy_runs_alone_help_to_rule_out_slow_runs():
    taken = (rounds(outcome(noise(seed, alone=0.07))[1].turns)[HEAD] for seed in range(9))
    assert np.median(list(taken)) == 13


@pytest.mark.parametrize("alone", [0.001, 0.2])
def test_same_waits_until_frequent_slow_runs_are_ruled_out(monkeypatch, alone):
    def early_stops():
        draws = (noise(seed, alone=alone, machine=0.001, slow_runs=0.2) for seed in range(80))
        measured = (courses.simulated("p", draw, Sampling(max_rounds=24)) for draw in draws)
        early = [one for one in measured if rounds(one.turns)[HEAD] < 24]
        effects = (courses.run_time(courses.judged([one], AMPLE), "p") for one in early)
        return sum(effect.verdict == "same" for effect in effects)

    assert early_stops() <= 2
    assert outcome(noise(slow_runs=0.2), Sampling())[0].verdict == "worse"
    monkeypatch.setattr(looks, "_RULED_OUT", 1)
    assert early_stops() >= 8


def test_looking_again_and_again_keeps_the_error_rate(monkeypatch):
    sampling = Sampling(budget_s=20, threshold=0, confidence=0.7)

    def alarms():
        return sum(outcome(noise(seed), sampling)[0].moved for seed in range(40)) / 40

    assert alarms() <= 0.3
    monkeypatch.setattr(looks, "_SHARE_FOR_CHANGE", 1)
    assert alarms() > 0.35


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ({"bias": 1.03, "alone": 0.01}, "its runs in turns and alone disagree"),
        ({"shared": 2.4}, "it takes a much different time in turns"),
        ({"shared": 0.5}, "it takes a much different time in turns"),
        ({"memory": 1.5, "bias": 1.03}, "the two differ much in memory"),
    ],
)
@pytest.mark.parametrize("sampling", [AMPLE, Sampling(rounds=150)])
def test_unsound_turns_do_not_judge(fault, why, sampling):
    effect, _ = outcome(noise(**fault), sampling)
    assert (effect.verdict, effect.judged_by, effect.why_alone) == ("same", "alone", why)


def test_the_interval_allows_for_turns_that_shrink_a_change():
    effect, _ = outcome(noise(slower={HEAD: 1.1}, bias=0.99, machine=0.001, alone=0.08))
    assert effect.judged_by == "turns"
    assert effect.ratio < 1.092 and effect.low < 1.1 < effect.high


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("factor", [1, 0.6])
def test_time_that_turns_add_to_both_sides_cannot_hide_a_change(seed, factor):
    """Alone it is 2.4% slower, and beside 70% more time on both sides only 1.4%."""
    diluted = (1.024 + 0.7) / 1.7 / 1.024
    draw = noise(seed, slower={HEAD: 1.024}, shared=1.7, bias=diluted, machine=0.002, alone=0.08)
    effect, _ = outcome(drifting(draw, factor, 1))
    assert (effect.verdict, effect.judged_by) == ("worse", "turns")
    assert effect.ratio < 1.018 and effect.high > 1.022


@pytest.mark.parametrize(("in_turns", "verdict"), [(1.06, "worse"), (1, "unsure")])
def test_turns_that_stay_suspect_do_not_bound_a_change(monkeypatch, in_turns, verdict):
    """Neighbours evict the cache from some runs alone, and turns from every run. The change is in
    its use, and the runs alone are too noisy to overrule the turns."""

    fault = {"slower": {HEAD: 1.5}, "bias": in_turns / 1.5, "shared": 1.5, "alone": 0.25}
    sampling = Sampling(rounds=12)
    measured = [courses.simulated("p", noise(seed, **fault), sampling) for seed in range(40)]

    def verdicts_of_turns():
        """By whether the interval holds the truth."""
        effects = (courses.run_time(courses.judged([one], sampling), "p") for one in measured)
        return Counter((e.verdict, e.low < 1.5 < e.high) for e in effects if e.judged_by == "turns")

    found = verdicts_of_turns()
    assert found[verdict, True] >= 0.8 * found.total() >= 8
    monkeypatch.setattr(turns, "cast_doubt", lambda *_: False)
    assert not any(holds for _, holds in verdicts_of_turns())


def test_a_slow_spell_during_the_runs_alone_does_not_end_the_turns():
    calls, usual = itertools.count(), noise()

    def draw(keys, in_turns):
        spell = 1.6 if next(calls) < 7 else 1
        for row in usual(keys, in_turns):
            yield row | {name: row[name] * spell for name in ("wall_s", "cpu_s")}

    assert outcome(draw)[0].judged_by == "turns"


def test_a_mean_over_one_program_has_that_programs_verdict():
    sampling = Sampling(rounds=10)
    measured = courses.simulated("p", noise(slower={HEAD: 1.02}, machine=0.01), sampling)
    judgement = courses.judged([measured], sampling)
    own, mean = (courses.run_time(judgement, name) for name in ("p", "(geomean)"))
    assert (mean.low, mean.high, mean.verdict) == (own.low, own.high, own.verdict)


@pytest.mark.parametrize("layout", [0, 0.02])
def test_the_spread_is_split_between_machine_and_layout(layout):
    effect, _ = outcome(noise(machine=0.004, layout=layout), Sampling(rounds=200))
    assert effect.machine_spread == pytest.approx(0.004 * 2**0.5, rel=0.5)
    assert effect.layout_spread == pytest.approx(layout * 2**0.5, abs=0.005)


def test_a_metric_of_runs_alone_is_waited_for_if_it_has_a_threshold():
    def draw(keys, in_turns):
        return [row | {"gc_s": chance.lognormal(0, 0.03)} for row in times(keys, in_turns)]

    chance, times = np.random.default_rng(0), noise()
    usual, awaited = (
        rounds(courses.simulated("p", draw, AMPLE.overlaid({"thresholds": named})).samples)[HEAD]
        for named in ({}, {"gc_s": 0.02})
    )
    assert usual == 10 and awaited > 30


def test_another_baseline_and_contrasts_go_through_the_shared_partner():
    names, sampling = ("b", "c", "d"), Sampling(rounds=20)
    draw = noise(slower={"b": 1.01, "c": 1.02, "d": 1.06})
    results = courses.results_of(
        [courses.simulated("p", draw, sampling, 1, names)], sampling, names
    )
    manifest = results.manifest
    rows = completed(pd.DataFrame(effect_rows(results, manifest)), "effects", manifest)
    results = replace(results, effects=rows)
    again = redraw.narrowed(results, ["b"], []).effects.query("program == 'p'")
    again = again[again["variant"] != CONTROL]
    ratios = again.query("metric == 'wall_s' and judged_by == 'turns'").set_index("variant").ratio
    assert dict(ratios) == pytest.approx({BASE: 0.99, "c": 1.01, "d": 1.05}, abs=0.004)
    manifest["experiments"]["e"]["vary"] = ["x", "y"]
    for variant, (x, y) in zip(
        manifest["experiments"]["e"]["variants"], "00 10 01 11".split(), strict=True
    ):
        variant["settings"] = {"x": x, "y": y}
    *_, both = contrasts.judged(results, "e", "wall_s")
    assert (both.judged_by, both.verdict) == ("turns", "worse")
    assert both.low < 1.06 / 1.01 / 1.02 < both.high < 1.055
