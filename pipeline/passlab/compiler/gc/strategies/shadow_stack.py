"""`rooting: shadow-stack`: LLVM's gc "shadow-stack" with llvm.gcroot.

LLVM leaves it to the front end to say what to root, so this gives it the best that we have: late
placement's slots and stores. LLVM then builds the frame: it links it at the function's entry and
unlinks it at every exit, whichever path is taken.
"""

from passlab.compiler.gc import checker, collectors
from passlab.compiler.gc.lowering import final
from passlab.compiler.gc.lowering.replacement import Emitter, Lowering, arguments, replace_calls
from passlab.compiler.gc.placement.module import place
from passlab.compiler.gc.placement.outcome import Placement
from passlab.compiler.ir import Function, Instruction, Module, parse
from passlab.compiler.ir.heads import add_attribute, add_clause
from passlab.model.axes import Settings
from passlab.support.errors import Finding

_GET_CHAIN = "julia.get_pgcstack"


def apply(text: str, settings: Settings, name: str) -> Placement:
    placement = place(text, settings, name)
    if violations := checker.check(placement.text, name):
        raise Finding(f"{name}: the placement of roots is unsound\n{violations[0]}")
    module = parse(placement.text, name)
    for function in module.definitions:
        if function.mentions(final.NEW_FRAME, _GET_CHAIN):
            _convert(module, function, collectors.target(settings))
    return Placement(str(module), placement.functions)


def _convert(module: Module, function: Function, target: final.Target) -> None:
    frames, _ = final.find_frames(function)
    if len(frames) > 1:
        raise function.error(f"{function.spelling} has more than one frame")
    lowerings: dict[str, Lowering] = {
        **dict.fromkeys((final.NEW_FRAME, final.PUSH_FRAME, final.POP_FRAME), lambda *_: None),
        final.FRAME_SLOT: _slot,
        _GET_CHAIN: _chain,
    }
    replace_calls(Emitter(module, function), lowerings)
    for frame in frames.values():
        prologue = Emitter(module, function)
        prologue.start("%unused")
        _declare_root(prologue, frame, target.frame_shape(frame))
        function.blocks[0].instructions[:0] = prologue.blocks[0].instructions
        add_clause(function, "gc", "shadow-stack")
        # Without this LLVM wraps every call in a clean-up, which a tail call cannot have.
        if "nounwind" not in module.attributes(function.signature.attributes):
            add_attribute(function, "nounwind")


def _declare_root(out: Emitter, frame: final.Frame, shape: int) -> None:
    """One root holds all the slots, and its metadata tells the runtime how many there are."""
    array, raw = f"[{frame.slots} x {out.tracked}]", out.pointer("i8")
    root = out.value(out.pointer(array), f"alloca {array}, align 8")
    out.emit(f"store {array} zeroinitializer, {root}")
    out.module.declare("llvm.gcroot", f"declare void @llvm.gcroot({out.pointer(raw)}, {raw})")
    described = f"{raw} inttoptr (i64 {shape} to {raw})"
    out.emit(f"call void @llvm.gcroot({out.cast(root, raw)}, {described})")
    out.emit(f"{frame.address.value} = bitcast {root} to {frame.address.type}")


def _slot(out: Emitter, call: Instruction) -> None:
    frame, index = arguments(call, 2)
    out.value(call.type, f"getelementptr inbounds {out.tracked}, {frame}, {index}", call.name)


def _chain(out: Emitter, call: Instruction) -> None:
    chain = out.external("passlab_shadow_chain", out.pointer("i8"))
    out.value(call.type, f"bitcast {chain} to {call.type}", call.name)
