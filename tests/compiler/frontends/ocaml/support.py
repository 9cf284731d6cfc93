"""Building and running small OCaml programs, with us and with ocamlopt."""

import json
import os
import re
import subprocess

from passlab.compiler.frontends import languages
from passlab.compiler.frontends.ocaml import exporter, frontend, program
from passlab.compiler.stages import pipeline
from passlab.experiment.peers import ocamlopt
from passlab.model import axes


def write(folder, **units):
    """Each keyword is a file: `a` is a.ml and `a_mli` is a.mli."""
    paths = []
    for name, text in units.items():
        path = folder / (f"{name[:-4]}.mli" if name.endswith("_mli") else f"{name}.ml")
        path.write_text(text)
        paths.append(path)
    return paths


def translate(files, **settings):
    return program.translate(exporter.export_program(files, []), axes.resolve(settings), files[0])


def unit_ir(files, **settings):
    """The IR of each of the program's own units, by file stem."""
    modules = translate(files, **settings).modules
    stems = {file.stem for file in files}
    return {module.stem: module.read_text() for module in modules if module.stem in stems}


def function_ir(text, symbol):
    return re.search(rf"^define [^\n]*@{re.escape(symbol)}\(.*?^}}", text, re.M | re.S)[0]


def request(files, flags=(), **settings):
    sources, stubs = languages.apart_from_stubs(files)
    chosen = axes.resolve(settings)
    return pipeline.BuildRequest(sources=sources, libraries=stubs, flags=flags, settings=chosen)


def front_end(files, flags=(), **settings):
    """All that happens before the slow stages."""
    asked = request(files, flags, **settings)
    return next(frontend.translate(asked, asked.sources))


def build(files, flags=(), **settings):
    return pipeline.build(request(files, flags, **settings)).executable


def run(executable, *arguments, gc=""):
    argv = [executable, *map(str, arguments)]
    done = subprocess.run(
        argv, capture_output=True, env={**os.environ, "PASSLAB_GC": gc}, timeout=300
    )
    return done.returncode, done.stdout, done.stderr


def allocated_words(executable, folder, *arguments):
    assert run(executable, *arguments, gc=f"stats={folder / 'stats.json'}")[0] == 0
    return json.loads((folder / "stats.json").read_text())["allocated_words"]


def assert_as_ocamlopt(files, flags=(), **settings):
    sources, stubs = languages.apart_from_stubs(files)
    expected = run(ocamlopt.build_with_ocamlopt(sources, flags, stubs).executable)
    assert expected[1], "the program must print something"
    executable = build(files, flags, **settings)
    assert run(executable) == expected
    assert run(executable, gc="stress=1") == expected
