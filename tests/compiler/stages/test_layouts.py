"""Layouts made without the linker are the linker's own, and are made only where that was proved."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from passlab.compiler import target
from passlab.compiler.linker import elf, linkable, moving
from passlab.experiment import corpus
from passlab.experiment.relinkers import Relinker
from passlab.support.errors import ToolError
from tests.compiler.stages.support import ROOT, addresses, build, run, write

TREES = corpus.load_program(ROOT / "bench" / "ocaml" / "binary_trees")
REGEX = corpus.load_program(ROOT / "bench" / "c" / "regex")

# Each way in which code is referred to, or refers to something else.
REFERENCES = r"""
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
extern __thread int theirs;
int outside(int (*)(int), int);
__thread int mine = 2;
static volatile int started;
__attribute__((constructor)) static void start(void) { started = 3; }
__attribute__((destructor)) static void finish(void) { puts("end"); }
APART int twice(int x) { return 2 * x + mine++; }
APART __attribute__((aligned(256))) static int aligned(int x) { return x + theirs; }
APART void empty(void) { __builtin_unreachable(); }
APART void empty_too(void) { __builtin_unreachable(); }
APART __attribute__((section("apart"))) int unmoved(int x) { return twice(x) + 1; }
static void *choose(void) { return twice; }
int chosen(int) __attribute__((ifunc("choose")));
void (*volatile never[])(void) = {empty, empty_too};
int (*volatile table[])(int) = {twice, aligned, abs, unmoved};
APART static int cases(int x) {
    switch (x) {
    case 0: return twice(x) + 1;
    case 1: return aligned(x) * 3;
    case 2: return chosen(x) - 4;
    case 3: return outside(twice, x) ^ 5;
    case 4: return table[started](x) + 7;
    default: __builtin_unreachable();
    }
}
APART static int frames(int n) {
    void *found[32];
    int count = n ? frames(n - 1) : backtrace(found, 32);
    started += 0;
    return count;
}
int main(void) {
    for (int i = 0; i < started + 2; i++) printf("%d %d\n", cases(i), table[i % 4](i));
    printf("%d %d\n", frames(started) > 4, (int)((size_t)table[1] % 256));
#ifdef EXPORTED
    printf("%d\n", ((int (*)(int))dlsym(RTLD_DEFAULT, "twice"))(5));
#endif
}
"""
LIBRARY = """
__thread int theirs = 7;
static __thread int calls;
int twice(int);
int outside(int (*f)(int), int x) {
    switch (x + calls++) {
    case 0: return f(1) + 2;
    case 1: return f(2) * 3;
    case 2: return f(x) - 9;
    case 3: return f(x) + twice(theirs) + (f == twice);
    case 4: return f(7) ^ 1;
    }
    return 0;
}
"""


@pytest.fixture
def links(monkeypatch):
    """The commands with which the linker made layouts."""
    commands, real = [], linkable.run_tool

    def counted(argv, **options):
        commands.append(argv)
        return real(argv, **options)

    monkeypatch.setattr(linkable, "run_tool", counted)
    monkeypatch.setattr(linkable, "_known", {})
    return commands


def references(folder, library="library.c", flags=()):
    main, _ = write(folder, {"main.c": REFERENCES, "library.c": LIBRARY})
    commands = {
        "library.a": "cc -O2 -fPIC -c library.c && ar rc library.a library.o",
        "library.so": "cc -O2 -fPIC -shared library.c -o library.so",
    }
    subprocess.run(commands.get(library, ":"), shell=True, check=True, cwd=folder)
    return build([main], flags=("-D_GNU_SOURCE", *flags), libraries=(library,))


def contents(executable):
    """Every section, and the symbols in an order that does not depend on the linker's."""
    file = executable.read_bytes()
    found = {
        section.name: (section.address, file[section.offset : section.offset + section.size])
        for section in elf.sections(file)
        if section.name not in (".symtab", ".strtab", ".bss", ".tbss")
    }
    symbols = subprocess.run(["nm", "-S", executable], capture_output=True).stdout
    return file[:64], found, sorted(symbols.splitlines())


def check(result, folder, links, arguments=(), seeds=range(1, 7), moved=True):
    natural = run(result.executable, *arguments)
    assert natural.returncode == 0
    ours, theirs, seen = folder / "ours", folder / "theirs", set()
    linkable.relink(result.linkable, 0, ours)
    for seed in seeds:
        links.clear()
        linkable.relink(result.linkable, seed, ours)
        assert len(links) == (0 if moved else 1)
        linkable.relink_once(result.linkable, seed, theirs)
        assert contents(ours) == contents(theirs)
        done = run(ours, *arguments)
        assert (done.returncode, done.stdout) == (0, natural.stdout)
        seen.add(ours.read_bytes())
    assert len(seen) == len(seeds)


@pytest.mark.parametrize(
    ("program", "settings"),
    [
        (TREES, {}),
        (TREES, {"rooting": "statepoint"}),
        (TREES, {"rooting": "shadow-stack", "collector": "full", "llvm": "15"}),
        (TREES, {"rooting": "none", "collector": "boehm"}),
        (REGEX, {"internalize": "none", "llvm": "22"}),
    ],
)
def test_a_corpus_program_is_laid_out_as_the_linker_would(tmp_path, links, program, settings):
    result = build(program.sources, settings, libraries=program.libraries)
    check(result, tmp_path, links, program.workload("small").args, range(1, 13))


@pytest.mark.parametrize(
    ("library", "flags"),
    [
        ("library.c", ()),
        ("library.c", ("-fPIC", "-g")),
        ("library.c", ("-fPIC", "-fno-plt", "-Wl,--no-relax")),
        ("library.c", ("-rdynamic", "-DEXPORTED")),
        ("library.c", ("-static",)),
        ("library.a", ()),
        ("library.so", ()),
        ("library.so", ("-fPIC",)),
    ],
)
def test_every_kind_of_reference_follows_its_function(tmp_path, links, library, flags):
    check(references(tmp_path, library, flags), tmp_path, links)


def test_the_entry_point_follows_its_function(tmp_path, links):
    text = "#include <unistd.h>\nvoid begin(void) { _exit(0); }\nint main(void) { return 1; }\n"
    text += "".join(f"int f{n}(void) {{ return {n}; }}\n" for n in range(9))
    result = build(write(tmp_path, {"p.c": text}), {"internalize": "none"}, flags=("-Wl,-e,begin",))
    check(result, tmp_path, links)


@pytest.mark.parametrize("fault", ["relocation", "unknown kind", "table", "unsorted"])
def test_a_missing_patch_is_caught_and_the_linker_takes_over(tmp_path, links, monkeypatch, fault):
    real = moving.Movable._relocated

    def all_but_one(self, file):
        """The first entry of a jump table is left out."""
        groups, tables = list(real(self, file)), self._sections[".rodata"]
        first = min(n for *_, at in groups for n in at if n >= tables.offset)
        return [(width, relative, at[at != first]) for width, relative, at in groups]

    if fault == "relocation":
        monkeypatch.setattr(moving.Movable, "_relocated", all_but_one)
    elif fault == "unknown kind":
        monkeypatch.delitem(target.RELOCATIONS, 1)
    elif fault == "table":
        monkeypatch.setattr(moving, "_TABLES", ())
    else:  # only a shuffled order shows this one
        monkeypatch.setattr(moving, "_sort_unwind_index", lambda *_: None)
    check(references(tmp_path), tmp_path, links, seeds=(1, 2), moved=False)


def test_flags_that_forbid_the_proof_leave_layouts_to_the_linker(tmp_path, links):
    check(references(tmp_path, flags=("-Wl,-s",)), tmp_path, links, seeds=(1, 2), moved=False)


def test_threads_share_one_proof(tmp_path, links):
    result = references(tmp_path)
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda n: linkable.relink(result.linkable, n % 2, tmp_path / str(n)), range(8))
        )
    assert len(links) == 4
    files = [(tmp_path / str(n)).read_bytes() for n in range(8)]
    assert files == files[:2] * 4
    assert addresses(tmp_path / "0") != addresses(tmp_path / "1")


def test_another_program_at_the_same_path_is_learnt_anew(tmp_path):
    copy, output = tmp_path / "copy", tmp_path / "program"
    for status in (3, 4):
        result = build(write(tmp_path, {"p.c": f"int main(void) {{ return {status}; }}"}))
        shutil.copytree(result.linkable, copy, dirs_exist_ok=True)
        linkable.relink(copy, 1, output)
        assert run(output).returncode == status
    (copy / linkable.PROGRAM).unlink()
    with pytest.raises(ToolError, match=linkable.PROGRAM):
        linkable.relink(copy, 1, output)


def test_another_passlab_makes_many_layouts_and_reports_a_failure(tmp_path):
    result = references(tmp_path)
    command = [sys.executable, "-m", "passlab.workflow.revision", "relink"]
    with closing(Relinker(command)) as theirs:
        with pytest.raises(ToolError, match="absent"):
            theirs(tmp_path / "absent", 1, tmp_path / "theirs")
        for seed in (4, 5):
            theirs(result.linkable, seed, tmp_path / "theirs")
    with closing(Relinker(["false"])) as dead, pytest.raises(ToolError, match="status 1"):
        dead(result.linkable, 1, tmp_path / "none")
    linkable.relink(result.linkable, 5, tmp_path / "ours")
    assert contents(tmp_path / "ours") == contents(tmp_path / "theirs")
