"""Programs named for what could be miscompiled, all linked into one and compared with ocamlopt."""

from pathlib import Path

import pytest

from tests.compiler.frontends.ocaml.support import assert_as_ocamlopt, write

HAZARDS = sorted((Path(__file__).parent / "hazards").glob("*.ml"))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"lift_constants": "off", "closure_layout": "separate"},
        {"llvm": "15", "pointers": "typed", "closure_layout": "separate"},
        {"opt": "O0"},
        {"opt": "O3", "rooting": "statepoint"},
        {"opt": "O1", "llvm": "15", "refinement": "off"},
    ],
    ids=str,
)
def test_hazards(settings):
    assert_as_ocamlopt(HAZARDS, **settings)


@pytest.mark.parametrize("lifting", ["on", "off"])
def test_long_literals_and_top_levels(tmp_path, lifting):
    numbers = range(700)
    quoted = '"{}"'.format
    program = f"""
        let total = ref 0
        let note n = total := (!total * 31 + n) land 0xffff; n
        let constant () = [{"; ".join(f"(({n}L, {quoted(n)}), {n}.5)" for n in numbers)}]
        let same = List.init 700 (fun n -> ((Int64.of_int n, string_of_int n), float n +. 0.5))
        let text () = "{"long " * 100}"
        let list = [{"; ".join(f"note {n}" for n in numbers)}]
        let floats = [|{"; ".join(f"float (note {n})" for n in numbers)}|]
        let tuple = ({", ".join(f"note {n}" for n in range(260))})
        let () =
          let early = string_of_int !total and sum = ref 0 in
          {" ".join(f"sum := !sum + note {n};" for n in numbers)}
          print_string early; print_int !sum
        let rec last = function [x] -> x | _ :: rest -> last rest | [] -> raise Exit
        let () = print_int (last list); print_float (floats.(5) +. snd (last (constant ())))
        let () = print_string (string_of_bool (same = constant ()))
        let () = print_string (text ()); print_int !total
    """
    assert_as_ocamlopt(write(tmp_path, long=program), lift_constants=lifting)
