"""The front end for C and C++: clang makes a module of each file, which is cached by itself."""

from collections.abc import Sequence
from pathlib import Path

from passlab.compiler.cc import traced
from passlab.compiler.facts import Facts
from passlab.compiler.frontends.c import clang
from passlab.compiler.frontends.protocol import Translation, module_of
from passlab.compiler.llvm.backend import select
from passlab.compiler.llvm.tools import Task
from passlab.model.request import BuildRequest
from passlab.support import activity


def translate(request: BuildRequest, sources: Sequence[Path]) -> list[Translation]:
    tool = clang.identity(select(request.settings))

    def one(unit: clang.Unit) -> Translation:
        # IR that is fit to be optimised, but is not yet: the `opt` axis decides that.
        command = [*unit.command, "-S", "-emit-llvm", *clang.NO_PASSES]
        name = request.relative(unit.source)

        def write(source: Path, output: Path, task: Task) -> Facts:
            trace = traced.compile(command, name, output, task, request.home)
            return Facts(pic=unit.pic, linking=unit.linking, reads=trace.reads())

        key = [command, str(request.home), tool, unit.pic, unit.linking, name]
        return module_of(request, unit.source, write, key)

    return activity.each("frontend", one, clang.units(request, sources), lambda unit: unit.cost)


def toolchains(request: BuildRequest) -> list[str]:
    compiler = select(request.settings).clang()
    return [compiler] if isinstance(compiler, str) else []
