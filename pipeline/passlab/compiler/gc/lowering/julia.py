"""Final lowering for Julia 1.12's runtime and its stock collector.

A test holds the sizes below, and the offsets in `target`, to the running Julia's.
"""

from bisect import bisect_left
from collections.abc import Mapping

from passlab.compiler import target
from passlab.compiler.gc.lowering.final import Target
from passlab.compiler.gc.lowering.replacement import Emitter, Lowering, arguments
from passlab.compiler.ir import Instruction, Operand, integer

_CELL_SIZES = (
    *range(8, 144, 8),
    *range(144, 320, 16),
    *(336, 368, 400, 448, 496, 544, 576, 624, 672, 736, 816, 896, 1008),
    *(1088, 1168, 1248, 1360, 1488, 1632, 1808, 2032),
)
_MARKED, _OLD_AND_MARKED, _FLAG_BITS = 1, 3, 15


def pool_for(size: int) -> tuple[int, int] | None:
    """The offset and cell size of the pool for an object of `size` bytes; None if it is big."""
    cell = size + target.WORD_BYTES
    if size:
        cell += -cell % 16  # The pools in between are for strings.
    index = bisect_left(_CELL_SIZES, cell)
    if index == len(_CELL_SIZES):
        return None
    return target.JULIA_FIRST_POOL + target.JULIA_POOL_BYTES * index, _CELL_SIZES[index]


class JuliaTarget(Target):
    def frame_chain(self, out: Emitter) -> Operand:
        for parameter in out.function.parameters:
            if "swiftself" in parameter.attributes:
                return Operand(parameter.type, parameter.value)
        declared = out.module.function("jl_get_pgcstack")
        chain = declared.signature.result if declared else out.pointer(out.pointer("i8"))
        out.module.declare("jl_get_pgcstack", f"declare {chain} @jl_get_pgcstack()")
        return out.value(chain, f"call {chain} @jl_get_pgcstack()")

    def alloc_obj(self, out: Emitter, call: Instruction) -> None:
        task, size, type_ = arguments(call, 3)
        link = out.pointer("i8")
        field = out.element(task, link, target.JULIA_THREAD_STATE // target.WORD_BYTES)
        tag = out.word(type_)
        made = _allocate(out, call, out.value(link, f"load {link}, {field}"), size, tag)
        out.emit(f"store atomic {tag}, {_tag_address(out, made)} unordered, align 8")

    def alloc_bytes(self, out: Emitter, call: Instruction) -> None:
        thread, size, tag = arguments(call, 3)
        _allocate(out, call, out.cast(thread, "i8"), size, out.word(tag))

    def write_barrier(self, out: Emitter, call: Instruction) -> None:
        """Queue an old parent that now points at something not yet marked."""
        parent, *children = arguments(call, max(len(call.operands), 1))
        children = [child for child in children if child.value not in ("null", "undef", "poison")]
        if not children:
            return
        age = out.value("i64", f"and {_tag(out, parent)}, {_OLD_AND_MARKED}")
        with out.when(out.value("i1", f"icmp eq {age}, {_OLD_AND_MARKED}")):
            marked = Operand("i64", str(_MARKED))
            for child in children:
                marked = out.value("i64", f"and {_tag(out, child)}, {marked.value}")
            with out.when(out.value("i1", f"icmp eq {marked}, 0"), rarely=True):
                self.queue_root(out, call)

    def queue_root(self, out: Emitter, call: Instruction) -> None:
        _call_runtime(out, call, "void", "ijl_gc_queue_root", arguments(call, 1))

    def safepoint(self, out: Emitter, call: Instruction) -> None:
        """The collector stops a thread by protecting this page."""
        out.value("i64", f"load volatile i64, {out.cast(arguments(call, 1)[0], 'i64')}")

    def typeof(self, out: Emitter, call: Instruction) -> None:
        tag = out.value("i64", f"and {_tag(out, arguments(call, 1)[0])}, {~_FLAG_BITS}")
        plain = out.value(out.pointer("{}"), f"inttoptr {tag} to {out.pointer('{}')}")
        out.value(call.type, f"addrspacecast {plain} to {call.type}", call.name)

    def own_lowerings(self) -> Mapping[str, Lowering]:
        return {"julia.gcroot_flush": lambda out, call: None}


def _tag_address(out: Emitter, object_: Operand) -> Operand:
    return out.element(object_, "i64", -1, 10)


def _tag(out: Emitter, object_: Operand) -> Operand:
    """Volatile, since a collection changes the low bits behind LLVM's back."""
    address = _tag_address(out, object_)
    return out.value("i64", f"load atomic volatile i64, {address} unordered, align 8")


def _allocate(
    out: Emitter, call: Instruction, thread: Operand, size: Operand, tag: Operand
) -> Operand:
    constant = integer(size.value)
    if constant is None:
        entry, sizes = "ijl_gc_alloc_typed", [size]
    elif constant < 0:
        raise call.error("an object's size cannot be negative")
    elif pool := pool_for(constant):
        entry, sizes = "ijl_gc_small_alloc", [Operand("i32", str(number)) for number in pool]
    else:
        entry, sizes = "ijl_gc_big_alloc", [Operand("i64", str(constant + target.WORD_BYTES))]
    _call_runtime(out, call, call.type, entry, [thread, *sizes, tag])
    return Operand(call.type, call.name)


def _call_runtime(
    out: Emitter, site: Instruction, result: str, entry: str, operands: list[Operand]
) -> None:
    """A task may be cancelled inside a reset region, which the plain entry points cannot survive.
    Julia 1.12 has no others, but neither does it mark any site."""
    if site.metadata("julia.reset_region"):
        entry += "_reset_safe"
    types = ", ".join(operand.type for operand in operands)
    out.module.declare(entry, f"declare {result} @{entry}({types})")
    call = f"call {result} @{entry}({', '.join(map(str, operands))})"
    out.emit(call if result == "void" else f"{site.name} = {call}")
