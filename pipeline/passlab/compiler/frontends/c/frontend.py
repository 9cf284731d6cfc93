"""The front end for C: clang makes a module of each file, which is cached by itself."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from passlab.compiler.cc import flags, traced
from passlab.compiler.facts import Facts
from passlab.compiler.frontends.c import clang
from passlab.compiler.frontends.protocol import Translation, module_of
from passlab.compiler.llvm.backend import TYPED_POINTERS, select
from passlab.compiler.llvm.tools import Task
from passlab.model.request import BuildRequest


def translate(request: BuildRequest, sources: Sequence[Path]) -> Iterator[Translation]:
    backend, effects = select(request.settings), clang.effects(request)
    command = [
        *clang.command(backend),
        *flags.words(flags.for_compiling(request)),
        traced.INCLUDE_RUNTIME,
        # IR that is fit to be optimised, but is not yet: the `opt` axis decides that.
        *("-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"),
    ]
    if backend.major == TYPED_POINTERS:
        command += ["-Xclang", "-no-opaque-pointers" if backend.typed else "-opaque-pointers"]

    def write(source: Path, output: Path, task: Task) -> Facts:
        trace = traced.compile(command, request.relative(source), output, task, request.home)
        return Facts(pic=effects.pic, linking=effects.linking, reads=trace.reads())

    key = [command, str(request.home), clang.identity(backend), vars(effects)]
    return (module_of(request, file, write, [key, request.relative(file)]) for file in sources)


def toolchains(request: BuildRequest) -> list[str]:
    compiler = select(request.settings).clang()
    return [compiler] if isinstance(compiler, str) else []
