"""Axes, the cache, running tools and finding toolchains."""

import os
import platform
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from passlab import axes, cache, files, toolchains
from passlab.errors import PasslabError, ToolError
from passlab.process import run_tool


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSLAB_CACHE", str(tmp_path / "a cache"))
    monkeypatch.delenv("PASSLAB_OCAML", raising=False)
    return tmp_path / "a cache"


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


def test_one_of_many_callers_fills_an_entry(empty_cache):
    calls = []

    def produce(folder):
        calls.append(folder)
        time.sleep(0.1)
        (folder / "out").write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        entries = set(pool.map(lambda _: cache.cached("stage", ["key"], produce), range(4)))
    assert len(calls) == 1
    assert [(entry / "out").read_text() for entry in entries] == ["whole"]


def test_killed_work_is_not_cached(empty_cache):
    dying = (
        "import os; from passlab import cache;"
        "cache.cached('stage', 1, lambda f: ((f / 'half').touch(), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", dying]).returncode == -9
    entry = cache.cached("stage", 1, lambda folder: (folder / "whole").touch())
    assert [path.name for path in entry.glob("[!.]*")] == ["whole"]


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


def test_another_platform_is_refused_before_any_download(empty_cache, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    with pytest.raises(PasslabError, match="x86-64 Linux only, and this is Linux on aarch64"):
        toolchains.prefix("ocaml")
    assert not empty_cache.exists()


def test_a_failed_fetch_says_what_to_do(empty_cache, monkeypatch):
    async def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr("rattler.solve", offline)
    with pytest.raises(ToolError, match=r"(?s)no route.*PASSLAB_OCAML.*passlab fetch"):
        toolchains.prefix("ocaml")


def test_two_jobs_fetch_one_toolchain_once(empty_cache):
    argv = [
        sys.executable,
        "-c",
        "from passlab import toolchains; print(toolchains.prefix('boehm'))",
    ]
    env = {name: value for name, value in os.environ.items() if name != "PASSLAB_BOEHM"}
    jobs = [subprocess.Popen(argv, stdout=-1, stderr=-1, text=True, env=env) for _ in range(2)]
    outputs = [job.communicate() for job in jobs]
    assert [out.strip() for out, _ in outputs] == [str(empty_cache / "toolchains" / "boehm")] * 2
    assert sum("Fetching" in err for _, err in outputs) == 1
    assert (empty_cache / "toolchains" / "boehm" / "include" / "gc.h").exists()


def test_an_existing_install_must_be_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSLAB_LLVM15", str(tmp_path))
    with pytest.raises(PasslabError, match="bin/llc"):
        toolchains.prefix("llvm15")
