"""C stubs, the stacks of effects, and overflow, under each way of finding roots."""

import resource
import subprocess
from pathlib import Path

import pytest

from tests.compiler.frontends.ocaml.support import assert_as_ocamlopt, build, run, write

FOREIGN = sorted((Path(__file__).parent / "foreign").iterdir())


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"rooting": "statepoint", "opt": "O1"},
        {"rooting": "shadow-stack", "collector": "full", "llvm": "15", "pointers": "typed"},
    ],
    ids=str,
)
def test_stubs_and_stacks(settings):
    assert_as_ocamlopt(FOREIGN, **settings)


def test_stubs_under_a_conservative_collector(tmp_path):
    program = """type number
        external keep : string -> string -> unit = "keep"
        external kept : unit -> string * string = "kept"
        external number : int -> number = "number"
        external alive : unit -> (int[@untagged]) = "unused" "numbers_alive" [@@noalloc]
        let () = for i = 1 to 1000 do ignore (number i) done
        let () = print_string (string_of_bool (alive () < 500))
        let () = keep (string_of_int 1) (string_of_int 2); Gc.full_major ()
        let () = let a, b = kept () in print_string (a ^ b)"""
    files = [*write(tmp_path, boehm=program), *(file for file in FOREIGN if file.suffix == ".c")]
    assert_as_ocamlopt(files, collector="boehm", rooting="none", opt="O1")


def test_dead_continuations_are_freed_and_many_may_live(tmp_path):
    program = """type _ Effect.t += Stop : unit Effect.t
        type stopped = Ran | Stopped of (unit, stopped) continuation
        let stopped () = try Effect.perform Stop; Ran with effect Stop, k -> Stopped k
        let resume = function Stopped k -> ignore (Effect.Deep.continue k ()) | Ran -> exit 1
        let () =
          let count = int_of_string Sys.argv.(2) in
          if Sys.argv.(1) = "drop" then for _ = 1 to count do ignore (stopped ()) done
          else List.init count (fun _ -> stopped ()) |> List.iter resume;
          print_string "done" """
    executable = build(write(tmp_path, many=program), opt="O1")

    def little_space():  # for some thousands of the smallest stacks
        resource.setrlimit(resource.RLIMIT_AS, (16 << 30, 16 << 30))

    def confined(*arguments):
        return subprocess.run(
            [executable, *arguments], capture_output=True, preexec_fn=little_space
        )

    assert confined("drop", "1000000").stdout == b"done"
    assert b"no memory for another continuation" in confined("keep", "1000000").stderr
    assert run(executable, "keep", 70_000)[1] == b"done"
