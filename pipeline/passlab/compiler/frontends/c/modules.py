"""From C and IR sources to modules that the chosen LLVM can link, each cached by itself."""

import re
from pathlib import Path

from passlab.compiler.frontends.c import clang
from passlab.compiler.frontends.languages import glances, is_c
from passlab.compiler.linker import flags, traces
from passlab.compiler.llvm import inputs, pointers
from passlab.compiler.llvm.assembly import assembly_in
from passlab.compiler.llvm.backend import TYPED_POINTERS
from passlab.compiler.llvm.tools import Task
from passlab.compiler.stages.compilation import Facts, Job, shown, timed_entry
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.errors import PasslabError

_READS_A_FILE = re.compile(r"(?<![\w.])\.inc(?:bin|lude)\b", re.IGNORECASE)


def run(job: Job) -> Facts:
    """Set `job.modules`. The facts are the metrics, the functions' places in the sources, and
    whether the flags ask for position-independent code."""
    sources = job.request.sources
    modes = {shown(source): seen.mode for source, seen in glances(sources).items()}
    pointers.check_modes(modes, typed=job.backend.typed)
    pic = clang.effects(job.request).pic
    seconds = 0.0
    origins: dict[str, tuple[str, str | None, int | None]] = {}
    for source in sources:
        name = clang.relative_name(source, job.request.home)
        folder, facts = (_compile if is_c(source) else _take_in)(job, source)
        job.modules.append(folder / _module_name(source))
        seconds += facts["metrics"]["frontend_s"]
        for function, line in facts["lines"].items():
            # Linking renames one of two local functions with one name, and does not say which.
            origins[function] = (
                (function, None, None) if function in origins else (function, name, line)
            )
    return {"metrics": {"frontend_s": round(seconds, 6)}, "origins": origins, "pic": pic}


def _module_name(source: Path) -> str:
    return source.name if source.suffix == ".ll" else f"{source.name}.ll"


def _take_in(job: Job, source: Path) -> tuple[Path, Facts]:
    task = Task("frontend", shown(source))

    def work(out: Path) -> Facts:
        module = out / _module_name(source)
        functions = _write(inputs.reprinted(source, module, job.backend, task), module, task)
        if written := inputs.text_of(source, task):
            return {"lines": {f.name: f.line for f in inputs.parse(written, task).definitions}}
        return {"lines": dict.fromkeys(functions)}

    key = [source.name, reads.content(source), job.backend.identity, cache.code_digest(__name__)]
    return timed_entry(task, key, work)


def _compile(job: Job, source: Path) -> tuple[Path, Facts]:
    task, home = Task("frontend", shown(source)), job.request.home
    name, command = clang.relative_name(source, home), _command(job)

    def work(out: Path) -> Facts:
        module = out / _module_name(source)
        trace = traces.compile(command, name, module, task, home)
        functions = _write(module.read_text(encoding="utf-8", errors="replace"), module, task)
        return {"lines": dict.fromkeys(functions), "reads": trace.reads()}

    tool = [clang.identity(job.backend), cache.code_digest(__name__)]
    key = [command, name, source.name, str(home), reads.content(source), tool]
    return timed_entry(task, key, work)


def _command(job: Job) -> list[str]:
    words = [
        *clang.command(job.backend),
        *flags.words(flags.of(job.request).compiling),
        f"-I{clang.RUNTIME_HEADERS}",
        # IR that is fit to be optimised, but is not yet: the `opt` axis decides that.
        *("-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"),
    ]
    if job.backend.major == TYPED_POINTERS:
        words += ["-Xclang", "-no-opaque-pointers" if job.backend.typed else "-opaque-pointers"]
    return words


def _write(text: str, module: Path, task: Task) -> list[str]:
    if directive := _READS_A_FILE.search(assembly_in(text)):
        raise PasslabError(
            f"{task}: its assembly has {directive[0]}, and LLVM does not say which files that "
            "reads. Move it to a .S or .c file under `libraries`"
        )
    text = inputs.with_our_target(text)
    module.write_text(text, encoding="utf-8")
    return [function.name for function in inputs.parse(text, task).definitions]
