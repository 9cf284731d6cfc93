"""Passes tuples and constructors through branches and loops as their parts.

A web is a group of variables joined by flows. It is split if all that enters it is made on the
spot, and all that is done with it is to match it and to read its fields. Its variables then hold a
number for the constructor: itself for a constant, and a negative one for a block. The fields go
through mutable variables, which LLVM puts in registers. A tuple may also be the function's result;
it is then built again, once, so that nothing can tell it from the first.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.specialise import flows, references
from passlab.compiler.ir.graphs import reachable

_MOST_FIELDS = 8
_FIRST_SPECIAL_TAG = 244


@dataclass(frozen=True)
class _Web:
    size: int
    tag: int
    """Of one of its blocks."""


def split(code: t.Body) -> t.Body:
    uses = Counter(t.atoms(t.Node(bodies=(code,))))
    for function in flows.functions_in(code):
        if webs := dict(_webs(function, uses)):
            steps, result = _Splitter(webs).steps(function, None)
            function.steps[:] = steps
            function.result = result
    return code


def _webs(function: t.Body, uses: Counter[t.Atom]) -> Iterator[tuple[t.Atom, _Web]]:
    last = [step for step in t.tail_steps(function) if isinstance(step.node, t.CONTROL)]
    joins = flows.within(function)
    for var, _ in last:
        del joins[var]
    neighbours: dict[t.Atom, list[t.Atom]] = defaultdict(list)
    harmless = Counter(source for sources in joins.values() for source in sources)
    for var, sources in joins.items():
        for source in (source for source in sources if not isinstance(source, t.Int)):
            neighbours[var].append(source)
            neighbours[source].append(var)
    blocks: dict[t.Atom, t.MakeBlock] = {}
    for var, node in t.walk(function, into_functions=False):
        if isinstance(node, t.MakeBlock) and var in neighbours and _is_ordinary(node):
            blocks[var] = node
        elif isinstance(node, t.Field | t.Switch | t.If) or _is(node, "is_int", "assign"):
            harmless[node.args[0]] += 1
    ends = [function, *(body for step in last for body in t.tail_bodies(step.node))]
    returned = Counter(body.result for body in ends)

    seen: set[t.Atom] = set()
    for block in (block for block in blocks if block not in seen):
        members = reachable([block], neighbours.get)
        seen |= members
        if not all(one in joins or one in blocks for one in members):
            continue
        shapes = {(len(blocks[one].args), blocks[one].tag) for one in members if one in blocks}
        entering = (
            atom for one in members if isinstance(one, t.Var) for atom in joins.get(one, ())
        )
        constants = [atom.value for atom in entering if isinstance(atom, t.Int)]
        is_tuple = len(shapes) == 1 and not constants
        if min(constants, default=0) >= 0 and all(
            uses[one] == harmless[one] + returned[one] * is_tuple for one in members
        ):
            yield from ((one, _Web(*max(shapes))) for one in members)


def _is_ordinary(block: t.MakeBlock) -> bool:
    has_plain_tag = block.tag < _FIRST_SPECIAL_TAG or block.tag == t.DOUBLE_ARRAY_TAG
    return has_plain_tag and not block.mutable and 0 < len(block.args) <= _MOST_FIELDS


def _is(node: t.Node, *primitives: str) -> bool:
    return isinstance(node, t.Primitive) and node.name in primitives


class _Splitter:
    def __init__(self, webs: dict[t.Atom, _Web]) -> None:
        self.webs = webs
        self.cells: dict[t.Atom, list[t.Var]] = {}
        self.parts: dict[t.Atom, tuple[t.Atom, ...]] = {}
        self.numbers: dict[t.Atom, t.Atom] = {}
        self.targets: dict[int, tuple[t.Var, ...]] = {}

    def declare(self, var: t.Var, out: list[t.Step]) -> None:
        if var in self.webs:
            self.cells[var] = [t.Var(var.name) for _ in range(self.webs[var].size)]
            out += map(references.new_cell, self.cells[var])

    def send(self, source: t.Atom, target: t.Atom, out: list[t.Step]) -> t.Atom:
        """Store the fields of what flows into `target`, and give what flows in its place."""
        if target in self.webs:
            out += map(references.assign, self.cells[target], self.parts.get(source, ()))
        return self.numbers.get(source, source)

    def receive(self, var: t.Var, source: t.Atom, out: list[t.Step]) -> None:
        if var in self.webs:
            parts = [t.Var(var.name) for _ in self.cells[source]]
            out += map(references.read, self.cells[source], parts)
            self.parts[var] = tuple(parts)

    def steps(self, body: t.Body, target: t.Var | None) -> tuple[list[t.Step], t.Atom]:
        out: list[t.Step] = []
        for param in body.params:
            self.receive(param, param, out)
        for step in body.steps:
            self.step(*step, out)
        if flows.leaves(body):
            return out, body.result
        if target in self.webs:
            return out, self.send(body.result, target, out)
        if body.result in self.webs:
            whole = t.MakeBlock(tag=self.webs[body.result].tag, args=self.parts[body.result])
            out.append(t.Step(t.Var("result"), whole))
            return out, out[-1].var
        return out, body.result

    def step(self, var: t.Var, node: t.Node, out: list[t.Step]) -> None:
        subject = node.args[0] if node.args else t.UNIT
        number = self.numbers.get(subject, subject)
        match node:
            case t.SetOfClosures():
                return out.append(t.Step(var, node))
            case t.MakeBlock() if var in self.webs:
                self.parts[var], self.numbers[var] = node.args, t.Int(-1 - node.tag)
                return None
            case t.Catch(bodies=(_, body)) | t.Loop(bodies=(body,)):
                self.targets[node.label] = body.params
                for param in body.params:
                    self.declare(param, out)
                node = self.sent(node, body.params, out)
            case t.Exit():
                node = self.sent(node, self.targets[node.label], out)
            case t.Primitive(name="cell") if var in self.webs:
                self.declare(var, out)
                node = self.sent(node, (var,), out)
            case _ if subject not in self.webs:
                pass
            case t.Primitive(name="read"):
                self.receive(var, subject, out)
            case t.Primitive(name="assign"):
                node = replace(node, args=(subject, self.send(node.args[1], subject, out)))
            case t.Primitive(name="is_int"):
                node = t.Primitive(name="test", parameters=("int", "sge"), args=(number, t.Int(0)))
            case t.Field():
                var.kind = node.kind if var.kind == "value" else var.kind
                part = self.parts[subject][node.index : node.index + 1] or (t.UNIT,)
                node = t.Primitive(name=t.KNOWN, args=part)
            case t.Switch():
                ints = (*node.ints, *(-1 - tag for tag in node.tags))
                node = replace(node, ints=ints, tags=(), may_be_int=True, may_be_block=False)
                node = replace(node, args=(number,))
            case t.If():
                node = replace(node, args=(number,))
        if node.bodies:
            self.declare(var, out)
            bodies = [t.Body(body.params, *self.steps(body, var)) for body in node.bodies]
            node = replace(node, bodies=tuple(bodies))
        out.append(t.Step(var, node))
        return self.receive(var, var, out) if node.bodies else None

    def sent(self, node: t.Node, targets: tuple[t.Var, ...], out: list[t.Step]) -> t.Node:
        pairs = zip(node.args, targets, strict=False)
        return replace(node, args=tuple([self.send(arg, target, out) for arg, target in pairs]))
