"""Writes a plan into its function: the frame, its pushes and pops, and the stores to its slots."""

import re

from passlab.compiler.gc.dialect import GENERIC_CALLS, STACK_GETTERS
from passlab.compiler.gc.placement.buffers import Buffer
from passlab.compiler.gc.placement.cleanup import call_with_array, clean_up
from passlab.compiler.gc.placement.outcome import FunctionStats
from passlab.compiler.gc.placement.plan import Plan
from passlab.compiler.gc.placement.scan import Point
from passlab.compiler.gc.placement.values import Scalars
from passlab.compiler.ir import Block, Edits, Instruction, split_edges

_WIDE_ALIGNMENT = re.compile(r"\balign (?!(?:1|2|4|8|16)\b)[0-9]+")


def emit(plan: Plan) -> FunctionStats:
    return _Emitter(plan).run()


class _Emitter:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._function = plan.function
        self._blocks = plan.flow.blocks
        self._tracked, self._pointer = plan.dialect.tracked, plan.dialect.slot_pointer
        self._edits = Edits(plan.function)
        self._scalars = Scalars(plan.numbering, plan.refinement.free, self._edits)
        self._frame = plan.function.fresh("frame") if plan.size else ""
        self._root_stores, self._clearing_stores = plan.shadow_stores
        self._array_words = 0
        self._edge_code: list[tuple[int, int, list[str]]] = []

    def run(self) -> FunctionStats:
        plan = self._plan
        clean_up(plan, self._edits)
        if plan.size:
            self._open_frame()
            self._push_and_store()
        self._lower_generic_calls()
        self._edits.apply()
        self._fill_edges()
        return FunctionStats(
            function=self._function.name,
            safepoints=len(plan.safepoints),
            root_slots=plan.size,
            root_stores=self._root_stores,
            clearing_stores=self._clearing_stores,
            frame_words=plan.size + self._array_words + plan.buffers.outside_words,
            lower_bound=plan.lower_bound,
        )

    def _open_frame(self) -> None:
        """Everything at the top of the entry block."""
        plan, entry, pointer = self._plan, self._blocks[0], self._pointer
        for name, signature in (
            ("new_gc_frame", f"{pointer} @julia.new_gc_frame(i32)"),
            ("push_gc_frame", f"void @julia.push_gc_frame({pointer}, i32)"),
            ("get_gc_frame_slot", f"{pointer} @julia.get_gc_frame_slot({pointer}, i32)"),
            ("pop_gc_frame", f"void @julia.pop_gc_frame({pointer})"),
        ):
            plan.dialect.module.declare(f"julia.{name}", f"declare {signature}")
        code = self._edits.start(entry)
        code.append(f"{self._frame} = call {pointer} @julia.new_gc_frame(i32 {plan.size})")
        # A push needs the thread's stack of frames, wherever in the block it is.
        getter = next((i for i in entry.instructions if i.callee in STACK_GETTERS), None)
        if getter is not None and not getter.operands:
            self._edits.removed.add(getter)
            code.append(getter.text)
        for buffer in plan.buffers.all:
            self._move_into_frame(code, buffer)
        self._edits.removed |= plan.buffers.redundant
        if plan.frames.whole:
            code.append(self._push(plan.size))

    def _move_into_frame(self, code: list[str], buffer: Buffer) -> None:
        if buffer.alloca is None:
            return
        alloca, base = buffer.alloca.instruction, self._plan.slots[buffer.words[0]]
        self._edits.removed.add(alloca)
        if alloca.type == self._pointer:
            self._slot_address(code, base, alloca.name)
        else:
            cast = "addrspacecast" if alloca.type.rstrip("*").endswith(")") else "bitcast"
            address = self._slot_address(code, base)
            code.append(f"{alloca.name} = {cast} {self._pointer} {address} to {alloca.type}")
        for access in buffer.alloca.accesses if buffer.alloca.alignment > 16 else ():
            access.instruction.rewrite(_WIDE_ALIGNMENT.sub("align 16", access.instruction.text))

    def _push_and_store(self) -> None:
        plan, edits = self._plan, self._edits
        reach = self._reach()
        for index, point in plan.frames.pushes:
            edits.before(point.instruction).append(self._push(reach[index]))
        for number in sorted(n for n in plan.liveness.pinned if n < plan.values):
            value = self._scalars.name(number)
            self._store(self._scalars.after_definition(number), value, plan.slots[number])
        for point in plan.points:
            if point.framed:
                self._write_slots(point)
            elif point.need:
                self._push_for_one_call(point)
        for point in plan.frames.pops:
            edits.after(point.instruction).append(self._pop())
        for index, block in enumerate(self._blocks):
            for slot in plan.stores.early.get((index, -1), ()):
                self._clear(edits.before(block.terminator), slot)
        for index, block in enumerate(self._blocks):
            self._cross_edges_into(index, reach[index])
            if plan.frames.leaving[index] and block.terminator.opcode in ("ret", "resume"):
                edits.before(_exit_of(block)).append(self._pop())
        self._strip_tail_markers()

    def _reach(self) -> list[int]:
        """How many slots to push in each block: enough for every point that may follow."""
        plan = self._plan
        reach = [plan.size] * len(self._blocks)
        if not plan.lean_pushes or plan.frames.whole:
            return reach
        own = [
            max((plan.slots[n] + 1 for p in points if p.framed for n in p.need), default=0)
            for points in plan.scan.points
        ]
        reach = [0] * len(own)
        for start in sorted(range(len(own)), key=lambda block: -own[block]):
            pending = [start]
            while pending:
                block = pending.pop()
                if reach[block] < own[start]:
                    reach[block] = own[start]
                    pending += plan.flow.predecessors[block] if plan.frames.entering[block] else ()
        return reach

    def _write_slots(self, point: Point) -> None:
        writes = self._plan.stores.at_points[point]
        if writes.stored or writes.cleared:
            code = self._edits.before(point.instruction)
            self._store_objects(code, writes.stored)
            for slot in writes.cleared:
                self._clear(code, slot)
        if point not in self._plan.frames.pops:
            for slot in writes.cleared_after:
                self._clear(self._edits.after(point.instruction), slot)

    def _push_for_one_call(self, point: Point) -> None:
        slots = self._plan.slots_at(point)
        code = self._edits.before(point.instruction)
        code.append(self._push(max(slots.values()) + 1))
        for number, slot in slots.items():
            self._store(code, self._scalars.name(number), slot)
        self._edits.after(point.instruction).append(self._pop())

    def _cross_edges_into(self, target: int, reach: int) -> None:
        flow, frames = self._plan.flow, self._plan.frames
        sources = flow.predecessors[target]
        if sources and not frames.entering[target] and all(frames.leaving[s] for s in sources):
            self._edits.start(self._blocks[target]).append(self._pop())
            return
        for source in sources:
            code = []
            if frames.leaving[source] != frames.entering[target]:
                code.append(self._pop() if frames.leaving[source] else self._push(reach))
            for slot in self._plan.stores.early.get((source, target), ()):
                self._clear(code, slot)
            self._store_objects(code, self._plan.stores.on_edges.get((source, target), []))
            if code and len(flow.successors[source]) == 1:
                self._edits.before(self._blocks[source].terminator).extend(code)
            elif code and len(sources) == 1:
                self._edits.start(self._blocks[target]).extend(code)
            elif code:
                self._edge_code.append((source, target, code))

    def _fill_edges(self) -> None:
        edges = [(self._blocks[s], self._blocks[t]) for s, t, _ in self._edge_code]
        middles = split_edges(self._function, edges) if edges else []
        for middle, (_, _, code) in zip(middles, self._edge_code, strict=True):
            middle.instructions[:0] = map(self._function.instruction, code)

    def _strip_tail_markers(self) -> None:
        """`tail` promises that the callee does not read this function's stack, as a collection
        would."""
        for point in self._plan.safepoints:
            call = point.instruction
            if (point.framed or point.need) and call.tail == "tail":
                start = len(call.name)
                call.rewrite(call.text[:start] + re.sub(r"tail\s+", "", call.text[start:], count=1))

    def _lower_generic_calls(self) -> None:
        sizes = [len(p.arguments) for p in self._plan.scan.generic_calls if p.array is None]
        self._array_words = max(sizes, default=0)
        outside = self._function.fresh("arguments") if sizes else "null"
        if sizes:
            alloca = f"{outside} = alloca {self._tracked}, i32 {self._array_words}, align 8"
            self._edits.start(self._blocks[0]).insert(0, alloca)
        for point in self._plan.safepoints:
            if point.instruction.callee in GENERIC_CALLS:
                call_with_array(point.instruction, self._fill_array(point, outside), self._pointer)

    def _fill_array(self, point: Point, outside: str) -> str:
        """Store a `julia.call`'s arguments, and return the address of the first."""
        call = point.instruction
        code = self._edits.before(call)
        in_place = self._plan.stores.at_points[point].in_place if point.array else []
        for at, argument in enumerate(call.operands[GENERIC_CALLS[call.callee] :]):
            if argument.type != self._tracked:
                raise call.error(f"its argument {argument.value} is not a tracked pointer")
            if point.array is None:
                address = self._function.fresh("argument")
                element = f"{self._tracked}, {self._pointer} {outside}, i32 {at}"
                code.append(f"{address} = getelementptr inbounds {element}")
                code.append(f"store {argument.type} {argument.value}, {self._pointer} {address}")
                self._root_stores += 1
            elif point.array.words[at] not in in_place:
                self._store(code, argument.value, self._plan.slots[point.array.words[at]])
        if point.array:
            return self._slot_address(code, self._plan.slots[point.array.words[0]])
        return outside if point.arguments else "null"

    def _store_objects(self, code: list[str], numbers: list[int]) -> None:
        for number in numbers:
            self._store(code, self._scalars.name(number), self._plan.slots[number])

    def _store(self, code: list[str], value: str, slot: int) -> None:
        self._root_stores += 1
        self._write(code, value, slot)

    def _clear(self, code: list[str], slot: int) -> None:
        self._clearing_stores += 1
        self._write(code, "null", slot)

    def _write(self, code: list[str], value: str, slot: int) -> None:
        address = self._slot_address(code, slot)
        code.append(f"store {self._tracked} {value}, {self._pointer} {address}, align 8")

    def _slot_address(self, code: list[str], slot: int, name: str = "") -> str:
        name, pointer = name or self._function.fresh("slot"), self._pointer
        code.append(
            f"{name} = call {pointer} @julia.get_gc_frame_slot({pointer} {self._frame}, i32 {slot})"
        )
        return name

    def _push(self, count: int) -> str:
        return f"call void @julia.push_gc_frame({self._pointer} {self._frame}, i32 {count})"

    def _pop(self) -> str:
        return f"call void @julia.pop_gc_frame({self._pointer} {self._frame})"


def _exit_of(block: Block) -> Instruction:
    """Where a returning block gives up its stack frame."""
    calls = [i for i in block.instructions[-3:] if i.is_call and i.tail == "musttail"]
    return calls[0] if calls else block.terminator
