"""Whatever a compiler, an assembler or the linker reads, an edit of it is built and is recorded."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import passlab
from passlab.compiler.stages import pipeline
from passlab.experiment.peers import ordinary_c
from passlab.support import process, toolchains
from passlab.support.cache import reads
from passlab.support.errors import PasslabError
from tests.compiler.stages.support import build, request, run, write

ODD = "é #$ x"
RETURNS_N = "int main(void) { return N; }\n"
CALLS_F = "int f(void);\nint main(void) { return f(); }\n"
ONE, TWO = "#define N 1\n", "#define N 2\n"
ASKS = "#if {}\n#define N 2\n#else\n#define N 1\n#endif\nint main() {{ return N; }}\n"
LOADS = "\n.text\n.globl f\nf: movzbl n(%rip), %eax\nret\n.section .note.GNU-stack\n"


@dataclass
class Edit:
    """The program exits with 1 as `before` has it, and with 2 `after`. A key that starts with $
    is a variable, and a number is the object, archive or library of an `f` that returns it."""

    main: str
    before: dict
    after: dict
    flags: list = field(default_factory=list)
    libraries: list = field(default_factory=list)


def header(main, name, flags=(), **more):
    return Edit(main + RETURNS_N, {name: ONE, **more}, {name: TWO}, list(flags))


def archive(name, libraries, **more):
    return Edit(CALLS_F, {name: 1, **more}, {name: 2}, libraries=libraries)


def compiled(name, text, before, after, flags=()):
    return Edit(CALLS_F, {name: text, **before}, after, list(flags), [name])


N_H = "#include <n.h>\n"
COMPILING = {
    "byte-order mark": header('\ufeff#include "n.h"\n', "n.h"),
    "macro": header('#define H "sub/n.inc"\n#include H\n', "sub/n.inc"),
    "-include": header("", "n.h", ["-include", "n.h"]),
    "-imacros": header("", "n.h", ["-imacros", "n.h"]),
    "-idirafter": header(N_H, f"{ODD}/n.h", ["-idirafter", ODD]),
    "file on CPATH": header(N_H, "i/n.h", **{"$CPATH": "i"}),
    "C_INCLUDE_PATH": Edit(
        N_H + RETURNS_N,
        {"a/n.h": ONE, "b/n.h": TWO, "$C_INCLUDE_PATH": "a"},
        {"$C_INCLUDE_PATH": "b"},
    ),
    "CPATH": Edit(N_H + RETURNS_N, {"a/n.h": ONE, "b/n.h": TWO}, {"$CPATH": "b"}, ["-isystema"]),
    "clang's variable": Edit(ASKS.format("X"), {}, {"$CCC_OVERRIDE_OPTIONS": "+-DX"}),
    "nested response file": Edit(
        RETURNS_N, {"a": f"\ufeff-Wall\r\n'@{ODD}'\r\n", ODD: "-DN=1"}, {ODD: "-DN=2"}, ["@a"]
    ),
    "--config": Edit(
        RETURNS_N,
        {"c/a.cfg": "# it's a comment\n@b\n", "c/b": "-DN=1"},
        {"c/b": "-DN=2"},
        ["--config", "c/a.cfg"],
    ),
    "shadow in a missing folder": Edit(
        "#include <x/n.h>\n" + RETURNS_N, {"b/x/n.h": ONE}, {"a/x/n.h": TWO}, ["-Ia", "-Ib"]
    ),
    "shadow beside the includer": Edit(
        '#include "s/h.h"\n' + RETURNS_N,
        {"s/h.h": '#include "n.def"\n', "b/n.def": ONE},
        {"s/n.def": TWO},
        ["-Ib"],
    ),
    "shadow of the system's": Edit(
        "#include <sys/time.h>\n" + ASKS.format("X"), {}, {"sys/time.h": "#define X 1\n"}, ["-I."]
    ),
    "__has_include": Edit(ASKS.format('__has_include("a/b/c.inc")'), {}, {"a/b/c.inc": ""}),
    "__has_include of a macro": Edit(
        "#define H <a/b.h>\n" + ASKS.format("__has_include(H)"), {}, {"i/a/b.h": ""}, ["-Ii"]
    ),
}
LIBRARIES = {
    "header of a library": compiled(
        "f.c",
        N_H + "int f(void) { return N; }",
        {f"{ODD}/n.h": ONE},
        {f"{ODD}/n.h": TWO},
        [f"-I{ODD}"],
    ),
    "header of assembly": compiled(
        "f.S", '#include "n.h"\nn: .byte N' + LOADS, {"n.h": ONE}, {"n.h": TWO}
    ),
    ".incbin": compiled("f.s", f'n: .incbin "{ODD}"' + LOADS, {ODD: "\1"}, {ODD: "\2"}),
    "shadow of .include": compiled(
        "f.s",
        'n: .include "n.inc"' + LOADS,
        {"b/n.inc": ".byte 1\n"},
        {"a/n.inc": ".byte 2\n"},
        ["-Ia", "-Ib"],
    ),
    ".incbin in C": compiled(
        "f.c",
        'asm("n: .incbin \\"n\\""); extern char n; int f(void) { return n; }',
        {"n": "\1"},
        {"n": "\2"},
    ),
    "-l:": archive(f"{ODD}/f.a", ["-L", ODD, "-l:f.a"]),
    "-Wl,": archive("l/libf.a", ["-Wl,-L,l,-lf"]),
    "-Xlinker": archive(f"{ODD}/f.o", ["-Xlinker", f"{ODD}/f.o"]),
    "shared": archive("l/libf.so", ["-Wl,-Ll", "f"]),
    "-Wl,@": Edit(CALLS_F, {"a.o": 1, "b.o": 2, "r": "a.o"}, {"r": "b.o"}, ["-Wl,@r"]),
    "@ under libraries": Edit(CALLS_F, {"a.o": 1, "b.o": 2, "r": "a.o"}, {"r": "b.o"}, [], ["@r"]),
    "file on LIBRARY_PATH": archive("l/libf.a", ["f"], **{"$LIBRARY_PATH": "l"}),
    "LIBRARY_PATH": Edit(
        CALLS_F,
        {"a/libf.a": 1, "b/libf.a": 2, "$LIBRARY_PATH": "a"},
        {"$LIBRARY_PATH": "b"},
        ["-lf"],
    ),
    "shadow on LIBRARY_PATH": Edit(
        CALLS_F, {"b/libf.a": 1, "$LIBRARY_PATH": "a:b"}, {"a/libf.a": 2}, ["-lf"]
    ),
    "shadow of a library": Edit(CALLS_F, {"b/libf.a": 1}, {"a/libf.a": 2}, ["-La", "-Lb", "-lf"]),
    "archive in a script": archive("l/f.a", ["-L.", "g"], **{"libg.so": "INPUT(l/f.a)"}),
    "script": Edit(
        "int one(void) { return 1; } int two(void) { return 2; }\n" + CALLS_F,
        {"s.ld": "INCLUDE t.ld", "t.ld": "f = one;"},
        {"t.ld": "f = two;"},
        ["-Wl,s.ld"],
    ),
    "version script": Edit(
        '#include <dlfcn.h>\nint f;\nint main(void) { return dlsym(dlopen(0, 1), "f") ? 1 : 2; }',
        {"v": "{ global: f; local: *; };"},
        {"v": "{ local: *; };"},
        ["-rdynamic", "-Wl,--version-script=v", "-ldl"],
    ),
    "-specs": Edit(
        CALLS_F,
        {"a.o": 1, "b.o": 2, "s": "*link:\n+ a.o\n"},
        {"s": "*link:\n+ b.o\n"},
        libraries=["-specs=s"],
    ),
    "thin archive": archive("l/f.o", ["l/thin.a"], **{"l/thin.a": ["f.o"]}),
}


def apply(folder, changes, monkeypatch):
    for name, content in changes.items():
        path = folder / name
        if name[0] == "$":
            paths = (str(folder / part) for part in content.split(":"))
            monkeypatch.setenv(name[1:], ":".join(paths) if name.endswith("PATH") else content)
        elif isinstance(content, str):
            write(folder, {name: content})
        elif isinstance(content, list):
            subprocess.run(["ar", "rcT", path.name, *content], cwd=path.parent, check=True)
        else:
            path.parent.mkdir(exist_ok=True)
            words = ["-shared" if path.suffix == ".so" else "-c", "-o", path.with_suffix(".tmp")]
            source = f"int f(void) {{ return {content}; }}".encode()
            subprocess.run(["cc", "-xc", "-", *words], input=source, check=True)
            if path.suffix == ".a":
                subprocess.run(["ar", "rc", path, words[-1]], check=True)
            else:
                words[-1].rename(path)


def check_edit(edit, folder, monkeypatch, builder):
    sources = write(folder, {"main.c": edit.main})
    chosen = request(sources, flags=edit.flags, libraries=edit.libraries)
    apply(folder, edit.before, monkeypatch)
    assert run(builder(chosen)).returncode == 1
    with reads.recording() as seen:  # from the cache, which must record all that the tools did
        builder(chosen)
    write(folder, {"README.md": "notes", "a.out": "", "results/samples.csv": ""})
    assert reads.hold(seen.states)
    apply(folder, edit.after, monkeypatch)
    assert not reads.hold(seen.states)
    assert run(builder(chosen)).returncode == 2


def ordinary(chosen):
    return ordinary_c.build(chosen).executable


def ours(chosen):
    return pipeline.build(chosen).executable


@pytest.mark.parametrize("name", [*COMPILING, *LIBRARIES])
def test_an_edit_is_built_and_recorded(tmp_path, monkeypatch, name):
    check_edit((COMPILING | LIBRARIES)[name], tmp_path / ODD, monkeypatch, ours)


@pytest.mark.parametrize("name", ["macro", "nested response file", "-Wl,", "thin archive"])
def test_so_it_is_in_an_ordinary_build(tmp_path, monkeypatch, name):
    check_edit((COMPILING | LIBRARIES)[name], tmp_path / ODD, monkeypatch, ordinary)


def test_so_it_is_where_cc_is_clang(tmp_path, monkeypatch):
    clang = toolchains.prefix("clang22") / "bin" / "clang"
    script = f'#!/bin/sh\nexec "{clang}" --target=x86_64-linux-gnu --sysroot=/ "$@"\n'
    write(tmp_path, {"bin/cc": script})[0].chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    check_edit(LIBRARIES[".incbin"], tmp_path / "program", monkeypatch, ours)


def test_an_ignore_list_is_read(tmp_path):
    text = "int main(int n, char **v) { return (n << (n + 40)) * 0; }"
    source, ignored = write(tmp_path, {"a.c": text, "list": "fun:other\n"})
    flags = ["-fsanitize=shift", "-fsanitize-trap=all", "-fsanitize-ignorelist=list"]
    assert run(build([source], flags=flags).executable).returncode < 0
    ignored.write_text("fun:main\n")
    assert run(build([source], flags=flags).executable).returncode == 0


def test_what_the_linker_opens_is_listed_kept_for_and_relinked_with(tmp_path):
    files = {
        "main.c": "int back(void) { return 7; }\nint unused;\n" + CALLS_F,
        "l/f.c": "int back(void);\nint f(void) { return back(); }\n",
        "l/libown.so": "INPUT(l/thin.a)",
    }
    main, _, script = write(tmp_path, files)
    subprocess.run("cc -c f.c && ar rcT thin.a f.o", shell=True, cwd=script.parent, check=True)
    chosen = request([main], flags=["-Wl,-Ll,-lown"])
    result = pipeline.build(chosen)
    assert {file.name for file in result.libraries} == {"libown.so", "thin.a", "f.o"}
    assert ordinary_c.build(chosen).libraries == result.libraries
    assert result.symbols == {"main": "kept", "back": "kept", "unused": "removed"}
    pipeline.relink(shutil.copytree(result.linkable, tmp_path / f"{ODD}[1]"), 3, tmp_path / "again")
    assert run(tmp_path / "again").returncode == 7


@pytest.mark.parametrize("directive", [".incbin", ".INCLUDE"])
def test_assembly_that_reads_a_file_is_refused_in_a_source(tmp_path, directive):
    text = f'__asm__("{directive} \\"{tmp_path}/n\\"");\nint main(void) {{}}'
    with pytest.raises(PasslabError, match=rf"a\.c: its assembly has {directive}.*`libraries`"):
        build(write(tmp_path, {"a.c": text, "n": ""})[:1])


@pytest.mark.parametrize("llvm", ["15", "22"])
def test_a_fetched_clang_does_not_see_the_packages_beside_it(tmp_path, llvm):
    assert (toolchains.prefix(f"clang{llvm}") / "include" / "unicode" / "uvernum.h").exists()
    text = "#include <unicode/uvernum.h>\nint main(void) {}"
    chosen = request(write(tmp_path, {"a.c": text}), {"llvm": llvm}, flags=["-nostdlibinc"])
    for builder in (ours, ordinary):
        with pytest.raises(PasslabError, match="file not found"):
            builder(chosen)


def test_a_cached_build_only_asks_cc_what_it_is(tmp_path, monkeypatch):
    text = "void passlab_collect(void);\n" + CALLS_F + "void *volatile p = passlab_collect;"
    main, _ = write(tmp_path, {"main.c": text, "f.c": "int f(void) { return 0; }"})
    chosen = request([main], flags=["-ffast-math", "-Wl,-z,now"], libraries=["f.c"])
    first = ours(chosen), ordinary_c.build(chosen).executable
    started, tool = [], process._Tool
    monkeypatch.setattr(
        process, "_Tool", lambda argv, **more: started.append(argv) or tool(argv, **more)
    )
    assert (ours(chosen), ordinary_c.build(chosen).executable) == first
    assert {argv[1].partition("=")[0] for argv in started} == {"-###", "-print-prog-name"}


OBJECTS = """from passlab.compiler import runtime
from passlab.model import axes
words = runtime.link_arguments(axes.resolve())
print(*(word for word in words if word[0] == "/"), sep="\\n")
"""


def test_the_runtime_is_shared_between_copies_and_follows_what_it_reads(tmp_path):
    def objects(copy, **variables):
        env = os.environ | {"PYTHONPATH": str(tmp_path / copy), "PYTHONDONTWRITEBYTECODE": "1"}
        argv = [sys.executable, "-c", OBJECTS]
        return set(subprocess.check_output(argv, env=env | variables, text=True).splitlines())

    def changed(before, after):
        return {Path(path).name for path in after - before}

    for copy in "ab":
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(passlab.__path__[0], tmp_path / copy / "passlab", ignore=ignored)
    shared = objects("a")
    assert objects("b") == shared
    folder = tmp_path / "b" / "passlab" / "compiler" / "runtime"
    text = (folder / "stats.c").read_text() + '#include "own.inc"\n#include <outside.h>\n'
    write(folder, {"stats.c": text, "own.inc": ""})
    (outside,) = write(tmp_path, {"include/outside.h": ""})
    with pytest.raises(subprocess.CalledProcessError):
        objects("b")
    (folder / "stats.c").write_text(text.replace("<outside.h>", f'"{outside}"'))
    for edited in (folder / "own.inc", outside):
        before = objects("b")
        edited.write_text(f"int {edited.stem};\n")
        assert changed(before, objects("b")) == {"runtime-stats.o"}
    assert changed(shared, before) == {"runtime-stats.o"}
    assert objects("a") == shared
    assert shared.isdisjoint(objects("a", CC="cc -fno-inline"))
