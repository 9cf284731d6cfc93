"""From C and IR sources to modules that the chosen LLVM can link, each cached by itself."""

from pathlib import Path

from passlab import cache, target, toolchains
from passlab.build import native
from passlab.build.job import Facts, Job, shown, timed_entry
from passlab.build.language import glances, is_c
from passlab.cache import reads
from passlab.llvm import inputs, pointers
from passlab.llvm.backend import TYPED_POINTERS, Backend
from passlab.llvm.tools import Task
from passlab.process import run_tool


def run(job: Job) -> Facts:
    """Set `job.modules`. The facts are the metrics and the functions' places in the sources."""
    sources = job.request.sources
    modes = {shown(source): seen.mode for source, seen in glances(sources).items()}
    pointers.check_modes(modes, typed=job.backend.typed)
    seconds = 0.0
    origins: dict[str, tuple[str, str | None, int | None]] = {}
    for source in sources:
        name = native.relative_name(source, job.request.home)
        folder, facts = (_compile if is_c(source) else _take_in)(job, source)
        job.modules.append(folder / _module_name(source))
        seconds += facts["metrics"]["frontend_s"]
        for function, line in facts["lines"].items():
            # Linking renames one of two local functions with one name, and does not say which.
            origins[function] = (
                (function, None, None) if function in origins else (function, name, line)
            )
    return {"metrics": {"frontend_s": round(seconds, 6)}, "origins": origins}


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
    name = native.relative_name(source, home)
    command = [*_clang(job.backend, job.request.flags), f"./{name}" if name[0] == "-" else name]

    def clang(*words: str) -> str:
        return run_tool([*command, *words], stage=task.stage, subject=task.subject, cwd=home).stdout

    def work(out: Path) -> Facts:
        text = clang("-S", "-emit-llvm", "-o", "-")
        return {"lines": dict.fromkeys(_write(text, out / _module_name(source), task))}

    compiler = job.backend.clang()
    tool = toolchains.identity(compiler) if isinstance(compiler, str) else job.backend.identity
    preprocessed = native.portable(clang("-E"))
    key = [preprocessed, job.request.flags, tool, job.backend.typed, cache.code_digest(__name__)]
    return timed_entry(task, key, work)


def _clang(backend: Backend, flags: tuple[str, ...]) -> list[str]:
    compiler = backend.clang()
    if isinstance(compiler, str):
        compiler = toolchains.prefix(compiler) / "bin" / "clang"
    words = [
        str(compiler),
        f"--target={target.TRIPLE}",
        "--sysroot=/",  # the headers of the C library that the program will be linked with
        "-fno-pic",
        *flags,
        "-xc",
        f"-I{native.RUNTIME_HEADERS}",
        # IR that is fit to be optimised, but is not yet: the `opt` axis decides that.
        *("-O2", "-Xclang", "-disable-llvm-passes"),
    ]
    if backend.major == TYPED_POINTERS:
        words += ["-Xclang", "-no-opaque-pointers" if backend.typed else "-opaque-pointers"]
    return words


def _write(text: str, module: Path, task: Task) -> list[str]:
    text = inputs.with_our_target(text)
    module.write_text(text, encoding="utf-8")
    return [function.name for function in inputs.parse(text, task).definitions]
