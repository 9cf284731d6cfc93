"""Programs as users bring them, and what is said about those that cannot be built."""

import codecs
import re
import uuid

import pytest

from passlab.compiler.frontends.ocaml import program
from passlab.support.errors import PasslabError
from tests.compiler.frontends.ocaml.support import assert_as_ocamlopt, build, run, write
from tests.compiler.frontends.ocaml.support import front_end as translate


def test_files_in_any_order_with_interfaces(tmp_path):
    files = write(
        tmp_path,
        main='let () = print_string "main"; print_int (Shape.area (Kinds.Square 3))',
        shape='let hidden = print_string "shape"\nlet area (Kinds.Square n) = n * n',
        shape_mli="val area : Kinds.t -> int",
        kinds_mli="type t = Square of int",
    )
    assert run(build(files)) == run(build(files[::-1])) == (0, b"shapemain9", b"")


def test_a_file_as_windows_saves_it(tmp_path):
    folder = tmp_path / "my programs"
    folder.mkdir()
    source = folder / "Hello World.ML"
    source.write_bytes(codecs.BOM_UTF8 + b'(* caf\xe9 *)\r\nlet () = print_string "a\r\nb"\r\n')
    assert run(build([source])) == (0, b"a\nb", b"")


def test_lexers_and_parsers_are_generated(tmp_path):
    (tmp_path / "lexer.mll").write_text(
        "rule token = parse ['0'-'9'] as c { Parser.N (Char.code c - 48) } | eof { Parser.END }"
    )
    (tmp_path / "parser.mly").write_text(
        "%token <int> N\n%token END\n%start sum\n%type <int> sum\n%%\n"
        "sum: END {0} | N sum {$1 + $2};"
    )
    write(tmp_path, main='let () = print_int (Parser.sum Lexer.token (Lexing.from_string "123"))')
    assert_as_ocamlopt(sorted(tmp_path.iterdir()))


def test_flags_reach_the_front_end(tmp_path):
    files = write(tmp_path, checks='let () = assert (Sys.opaque_identity false); print_string "on"')
    assert run(build(files))[0] == 2
    assert run(build(files, ["-noassert"])) == (0, b"on", b"")
    with pytest.raises(PasslabError, match="did you mean '-unsafe'"):
        translate(files, ["-unsave"])


def test_a_type_error_is_in_ocamls_words(tmp_path, cli):
    (source,) = write(tmp_path, wrong='let x = 1\nlet y = x + "two"')
    done = cli("build", source, "-o", tmp_path / "wrong")
    assert done.returncode == 2
    assert f'File "{source}", line 2, characters 12-17' in done.stderr
    assert "but an expression was expected of type" in done.stderr


def test_all_that_a_program_lacks_is_named_in_one_message(tmp_path):
    needy = """let () = Domain.join (Domain.spawn ignore)
        let _ = Thread.self ()
        let _ = Gc.Memprof.(start ~sampling_rate:0.1 null_tracker)
        external mine : int -> int = "my_stub"
        external theirs : int -> int = "stub_with_threads"
        let[@inline never] call n = mine (theirs n)
        let _ = call 1"""
    (tmp_path / "stubs.c").write_text(
        "int caml_c_thread_register(void), caml_no_such_thing(void);\n"
        "long stub_with_threads(long n) { return caml_no_such_thing() + n; }"
    )
    with pytest.raises(PasslabError) as refusal:
        translate([*write(tmp_path, needy=needy), tmp_path / "stubs.c"])
    for lack in (
        r"needy\.ml needs Domain\.spawn",
        r"needy\.ml needs threads \(Thread\)",
        r"needy\.ml needs Gc\.Memprof",
        r"needy\.ml:6: Needy\.call needs the C function my_stub, which nothing defines",
        r"a C stub needs the C function caml_no_such_thing, which passlab does not support",
    ):
        assert re.search(lack, refusal.value.cause)


def test_a_conservative_collector_refuses_what_needs_a_precise_one(tmp_path):
    needy = """let () = Gc.finalise ignore (Weak.create 1)
        let () = match print_newline () with () -> () | effect _, _ -> ()"""
    files = write(tmp_path, needy=needy)
    assert translate(files).modules
    with pytest.raises(PasslabError) as refusal:
        translate(files, collector="boehm")
    named = re.findall(r"needs (.*), which collector: boehm cannot", refusal.value.cause)
    assert sorted(named) == ["effects", "finalisers", "weak tables"]


def test_code_that_nothing_reaches_may_lack_things(tmp_path):
    unused = """external mine : int -> int = "my_stub"
        let apart f = mine (Domain.join (Domain.spawn f))
        let weak () = Weak.create 1
        external in_the_c_library : int -> int = "write" [@@noalloc]
        let unused n = in_the_c_library n
        let () = print_int 1"""
    files = write(tmp_path, spare=unused)
    assert run(build(files, opt="O0", collector="boehm"))[1] == b"1"


def test_a_missing_implementation_and_a_doubled_module(tmp_path):
    with pytest.raises(PasslabError, match="Lost has an interface but no"):
        translate(write(tmp_path, lost_mli="val x : int", main="let () = print_int Lost.x"))
    with pytest.raises(PasslabError, match="both define Twin"):
        translate(write(tmp_path, twin="", Twin=""))


def test_nesting_past_the_limit_is_refused(tmp_path, monkeypatch):
    chain = "".join(f"if x = {n} then {n} else " for n in range(1000))
    files = write(tmp_path, deep=f'let not_cached = "{uuid.uuid4()}"\nlet f x = {chain} 0')
    with monkeypatch.context() as patch:
        patch.setattr(program, "MAX_NESTING", 100)
        with pytest.raises(PasslabError, match="nests deeper than the limit of 100 levels"):
            translate(files)
    assert translate(files).facts.functions["camlDeep.f"]["line"] == 2
