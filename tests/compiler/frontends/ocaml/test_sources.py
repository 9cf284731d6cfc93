"""Programs as users bring them, and what is said about those that cannot be built."""

import codecs
import uuid

import pytest

from passlab.compiler.frontends.ocaml import program
from passlab.model import axes
from passlab.support.errors import PasslabError
from tests.compiler.frontends.ocaml.support import assert_as_ocamlopt, build, run, write


def translate(files, flags=()):
    return program.translate(files, flags, axes.resolve())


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


@pytest.mark.parametrize(
    ("text", "feature"),
    [
        ("let () = print_string (Marshal.to_string 1 [])", "Marshal"),
        ("let () = output_value stdout 1", "Marshal"),
        ("let () = Domain.join (Domain.spawn ignore)", "Domain.spawn"),
        ("type _ Effect.t += E : unit Effect.t\nlet () = Effect.perform E", "effects"),
        ("let _ = Weak.create 1", "weak tables"),
        ("let () = Gc.finalise ignore (ref 0)", "finalisers"),
        ('let _ = Str.regexp "a"', "Str"),
        ("let _ = Thread.self ()", "threads"),
        ("let _ = Bigarray.(Array1.create int c_layout 1)", "Bigarray"),
        ("open Unix\nlet _ = getpid ()", r"Unix beyond its clocks \(Unix.getpid"),
        ('external mine : int -> int = "my_stub"\nlet _ = mine 1', "the external my_stub"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(tmp_path, text, feature):
    with pytest.raises(PasslabError, match=rf"needy\.ml.* needs {feature}"):
        translate(write(tmp_path, needy=text))


def test_a_refusal_names_the_function_and_spares_unused_code(tmp_path):
    unused = "let one = 1\nlet save x = output_value stdout x\n"
    assert run(build(write(tmp_path, spare=unused + "let () = print_int one")))[1] == b"1"
    with pytest.raises(PasslabError, match=r"spare\.ml:2: Spare\.save needs Marshal"):
        translate(write(tmp_path, spare=unused + "let () = save one"))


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
    assert translate(files).origins["camlDeep.f"].line == 2
