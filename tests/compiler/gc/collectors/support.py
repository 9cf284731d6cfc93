"""Building and running programs against the runtime."""

import json
import os
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from passlab.compiler import ir, runtime
from passlab.compiler.frontends.ocaml import needs
from passlab.compiler.gc.lowering.final import find_frames
from passlab.compiler.llvm import backend
from passlab.compiler.llvm.tools import Task
from passlab.compiler.stages import pipeline
from passlab.model import axes

ROOT = Path(__file__).parents[4]
PROGRAMS = Path(__file__).parent / "programs"


def compile_c(source, executable, **settings):
    linked = runtime.link_arguments(axes.resolve(settings))
    flags = ["-O2", "-Wall", "-Wextra", "-Werror", "-no-pie", f"-I{runtime.FOLDER}"]
    subprocess.run(["cc", *flags, source, *linked, "-o", executable], check=True)
    return executable


def build(sources, flags=(), **settings):
    settings = axes.resolve(settings)
    return pipeline.build(pipeline.BuildRequest(sources=sources, flags=flags, settings=settings))


def build_program(program, **settings):
    return build(program.sources, program.bench.flags, **settings)


def without(text, what):
    """IR with a planted fault: no "root stores", or no calls of the function `what`."""
    module = ir.parse(text)
    for function in module.definitions:
        slots = find_frames(function)[1] if what == "root stores" else {}
        for block in function.blocks:
            block.instructions = [
                i
                for i in block.instructions
                if i.callee != what and not (i.opcode == "store" and i.operands[1].value in slots)
            ]
    assert str(module).count("\n") < text.count("\n")
    return str(module)


def finish(text, folder, *, ocaml=False):
    """Compile and link final IR, with none of a build's checks."""
    settings = axes.resolve()
    source, code, executable = (folder / name for name in ("final.ll", "final.o", "program"))
    source.write_text(text)
    backend.select(settings).codegen(source, code, Task("codegen", str(source)))
    linked = runtime.link_arguments(settings, needs.RUNTIME * ocaml)
    subprocess.run(["cc", "-no-pie", code, *linked, "-o", executable], check=True)
    return executable


def run(executable, *arguments, gc="", **options):
    return subprocess.run(
        [executable, *map(str, arguments)],
        env={**os.environ, "PASSLAB_GC": gc},
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )


class Outcome(NamedTuple):
    right: bool
    cpu_s: float


def run_workload(executable, workload, gc=""):
    stdin = workload.stdin.read_text() if workload.stdin else ""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = run(executable, *workload.args, gc=gc, input=stdin, cwd=workload.expected.parent)
    cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    expected = (workload.exit_status, workload.expected.read_text())
    return Outcome((done.returncode, done.stdout) == expected, cpu_s)


def stats(executable, *arguments, gc="", **options):
    """The statistics of a run that succeeds, with what it printed under "output"."""
    with tempfile.NamedTemporaryFile("r") as file:
        done = run(executable, *arguments, gc=f"{gc},stats={file.name}", **options)
        assert done.returncode == 0, done.stderr
        return {**json.load(file), "output": done.stdout}
