"""The cache's entries: made once, checked before use, and kept within a limit."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from passlab.support import cache
from passlab.support.cache import entries, reads, space
from passlab.support.errors import PasslabError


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
        "import os; from passlab.support import cache;"
        "cache.cached('stage', 1, lambda f: ((f / 'half').touch(), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", dying]).returncode == -9
    entry = cache.cached("stage", 1, lambda folder: (folder / "whole").touch())
    assert [path.name for path in entry.glob("[!.]*")] == ["whole"]


def whole(folder):
    (folder / "inner").mkdir()
    (folder / "inner/program").write_text("whole")
    (folder / "inner/program").chmod(0o755)


def test_callers_whose_locks_do_not_hold_never_see_each_others_work(empty_cache, monkeypatch):
    monkeypatch.setattr(entries, "FileLock", lambda path: contextlib.nullcontext())
    together = threading.Barrier(4)

    def call(number):
        def produce(folder):
            (folder / "first").write_text(str(number))
            together.wait(60)
            (folder / "second").write_text(str(number))

        return cache.cached("stage", 1, produce)

    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(call, range(4)))
    for number, entry in enumerate(made):
        assert [(entry / name).read_text() for name in ("first", "second")] == [str(number)] * 2
    assert cache.cached("stage", 1, pytest.fail) in made


DAMAGE = {
    "emptied": lambda entry: (entry / "inner/program").write_text(""),
    "altered": lambda entry: (entry / "inner/program").write_text("wholE"),
    "removed": lambda entry: (entry / "inner/program").unlink(),
    "not executable": lambda entry: (entry / "inner/program").chmod(0o644),
    "no seal": lambda entry: (entry / ".seal").unlink(),
    "emptied seal": lambda entry: (entry / ".seal").write_text(""),
    "another's seal": lambda entry: (entry / ".seal").write_text("[1, 2]"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_made_again(empty_cache, damage):
    DAMAGE[damage](cache.cached("stage", 1, whole))
    entry = cache.cached("stage", 1, whole)
    assert (entry / "inner/program").read_text() == "whole"
    assert os.access(entry / "inner/program", os.X_OK)
    assert cache.cached("stage", 1, pytest.fail) == entry


def copier(source, calls, meanwhile=lambda: None):
    """Work that reports what it read, as a compiler does."""

    def produce(folder):
        calls.append(source.read_text())
        (folder / "copy").write_text(calls[-1])
        time.sleep(0.02)
        meanwhile()
        return [reads.file(source), reads.listing(source.parent, "*.h")]

    return produce


def copied(produce):
    return (cache.traced("stage", 1, produce) / "copy").read_text()


def test_an_entry_is_used_while_what_it_read_holds(empty_cache, tmp_path):
    source, calls = tmp_path / "a.h", []
    for text in ("one", "one", "two", "one"):
        source.write_text(text)
        assert copied(copier(source, calls)) == text
    (tmp_path / "README").touch()
    copied(copier(source, calls))
    assert calls == ["one", "two"]
    (tmp_path / "shadow.h").touch()
    copied(copier(source, calls))
    assert calls == ["one", "two", "one"]


def test_a_file_edited_before_the_tool_reports_it_is_read_again(empty_cache, tmp_path):
    source, calls = tmp_path / "a.h", []
    source.write_text("old")
    assert (
        copied(copier(source, calls, lambda: len(calls) > 1 or source.write_text("new"))) == "new"
    )
    source.write_text("old")
    assert copied(copier(source, calls)) == "old"


def test_a_file_that_appears_while_the_tool_runs_is_not_taken_as_seen(empty_cache, tmp_path):
    source, calls = tmp_path / "a.h", []
    source.write_text("one")
    copied(copier(source, calls, (tmp_path / "shadow.h").touch))
    copied(copier(source, calls))
    assert len(calls) == 2


def test_an_input_edited_and_put_back_during_the_work_is_not_stored(empty_cache, tmp_path):
    source = tmp_path / "input"
    source.write_text("old")

    def produce(folder):
        time.sleep(0.02)
        source.write_text("new")
        (folder / "copy").write_text(source.read_text())
        source.write_text("old")

    with reads.recording(), pytest.raises(PasslabError, match="input changed while it was in use"):
        cache.cached("stage", reads.content(source), produce)
    assert not list(empty_cache.glob("stages/*/*/[!.]*"))


def test_a_compiler_is_known_through_its_wrapper(tmp_path, monkeypatch):
    wrapper = tmp_path / "my cc"
    wrapper.write_text('#!/bin/sh\nexec cc $EXTRA "$@"\n')
    wrapper.chmod(0o755)
    read = reads.compiler(f"'{wrapper}'")
    plain = reads.state(read)
    assert plain == reads.state(read) != reads.state(reads.compiler("cc"))
    monkeypatch.setenv("EXTRA", "-fno-inline")
    assert reads.state(read) != plain


def fill(*keys):
    for key in keys:
        entry = cache.cached("stage", key, lambda folder: (folder / "f").write_bytes(bytes(10_000)))
        time.sleep(0.02)  # so that the times of use differ
    return entry


def kept(empty_cache):
    homes = {home.name for home in empty_cache.glob("stages/stage/*")}
    return [key for key in range(10) if f"k{cache.digest(key)}" in homes]


def test_the_stages_used_longest_ago_go_first(empty_cache, monkeypatch):
    monkeypatch.setenv("PASSLAB_CACHE_LIMIT", "35K")
    spared = [empty_cache / "toolchains/big", empty_cache / "compare/journal"]
    for file in spared:
        file.parent.mkdir(parents=True)
        file.write_bytes(bytes(100_000))
    fill(1, 2, 3, 1, 4, 5)
    space.release()
    assert kept(empty_cache) == [1, 4, 5]
    assert all(file.exists() for file in spared)


def test_eviction_spares_what_a_running_job_uses(empty_cache, monkeypatch):
    fill(1, 2)
    space.release()
    script = (
        "from passlab.support import cache;print(cache.cached('stage', 1, id), flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=-1, stdout=-1) as job:
        job.stdout.readline()
        monkeypatch.setenv("PASSLAB_CACHE_LIMIT", "0")
        fill(3)
        space.release()
        assert kept(empty_cache) == [1]
        job.kill()
    space.tidy()
    assert kept(empty_cache) == []


def test_another_nodes_lease_holds_for_a_day(empty_cache):
    fill(1)
    (ours,) = (empty_cache / "running").iterdir()
    theirs = ours.with_name("another-node.1")
    theirs.write_bytes(ours.read_bytes())
    space.release()
    space.evict(0)
    assert kept(empty_cache) == [1]
    os.utime(theirs, (0, time.time() - 25 * 3600))
    space.evict(0)
    assert kept(empty_cache) == []


@pytest.mark.parametrize(
    ("text", "size"), [("500M", 500 << 20), ("1.5 GiB", 3 << 29), ("2gb", 2 << 30)]
)
def test_the_limit_is_a_size(monkeypatch, text, size):
    monkeypatch.setenv("PASSLAB_CACHE_LIMIT", text)
    assert space.limit() == size


def test_a_mistyped_limit_is_refused_before_any_work(empty_cache, monkeypatch):
    monkeypatch.setenv("PASSLAB_CACHE_LIMIT", "lots")
    with pytest.raises(PasslabError, match="PASSLAB_CACHE_LIMIT=lots is not a size"):
        cache.cached("stage", 1, pytest.fail)
