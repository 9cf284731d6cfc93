"""Dune projects, built by real dune."""

import shutil
from pathlib import Path

import pytest

from passlab.compiler.frontends.ocaml import install
from passlab.compiler.stages import pipeline
from passlab.experiment import corpus, workloads
from passlab.experiment.peers.ocamlopt import build_with_ocamlopt
from passlab.model import axes
from passlab.support import toolchains
from passlab.support.errors import PasslabError
from tests.compiler.frontends.ocaml.support import run
from tests.workflow.projects import write

LANGUAGE = "(lang dune 3.7)\n"
INSTALLED = {
    "dune-project": LANGUAGE + "(package (name greet))",
    "dune": "(library (public_name greet) (foreign_stubs (language c) (names stubs)))",
    "words.ml": 'external shout : string -> string = "shout"\nlet hello () = shout "hello"',
    "stubs.c": "#include <caml/alloc.h>\n"
    'value shout(value s) { return caml_alloc_sprintf("%s!", String_val(s)); }',
}
PROJECT = {
    "dune-project": LANGUAGE + "(package (name calc))",
    "bin/dune": """(executable (name main) (public_name calc) (libraries calc greet unix str seq)
        (preprocess (action (run ./tools/stamp.exe %{input-file}))))""",
    "bin/main.ml": """let () =
        print_endline (Greet.Words.hello () ^ _STAMP);
        print_int (Calc.Parser.sum Calc.Lexer.token (Lexing.from_string "123"));
        print_string (Str.global_replace (Str.regexp "a+") "b" Calc.Deep.Name.text);
        print_string (string_of_bool (Unix.getpid () > 0));
        print_string (try assert (Sys.opaque_identity false); "off" with _ -> "on")""",
    "tools/dune": "(executable (name stamp) (libraries calc))",
    "tools/stamp.ml": """let () = ignore Calc.Lexer.token;
        print_string "let _STAMP = \\" stamped\\"\\n";
        In_channel.(with_open_bin Sys.argv.(1) input_all) |> print_string""",
    "lib/dune": """(include_subdirs qualified) (ocamllex lexer) (ocamlyacc parser)
        (library (name calc))""",
    "lib/lexer.mll": "rule token = parse ['0'-'9'] as c { Parser.N (Char.code c - 48) }"
    " | eof { Parser.END }",
    "lib/parser.mly": "%token <int> N\n%token END\n%start sum\n%type <int> sum\n%%\n"
    "sum: END {0} | N sum {$1 + $2};",
    "lib/deep/name.ml": 'let hidden = print_string "first "\nlet text = " caaat "',
    "lib/deep/name.mli": "val text : string",
    "test/dune": "(test (name never) (libraries no_such_library))",
    "test/never.ml": "",
}
SMALL = {"dune-project": LANGUAGE, "dune": "(executables (names a b))", "a.ml": "", "b.ml": ""}


def request(folder, **settings):
    return corpus.load_program(folder).request(axes.resolve(settings))


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """A folder of installed libraries, with no sources left."""
    folder = tmp_path_factory.mktemp("installed")
    write(folder / "source", INSTALLED)
    for words in (["build"], ["install", "--prefix", folder]):
        program = toolchains.prefix("dune") / "bin" / "dune"
        install.run([program, *words, "--root", "."], "greet", folder / "source")
    shutil.rmtree(folder / "source")
    for source in folder.rglob("*.ml"):
        source.unlink()
    return folder / "lib"


@pytest.fixture
def project(tmp_path, libraries, monkeypatch):
    monkeypatch.chdir(libraries.parent)
    monkeypatch.setenv("OCAMLPATH", libraries.name)
    return write(tmp_path / "my projét", PROJECT)


def test_a_project_builds_as_it_is_and_all_of_it_goes_through_the_passes(project):
    before = sorted(project.rglob("*"))
    built = pipeline.build(request(project, opt="O0"))
    expected = run(build_with_ocamlopt([project / "dune-project"]).executable)
    assert expected == (0, b"first hello! stamped\n6 cbt trueon", b"")
    assert run(built.executable) == run(built.executable, gc="stress=1") == expected
    assert {"camlCalc__Lexer.token", "camlGreet__Words.hello"} <= set(built.symbols)
    assert sorted(project.rglob("*")) == before
    unchecked = pipeline.build(request(project, opt="O0", flags="-noassert"))
    assert run(unchecked.executable)[1].endswith(b"off")


def test_any_edit_is_seen_but_not_recorded_output(tmp_path):
    folder = write(tmp_path, SMALL | {"bench.yaml": "executable: a"})

    def state():
        program = corpus.load_program(folder)
        return pipeline.fingerprint(request(folder)), workloads.source_digest(program, "default")

    first = state()
    write(folder, {"expected.txt": "", "_build/log": ""})
    assert state() == first
    write(folder, {"deeper/new.ml": ""})
    assert not set(state()) & set(first)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, r"several executables: a\.exe, b\.exe\. Choose one with `executable`"),
        ({"dune": "(executable (name a) (modes byte))"}, "a.exe is only bytecode"),
        ({"bench.yaml": "sources: ."}, r"write '\./dune-project'"),
        ({"bench.yaml": "sources: dune"}, "whole projects, so name /.*/dune-project"),
        ({"bench.yaml": "executable: c"}, "no executable 'c'"),
        ({"bench.yaml": "executable: a", "a.ml": "\nlet x = 1 + ()"}, r'File "/.*/a\.ml", line 2'),
        ({"bench.yaml": "executable: a\nflags: -open List"}, "-open cannot be added"),
        ({"bench.yaml": "sources: [dune-project, a.ml]"}, r"bench\.yaml:1.*name no other source"),
        ({"dune": "(executable (name a) (libraries absent))"}, 'Library "absent" not found'),
        ({"dune": "(executable (name a) (libraries threads))", "a.ml": "let _ = Thread.self ()"},
         r"a\.ml needs threads"),
    ],
)  # fmt: skip
def test_what_cannot_be_built_says_why(tmp_path, files, message):
    with pytest.raises(PasslabError, match=message):
        pipeline.build(request(write(tmp_path, SMALL | files)))


def test_a_workspace_is_a_project_and_a_folder_within_one_is_not(tmp_path, cli):
    files = {f"app/{name}": text for name, text in SMALL.items()}
    write(tmp_path, files | {"dune-workspace": LANGUAGE, "app/sub/dune": "", "app/sub/c.ml": ""})
    write(tmp_path, {"app/b.ml": 'let () = print_string "b"'})
    done = cli("build", tmp_path, "--executable", "app/b", "--set", "opt=O0", "-o", tmp_path / "b")
    assert run(tmp_path / "b")[1] == b"b", done.stderr
    with pytest.raises(PasslabError, match=r"whole projects, so name .*app/dune-project"):
        request(tmp_path / "app/sub")


def test_a_library_without_typed_trees_is_named(project, libraries, tmp_path, monkeypatch):
    bare = shutil.copytree(libraries, tmp_path / "bare", ignore=shutil.ignore_patterns("*.cmt"))
    monkeypatch.setenv("OCAMLPATH", str(bare))
    with pytest.raises(PasslabError, match=r"greet\.cmxa has the module Greet\w*, but no greet"):
        pipeline.build(request(project))


def stand_in_for_flambda(folder):
    """The fetched install, whose ocamlopt says that it has Flambda and notes what it is asked."""
    real = toolchains.prefix("ocaml")
    script = f"""#!/bin/sh
        echo "$@" >> '{folder}/asked'
        PATH='{real}/bin':$PATH
        '{real}/bin/ocamlopt' "$@" | sed 's/^flambda: false/flambda: true/'"""
    write(folder, {"bin/ocamlopt": script})
    (folder / "bin/ocamlopt").chmod(0o755)
    (folder / "lib").symlink_to(real / "lib")
    return folder


def test_the_peer_is_the_users_flambda_at_o3_and_the_report_says_so(tmp_path, cli):
    flambda = stand_in_for_flambda(tmp_path / "flambda")
    config = f"""
        sampling: {{rounds: 1}}
        toolchains: {{flambda: '{flambda}'}}
        experiments: {{peers: {{corpus: mine, peer: ocamlopt, set: {{opt: O0}}}}}}"""
    files = {"config.yaml": config, "mine/one/main.ml": 'let () = print_string "one"'}
    write(tmp_path, files | {"Snakefile": (Path(__file__).parents[4] / "Snakefile").read_text()})
    done = cli("run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "flambda: yes" in done.stdout + done.stderr
    assert "-O3" in (flambda / "asked").read_text()
    pages = "".join(page.read_text() for page in (tmp_path / "results").rglob("*.html"))
    assert "flambda: yes" in pages
    assert "flags: -O3" in pages


def test_an_install_without_flambda_is_not_taken_for_one(monkeypatch):
    monkeypatch.setenv("PASSLAB_FLAMBDA", str(toolchains.prefix("ocaml")))
    with pytest.raises(PasslabError, match="not built with --enable-flambda"):
        install.identity(install.FLAMBDA)
