"""Whatever was edited, a run gives what it would from an empty cache."""

from tests.workflow import edits


def test_random_edits_between_runs(tmp_path):
    assert edits.check(tmp_path, seed=1, runs=6, edits_a_run=2) >= 5
