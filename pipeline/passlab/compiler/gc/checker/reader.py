"""Turning a function's instructions into steps.

Reading, writing, passing or returning through a pointer uses its object. Address arithmetic and
`ptrtoint` do not, since nothing moves.
"""

import re
from collections.abc import Callable

from passlab.compiler.gc.checker.dialect import Dialect
from passlab.compiler.gc.checker.layout import CALLEE_ROOTED, DERIVED
from passlab.compiler.gc.checker.objects import Names, Objects
from passlab.compiler.gc.checker.stack import Stack
from passlab.compiler.gc.checker.steps import Op, Program, Step
from passlab.compiler.gc.checker.violation import Findings
from passlab.compiler.ir import ControlFlow, Function, Instruction, Operand, integer
from passlab.compiler.ir.lexer import Malformed

_FAMILY = re.compile(
    r"llvm\.(?:mem(?:set|cpy|move)|lifetime|dbg|ptrmask|masked\.(?:load|gather))\b"
    r"|llvm\.(?:launder|strip)\.invariant"
)
_NEEDS_NO_POINTER = frozenset(["call", "invoke", "callbr", "alloca", "ret", "resume"])


def read_function(function: Function, dialect: Dialect) -> Program:
    program = Program(function, ControlFlow(function), Findings(function))
    _Reader(program, dialect).read()
    return program


class _Reader:
    def __init__(self, program: Program, dialect: Dialect) -> None:
        self._program = program
        self._dialect = dialect
        self._is_tailcc = "tailcc" in program.function.keywords
        self._is_leaf = dialect.is_leaf(program.function)
        objects = self._objects = Objects(program, dialect)
        stack = self._stack = Stack(program, dialect, objects)
        self._readers: dict[str, Callable[[Instruction], object]] = {
            **dict.fromkeys(("call", "invoke", "callbr"), self._call),
            **dict.fromkeys(("getelementptr", "bitcast", "addrspacecast", "freeze"), self._derive),
            **dict.fromkeys(("ret", "resume"), self._leave),
            **dict.fromkeys(("cmpxchg", "atomicrmw"), self._exchange),
            **dict.fromkeys(("va_arg", "landingpad"), objects.define),
            **dict.fromkeys(("phi", "select"), self._choice),
            "alloca": stack.alloca,
            "load": self._load,
            "store": self._store,
            "icmp": self._compare,
            "inttoptr": objects.lasting,
            "extractvalue": objects.extractvalue,
            "insertvalue": objects.insertvalue,
            "extractelement": objects.extractelement,
            "insertelement": objects.insertelement,
            "shufflevector": objects.shufflevector,
        }
        self._intrinsics: dict[str, tuple[int, Callable[[Instruction], object]]] = {
            "julia.new_gc_frame": (1, stack.new_frame),
            "julia.push_gc_frame": (2, stack.push),
            "julia.pop_gc_frame": (1, self._pop),
            "julia.get_gc_frame_slot": (2, stack.slot),
            "julia.typeof": (1, self._typeof),
            "julia.gc_loaded": (2, objects.derive),
            "llvm.memset": (3, self._memory),
            "llvm.memcpy": (3, self._memory),
            "llvm.memmove": (3, self._memory),
            "llvm.lifetime": (1, stack.lifetime),
            "llvm.julia.gc_preserve_end": (1, self._end_preserve),
            "llvm.dbg": (0, lambda _: None),
            "llvm.ptrmask": (1, self._derive),
            "llvm.launder.invariant": (1, self._derive),
            "llvm.strip.invariant": (1, self._derive),
        }

    def read(self) -> None:
        function = self._program.function
        try:
            for parameter in function.parameters:
                self._objects.parameter(parameter, rooted_by_caller=not self._is_tailcc)
        except Malformed as problem:
            raise function.error(str(problem)) from None
        for block in self._program.flow.blocks:
            self._objects.enter()
            self._stack.just_loaded.clear()
            for instruction in block.instructions:
                reader = self._readers.get(instruction.opcode)
                if reader and self._may_matter(instruction):
                    try:
                        reader(instruction)
                    except Malformed as problem:
                        raise instruction.error(str(problem)) from None
        self._objects.finish()
        self._stack.finish()
        self._readers, self._intrinsics = {}, {}  # they refer to this reader, and so keep it alive

    def _may_matter(self, at: Instruction) -> bool:
        """A quick look at the text, which spares decoding most instructions."""
        places = self._stack.places
        return (
            "addrspace" in at.text
            or at.opcode in _NEEDS_NO_POINTER
            or self._dialect.names_gc_types
            or (bool(places) and not places.keys().isdisjoint(at.uses))
        )

    def _emit(self, op: Op, at: Instruction, objects: Names = ()) -> None:
        self._objects.steps.append(Step(op, at, objects))

    def _derive(self, at: Instruction) -> None:
        self._stack.follow(at)
        self._objects.derive(at)

    def _choice(self, at: Instruction) -> None:
        self._stack.follow(at)
        (self._objects.phi if at.opcode == "phi" else self._objects.select)(at)

    def _load(self, at: Instruction) -> None:
        address = at.operands[0]
        places = self._stack.places.get(address.value, ())
        self._objects.use(at, at.operands)
        names = self._objects.load(at, address, from_stack=bool(places) and places[0].exact)
        if places:
            self._stack.load(at, address, names)
        elif not names:
            self._stack.just_loaded.add(at.name)

    def _store(self, at: Instruction) -> None:
        value, address = at.operands
        self._objects.use(at, at.operands)
        if address.value in self._stack.places:
            self._stack.store(at, value, address)
            if self._objects.is_raw_copy(value):
                self._stack.write_raw(at, address, self._dialect.layout.shape(value.type).size)

    def _exchange(self, at: Instruction) -> None:
        self._objects.use(at, at.operands)
        self._objects.define(at)
        if at.operands[0].value in self._stack.places:
            self._stack.store(at, at.operands[-1], at.operands[0])

    def _compare(self, at: Instruction) -> None:
        # A freed object's address may be given to another. Julia's front end guards its own
        # comparisons; OCaml's physical equality relies on the roots.
        if self._is_tailcc and all(operand.value[0] == "%" for operand in at.operands):
            self._objects.use(at, at.operands)

    def _leave(self, at: Instruction) -> None:
        self._objects.use(at, at.operands)
        self._emit(Op.LEAVE, at)

    def _pop(self, at: Instruction) -> None:
        self._objects.steps.append(Step(Op.POP, at, result=self._stack.frame_of(at)))

    def _typeof(self, at: Instruction) -> None:
        self._objects.use(at, at.operands)
        self._objects.lasting(at)

    def _memory(self, at: Instruction) -> None:
        self._objects.use(at, at.operands)
        if at.callee.startswith("llvm.memset"):
            self._stack.memset(at)
            return
        self._stack.memcpy(at)
        target, source, size = at.operands[:3]
        if target.value in self._stack.places and not self._objects.keeps_contents(source, at):
            self._stack.write_raw(at, target, integer(size.value))

    def _end_preserve(self, at: Instruction) -> None:
        if begin := self._objects.definitions.get(at.operands[0].value):
            self._objects.use(at, begin.operands)

    def _call(self, at: Instruction) -> None:
        callee = at.callee
        family = _FAMILY.match(callee)
        if intrinsic := self._intrinsics.get(family[0] if family else callee):
            least, reader = intrinsic
            if len(at.operands) < least:
                raise at.error("too few arguments")
            reader(at)
            return
        operands = [*at.operands, *(item for _, items in at.parts.bundles for item in items)]
        self._objects.use(at, operands)
        if "musttail" in at.text and at.tail == "musttail":
            self._emit(Op.LEAVE, at)
        if self._dialect.is_safepoint(at):
            self._safepoint(at, operands)
        elif self._lends(at):
            self._stack.lend(at)
        # A masked load fills its other lanes from its last operand, which no parent keeps.
        if family and operands[-1].value[0] != "%":
            self._objects.load(at, at.operands[0], from_stack=False)
        else:
            self._objects.define(at)

    def _lends(self, call: Instruction) -> bool:
        return any(operand.value in self._stack.places for operand in call.operands)

    def _safepoint(self, at: Instruction, operands: list[Operand]) -> None:
        layout, function = self._dialect.layout, self._program.function
        self._stack.just_loaded.clear()
        if self._is_leaf:
            self._program.findings.add(at, function.spelling, "is marked as a leaf but collects at")
        rooted_by_callee = tuple(
            name
            for operand in at.operands
            if (pointers := layout.pointers(operand.type)) and pointers[0].space == CALLEE_ROOTED
            for name in self._objects.of(operand, at)
        )
        self._emit(Op.COLLECT, at, rooted_by_callee)
        # What must last the whole call is checked as a use just after it.
        if "tailcc" in at.parts.flags:  # it roots its arguments, but has no base for a derived one
            derived = [
                operand
                for operand in at.operands
                if any(pointer.space == DERIVED for pointer in layout.pointers(operand.type))
            ]
            operands = derived + operands[len(at.operands) :]
        self._objects.use(at, operands)
        if self._lends(at) and self._stack.lend(at):
            # The callee may collect after it has overwritten those slots.
            self._emit(Op.COLLECT, at, rooted_by_callee)
        if self._dialect.returns_twice(at):
            self._emit(Op.PIN, at)
