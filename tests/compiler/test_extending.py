"""An axis, a language and a stage's figure are each added in one place, in a copy of passlab."""

import csv
import os
import shutil
from pathlib import Path

import pytest

import passlab
from passlab.compiler.stages import pipeline
from passlab.model import axes
from passlab.support import cache
from tests.compiler.stages.support import MAIN, ROOT, run, write

NUMBER_FRONT_END = """
from passlab.compiler.facts import Facts
from passlab.compiler.frontends.protocol import module_of


def translate(request, sources):
    return (module_of(request, source, _write, None) for source in sources)


def _write(source, output, task):
    calls = "  call i32 @putchar(i32 42)\\n" * int(source.read_text())
    main = f"define i32 @main() {{\\n{calls}  ret i32 0\\n}}\\n"
    output.write_text(f"declare i32 @putchar(i32)\\n{main}")
    return Facts()
"""


class Copy:
    """A project, with the package beside it."""

    def __init__(self, folder, cli):
        self.package, self.project, self.cli = folder / "passlab", folder / "project", cli
        original = Path(passlab.__file__).parent
        shutil.copytree(original, self.package, ignore=shutil.ignore_patterns("__pycache__"))
        self.project.mkdir()
        shutil.copy(ROOT / "Snakefile", self.project)
        shutil.copytree(ROOT / "profiles", self.project / "profiles")
        self.env = os.environ | {"PYTHONPATH": str(folder), "PASSLAB_CACHE": str(cache.root())}

    def edit(self, name, old, new):
        text = (self.package / name).read_text()
        assert text.count(old) == 1
        (self.package / name).write_text(text.replace(old, new))

    def passlab(self, *arguments, status=0):
        done = self.cli(*arguments, cwd=self.project, env=self.env)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def results(self, name, experiment):
        """The rows of builds.csv and the report's text, from a run whose results get this name."""
        write(self.project, {"config.yaml": f"experiments: {{one: {{corpus: own, {experiment}}}}}"})
        self.passlab("run", "--static")
        folder = shutil.copytree(self.project / "results", self.project / name)
        with (folder / "tables" / "builds.csv").open() as table:
            rows = {(row["program"], row["variant"]): row for row in csv.DictReader(table)}
        return rows, "".join(page.read_text() for page in (folder / "report").rglob("*.html"))


@pytest.fixture
def copy(tmp_path, cli):
    return Copy(tmp_path, cli)


def test_an_axis_is_a_row_and_a_line_of_a_pass(copy):
    row = 'Axis("spare_slot", ("off", "on"), "roots", "frames have one more slot", (DIALECT,)),'
    copy.edit("model/axes.py", "    for axis in (\n", f"    for axis in (\n        {row}\n")
    line = 'self.size += bool(self.size) and self.settings["spare_slot"] == "on"'
    before = "        setting = Setting(\n"
    copy.edit("compiler/gc/placement/plan.py", before, f"        {line}\n{before}")
    shutil.copytree(ROOT / "bench" / "ir" / "leftist", copy.project / "bench/own/leftist")
    for shared in (ROOT / "bench" / "ir").glob("*.ll"):
        shutil.copy(shared, copy.project / "bench/own")
    write(copy.project, {"bench/own/plain/plain.ll": MAIN, "bench/own/plain/expected.txt": ""})

    rows, report = copy.results("varied", "vary: {spare_slot: [off, on]}")
    slots = {r["spare_slot"]: int(r["root_slots"]) for (p, _), r in rows.items() if p == "leftist"}
    assert slots["on"] > slots["off"]
    assert [r["spare_slot"] for (program, _), r in rows.items() if program == "plain"] == ["off"]
    assert "spare_slot=on" in report

    copy.results("before", "variants: {only: {}}")
    copy.edit("model/axes.py", '("off", "on"), "roots"', '("on", "off"), "roots"')
    copy.results("after", "variants: {only: {}}")
    assert "root_slots" in copy.passlab("compare", "before", "after", status=1)


def test_a_language_is_a_file_and_a_row(copy):
    write(copy.package, {"compiler/frontends/number.py": NUMBER_FRONT_END})
    row = 'Language("number", "numbers", (".number",), number.translate),'
    table = f"from passlab.compiler.frontends import number\nLANGUAGES = (\n    {row}\n"
    copy.edit("compiler/frontends/languages.py", "\nLANGUAGES = (\n", f"\n{table}")
    write(copy.project, {"bench/own/stars/a.number": "3", "bench/own/stars/expected.txt": "***"})

    rows, report = copy.results("before", "vary: {opt: [O2, O0]}")
    assert [(row["language"], row["status"]) for row in rows.values()] == [("number", "ok")] * 2
    assert all(int(row["text_bytes"]) and row["frontend_s"] for row in rows.values())
    assert "stars" in report

    copy.edit(
        "compiler/frontends/number.py", "main =", 'calls += "call i32 @getpid()\\n" * 99; main ='
    )
    copy.edit("compiler/frontends/number.py", 'f"declare', 'f"declare i32 @getpid()\\ndeclare')
    copy.results("after", "vary: {opt: [O2, O0]}")
    assert "text_bytes" in copy.passlab("compare", "before", "after", status=1)


def test_a_row_puts_an_axis_in_the_key_of_any_stage(tmp_path, monkeypatch):
    (tmp_path / "toolchains").symlink_to(cache.root() / "toolchains")
    monkeypatch.setenv("PASSLAB_CACHE", str(tmp_path))
    names = {stage.name for stage in pipeline.STAGES}
    assert {axis.stage for axis in axes.AXES.values()} <= names | {"run"}
    for name in names:
        monkeypatch.setitem(axes.AXES, name + "_", axes.Axis(name + "_", ("a", "b"), name, ""))
    sources = write(tmp_path, {"a.ll": MAIN + "@root = global ptr addrspace(10) null\n"})
    in_c = write(tmp_path, {"a.c": "int main(void) { return 0; }"})

    def entries(settings):
        passes = {"cat": {"command": "cat"}}
        settings = axes.resolve({"pass": "cat", **settings})
        request = pipeline.BuildRequest(sources=sources, settings=settings, passes=passes)
        assert run(pipeline.build(request).executable).returncode == 0
        apart = axes.resolve({"lto": "none", "objects_": settings["objects_"]})
        pipeline.build(pipeline.BuildRequest(sources=in_c, settings=apart))
        return {entry for name in names for entry in (tmp_path / "stages" / name).iterdir()}

    seen = entries({})
    for name in sorted(names):
        new = entries({name + "_": "b"}) - seen
        # Lowering is the second half of what expansion begins, and shares its axes.
        assert {entry.parent.name for entry in new} == {name, *["lower"] * (name == "expand")}
        seen |= new


@pytest.mark.parametrize(
    ("table", "report"),
    [("builds", "metrics['sections'] = 7"), ("functions", "rows['main']['sections'] = 7")],
)
def test_a_stages_figure_needs_a_row_and_no_more(copy, table, report):
    write(copy.project, {"bench/own/plain/plain.ll": MAIN, "bench/own/plain/expected.txt": ""})
    copy.edit("compiler/stages/codegen.py", "    return Facts(", f"    {report}\n    return Facts(")
    refusal = copy.passlab("build", "bench/own/plain", "-o", "plain", status=2)
    assert "codegen reports sections, which has no row" in refusal
    row = f'_exact("{table}", "sections", "count", "sections", "sections of code"),'
    copy.edit("model/metrics.py", "\n_MEASURED = (\n", f"\n_MEASURED = (\n    {row}\n")
    rows, _ = copy.results("counted", "variants: {only: {}}")
    assert rows["plain", "only"]["sections"] == "7"
