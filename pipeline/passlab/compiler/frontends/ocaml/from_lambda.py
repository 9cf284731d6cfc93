"""Lambda to our tree. This fixes the order of evaluation, as `ocamlopt` has it: operands
from right to left but for those in `late_reads`, and a function before its arguments unless it is
known.

There is no module block. A store into it only records which atom the field is.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from passlab.compiler.frontends.ocaml import late_reads
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.foresight import Foresight
from passlab.compiler.frontends.ocaml.late_reads import Late
from passlab.compiler.frontends.ocaml.names import Names

# Past this many fields, ocamlopt fills a block from left to right. Past this many parts, we copy a
# literal that is not lifted from a static image.
_LARGE_LITERAL = 256

# Past this many parts, a literal is lifted whole, and its parts are not shared.
_HUGE_LITERAL = 2000

Fields = Callable[[str, int | None], Sequence[t.Atom]]
"""Another unit's fields: the one at an index, or else all of them."""


def convert(
    exported: dict[str, Any],
    names: Names,
    imported: Fields,
    foresight: Foresight,
    *,
    lift: bool,
    unbox: bool,
) -> tuple[t.Body, dict[str, t.Node]]:
    """A unit's top-level code, and the static images of literals too large to be spelled in it."""
    converter = _Converter(exported, names, imported, foresight, lift, unbox)
    converter.term(exported["root"])
    fields = tuple(converter.own_field(index) for index in range(len(exported["fields"])))
    converter.add(t.Export(args=fields))
    return t.Body((), converter.steps, t.UNIT), converter.images


class _Operand(NamedTuple):
    """An operand's value, and where its steps are. `late` is the least that puts it off."""

    atom: t.Atom
    steps: slice
    late: Late | None
    assigns: bool


class _Converter:
    def __init__(
        self,
        exported: dict[str, Any],
        names: Names,
        imported: Fields,
        foresight: Foresight,
        lift: bool,
        unbox: bool,
    ) -> None:
        self.unit: str = exported["name"]
        self.nodes: list[list[Any]] = exported["nodes"]
        self.names = names
        self.imported = imported
        self.foresight = foresight
        self.lift = lift
        self.unbox = unbox
        self.scope: dict[str, t.Atom] = {}
        self.fields: dict[int, t.Atom] = {}
        self.images: dict[str, t.Node] = {}
        self.steps: list[t.Step] = []
        self.top_level = self.steps
        self.source = t.top_level(self.unit)
        self.match_failures = 0
        self.assignments = 0
        self.non_arithmetic = 0
        self.numbers: set[t.Atom] = set()
        """The results of arithmetic that are not boxed yet."""
        self.depths: dict[t.Atom, int] = {}
        """How many functions enclose each variable's definition."""
        self.captured: list[int] = []
        """For each enclosing function, the least depth from which it captures."""

    def add(self, node: t.Node, var: t.Var | None = None) -> t.Var:
        var = var or t.Var("value")
        self.steps.append(t.Step(var, node := replace(node, source=self.source)))
        self.foresight.note(var, node)
        self.depths[var] = len(self.captured)
        kind = self.foresight.arithmetic(node)
        if kind is None:
            self.non_arithmetic += 1
        elif kind in t.BOXED:
            self.numbers.add(var)
        for position, atom in enumerate(node.args):
            self.use(atom, is_called=position == 0 and isinstance(node, t.Apply))
        return var

    def use(self, atom: t.Atom, *, is_called: bool = False) -> None:
        if self.captured and self.foresight.captures(atom, is_called=is_called):
            self.captured[-1] = min(self.captured[-1], self.depths[atom])

    def primitive(self, name: str, *args: t.Atom, parameters: tuple[Any, ...] = ()) -> t.Var:
        return self.add(t.Primitive(name=name, parameters=parameters, args=args))

    def runtime(self, name: str, *args: t.Atom, allocates: bool = True) -> t.Var:
        kinds = ("value",) * len(args)
        return self.add(t.External(name=name, parameters=kinds, allocates=allocates, args=args))

    def bind(self, binder: Sequence[str]) -> t.Var:
        var = self.scope[binder[0]] = _variable(binder)
        self.depths[var] = len(self.captured)
        return var

    def body(self, index: int, binders: Sequence[Sequence[str]] = ()) -> t.Body:
        params = tuple(self.bind(binder) for binder in binders)
        outer, self.steps = self.steps, []
        result = self.term(index)
        self.use(result)
        steps, self.steps = self.steps, outer
        return t.Body(params, steps, result)

    def operand(self, index: int, kind: t.Kind = "value") -> _Operand:
        start, assignments, others = len(self.steps), self.assignments, self.non_arithmetic
        atom = self.term(index, t.Var("value", kind))
        late = None
        if self.non_arithmetic == others and (kind in t.BOXED or atom not in self.numbers):
            late = Late.VARIABLE if self.nodes[index][0] == "read" else Late.ARITHMETIC
        return _Operand(atom, slice(start, len(self.steps)), late, self.assignments > assignments)

    def put_off(self, evaluated: list[tuple[_Operand, Late]]) -> None:
        """Move the steps of late operands behind the others'. They are the last steps so far."""
        if not any(operand.assigns for operand, _ in evaluated):
            return
        order = sorted(evaluated, key=lambda e: e[0].late is not None and e[0].late <= e[1])
        if order != evaluated:
            steps = [step for operand, _ in order for step in self.steps[operand.steps]]
            self.steps[len(self.steps) - len(steps) :] = steps

    def operands(
        self, indices: Sequence[int], places: Sequence[tuple[t.Kind, Late]]
    ) -> tuple[t.Atom, ...]:
        pairs = list(zip(indices, places, strict=True))[::-1]
        evaluated = [(self.operand(index, kind), late) for index, (kind, late) in pairs]
        self.put_off(evaluated)
        return tuple(operand.atom for operand, _ in reversed(evaluated))

    def values(self, indices: Sequence[int], late: Late) -> tuple[t.Atom, ...]:
        return self.operands(indices, [("value", late)] * len(indices))

    def arguments(self, head: _Operand, late: Late, args: list[int]) -> tuple[t.Atom, ...]:
        """The function or receiver that has just been evaluated, and then its arguments."""
        evaluated = [self.operand(index) for index in reversed(args)]
        self.put_off([(head, late), *((operand, Late.ARITHMETIC) for operand in evaluated)])
        return (head.atom, *(operand.atom for operand in reversed(evaluated)))

    def term(self, index: int, var: t.Var | None = None) -> t.Atom:
        """Add the steps that compute a term. `var` is used if the last of them needs one."""
        while True:
            match self.nodes[index]:
                case ["let", binder, value, index]:
                    self.scope[binder[0]] = self.term(value, _variable(binder))
                case ["let_mutable", binder, value, index]:
                    first = self.term(value, _variable(binder))
                    self.add(t.Primitive(name="cell", args=(first,)), self.bind(binder))
                case ["let_rec", bindings, index]:
                    self.closures([(self.bind((name, "value")), f) for name, f in bindings])
                case ["sequence", first, index]:
                    self.term(first)
                case _:
                    node = self.expression(index)
                    return self.add(node, var) if isinstance(node, t.Node) else node

    def expression(self, index: int) -> t.Node | t.Atom:
        match self.nodes[index]:
            case ["var", name]:
                return self.scope[name]
            case ["primitive", name, parameters, args]:
                return self.operation(name, tuple(parameters), args)
            case ["constant_block", _, _, size] if size > _LARGE_LITERAL and not self.lift:
                return self.runtime("caml_copy_constant", self.image(self.packed(index, size)))
            case ["constant_block", _, _, size] if size > _HUGE_LITERAL:
                return self.packed(index, size)
            case ["constant_block", _, _, size]:
                return self.constant(index, size, self.add)
            case ["string" | "floats", parts] if len(parts) > _LARGE_LITERAL and not self.lift:
                return self.runtime("caml_obj_dup", self.constant(index, 0, self.image))
            case ["read", name]:
                return t.Primitive(name="read", args=(self.scope[name],))
            case ["assign", name, value]:
                cell = self.scope[name]
                assert isinstance(cell, t.Var)
                stored = self.term(value, t.Var(cell.name, cell.kind))
                self.assignments += 1
                return t.Primitive(name="assign", args=(cell, stored))
            case ["apply", callee, args]:
                return self.apply(callee, args)
            case ["function", about, *_]:
                closure = t.Var(about["name"].rpartition(".")[2])
                self.depths[closure] = len(self.captured)
                self.closures([(closure, index)])
                return closure
            case ["if", test, yes, no]:
                return t.If(args=(self.term(test),), bodies=(self.body(yes), self.body(no)))
            case ["switch", subject, may_be_int, may_be_block, ints, tags, default]:
                actions = [action for _, action in ints + tags] + [default] * (default is not None)
                return t.Switch(
                    args=(self.term(subject),),
                    bodies=tuple([self.body(action) for action in actions]),
                    ints=tuple(key for key, _ in ints),
                    tags=tuple(key for key, _ in tags),
                    may_be_int=may_be_int,
                    may_be_block=may_be_block,
                )
            case ["exit", label, args]:
                return t.Exit(label=label, args=self.values(args, Late.ARITHMETIC))
            case ["catch", body, label, binders, handler]:
                return t.Catch(label=label, bodies=(self.body(body), self.body(handler, binders)))
            case ["try", body, binder, handler]:
                return t.Try(bodies=(self.body(body), self.body(handler, [binder])))
            case ["while", test, body]:
                return t.While(bodies=(self.body(test), self.body(body)))
            case ["for", binder, first, last, upward, body]:
                bounds = (self.term(first), self.term(last))
                return t.For(upward=upward, args=bounds, bodies=(self.body(body, [binder]),))
            case ["send", manner, label, receiver, args]:
                return self.send(manner, label, receiver, args)
            case node:
                return _literal(node)

    def apply(self, callee: int, args: list[int]) -> t.Apply:
        function = self.operand(callee)
        known = self.foresight.functions.get(function.atom)
        if known is None:
            late = Late.VARIABLE if len(args) == 1 else Late.ARITHMETIC
            return t.Apply(args=self.arguments(function, late, args))
        first = self.steps[function.steps]
        is_pure = all(t.is_pure(step.node) for step in first)
        is_at_hand = not first and self.depths.get(function.atom) == len(self.captured)
        is_plain_call = (
            known.waiting == len(args)
            and not known.inlined
            and (is_at_hand if known.captures else is_pure)
        )
        late = Late.ARITHMETIC if is_plain_call else Late.NONE
        operands: tuple[t.Atom, ...]
        match self.nodes[args[0]]:
            case ["primitive", "block", _, parts] if known.tupled and len(args) == 1:
                operands = (self.add(t.MakeBlock(tag=0, args=self.values(parts, late))),)
            case _:
                operands = self.values(args, late)
        if not is_pure:
            self.steps[function.steps.start :] = self.steps[function.steps.stop :] + first
        return t.Apply(args=(function.atom, *operands))

    def closures(self, members: list[tuple[t.Var, int]]) -> None:
        for var, index in members:
            _, about, binders, *_ = self.nodes[index]
            self.foresight.declare(var, len(binders), tupled=about["tupled"])
        functions, bodies = [], []
        depth = len(self.captured)
        self.captured.append(depth + 1)
        for var, index in members:
            _, about, binders, result, body = self.nodes[index]
            failures = self.match_failures
            outer, self.source = self.source, about["name"]
            bodies.append(self.body(body, binders))
            self.source = outer
            kinds = tuple(kind for _, kind in binders)
            # After a GADT pattern that can fail, a parameter's kind holds only if it matched.
            if self.match_failures > failures or not self.unbox:
                kinds = tuple("value" if kind in t.BOXED else kind for kind in kinds)
            inline = about["inline"]
            inlined = self.foresight.measure(bodies[-1], always=inline == "always")
            functions.append(
                t.Function(
                    symbol="",
                    var=var,
                    parameters=kinds,
                    result=result if self.unbox or result == "int" else "value",
                    origin=t.Origin(about["name"], about["file"], about["line"]),
                    tupled=about["tupled"],
                    functor=about["functor"],
                    never_inline=inline == "never",
                    inlined=None if inline == "never" else inlined,
                )
            )
        outermost = self.captured.pop()
        if self.captured:
            self.captured[-1] = min(self.captured[-1], outermost)
        node = t.SetOfClosures(functions=tuple(functions), bodies=tuple(bodies))
        self.foresight.note_closures(node, captures=outermost <= depth)
        self.add(node)

    def send(self, manner: str, name: int, subject: int, args: list[int]) -> t.Node:
        label = self.term(name)
        late = Late.VARIABLE if manner == "cached" else Late.NONE
        receiver, *arguments = self.arguments(self.operand(subject), late, args)
        if manner == "self":
            methods = self.add(t.Field(index=0, mutable=True, args=(receiver,)))
            method = self.primitive("array_get", methods, label, parameters=("value", False))
        else:
            method = self.runtime("caml_get_public_method", receiver, label, allocates=False)
        return t.Apply(args=(method, receiver, *arguments))

    def constant(self, index: int, size: int, place: Callable[[t.Node], t.Atom]) -> t.Atom:
        """A constant's `size` parts lie just before it in the table, innermost first."""
        parts: dict[int, t.Atom] = {}
        for position in range(index - size, index + 1):
            match self.nodes[position]:
                case ["constant_block", tag, fields, _]:
                    args = tuple(parts[field] for field in fields)
                    parts[position] = place(t.MakeBlock(tag=tag, args=args))
                case node:
                    literal = _literal(node)
                    parts[position] = literal if isinstance(literal, t.Int) else place(literal)
        return parts[index]

    def packed(self, index: int, size: int) -> t.Packed:
        parts: list[t.Node] = []

        def place(part: t.Node) -> t.Atom:
            parts.append(part)
            return t.Symbol(str(len(parts) - 1))

        self.constant(index, size, place)
        return t.Packed(parts=tuple(parts))

    def image(self, node: t.Node) -> t.Atom:
        symbol = self.names.fresh("image")
        self.images[symbol] = node
        return t.Symbol(symbol)

    def unit_at(self, index: int) -> str | None:
        node = self.nodes[index]
        return str(node[2][0]) if node[:2] == ["primitive", "unit"] else None

    def own_field(self, index: int) -> t.Atom:
        if index not in self.fields:
            self.fields[index] = t.Global(self.names.fresh("field"))
        return self.fields[index]

    def set_own_field(self, index: int, value: t.Atom) -> t.Node | t.Atom:
        self.foresight.fields.add(value)
        if self.steps is self.top_level and index not in self.fields:
            self.fields[index] = value
            return t.UNIT
        target = self.own_field(index)
        assert isinstance(target, t.Global), "a module field is initialised twice"
        return t.Initialise(target=target, args=(value,))

    def operation(self, name: str, parameters: tuple[Any, ...], args: list[int]) -> t.Node | t.Atom:
        """The primitives that decide how their own arguments are evaluated."""
        form: list[Any] = [name, *parameters]
        match form:
            case "field", index, _, _ if unit := self.unit_at(args[0]):
                return self.own_field(index) if unit == self.unit else self.imported(unit, index)[0]
            case "set_field", index, _ if self.unit_at(args[0]) == self.unit:
                return self.set_own_field(index, self.term(args[1]))
            case ("and_also",):
                test = self.term(args[0])
                return t.If(args=(test,), bodies=(self.body(args[1]), t.Body((), [], t.Int(0))))
            case ("or_else",):
                test = self.term(args[0])
                return t.If(args=(test,), bodies=(t.Body((), [], t.Int(1)), self.body(args[1])))
            case "array", element, True if len(args) > _LARGE_LITERAL:
                return self.large_array(element, args)
            case "block", _, _ if len(args) > _LARGE_LITERAL:
                fields = self.values(args[::-1], Late.NONE)[::-1]
                return self.strict_operation(name, parameters, fields)
            case ("duplicate",) if self.nodes[args[0]][:2] == ["primitive", "array"]:
                _, _, (element, _), items = self.nodes[args[0]]
                return self.operation("array", (element, True), items)
        places = late_reads.places(name, parameters, len(args))
        return self.strict_operation(name, parameters, self.operands(args, places))

    def resume(self, function: str, args: tuple[t.Atom, ...]) -> t.Node:
        """Run a fiber until it stops, and then call its handler; see runtime/ocaml/effects.c."""

        def handler(arguments: int) -> t.Body:
            outer, self.steps = self.steps, []
            parts = map(t.Int, range(1 + arguments))
            call = tuple([self.runtime("caml_outcome", part, allocates=False) for part in parts])
            result = self.add(t.Apply(args=call))
            steps, self.steps = self.steps, outer
            return t.Body((), steps, result)

        return t.If(args=(self.runtime(function, *args),), bodies=(handler(3), handler(1)))

    def large_array(self, element: str, items: list[int]) -> t.Atom:
        """Store each element as it is computed, so that they are never all live at once."""
        array = self.runtime("caml_make_vect", t.Int(len(items)), self.term(items[0]))
        for position in range(1, len(items)):
            item = self.term(items[position])
            self.primitive("array_set", array, t.Int(position), item, parameters=(element, False))
        return array

    def strict_operation(
        self, name: str, parameters: tuple[Any, ...], args: tuple[t.Atom, ...]
    ) -> t.Node | t.Atom:
        form: list[Any] = [name, *parameters]
        match form:
            case ("identity",):
                return args[0]
            case ("ignore",):
                return t.UNIT
            case "known_int", value:
                return t.Int(value)
            case "exception", exception:
                self.match_failures += exception == "Match_failure"
                return t.Symbol(f"caml_exn_{exception}")
            case "unit", unit:
                return t.MakeBlock(tag=0, args=tuple(self.imported(unit, None)))
            case "offset_int", amount:
                return t.Primitive(name="int_op", parameters=("add",), args=(*args, t.Int(amount)))
            case "block", tag, mutable:
                return t.MakeBlock(tag=tag, mutable=mutable, args=args)
            case "field", index, kind, mutable:
                return t.Field(index=index, kind=kind, mutable=mutable, args=args)
            case "array", _, _ if not args:
                return t.Symbol("caml_atoms")
            case "array", "float", mutable:
                return t.MakeBlock(tag=t.DOUBLE_ARRAY_TAG, mutable=mutable, args=args)
            case "array", element, _:
                array = self.add(t.MakeBlock(tag=0, mutable=True, args=args))
                return self.runtime("caml_make_array", array) if element == "any" else array
            case "array_set", _, _ if self.unit == "CamlinternalMod":
                # Recursive modules are tied by overwriting immutable fields, and root placement
                # trusts a block to keep alive whatever was read from those.
                old = self.primitive("array_get", *args[:2], parameters=parameters)
                self.runtime("caml_retain", old, allocates=False)
            case ("duplicate",):
                return self.runtime("caml_obj_dup", *args)
            case "runtime", function:
                return self.runtime(function, *args)
            case "resume", function, count:
                return self.resume(function, args[:count])
            case "external", function, kinds, result, allocates:
                return t.External(
                    name=function,
                    parameters=tuple(kinds),
                    result=result,
                    allocates=allocates,
                    args=args,
                )
        return t.Primitive(name=name, parameters=parameters, args=args)


def _variable(binder: Sequence[str]) -> t.Var:
    name, kind = binder
    return t.Var(name.rpartition("_")[0], kind)


def _literal(node: list[Any]) -> t.Literal | t.Int:
    match node:
        case ["int", value]:
            return t.Int(value)
        case ["string", text]:
            return t.Literal(kind="string", value=text.encode("latin-1"))
        case ["number", kind, value]:
            return t.Literal(kind=kind, value=value)
        case ["floats", values]:
            return t.Literal(kind="floats", value=tuple(values))
    raise AssertionError(f"unknown Lambda node {node[0]}")
