"""What lies between run time and CPU time is a cause only if the program slept."""

import pandas as pd
import pytest

from passlab.analysis import causes
from passlab.model.effect import Effect


def effect(metric, before, after):
    ratio = after / before
    ends = 0.98 * ratio, 1.02 * ratio
    return Effect("e", "p", "head", metric, ratio, *ends, "worse", baseline_value=before)


def profile(asleep_s):
    row = {"part": "program", "function": "f", "share": 1, "share_error": 0, "runs": 5}
    return pd.DataFrame([row | {"asleep_s": asleep_s}])


@pytest.mark.parametrize(
    ("asleep_s", "expected"),
    [
        ((0, 0), {"f": 0.04}),
        ((0.03, 0.09), {causes.WAITING: 0.06, "f": 0.04}),
        ((0, 0.01), {"f": 0.04, causes.WAITING: 0.01}),
    ],
)
def test_time_that_other_work_took_is_no_cause(asleep_s, expected):
    cpu, wall = effect("cpu_s", 0.02, 0.06), effect("wall_s", 0.05, 0.15)
    found = causes.of_time(*map(profile, asleep_s), cpu, wall)
    assert [cause.function for cause in found] == list(expected)
    assert [cause.change for cause in found] == pytest.approx(list(expected.values()))
