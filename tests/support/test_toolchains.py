"""Finding, fetching and identifying toolchains."""

import os
import platform
import subprocess
import sys

import pytest

from passlab.support import toolchains
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError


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
        "from passlab.support import toolchains; print(toolchains.prefix('boehm'))",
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


def test_a_fetched_toolchain_is_the_pinned_build():
    assert toolchains.describe("ocaml").startswith("conda-forge ocaml-5.3.0-h4fc6dbf_6, packages ")
    assert "libllvm15-15.0.7-ha7bfdaf_5" in toolchains.identity("llvm15")


def test_another_build_in_the_cache_is_neither_used_nor_removed(empty_cache):
    other = empty_cache / "toolchains/boehm"
    for name in (".complete", "include/gc.h", "conda-meta/bdw-gc-8.2.6-h0_0.json"):
        (other / name).parent.mkdir(parents=True, exist_ok=True)
        (other / name).touch()
    assert toolchains.prefix("boehm") != other
    assert "bdw-gc-8.2.12" in toolchains.describe("boehm")
    assert (other / "include/gc.h").exists()

    with reads.recording() as seen:
        before = toolchains.identity("boehm")
    next(toolchains.prefix("boehm").glob("conda-meta/libgcc-*.json")).unlink()
    assert toolchains.identity("boehm") != before
    assert not reads.hold(seen.states)


@pytest.mark.parametrize(
    ("name", "landmark", "rebuilt"),
    [
        ("ocaml", "bin/ocamlopt", "lib/ocaml/libasmrun.a"),
        ("llvm15", "bin/llc", "lib/libLLVM-15.so"),
        ("julia", "bin/julia", "lib/julia/libjulia-codegen.so.1"),
    ],
)
def test_rebuilding_ones_own_install_changes_what_it_is(
    tmp_path, monkeypatch, name, landmark, rebuilt
):
    for file in (tmp_path / landmark, tmp_path / rebuilt):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("old")
    monkeypatch.setenv(toolchains.variable(name), str(tmp_path))
    with reads.recording() as seen:
        before = toolchains.describe(name)
    assert reads.hold(seen.states)
    (tmp_path / rebuilt).write_text("newer")
    assert toolchains.describe(name) != before
    assert not reads.hold(seen.states)
