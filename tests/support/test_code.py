"""A stage's key covers the code that it runs, and not that of the other stages."""

import graphlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

import passlab
from passlab.compiler.stages import pipeline
from passlab.experiment.corpus import load_program
from passlab.model import axes
from passlab.support import cache
from passlab.support.cache import code

PACKAGE = Path(passlab.__file__).parent
BENCH = Path(__file__).parents[2] / "bench"


def closure(module):
    return {str(Path(file).relative_to(PACKAGE)) for file in code._closure(module)[0]}


def test_every_kind_of_import_counts(tmp_path):
    files = {
        "main.py": "import a.b\ndef f():\n  try:\n    from c import d\n  finally:\n    import os\n"
        "if TYPE_CHECKING:\n  import unused\n",
        "a/__init__.py": "from . import e",
        "a/b.py": "from .. import f",
        "a/e.py": "not Python at all",
        "c/d.py": "",
        "f.py": "import main",
        "unused.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    found = code.imported_files([tmp_path / "main.py"], tmp_path)
    assert {str(path.relative_to(tmp_path)) for path in found} == files.keys() - {"unused.py"}


@pytest.mark.parametrize(
    ("module", "needs", "spares"),
    [
        ("stages.expand", "gc/dialect.py", "gc/placement/"),
        ("stages.optimise", "llvm/scripts/llvmlite_tool.py", "runtime/"),
        ("stages.optimise", "target/__init__.py", "target/runtime/"),
        ("stages.optimise", "frontends/protocol.py", "gc/"),
        ("stages.link", "llvm/joining.py", "frontends/ocaml/"),
        ("stages.roots", "gc/placement/coloring.py", "frontends/ocaml/"),
        ("stages.check", "gc/checker/walk.py", "gc/placement/"),
        ("stages.pipeline", "target/runtime/marking/slow_paths.S", "../report/"),
        ("stages.pipeline", "frontends/ocaml/inlining.py", "../results/"),
        ("frontends.ocaml.program", "frontends/ocaml/export.ml", "gc/"),
        ("frontends.ocaml.program", "ir/graphs.py", "llvm/"),
        ("frontends.c.frontend", "cc/flags.py", "frontends/ocaml/"),
    ],
)
def test_a_step_depends_on_what_it_imports(module, needs, spares):
    files = {os.path.relpath(file, "compiler") for file in closure(f"passlab.compiler.{module}")}
    assert needs in files
    assert (PACKAGE / "compiler" / spares).is_dir()
    assert not [file for file in files if file.startswith(spares)]


def test_no_module_of_the_compiler_imports_itself_through_others():
    graph = grimp.build_graph("passlab", cache_dir=None)
    ours = graph.find_descendants("passlab.compiler")
    imports = {module: graph.find_modules_directly_imported_by(module) for module in ours}
    assert "passlab" not in set().union(*imports.values())
    graphlib.TopologicalSorter(imports).prepare()  # raises CycleError


@pytest.mark.parametrize("rooting", ["late", "statepoint"])
def test_no_stage_runs_code_outside_its_key(tmp_path, monkeypatch, rooting):
    (tmp_path / "toolchains").symlink_to(cache.root() / "toolchains")
    monkeypatch.setenv("PASSLAB_CACHE", str(tmp_path))
    ran = {}

    def traced(step):
        def run(compilation, out, real=step.run):
            files = ran.setdefault(step.__name__, set())
            sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
            try:
                return real(compilation, out)
            finally:
                sys.setprofile(None)

        return run

    for step in {stage.step for stage in pipeline.STAGES if stage.step}:
        monkeypatch.setattr(step, "run", traced(step))
    sources = load_program(BENCH / "ir/leftist").sources
    pipeline.build(
        pipeline.BuildRequest(sources=sources, settings=axes.resolve({"rooting": rooting}))
    )
    assert len(ran) >= 8
    for module, files in ran.items():
        ours = {str(Path(f).relative_to(PACKAGE)) for f in files if f.startswith(str(PACKAGE))}
        assert ours <= closure(module), module


def test_code_edited_under_a_running_build_is_not_stored(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "passlab", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "a.ll").write_text("define i32 @main() {\n  ret i32 0\n}\n")
    script = """
import time
from passlab.compiler.stages import pipeline
from passlab.model import axes
time.sleep(0.02)
open("passlab/compiler/stages/optimise.py", "a").write("# edited")
pipeline.build(pipeline.BuildRequest(sources=["a.ll"], settings=axes.resolve()))
"""
    env = os.environ | {"PYTHONPATH": str(tmp_path), "PASSLAB_CACHE": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True
    )
    assert b"optimise.py changed while it was in use" in done.stderr
    assert not list(tmp_path.glob("cache/stages/optimise/*/[!.]*"))
