"""What `specialise` takes out of higher-order code, and the bound on what it adds."""

import pytest

from passlab.compiler.frontends.ocaml.specialise import rounds
from tests.compiler.frontends.ocaml.support import (
    allocated_words,
    build,
    function_ir,
    run,
    unit_ir,
    write,
)

COMBINATORS = """
    let repeat n start step = let s = ref start in for i = 1 to n do s := step !s i done; !s
    let upto n give = for i = 1 to n do give i done
    let through f from give = from (fun x -> give (f x))
    let only p from give = from (fun x -> if p x then give x)
    let rec halves f low high =
      if low = high then f low
      else let middle = (low + high) / 2 in halves f low middle; halves f (middle + 1) high
    let ( let* ) = Option.bind
"""

# Each is the body of a function of `n` that gives an integer.
SHAPES = {
    "floats": """let row i = repeat 3 0. (fun y j -> y +. float (i * j)) in
        truncate (repeat n 0. (fun x i -> x +. row i))""",
    "iterators": """repeat n 0 (fun total i -> let sum = ref total in
        (upto 9 |> through (( * ) i) |> only (fun x -> x land 3 = 0)) (fun x -> sum := !sum + x);
        !sum)""",
    "library": """repeat n 0 (fun total i -> total + truncate (
        Array.fold_left (fun m x -> max m (x *. float i)) 0. floats
        +. List.fold_left (fun s x -> s +. float (x + i)) 0. numbers))""",
    "tuples": """let a, b = repeat n (0, 0.) (fun (a, b) i -> (a + i, b +. 1.)) in
        a + truncate b""",
    "options": """repeat n 0 (fun total i ->
        let half x = if x land 1 = 0 then Some (x / 2) else None in
        match (let* a = half i in let* b = half a in Some (a + b)) with
        | Some x -> total + x | None -> total)""",
    "recursion": "halves (fun i -> counter := !counter + i + n) 1 n; !counter",
}


@pytest.fixture(scope="module")
def executables(tmp_path_factory):
    cases = "".join(f'| "{name}" -> shape_{name} n ' for name in SHAPES)
    main = f"""open Combinators
        let floats, numbers, counter = Sys.opaque_identity ([| 1.; 2. |], [ 1; 2 ], ref 0)
        {" ".join(f"let[@inline never] shape_{name} n = {body}" for name, body in SHAPES.items())}
        let n = int_of_string Sys.argv.(2)
        let () = print_int (match Sys.argv.(1) with {cases} | _ -> 0)"""
    files = write(tmp_path_factory.mktemp("shapes"), combinators=COMBINATORS, main=main)
    return {value: build(files, specialise=value) for value in ("on", "off")}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_loop_over_another_units_combinators_allocates_nothing(executables, tmp_path, shape):
    def growth(executable):
        small, large = (allocated_words(executable, tmp_path, shape, n) for n in (1000, 9000))
        return large - small

    assert run(executables["on"], shape, 1000) == run(executables["off"], shape, 1000)
    assert growth(executables["on"]) <= 1  # a word of digits
    assert shape == "recursion" or growth(executables["off"]) >= 8000


def test_a_recursive_function_is_copied_for_its_argument_unless_it_may_not_be(tmp_path):
    def calls_through_a_closure(combinators, **settings):
        main = "let f n = Combinators.halves (fun i -> print_int (i + n)) 0 n"
        text = unit_ir(write(tmp_path, combinators=combinators, main=main), **settings)["main"]
        return "@camlCombinators.halves(" in function_ir(text, "camlMain.f")

    assert not calls_through_a_closure(COMBINATORS)
    assert calls_through_a_closure(COMBINATORS, specialise="off")
    assert calls_through_a_closure(COMBINATORS.replace("let rec", "let[@inline never] rec"))


def test_growth_is_bounded(tmp_path):
    doubling = "let t0 f x = f (f x)\n" + "".join(
        f"let t{n} f x = t{n - 1} (t{n - 1} f) x\n" for n in range(1, 12)
    )
    uses = "".join(f"let u{n} x = t11 (fun y -> y * y + {n}) x\n" for n in range(300))
    files = write(tmp_path, doubling=doubling + uses)
    on, off = (unit_ir(files, specialise=value)["doubling"].count("\n") for value in ("on", "off"))
    lines_a_step = 10
    assert on < rounds.GROWTH * off + rounds.ALLOWANCE * lines_a_step
