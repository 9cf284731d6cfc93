"""Each kind of policy preserves what it names, and none breaks a working program."""

import subprocess

import pytest

from passlab.compiler.stages.pipeline import fingerprint
from passlab.model.request import Policy
from passlab.support.errors import PasslabError
from tests.compiler.stages.support import addresses, build, request, run, write

LIBRARY = """
int api_table[1000] = {1};
int api_open(int x) { return x * 3; }
int api_close(int x) { return x * 5; }
int helper(int x) { return x + 41; }
int unused(int x) { return x * x; }
int main(int argc, char **argv) { return helper(argc); }
"""


def kept(result):
    return {name for name, fate in result.symbols.items() if fate == "kept"}


def with_policy(folder, **rules):
    sources = write(folder, {"library.c": LIBRARY})
    return request(sources, {"internalize": "p"}, policies={"p": Policy(**rules).anchored(folder)})


def build_with(folder, **rules):
    chosen = with_policy(folder, **rules)
    return build(chosen.sources, chosen.settings, policies=chosen.policies)


def test_none_and_main_only_reach_the_executable(tmp_path):
    sources = write(tmp_path, {"library.c": LIBRARY})
    everything, least = build(sources, {"internalize": "none"}), build(sources)
    assert set(everything.symbols.values()) == {"kept"}
    assert {"api_open", "unused"} <= addresses(everything.executable).keys()
    assert least.symbols == dict.fromkeys(everything.symbols, "removed") | {
        "main": "kept",
        "helper": "internalized",
    }
    counts = [least.metrics[f"symbols_{fate}"] for fate in ("exported", "internalized", "removed")]
    assert counts == [1, 1, 4]
    assert least.metrics["text_bytes"] < everything.metrics["text_bytes"]
    assert least.metrics["data_bytes"] + 4000 <= everything.metrics["data_bytes"]
    assert run(least.executable).returncode == run(everything.executable).returncode == 42


@pytest.mark.parametrize(
    "rules",
    [
        {"preserve": ["api_[oc]*"]},
        {"regex": ["api_(open|close)", "unuse"]},
        {"file": "list.txt"},
        {"python": "policy.py:preserve"},
        {"preserve": "api_open", "regex": ".*close"},
    ],
    ids=lambda rules: "+".join(rules),
)
def test_each_kind_of_rule(tmp_path, rules):
    files = {
        "list.txt": "\ufeff# the interface\r\n\r\n  api_open  # first\r\napi_cl*\r\n",
        "policy.py": "def preserve(name):\n    return name[:4] == 'api_' and name != 'api_table'\n",
    }
    write(tmp_path, files)
    result = build_with(tmp_path, **rules)
    assert kept(result) == {"main", "api_open", "api_close"}
    assert "api_close" in addresses(result.executable)
    assert "unused" not in addresses(result.executable)


def test_editing_a_policys_file_takes_effect(tmp_path):
    seen = set()
    for name in ("api_open", "unused"):
        write(tmp_path, {"list.txt": name})
        seen.add(fingerprint(with_policy(tmp_path, file="list.txt")))
        assert kept(build_with(tmp_path, file="list.txt")) == {"main", name}
    assert len(seen) == 2


def test_a_policy_that_raises_names_its_line(tmp_path):
    write(tmp_path, {"policy.py": "def preserve(name):\n    return 1 / 0\n"})
    with pytest.raises(PasslabError, match=r"(?s)internalize: .*policy.py:2.*ZeroDivisionError"):
        build_with(tmp_path, python="policy.py:preserve")


def test_the_command_takes_policies_from_the_config(cli, tmp_path):
    config = "experiments: {e: {corpus: c}}\npolicies:\n  public: {preserve: [api_open]}\n"
    write(tmp_path, {"config.yaml": config, "library.c": LIBRARY})
    command = ["build", "library.c", "-o", "program", "--set"]
    done = cli(*command, "internalize=public", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "api_open" in addresses(tmp_path / "program")
    mistyped = cli(*command, "internalize=pubic", cwd=tmp_path)
    assert (mistyped.returncode, "did you mean 'public'" in mistyped.stderr) == (2, True)


# Each exits with 7 only if the definition that nothing in its IR calls is still there.
UNSEEN_USES = {
    "code generator": """
        unsigned __int128 __udivti3(unsigned __int128 a, unsigned __int128 b) { return 7; }
        volatile unsigned __int128 x = 100, y = 50;
        int main(void) { return x / y; }""",
    "optimiser": """
        int printf(const char *, ...); void _exit(int);
        int puts(const char *s) { _exit(7); }
        int main(void) { printf("hello\\n"); }""",
    "C library": """
        #include <stdio.h>
        static char heap[1 << 16];
        static volatile unsigned long used;
        void *malloc(unsigned long n) { used += (n | 15) + 1; return heap + sizeof heap - used; }
        void free(void *p) {}
        int main(void) { fopen("/dev/null", "r"); return used ? 7 : 1; }""",
    "inline assembly": """
        int seven = 7;
        int main(void) { int r; __asm__ volatile("movl seven(%%rip), %0" : "=r"(r)); return r; }""",
    "module assembly": """
        int seven(void) { return 7; }
        __asm__(".text\\n.globl jump\\njump: jmp seven");
        int jump(void);
        int main(void) { return jump(); }""",
    "linker set": """
        __attribute__((section("tests"))) int first = 3, second = 4;
        extern int __start_tests[], __stop_tests[];
        int main(void) { int n = 0; for (int *p = __start_tests; p != __stop_tests; p++) n += *p;
                         return n; }""",
    "constructor": """
        static volatile int status;
        __attribute__((constructor)) void early(void) { status += 3; }
        static void also(void) { status += 4; }
        __attribute__((section(".init_array"))) void (*entry)(void) = also;
        int main(void) { return status; }""",
}


@pytest.mark.parametrize("user", UNSEEN_USES)
def test_what_others_find_by_name_stays_defined(tmp_path, user):
    result = build(write(tmp_path, {"main.c": UNSEEN_USES[user]}))
    assert run(result.executable).returncode == 7


@pytest.mark.parametrize("libraries", ["own.c", "own.o", "-L . own", "libown.so"])
def test_what_a_library_calls_stays_defined(tmp_path, libraries):
    program = "define i32 @entry() {\n  ret i32 7\n}\ndefine void @spare() {\n  ret void\n}\n"
    main = "declare i32 @start()\ndefine i32 @main() {\n  %r = call i32 @start()\n  ret i32 %r\n}\n"
    own = "int entry(void);\nint start(void) { return entry(); }\n"
    *sources, _ = write(tmp_path, {"entry.ll": program, "main.ll": main, "own.c": own})
    for words in (["-c"], ["-shared", "-fpic", "-o", "libown.so"]):
        subprocess.run(["cc", "own.c", *words], cwd=tmp_path, check=True)
    result = build(sources, libraries=libraries.split())
    assert result.symbols == {"main": "kept", "entry": "kept", "spare": "removed"}
    assert run(result.executable).returncode == 7


def test_a_program_that_looks_itself_up_keeps_everything(tmp_path):
    text = """#include <dlfcn.h>
        int seven(void) { return 7; }
        int main(void) { return ((int (*)(void))dlsym(dlopen(0, RTLD_NOW), "seven"))(); }"""
    result = build(write(tmp_path, {"main.c": text}), libraries=["-rdynamic", "dl"])
    assert run(result.executable).returncode == 7


@pytest.mark.parametrize("llvm", ["llvmlite", "22"])
def test_a_linkonce_definition_waits_for_a_later_module(tmp_path, llvm):
    files = {
        "a.ll": "@first = global i8 0\n",
        "b.ll": "define linkonce_odr i32 @seven() {\n  ret i32 7\n}\n",
        "c.ll": "declare i32 @seven()\n"
        "define i32 @main() {\n  %r = call i32 @seven()\n  ret i32 %r\n}\n",
    }
    assert run(build(write(tmp_path, files), {"llvm": llvm}).executable).returncode == 7
