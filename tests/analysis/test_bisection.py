"""The decisions of a bisection, the merging of two pipelines, and steps in noisy lines."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passlab.analysis import alignment, bisection
from passlab.analysis.bisection import Shift
from passlab.analysis.trends import Line

WHOLE = Shift(0.03, 0.02, 0.04)
pipelines = st.lists(st.sampled_from("abcdef"), max_size=30)


@pytest.mark.parametrize(
    ("step", "side"),
    [
        (Shift(0.001, -0.01, 0.012), "good"),
        (Shift(0.028, 0.01, 0.05), "bad"),
        (Shift(0.01, 0.005, 0.015), "good"),
        (Shift(-0.2, -0.3, -0.1), "good"),
        (Shift(0.02, -0.01, 0.05), None),
        (Shift(0.01, -0.01, 0.04), None),
        (Shift(0.03, math.nan, math.nan), None),
    ],
)
def test_a_point_has_a_side_only_if_the_other_is_ruled_out(step, side):
    assert bisection.side(step, WHOLE) == side
    falling = (Shift(-one.estimate, -one.high, -one.low) for one in (step, WHOLE))
    assert bisection.side(*falling) == side


@pytest.mark.parametrize(
    ("own", "at_once", "closely"),
    [
        (Shift(0.029, 0.02, 0.04), "found", "found"),
        (Shift(0.022, 0.015, 0.03), None, "found"),
        (Shift(0.015, 0.01, 0.02), None, "spread"),
        (Shift(0.03, -0.01, 0.07), None, None),
    ],
)
def test_only_most_of_a_change_is_blamed(own, at_once, closely):
    assert bisection.blame(own, WHOLE, closely=False) == at_once
    assert bisection.blame(own, WHOLE, closely=True) == closely


@given(pipelines, pipelines)
def test_merging_keeps_both_orders_and_pairs_only_equals(first, second):
    steps = alignment.merged(first, second)
    for side, items in enumerate((first, second)):
        assert [step[side] for step in steps if step[side] is not None] == [*range(len(items))]
    assert all(first[a] == second[b] for a, b in steps if None not in (a, b))


@given(pipelines, st.sampled_from("abcdef"))
def test_a_pass_that_is_left_out_is_all_that_stands_alone(whole, name):
    less = [one for one in whole if one != name]
    assert {whole[a] for a, b in alignment.merged(whole, less) if b is None} <= {name}


def line(seed, anchor, noise, step_at=None, step=1.0, count=32):
    chance = random.Random(seed)
    level = {n: step if step_at is not None and n >= step_at else 1 for n in range(count)}
    points = {n: level[n] * math.exp(chance.gauss(0, noise)) for n in level}
    ends = {n: (v * (1 - 3 * noise), v * (1 + 3 * noise)) for n, v in points.items() if anchor}
    return Line("v", False, anchor=anchor, points=points, intervals=ends)


@pytest.mark.parametrize(("anchor", "noise", "step"), [("a", 0.005, 1.03), ("", 0.02, 1.15)])
def test_steps_are_found_at_their_commits_and_noise_has_none(anchor, noise, step):
    assert sum(bool(line(seed, anchor, noise).steps()) for seed in range(200)) <= 4
    planted = [(2 + seed % 28, seed) for seed in range(100)]
    found = [[s[0] for s in line(seed, anchor, noise, at, step).steps()] for at, seed in planted]
    assert sum(places == [at] for places, (at, _) in zip(found, planted, strict=True)) >= 90


def test_the_latest_commit_can_be_a_step_against_an_anchor():
    ((place, before, after),) = line(0, "a", 0.003, 2, 1.1, count=3).steps()
    assert (place, after / before) == (2, pytest.approx(1.1, abs=0.02))
