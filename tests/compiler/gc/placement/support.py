"""Small modules for the pass, and a short form of its output to write expectations in."""

import re
from pathlib import Path

import llvmlite.binding as llvm

from passlab.compiler.gc.checker import check
from passlab.compiler.gc.placement.module import place
from passlab.model import axes
from tests.compiler.gc.checker.generator import PRELUDE, spelled_out

CASES = sorted((Path(__file__).parent / "cases").glob("*.ll"))
_SLOT = re.compile(r"  (%\S+) = call ptr @julia.get_gc_frame_slot\(ptr %\S+, i32 (\d+)\)\n")
_FRAME = re.compile(r"(?:%\S+ = )?call \w+ @julia\.(new|push|pop)_gc_frame\(.*?(?:i32( \d+))?\)")


def module(functions):
    """`functions` may write T for a tracked pointer, and call what the prelude declares."""
    return spelled_out(functions) + "\n" + re.sub(r"\ntarget .*", "", PRELUDE)


def placed(functions, **settings):
    """The placement, once LLVM and the checker have accepted it."""
    placement = place(module(functions), axes.resolve(settings), "case.ll")
    llvm.parse_assembly(placement.text).verify()
    assert [str(violation) for violation in check(placement.text)] == []
    return placement


def condensed(text):
    """Frames become `new 2`, `push 2` and `pop`, and stores to them `slot[0] = %x`."""
    functions = []
    for function in re.findall(r"^define.*?^}", text, re.MULTILINE | re.DOTALL):
        function = re.sub(r" *;.*", "", function).replace("ptr addrspace(10)", "T")
        for name, slot in _SLOT.findall(function):
            if name.startswith("%slot."):
                function = re.sub(rf"{re.escape(name)}\b(?! =)", f"slot[{slot}]", function)
        function = _SLOT.sub(
            lambda m: "" if m[1].startswith("%slot.") else f"  {m[1]} = &slot[{m[2]}]\n", function
        )
        function = re.sub(r"store T (.*), ptr (slot\[\d+\]), align 8", r"\2 = \1", function)
        functions.append(re.sub(r"\n+", "\n", _FRAME.sub(r"\1\2", function)))
    return "\n".join(functions) + "\n"
