"""The front end for OCaml. Planning imports it, so it loads the compiler only to translate."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from passlab.compiler.facts import Facts
from passlab.compiler.frontends.protocol import Translation
from passlab.model.request import BuildRequest
from passlab.support.cycles import no_cycle_collection


def translate(request: BuildRequest, sources: Sequence[Path]) -> Iterator[Translation]:
    from passlab.compiler.frontends.ocaml import program

    with no_cycle_collection():
        made = program.translate(sources, request.all_flags, request.settings)
    facts = Facts(made.metrics)
    for symbol, at in made.origins.items():
        facts.functions[symbol] = {"source_name": at.name, "file": str(at.file), "line": at.line}
    yield Translation(made.modules, facts)
