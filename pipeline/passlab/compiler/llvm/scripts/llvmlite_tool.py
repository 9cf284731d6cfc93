"""llvmlite as a command, because it ends its process on many kinds of bad input.

    llvmlite_tool.py verify IN
    llvmlite_tool.py link OUT IN...
    llvmlite_tool.py optimise OUT IN O0|O1|O2|O3 [OPTION...]
    llvmlite_tool.py codegen OUT IN TRIPLE static|pic [remarks]

Every module is verified before LLVM works on it. This script imports nothing of passlab.
"""

import os
import sys
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

TIMED = "-time-passes"


def read(name: str) -> Any:
    data = Path(name).read_bytes()
    try:
        if data.startswith((b"BC", b"\xde\xc0\x17\x0b")):
            module = llvm.parse_bitcode(data)
        elif b"\0" in data:
            raise RuntimeError("a NUL byte: this is neither IR text nor bitcode")
        else:
            module = llvm.parse_assembly(data.decode())
        module.verify()
    except RuntimeError as error:
        raise RuntimeError(f"{name}: {str(error).replace('<string>', name)}") from None
    return module


def write(module: Any, name: str) -> None:
    Path(name).write_text(str(module), encoding="utf-8")


def machine(triple: str, reloc: str = "static") -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    return llvm.Target.from_triple(triple).create_target_machine(reloc=reloc, codemodel="small")


def link(output: str, first: str, *others: str) -> None:
    module = read(first)
    for name in others:
        other = read(name)
        try:
            module.link_in(other)
        except RuntimeError as error:
            raise RuntimeError(f"{name}: {error}") from None
    write(module, output)


def optimise(output: str, source: str, level: str, *more: str) -> None:
    for option in (option for option in more if option != TIMED):
        llvm.set_option("llvmlite", option)
    module = read(source)
    options = llvm.create_pipeline_tuning_options(speed_level=int(level[1]))
    # As clang has them.
    options.loop_vectorization = options.slp_vectorization = options.speed_level > 1
    builder = llvm.create_pass_builder(machine(module.triple), options)
    if TIMED in more:
        builder.start_pass_timing()
    builder.getModulePassManager().run(module, builder)
    if TIMED in more:
        print(builder.finish_pass_timing(), file=sys.stderr, flush=True)
    write(module, output)


def codegen(output: str, source: str, triple: str, reloc: str, remarks: str = "") -> None:
    """With `remarks`, also prints each function's frame size on standard error."""
    if remarks:
        llvm.set_option("llvmlite", "-pass-remarks-analysis=prolog-?epilog")
    Path(output).write_bytes(machine(triple, reloc).emit_object(read(source)))


def main(action: str, *arguments: str) -> None:
    actions: Any = {"verify": read, "link": link, "optimise": optimise, "codegen": codegen}
    try:
        actions[action](*arguments)
    except (RuntimeError, OSError, UnicodeError) as error:
        sys.exit(str(error))
    os._exit(0)  # skips freeing LLVM's objects one by one


if __name__ == "__main__":
    main(*sys.argv[1:])
