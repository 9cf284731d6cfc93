"""The C runtime by itself, driven through passlab.h."""

import functools
import resource

import pytest

from passlab.compiler.gc.collectors import COLLECTORS
from passlab.experiment import conformance
from tests.compiler.gc.collectors.support import PROGRAMS, compile_c, run, stats

OUT_OF_HEAP = 86


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    @functools.cache
    def built(name, collector="generational"):
        executable = tmp_path_factory.mktemp(name) / name
        return compile_c(
            (conformance.PROGRAMS if name == "graph" else PROGRAMS) / f"{name}.c",
            executable,
            collector=collector,
        )

    return built


@pytest.mark.parametrize("collector", COLLECTORS)
@pytest.mark.parametrize(
    ("gc", "steps"), [("", 40000), ("heap=6M", 40000), ("stress=1", 1000), ("stress=13", 8000)]
)
def test_a_random_graph_survives_collections(program, collector, gc, steps):
    for seed in (1, 2):
        found = stats(program("graph", collector), seed, steps, gc=gc)
        assert found["output"] == "ok\n"
        assert found["collections"] > 0
        assert (found["minor_collections"] > 0) == (collector == "generational")


@pytest.mark.parametrize("shape", ["list", "leftward"])
def test_the_marker_does_not_recurse(program, shape):
    cells = 3_000_000
    small_stack = functools.partial(resource.setrlimit, resource.RLIMIT_AS, (1 << 30, 1 << 30))
    found = stats(program("shapes"), shape, cells, preexec_fn=small_stack)
    assert found["output"] == f"{cells * (cells - 1) // 2}\n"
    assert found["full_collections"] > 0


def test_counters_are_exact_and_repeat(program):
    first, second = (stats(program("shapes"), "list", 500_000) for _ in range(2))
    assert first["allocated_words"] == 500_000 * 6
    assert 0.8 * 500_000 * 3 < first["promoted_words"] <= 500_000 * 3
    counters = [key for key in first if not key.endswith(("_s", "histogram"))]
    assert [first[key] for key in counters] == [second[key] for key in counters]


@pytest.mark.parametrize("collector", COLLECTORS)
def test_pauses_add_up(program, collector):
    found = stats(program("shapes", collector), "list", 1_000_000)
    histogram = found["pause_histogram"]
    assert sum(count for _, count in histogram) == found["collections"]
    assert 0 < found["pause_median_s"] <= found["pause_p99_s"] <= found["pause_max_s"]
    assert histogram[-1][0] == found["pause_max_s"]
    assert sum(s * count for s, count in histogram) == pytest.approx(found["gc_s"], rel=1 / 60)


def test_stress_collects_at_every_nth_allocation(program):
    found = stats(program("shapes"), "list", 5000, gc="stress=10")
    assert found["collections"] == 1000
    assert found["minor_collections"] > found["full_collections"] > 0


def test_an_unchanged_deep_stack_is_not_scanned_again(program):
    depth = 2_000_000
    found = stats(program("shapes"), "stack", depth)
    assert found["output"] == f"{depth * (depth + 1) // 2}\n"
    assert found["minor_collections"] > 20
    assert found["roots_scanned"] < depth * (found["full_collections"] + 2)


def test_a_root_that_a_distant_callee_writes_is_scanned_again(program):
    assert run(program("shapes"), "callee", 10, gc="stress=1").stdout == f"{55 + 4950}\n"


def test_large_blocks_are_reused(program):
    found = stats(program("shapes"), "large", 2000)
    assert found["peak_heap_bytes"] < 16 << 20 < found["allocated_words"]


@pytest.mark.parametrize("collector", COLLECTORS)
def test_the_heap_limit_holds(program, collector):
    shapes = program("shapes", collector)
    assert stats(shapes, "list", 100_000, gc="heap=4M")["peak_heap_bytes"] <= 4 << 20
    for size, gc in ((100_000, "heap=2M"), (100_000, "heap=1")):
        done = run(shapes, "list", size, gc=gc)
        assert done.returncode == OUT_OF_HEAP
        assert "out of heap" in done.stderr


@pytest.mark.parametrize("collector", ["generational", "full"])
def test_scattered_survivors_leave_room_for_a_large_block(program, collector):
    assert run(program("shapes", collector), "sparse", 200_000, gc="heap=8M").stdout == "200000\n"


@pytest.mark.parametrize("words", [1 << 45, -1])
def test_an_impossible_block_is_a_clear_error(program, words):
    done = run(program("shapes"), "block", words)
    assert (done.returncode, "out of heap" in done.stderr) == (OUT_OF_HEAP, True)


def test_stack_overflow_is_a_clear_error(program):
    limited = functools.partial(resource.setrlimit, resource.RLIMIT_AS, (256 << 20, 256 << 20))
    done = run(program("shapes"), "stack", 10**9, preexec_fn=limited)
    assert (done.returncode, done.stderr) == (2, "passlab: stack overflow\n")


@pytest.mark.parametrize(
    ("gc", "named"),
    [
        ("stres=1", "'stres' is not an option"),
        ("stress", "stress takes"),
        ("stress=0", "stress takes"),
        ("heap=-4", "'-4'"),
        ("heap=1.5G", "'1.5G'"),
        ("heap=99999999999999G", "heap takes"),
        ("stats=/no/such/folder/x", "No such file"),
    ],
)
def test_a_bad_option_is_named(program, gc, named):
    done = run(program("shapes"), "list", 1, gc=gc)
    assert (done.returncode, done.stdout) == (2, "")
    assert named in done.stderr


def test_options_may_have_spaces_and_capitals(program):
    assert stats(program("shapes"), "list", 50, gc=" Stress = 1 , HEAP=1m,")["collections"] == 100
