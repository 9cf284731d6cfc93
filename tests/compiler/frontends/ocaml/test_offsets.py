"""Closure layouts, and what units tell each other about them."""

import pickle

import pytest

from passlab.compiler.frontends.ocaml import offsets
from passlab.compiler.frontends.ocaml import tree as t
from tests.compiler.frontends.ocaml.support import (
    allocated_words,
    assert_as_ocamlopt,
    build,
    function_ir,
    translate,
    unit_ir,
    write,
)


def function(symbol, arity):
    return t.Function(symbol, t.Var(symbol), ("value",) * arity, "value", t.Origin(symbol, "", 1))


F, G, H = function("f", 1), function("g", 3), function("h", 1)
X, Y = t.Var("x"), t.Var("y")
SET = t.SetOfClosures(functions=(F, G, H))
CAPTURES = {"f": (X, G.var), "g": (Y, X), "h": ()}


def test_infix_layout():
    layout = offsets.assign([SET], CAPTURES, {}, "infix")
    (block,) = layout.blocks.values()
    assert [layout.place(name).offset for name in "fgh"] == [0, 3, 7]
    assert block.variables == {X: 9, Y: 10}


def test_separate_layout():
    layout = offsets.assign([SET], CAPTURES, {}, "separate")
    assert [layout.place(name).offset for name in "fgh"] == [0, 0, 0]
    assert [b.variables for b in layout.blocks.values()] == [{X: 2, G.var: 3}, {Y: 3, X: 4}, {}]


def test_an_offset_defined_twice_or_missing_is_an_error():
    with pytest.raises(offsets.OffsetError, match="of f is defined twice"):
        offsets.assign([SET, SET], CAPTURES, {}, "infix")
    with pytest.raises(offsets.OffsetError, match="of g is defined twice"):
        offsets.assign([SET], CAPTURES, {"g": offsets.Place("elsewhere", 0)}, "infix")
    with pytest.raises(offsets.OffsetError, match="variable's offset"):
        offsets.assign([SET], {**CAPTURES, "h": (X, X)}, {}, "separate")
    with pytest.raises(offsets.OffsetError, match="of k is missing"):
        offsets.assign([SET], CAPTURES, {}, "infix").place("k")


def test_a_third_unit_calls_and_projects_through_reexported_offsets(tmp_path):
    files = write(
        tmp_path,
        first="let rec even n = n = 0 || odd (n - 1) and odd n = n > 0 && even (n - 1)",
        second="let test = First.odd",
        third="""
        let call n = Second.test n
        let project () = Second.test
        let () = print_string (string_of_bool (call 3 && Sys.opaque_identity (project ()) 5))
        """,
    )
    modules = {m.stem: m for m in translate(files).modules}
    told = pickle.loads(modules["second"].with_name("interface").read_bytes()).knowledge
    assert told.places == {"camlFirst.odd": ("camlFirst.even$closure", 3)}
    text = modules["third"].read_text()
    assert "@camlFirst.odd(" in function_ir(text, "camlThird.call")
    assert "@camlFirst.even$closure, i64 32" in function_ir(text, "camlThird.project")
    assert_as_ocamlopt(files)


def test_a_functor_from_another_unit_calls_its_argument_directly(tmp_path):
    files = write(
        tmp_path,
        user="""
        module Key = struct type t = int let compare (a : t) b = b - a end
        module M = Map.Make (Key)
        """,
    )
    find = function_ir(unit_ir(files, specialise="off")["user"], "camlUser.Stdlib__Map.Make.find")
    assert "@camlUser.Key.compare(" in find


def test_the_layout_changes_what_is_allocated(tmp_path):
    files = write(
        tmp_path,
        sets="""
        let make x y = let rec f n = if n = 0 then x + y else g (n - 1) and g n = f n + x + y in f
        let () = for i = 1 to 1000 do ignore (Sys.opaque_identity (make i i)) done
        """,
    )
    infix, separate = (
        allocated_words(build(files, closure_layout=layout), tmp_path)
        for layout in ("infix", "separate")
    )
    assert separate - infix == 1000 * (2 * 6 - 8)
