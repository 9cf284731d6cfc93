"""From a config to cells and jobs. Nothing here builds or runs a program."""

import re
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from passlab.experiment import config, manifest
from passlab.experiment.corpus import load_program
from passlab.experiment.plan import make_plan
from passlab.model import axes
from passlab.support.errors import PasslabError
from passlab.workflow import layout
from passlab.workflow.graph import of_run
from tests.workflow.projects import HELLO_C, HELLO_ML, REPOSITORY, planned, write

CONFIG = """\
experiments:
  coloring: {corpus: ocaml, vary: {coloring: [on, off]}}
  pointers: {corpus: ocaml, set: {llvm: 15}, vary: {pointers: [opaque, typed]}}
  internalize: {corpus: ocaml, vary: {internalize: [none, stdlib-public, main-only]}}
policies:
  stdlib-public: {preserve: ["camlStdlib*"]}
"""
FILES = {
    "config.yaml": CONFIG,
    "bench/ocaml/one/main.ml": HELLO_ML,
    "bench/ocaml/one/expected.txt": "hello\n",
    "bench/ocaml/two/main.ml": HELLO_ML,
    "bench/ocaml/two/expected.txt": "hello\n",
    "bench/ocaml/two/bench.yaml": "tags: slow",
    "bench/c/plain/main.c": HELLO_C,
}


@pytest.fixture
def project(tmp_path):
    return write(tmp_path, FILES)


def with_experiment(project, text, **overrides):
    write(project, {"config.yaml": f"experiments:\n  e:\n    corpus: ocaml\n    {text}\n"})
    return planned(project, **overrides)


def programs(plan):
    return sorted({cell.program for cell in plan.cells})


def jobs(folder, **overrides):
    return set(of_run(config.load(folder, overrides)).index.nodes)


def kinds(records):
    """Each job as its kind and, if it has one, its program."""
    return {re.match(r"work/(tables|report|\w+/\w+)", record)[1] for record in records}


def test_variants_come_in_order_and_equal_ones_share_a_build(project):
    plan = planned(project)
    names = [cell.variant for cell in plan.cells if cell.program == "one"]
    assert names[:4] == ["coloring=on", "coloring=off", "pointers=opaque", "pointers=typed"]
    assert len(names) == 7
    assert len([job for job in jobs(project) if job.startswith("work/build/one/")]) == 6


@pytest.mark.parametrize("on", ["on", "On", '"on"', "true", "yes", "TRUE"])
def test_every_spelling_of_on(project, on):
    plan = with_experiment(project, f"vary: {{coloring: [{on}, No]}}")
    assert [variant.name for variant in plan.variants["e"]] == ["coloring=on", "coloring=off"]


def test_a_file_saved_on_windows_plans_the_same(project):
    before = jobs(project)
    (project / "config.yaml").write_bytes(b"\xef\xbb\xbf" + CONFIG.replace("\n", "\r\n").encode())
    assert jobs(project) == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vari: {coloring: [on]}", "unknown key 'vari': did you mean 'vary'"),
        ("vary: {colouring: [on]}", "not an axis: did you mean 'coloring'"),
        ("vary: {pointers: [opaqe]}", "did you mean 'opaque'"),
        ("vary: {internalize: [main_only]}", "did you mean 'main-only'"),
        ("set: {pass: mine}", "not a value of pass"),
        ("vary: {coloring: [on, yes]}", "same value twice"),
        ("vary: {coloring: []}", "at least one value"),
        ("programs: onne", "did you mean 'one'"),
        ("variants: {control: {}}", "reserved"),
        ("corpus: c", "duplicate key 'corpus'"),
        ("tags: [default, sloow]", "no program has the tag 'sloow': did you mean 'slow'"),
        ("peer: ocamlot", "did you mean 'ocamlopt'"),
        ("vary: {coloring: on, off}", "expected a list, .* but the value is missing"),
        ("set: {coloring: [on, off]}", "expected one value"),
        ("vary: {coloring: [on], Coloring: [off]}", "coloring is named twice"),
        ("set: {coloring: on, Coloring: off}", "coloring is named twice"),
        ("variants: {a: {}, b: {coloring: on}}", "'b' repeats the variant 'a'"),
    ],
)
def test_mistakes_are_named_with_their_line(project, text, message):
    with pytest.raises(PasslabError, match=rf"config.yaml:4: .*{message}"):
        with_experiment(project, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("set: {pointers: typed}", "15"),
        ("set: {rooting: none}", "boehm"),
        ("size: big", "no size"),
        ("coloring: [on, off]", "put it under `vary` or `set`"),
        ("set: {opt: O1}\n    variants: {a: {}, b: {opt: O1}}", "repeats"),
    ],
)
def test_what_cannot_work_is_refused_in_planning(project, text, message):
    with pytest.raises(PasslabError, match=message):
        with_experiment(project, text)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"presett": "full"}, "the command line: unknown key 'presett': did you mean 'preset'"),
        ({"preset": "defualt"}, "did you mean 'default'"),
        ({"experiments": "colouring"}, "did you mean 'coloring'"),
        ({"programs": "tow"}, "did you mean 'two'"),
        ({"tags": "slo"}, "did you mean 'slow'"),
        ({"sampling": {"round": 3}}, "did you mean 'rounds'"),
        ({"policies": {"p": {"preserv": "x"}}}, "did you mean 'preserve'"),
        ({"toolchains": {"ocaml": "nowhere"}}, "not an install of ocaml"),
        ({"toolchains": {"ocaml": "~no-such-user/ocaml"}}, "not an install of ocaml"),
    ],
)
def test_mistakes_on_the_command_line(project, overrides, message):
    with pytest.raises(PasslabError, match=message):
        planned(project, **overrides)


def test_a_mistake_that_hides_the_chosen_experiment_is_named(project):
    write(project, {"config.yaml": CONFIG.replace("experiments", "experimnts")})
    with pytest.raises(PasslabError, match="did you mean 'experiments'"):
        planned(project, experiments="coloring")


def test_tags_may_be_separated_by_commas(project):
    write(project, {"bench/ocaml/two/bench.yaml": "tags: slow, text"})
    assert programs(planned(project, tags="text")) == ["two"]


def test_a_named_file_of_expected_output_must_exist_to_run_the_program(project):
    write(project, {"bench/ocaml/two/bench.yaml": "args: 1\nexpected: expcted.txt"})
    with pytest.raises(PasslabError, match=r"bench.yaml:2: no file 'expcted.txt'"):
        planned(project)
    assert programs(planned(project, static=True)) == ["one", "two"]


def test_results_never_replace_files_that_no_run_wrote(project, cli):
    write(project, {"logs/mine.txt": "mine"})
    refused = cli("run", "-o", ".", cwd=project)
    assert refused.returncode == 2
    assert "would replace logs" in refused.stderr
    assert (project / "logs/mine.txt").exists()
    layout.check_ours(write(project / "fresh", {"README.md": ""}))
    layout.check_ours(write(project / "begun", {layout.INDEX: "", "logs/a.log": ""}))
    layout.check_ours(REPOSITORY / "tests/report/stored")


def test_a_choice_of_programs_replaces_the_experiments_tags(project):
    assert programs(with_experiment(project, "tags: default")) == ["one"]
    assert programs(planned(project, programs="t*")) == ["two"]
    assert programs(planned(project, tags="slow,default")) == ["one", "two"]
    assert programs(with_experiment(project, "programs: one", programs="*")) == ["one"]


def test_another_config_file_brings_its_own_experiments(project):
    write(
        project, {"other.yaml": "experiments: {e: {corpus: c, set: {internalize: stdlib-public}}}"}
    )
    plan = make_plan(config.load(project, files=[project / "other.yaml"]))
    assert (list(plan.variants), programs(plan)) == (["e"], ["plain"])


def test_an_axis_that_cannot_affect_a_program_is_not_varied(project):
    experiment = {
        "corpus": ["ocaml", "c"],
        "vary": {"coloring": ["on", "off"], "opt": ["O2", "O0"]},
    }
    write(project, {"config.yaml": yaml.dump({"experiments": {"e": experiment}})})
    variants = [cell.variant for cell in planned(project).cells if cell.program == "plain"]
    assert variants == ["coloring=on,opt=O2", "coloring=on,opt=O0"]


@pytest.mark.parametrize(("runtime", "variants"), [("passlab", 2), ("own", 1)])
def test_our_collectors_are_not_varied_under_a_runtime_of_ones_own(project, runtime, variants):
    source = min((REPOSITORY / "bench/ir").glob("*/*.ll")).read_text()
    experiment = {"corpus": "ir", "vary": {"collector": ["generational", "full"]}}
    files = {
        "config.yaml": yaml.dump({"experiments": {"e": experiment}}),
        "bench/ir/mine/main.ll": source,
        "bench/ir/mine/bench.yaml": f"runtime: {runtime}",
        "bench/ir/other/main.ll": source,
    }
    assert len(planned(write(project, files), programs="mine").cells) == variants


def test_a_heap_sweep_builds_once(project):
    with_experiment(project, "vary: {heap: [auto, 2, 4]}")
    assert len([job for job in jobs(project) if job.startswith("work/build/one/")]) == 1


def test_programs_of_one_name_stay_apart(project):
    write(
        project,
        {"bench/c/one/main.c": HELLO_C, "config.yaml": "experiments: {e: {corpus: [ocaml, c]}}"},
    )
    assert programs(planned(project)) == ["c-one", "one", "plain", "two"]


@pytest.mark.parametrize(
    ("file", "text", "redone"),
    [
        ("bench/ocaml/one/main.ml", HELLO_ML + "(* edited *)", {"build/one", "measure/one"}),
        ("bench/ocaml/one/bench.yaml", "flags: -unsafe", {"build/one", "measure/one"}),
        ("bench/ocaml/one/bench.yaml", "args: 5", {"measure/one"}),
        ("bench/ocaml/one/expected.txt", "bye\n", {"measure/one"}),
        ("config.yaml", CONFIG + "sampling: {rounds: 3}", {"measure/one", "measure/two"}),
        ("config.yaml", CONFIG + "sampling: {threshold: 0.1}", {"measure/one", "measure/two"}),
        ("config.yaml", CONFIG + "sampling: {higher_is_better: [score]}", set()),
    ],
)
def test_an_edit_redoes_only_what_depends_on_it(project, file, text, redone):
    before = jobs(project)
    write(project, {file: text})
    assert kinds(jobs(project) - before) == redone | {"tables", "report"}


def test_static_runs_share_the_builds_and_time_nothing(project):
    assert kinds(jobs(project, static=True) - jobs(project)) == {"tables", "report"}
    assert not [job for job in jobs(project, static=True) if job.startswith("work/measure")]


def test_the_shipped_presets():
    assert list(planned(REPOSITORY).variants) == ["coloring", "pointers", "internalize"]
    assert list(planned(REPOSITORY, experiments="peers").variants) == ["peers"]
    full = planned(REPOSITORY, preset="full")
    assert [variant.name for variant in full.variants["julia"]] == ["julia", "passlab"]
    experiments = manifest.outline(full).experiments.values()
    varied = {axis for experiment in experiments for axis in experiment["vary"]}
    assert varied == set(axes.AXES) - {"pass"}
    real = config.load(REPOSITORY, {"preset": "real"}).config.experiments.values()
    assert {experiment.corpus for experiment in real} == {("real",)}
    asked = [one.peer or min(one.vary) for one in real]
    assert asked == ["opt", "lto", "pgo", "internalize", "pointers", "ocamlopt"]


def yaml_examples(page):
    return re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("example", yaml_examples("experiments.md"))
def test_the_manuals_configs_plan(tmp_path, example):
    (tmp_path / "bench").symlink_to(REPOSITORY / "bench")
    write(tmp_path, {"config.yaml": CONFIG, "example.yaml": example, "keep.txt": "main\n"})
    assert make_plan(config.load(tmp_path, files=[tmp_path / "example.yaml"])).variants


def test_the_manuals_programs_load(tmp_path):
    own, external, _ = yaml_examples("programs.md")
    write(tmp_path, {"a/bench.yaml": own, "a/main.ml": "", "a/words.txt": "", "lib/heap.ml": ""})
    assert load_program(tmp_path / "a").workload("small").args == ("10",)
    assert load_program(write(tmp_path / "b", {"bench.yaml": external})).language == "external"


WORDS = st.sampled_from(
    [
        *config.Config.model_fields,
        *config.Experiment.model_fields,
        *axes.AXES,
        "ocaml",
        "on",
        "",
        "1",
    ]
)
VALUES = st.recursive(
    st.none() | WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=6
)


@settings(max_examples=150)
@given(
    top=st.dictionaries(WORDS, VALUES, max_size=1), own=st.dictionaries(WORDS, VALUES, max_size=2)
)
def test_any_config_is_planned_or_refused(tmp_path_factory, top, own):
    folder = write(tmp_path_factory.getbasetemp() / "any", FILES)
    document = {"experiments": {"e": {"corpus": "ocaml", **own}}, **top}
    (folder / "config.yaml").write_text(yaml.dump(document))
    with suppress(PasslabError):
        assert planned(folder).variants


def test_the_manual_lists_every_axis_as_declared():
    page = (REPOSITORY / "docs/experiments.md").read_text()
    for axis in axes.AXES.values():
        values = ", ".join(filter(None, [*axis.values, axis.other]))
        assert f"| `{axis.name}` | {values} | {axis.help} |" in page
