"""Turns a mutable block into variables, if only its own function reads and writes its fields."""

from collections import Counter

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.specialise import flows

_MOST_FIELDS = 8


def localise(code: t.Body) -> t.Body:
    uses = Counter(t.atoms(t.Node(bodies=(code,))))
    cells: dict[t.Atom, list[t.Var]] = {}
    for function in flows.functions_in(code):
        blocks: dict[t.Atom, t.MakeBlock] = {}
        accesses: Counter[t.Atom] = Counter()
        for var, node in t.walk(function, into_functions=False):
            if isinstance(node, t.MakeBlock) and node.mutable and len(node.args) <= _MOST_FIELDS:
                blocks[var] = node
            elif (index := _accessed(node)) is not None and node.args[0] in blocks:
                accesses[node.args[0]] += index < len(blocks[node.args[0]].args)
        for block, made in blocks.items():
            if accesses[block] == uses[block] and isinstance(block, t.Var):
                kind = "float" if made.tag == t.DOUBLE_ARRAY_TAG else "value"
                cells[block] = [t.Var(block.name, kind) for _ in made.args]
    for body in t.bodies_in(code) if cells else ():
        body.steps[:] = [new for step in body.steps for new in _with_cells(step, cells)]
    return code


def _accessed(node: t.Node) -> int | None:
    match node:
        case t.Field(index=index) | t.Primitive(name="set_field", parameters=(int(index), _)):
            return index
        case t.Primitive(name="offset_ref"):
            return 0
    return None


def new_cell(cell: t.Var, *first: t.Atom) -> t.Step:
    return t.Step(cell, t.Primitive(name="cell", args=first))


def read(cell: t.Var, into: t.Var) -> t.Step:
    return t.Step(into, t.Primitive(name="read", args=(cell,)))


def assign(cell: t.Var, value: t.Atom, unit: t.Var | None = None) -> t.Step:
    return t.Step(unit or t.Var("unit"), t.Primitive(name="assign", args=(cell, value)))


def _with_cells(step: t.Step, cells: dict[t.Atom, list[t.Var]]) -> list[t.Step]:
    var, node = step
    if var in cells:
        return list(map(new_cell, cells[var], node.args))
    if not node.args or node.args[0] not in cells:
        return [step]
    cell = cells[node.args[0]][_accessed(node) or 0]
    if isinstance(node, t.Field):
        var.kind = node.kind if var.kind == "value" else var.kind
        return [read(cell, var)]
    assert isinstance(node, t.Primitive)
    if node.name == "set_field":
        return [assign(cell, node.args[1], var)]
    old, new = t.Var(cell.name, "int"), t.Var(cell.name, "int")
    total = t.Primitive(name="int_op", parameters=("add",), args=(old, t.Int(node.parameters[0])))
    return [read(cell, old), t.Step(new, total), assign(cell, new, var)]
