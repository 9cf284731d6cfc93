"""The work of the last stages: code generation, and linking the executable."""

import shutil
from pathlib import Path

from passlab import cache
from passlab.build import linkable, native, objects
from passlab.build.job import Facts, Job
from passlab.ir.heads import add_clause
from passlab.llvm import inputs

CODE = ("build/machine_steps.py", "build/linkable.py", "build/native.py", "build/objects.py")
OBJECT = "program.o"
EXECUTABLE = "program"
LINKABLE = "linkable"

_TABLES_NOT_DATA = (".eh_frame", ".interp", ".got")


def codegen(job: Job, out: Path) -> Facts:
    task = job.task("codegen")
    module = inputs.parse(job.text(), task)
    functions = [f for f in module.definitions if f.linkage != "available_externally"]
    sections = []  # one for each function, so that the linker can put them in any order
    for number, function in enumerate(functions):
        if function.section is None:
            sections.append(f".text.{number}")
            add_clause(function, "section", sections[-1])
    source = inputs.stash(str(module), "module.ll")
    usage, frames = job.backend.codegen(source, out / OBJECT, task)
    return {
        "sections": sections,
        "stack_bytes": {function.name: frames.get(function.name) for function in functions},
        "metrics": {"codegen_s": usage.cpu_s, "codegen_rss_bytes": usage.rss_bytes},
    }


def natives(job: Job) -> native.Natives:
    """The libraries, with passlab's runtime if the program does not bring all it needs of one."""
    own, program = job.libraries, job.folders["codegen"] / OBJECT
    missing = own.undefined().union(objects.undefined(program))
    missing -= own.defined().union(objects.defined(program))
    wanted = job.request.runtime == "passlab" and not missing.isdisjoint(job.runtime.defined())
    return own + job.runtime if wanted else own


def executable_key(job: Job) -> object:
    return [cache.file_digest(job.folders["codegen"] / OBJECT), natives(job).identity]


def executable(job: Job, out: Path) -> Facts:
    program, others = job.folders["codegen"] / OBJECT, natives(job)
    sections, exported = job.facts["codegen"]["sections"], objects.defined(program)

    def gather(folder: Path) -> None:
        linkable.assemble(folder, program, sections, exported, others.files, others.flags)

    # An entry of its own, so that it is still there for the command of a link that fails.
    key = [executable_key(job), cache.code_digest(*CODE)]
    folder = cache.cached("linkable", key, gather)
    linkable.link(folder, out / EXECUTABLE, job.task("executable"))
    shutil.copytree(folder, out / LINKABLE)
    return {"metrics": sizes(out / EXECUTABLE)}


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
