"""Placing, checking and natively running generated cases, many to an executable."""

import itertools
import re
from pathlib import Path

from passlab.compiler import ir
from passlab.compiler.gc.lowering.final import lower
from passlab.compiler.gc.lowering.julia import JuliaTarget
from passlab.model import axes
from passlab.support import toolchains
from passlab.support.process import run_tool
from tests.compiler.gc.checker.generator import PRELUDE

PLACEMENT_AXES = [
    axis for axis in axes.AXES.values() if axis.name != "rooting" and axis.stage == "roots"
]
EVERY_SETTING = [
    dict(zip((axis.name for axis in PLACEMENT_AXES), values, strict=True))
    for values in itertools.product(*(axis.values for axis in PLACEMENT_AXES))
]


def tool(*argv):
    return run_tool(argv, stage="test", subject="generated cases").stdout


def llvm(name):
    return toolchains.prefix("llvm22") / "bin" / name


def modules(cases, folder, optimiser=None):
    """A module for each case of {number: definitions}, after an optimiser's pipeline if given."""
    if optimiser is None:
        return {number: PRELUDE + text for number, text in cases.items()}
    (folder / "plain.ll").write_text(PRELUDE + "".join(cases.values()))
    module = ir.parse(tool(llvm("opt"), "-S", f"-passes={optimiser}", folder / "plain.ll"))
    owned = dict.fromkeys(cases, "")
    for function in module.definitions:
        owned[int(function.name.rpartition(".")[2])] += f"\n{function.text}\n"
    module.remove({function.name for function in module.definitions})
    return {number: f"{module}{text}" for number, text in owned.items()}


def unplaced(text):
    """IR that runs, without a collector, with no help from the pass."""
    text = re.sub(r'.*llvm\.julia\.gc_preserve.*\n| \[ "jl_roots".*\]', "", text)
    text = re.sub(r"(  .*@julia\.call2?\(.*)\)", r"\1, ptr null)", text)
    return re.sub(r"@julia\.(call|pointer_from_objref|gc_loaded)", r"@plain_\1", text)


def merged(texts):
    whole, *others = map(ir.parse, texts)
    for module in others:
        for symbol in module.symbols.values():
            whole.declare(symbol.name, symbol.text)
    return str(whole)


def run(late, folder, *arguments):
    """What collector.c says of each case of {number: late-stage module}."""
    entries = [f"ptr @case.{number}" for number in late] + ["ptr null"]
    table = f"\n@cases = constant [{len(entries)} x ptr] [{', '.join(entries)}]\n"
    (folder / "cases.ll").write_text(lower(merged(late.values()) + table, JuliaTarget()))
    flags = ["-O1", "-filetype=obj", "-relocation-model=pic"]
    tool(llvm("llc"), *flags, folder / "cases.ll", "-o", folder / "cases.o")
    if not (folder / "collector.o").exists():
        source = Path(__file__).with_name("collector.c")
        tool("cc", "-O1", "-Wall", "-Wextra", "-Werror", "-c", source, "-o", folder / "collector.o")
    tool("cc", folder / "collector.o", folder / "cases.o", "-o", folder / "cases")
    return dict(zip(late, tool(folder / "cases", *arguments).splitlines(), strict=True))


def expected(inputs, folder):
    return run({number: unplaced(text) for number, text in inputs.items()}, folder, "idle")
