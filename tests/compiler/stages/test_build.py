"""Builds from end to end: back ends, pointer modes, what variants share, sizes and relinking."""

import itertools
import shutil

import pytest

from passlab.compiler.llvm.pointers import mode_of
from passlab.compiler.stages import pipeline
from passlab.experiment import corpus
from passlab.model.schema import STAGES, TABLES
from passlab.support import toolchains
from passlab.support.cache import reads
from passlab.support.errors import PasslabError
from tests.compiler.stages.support import (
    BACKENDS,
    MAIN,
    ROOT,
    addresses,
    build,
    opt,
    request,
    run,
    write,
)

C_PROGRAMS = corpus.load_corpus(ROOT / "bench" / "c")
TYPED = """@x = global i64 7
define i32 @main() {
  %p = bitcast i64* @x to i32*
  %v = load i32, i32* %p
  ret i32 %v
}
"""
OPAQUE = "define ptr @same(ptr %p) {\n  ret ptr %p\n}\n"


def build_program(name, settings=None):
    program = next(program for program in C_PROGRAMS if program.name == name)
    return build(program.sources, settings, libraries=program.libraries)


@pytest.mark.parametrize(
    ("program", "backend"),
    [
        *itertools.product(C_PROGRAMS, ["llvmlite", "15-typed"]),
        *zip(C_PROGRAMS, ["22", "15"], strict=False),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_the_c_corpus_prints_what_it_should(program, backend):
    result = build_program(program.name, BACKENDS[backend])
    workload = program.workload("default" if backend == "llvmlite" else "small")
    done = run(result.executable, *workload.args)
    assert (done.returncode, done.stdout) == (0, workload.expected.read_text())
    mode = BACKENDS[backend].get("pointers", "opaque")
    assert {mode_of(file.read_text()) for file in result.ir.values()} == {mode}


def test_typed_pointers_cost_casts():
    opaque, typed = (build_program("btree", BACKENDS[name]).metrics for name in ("15", "15-typed"))
    assert typed["ir_casts"] > opaque["ir_casts"]
    assert typed["ir_instructions"] > opaque["ir_instructions"]


def test_instructions_and_casts_are_counted(tmp_path):
    metrics = build(write(tmp_path, {"a.ll": TYPED}), BACKENDS["15-typed"]).metrics
    assert (metrics["ir_instructions"], metrics["ir_casts"], metrics["functions"]) == (3, 1, 1)


@pytest.mark.parametrize("backend", ["llvmlite", "15", "22"])
@pytest.mark.parametrize("suffix", [".ll", ".bc"])
def test_typed_input_is_upgraded(tmp_path, backend, suffix):
    content = TYPED if suffix == ".ll" else opt(15, TYPED)
    result = build(write(tmp_path, {f"a{suffix}": content}), BACKENDS[backend])
    assert mode_of(result.ir["link"].read_text()) == "opaque"
    assert run(result.executable).returncode == 7


def test_the_two_modes_do_not_mix(tmp_path):
    with pytest.raises(PasslabError, match=r"a.ll has typed .*b.ll has opaque .*opt -S"):
        build(write(tmp_path, {"a.ll": TYPED, "b.ll": OPAQUE}))
    with pytest.raises(PasslabError, match=r"b.bc has opaque pointers"):
        build(write(tmp_path, {"a.ll": TYPED, "b.bc": opt(15, OPAQUE)}), BACKENDS["15-typed"])


def test_names_strings_and_comments_have_no_mode():
    assert mode_of('; i8* ptr\n@ptr = global [3 x i8] c"ptr*"\n%a.ptr = type {}\nptr:') is None


def test_each_value_of_opt_changes_the_code():
    values = ["O0", "O1", "O2", "O3", "function(mem2reg)"]
    results = [build_program("routes", {"llvm": "22", "opt": value}) for value in values]
    assert len({result.ir["optimise"].read_text() for result in results}) == len(values)
    assert len({result.ir["internalize"] for result in results}) == 1
    unoptimised, optimised = (build_program("routes", {"opt": level}) for level in ("O0", "O2"))
    assert unoptimised.metrics["functions"] > optimised.metrics["functions"]


def test_metrics_and_rows_fit_the_tables_and_roots_are_empty_for_c():
    result = build_program("regex")
    assert result.metrics.keys() <= {column.name for column in TABLES["builds"]}
    assert "root_slots" not in result.metrics
    assert "roots_s" not in result.metrics
    assert {stage.name for stage in pipeline.STAGES} == set(STAGES)
    (row,) = (row for row in result.functions if row["function"] == "enter")
    assert row.keys() <= {column.name for column in TABLES["functions"]}
    assert row["file"] == "match.c"
    assert "root_slots" not in row


def test_a_tools_peak_memory_is_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSLAB_CACHE", str(tmp_path / "cache"))
    ballast = b"x" * (400 << 20)
    metrics = build(write(tmp_path, {"a.ll": MAIN})).metrics
    assert 10 << 20 < metrics["optimise_rss_bytes"] < len(ballast)
    assert 10 << 20 < metrics["codegen_rss_bytes"] < len(ballast)


@pytest.mark.parametrize("backend", ["llvmlite", "15", "22"])
def test_stack_bytes_are_those_of_each_function(tmp_path, backend):
    text = "declare i64 @time(ptr)\n" + MAIN
    sizes = {"small": 16, "it's: big": 4096, "123": 512}
    for name, size in sizes.items():
        body = f"  %a = alloca [{size} x i8]\n  call i64 @time(ptr %a)\n  ret void\n"
        text += f'define void @"{name}"() {{\n{body}}}\n'
    result = build(write(tmp_path, {"a.ll": text}), {"internalize": "none", **BACKENDS[backend]})
    measured = {row["function"]: row["stack_bytes"] for row in result.functions}
    assert measured == {"main": 0} | {name: size + 8 for name, size in sizes.items()}
    assert [row["line"] for row in result.functions] == [2, 5, 10, 15]


def test_llvm_15_survives_tail_calls_that_return_aggregates(tmp_path):
    def hop(name, other):
        return f"""define internal tailcc {{i64, i1}} @{name}(i64 %n) noinline {{
  %done = icmp eq i64 %n, 0
  br i1 %done, label %stop, label %next
stop:
  ret {{i64, i1}} {{i64 7, i1 false}}
next:
  %m = sub i64 %n, 1
  %r = musttail call tailcc {{i64, i1}} @{other}(i64 %m)
  ret {{i64, i1}} %r
}}
"""

    main = """define i32 @main(i32 %argc) {
  %n = zext i32 %argc to i64
  %r = call tailcc {i64, i1} @ping(i64 %n)
  %v = extractvalue {i64, i1} %r, 0
  %s = trunc i64 %v to i32
  ret i32 %s
}
"""
    text = hop("ping", "pong") + hop("pong", "ping") + main
    result = build(write(tmp_path, {"a.ll": text}), {"llvm": 15})
    assert run(result.executable).returncode == 7
    assert "define internal tailcc { i64, i1 } @ping" in result.ir["optimise"].read_text()


def test_a_cached_build_reports_the_times_first_measured_wherever_it_lies(tmp_path):
    first = build_program("bignum")
    shutil.copytree(ROOT / "bench" / "c" / "bignum", tmp_path / "moved here")
    moved = build(sorted((tmp_path / "moved here").glob("*.c")))
    assert (moved.executable, moved.ir) == (first.executable, first.ir)
    assert moved.metrics["optimise_s"] == first.metrics["optimise_s"]


def test_headers_and_flags_reach_the_build(tmp_path):
    (source,) = write(tmp_path, {"a.c": "#include <a.h>\nint main(void) { return A + B; }\n"})
    for a, b in [(1, 10), (2, 10), (2, 20)]:
        write(tmp_path, {"include/a.h": '#include "b.h"\n', "include/b.h": f"#define A {a}\n"})
        chosen = request([source], flags=["-I", "include", f"-DB={b}"])
        assert run(pipeline.build(chosen).executable).returncode == a + b


def test_rebuilding_the_llvm_at_a_path_reruns_what_depends_on_it(tmp_path):
    real = toolchains.prefix("llvm22") / "bin"
    tools = write(tmp_path, {f"llvm/bin/{n}": "" for n in ("opt", "llc", "llvm-link")})
    for tool in tools:
        tool.write_text(f'#!/bin/sh\nexec "{real / tool.name}" "$@"\n')
        tool.chmod(0o755)
    chosen = request(write(tmp_path, {"a.ll": MAIN}), {"llvm": tmp_path / "llvm"})
    with reads.recording() as seen:
        before = pipeline.build(chosen)
    assert reads.hold(seen.states)
    assert pipeline.toolchains_needed(chosen) == []
    tools[1].write_text(f'#!/bin/sh\nexec "{real}/llc" --frame-pointer=all "$@"\n')
    assert not reads.hold(seen.states)
    assert pipeline.build(chosen).metrics["stack_bytes"] == before.metrics["stack_bytes"] + 8
    with pytest.raises(PasslabError, match="is LLVM 22, which has no typed pointers"):
        build(chosen.sources, {"llvm": tmp_path / "llvm", "pointers": "typed"})


def test_planning_fetches_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSLAB_CACHE", str(tmp_path / "cache"))
    chosen = request(C_PROGRAMS[0].sources, {"llvm": 15})
    pipeline.check_request(chosen)
    assert pipeline.fingerprint(chosen) != pipeline.fingerprint(request(chosen.sources))
    assert pipeline.toolchains_needed(chosen) == ["llvm15", "clang15"]
    assert "coloring" not in pipeline.applicable_axes(chosen.sources)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("backend", ["llvmlite", "15"])
def test_a_seed_picks_the_order_of_functions(tmp_path, backend):
    result = build_program("btree", {"internalize": "none", **BACKENDS[backend]})
    copy = shutil.copytree(result.linkable, tmp_path / "else where")
    orders = []
    for number, seed in enumerate([1, 2, 1]):
        pipeline.relink(copy, seed, tmp_path / f"p{number}")
        assert run(tmp_path / f"p{number}", "1").stdout == run(result.executable, "1").stdout
        places = addresses(tmp_path / f"p{number}")
        orders.append(sorted((row["function"] for row in result.functions), key=places.get))
    assert orders[0] == orders[2] != orders[1]
    assert orders[0] != [row["function"] for row in result.functions]


def test_keep_saves_each_stage_even_if_a_later_one_fails(cli, tmp_path):
    text = "declare void @gone()\n" + MAIN.replace("  ret", "  call void @gone()\n  ret")
    write(tmp_path, {"bad.ll": text, "good.ll": "\ufeff" + MAIN.replace("\n", "\r\n")})
    write(tmp_path, {"kept/07-lower.ll": "of an earlier build", "kept/notes.ll": "mine"})
    assert cli("build", "bad.ll", "-o", "out/p", "--keep", "kept", cwd=tmp_path).returncode == 2
    assert sorted(path.name for path in (tmp_path / "kept").iterdir()) == [
        *("00-frontend", "01-link.ll", "02-internalize.ll", "03-optimise.ll", "notes.ll")
    ]
    assert cli("build", "good.ll", "-o", "out/p", cwd=tmp_path).returncode == 0
    assert run(tmp_path / "out" / "p").returncode == 0
