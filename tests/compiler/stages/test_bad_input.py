"""Whatever would make LLVM end its process is an error that names the stage and the file."""

import os
import re
import subprocess

import pytest

from passlab.compiler.ir.lexer import MAX_TEXT_BYTES
from passlab.compiler.llvm import internalize
from passlab.compiler.stages import pipeline
from passlab.support import process, toolchains
from passlab.support.errors import PasslabError, ToolError
from tests.compiler.stages.support import BACKENDS, MAIN, build, opt, run, write

INVALID = "define i32 @main() {\n  %x = add i32 %x, 1\n  ret i32 %x\n}\n"
DEBUG_FLAG = '!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"Debug Info Version", i32 3}\n'


def calling(declaration, call):
    return f"{declaration}\ndefine i32 @main() {{\n  {call}\n  ret i32 0\n}}\n"


# The input, the stage that refuses it, and words of LLVM's or the linker's.
TOOL_FAILURES = {
    "syntax": ("define i32 @main() {\n  rat i32 0\n}\n", "frontend", "bad.ll:2:3: error"),
    "unverified": (INVALID, "frontend", "Only PHI nodes may reference"),
    "debug-flag": (INVALID + DEBUG_FLAG, "frontend", "Only PHI nodes may reference"),
    "layout": ('target datalayout = "e-i64:7"\n' + MAIN, "frontend", "(byte|bits)"),
    "gc-name": (MAIN.replace("()", '() gc "unheard"'), "(optimise|codegen)", "unsupported GC"),
    "cpu": (MAIN.replace("()", '() "target-cpu"="z80"'), "(optimise|codegen)", "z80"),
    "other-intrinsic": (
        calling("declare void @llvm.aarch64.hint(i32)", "call void @llvm.aarch64.hint(i32 1)"),
        "codegen",
        "aarch64.hint",
    ),
    "unknown-intrinsic": (
        calling("declare void @llvm.nonesuch()", "call void @llvm.nonesuch()"),
        "(codegen|executable)",
        "llvm.nonesuch",
    ),
    "assembly": (calling("", 'call void asm sideeffect "frob", ""()'), "codegen", "frob"),
    "undefined": (
        calling("declare void @gone()", "call void @gone()"),
        "executable",
        "undefined reference to .gone",
    ),
    "no-main": ("@x = global i8 0\n", "executable", "undefined reference to .main"),
    "deep": (f"@x = external global {'[1 x ' * 10**5}i8{']' * 10**5}\n", "frontend", ""),
}


def assert_reproducible(error, stage, words):
    message = str(error)
    assert re.match(rf"{stage}: .*bad\.", message), message
    assert re.search(words, message), message
    command = message.rpartition("To reproduce: ")[2]
    again = subprocess.run(command, shell=True, capture_output=True, text=True, errors="replace")
    assert again.returncode != 0
    assert re.search(words, again.stderr), again.stderr


@pytest.mark.parametrize("backend", ["llvmlite", "15"])
@pytest.mark.parametrize("fault", TOOL_FAILURES)
def test_a_failure_gives_a_command_that_fails_alike(tmp_path, backend, fault):
    text, stage, words = TOOL_FAILURES[fault]
    with pytest.raises(ToolError) as caught:
        build(write(tmp_path, {"bad.ll": text}), BACKENDS[backend])
    assert_reproducible(caught.value, stage, words)


@pytest.mark.parametrize("backend", ["llvmlite", "22"])
def test_duplicate_symbols_and_truncated_bitcode(tmp_path, backend):
    with pytest.raises(ToolError) as caught:
        build(write(tmp_path, {"good.ll": MAIN, "bad.ll": MAIN}), BACKENDS[backend])
    assert_reproducible(caught.value, "link", "'main': symbol multiply defined")
    with pytest.raises(ToolError) as caught:
        build(write(tmp_path, {"bad.bc": opt(22, MAIN)[:200]}), BACKENDS[backend])
    assert_reproducible(caught.value, "frontend", "error")


def test_a_c_error_shows_clangs_message(tmp_path):
    with pytest.raises(ToolError) as caught:
        build(write(tmp_path, {"bad.c": "int main(void) { return x; }"}))
    assert_reproducible(caught.value, "frontend", "bad.c:1:25: error")


CALLEE = "define i32 @f(i32 %x) {\n  ret i32 %x\n}"
REFUSALS = {
    "empty": ("", "empty"),
    "only comments": ("; nothing\n\n", "empty"),
    "triple": ('target triple = "aarch64-apple-darwin"\n' + MAIN, "aarch64.*another target"),
    "big-endian": ('target datalayout = "E"\n' + MAIN, "another target"),
    "argument type": (calling(CALLEE, "call i32 @f(double 1.0)"), "not the same type"),
    "argument count": (calling(CALLEE, "call i32 @f()"), "not the same type"),
    "result": (calling(CALLEE, "call void @f(i32 1)"), "not the same type"),
    "convention": (calling(CALLEE, "call fastcc i32 @f(i32 1)"), "not the same type"),
    "not text": (b"\xff\xfe\x00", "not UTF-8"),
    "nesting": (f"@x = external global {'[1 x ' * 500}i8{']' * 500}\n", "deeper than"),
    "invalid": (INVALID + DEBUG_FLAG, "Only PHI nodes"),
}


@pytest.mark.parametrize("command", ["build", "internalize"])
@pytest.mark.parametrize("fault", REFUSALS)
def test_the_commands_exit_with_2_and_keep_the_old_output(cli, tmp_path, command, fault):
    text, words = REFUSALS[fault]
    source, output = write(tmp_path, {"bad.ll": text, "output": "old"})
    done = cli(command, source, "-o", output)
    assert done.returncode == 2
    assert "bad.ll" in done.stderr
    assert re.search(words, done.stderr), done.stderr
    assert "To reproduce: " in done.stderr
    assert output.read_text() == "old"


@pytest.mark.parametrize("backend", ["llvmlite", "15-typed"])
def test_a_call_that_differs_from_another_modules_callee(tmp_path, backend):
    caller = calling("declare i32 @f(double)", "call i32 @f(double 1.0)")
    with pytest.raises(PasslabError, match=r"link: .*not the same type"):
        build(write(tmp_path, {"a.ll": caller, "b.ll": CALLEE}), BACKENDS[backend])


@pytest.mark.parametrize("backend", ["llvmlite", "15-typed"])
def test_c_without_prototypes_still_builds(tmp_path, backend):
    files = {
        "a.c": "int f(); int main(void) { return f(7, (char *)0); }",
        "b.c": "int f(int x, void **p) { return x; }",
    }
    assert run(build(write(tmp_path, files), BACKENDS[backend]).executable).returncode == 7


def test_inline_assembly_works_under_llvmlite(tmp_path):
    text = 'define i32 @main() {\n  %r = call i32 asm "movl $$7, $0", "=r"()\n  ret i32 %r\n}\n'
    assert run(build(write(tmp_path, {"a.ll": text})).executable).returncode == 7


def test_a_huge_file_is_refused_unread(tmp_path):
    (source,) = write(tmp_path, {"bad.ll": MAIN})
    os.truncate(source, MAX_TEXT_BYTES + 1)
    with pytest.raises(PasslabError, match="larger than the limit"):
        build([source])


def test_a_killed_tool_is_reported_and_not_cached(tmp_path):
    real, tools = toolchains.prefix("llvm22") / "bin", tmp_path / "llvm" / "bin"
    script = f'#!/bin/sh\n[ -e "{tmp_path}/kill" ] && kill -9 $$\nexec "{real}/llc" "$@"\n'
    _, trigger, source = write(tmp_path, {"llvm/bin/llc": script, "kill": "", "bad.ll": MAIN})
    (tools / "llc").chmod(0o755)
    for name in ("opt", "llvm-link"):
        (tools / name).symlink_to(real / name)
    with pytest.raises(ToolError, match=r"codegen: .*bad.ll: llc was killed by signal 9") as caught:
        build([source], {"llvm": tools.parent})
    assert caught.value.transient
    trigger.unlink()
    assert run(build([source], {"llvm": tools.parent}).executable).returncode == 0


def test_a_stage_in_this_process_has_a_time_limit(tmp_path, monkeypatch):
    def forever(module):
        while True:
            pass

    monkeypatch.setenv("PASSLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(process, "TIME_LIMIT_S", 0.3)
    monkeypatch.setattr(internalize, "remove_dead", forever)
    with pytest.raises(ToolError, match=r"internalize: .*ran past its limit"):
        build(write(tmp_path, {"a.ll": MAIN}))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"pointers": "typed"}, "no typed pointers: set `llvm` to 15"),
        ({"pointers": "typed", "llvm": "22"}, "no typed pointers"),
        ({"pointers": "typed", "llvm": "15"}, "a.ll has opaque pointers"),
        ({"llvm": "12"}, "use 15 or later"),
        ({"llvm": "./nowhere"}, "no bin/opt"),
        ({"opt": "mem2reg,gvn"}, "llvmlite cannot run the pass pipeline"),
        ({"pass": "mine"}, "under `passes:`"),
        ({"internalize": "main_only"}, "did you mean 'main-only'"),
    ],
)
def test_settings_are_refused_before_any_work(tmp_path, monkeypatch, settings, words):
    monkeypatch.setenv("PASSLAB_CACHE", str(tmp_path / "cache"))
    with pytest.raises(PasslabError, match=words):
        build(write(tmp_path, {"a.ll": "@p = global ptr null\n" + MAIN}), settings)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("names", [["a.txt"], ["a.ml", "b.c"], ["a.mli"], []])
def test_sources_that_make_no_program(tmp_path, names):
    with pytest.raises(PasslabError):
        pipeline.applicable_axes([tmp_path / name for name in names])


def test_the_executable_may_not_replace_a_source(cli, tmp_path):
    (source,) = write(tmp_path, {"a.ll": MAIN})
    assert cli("build", source, "-o", source).returncode == 2
    assert source.read_text() == MAIN


@pytest.mark.parametrize(
    ("files", "settings", "stage", "tool"),
    [
        ({"a.ll": MAIN}, {"pass": "absent"}, "plan", "passlab build"),
        ({"a.ll": "nonsense"}, {}, "frontend", "llvmlite_tool.py link /dev/null"),
        ({"a.ml": "let () = 1"}, {}, "frontend", "passlab build"),
        ({"a.c": "int main("}, {}, "frontend", "clang"),
        ({"a.ll": MAIN, "b.ll": MAIN}, {}, "link", "llvmlite_tool.py link /dev/null"),
        ({"a.ll": "@x = global i8 0"}, {}, "executable", "cc -T"),
    ],
)
def test_a_failure_has_its_stage_and_command_apart_from_its_cause(
    tmp_path, files, settings, stage, tool
):
    with pytest.raises(PasslabError) as failure:
        build(write(tmp_path, files), settings)
    error = failure.value
    assert (error.stage, tool in error.command) == (stage, True)
    assert "To reproduce" not in error.cause
    assert str(error) == f"{error.cause}\nTo reproduce: {error.command}"
