"""The front end for OCaml. Planning imports it, so it loads the compiler only to translate."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from passlab.compiler.cc import flags as cc_flags
from passlab.compiler.cc.flags import Flags
from passlab.compiler.facts import Facts
from passlab.compiler.frontends.ocaml import dune, install, needs
from passlab.compiler.frontends.protocol import Translation
from passlab.compiler.linker import libraries
from passlab.compiler.llvm.tools import Task, shown
from passlab.model.request import BuildRequest
from passlab.support.cycles import no_cycle_collection


def toolchains(request: BuildRequest) -> list[str]:
    return [install.OURS, *(["dune"] if dune.project_of(request.sources) else [])]


def for_stubs(given: Flags) -> Flags:
    """The flags of the C files among a program's libraries, which include OCaml's headers."""
    return Flags((*given.compiling, (f"-I{install.library()}",)), given.linking)


def translate(request: BuildRequest, sources: Sequence[Path]) -> Iterator[Translation]:
    from passlab.compiler.frontends.ocaml import exporter, program, support, typed_trees
    from passlab.compiler.frontends.ocaml import sources as files

    flags, settings = files.checked_flags(request.all_flags), request.settings
    if project := dune.project_of(sources):
        exported = typed_trees.export(project, request.executable, flags)
    else:
        exported = exporter.export_program(sources, flags)
    with no_cycle_collection():
        made = program.translate(exported, settings, sources[0])

    needed, stubs = made.needed, made.externals - support.primitives()
    absent, task = stubs | set(made.absent_units), Task("frontend", shown(*sources))
    if has_stubs := not all(map(needs.is_never_supported, stubs)):
        given = for_stubs(cc_flags.of(request, lambda _: False, has_c=False, are_own=True))
        line = libraries.of_program(request, given, made.linking, task)
        needed = needs.of_stubs(needed, line, task) | needed
        absent = (absent | needed.keys()) - needs.available(line, task)
    needs.check(needed, absent, request.stage_settings)

    main = program.main(made, settings, sorted(absent & stubs), has_stubs=has_stubs)
    facts = Facts(made.metrics, linking=made.linking)
    for symbol, at in made.origins.items():
        facts.functions[symbol] = {"source_name": at.name, "file": str(at.file), "line": at.line}
    yield Translation([main, *made.modules], facts)
