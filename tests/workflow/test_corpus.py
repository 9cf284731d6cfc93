"""bench.yaml, as people type it."""

import pytest

from passlab.corpus import load_corpus, load_program
from passlab.errors import PasslabError
from tests.workflow.projects import HELLO_C, HELLO_ML, REPOSITORY, write


def program(tmp_path, bench, **files):
    return load_program(write(tmp_path / "p", {"main.ml": HELLO_ML, "bench.yaml": bench, **files}))


def test_a_folder_of_sources_is_enough(tmp_path):
    files = {"a/x.ml": "", "a/x.mli": "", "a/notes.txt": "", "b/m.c": HELLO_C, ".git/x": ""}
    ocaml, c = load_corpus(write(tmp_path, files))
    assert [path.name for path in ocaml.sources] == ["x.ml", "x.mli"]
    assert (ocaml.language, c.language, ocaml.bench.tags) == ("ocaml", "c", ("default",))


@pytest.mark.parametrize("args", ["[010, 1.10, no, 'a b']", "010 1.10 no 'a b'"])
def test_arguments_stay_as_typed(tmp_path, args):
    assert program(tmp_path, f"args: {args}").workload().args == ("010", "1.10", "no", "a b")


def test_a_size_inherits_all_but_the_expected_output(tmp_path):
    bench = "args: [9]\nstdin: input\nexpected: out\nsizes:\n  small: {args: [1]}\n  same:\n"
    loaded = program(tmp_path, bench, input="")
    small = loaded.workload("small")
    assert (small.args, small.stdin.name) == (("1",), "input")
    assert (loaded.workload().expected.name, small.expected.name) == ("out", "expected.small.txt")
    assert loaded.workload("same").args == ("9",)


def test_sources_may_lie_outside_the_folder(tmp_path):
    write(tmp_path, {"lib/b.ml": "", "lib/a.ml": ""})
    loaded = program(tmp_path, "sources: [../lib/*.ml, main.ml]")
    assert [path.name for path in loaded.sources] == ["a.ml", "b.ml", "main.ml"]


@pytest.mark.parametrize(
    ("bench", "message"),
    [
        ("tags: a\narg: [1]", r"bench.yaml:2: unknown key 'arg': did you mean 'args'"),
        ("sizes:\n  small:\n    arg: 1", r":3: unknown key 'arg': did you mean 'args'"),
        ("args: 1\n\nargs: 2", r":3: duplicate key 'args'.*:1"),
        ("sources:\n- main.ml\n- gone.ml", r":3: no file matches 'gone.ml'"),
        ("stdin: gone", r":1: no file 'gone'"),
        ("time_limit_s: soon", r":1: time_limit_s: .*not 'soon'"),
        ("ignore_lines: '('", r":1: .*not a regular expression"),
        ("build: make", r":1: `build` needs a `run` command"),
        ("run: x\naxes: {program: [a]}", r":2: .*taken by a column"),
        ("args: [1\ntags: x", r"bench.yaml:2: "),
        ("tags: a\nargs:\u00a01", ":2: a no-break space"),
        ("sizes:\n\tsmall:", ":2: a tab"),
        ("- a", r":1: expected `key: value` pairs"),
        pytest.param("args: " + "[" * 5000, "nested deeper", id="deep"),
        ("args: &a [*a]", "nested deeper"),
    ],
)
def test_mistakes_are_named_with_their_line(tmp_path, bench, message):
    with pytest.raises(PasslabError, match=message):
        program(tmp_path, bench)


def test_aliases_cannot_multiply_without_bound(tmp_path):
    lines = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(PasslabError, match="more than"):
        program(tmp_path, "\n".join(["k0: &k0 x", *lines]))


def test_a_misnamed_bench_file_is_not_ignored(tmp_path):
    with pytest.raises(PasslabError, match="rename this file"):
        load_program(write(tmp_path, {"main.ml": "", "bench.yml": "args: 1"}))


def test_every_shipped_program_has_its_expected_outputs():
    programs = [p for corpus in (REPOSITORY / "bench").glob("*/") for p in load_corpus(corpus)]
    assert programs
    assert not [
        w.expected for p in programs for w in p.workloads.values() if not w.expected.exists()
    ]
