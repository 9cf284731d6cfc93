"""Library modules and language features behave as they do under ocamlopt, also under GC stress.

Each folder becomes one executable, whose first argument picks the unit to run. `bare` links as
little of the library as it can, because Printexc changes how a program ends, and `weak` is
apart because those modules change how numbers are held.
"""

import os
import subprocess
from pathlib import Path

import pytest

from passlab.compiler.frontends.languages import named
from passlab.compiler.stages import pipeline
from passlab.experiment.peers.ocamlopt import build_with_ocamlopt
from passlab.model import axes
from passlab.support import toolchains

HERE = Path(__file__).parent
FOLDERS = ("modules", "language", "weak", "bare")
INPUT = b"12\n30\nrest of the line\nno newline"
# These allocate too much, or have too deep a stack, for a collection at every allocation.
STRESS_PERIODS = {"deep_recursion": 1_000_003, "overflow": None, "overflow_with_printexc": None}


def units(folder):
    return [path.stem for path in sorted((HERE / folder).glob("*.ml")) if runnable(path)]


def runnable(path):
    return "\nlet run () =" in "\n" + path.read_text()


def dispatcher(folder):
    cases = "".join(
        f'  | "{unit}" -> {unit[0].upper()}{unit[1:]}.run ()\n' for unit in units(folder)
    )
    return f"let () =\n  match Sys.argv.(1) with\n{cases}  | _ -> exit 99\n"


@pytest.fixture(scope="module")
def executables(request, tmp_path_factory):
    folder = request.param
    main = tmp_path_factory.mktemp(folder) / "main.ml"
    main.write_text(dispatcher(folder))
    sources = [
        path for path in sorted((HERE / folder).iterdir()) if path.suffix in named("ocaml").suffixes
    ]
    sources += [main] if folder == "bare" else [HERE / "check.ml", main]
    ours = pipeline.build(pipeline.BuildRequest(sources=sources, settings=axes.resolve()))
    return ours.executable, build_with_ocamlopt(sources).executable


def behaviour(executable, unit, folder, gc_options=""):
    folder.mkdir()
    done = subprocess.run(
        [executable, unit, "two words", "é"],
        input=INPUT,
        capture_output=True,
        cwd=folder,
        env={"PATH": os.defpath, "GREETING": "hello", "TZ": "EST5EDT", "PASSLAB_GC": gc_options},
        timeout=300,
    )
    return done.stdout.decode("latin-1"), done.stderr.decode("latin-1"), done.returncode


@pytest.mark.parametrize(
    ("executables", "unit"),
    [(folder, unit) for folder in FOLDERS for unit in units(folder)],
    indirect=["executables"],
)
def test_unit_behaves_as_under_ocamlopt(executables, tmp_path, unit):
    ours, reference = executables
    expected = behaviour(reference, unit, tmp_path / "reference")
    assert expected[0] or expected[1], "the unit prints nothing"
    ends_early = unit in units("bare") or unit.endswith(("printexc", "callback"))
    assert ends_early or expected[2] == 0, "the unit stops before its end"
    assert behaviour(ours, unit, tmp_path / "plain") == expected
    if period := STRESS_PERIODS.get(unit, 1):
        assert behaviour(ours, unit, tmp_path / "stress", f"stress={period}") == expected


def test_every_module_has_a_unit():
    library = toolchains.prefix("ocaml") / "lib" / "ocaml"
    modules = {path.stem for path in library.glob("*.mli")}
    public = {name for name in modules if not name.startswith(("camlinternal", "std_exit"))}
    tested = {unit.removeprefix("test_") for unit in units("modules") + units("weak")}
    assert public <= tested
