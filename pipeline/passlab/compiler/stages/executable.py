"""Links the executable, and measures it."""

import shutil
from pathlib import Path

from passlab.compiler.facts import Facts
from passlab.compiler.linker import linkable, objects
from passlab.compiler.linker.link_line import LinkLine
from passlab.compiler.stages.compilation import Compilation
from passlab.model import axes
from passlab.support import cache
from passlab.support.cache import reads

EXECUTABLE = "program"
LINKABLE = "linkable"
TWIN = "twin"

_TABLES_NOT_DATA = (".eh_frame", ".interp", ".got")


def _link_line(build: Compilation) -> LinkLine:
    """The libraries, with passlab's runtime if the program does not bring all it needs of one."""
    if build.request.runtime == "own":
        return build.libraries
    return build.libraries.with_runtime(build.runtime, build.code)


def _marked(build: Compilation) -> int:
    return len(build.code) * any(facts.marks for facts in build.facts.values())


def key(build: Compilation) -> object:
    program = [build.request.per_file, _marked(build), *map(reads.content, build.code)]
    return [program, _link_line(build).identity, reads.state(reads.compiler("cc"))]


def run(build: Compilation, out: Path) -> Facts:
    def gather(folder: Path) -> None:
        if build.request.per_file:
            line = LinkLine([*build.code]) + _link_line(build)
            linkable.assemble(folder, None, (), (), line, _marked(build))
        else:
            [program], sections = build.code, build.facts["codegen"].sections
            exported = objects.defined(program)
            linkable.assemble(
                folder, program, sections, exported, _link_line(build), _marked(build)
            )

    # An entry of its own, so that it is still there for the command of a link that fails.
    own = [cache.code_digest(__name__), axes.reaching("executable", build.settings)]
    folder = cache.cached("linkable", [key(build), own], gather)
    read = linkable.link(folder, out / EXECUTABLE, build.task("executable"))
    shutil.copytree(folder, out / LINKABLE)
    if _marked(build):
        linkable.link_with_marks(folder, out / TWIN)
    return Facts({**sizes(out / EXECUTABLE)}, reads=read)


def sizes(executable: Path) -> dict[str, int]:
    """The bytes of machine code, and of initialised and read-only data."""
    from elftools.elf.constants import SH_FLAGS
    from elftools.elf.elffile import ELFFile

    total = {"text_bytes": 0, "data_bytes": 0}
    with executable.open("rb") as stream:
        for section in ELFFile(stream).iter_sections("SHT_PROGBITS"):
            flags = section["sh_flags"]
            if flags & SH_FLAGS.SHF_EXECINSTR:
                total["text_bytes"] += section["sh_size"]
            elif flags & SH_FLAGS.SHF_ALLOC and not section.name.startswith(_TABLES_NOT_DATA):
                total["data_bytes"] += section["sh_size"]
    return total
