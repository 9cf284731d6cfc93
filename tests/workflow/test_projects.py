"""Projects from elsewhere, through a whole run: archives, profiles, environments and names."""

import hashlib
import json
import re
import shutil

import pytest

from passlab.compiler.stages import pipeline
from passlab.experiment import building, config, corpus, plan, training, workloads
from passlab.model import axes
from passlab.model.runs import RunSpec
from passlab.support import activity
from passlab.support.errors import PasslabError
from passlab.workflow.graph import of_run
from tests.compiler.stages.support import request, run
from tests.workflow.projects import HELLO_C, HELLO_ML, REPOSITORY, planned, table, write

BRANCHY = """
    #include <stdio.h>
    #include <stdlib.h>
    #include "limit.h"
    volatile int sink;
    __attribute__((noinline)) void left(void) { for (int i = 0; i < sink + LIMIT; i++) sink = 0; }
    __attribute__((noinline)) void right(void) { for (int i = 0; i < sink + LIMIT; i++) sink = 1; }
    int main(int count, char **words) {
        for (int i = 0; i < 1000; i++) words[1][0] == 'l' ? left() : right();
        puts(__FILE__);
    }"""
LONG_PIPELINE = f"function({','.join(['instcombine'] * 40)})"


def archive(folder, files):
    write(folder / "upstream/tool-1.0", files)
    packed = shutil.make_archive(folder / "tool", "gztar", folder / "upstream")
    shutil.rmtree(folder / "upstream")
    digest = hashlib.sha256((folder / "tool.tar.gz").read_bytes()).hexdigest()
    return f"archive: {{url: 'file://{packed}', sha256: {digest}}}\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("projects")
    upstream = {"src/main.c": BRANCHY, "src/demo.c": HELLO_C, "include/limit.h": "#define LIMIT 99"}
    upstream["Makefile"] = "tool:\n\tcc $(OPT) -Iinclude src/main.c -o tool\n"
    fetched = archive(folder, upstream)
    ours = f"{fetched}sources: src/*.c\nexclude: src/demo.c\nflags: -I include\nargs: left\n"
    text = f"""
        sampling: {{rounds: 1}}
        experiments:
          pgo: {{corpus: ours, vary: {{pgo: [off, on]}}}}
          named:
            corpus: ours
            programs: trained
            set: {{llvm: 22}}
            variants: {{usual: {{}}, mine: {{opt: "{LONG_PIPELINE}"}}}}
          theirs: {{corpus: theirs, programs: made, vary: {{level: [-O0, -Os]}}}}
          env: {{corpus: theirs, programs: counts, vary: {{env: [none, "B=2 A='1'"]}}}}
        """
    counts = """run: echo '{"seen":'$A$B'}' > m.json\nmetrics: m.json\nenv: {A: 5}"""
    made = "build: make OPT={level}\nrun: ./tool left\naxes: {level: [-O0, -Os]}\n"
    write(
        folder,
        {
            "config.yaml": text,
            "bench/ours/trained/bench.yaml": ours + "sizes: {train: {args: right}}",
            "bench/ours/untrained/bench.yaml": ours,
            "bench/theirs/made/bench.yaml": fetched + made,
            "bench/theirs/made/include/limit.h": "#define LIMIT 7",
            "bench/theirs/counts/bench.yaml": counts,
        },
    )
    assert cli("fetch", cwd=folder).returncode == 0
    (folder / "tool.tar.gz").unlink()
    done = cli("run", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def rows(project, name, experiment):
    return [row for row in table(project[0] / "results", name) if row["experiment"] == experiment]


def test_the_profile_is_that_of_the_size_that_the_report_names(project):
    builds = {r["program"]: r for r in rows(project, "builds", "pgo") if r["pgo"] == "on"}
    assert {name: row["trained_on"] for name, row in builds.items()} == {
        "trained": "train",
        "untrained": "default",
    }
    assert builds["trained"]["digest"] != builds["untrained"]["digest"]
    page = (project[0] / "results/report/experiments/pgo/index.html").read_text()
    assert "`train` in trained; and on the very workload that is measured" in page
    assert "which flatters it, in untrained." in project[1]
    assert "PGO on: code size" in project[1]


def test_an_archives_files_have_their_own_names(project):
    assert {row["file"] for row in rows(project, "functions", "pgo")} == {"src/main.c"}
    program = corpus.load_program(project[0] / "bench/ours/trained")
    built = pipeline.build(program.request(axes.resolve()))
    assert run(built.executable, "left").stdout == "src/main.c\n"


def test_a_named_variant_is_shown_by_its_name(project):
    assert "mine against usual: " in project[1]
    assert "instcombine" not in project[1]


def test_a_program_built_elsewhere_has_sizes(project):
    first, second = (int(row["text_bytes"]) for row in rows(project, "builds", "theirs"))
    assert first != second
    sizes = [
        int(r["code_bytes"])
        for r in rows(project, "functions", "theirs")
        if r["function"] == "left"
    ]
    assert sizes[0] > sizes[1] > 0
    page = project[0] / "results/report/experiments/theirs/programs/made/index.html"
    assert "Functions whose size changed most" in page.read_text()


def test_the_environment_reaches_a_run(project):
    seen = {row["variant"]: float(row["seen"]) for row in rows(project, "samples", "env")}
    assert seen == {"env=none": 5, "control": 5, "env=A=1 B=2": 12}


@pytest.mark.parametrize("lto", ["full", "none"])
def test_what_ran_in_training_is_hot_and_the_rest_is_cold(tmp_path, lto):
    write(tmp_path, {"a.c": BRANCHY, "limit.h": "#define LIMIT 99"})
    asked = request([tmp_path / "a.c"], {"pgo": "on", "lto": lto})
    for hot, cold in (("left", "right"), ("right", "left")):
        built = pipeline.build(training.trained(asked, RunSpec("a", args=(hot,)), {}))
        if lto == "full":
            heads = built.ir["optimise"].read_text().split("; Function Attrs: ")[1:]
            assert [cold] == [
                n
                for n in (hot, cold)
                for h in heads
                if h[:4] == "cold" and f"@{n}(" in h.split("\n")[1]
            ]
        else:
            assert f".text.unlikely.{cold}" in (built.linkable / "link.json").read_text()
            assert f".text.unlikely.{hot}" not in (built.linkable / "link.json").read_text()
        assert b"__llvm_prf" not in built.executable.read_bytes()


@pytest.mark.parametrize(
    ("body", "settings", "words"),
    [
        ("return 3;", [], "training run exited with status 3"),
        ("void _exit(int); _exit(0);", [], "wrote no profile"),
        ("", ["--set", "llvm=15"], "needs clang's profile library"),
    ],
)
def test_a_training_that_fails_says_why(tmp_path, cli, body, settings, words):
    write(tmp_path, {"a.c": f"int main(void) {{ {body} }}"})
    done = cli("build", "a.c", "-o", "a", "--set", "pgo=on", *settings, cwd=tmp_path)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("bench", "words"),
    [
        ("run: ./solvr", "`run` starts with ./solvr, which `build` did not make"),
        ("run: ls\nexecutable: solvr", "solvr, is not there after the build"),
        ("run: ls\nexecutable: a.c", "a.c, is not an ELF file"),
    ],
)
def test_an_executable_that_was_not_made_fails_the_build(tmp_path, bench, words):
    write(tmp_path / "p", {"a.c": HELLO_C, "bench.yaml": f"build: cc a.c -o solver\n{bench}"})
    recipe = plan.reference_recipe(corpus.load_program(tmp_path / "p"))
    assert words in building.build(recipe, tmp_path / "out").failure.cause


@pytest.mark.parametrize("setting", ["coloring=off", "env=A=1", "opt=-Os"])
def test_a_build_refuses_a_setting_that_would_change_nothing(tmp_path, cli, setting):
    done = cli("build", "a.c", "-o", "a", "--set", setting, cwd=write(tmp_path, {"a.c": HELLO_C}))
    assert (done.returncode, setting.partition("=")[0] in done.stderr) == (2, True)


def test_each_environment_has_its_own_reference_run_and_samples(tmp_path, cli):
    source = """#include <stdio.h>
        #include <stdlib.h>
        int main(void) {
            puts(getenv("A"));
            fprintf(fopen("m", "w"), "{\\"a\\": %s}", getenv("A"));
        }"""
    write(tmp_path, {"bench/c/p/a.c": source, "bench/c/p/bench.yaml": "metrics: m"})
    for value in (2, 3):
        both = {
            name: {"corpus": "c", "set": {"env": f"A={n}"}} for name, n in (("x", 1), ("y", value))
        }
        write(tmp_path, {"config.yaml": json.dumps({"experiments": both})})
        done = cli("run", "--rounds", "1", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        seen = {
            row["experiment"]: float(row["a"]) for row in table(tmp_path / "results", "samples")
        }
        assert seen == {"x": 1, "y": value}


def test_the_peer_gets_each_environment_and_flag(tmp_path):
    experiment = "{corpus: ml, peer: ocamlopt, set: {flags: -unsafe}, vary: {env: [A=1, A=2]}}"
    files = {"config.yaml": f"experiments: {{one: {experiment}}}", "bench/ml/p/a.ml": HELLO_ML}
    made = planned(write(tmp_path, files))
    assert [(cell.variant, cell.subject.environment["A"]) for cell in made.cells] == [
        *(("ocamlopt", "1"), ("ocamlopt,env=A=2", "2")),
        *(("env=A=1", "1"), ("env=A=2", "2")),
    ]
    assert [recipe.flags for recipe in made.recipes.values()] == [("-unsafe",)] * 2


@pytest.mark.parametrize(
    ("experiment", "words"),
    [
        ("corpus: c\n    vary: {coloring: [on, off]}", "4: `coloring` reaches none .* GC dialect"),
        ("corpus: ml\n    set: {LTO: none}", "4: `lto` reaches none"),
        ("corpus: own\n    variants: {a: {}, b: {opt: O3}}", "4: `opt` .* passlab builds none"),
        ("peer: julia\n    vary: {opt: [O2, O3]}", "2: `opt` reaches none"),
        ("corpus: c\n    vary: {lto: [full, none], internalize: [main-only]}", "2: `internalize`"),
        ("corpus: c\n    vary: {env: [A]}", "4: 'A' is not a value of env"),
    ],
)
def test_an_axis_that_could_change_nothing_is_refused(tmp_path, cli, experiment, words):
    files = {
        "bench/c/p/a.c": HELLO_C,
        "bench/ml/p/a.ml": HELLO_ML,
        "bench/own/p/bench.yaml": "run: ls",
    }
    write(tmp_path, files | {"config.yaml": f"experiments:\n  one:\n    {experiment}\n"})
    with pytest.raises(PasslabError, match=f"config.yaml:{words}"):
        of_run(config.load(tmp_path))


def test_only_the_chosen_programs_archive_is_fetched(tmp_path):
    gone = f"archive: {{url: gone.tar, sha256: {'0' * 64}}}"
    files = {"bench/c/near/a.c": HELLO_C, "bench/c/far/bench.yaml": f"tags: [far]\n{gone}"}
    write(tmp_path, files | {"config.yaml": "experiments: {one: {corpus: c}}"})
    assert [cell.program for cell in planned(tmp_path, programs="near").cells] == ["near"]
    with pytest.raises(PasslabError, match=r"far/bench.yaml:2: .*gone.tar"):
        planned(tmp_path)


def test_a_long_build_shows_its_stage_and_gets_the_spare_cores(tmp_path, cli):
    slow = f"echo $PASSLAB_JOBS > jobs; sleep {activity.QUIET_S * 1.3}; cat"
    text = f"""
        passes: {{slow: {{command: [sh, -c, '{slow}']}}}}
        experiments: {{one: {{corpus: c, set: {{pass: slow}}}}}}"""
    files = {"bench/c/p/a.c": HELLO_C, "bench/c/p/b.c": "int b;", "bench/c/p/c.c": "int c;"}
    done = cli(
        "run", "--static", "--", "--cores", "2", cwd=write(tmp_path, files | {"config.yaml": text})
    )
    assert re.search(r"  build p \(pass=slow\), after \d+ s: pass\n", done.stderr), done.stderr
    assert (tmp_path / "jobs").read_text() == "2\n"


def test_a_program_of_the_real_corpus_gives_clangs_output_as_one_module_and_trained():
    program = corpus.load_program(REPOSITORY / "bench/real/cmark")
    spec = workloads.run_spec(program, "small")
    trained = training.trained(program.request(axes.resolve({"pgo": "on"})), spec, {})
    assert (
        run(pipeline.build(trained).executable, *spec.args).stdout
        == spec.expected_output.read_text()
    )
