"""Comparing texts: what an editor may change, floats, and very large files."""

import re
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passlab.measure import output
from passlab.model.runs import RunSpec


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")

    def difference(expected, actual, edited=False, **settings):
        for name, text in (("expected", expected), ("actual", actual)):
            (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
        spec = RunSpec("p", **settings)
        return output.difference(folder / "expected", folder / "actual", spec, edited=edited)

    return difference


@pytest.mark.parametrize("expected", ["\ufeffa\r\nb\r\n", "a\nb", "\ufeffa\r\nb"])
def test_an_editor_may_touch_the_expected_output_only(compare, expected):
    assert compare(expected, "a\nb\n", edited=True) is None
    assert compare(expected, "a\nb\n")
    assert compare("a\nb\n", expected, edited=True)
    assert compare(expected, "a\nb\n\n", edited=True)


@given(st.binary(max_size=20), st.binary(min_size=1, max_size=5))
def test_extra_output_is_never_accepted(compare, text, extra):
    assert compare(text, text + extra)


@pytest.mark.parametrize(
    "pair",
    [
        *("1.5|1.501", "2|2.0000001", "2.|1.9999", "1e3|1000", "1e-9|1.001e-09", "-0.0|0.0"),
        *("-0|0", "nan|-nan", "1.5ms|1.501ms", "x=1.5.|x=1.501.", "(1.5,-.25)|(1.501,-.2501)"),
        *("1e400|1.001e400", "a      2 b|a 2.0001 b", "1.0|1.00", "1.5-2.5i|1.5-2.501i"),
    ],
)
def test_floats_may_differ_by_the_tolerance_that_the_failure_names(compare, pair):
    found = compare(*pair.split("|"))
    named = float(re.search(r"`tolerance: (.*)`", output.message([found]))[1])
    assert 0 < named <= 0.001
    assert compare(*pair.split("|"), tolerance=named) is None


@pytest.mark.parametrize(
    "pair",
    [
        *("1000|1001", "1000.|1001.", "1000|1001.0", "1e3|1001", "07|7", "1.2.30|1.2.31"),
        *("1.20.3|1.21.3", "v1.20|v1.21", "gcc-12.1|gcc-12.2", "0x1000|0x1001", "a1.50|a1.51"),
        *("0x1.80p3|0x1.81p3", "123456e7|123457e7", "1.50rc1|1.51rc1", "nan|1.5", "inf|-inf"),
        *("inf|1e308", "1.5|-1.5", "0.0|1e-30", "1.5 a|1.501 b", "1.5ms|1.5us", "1.5|1.5 1.5"),
        *("10.0.0.100|10.0.0.101", "a  1|a 1"),
    ],
)
def test_no_tolerance_allows_anything_else(compare, pair):
    assert compare(*pair.split("|"), tolerance=0.5).tolerance is None


def test_the_tolerance_named_covers_every_line_and_no_smaller_passes(compare):
    texts = "1.0\n100.0\n", "1.0001\n101.0\n"
    assert compare(*texts).tolerance == 0.01
    assert compare(*texts, tolerance=0.009)


def test_a_line_longer_than_a_piece_stays_in_step(compare):
    expected, actual = "2, " * 100_000 + "7\n", "2.0000001, " * 100_000 + "7\n"
    assert compare(expected, actual, tolerance=1e-6) is None
    assert (
        "'8\\n' and should be '7\\n'"
        in compare(expected, actual.replace("7", "8"), tolerance=1e-6).detail
    )
    assert compare("a\n", f"took {actual}a\n", ignore_lines=("^took",)) is None


def test_memory_does_not_grow_with_a_file_or_a_line(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("x" * (24 << 20) + name)
    tracemalloc.start()
    try:
        found = output.difference(tmp_path / "a", tmp_path / "b", RunSpec("p"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "'b' and should be 'a'" in found.detail
    assert peak < 8 << 20
