"""Our joining of units against LLVM's linker, on all that they define, live or not."""

import pytest

from passlab.compiler import ir
from passlab.compiler.frontends.ocaml import program
from passlab.compiler.frontends.ocaml.emit.linking import link
from passlab.compiler.llvm.backend import select
from passlab.compiler.llvm.internalize import remove_dead
from passlab.compiler.llvm.tools import Task
from passlab.model import axes
from tests.compiler.frontends.ocaml.support import translate, write


def definitions(file):
    module = ir.parse(file.read_text())
    remove_dead(module)  # as LLVM's linker does with unused local symbols
    return {
        name: (symbol.linkage, sorted(symbol.references), symbol.text.count("\n"))
        for name, symbol in module.symbols.items()
    }


@pytest.mark.parametrize("settings", [{}, {"llvm": "15", "pointers": "typed"}], ids=str)
def test_it_gives_what_llvms_linker_does(tmp_path, settings):
    files = write(
        tmp_path,
        first='let names = ["@main"; "b"]',
        second="let () = exit (List.length First.names)",
    )
    made, settings, task = (
        translate(files, **settings),
        axes.resolve(settings),
        Task("link", "test"),
    )
    modules = [program.main(made, settings, [], has_stubs=False), *made.modules]
    ours, reprinted, theirs = (tmp_path / f"{name}.ll" for name in ("ours", "reprinted", "theirs"))
    ours.write_text(link([module.read_text() for module in modules]))
    select(settings).reprint(ours, reprinted, task)
    select(settings).link(modules, theirs, task)
    assert "camlStdlib__List.length" in definitions(theirs)
    assert definitions(reprinted) == definitions(theirs)
