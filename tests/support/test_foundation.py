"""Axes, writing files and running tools."""

import pytest

from passlab.model import axes
from passlab.support import files
from passlab.support.errors import PasslabError, ToolError
from passlab.support.process import run_tool


@pytest.mark.parametrize("spelling", ["on", "On", " ON ", True, "true", "yes"])
def test_every_spelling_of_on(spelling):
    assert axes.resolve({"Coloring": spelling}) == axes.resolve()


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("colouring=off", "did you mean 'coloring'"),
        ("pointers=typd", "did you mean 'typed'"),
        ("opt=02", "did you mean 'O2'"),
        ("llvm=llvmlight", "did you mean 'llvmlite'"),
        ("heap=0.5", "1 or more"),
        ("coloring", "axis=value"),
    ],
)
def test_mistyped_settings(assignment, message):
    with pytest.raises(PasslabError, match=message):
        axes.parse_assignments([assignment])


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out.txt"
    files.write_atomic(path, "old")
    with pytest.raises(KeyError), files.replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyError
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out.txt", "old")]


@pytest.mark.parametrize(
    ("script", "message", "transient"),
    [
        ("echo its words >&2; exit 3", "status 3\nits words\nTo reproduce: sh -c", False),
        ("kill -SEGV $$", "signal 11", False),
        ("kill -KILL $$", "signal 9", True),
        ("sleep 30 & wait", "past its limit", True),
    ],
)
def test_tool_failures(script, message, transient):
    with pytest.raises(ToolError, match=f"stage: file: sh .*{message}") as caught:
        run_tool(["sh", "-c", script], stage="stage", subject="file", timeout=2)
    assert caught.value.transient == transient


def test_a_tools_failure_keeps_its_parts_apart(tmp_path):
    output = tmp_path / "gone" / "out put"
    with pytest.raises(ToolError) as failure:
        argv = ["sh", "-c", "echo To reproduce: no >&2; exit 3", output]
        run_tool(argv, stage="pass", subject="a.c", outputs=[output])
    error = failure.value
    assert (error.stage, error.output) == ("pass", "To reproduce: no\n")
    assert error.command == "sh -c 'echo To reproduce: no >&2; exit 3' /dev/null"
