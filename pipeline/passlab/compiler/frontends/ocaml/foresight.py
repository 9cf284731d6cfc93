"""What `ocamlopt` would know of the function at a call, which decides its order of evaluation.

It evaluates a known function after the arguments, and any other before them. It puts off an
argument (see `late_reads`) only where it makes a plain call, so not where it inlines. What it
knows is less than `known.py` finds, since it never copies a functor.
"""

import math
from dataclasses import dataclass, replace

from passlab.compiler.frontends.ocaml import late_reads
from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.interface import Knowledge

# ocamlopt inlines a function whose size is at most this, plus one for each parameter.
_SMALL = 10

_NODE_SIZES: dict[type[t.Node], int] = {
    t.Literal: 1,
    t.Field: 1,
    t.If: 2,
    t.Catch: 1,
    t.Exit: 0,
    t.Try: 8,
    t.While: 16,
    t.For: 18,
}
_PRIMITIVE_SIZES = {"cell": 0, "read": 0, "assign": 1, "raise": 4, "bytes_length": 5}


@dataclass(frozen=True)
class Foreseen:
    waiting: int
    """The arguments that it still waits for."""
    result: t.Atom = t.UNIT
    inlined: t.Inlined | None = None
    tupled: bool = False
    captures: bool = False


class Foresight:
    def __init__(self, imported: Knowledge) -> None:
        self._blocks = dict(imported.blocks)
        self.functions: dict[t.Atom, Foreseen] = {}
        self._constants: set[t.Atom] = set()
        self.fields: set[t.Atom] = set()
        """The module's fields, which functions reach without capturing them."""
        for atom, symbol in imported.closures.items():
            function = imported.functions[symbol]
            self.declare(atom, function.arity, function.inlined, tupled=function.tupled)

    def declare(
        self, closure: t.Atom, arity: int, inlined: t.Inlined | None = None, *, tupled: bool
    ) -> None:
        self.functions[closure] = Foreseen(1 if tupled else arity, t.UNIT, inlined, tupled)

    def captures(self, outer: t.Atom, *, is_called: bool) -> bool:
        """Whether a function needs a closure to use a value from outside it."""
        if is_called and outer in self.functions and not self.functions[outer].captures:
            return False
        return isinstance(outer, t.Var) and not (outer in self._constants or outer in self.fields)

    def note_closures(self, node: t.SetOfClosures, *, captures: bool) -> None:
        for function, body in zip(node.functions, node.bodies, strict=True):
            declared = self.functions[function.var]
            self.functions[function.var] = replace(
                declared, result=body.result, inlined=function.inlined, captures=captures
            )

    def note(self, var: t.Var, node: t.Node) -> None:
        match node:
            case t.Literal():
                self._constants.add(var)
            case t.MakeBlock(mutable=False):
                self._blocks[var] = node.args
                if all(isinstance(a, t.Int) or a in self._constants for a in node.args):
                    self._constants.add(var)
            case t.Field(args=(block,)) if node.index < len(self._blocks.get(block, ())):
                self._equate(var, self._blocks[block][node.index])
            case t.Apply(args=(callee, *arguments)) if known := self.functions.get(callee):
                if len(arguments) == known.waiting:
                    self._equate(var, known.result)
                elif len(arguments) < known.waiting:
                    # A partial application is a function that only calls, and so is small.
                    waiting, inlined = known.waiting - len(arguments), t.Inlined(_SMALL)
                    self.functions[var] = Foreseen(waiting, known.result, inlined, captures=True)

    def inlined_at(self, node: t.Node) -> t.Inlined | None:
        """What takes the place of a call, if anything does."""
        known = self.functions.get(node.args[0]) if isinstance(node, t.Apply) else None
        return known.inlined if known and known.waiting == len(node.args) - 1 else None

    def arithmetic(self, node: t.Node) -> t.Kind | None:
        """As `late_reads.arithmetic`, but seeing through a call that is inlined."""
        inlined = self.inlined_at(node)
        return inlined.arithmetic if inlined else late_reads.arithmetic(node, self._constants)

    def measure(self, body: t.Body, *, always: bool) -> t.Inlined | None:
        """What ocamlopt would make of calls to a function with this body."""
        limit = math.inf if always else _SMALL + len(body.params)
        inside: set[t.Atom] = {*body.params, *(step.var for step in body.steps)}
        size = self._atom_size(body.result, inside)
        for _, node in t.walk(body, into_functions=False):
            if isinstance(node, t.SetOfClosures) or size > limit:
                return None
            for nested in node.bodies:
                inside.update(nested.params, (step.var for step in nested.steps))
                size += self._atom_size(nested.result, inside)
            operands = node.args
            if isinstance(node, t.Apply) and (known := self.functions.get(operands[0])):
                operands = operands[not known.captures :]
            size += self._node_size(node) + sum(self._atom_size(a, inside) for a in operands)
        if size > limit:
            return None
        kinds: dict[t.Atom, t.Kind | None] = {s.var: self.arithmetic(s.node) for s in body.steps}
        return t.Inlined(size, kinds.get(body.result, "value") if all(kinds.values()) else None)

    def _atom_size(self, atom: t.Atom, inside: set[t.Atom]) -> int:
        if atom in inside:
            return 0
        is_field = atom in self.fields or isinstance(atom, t.Global | t.StaticClosure)
        return 2 if is_field and atom not in self._constants else 1

    def _node_size(self, node: t.Node) -> int:
        match node:
            case t.Apply(args=(callee, *_)):
                inlined = self.inlined_at(node)
                return inlined.size if inlined else 4 if callee in self.functions else 6
            case t.MakeBlock():
                return 5 + len(node.args)
            case t.External():
                return (10 if node.allocates else 4) + len(node.args)
            case t.Switch():
                return 5 * ((len(node.ints) > 1) + (len(node.tags) > 1))
            case t.Primitive(name="set_field", parameters=(_, kind)):
                return 4 if kind == "value" else 1
            case t.Primitive(name="array_get" | "array_set", parameters=(element, bool(checked))):
                is_generic, stores = bool(element == "any"), node.name == "array_set"
                return 2 + 6 * checked + 10 * is_generic + stores * (4 if is_generic else 2)
            case t.Primitive(name="bytes_get" | "bytes_set", parameters=(8, True)):
                return 6
            case t.Primitive():
                return _PRIMITIVE_SIZES.get(node.name, 2)
        return _NODE_SIZES.get(type(node), 2)

    def _equate(self, var: t.Var, atom: t.Atom) -> None:
        if atom in self._blocks:
            self._blocks[var] = self._blocks[atom]
        if atom in self.functions:
            self.functions[var] = self.functions[atom]
