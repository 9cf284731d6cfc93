"""The effects table, from samples and builds whose truth is known."""

import math

import numpy as np
import pandas as pd
import pytest

from passlab.analysis.effects import effect_rows
from passlab.model.schema import CONTROL, GEOMEAN
from passlab.results.reader import completed


def runs(program, variant, scale=1.0, count=30, host="h", **columns):
    chance = np.random.default_rng(list(f"{program}{variant}".encode()))
    place = {"experiment": "e", "program": program, "variant": variant, "host": host}
    return [
        place | {"round": n, "wall_s": scale * chance.lognormal(0, 0.005), **columns}
        for n in range(count)
    ]


def build(program, variant, status="ok", **columns):
    return {"experiment": "e", "program": program, "variant": variant, "status": status, **columns}


def table(samples, builds=(), programs=("p",), variants=("a", "b"), **manifest):
    described = [{"name": name, "settings": {"axis": name}} for name in variants]
    manifest |= {
        "axes": ["axis"],
        "experiments": {"e": {"programs": programs, "variants": described}},
    }
    given = {"samples": samples, "turns": [], "rebuilds": [], "builds": builds}
    tables = {name: completed(pd.DataFrame(rows), name, manifest) for name, rows in given.items()}
    found = pd.DataFrame(effect_rows(tables, manifest))
    return {(row.program, row.variant, row.metric): row for row in found.itertuples()}


def test_a_slowdown_its_control_and_their_axes():
    rows = table(runs("p", "a") + runs("p", "b", 1.1) + runs("p", CONTROL))
    slow, control = rows["p", "b", "wall_s"], rows["p", CONTROL, "wall_s"]
    assert (slow.verdict, slow.axis, slow.baseline) == ("worse", "b", "a")
    assert 1.08 < slow.low < 1.1 < slow.high < 1.12
    assert (control.verdict, control.axis) == ("same", "a")
    assert 0.002 < control.detectable < 0.015


def test_too_few_samples_are_unsure_however_large_the_change():
    rows = table(runs("p", "a", count=2) + runs("p", "b", 3, count=2))
    assert {row.verdict for row in rows.values()} == {"unsure"}
    assert rows["p", "b", "wall_s"].ratio == pytest.approx(3, rel=0.02)


def test_more_comparisons_widen_each_interval():
    names = [f"p{n}" for n in range(20)]
    samples = [row for name in names for variant in "ab" for row in runs(name, variant)]
    alone, among = (table(samples, programs=p)["p0", "b", "wall_s"] for p in (["p0"], names))
    assert among.high - among.low > 1.3 * (alone.high - alone.low)


def test_ratios_never_mix_hosts():
    samples = runs("p", "a") + runs("p", "b", 2, host="slow")
    assert table(samples) == {}
    assert table(samples + runs("p", "b"))["p", "b", "wall_s"].verdict == "same"


@pytest.mark.parametrize(
    ("base", "head", "ratio", "word"),
    [
        (10000, 10001, 1.0001, "worse"),
        (7, 7, 1, "same"),
        (0, 0, 1, "same"),
        (4, 0, 0, "better"),
        (0, 4, math.nan, "worse"),
    ],
)
def test_exact_metrics_are_compared_exactly(base, head, ratio, word):
    builds = [build("p", "a", root_slots=base), build("p", "b", root_slots=head)]
    row = table([], builds)["p", "b", "root_slots"]
    assert (row.verdict, row.exact) == (word, True)
    assert [row.ratio, row.low, row.high] == pytest.approx([ratio] * 3, nan_ok=True)


def test_a_counter_that_varies_is_not_exact():
    samples = runs("p", "a", collections=1000) + runs("p", "b", collections=1000)
    samples[-1]["collections"] = 1001
    row = table(samples)["p", "b", "collections"]
    assert (row.verdict, row.exact) == ("same", False)


@pytest.mark.parametrize(
    ("base", "head", "word"), [(0, 0, "same"), (0.1, 0, "better"), (0, 0.1, "worse")]
)
def test_a_noisy_metric_may_be_zero(base, head, word):
    rows = table(runs("p", "a", gc_s=base) + runs("p", "b", gc_s=head))
    assert rows["p", "b", "gc_s"].verdict == word


def test_the_mean_covers_only_programs_on_both_sides():
    scales = {"p": 2, "q": 8, "failed": 100}
    samples = [r for name, by in scales.items() for r in runs(name, "a") + runs(name, "b", by)]
    samples += runs("lonely", "a")
    rows = table(samples, [build("failed", "b", "crashed")], programs=[*scales, "lonely"])
    mean = rows[GEOMEAN, "b", "wall_s"]
    assert 3.95 < mean.low < 4 < mean.high < 4.05
    assert (mean.programs, mean.missing) == (2, "failed, lonely")


def test_a_programs_own_metric_may_be_better_high():
    samples = runs("p", "a", score=5) + runs("p", "b", score=6)
    rows = table(samples, extra_metrics={"score": {"better": "higher", "exact": False}})
    assert rows["p", "b", "score"].verdict == "better"


def test_another_baseline_does_not_inherit_the_control():
    samples = runs("p", "a", digest="1") + runs("p", "b", 2, digest="2")
    rows = table(samples + runs("p", CONTROL, digest="1"), variants=("b", "a"))
    assert {key[1] for key in rows} == {"a"}
    assert rows["p", "a", "wall_s"].verdict == "better"


def test_slow_runs_decide_a_row_and_its_values():
    samples = runs("p", "a") + runs("p", "b")
    for row in samples[30::5]:
        row["wall_s"] *= 3
    row = table(samples)["p", "b", "wall_s"]
    assert (row.verdict, row.slow_runs) == ("worse", True)
    assert [row.ratio, row.value / row.baseline_value] == pytest.approx([3**0.2] * 2, rel=0.01)


def test_a_comparison_of_stored_samples_stays_unpaired_when_redrawn():
    samples = runs("p", "a") + runs("p", "b", 1.1)
    for row in samples:
        row["wall_s"] *= 1 + row["round"] / 10
    assert table(samples)["p", "b", "wall_s"].verdict == "worse"
    assert table(samples, comparison={})["p", "b", "wall_s"].verdict == "unsure"
