"""The build that a C program is held to: its clang, its flags, a file at a time."""

import pytest

from passlab.experiment.peers import ordinary_c
from passlab.model.request import UserPass
from passlab.support.errors import PasslabError
from tests.compiler.stages.support import MAIN, addresses, request, run, write

FILES = {
    "a.c": """#include <stdio.h>
        int twice(int), own(void);
        int main(int n, char **v) {
            volatile double tiny = 1e-300;
        #ifdef __OPTIMIZE__
            printf("optimised ");
        #endif
            printf("%d %d %d %g\\n", __clang_major__, twice(n), own(), tiny * 1e-12);
        }""",
    "b.c": "int twice(int n) { return 2 * n; }",
    "own.c": "int own(void) { return N; }",
}


@pytest.mark.parametrize(
    ("settings", "flags", "printed"),
    [
        ({}, ["-DN=3"], "optimised 22 2 3 1e-312\n"),
        ({"opt": "O3"}, ["-DN=5", "-Os"], "optimised 22 2 5 1e-312\n"),
        ({"opt": "O0"}, ["-DN=4", "-O2"], "22 2 4 1e-312\n"),
        ({"llvm": 15, "opt": "mem2reg"}, ["-DN=3", "-ffast-math"], "optimised 15 2 3 0\n"),
    ],
)
def test_it_follows_the_variant(tmp_path, settings, flags, printed):
    chosen = request(write(tmp_path, FILES)[:2], settings, flags=flags, libraries=["own.c"])
    executable = ordinary_c.build(chosen).executable
    assert run(executable).stdout == printed
    assert "twice" in addresses(executable)  # joined, it would have been inlined


def test_variants_share_one(tmp_path):
    sources = write(tmp_path, {"a.c": "int main(void) { return 7; }"})
    plain = request(sources)
    settings = {"llvm": 22, "opt": "gvn", "internalize": "none", "pass": "p", "coloring": "off"}
    other = request(sources, settings, passes={"p": UserPass(command="false")})
    assert ordinary_c.simplified(other) == request(sources, {"lto": "none"})
    assert ordinary_c.build(other).executable == ordinary_c.build(plain).executable
    typed = request(sources, {"llvm": 15, "pointers": "typed", "opt": "O1"})
    assert ordinary_c.simplified(typed) == request(
        sources, {"llvm": 15, "opt": "O1", "lto": "none"}
    )


def test_it_has_the_runtime_if_the_program_uses_it(tmp_path):
    text = """#include <passlab.h>
        static int body(void) { return passlab_alloc(1, 0) ? 7 : 1; }
        int main(void) { return passlab_run(body); }"""
    chosen = request(write(tmp_path, {"a.c": text}))
    assert run(ordinary_c.build(chosen).executable).returncode == 7
    with pytest.raises(PasslabError, match="undefined reference"):
        ordinary_c.build(request(chosen.sources, runtime="own"))


def test_ir_has_none(tmp_path):
    with pytest.raises(PasslabError, match="only C"):
        ordinary_c.build(request(write(tmp_path, {"a.ll": MAIN})))
