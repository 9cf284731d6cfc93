"""Links the executable, and measures it."""

import shutil
from pathlib import Path

from passlab.compiler.linker import linkable, objects
from passlab.compiler.linker.link_inputs import Natives
from passlab.compiler.stages.compilation import OBJECT, Facts, Job
from passlab.support import cache
from passlab.support.cache import reads

EXECUTABLE = "program"
LINKABLE = "linkable"

_TABLES_NOT_DATA = (".eh_frame", ".interp", ".got")


def _natives(job: Job) -> Natives:
    """The libraries, with passlab's runtime if the program does not bring all it needs of one."""
    if job.request.runtime == "own":
        return job.libraries
    return job.libraries.with_runtime(job.runtime, [job.folders["codegen"] / OBJECT])


def key(job: Job) -> object:
    program = reads.content(job.folders["codegen"] / OBJECT)
    return [program, _natives(job).identity, reads.state(reads.compiler("cc"))]


def run(job: Job, out: Path) -> Facts:
    program, others = job.folders["codegen"] / OBJECT, _natives(job)
    sections, exported = job.facts["codegen"]["sections"], objects.defined(program)

    def gather(folder: Path) -> None:
        linkable.assemble(folder, program, sections, exported, others)

    # An entry of its own, so that it is still there for the command of a link that fails.
    folder = cache.cached("linkable", [key(job), cache.code_digest(__name__)], gather)
    read = linkable.link(folder, out / EXECUTABLE, job.task("executable"))
    shutil.copytree(folder, out / LINKABLE)
    return {"metrics": sizes(out / EXECUTABLE), "reads": read}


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
