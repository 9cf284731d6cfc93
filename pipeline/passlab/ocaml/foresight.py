"""Which functions `ocamlopt` would know at a call, because that decides its order of evaluation.

It evaluates a known function after the arguments, and any other before them. What it knows is
less than `known.py` finds, since it never copies a functor.
"""

from passlab.ocaml import tree as t
from passlab.ocaml.interface import Knowledge


class Foresight:
    def __init__(self, imported: Knowledge) -> None:
        self._blocks = dict(imported.blocks)
        self._functions: dict[t.Atom, tuple[int, t.Atom]] = {}
        """The arguments that each function still waits for, and the atom that it then returns."""
        for atom, symbol in imported.closures.items():
            function = imported.functions[symbol]
            self.declare(atom, function.arity, tupled=function.tupled)

    def knows(self, callee: t.Atom) -> bool:
        return callee in self._functions

    def declare(
        self, closure: t.Atom, arity: int, result: t.Atom = t.UNIT, *, tupled: bool
    ) -> None:
        self._functions[closure] = (1 if tupled else arity, result)

    def note(self, var: t.Var, node: t.Node) -> None:
        match node:
            case t.SetOfClosures():
                for function, body in zip(node.functions, node.bodies, strict=True):
                    self.declare(function.var, function.arity, body.result, tupled=function.tupled)
            case t.MakeBlock(mutable=False):
                self._blocks[var] = node.args
            case t.Field(args=(block,)) if node.index < len(self._blocks.get(block, ())):
                self._equate(var, self._blocks[block][node.index])
            case t.Apply(args=(callee, *arguments)) if self.knows(callee):
                waiting, result = self._functions[callee]
                if len(arguments) == waiting:
                    self._equate(var, result)
                elif len(arguments) < waiting:
                    self._functions[var] = (waiting - len(arguments), result)

    def _equate(self, var: t.Var, atom: t.Atom) -> None:
        if atom in self._blocks:
            self._blocks[var] = self._blocks[atom]
        if atom in self._functions:
            self._functions[var] = self._functions[atom]
