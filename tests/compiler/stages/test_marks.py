"""Marks tell where inlined code came from, and change no byte of the executable."""

import pytest

from passlab.compiler.linker import inlined, symbols
from passlab.compiler.llvm.excerpts import Optimised
from passlab.compiler.stages import pipeline
from passlab.model import axes
from passlab.model.request import BuildRequest
from tests.perf import several_functions as program

PIECES = """
volatile unsigned in, out;
static unsigned turn(unsigned x) {
    unsigned y = x * in;
    if (__builtin_expect(y == 7, 0)) out = in;
    return y;
}
int main(int count, char **words) { for (int i = 0; i < count; i++) out = turn(i); return 0; }
"""
THROWS = """
#include <stdexcept>
int pick(int n) {
    try { switch (n) { case 1: throw std::runtime_error("a;b"); case 2: return 7; } }
    catch (const std::exception &) { return 3; }
    return 0;
}
int main(int count, char **) { return pick(count + 1) - 7; }
"""


def builds(folder, name, text, **settings):
    (folder / name).write_text(text)
    request = BuildRequest(sources=(folder / name,), settings=axes.resolve(settings))
    return pipeline.build(request), pipeline.build(request.model_copy(update={"marked": True}))


@pytest.mark.parametrize(
    ("suffix", "settings"),
    [
        ("c", {}),
        ("c", {"llvm": 15, "pointers": "typed"}),
        ("c", {"flags": "-g"}),
        ("cpp", {}),
        ("cpp", {"lto": "none"}),
        ("ml", {}),
        ("ml", {"llvm": 15, "pointers": "typed"}),
        ("ml", {"rooting": "statepoint"}),
        ("ml", {"rooting": "shadow-stack"}),
    ],
)
def test_the_executable_is_the_same_and_inlined_code_has_its_source(tmp_path, suffix, settings):
    plain, marked = builds(tmp_path, f"work.{suffix}", program.source(suffix), **settings)
    assert plain.executable.read_bytes() == marked.executable.read_bytes()
    assert (plain.passes, marked.passes["InstCombinePass"] > 0) == ({}, True)
    binary = marked.twin or marked.executable
    ours = (f for f in symbols.functions(binary) if f.name == "main" or "Work" in f.name)
    addresses = [f.place[1] + offset for f in ours for offset in range(f.size)]
    names = set(inlined.sources(binary, addresses).values())
    found = {program.plain(name) for name in names | set(symbols.demangled(names).values())}
    assert found >= set(program.INLINED)


@pytest.mark.parametrize("flags", ["", "-g"])
def test_code_that_was_inlined_in_pieces_has_its_source(tmp_path, flags):
    _, marked = builds(
        tmp_path, "pieces.c", PIECES, lto="none", **{"flags": flags} if flags else {}
    )
    binary = marked.twin or marked.executable
    (main,) = (f for f in symbols.functions(binary) if f.name == "main")
    addresses = range(main.place[1], main.place[1] + main.size)
    assert set(inlined.sources(binary, addresses).values()) == {"turn"}


def test_instructions_of_several_lines_are_marked_once(tmp_path):
    plain, marked = builds(tmp_path, "throws.cpp", THROWS, internalize="none")
    assert plain.executable.read_bytes() == marked.executable.read_bytes()


@pytest.mark.parametrize("lto", ["full", "none"])
def test_an_excerpt_has_one_functions_lines_and_remarks(tmp_path, lto):
    _, marked = builds(tmp_path, "work.c", program.source("c"), lto=lto)
    (files,) = marked.optimised.values()
    module = Optimised(*(file.read_text() for file in files))
    own, others = (module.lines("main", {name}) for name in ("divide", "mix"))
    assert any(" udiv " in line for line in own)
    assert others
    assert not any(" udiv " in line or "!dbg" in line for line in others)
    assert any(text.startswith("'mix' inlined into 'main'") for text in module.remarks({"main"}))
    assert not any("inlined into" in text for text in module.remarks({"divide"}))
