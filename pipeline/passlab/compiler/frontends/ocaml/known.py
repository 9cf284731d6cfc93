"""Follows known functions and immutable blocks, so that calls become direct.

A functor applied at top level is replaced by a copy of its body, in which the argument's
functions are then known. Every variable is renamed, and every function gets its symbol here.
"""

from dataclasses import replace

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.folding import fold
from passlab.compiler.frontends.ocaml.interface import Knowledge
from passlab.compiler.frontends.ocaml.names import Names

# Steps that copies of functors may add to one unit.
_INSTANCE_BUDGET = 100_000

# OCaml's front end splits any function that takes more.
_MAX_ARITY = 126


def resolve(code: t.Body, names: Names, imported: Knowledge) -> t.Body:
    return Resolver(names, imported).unit(code)


class Resolver:
    def __init__(self, names: Names, imported: Knowledge) -> None:
        self.names = names
        self.blocks = dict(imported.blocks)
        self.closures = dict(imported.closures)
        self.numbers = dict(imported.numbers)
        self.functions = dict(imported.functions)
        self.functors = dict(imported.functors)
        self.renamed: dict[t.Atom, t.Atom] = {}
        self.symbols: dict[str, str] = {}
        self.built_in: dict[t.Atom, str | None] = {}
        """The function in which each block is built, unless it is a top-level value."""
        self.function: str | None = None
        self.source = ""  # of the step in hand
        self.budget = _INSTANCE_BUDGET
        self.steps: list[t.Step] = []
        self.top_level = self.steps

    def unit(self, code: t.Body) -> t.Body:
        self.inline(code, ())
        return t.Body((), self.steps, t.UNIT)

    def atom(self, atom: t.Atom) -> t.Atom:
        return self.renamed.get(atom, atom)

    def add(self, node: t.Node, like: t.Var | None = None) -> t.Var:
        var = t.Var(like.name, like.kind) if like else t.Var("value")
        self.steps.append(t.Step(var, node))
        return var

    def inline(self, body: t.Body, args: tuple[t.Atom, ...]) -> t.Atom:
        self.renamed.update(zip(body.params, args, strict=True))
        for var, node in body.steps:
            self.renamed[var] = self.step(var, node)
        return self.atom(body.result)

    def body(self, body: t.Body) -> t.Body:
        params = tuple([t.Var(param.name, param.kind) for param in body.params])
        outer, self.steps = self.steps, []
        result = self.inline(body, params)
        steps, self.steps = self.steps, outer
        return t.Body(params, steps, result)

    def copy(self, body: t.Body, args: tuple[t.Atom, ...]) -> t.Atom:
        """Add the steps of a body that has been resolved already."""
        outer = self.renamed, self.symbols
        self.renamed, self.symbols = {}, {}
        result = self.inline(body, args)
        self.renamed, self.symbols = outer
        return result

    def step(self, var: t.Var, node: t.Node) -> t.Atom:
        args = tuple([self.atom(arg) for arg in node.args])
        self.source = node.source
        match node:
            case t.SetOfClosures():
                return self.set_of_closures(node)
            case t.Field():  # the block, not the access, says whether a field can change
                return self.field(args[0], node, var)
            case t.Apply(function=None):
                return self.apply(args[0], args[1:], var)
            case t.Apply(function=str(symbol)):
                return self.call(self.symbols.get(symbol, symbol), args[0], args[1:], var)
        if node.bodies or args != node.args:
            node = replace(node, args=args, bodies=tuple([self.body(one) for one in node.bodies]))
        folded = fold(node, self.numbers)
        if isinstance(folded, t.Int):
            return folded
        result = self.add(folded, var)
        if isinstance(folded, t.Literal) and folded.kind in t.BOXED:
            self.numbers[result] = folded
        elif isinstance(folded, t.MakeBlock) and not folded.mutable:
            self.blocks[result] = args
            if self.steps is not self.top_level:
                self.built_in[result] = self.function
        return result

    def field(self, block: t.Atom, node: t.Field, like: t.Var | None = None) -> t.Atom:
        fields = self.blocks.get(block, ())
        if node.index >= len(fields):
            return self.add(replace(node, args=(block,)), like)
        field = fields[node.index]
        # Naming a variable of an enclosing function would make closures capture more.
        if not isinstance(field, t.Var) or self.built_in.get(block, self.function) == self.function:
            return field
        result = self.add(replace(node, args=(block,)), like)
        if field in self.closures:
            self.closures[result] = self.closures[field]
        return result

    def declare(self, function: t.Function) -> t.Function:
        fresh = replace(
            function, symbol=self.names.fresh(function.origin.name), var=replace(function.var)
        )
        self.functions[fresh.symbol] = fresh
        self.closures[fresh.var] = fresh.symbol
        return fresh

    def set_of_closures(self, node: t.SetOfClosures) -> t.Atom:
        functions = tuple(self.declare(function) for function in node.functions)
        for old, new in zip(node.functions, functions, strict=True):
            self.renamed[old.var] = new.var
            self.symbols[old.symbol] = new.symbol
        outer = self.function
        bodies = []
        for function, body in zip(functions, node.bodies, strict=True):
            self.function = function.symbol
            bodies.append(self.body(body))
        self.function = outer
        if functions[0].functor and self.steps is self.top_level:
            self.functors[functions[0].symbol] = bodies[0]
        return self.define(t.SetOfClosures(functions=functions, bodies=tuple(bodies)))

    def define(self, node: t.SetOfClosures) -> t.Atom:
        return self.add(node)

    def apply(self, callee: t.Atom, args: tuple[t.Atom, ...], like: t.Var | None) -> t.Atom:
        if len(args) > _MAX_ARITY:
            return self.apply(self.apply(callee, args[:_MAX_ARITY], None), args[_MAX_ARITY:], like)
        if callee not in self.closures:
            return self.add(t.Apply(args=(callee, *args), source=self.source), like)
        function = self.functions[self.closures[callee]]
        if function.tupled:
            parts = [self.field(args[0], t.Field(index=i)) for i in range(function.arity)]
            args = (*parts, *args[1:])
        if len(args) < function.arity:
            return self.partial(function, callee, args)
        taken, rest = args[: function.arity], args[function.arity :]
        result = self.call(function.symbol, callee, taken, None if rest else like)
        return self.apply(result, rest, like) if rest else result

    def call(
        self, symbol: str, callee: t.Atom, args: tuple[t.Atom, ...], like: t.Var | None
    ) -> t.Atom:
        if symbol in self.functors and self.steps is self.top_level and self.budget > 0:
            # While it is being copied, the functor is an ordinary function to its own body.
            body = self.functors.pop(symbol)
            self.budget -= sum(1 for _ in t.walk(body))
            result = self.copy(body, args)
            self.functors[symbol] = body
            return result
        return self.add(t.Apply(function=symbol, args=(callee, *args), source=self.source), like)

    def partial(self, function: t.Function, callee: t.Atom, args: tuple[t.Atom, ...]) -> t.Atom:
        kinds = function.parameters[len(args) :]
        origin = replace(function.origin, name=f"{function.origin.name}.partial")
        waiting = self.declare(t.Function("", t.Var("partial"), kinds, function.result, origin))
        params = tuple(t.Var("argument", kind) for kind in kinds)
        call = t.Step(
            t.Var("value"), t.Apply(function=function.symbol, args=(callee, *args, *params))
        )
        body = t.Body(params, [call], call.var)
        if function.functor and self.steps is self.top_level:
            self.functors[waiting.symbol] = body
        self.define(t.SetOfClosures(functions=(waiting,), bodies=(body,)))
        return waiting.var
