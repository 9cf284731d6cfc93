"""Constant lifting: what becomes static data, what is shared, and what never is."""

import random

from hypothesis import given
from hypothesis import strategies as st

from passlab.compiler.ir.graphs import components
from tests.compiler.frontends.ocaml.support import (
    allocated_words,
    build,
    function_ir,
    translate,
    unit_ir,
    write,
)

ALLOCATION = "@julia.gc_alloc_obj"


def test_a_loop_of_constants_allocates_only_with_lifting_off(tmp_path):
    files = write(
        tmp_path,
        loop="""
        type point = { x : float; y : float }
        let keep value = ignore (Sys.opaque_identity (Obj.repr value)) [@@inline never]
        let () =
          for _ = 1 to int_of_string Sys.argv.(1) do
            let one = 1. and name = "name" in
            let pair = (name, 3L) in
            let rec even n = n = 0 || odd (n - 1) and odd n = n > 0 && even (n - 1) in
            let uses_constants () = (fst pair, odd) in
            keep [ Some ({ x = one; y = one +. 1. }, one, pair, even, uses_constants) ];
            keep (uses_constants ())
          done
        """,
    )

    def words_a_turn(lifting):
        executable = build(files, lift_constants=lifting)
        few, many = (allocated_words(executable, tmp_path, turns) for turns in (1000, 2000))
        return (many - few) / 1000

    assert words_a_turn("on") == 0
    assert words_a_turn("off") > 30


def test_equal_constants_share_a_symbol_and_unequal_floats_do_not(tmp_path):
    def metrics(second):
        files = write(tmp_path, pairs=f'let f () = ("s", 0.)\nlet g () = ("s", {second})')
        return translate(files).metrics

    equal, unequal = metrics("0."), metrics("-0.")
    assert equal["constants_shared"] - unequal["constants_shared"] == 2
    assert unequal["constants_lifted"] - equal["constants_lifted"] == 2
    assert unequal["static_bytes"] - equal["static_bytes"] == (2 + 3) * 8


def test_inconstancy_spreads_through_recursion(tmp_path):
    files = write(
        tmp_path,
        sets="""
        let closed () = let rec f n = g n and g n = (fun () -> f) () n in f
        let open_ x = let rec f n = g n and g n = if n then x else f true in f
        """,
    )
    text = unit_ir(files)["sets"]
    assert ALLOCATION not in function_ir(text, "camlSets.closed")
    assert ALLOCATION in function_ir(text, "camlSets.open_")


def test_constants_and_their_projections_leave_closures(tmp_path):
    files = write(
        tmp_path,
        drop="""
        let make x =
          let pair = (Some 1, "text") in
          Sys.opaque_identity (fun () -> (x, snd pair, pair))
        let fold () =
          let pair = (Some 1, "text") in
          Sys.opaque_identity (fun () -> Some (snd pair))
        """,
    )
    on, off = (unit_ir(files, lift_constants=value)["drop"] for value in ("on", "off"))
    assert "null, i64 24," in function_ir(on, "camlDrop.make")
    assert "null, i64 32," in function_ir(off, "camlDrop.make")
    assert ALLOCATION not in function_ir(on, "camlDrop.fold.fun")
    assert ALLOCATION in function_ir(off, "camlDrop.fold.fun")


def test_each_inconstant_top_level_value_is_a_root_of_its_own(tmp_path):
    files = write(
        tmp_path, top="let a = ref 1\nlet b = ref 2\nlet c = (1, 2)\nlet get () = !a + !b"
    )
    text = unit_ir(files)["top"]
    roots = [line.split()[0] for line in text.splitlines() if "passlab_roots" in line]
    assert roots == ["@camlTop.a.value", "@camlTop.b.value"]
    assert "camlTop.get$closure = dso_local constant" in text


@given(st.integers(1, 12), st.integers())
def test_components_are_the_cycles_in_dependency_order(size, seed):
    rng = random.Random(seed)
    names = [str(n) for n in range(size)]
    edges = {name: rng.choices(names, k=rng.randrange(3)) for name in names}
    reach = {name: {name, *edges[name]} for name in names}
    for middle in names:
        for name in names:
            if middle in reach[name]:
                reach[name] |= reach[middle]

    groups = components(["0"], edges.__getitem__)
    place = {name: index for index, group in enumerate(groups) for name in group}
    assert sorted(name for group in groups for name in group) == sorted(reach["0"])
    for a in place:
        for b in reach[a]:
            assert place[b] == place[a] if a in reach[b] else place[b] < place[a]
