"""`lto: none`: the objects are those of `clang -c`, and every axis that applies changes them."""

import subprocess

import pytest

from passlab.compiler.linker import elf
from passlab.compiler.stages import pipeline
from passlab.model import axes
from passlab.model.request import UserPass
from passlab.support import activity, toolchains
from passlab.support.errors import PasslabError
from tests.compiler.stages.support import MAIN, ROOT, addresses, build, request, run, write

SOURCES = sorted((ROOT / "bench/c/huffman").glob("*.c"))
APART = {"lto": "none"}
FILES = {
    "a.c": """int other(int);
        __attribute__((noinline)) static int helper(int n) { return n * 3; }
        int main(int n, char **v) { return helper(n) + other(n); }""",
    "b.c": """__attribute__((noinline)) static int helper(int n) {
            volatile int room[200] = {n};
            return room[0] + 40;
        }
        int other(int n) { return helper(n); }
        int unused(void) { return 1; }""",
}


def code(file):
    data = file.read_bytes()
    sections = (s for s in elf.sections(data) if s.name.startswith(".text"))
    return [data[s.offset : s.offset + s.size] for s in sections]


def objects(result):
    return [code(file) for file in sorted(result.linkable.glob("input*.o"))]


@pytest.mark.parametrize(
    ("llvm", "level"), [("llvmlite", "O2"), ("llvmlite", "O0"), ("22", "Oz"), ("15", "O3")]
)
def test_each_object_is_that_of_clang(tmp_path, llvm, level):
    clang = toolchains.prefix("clang15" if llvm == "15" else "clang22") / "bin/clang"
    options = ["--target=x86_64-linux-gnu", "--sysroot=/", "-fno-pic", "-ffunction-sections"]
    subprocess.run([clang, *options, f"-{level}", "-c", *SOURCES], cwd=tmp_path, check=True)
    result = build(SOURCES, APART | {"llvm": llvm, "opt": level})
    assert objects(result) == [code(tmp_path / f"{source.stem}.o") for source in SOURCES]


def test_functions_have_frames_and_sizes_and_statics_keep_apart(tmp_path):
    result = build(write(tmp_path, FILES), APART)
    assert run(result.executable).returncode == 44
    rows = {row["function"]: row for row in result.functions}
    assert rows.keys() == {"main", "other", "helper@a.c", "helper@b.c"}
    assert rows["helper@b.c"]["stack_bytes"] >= 400 > rows["helper@a.c"]["stack_bytes"]
    assert rows["helper@b.c"]["code_bytes"] > rows["helper@a.c"]["code_bytes"] > 0
    assert result.metrics["objects_s"] > 0
    assert "optimise_s" not in result.metrics


def test_layouts_move_the_functions_of_every_file(tmp_path):
    result, orders = build(SOURCES, APART), set()
    for seed in range(3):
        pipeline.relink(result.linkable, seed, tmp_path / "shuffled")
        assert run(tmp_path / "shuffled", "10").stdout == run(result.executable, "10").stdout
        found = addresses(tmp_path / "shuffled")
        orders.add(tuple(sorted(found, key=found.get)))
    assert len(orders) == 3


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("settings", [{}, {"llvm": "22", "opt": "function(mem2reg)"}], ids=str)
def test_a_users_pass_gets_each_file_on_its_side_of_the_optimiser(tmp_path, when, settings):
    edit = """import re
def edit(ir):
    is_raw = "alloca i32" in ir
    return re.sub(r"(add nsw i32 %\\w+, )40", r"\\g<1>" + ("50" if is_raw else "60"), ir)"""
    *sources, script = write(tmp_path, FILES | {"edit.py": edit})
    passes = {"edit": UserPass(python=f"{script}:edit", when=when)}
    result = build(sources, APART | settings | {"pass": "edit"}, passes=passes)
    assert run(result.executable).returncode == (54 if when == "before" else 64)
    assert result.metrics["pass_s"] > 0
    assert all(row["stack_bytes"] is not None for row in result.functions)


def test_an_llvm_without_a_clang_does_the_work_itself(tmp_path):
    tools = toolchains.prefix("llvm22") / "bin"
    for name in ("opt", "llc", "llvm-link"):
        script = f'#!/bin/sh\necho {name} >> {tmp_path}/log\nexec {tools / name} "$@"\n'
        write(tmp_path, {f"bin/{name}": script})[0].chmod(0o755)
    result = build(write(tmp_path, FILES), APART | {"llvm": str(tmp_path)})
    assert run(result.executable).returncode == 44
    log = (tmp_path / "log").read_text().split()
    assert log.count("llc") == 2 <= log.count("opt")
    assert "unused" not in addresses(result.executable)


def test_flags_for_llvm_take_effect_where_clang_runs_it():
    flags = ["-mllvm", "-inline-threshold=0", "-fno-vectorize", "-falign-loops=64"]
    usual = objects(build(SOURCES, APART))
    assert all(objects(build(SOURCES, APART, flags=f)) != usual for f in (flags[:2], flags[3:]))
    with pytest.raises(PasslabError, match=r"-mllvm .* is refused: .*`lto: none`"):
        build(SOURCES, APART | {"llvm": "22", "opt": "gvn"}, flags=flags)
    for flag in ("-fsyntax-only", "--target=aarch64-linux-gnu", "-fprofile-generate"):
        with pytest.raises(PasslabError, match=f"{flag} is refused"):
            build(SOURCES, APART, flags=[flag])


@pytest.mark.parametrize("other", ["internalize=main-only", "coloring=off", "collector=full"])
def test_an_axis_that_needs_one_module_is_refused(other):
    with pytest.raises(PasslabError, match=f"`{other.partition('=')[0]}` needs the program as one"):
        axes.parse_assignments(["lto=none", other])


@pytest.mark.parametrize("settings", [APART, {"pgo": "on"}, {"flags": "-lm"}], ids=str)
def test_ir_refuses_what_only_clang_does(tmp_path, settings):
    with pytest.raises(PasslabError, match=f"`{min(settings)}` does not apply to .* LLVM IR"):
        pipeline.check_request(request(write(tmp_path, {"a.ll": MAIN}), settings))


def test_files_are_compiled_side_by_side_and_each_has_its_own_time(tmp_path, monkeypatch):
    """Each file's pass waits until the other's has begun."""
    meet = f"cd {tmp_path}; touch $$.here; until [ $(ls *.here | wc -l) = 2 ]; do sleep .1; done"
    passes = {"meet": UserPass(command=["sh", "-c", f"{meet}; cat"], time_limit_s=60)}
    monkeypatch.setenv(activity.JOBS_VARIABLE, "2")
    monkeypatch.setattr(activity, "listeners", [(heard := []).append])
    result = build(write(tmp_path, FILES), APART | {"pass": "meet"}, passes=passes)
    assert run(result.executable).returncode == 44
    assert heard[0] == "objects"
    assert heard[-2:] == ["objects, 2 of 2 files done", "executable"]
