"""Final lowering: the GC intrinsics that root placement leaves become a target's own code.

A frame of n slots is n + 2 words: its shape, the previous frame, and the slots. Every slot holds
null or a value whenever a collection can see the frame.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace

from passlab.compiler.gc.lowering.replacement import Emitter, Lowering, arguments, replace_calls
from passlab.compiler.ir import Block, Function, Instruction, Module, Operand, integer, parse

FRAME_HEADER_WORDS = 2
NEW_FRAME = "julia.new_gc_frame"
PUSH_FRAME = "julia.push_gc_frame"
POP_FRAME = "julia.pop_gc_frame"
FRAME_SLOT = "julia.get_gc_frame_slot"


@dataclass(frozen=True)
class Frame:
    address: Operand
    slots: int
    escapes: bool  # some slot's address is used for more than storing to it


class Target(ABC):
    """What a runtime decides about final lowering.

    Each method that takes a call emits its replacement and gives any result the call's name;
    `out.keep(call)` leaves it as it is.
    """

    @abstractmethod
    def frame_chain(self, out: Emitter) -> Operand:
        """The address of the word that points at the innermost frame."""

    def get_pgcstack(self, out: Emitter, call: Instruction) -> None:
        out.value(call.type, f"bitcast {self.frame_chain(out)} to {call.type}", call.name)

    @abstractmethod
    def alloc_obj(self, out: Emitter, call: Instruction) -> None: ...

    @abstractmethod
    def alloc_bytes(self, out: Emitter, call: Instruction) -> None: ...

    @abstractmethod
    def write_barrier(self, out: Emitter, call: Instruction) -> None: ...

    @abstractmethod
    def queue_root(self, out: Emitter, call: Instruction) -> None: ...

    @abstractmethod
    def safepoint(self, out: Emitter, call: Instruction) -> None: ...

    @abstractmethod
    def typeof(self, out: Emitter, call: Instruction) -> None: ...

    def own_lowerings(self) -> Mapping[str, Lowering]:
        """Lowerings of intrinsics that only this target has, by name."""
        return {}

    def frame_shape(self, frame: Frame) -> int:
        return frame.slots << 2

    def push_frame(self, out: Emitter, frame: Frame) -> None:
        link = out.pointer("i8")
        chain = out.cast(self.frame_chain(out), link)
        previous = out.value(link, f"load {link}, {chain}")
        out.emit(f"store i64 {self.frame_shape(frame)}, {out.cast(frame.address, 'i64')}")
        out.emit(f"store {previous}, {out.element(frame.address, link, 1)}")
        out.emit(f"store {out.cast(frame.address, 'i8')}, {chain}")

    def pop_frame(self, out: Emitter, frame: Frame) -> None:
        link = out.pointer("i8")
        previous = out.value(link, f"load {link}, {out.element(frame.address, link, 1)}")
        out.emit(f"store {previous}, {out.cast(self.frame_chain(out), link)}")


def lower(text: str, target: Target, name: str = "<input>") -> str:
    """Lower late-stage IR for `target`. `name` is the file that errors name."""
    module = parse(text, name)
    lowerings = {
        "julia.get_pgcstack": target.get_pgcstack,
        "julia.gc_alloc_obj": target.alloc_obj,
        "julia.gc_alloc_bytes": target.alloc_bytes,
        "julia.write_barrier": target.write_barrier,
        "julia.queue_gc_root": target.queue_root,
        "julia.safepoint": target.safepoint,
        "julia.typeof": target.typeof,
        **target.own_lowerings(),
    }
    intrinsics = {*lowerings, NEW_FRAME, PUSH_FRAME, POP_FRAME, FRAME_SLOT}
    for function in module.definitions:
        if function.mentions(*intrinsics):
            frames = _FrameLowering(function, target)
            replace_calls(Emitter(module, function), {**lowerings, **frames.lowerings})
            function.blocks[0].instructions[:0] = frames.allocas
    return _without_unused(module, intrinsics)


def _without_unused(module: Module, intrinsics: set[str]) -> str:
    text = str(module)
    unused = [module.function(name) for name in intrinsics if text.count(name) == 1]
    for declaration in filter(None, unused):
        text = text.replace(f"\n{declaration.text}", "", 1)
    return text


def find_frames(function: Function) -> tuple[dict[str, Frame], dict[str, tuple[str, int | None]]]:
    """A function's frames by name, and the frame and index of each slot address by name."""
    created, slots = [], {}
    if function.mentions(NEW_FRAME):
        for instruction in function.instructions():
            if instruction.callee == NEW_FRAME:
                created.append(instruction)
            elif instruction.callee == FRAME_SLOT:
                frame, index = arguments(instruction, 2)
                slots[instruction.name] = (frame.value, integer(index.value))
    escaping = {frame for frame, index in slots.values() if index is None}
    for instruction in function.instructions() if slots else ():
        used = [name for name in instruction.uses if name in slots]
        if used and instruction.opcode == "store" and instruction.operands[1].value == used[-1]:
            used.pop()
        escaping.update(slots[name][0] for name in used)
    frames = {}
    for call in created:
        count = integer(arguments(call, 1)[0].value)
        if count is None or count < 0:
            raise call.error("a frame's size must be a constant")
        frames[call.name] = Frame(Operand(call.type, call.name), count, call.name in escaping)
    return frames, slots


class _FrameLowering:
    """Lowers one function's frames.

    A push may cover only the first slots. It clears those not stored before the next call.
    A frame that is used before its one push, as Julia's may be, is cleared where it is made.
    """

    def __init__(self, function: Function, target: Target) -> None:
        self.target = target
        self.frames, self.slots = find_frames(function)
        self.allocas: list[Instruction] = []
        self.cleared_at: dict[Instruction, list[int]] = {}
        self.lowerings: dict[str, Lowering] = {
            NEW_FRAME: self.new,
            PUSH_FRAME: self.push,
            POP_FRAME: self.pop,
            FRAME_SLOT: self.slot,
        }
        if self.frames:
            self.plan_clearing(function)

    def plan_clearing(self, function: Function) -> None:
        sites: dict[str, list[tuple[Block, int]]] = {name: [] for name in self.frames}
        for block in function.blocks:
            for index, call in enumerate(block.instructions):
                if call.callee == NEW_FRAME:
                    sites[call.name].insert(0, (block, index))
                elif call.callee == PUSH_FRAME:
                    sites[self.frame_of(call).address.value].append((block, index))
        for name, ((made_in, made_at), *pushes) in sites.items():
            frame = self.frames[name]
            if [block for block, _ in pushes] == [made_in]:
                early = made_in.instructions[made_at : pushes[0][1]]
                if frame.escapes or any(map(self.slot_stored_by, early)):
                    self.cleared_at[early[0]] = list(range(frame.slots))
                    continue
            for block, index in pushes:
                self.cleared_at[block.instructions[index]] = self.unstored(block, index)

    def frame_of(self, call: Instruction) -> Frame:
        frame = self.frames.get(arguments(call, 1)[0].value)
        if frame is None:
            raise call.error(f"the frame must be the result of {NEW_FRAME}")
        return frame

    def pushed_by(self, call: Instruction) -> Frame:
        frame, count = self.frame_of(call), integer(arguments(call, 2)[1].value)
        if count is None or not 0 <= count <= frame.slots:
            raise call.error(f"a push takes a constant number of slots, at most {frame.slots}")
        return replace(frame, slots=count)

    def slot_stored_by(self, instruction: Instruction) -> tuple[str, int | None] | None:
        if instruction.opcode != "store":
            return None
        return self.slots.get(instruction.operands[1].value)

    def unstored(self, block: Block, push: int) -> list[int]:
        """The slots not stored between a push and the next call that is not about frames."""
        frame, stored = self.pushed_by(block.instructions[push]), set()
        for index in range(push, push if frame.escapes else len(block.instructions)):
            instruction = block.instructions[index]
            if instruction.is_call and instruction.callee not in self.lowerings:
                break
            stored.add(self.slot_stored_by(instruction))
        return [index for index in range(frame.slots) if (frame.address.value, index) not in stored]

    def clear(self, out: Emitter, call: Instruction, frame: Frame) -> None:
        indices = self.cleared_at.get(call, [])
        if len(indices) <= 8:
            for index in indices:
                address = out.element(frame.address, "i64", FRAME_HEADER_WORDS + index)
                out.emit(f"store i64 0, {address}")
        else:
            first = out.element(frame.address, "i64", FRAME_HEADER_WORDS + indices[0])
            out.zero(first, 8 * (indices[-1] + 1 - indices[0]))

    def new(self, out: Emitter, call: Instruction) -> None:
        frame = self.frames[call.name]
        words = frame.slots + FRAME_HEADER_WORDS
        alloca = f"{call.name} = alloca {out.tracked}, i32 {words}, align 16"
        self.allocas.append(out.function.instruction(alloca))
        self.clear(out, call, frame)

    def push(self, out: Emitter, call: Instruction) -> None:
        self.clear(out, call, self.frame_of(call))
        self.target.push_frame(out, self.pushed_by(call))

    def pop(self, out: Emitter, call: Instruction) -> None:
        self.target.pop_frame(out, self.frame_of(call))

    def slot(self, out: Emitter, call: Instruction) -> None:
        frame, index = arguments(call, 2)
        constant = integer(index.value)
        if constant is None:
            word = out.value(index.type, f"add {index}, {FRAME_HEADER_WORDS}")
        else:
            word = Operand(index.type, str(constant + FRAME_HEADER_WORDS))
        out.value(call.type, f"getelementptr inbounds {out.tracked}, {frame}, {word}", call.name)
