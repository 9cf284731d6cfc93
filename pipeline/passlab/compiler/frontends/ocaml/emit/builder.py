"""One LLVM function being written: blocks, values in each representation, memory and raising.

A function raises by storing the exception in `passlab_exception` and returning null, which no
value is. So a handler is an ordinary block, and results need no aggregate of tracked pointers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from passlab.compiler import target
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.emit.module import (
    ACCESS,
    ALLOCATOR,
    FILLED,
    INVARIANT,
    LEAF,
    UNLIKELY,
    Module,
    double,
    header,
)
from passlab.compiler.ir import marks


class Value(NamedTuple):
    """`kind` says how it is held: "value" is a tracked pointer, "int" a tagged i64, "bool" an i1,
    and the boxed kinds are bare numbers. `static` is the same value as a constant, if it is one."""

    kind: str
    text: str
    static: str | None = None


def tagged(number: int) -> Value:
    return Value("int", str(2 * number + 1))


UNIT = tagged(0)

Word = tuple[str, str]  # a type and a text


@dataclass(eq=False)
class Block:
    label: str
    lines: list[str] = field(default_factory=list)
    reached: bool = False
    source: str = ""  # of its last line, if a comment has named one


@dataclass(eq=False)
class Join:
    """Paths that meet. Their blocks stay open until it is known how the values are best held."""

    kinds: Sequence[t.Kind]
    paths: list[tuple[Block, Sequence[Value]]] = field(default_factory=list)


class Builder:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._count = 0
        self._blocks: list[Block] = []
        self.entry = self.current = self.block("entry")
        self.entry.reached = self.open = True
        self.unwind = self.handler = self.block("unwind")
        self._raisers: dict[tuple[Block, str], Block] = {}
        self._own = self.source = ""

    def belong_to(self, source: str) -> None:
        """Name the source function. While `source` is another, the code is inlined from that."""
        self._own = self.source = source
        self.do(marks.comment(marks.OWN, source))

    # Blocks

    def name(self, stem: str = "v") -> str:
        self._count += 1
        return f"%{stem}.{self._count}"

    def block(self, stem: str) -> Block:
        self._blocks.append(Block(self.name(stem)))
        return self._blocks[-1]

    def enter(self, block: Block) -> None:
        self.current, self.open = block, True

    def do(self, instruction: str) -> None:
        block = self.current
        if self.source != (block.source or self._own):
            block.source = self.source
            block.lines.append(marks.comment(marks.INLINED, self.source))
        block.lines.append(instruction)

    def op(self, instruction: str, stem: str = "v") -> str:
        name = self.name(stem)
        self.do(f"{name} = {instruction}")
        return name

    def finish(self, terminator: str, *successors: Block) -> None:
        self.do(terminator)
        self.open = False
        for successor in successors:
            successor.reached = True

    def jump(self, block: Block) -> None:
        self.finish(f"br label {block.label}", block)

    def branch(self, test: str, yes: Block, no: Block, weights: str = "") -> None:
        self.finish(f"br i1 {test}, label {yes.label}, label {no.label}{weights}", yes, no)

    def split(self, test: str) -> Block:
        """Go on where `test` holds, and return the block where it does not."""
        yes, no = self.block("then"), self.block("else")
        self.branch(test, yes, no)
        self.enter(yes)
        return no

    def arrive(self, join: Join, *values: Value) -> None:
        join.paths.append((self.current, values))
        self.open = False

    def meet(self, join: Join) -> list[Value]:
        """Go on after the paths of `join`; the builder stays closed if there is none."""
        if not join.paths:
            return [UNIT] * len(join.kinds)
        if len(join.paths) == 1:
            self.enter(join.paths[0][0])
            return list(join.paths[0][1])
        columns = zip(*(values for _, values in join.paths), strict=True)
        kinds = [_common_kind(held, kind) for held, kind in zip(columns, join.kinds, strict=True)]
        block = self.block("join")
        phis = self.lead_to(block, join.paths, kinds)
        self.enter(block)
        return [Value(kind, self.op(phi)) for kind, phi in zip(kinds, phis, strict=True)]

    def lead_to(
        self, block: Block, paths: Sequence[tuple[Block, Sequence[Value]]], kinds: Sequence[t.Kind]
    ) -> list[str]:
        """End the paths with jumps to `block`, and give the phi of each of their values."""
        incoming: list[list[str]] = [[] for _ in kinds]
        for predecessor, values in paths:
            self.enter(predecessor)
            for edges, value, kind in zip(incoming, values, kinds, strict=True):
                edges.append(f"[ {self.held_as(value, kind)}, {predecessor.label} ]")
            self.jump(block)
        pairs = zip(kinds, incoming, strict=True)
        return [f"phi {self.module.type_of(kind)} {', '.join(edges)}" for kind, edges in pairs]

    def define(self, symbol: str, head: str, failure: str) -> None:
        """Add the function to the module. `failure` is what it returns when it raises."""
        self.unwind.lines.append(f"ret {failure}")
        lines = [f"define {self.module.linkage(symbol)} {head} {{"]
        for block in sorted(self._blocks, key=lambda block: block is self.unwind):
            if block.reached:
                lines.append(f"{block.label[1:]}:")
                lines += ("  " + line for line in block.lines)
        self.module.definitions[symbol] = "\n".join(lines) + "\n}\n"

    # Representations

    def typed(self, value: Value, kind: str) -> str:
        return f"{self.module.type_of(kind)} {self.held_as(value, kind)}"

    def held_as(self, value: Value, kind: str) -> str:
        """The value in another representation. This may allocate, but never branches."""
        pointer = self.module.value
        if value.kind == kind:
            return value.text
        match value.kind, kind:
            case _, "untagged":
                return self.op(f"ashr {self.typed(value, 'int')}, 1")
            case "value", "bool":
                return self.op(f"icmp ne {pointer} {value.text}, {self.module.immediate(1)}")
            case _, "bool":
                return self.op(f"icmp ne {self.typed(value, 'int')}, 1")
            case "bool", "int":
                return self.op(f"select i1 {value.text}, i64 3, i64 1")
            case "value", "int":
                return self.op(f"ptrtoint {pointer} {value.text} to i64")
            case "value", _:
                offset = 0 if kind == "float" else 1
                return self.load(value.text, offset, self.module.type_of(kind), "number")
            case _, "value" if value.static:
                return value.static
            case (("int" | "bool"), "value"):
                return self.op(f"inttoptr {self.typed(value, 'int')} to {pointer}")
            case _, "value":
                return self._box(value)
        # Unrelated kinds meet only on paths that typing rules out, as under a GADT's refinement.
        return {"float": double(0), "int": "1"}.get(kind, "0")

    def tag(self, untagged: str) -> Value:
        return Value("int", self.op(f"or i64 {self.op(f'shl i64 {untagged}, 1')}, 1"))

    def _box(self, value: Value) -> str:
        if value.kind == "float":
            return self.allocate(t.DOUBLE_TAG, [("double", value.text)])
        word = self.op(f"sext i32 {value.text} to i64") if value.kind == "int32" else value.text
        operations = self.module.data(f"caml_{value.kind}_ops", "i8")
        return self.allocate(t.CUSTOM_TAG, [(self.module.code, operations), ("i64", word)])

    # Memory

    def address(self, block: str, type_: str, index: int | str, unit: str = "") -> str:
        """A typed pointer to the `type_` that lies `index` units into a block."""
        unit = unit or (type_ if type_ != "i32" else "i64")
        derived, wanted = self.module.pointer(unit, 11), self.module.pointer(type_, 11)
        pointer = self.op(f"addrspacecast {self.module.value} {block} to {derived}")
        if index != 0:
            pointer = self.op(f"getelementptr inbounds {unit}, {derived} {pointer}, i64 {index}")
        return f"{wanted} {self.cast(pointer, derived, wanted)}"

    def cast(self, pointer: str, type_: str, wanted: str) -> str:
        return pointer if type_ == wanted else self.op(f"bitcast {type_} {pointer} to {wanted}")

    def load(
        self, block: str, index: int | str, type_: str, memory: str, unit: str = "", stem: str = "v"
    ) -> str:
        address = self.address(block, type_, index, unit)
        return self.op(f"load {type_}, {address}, align {_alignment(unit)}{ACCESS[memory]}", stem)

    def store(
        self, block: str, index: int | str, word: Word, memory: str | None, unit: str = ""
    ) -> None:
        type_, text = word
        address = self.address(block, type_, index, unit)
        access = ACCESS[memory] if memory else ""
        self.do(f"store {type_} {text}, {address}, align {_alignment(unit)}{access}")

    def words_in(self, block: str) -> str:
        return self.op(f"lshr i64 {self.load(block, -1, 'i64', 'header')}, 10")

    def tag_of(self, block: str) -> str:
        return self.load(block, -target.WORD_BYTES, "i8", "header", unit="i8")

    def allocate(self, tag: int, words: Sequence[Word], stem: str = "block") -> str:
        """A new block. Its words are computed first, so no safepoint sees it half filled."""
        module = self.module
        task = module.pointer(module.pointer("{}"))
        allocator = module.function(
            "julia.gc_alloc_obj", module.value, [task, "i64", module.value], "", ALLOCATOR
        )
        size = len(words) * target.WORD_BYTES
        first = module.immediate(header(len(words), tag))
        arguments = f"{task} null, i64 {size}, {module.value} {first}"
        block = self.op(f"call {module.value} {allocator}({arguments}) {FILLED}", stem)
        for index, word in enumerate(words):
            self.store(block, index, word, None)
        return block

    def barrier(self, parent: str, child: Value, element: str | None = None) -> None:
        """Tell the collector of a store, unless the child cannot be a young block."""
        if child.kind != "value" or child.static:
            return
        pointer = self.module.value
        pair = f"{pointer} {parent}, {pointer} {child.text}"
        if element is None:
            callee = self.module.function("julia.write_barrier", "void", [pointer, "..."], "", LEAF)
            self.do(f"call void ({pointer}, ...) {callee}({pair})")
        else:
            parameters = [pointer, pointer, "i64"]
            callee = self.module.function("passlab.field_barrier", "void", parameters, "", LEAF)
            self.do(f"call void {callee}({pair}, i64 {element})")

    def intrinsic(self, name: str, result: str, *arguments: Word) -> str:
        callee = self.module.function(name, result, [type_ for type_, _ in arguments], "", "")
        return self.op(f"call {result} {callee}({', '.join(map(' '.join, arguments))})")

    def _variable(self, symbol: str) -> str:
        """How a load or a store names a global that holds one value."""
        address = self.module.data(symbol, self.module.value)
        return f"{self.module.pointer(self.module.value)} {address}, align 8{ACCESS['global']}"

    def read_variable(self, symbol: str) -> str:
        return self.op(f"load {self.module.value}, {self._variable(symbol)}")

    def write_variable(self, symbol: str, text: str) -> None:
        self.do(f"store {self.module.value} {text}, {self._variable(symbol)}")

    # Exceptions

    def raise_(self, exception: str) -> None:
        self.write_variable("passlab_exception", exception)
        self.jump(self.handler)

    def leave_if(self, test: str, block: Block) -> None:
        onward = self.block("ok")
        self.branch(test, block, onward, UNLIKELY)
        self.enter(onward)

    def raise_if(self, test: str, static_exception: str) -> None:
        key = (self.handler, static_exception)
        if key not in self._raisers:
            here = self.current
            self._raisers[key] = self.block("raise")
            self.enter(self._raisers[key])
            self.raise_(self.module.constant(t.Symbol(static_exception)))
            self.enter(here)
        self.leave_if(test, self._raisers[key])

    def check_stack(self) -> None:
        """A function stays on one stack, so to it the limit is constant, and one check will do."""
        module = self.module
        if module.care.checks_stack:
            here = self.intrinsic(
                f"llvm.addressofreturnaddress.p0{'i8' * module.typed}", module.code
            )
            place = (
                f"{module.pointer(module.code)} {module.data('passlab_stack_limit', module.code)}"
            )
            limit = self.op(f"load {module.code}, {place}, align 8{INVARIANT}")
            is_full = self.op(f"icmp ult {module.code} {here}, {limit}")
            self.raise_if(is_full, "caml_exn_Stack_overflow")

    def propagate(self, result: str) -> None:
        """Go to the handler if a call's result says that it raised."""
        self.leave_if(self.op(f"icmp eq {self.module.value} {result}, null"), self.handler)


def _alignment(unit: str) -> int:
    return 1 if unit == "i8" else 4 if unit == "i32" else 8


def _common_kind(values: Sequence[Value], declared: t.Kind) -> str:
    kinds = {value.kind for value in values}
    if len(kinds) == 1:
        return values[0].kind
    if declared == "int" or kinds <= {"int", "bool"}:
        return "int"
    return declared if any(v.kind == declared and not v.static for v in values) else "value"
