"""Gives each run of sources to its language's front end, which caches its work file by file."""

import itertools
import re

from passlab.compiler.facts import Facts
from passlab.compiler.frontends import languages
from passlab.compiler.stages import mains
from passlab.compiler.stages.compilation import Compilation
from passlab.model import axes

OWN_ENTRIES = ("frontend", "ocaml-lambda", "ocaml-unit", "ocaml-main")
"""The cache's names for the work on a program's own sources, as opposed to a shared library's."""
_MAIN = re.compile(rb"^define (?!weak|linkonce|internal|private)[^@\n]*@main\(", re.MULTILINE)


def translate(build: Compilation) -> None:
    request, total = build.request, Facts()
    # Another language's axis must not cost this one its cached work.
    applicable = languages.applicable_axes(request.sources)
    settings = axes.resolve() | {name: request.settings[name] for name in applicable}
    request = request.model_copy(update={"settings": settings})
    for language, sources in itertools.groupby(request.sources, languages.of_file):
        for modules, facts in language.translate(request, list(sources)):
            build.modules += modules
            build.written_in += [language] * len(modules)
            _add(total, facts)
    build.facts["frontend"] = total
    if build.language.flags == "c":
        pairs = zip(request.sources, build.modules, strict=True)
        mains.check(request, [source for source, made in pairs if _MAIN.search(made.read_bytes())])


def _add(total: Facts, part: Facts) -> None:
    for name, value in part.metrics.items():
        total.metrics[name] = round(total.metrics.get(name, 0) + value, 6)
    for name, row in part.functions.items():
        # Linking renames one of two local functions with one name, and does not say which.
        unknown = {"file": None, "line": None} if name in total.functions else {}
        total.functions[name] = row | unknown
    total.pic, total.linking = total.pic or part.pic, [*dict.fromkeys(total.linking + part.linking)]
