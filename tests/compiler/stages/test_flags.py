"""Every flag and source file changes what is built, or is refused by its name."""

import re
import shlex
import subprocess

import pytest

from passlab.compiler.stages import pipeline
from passlab.support import process
from passlab.support.errors import PasslabError
from tests.compiler.stages.support import BACKENDS, MAIN, addresses, build, request, run, write

PROGRAM = """#include <stdio.h>
int table[64];
__attribute__((noinline)) int mix(int n) {
    for (int i = 0; i < 8; i++) n = n * 31 + printf("%s", (char *)table + i);
    return n;
}
int main(int n, char **v) {
    volatile double tiny = 1e-300;
    fprintf(stdout, "%g\\n", tiny * 1e-12);
    return mix(n) == 1;
}
"""
HARMLESS = """-Wall -Wextra -Wno-maybe-uninitialized -pedantic -std=gnu11 -g3 -gdwarf-4 -D A=1 -UB
    -march=x86-64-v2 -mtune=native -m64 -mno-avx -mfpmath=sse -O3 -O2 -pipe -pthread -fcommon
    -fno-strict-aliasing -fwrapv -fno-strict-overflow -ffunction-sections -fdata-sections
    -fvisibility=hidden -fomit-frame-pointer -funroll-loops -finline-functions -fno-builtin-memcpy
    -fno-stack-protector -fno-math-errno -ffp-contract=off -funsigned-char -fno-pie -no-pie -xc
    -fno-asynchronous-unwind-tables -fdiagnostics-color=always -fmessage-length=0 -fgnu89-inline
    -fno-delete-null-pointer-checks -ffile-prefix-map=a=b -iquote a -Wp,-DC -Wa,--noexecstack
    -fno-exceptions -fstack-clash-protection -fno-ident -fopenmp-simd -mcmodel=small -lm -w"""


@pytest.fixture
def sources(tmp_path):
    return write(tmp_path, {"a.c": PROGRAM})


def code(result):
    argv = ["objdump", "-d", "--no-show-raw-insn", result.executable]
    return subprocess.check_output(argv, text=True).partition("Disassembly")[2]


@pytest.mark.parametrize("backend", ["llvmlite", "15-typed"])
def test_ordinary_flags_work(sources, backend):
    result = build(sources, BACKENDS[backend], flags=HARMLESS.split())
    assert run(result.executable).stdout == "1e-312\n"


@pytest.mark.parametrize(
    ("backend", "flags"),
    [
        ("llvmlite", "-fPIC -Os -fno-unroll-loops -falign-functions=256 -fno-plt -static"),
        ("15", "-fPIC -fno-unroll-loops -fno-omit-frame-pointer -fstack-protector-all"),
    ],
)
def test_each_flag_changes_the_machine_code(sources, backend, flags):
    plain = code(build(sources, BACKENDS[backend]))
    for flag in flags.split():
        result = build(sources, BACKENDS[backend], flags=[flag])
        assert code(result) != plain, flag
        assert run(result.executable).stdout == "1e-312\n"


def test_position_independent_code_has_no_absolute_address(sources):
    for flags, absolute in ([], True), (["-fPIE"], False):
        listing = ["readelf", "-r", build(sources, flags=flags).linkable / "program.o"]
        assert ("R_X86_64_32" in subprocess.check_output(listing, text=True)) == absolute


@pytest.mark.parametrize(
    ("flag", "opt"), [("-ffast-math", "O2"), ("-Ofast", "O3"), ("@fast", "O2")]
)
def test_fast_maths_reaches_the_link(sources, flag, opt):
    write(sources[0].parent, {"fast": "-funsafe-math-optimizations"})
    assert run(build(sources, {"opt": opt}, flags=[flag]).executable).stdout == "0\n"


@pytest.mark.parametrize("name", ["a.c", "a.ll"])
def test_link_flags_under_flags_reach_the_linker(tmp_path, name):
    sources = write(tmp_path, {name: PROGRAM if name == "a.c" else MAIN})
    flags = ["-pthread", "-Wl,--defsym=other=main"]
    places = addresses(build(sources, flags=flags).executable)
    assert places["other"] == places["main"]


def test_an_archive_keeps_its_place_among_the_flags(tmp_path):
    files = {
        "a.c": "int level; int main(void) { return level; }",
        "b.c": "extern int level; __attribute__((constructor)) void set(void) { level = 7; }",
    }
    sources = write(tmp_path, files)[:1]
    subprocess.run("cc -c b.c && ar rc b.a b.o", shell=True, cwd=tmp_path, check=True)
    whole = ["-Wl,--whole-archive", "b.a", "-Wl,--no-whole-archive"]
    assert run(build(sources, libraries=whole).executable).returncode == 7


def refused(key, flag):
    return pytest.raises(PasslabError, match=f"^{key}: {re.escape(flag)} is refused: ")


KNOWN = """-fprofile-use -fprofile-use=a.prof -fprofile-generate -fprofile-instr-generate --coverage
    -fsanitize=address -pg -finstrument-functions -flto -fno-vectorize -fpass-plugin=a.so -m32
    -mcmodel=large -O0 -O3 -Ofast -c -MD -pie -shared -fuse-ld=gold -Wl,-Map=a.map b.c"""


@pytest.mark.parametrize("flag", [*KNOWN.split(), "-mllvm -inline-threshold=0", "-I"])
def test_these_are_refused_before_any_work_also_in_a_response_file(sources, monkeypatch, flag):
    monkeypatch.setattr(process, "_Tool", None)
    write(sources[0].parent, {"more": flag})
    for flags in (["-Wall", *flag.split()], ["@more"]):
        with refused("flags", flag):
            pipeline.check_request(request(sources, flags=flags))


@pytest.mark.parametrize("llvm", ["15", "22"])
@pytest.mark.parametrize(
    "flag",
    [
        *("-falign-loops=32", "-falign-jumps=8", "-fgcse", "-femulated-tls", "-fsplit-stack"),
        *("-fsanitize=undefined", "-fsanitize=safe-stack", "-fno-zero-initialized-in-bss"),
        *("-mbranches-within-32B-boundaries", "-Wa,--fatal-warnings", "-fno-integrated-as"),
        *("-fsyntax-only", "-x c++", "-Xclang -O3", "--target=aarch64-linux-gnu", "-fstack-usage"),
    ],
)
def test_the_driver_shows_up_the_rest(sources, llvm, flag):
    with refused("flags", flag):
        build(sources, {"llvm": llvm}, flags=["-w", "-DA", *shlex.split(flag), "-fwrapv"])


def test_so_it_does_for_flags_from_the_environment(sources, monkeypatch):
    monkeypatch.setenv("CCC_OVERRIDE_OPTIONS", "+-fprofile-generate")
    with refused("CCC_OVERRIDE_OPTIONS", "+-fprofile-generate"):
        build(sources)


def test_openmp_is_linked_or_named(tmp_path):
    text = "int main(void) { int n = 0;\n#pragma omp parallel num_threads(3) reduction(+:n)\nn++;"
    try:
        result = build(write(tmp_path, {"a.c": text + "return n; }"}), flags=["-fopenmp"])
    except PasslabError as error:
        outcome = str(error).partition(": it needs")[0]
    else:
        outcome = run(result.executable).returncode
    assert outcome in (3, "flags: -fopenmp is refused")


@pytest.mark.parametrize("flag", ["-DA", "-O3", "-march=native", "-flto", "b.cpp"])
def test_only_what_links_goes_under_libraries(sources, flag):
    with refused("libraries", flag):
        pipeline.check_request(request(sources, libraries=["m", flag]))


def test_ir_takes_no_flags_for_a_compiler(tmp_path):
    sources = write(tmp_path, {"a.ll": MAIN})
    with refused("flags", "-march=haswell"):
        pipeline.check_request(request(sources, flags=["-O2", "-lm", "-march=haswell"]))
    pipeline.check_request(request(sources, flags=["-DA"], libraries=["own.c"]))


@pytest.mark.parametrize(
    ("text", "words"), [("@more", "includes itself"), ("'-DA", "quotation"), ("@no", "No such")]
)
def test_a_broken_response_file_is_named(sources, text, words):
    write(sources[0].parent, {"more": text})
    with pytest.raises(PasslabError, match=f"(more|no): .*{words}"):
        pipeline.check_request(request(sources, flags=["@more"]))


@pytest.mark.parametrize(("name", "remedy"), [("b.rs", "Compile this"), ("b.S", "assembly goes")])
def test_a_source_in_another_language_is_refused(sources, name, remedy):
    with pytest.raises(PasslabError, match=rf"{name}: .*{remedy}.*`libraries`.*`exclude`"):
        build(sources + write(sources[0].parent, {name: ""}))
