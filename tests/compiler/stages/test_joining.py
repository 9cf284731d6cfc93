"""C files that are joined into one module do as they do under gcc and clang, or are refused."""

import subprocess

import pytest

from passlab.experiment.peers import ordinary_c
from passlab.model.request import UserPass
from passlab.support.errors import PasslabError
from tests.compiler.stages.support import BACKENDS, build, request, run, write

MAIN = "int f(void), g(void); int main(void) { return f() + g(); }\n"
START = "__attribute__((constructor)) static void start(void)"
PLACED = '__attribute__((used, section(".init_array"))) static void (*entry)(void) = run;'
ALWAYS = "extern inline __attribute__((gnu_inline, always_inline))"
USED = "__attribute__((used)) static"
LOAD = 'int r; __asm__("movl n(%%rip), %0" : "=r"(r)); return r;'


def routine(name, value, more=""):
    return f'__asm__("{more}\\n.globl {name}\\n{name}: movl ${value}, %eax\\nret");\n'


# The files, then flags. A file that starts with a space is a library. Each program exits with 7.
WORKING = {
    "result that is not there": [
        "int set(); extern int n; int main(void) { set(); return n; }",
        "int n; void set(void) { n = 7; }",
    ],
    "arguments too many and too few": [
        "int f(), g(); int main(void) { return f(3, 9.0, 9) + g(4); }",
        "int f(int a) { return a; } int g(int a, int b) { return a ? a : b; }",
    ],
    "other widths and registers": [
        'int f(double, long); long g(long); int main(void) { return f(1, 2) + g((long)"\\4"); }',
        "long f(int a, double b) { return a + b; } long g(char *p) { return *p; }",
    ],
    "through a pointer": [
        "long f(long, long); static long (*p)() = f; int main(void) { return (int)p(7L, 0L); }",
        "int f(int a) { return a; }",
    ],
    "a static through a cast": [
        "static int f(int a) { return a; } int g(void);"
        "int main(void) { return ((int (*)(long, int))f)(3, 0) + g(); }",
        " int f(void) { return 4; } int g(void) { return f(); }",
    ],
    "two declarations of the C library's": [
        'void atoi(const char *); int g(void); int main(void) { atoi("1"); return g(); }',
        'int atoi(const char *); int g(void) { return atoi("7"); }',
    ],
    "alias": [
        "long f(long); int g(void); int main(void) { return (int)f(3) + g(); }",
        'static int s(int a) { return a; } int f(int) __attribute__((alias("s")));'
        'int zero(void) { return 0; } int g(void) __attribute__((weak, alias("zero")));',
        "int g(void) { return 4; }",
    ],
    "--wrap": [
        "int f(void); int main(void) { return f(); }",
        "int f(void) { return 3; } int g(void) { return f(); }",
        "int __real_f(void), g(void); int __wrap_f(void) { return __real_f() + g() + 1; }",
        "-Wl,--wrap,f",
    ],
    "--wrap of the C library's": [
        "#include <stdlib.h>\nint seen(void); void *volatile p;"
        "int main(void) { int n = seen(); p = malloc(7); return seen() - n; }",
        "#include <stdlib.h>\nstatic int n; int seen(void) { return n; }"
        "void *__real_malloc(size_t);"
        "void *__wrap_malloc(size_t s) { n += s; return __real_malloc(s); }"
        "void *other(void) { return malloc(1); }",
        "-Wl,--wrap=malloc",
    ],
    "--defsym": [
        MAIN,
        "__attribute__((weak)) int f(void) { return 0; } int h(void) { return 3; }"
        "int g(void) { return 4; }",
        "-Wl,--defsym=f=h",
    ],
    "static named in one file's assembly": [
        "static volatile int n = 3; int f(void) { return n; }" + MAIN,
        f"{USED} int n = 4; int g(void) {{ {LOAD} }}",
    ],
    "library's symbol named in assembly": [
        f"{USED} volatile int n = 3; int f(void) {{ return n; }}" + MAIN,
        f"int g(void) {{ {LOAD} }}",
        " int n = 4;",
    ],
    "statics named like an instruction": [
        f'{USED} int nop = 3; int f(void) {{ __asm__("1: nop"); return nop; }}' + MAIN,
        f'{USED} int nop = 4; int g(void) {{ __asm__("1: nop"); return nop; }}',
    ],
    "label in a function that could be inlined": [
        "int f(void); int main(void) { return f() + f() + 1; }",
        'int f(void) { __asm__ volatile("jmp over\\nover:"); return 3; }',
    ],
    "assembly that leaves its section": [
        routine("f", 3, ".set K, 1") + '__asm__(".data");' + MAIN,
        routine("g", 4, ".set K, 1"),
    ],
    "common": [
        "int n, t[2]; void f(void); int main(void) { f(); return n + t[1]; }",
        "int n = 3, t[900]; void f(void) { t[899] = t[1] = 4; }",
        "-fcommon",
    ],
    "weak and common under a library's": [
        "__attribute__((weak)) int f(void) { return 0; } int n; int g(void) { return n; }" + MAIN,
        " int f(void) { return 3; } int n = 4;",
        "-fcommon",
    ],
    "order of constructors": [
        f"int getpid(void); int n; {START} {{ n = getpid() ? 3 : 0; }} int main() {{ return n; }}",
        f"extern int n; {START} {{ n = 2 * n + 1; }}",
        "-g",
    ],
    "constructor after a placed one": [
        f"int n; static void run(void) {{ n = 3; }} {PLACED} int main(void) {{ return n; }}",
        f"extern int n; {START} {{ n = 2 * n + 1; }}",
    ],
    "order in a section": [
        "extern int last, __start_s[]; int *volatile p = &last;"
        "int main(void) { return __start_s[0] * 2 + __start_s[1]; }",
        f'{USED} int first __attribute__((section("s"))) = 3;',
        'int last __attribute__((section("s"))) = 1;',
    ],
    "inline definitions that differ": [
        f'{ALWAYS} int v(void) {{ return *"\\1"; }} int f(void) {{ return v(); }}' + MAIN,
        f'{ALWAYS} int v(void) {{ return *"\\2"; }} int (*volatile p)(void) = v;'
        "int g(void) { return v() + p(); }",
        "int v(void) { return 4; }",
        "-g",
    ],
    ".symver in both": [
        f'__asm__(".symver atoi,atoi@GLIBC_2.2.5"); int atoi(const char *); char {name}s[] = "{n}";'
        f"int {name}(void) {{ return atoi({name}s); }}" + MAIN * (n == 3)
        for name, n in (("f", 3), ("g", 4))
    ],
}
# The same, after the words of the refusal.
REFUSED = {
    r"0\.c names its own n, and .*1\.c": [
        f"{USED} int n = 3; int f(void) {{ {LOAD} }}" + MAIN,
        f"{USED} int n = 4; int g(void) {{ {LOAD} }}",
    ],
    r"1\.c names its own n, and .*0\.c": [
        "int n = 3; int f(void) { return n; }" + MAIN,
        f"{USED} int n = 4; int g(void) {{ {LOAD} }}",
    ],
    "its own here": [routine("f", 3, "here:") + MAIN, routine("g", 4, "here:")],
    "its own K": [routine("f", "K", "K = 3") + MAIN, routine("g", "K", ".equ K, 4")],
    "--defsym replaces the f": [
        MAIN,
        "int f(void) { return 0; } int h(void) { return 3; } int g(void) { return 4; }",
        "-Wl,--defsym=f=h",
    ],
    ".symver of atoi": [
        WORKING[".symver in both"][0],
        WORKING[".symver in both"][1].split("; ", 1)[1],
    ],
    r"puts in \.init_array": [
        f"int n; {START} {{ n = 1; }} int main(void) {{ return n; }}",
        f"extern int n; static void run(void) {{ n *= 3; }} {PLACED}",
        f"extern int n; {START} {{ n += 4; }}",
    ],
}


def program(folder, parts):
    """The sources and the rest of a request, once gcc and clang have agreed on the status."""
    flags = [part for part in parts if part[0] == "-"]
    texts = {f"{at}.c": part for at, part in enumerate(parts) if part[0] != "-"}
    libraries = [name for name, text in texts.items() if text[0] == " "]
    sources = [file for file in write(folder, texts) if file.name not in libraries]
    subprocess.run(["cc", "-O2", "-w", "-no-pie", *flags, *texts], cwd=folder, check=True)
    fields = {"flags": flags, "libraries": libraries}
    by_clang = ordinary_c.build(request(sources, **fields)).executable
    assert run(folder / "a.out").returncode == run(by_clang).returncode == 7
    return sources, fields


@pytest.mark.parametrize("backend", ["llvmlite", "15-typed"])
@pytest.mark.parametrize("hazard", WORKING)
def test_it_does_as_under_gcc_and_clang(tmp_path, hazard, backend):
    sources, fields = program(tmp_path, WORKING[hazard])
    assert run(build(sources, BACKENDS[backend], **fields).executable).returncode == 7


@pytest.mark.parametrize("words", REFUSED)
def test_or_it_is_refused_with_the_cause(tmp_path, words):
    sources, fields = program(tmp_path, REFUSED[words])
    with pytest.raises(PasslabError, match=f"would change the program: .*{words}.*`lto: none`"):
        build(sources, **fields)


def test_the_remedy_works(tmp_path):
    first, second = write(tmp_path, dict(zip(["a.c", "b.c"], REFUSED["its own K"], strict=True)))
    assert run(build([first], libraries=[second.name]).executable).returncode == 7


def test_one_inline_definition_stays_one(tmp_path):
    shared = 'int puts(const char *); inline int v(void) { return puts("v"); }\n'
    files = {
        "a.c": 'char *s = "a";' + shared + "int f(void) { return v(); }" + MAIN,
        "b.c": shared + "extern int v(void); int g(void) { return v(); }",
    }
    result = build(write(tmp_path, files), {"opt": "O0"}, flags=["-g"])
    assert {row["function"] for row in result.functions} == {"main", "f", "g", "v"}


def test_a_loose_call_may_go_through_a_users_pass_but_not_into_ir(tmp_path):
    caller, callee = WORKING["result that is not there"]
    in_ir = "@n = global i32 7\ndefine void @set() {\n  ret void\n}\n"
    a, b, c = write(tmp_path, {"a.c": caller, "b.c": callee, "c.ll": in_ir})
    same = {"same": UserPass(command="cp {input} {output}")}
    assert run(build([a, b], {"pass": "same"}, passes=same).executable).returncode == 7
    with pytest.raises(PasslabError, match="not the same type"):
        build([a, c])
