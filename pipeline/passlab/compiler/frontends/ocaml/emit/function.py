"""The code of one function: control flow, variables, closures and applications.

Numbers stay unboxed until something needs a block, and a call of the function itself in tail
position is a loop.
"""

import re
from collections.abc import Callable, Sequence

from passlab.compiler.frontends.ocaml import care
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.emit import (
    arithmetic,
    bigarrays,
    calls,
    data,
    externals,
    memory,
)
from passlab.compiler.frontends.ocaml.emit.builder import UNIT, Block, Join, Value, tagged
from passlab.compiler.frontends.ocaml.emit.calls import Callee, Signature
from passlab.compiler.frontends.ocaml.emit.module import FUNCTION, NEVER_INLINE, Module, double

# Each takes the builder, the primitive's static parameters, then its operands.
_PRIMITIVES: dict[str, Callable[..., Value]] = {
    "not": arithmetic.not_,
    "int_op": arithmetic.int_op,
    "number_op": arithmetic.number_op,
    "shift": arithmetic.shift,
    "divide": arithmetic.divide,
    "convert": arithmetic.convert,
    "test": arithmetic.test,
    "compare": arithmetic.compare,
    "swap16": arithmetic.swap16,
    "is_int": arithmetic.is_int,
    "set_field": memory.set_field,
    "set_computed_field": memory.set_computed_field,
    "offset_ref": memory.offset_ref,
    "exchange": memory.exchange,
    "compare_and_set": memory.compare_and_set,
    "fetch_and_add": memory.fetch_and_add,
    "opaque": memory.opaque,
    "array_length": memory.array_length,
    "array_get": memory.array_get,
    "array_set": memory.array_set,
    "bytes_length": memory.bytes_length,
    "bytes_get": memory.bytes_get,
    "bytes_set": memory.bytes_set,
    "bigarray_dimension": bigarrays.dimension,
    "bigarray_get": bigarrays.get,
    "bigarray_set": bigarrays.set_,
    "bigstring_get": bigarrays.string_get,
    "bigstring_set": bigarrays.string_set,
}

# Where a value goes: to a join, or (None) to the caller.
Destination = Join | None


def define_function(module: Module, function: t.Function, body: t.Body, *, inline: bool) -> None:
    signature = Signature.of(module, function.symbol)
    b = Callee(module, function.symbol, signature, [_stem(param) for param in body.params])
    b.belong_to(function.origin.name)
    _Emitter(b, function).function_body(body)
    b.close(FUNCTION if inline else NEVER_INLINE)
    module.origins[function.symbol] = origin = function.origin
    if not signature.is_generic:
        symbol = calls.generic_entry(module, function.symbol)
        entry = Callee(module, symbol, Signature.generic(function.arity))
        entry.belong_to(f"{origin.name} (entry)")
        code, tail = signature.declare(module, function.symbol), signature.result == "value"
        result = calls.call(entry, code, signature, entry.arguments, entry.closure, tail=tail)
        if not tail:
            entry.return_(result)
        entry.close()
        module.origins[symbol] = t.Origin(f"{origin.name} (entry)", origin.file, origin.line)


def define_top_level(module: Module, symbol: str, body: t.Body, source: str) -> None:
    b = Callee(module, symbol, calls.TOP_LEVEL)
    b.belong_to(source)
    _Emitter(b, None).function_body(body)
    b.close(NEVER_INLINE)


def _stem(var: t.Var) -> str:
    return re.sub(r"[^A-Za-z0-9_]|^[0-9]+", "", var.name) or "v"


class _Emitter:
    def __init__(self, b: Callee, function: t.Function | None) -> None:
        self.b = b
        self.module = b.module
        self.function = function
        self.values: dict[t.Var, Value] = {}
        self.exits: dict[int, Join] = {}
        self.start = b.block("start")
        self.boxed: set[t.Atom] = set()
        self.turns: list[tuple[Block, list[str]]] = []

    def function_body(self, body: t.Body) -> None:
        b = self.b
        if self.module.care.keeps_boxes:
            self.boxed = care.needing_boxes(body)
        params = [
            Value(a.kind, b.name(_stem(p))) for a, p in zip(b.arguments, body.params, strict=True)
        ]
        self.values.update(zip(body.params, params, strict=True))
        self.turns.append((b.entry, [argument.text for argument in b.arguments]))
        b.enter(self.start)
        self.body(body, None)
        b.enter(b.entry)
        b.jump(self.start)
        for index, param in enumerate(params):
            edges = ", ".join(f"[ {texts[index]}, {block.label} ]" for block, texts in self.turns)
            phi = f"{param.text} = phi {self.module.type_of(param.kind)} {edges}"
            self.start.lines.insert(index, phi)

    # Atoms

    def atom(self, atom: t.Atom) -> Value:
        if isinstance(atom, t.Var):
            return self.values.get(atom) or self.captured(atom)
        if isinstance(atom, t.Int):
            return tagged(atom.value)
        static = None if isinstance(atom, t.Global) else self.module.constant(atom)
        if atom in self.module.known.numbers:
            return _number(self.module.known.numbers[atom], static)
        if isinstance(atom, t.Global):
            return self.narrowed(Value("value", self.b.read_variable(atom.name)), atom.kind)
        return Value("value", static or "", static)

    def captured(self, var: t.Var) -> Value:
        """Read where it is used, a captured variable is never live longer than its closure."""
        assert self.function, f"{var.name} is not in scope"
        offsets = self.module.offsets
        name, own = offsets.place(self.function.symbol)
        block = offsets.blocks[name]
        if var in block.variables:
            closure, kind = Value("value", self.b.closure), "int" if var.kind == "int" else "value"
            index = block.variables[var] - own
            return memory.field(self.b, closure, index, kind, mutable=False, stem=_stem(var))
        (sibling,) = (function for function in block.functions if function.var is var)
        return self.project(self.b.closure, offsets.place(sibling.symbol).offset - own)

    def project(self, closure: str, words: int) -> Value:
        if not words:
            return Value("value", closure)
        b, plain, counted = self.b, self.module.value, self.module.pointer("i64", 10)
        start = b.cast(closure, plain, counted)
        inner = b.op(f"getelementptr i64, {counted} {start}, i64 {words}")
        return Value("value", b.cast(inner, counted, plain))

    def narrowed(self, value: Value, kind: t.Kind) -> Value:
        """Hold a known immediate as an integer, so that it never takes a root slot."""
        if kind == "int" and value.kind == "value":
            return Value("int", self.b.held_as(value, "int"))
        return value

    def bind(self, variables: Sequence[t.Var], values: Sequence[Value]) -> None:
        for var, value in zip(variables, values, strict=True):
            if value.kind in t.BOXED and var in self.boxed:
                self.values[var] = Value("value", self.b.held_as(value, "value"))
            else:
                self.values[var] = self.narrowed(value, var.kind)

    # Control

    def body(self, body: t.Body, destination: Destination) -> None:
        """Emit a body and send its value on. This always leaves the builder closed."""
        b, tail = self.b, body.tail
        for step in body.steps:
            var, node = step
            b.source = node.source or b.source
            if isinstance(node, t.CONTROL):
                if step is tail:
                    return self.control(node, destination)
                join = Join([var.kind])
                self.control(node, join)
                (value,) = b.meet(join)
            elif isinstance(node, t.Apply):
                value = self.apply(node, tail=step is tail and destination is None)
            else:
                value = self.simple(var, node)
            if not b.open:
                return None
            self.bind([var], [value])
        if destination is None:
            return b.return_(self.atom(body.result))
        return b.arrive(destination, self.atom(body.result))

    def control(self, node: t.Node, destination: Destination) -> None:
        b = self.b
        match node:
            case t.If():
                otherwise = b.split(b.held_as(self.atom(node.args[0]), "bool"))
                self.body(node.bodies[0], destination)
                b.enter(otherwise)
                self.body(node.bodies[1], destination)
            case t.Switch():
                self.switch(node, destination)
            case t.Catch(bodies=(body, handler)):
                outer = self.exits.get(node.label)
                join = self.exits[node.label] = Join([param.kind for param in handler.params])
                self.body(body, destination)
                if outer:
                    self.exits[node.label] = outer
                values = b.meet(join)
                if b.open:
                    self.bind(handler.params, values)
                    self.body(handler, destination)
            case t.Loop(bodies=(body,)):
                self.loop(node, body, destination)
            case t.Try(bodies=(body, handler)):
                self.try_(body, handler, destination)

    def loop(self, node: t.Loop, body: t.Body, destination: Destination) -> None:
        b, head = self.b, self.b.block("loop")
        turns = self.exits[node.label] = Join([param.kind for param in body.params])
        b.arrive(turns, *map(self.atom, node.args))
        params = [Value(param.kind, b.name(_stem(param))) for param in body.params]
        self.values.update(zip(body.params, params, strict=True))
        b.enter(head)
        self.body(body, destination)
        phis = b.lead_to(head, turns.paths, turns.kinds)
        head.lines[:0] = [f"{param.text} = {phi}" for param, phi in zip(params, phis, strict=True)]

    def try_(self, body: t.Body, handler: t.Body, destination: Destination) -> None:
        b = self.b
        join = destination or Join([b.signature.result])
        outer, b.handler = b.handler, b.block("handler")
        self.body(body, join)
        caught, b.handler = b.handler, outer
        if destination is None:
            (value,) = b.meet(join)
            if b.open:
                b.return_(value)
        if caught.reached:
            b.enter(caught)
            self.bind(handler.params, [Value("value", b.read_variable("passlab_exception"))])
            self.body(handler, destination)

    def switch(self, node: t.Switch, destination: Destination) -> None:
        b = self.b
        subject = self.atom(node.args[0])
        cases = [b.block("case") for _ in node.bodies]
        if len(cases) > len(node.ints) + len(node.tags):
            default = cases[-1]
        else:
            default = b.block("impossible")
            default.lines.append("unreachable")

        def dispatch(type_: str, selector: str, keys: tuple[int, ...], first: int) -> None:
            targets = cases[first : first + len(keys)]
            arms = " ".join(
                f"{type_} {k}, label {c.label}" for k, c in zip(keys, targets, strict=True)
            )
            b.finish(
                f"switch {type_} {selector}, label {default.label} [ {arms} ]", default, *targets
            )

        both = node.may_be_int and node.may_be_block
        blocks = b.split(arithmetic.is_int(b, subject).text) if both else b.current
        if node.may_be_int:
            dispatch("i64", b.held_as(subject, "untagged"), node.ints, 0)
        if node.may_be_block or not node.may_be_int:
            b.enter(blocks)
            tag = b.op(f"zext i8 {b.tag_of(b.held_as(subject, 'value'))} to i32")
            dispatch("i32", tag, node.tags, len(node.ints))
        for case, body in zip(cases, node.bodies, strict=True):
            if case.reached:
                b.enter(case)
                self.body(body, destination)

    def evaluate(self, body: t.Body) -> Value:
        join = Join(["int"])
        self.body(body, join)
        return self.b.meet(join)[0]

    def while_(self, test: t.Body, body: t.Body) -> None:
        b = self.b
        head = b.block("while")
        b.jump(head)
        b.enter(head)
        holds = self.evaluate(test)
        if b.open:
            done = b.split(b.held_as(holds, "bool"))
            self.evaluate(body)
            if b.open:
                b.jump(head)
            b.enter(done)

    def for_(self, node: t.For, first: str, last: str) -> None:
        b, (body,) = self.b, node.bodies
        loop, done = b.block("for"), b.block("done")
        edges = [f"[ {first}, {b.current.label} ]"]
        b.branch(b.op(f"icmp {'sgt' if node.upward else 'slt'} i64 {first}, {last}"), done, loop)
        b.enter(loop)
        counter = b.name(_stem(body.params[0]))
        self.bind(body.params, [Value("int", counter)])
        self.evaluate(body)
        b.source = node.source or b.source
        if b.open:
            # The test comes before the step, so a bound of max_int does not wrap.
            following = b.op(f"add nsw i64 {counter}, {2 if node.upward else -2}")
            edges.append(f"[ {following}, {b.current.label} ]")
            b.branch(b.op(f"icmp eq i64 {counter}, {last}"), done, loop)
        loop.lines.insert(0, f"{counter} = phi i64 {', '.join(edges)}")
        b.enter(done)

    def apply(self, node: t.Apply, *, tail: bool) -> Value:
        b = self.b
        callee, *arguments = node.args
        values = [self.atom(argument) for argument in arguments]
        if node.function is None:
            if not tail:
                b.check_stack()
            return calls.apply(b, b.held_as(self.atom(callee), "value"), values, tail=tail)
        signature = Signature.of(self.module, node.function)
        closed = self.module.known.conventions[node.function].closed
        own = self.function
        if tail and own and node.function == own.symbol and (closed or callee is own.var):
            texts = [
                b.held_as(v, kind) for v, kind in zip(values, signature.parameters, strict=True)
            ]
            self.turns.append((b.current, texts))
            b.jump(self.start)
            return UNIT
        closure = "undef" if closed else b.held_as(self.atom(callee), "value")
        tail = tail and signature.result == b.signature.result == "value"
        if not tail and self.module.known.conventions[node.function].deep:
            b.check_stack()
        code = signature.declare(self.module, node.function)
        result = calls.call(b, code, signature, values, closure, tail=tail)
        kind = self.module.known.functions[node.function].result
        return self.narrowed(result, kind) if b.open else result

    # Everything else

    def simple(self, var: t.Var, node: t.Node) -> Value:
        b = self.b
        args = [self.atom(arg) for arg in node.args]
        match node:
            case t.Primitive(name="raise"):
                b.raise_(b.held_as(args[0], "value"))
            case t.Primitive(name=t.KNOWN):
                return args[0]
            case t.Primitive(name="cell" | "read" | "assign"):
                return self.cell(var, node, args)
            case t.Primitive():
                return _PRIMITIVES[node.name](b, *node.parameters, *args)
            case t.Field():
                return memory.field(
                    b, args[0], node.index, node.kind, mutable=node.mutable, stem=_stem(var)
                )
            case t.MakeBlock(args=()):
                return self.atom(t.Symbol("caml_atoms"))
            case t.MakeBlock():
                kind = "float" if node.tag == t.DOUBLE_ARRAY_TAG else "value"
                words = [memory.word(b, arg, kind) for arg in args]
                return Value("value", b.allocate(node.tag, words, _stem(var)))
            case t.Literal():
                return self.literal(node)
            case t.SetOfClosures():
                self.set_of_closures(node)
            case t.External():
                return externals.call(b, node, args)
            case t.Initialise():
                b.write_variable(node.target.name, b.held_as(args[0], "value"))
            case t.Exit():
                b.arrive(self.exits[node.label], *args)
            case t.While():
                self.while_(*node.bodies)
            case t.For():
                self.for_(node, *(b.held_as(bound, "int") for bound in args))
        return UNIT

    def cell(self, var: t.Var, node: t.Primitive, args: list[Value]) -> Value:
        """A mutable variable. Its `Value` is the address of a stack slot of its kind."""
        b = self.b
        if node.name == "cell":
            kind = var.kind
            cell = Value(f"cell {kind}", b.name("cell"))
            b.entry.lines.insert(0, f"{cell.text} = alloca {self.module.type_of(kind)}")
        else:
            cell = args[0]
            kind = cell.kind.removeprefix("cell ")
        type_ = self.module.type_of(kind)
        address = f"{self.module.pointer(type_)} {cell.text}"
        if node.name == "read":
            return Value(kind, b.op(f"load {type_}, {address}"))
        b.do(f"store {b.typed((args or [UNIT])[-1], kind)}, {address}")
        return cell if node.name == "cell" else UNIT

    def literal(self, node: t.Literal) -> Value:
        """A constant that was not lifted is allocated each time it is evaluated."""
        match node.value:
            case bytes(text):
                return Value("value", self.b.allocate(t.STRING_TAG, data.string_words(text)))
            case tuple(floats):
                words = [("double", double(bits)) for bits in floats]
                return Value("value", self.b.allocate(t.DOUBLE_ARRAY_TAG, words))
        return _number(node, None)

    def set_of_closures(self, node: t.SetOfClosures) -> None:
        b, offsets = self.b, self.module.offsets
        unborn = {function.var for function in node.functions}
        patches = []
        for block in offsets.blocks_of(node):
            words = data.closure_words(self.module, block)
            words += [
                memory.word(b, UNIT if v in unborn else self.atom(v)) for v in block.variables
            ]
            start = b.allocate(t.CLOSURE_TAG, words, _stem(block.functions[0].var))
            patches += [
                (start, index, var) for var, index in block.variables.items() if var in unborn
            ]
            for function in block.functions:
                offset = offsets.place(function.symbol).offset
                self.values[function.var] = self.project(start, offset)
                unborn.remove(function.var)
        for start, index, var in patches:
            memory.set_field(b, index, "value", Value("value", start), self.values[var])


def _number(literal: t.Literal, static: str | None) -> Value:
    assert isinstance(literal.value, int)
    text = double(literal.value) if literal.kind == "float" else str(literal.value)
    return Value(literal.kind, text, static)
