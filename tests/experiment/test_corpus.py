"""bench.yaml, as people type it."""

import os
import shutil
import subprocess

import pytest

from passlab.experiment import building
from passlab.experiment.corpus import load_corpus, load_program
from passlab.experiment.recipe import Recipe
from passlab.experiment.workloads import source_digest
from passlab.support.errors import PasslabError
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
        ("tolerance: 1,5", r":1: .*not a fraction below 1"),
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


@pytest.fixture
def linked(tmp_path):
    """A `run:` program with links to its own files, to others', to nothing and in loops."""
    names = "p/__main__.py p/.settings p/README.md p/sub/run.sh lib/a.py lib/deep/b.py"
    skipped = (
        "p/__pycache__/x p/.git/x lib/.snakemake/x p/out/manifest.json p/out/tables/builds.csv"
    )
    write(tmp_path, dict.fromkeys([*names.split(), *skipped.split()], "1"))
    links = {
        "p/lib": "../lib",
        "p/alias": tmp_path / "p/sub/run.sh",
        "p/sub/up": "..",
        "lib/deep/again": tmp_path / "lib",
        "p/dangling": "later",
        "p/itself": "itself",
    }
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    os.mkfifo(tmp_path / "p/pipe")
    return write(tmp_path / "p", {"bench.yaml": "run: python ."})


def digests(folder):
    loaded = load_program(folder)
    return source_digest(loaded, "default"), building._given(
        Recipe(program=loaded, builder="command")
    )


def test_what_is_copied_is_what_counts_as_source(linked, tmp_path):
    loaded, copy = load_program(linked), tmp_path / "copy"
    loaded.contents.copy_to(linked, copy)
    files = {p.relative_to(copy) for p in copy.rglob("*") if p.is_file() and not p.is_symlink()}
    assert files == {path.relative_to(linked) for path in loaded.sources}
    assert set(map(str, files)) == set(
        "__main__.py .settings README.md sub/run.sh lib/a.py lib/deep/b.py".split()
    )
    assert (copy / "alias").resolve() == copy / "sub/run.sh"
    assert (copy / "sub/up/lib/deep/again").resolve() == copy / "lib"
    assert str((copy / "dangling").readlink()) == "later"


@pytest.mark.parametrize(
    ("edit", "counts"),
    [
        *((f"echo 2 > {name}", True) for name in ("__main__.py", ".settings", "README.md")),
        ("echo 2 > ../lib/deep/b.py", True),
        ("chmod +x sub/run.sh", True),
        ("mv ../lib/deep/b.py ../lib/b.py", True),
        ("ln -sf .settings alias", True),
        ("touch later", True),
        ("mkdir empty", True),
        ("touch __main__.py __pycache__/y .git/y out/y", False),
        ("echo 'tags: a' > new; echo 'run: python .' >> new; mv new bench.yaml", False),
    ],
)
def test_every_edit_that_a_run_could_see_changes_the_digests(linked, edit, counts):
    before = digests(linked)
    subprocess.run(edit, shell=True, cwd=linked, check=True)
    assert [a != b for a, b in zip(before, digests(linked), strict=True)] == [counts] * 2


def test_the_digests_do_not_depend_on_where_the_program_lies(tmp_path):
    files = {"p/bench.yaml": "run: x\nsources: ../lib/a", "lib/a": "", "p/b": ""}
    shutil.copytree(write(tmp_path / "here", files), tmp_path / "over/there")
    assert digests(tmp_path / "here/p") == digests(tmp_path / "over/there/p")


@pytest.mark.parametrize("bench", ["inputs: [../a/x, ../b/x]", "inputs: ../a/x\nrun: cat x"])
def test_inputs_that_would_share_a_name_are_refused(tmp_path, bench):
    write(tmp_path, {"a/x": "", "b/x": ""})
    with pytest.raises(PasslabError, match=r":1: .*the same name"):
        program(tmp_path, bench, x="")


def test_aliases_cannot_multiply_without_bound(tmp_path):
    lines = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(PasslabError, match="more than"):
        program(tmp_path, "\n".join(["k0: &k0 x", *lines]))


def test_a_misnamed_bench_file_is_not_ignored(tmp_path):
    with pytest.raises(PasslabError, match="rename this file"):
        load_program(write(tmp_path, {"main.ml": "", "bench.yml": "args: 1"}))


def test_every_shipped_program_has_its_expected_outputs():
    programs = [p for corpus in (REPOSITORY / "bench").glob("*/") for p in load_corpus(corpus)]
    assert sum(bool(program.archive) for program in programs) == 6
    assert not [
        w.expected for p in programs for w in p.workloads.values() if not w.expected.exists()
    ]


@pytest.mark.parametrize("name", ["start.rs", "start.S"])
def test_a_source_that_cannot_be_built_is_refused_and_not_skipped(tmp_path, name):
    write(tmp_path, {"main.c": "int main(void) { return 0; }", name: ""})
    with pytest.raises(PasslabError, match=name):
        load_program(tmp_path)
