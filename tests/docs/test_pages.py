"""The manual's links lead somewhere, its examples are valid, and its lists of keys are whole."""

import re

import pytest

from passlab.experiment import config, corpus
from passlab.experiment.plan import make_plan
from passlab.model.request import Policy, UserPass
from passlab.model.sampling import Sampling
from passlab.support import yamlfile
from passlab.support.errors import PasslabError
from tests.docs import manual, usage
from tests.docs.manual import PAGES, REPOSITORY
from tests.workflow.projects import HELLO_C, HELLO_ML, write

each_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)

# All that the examples refer to. Planning runs none of it.
NAMED_FILES = {
    "sweep.c": "",
    "config.yaml": "experiments: {plain: {corpus: c}}",
    "bench/ocaml/one/main.ml": HELLO_ML,
    "bench/c/two/main.c": HELLO_C,
    "bench/mine/app/main.c": HELLO_C,
    "bench/solvers/three/bench.yaml": "run: ./solver\naxes: {cc: [gcc, clang]}",
    **dict.fromkeys(["keep.txt", "exports.txt", "policy.py", "count_calls.py", "workload.jl"], ""),
    **{
        f"../{side}/build/bin/{tool}": "#!/bin/sh\necho LLVM version 22.1.0\n"
        for side in ("base", "patched")
        for tool in ("opt", "llc", "llvm-link")
    },
}


@each_page
def test_links_and_anchors_resolve(path):
    assert manual.broken_links(path) == []


def test_a_planted_broken_link_is_caught(tmp_path):
    text = "# A `b`, c\n[1](a.md#a-b-c) [2](#gone) [3](b.md) `[4](x)`\n```\n# gone\n```\n"
    assert manual.broken_links(write(tmp_path, {"a.md": text}) / "a.md") == ["#gone", "b.md"]


def test_the_readme_leads_to_every_page():
    reached = [manual.page("README.md")]
    for path in reached:
        linked = {path.parent / target.partition("#")[0] for target in manual.links(path)}
        reached += linked & set(PAGES) - set(reached)
    assert set(reached) == set(PAGES)


@each_page
def test_the_repositorys_files_that_a_page_names_exist(path):
    named = re.findall(r"`((?:tests|pipeline|profiles|\.ci)/[\w./-]*)`", path.read_text())
    assert [name for name in named if not (REPOSITORY / name).exists()] == []


@each_page
def test_no_command_hides_in_a_block_without_a_language(path):
    plain = "".join(manual.blocks(path.read_text(), ""))
    assert not re.search(r"(?m)^(\$|passlab|snakemake|python|make) ", plain)


def validate(example, folder):
    write(folder, NAMED_FILES | {"example.yaml": example})
    for tool in folder.parent.glob("*/build/bin/*"):
        tool.chmod(0o755)
    document = yamlfile.read(folder / "example.yaml")
    if document.data.keys() & corpus.Bench.model_fields:
        document.parse(corpus.Bench)
    else:
        assert make_plan(config.load(folder, files=[document.path])).variants


@each_page
def test_yaml_examples_are_valid(path, tmp_path):
    for example in manual.blocks(path.read_text(), "yaml"):
        validate(example, tmp_path / "project")


@pytest.mark.parametrize(
    "example",
    ["args: [1]\ntag: a", "sampling: {budget: 1}", "experiments: {e: {corpus: c, set: {opts: 2}}}"],
)
def test_a_planted_mistake_in_an_example_is_caught(example, tmp_path):
    with pytest.raises(PasslabError, match="did you mean"):
        validate(example, tmp_path / "project")


@pytest.mark.parametrize(
    ("name", "heading", "keys"),
    [
        (
            "programs.md",
            "bench.yaml",
            corpus.Bench.model_fields.keys() - {"build", "run", "executable", "tools", "axes"},
        ),
        ("experiments.md", "Define an experiment", config.Experiment.model_fields),
        ("experiments.md", "The config's keys", config.Config.model_fields),
        ("internalize.md", "Policies", Policy.model_fields),
        ("passes.md", "Keys", UserPass.model_fields),
        ("method.md", "Settings", Sampling.model_fields),
    ],
)
def test_a_table_of_keys_is_the_models(name, heading, keys):
    assert manual.first_column(manual.page(name).read_text(), heading) == set(keys)


@pytest.mark.parametrize("name", [p.stem for p in REPOSITORY.glob("pipeline/*/commands/[a-z]*.py")])
def test_every_option_is_in_the_manual(name):
    texts = (path.read_text() for path in PAGES)
    text = "".join(text for text in texts if f"passlab {name}" in text)
    options = [p.opts for p in usage.subcommand(name).params if p.opts[0].startswith("-")]
    assert text
    assert [o for o in options if not any(re.search(rf"[ `]{s}\b", text) for s in o)] == []
