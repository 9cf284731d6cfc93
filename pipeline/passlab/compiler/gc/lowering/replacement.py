"""Replacing calls by instruction sequences, which may branch, in either pointer mode.

Instructions that are not replaced keep their text, and phis keep naming the right predecessors.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from passlab.compiler.ir import Block, Function, Instruction, Module, Operand, rename_predecessors

RARELY = '!prof !{!"branch_weights", i32 1, i32 2000}'


class Emitter:
    """Appends instructions to a function that is being rebuilt block by block."""

    def __init__(self, module: Module, function: Function) -> None:
        self.module = module
        self.function = function
        self.blocks: list[Block] = []
        self.location = ""  # the attachment that says where the call being replaced came from

    def pointer(self, pointee: str, space: int = 0) -> str:
        """The type of a pointer, as this module spells it."""
        suffix = f" addrspace({space})" if space else ""
        return f"{pointee}{suffix}*" if self.module.typed_pointers else f"ptr{suffix}"

    @property
    def tracked(self) -> str:
        return self.pointer("{}", 10)

    @property
    def label(self) -> str:
        """The block being written."""
        return self.blocks[-1].name

    def fresh(self) -> str:
        return self.function.fresh("gc")

    def keep(self, instruction: Instruction) -> None:
        self.blocks[-1].instructions.append(instruction)

    def emit(self, text: str) -> None:
        self.keep(self.function.instruction(text if "!dbg" in text else text + self.location))

    def value(self, type_: str, text: str, name: str = "") -> Operand:
        """Emit an instruction with a result, under `name` or a fresh one."""
        name = name or self.fresh()
        self.emit(f"{name} = {text}")
        return Operand(type_, name)

    def external(self, name: str, type_: str, suffix: str = "") -> Operand:
        """The address of a variable of the runtime, which is declared if need be."""
        self.module.declare(name, f"@{name} = external dso_local global {type_}{suffix}")
        return Operand(self.pointer(type_), f"@{name}")

    def word(self, operand: Operand) -> Operand:
        """An i64 as it is, or a pointer as an i64."""
        return operand if operand.type == "i64" else self.value("i64", f"ptrtoint {operand} to i64")

    def cast(self, pointer: Operand, pointee: str, space: int = 0) -> Operand:
        """`pointer`, which is in address space `space`, as a pointer to `pointee`."""
        type_ = self.pointer(pointee, space)
        plain = Operand(pointer.type, pointer.value)
        return plain if type_ == plain.type else self.value(type_, f"bitcast {plain} to {type_}")

    def element(self, pointer: Operand, type_: str, index: int, space: int = 0) -> Operand:
        """The address of the `index`th `type_` from `pointer`."""
        base = self.cast(pointer, type_, space)
        if index == 0:
            return base
        return self.value(base.type, f"getelementptr {type_}, {base}, i64 {index}")

    def zero(self, pointer: Operand, size: int) -> None:
        """Clear `size` bytes from a word-aligned address."""
        start = self.cast(pointer, "i8")
        memset = "llvm.memset.p0i8.i64" if self.module.typed_pointers else "llvm.memset.p0.i64"
        self.module.declare(memset, f"declare void @{memset}({start.type}, i8, i64, i1)")
        self.emit(
            f"call void @{memset}({start.type} align 8 {start.value}, i8 0, i64 {size}, i1 0)"
        )

    def start(self, label: str) -> None:
        """Begin a block; the one before must have its terminator."""
        self.blocks.append(Block(label, []))

    @contextmanager
    def when(self, condition: Operand, *, rarely: bool = False) -> Iterator[None]:
        """What is emitted inside runs only if `condition` holds."""
        then, after = self.fresh(), self.fresh()
        self.emit(f"br {condition}, label {then}, label {after}" + f", {RARELY}" * rarely)
        self.start(then)
        yield
        self.emit(f"br label {after}")
        self.start(after)


Lowering = Callable[[Emitter, Instruction], None]


def replace_calls(out: Emitter, lowerings: Mapping[str, Lowering]) -> None:
    """Hand each call of a function named in `lowerings` to its lowering, in the text's order."""
    last_pieces = {}
    for block in out.function.blocks:
        out.blocks.append(Block(block.name, [], block.source))
        for instruction in block.instructions:
            lowering = lowerings.get(instruction.callee)
            if lowering is None:
                out.keep(instruction)
            elif instruction.opcode == "call":
                place = instruction.metadata("dbg")
                out.location = f", !dbg {place}" if place else ""
                lowering(out, instruction)
                out.location = ""
            else:
                raise instruction.error(f"a GC intrinsic takes a call, not an {instruction.opcode}")
        if out.label != block.name:
            last_pieces[block.name] = out.label
    # Only the phis that were there before name the blocks that have since been split.
    rename_predecessors(out.function, last_pieces)
    out.function.blocks = out.blocks


def arguments(call: Instruction, count: int) -> list[Operand]:
    """The first `count` arguments of an intrinsic, without their attributes."""
    if len(call.operands) < count:
        raise call.error(f"{call.callee} takes at least {count} arguments")
    return [Operand(operand.type, operand.value) for operand in call.operands[:count]]
