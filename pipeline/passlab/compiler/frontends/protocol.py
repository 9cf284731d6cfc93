"""What a front end is, and the part that those which make a module of each file share.

It imports none of them, so a stage can use a language without being keyed by its code.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from passlab.compiler.cc.flags import Flags
from passlab.compiler.facts import Facts, entry
from passlab.compiler.llvm import inputs
from passlab.compiler.llvm.assembly import assembly_in
from passlab.compiler.llvm.tools import Task, shown
from passlab.model.request import BuildRequest
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.errors import PasslabError

_READS_A_FILE = re.compile(r"(?<![\w.])\.inc(?:bin|lude)\b", re.IGNORECASE)


class Translation(NamedTuple):
    modules: list[Path]
    facts: Facts


@dataclass(frozen=True)
class Language:
    """A row of the table in `languages`. Its functions are given only its own sources.

    translate    makes IR modules, and caches them by all that it reads
    interfaces   those of the suffixes whose files hold no code
    mixes_with   the languages whose files may be among a program's in this one
    features     those of `axes` that its programs may have
    lacks        those of them that these sources do not have
    check        refuses sources that the settings cannot build
    toolchains   the names of those that `translate` fetches
    join         makes one module of its modules' texts, in place of LLVM's linker
    loose_calls  whether a call may disagree with a callee in another file, and still work
    for_stubs    if C files beside its sources are libraries, adds to their flags
    runtime      its own files in runtime/
    flags        whether a program's `flags` are its own, a C compiler's, or only for the link
    reference    the build, by another compiler, whose output is taken to be right
    """

    name: str
    title: str
    suffixes: tuple[str, ...] = ()
    translate: Callable[[BuildRequest, Sequence[Path]], Iterable[Translation]] = lambda *_: ()
    interfaces: tuple[str, ...] = ()
    mixes_with: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    lacks: Callable[[Sequence[Path]], Iterable[str]] = lambda _: ()
    check: Callable[[BuildRequest, Sequence[Path]], None] = lambda *_: None
    toolchains: Callable[[BuildRequest], list[str]] = lambda _: []
    join: Callable[[Sequence[str]], str] | None = None
    loose_calls: bool = False
    for_stubs: Callable[[Flags], Flags] | None = None
    runtime: tuple[str, ...] = ()
    flags: Literal["own", "c", "link"] = "link"
    reference: Literal["ocamlopt", "ordinary"] | None = None


def check_assembly(text: str, task: Task) -> None:
    if directive := _READS_A_FILE.search(assembly_in(text)):
        raise PasslabError(
            f"{task}: its assembly has {directive[0]}, and LLVM does not say which files that "
            "reads. Move it to a .S or .c file under `libraries`"
        )


def module_of(
    request: BuildRequest, source: Path, write: Callable[[Path, Path, Task], Facts], key: object
) -> Translation:
    """The module that `write(source, output, task)` makes, for our target. It is cached by the
    source, the front end's axes, the code of `write`, and `key`."""
    task = Task("frontend", shown(source))
    name = source.name if source.suffix == ".ll" else f"{source.name}.ll"

    def work(out: Path) -> Facts:
        facts = write(source, out / name, task)
        text = (out / name).read_text(encoding="utf-8", errors="replace")
        check_assembly(text, task)
        text = inputs.with_our_target(text)
        (out / name).write_text(text, encoding="utf-8")
        facts.functions = facts.functions or {
            function.name: {"line": None} for function in inputs.parse(text, task).definitions
        }
        return facts

    key = [key, source.name, reads.content(source), cache.code_digest(write.__module__)]
    folder, facts = entry(task, request.settings, key, work)
    file = request.name_of(source)
    for function, row in facts.functions.items():
        row.update(source_name=function, file=file)
    return Translation([folder / name], facts)
