"""What the generated code leaves out: boxes, root slots, checks and unbounded inlining."""

from passlab.compiler.frontends.ocaml.emit.module import NEVER_INLINE
from tests.compiler.frontends.ocaml.support import (
    allocated_words,
    build,
    function_ir,
    unit_ir,
    write,
)


def test_numbers_stay_unboxed_in_locals_loops_and_known_calls(tmp_path):
    files = write(
        tmp_path,
        numbers="""
        let scale x y = if x > y then x *. 0.5 else y +. 1. [@@inline never]
        let mix a = Int64.(logxor (mul a 6364136223846793005L) (shift_right a 7)) [@@inline never]
        let rec sum n total = if n = 0 then total else sum (n - 1) (total +. scale (float n) total)
        let () =
          let turns = int_of_string Sys.argv.(1) and state = ref 1L in
          for _ = 1 to turns do state := mix !state done;
          if sum turns 0. < 0. || !state = 0L then exit 1
        """,
    )
    executable = build(files)
    few, many = (allocated_words(executable, tmp_path, turns) for turns in (1000, 9000))
    assert few == many


def test_integers_are_no_pointers_and_a_function_that_cannot_raise_is_not_checked(tmp_path):
    files = write(
        tmp_path,
        calls="""
        let rec fib n = if n < 2 then n else fib (n - 1) + fib (n - 2)
        let rec risky n = if n < 2 then 1 / n else risky (n - 1) + 1
        """,
    )
    text = unit_ir(files)["calls"]
    assert "@camlCalls.fib(i64 " in text
    assert ", null" not in function_ir(text, "camlCalls.fib")
    assert ", null" in function_ir(text, "camlCalls.risky")


def test_a_long_chain_of_single_calls_is_cut(tmp_path):
    chain = "".join(f"let f{n} x = 1 + f{n - 1} x\n" for n in range(1, 14))
    text = unit_ir(write(tmp_path, chain=f"let f0 x = x + 1\n{chain}"), specialise="off")["chain"]
    heads = [function_ir(text, f"camlChain.f{n}").splitlines()[0] for n in range(14)]
    assert [n for n, head in enumerate(heads) if NEVER_INLINE in head] == [5, 11]
