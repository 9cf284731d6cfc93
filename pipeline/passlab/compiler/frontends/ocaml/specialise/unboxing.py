"""Finds the variables of polymorphic code that hold only integers, or only one kind of number.

A variable gets a kind only if everything that flows into it has that kind, so GADTs and Obj cannot
mislead it. A number is unboxed only where one arrives unboxed, since it may have to be boxed again.
This changes the tree in place.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from passlab.compiler.frontends.ocaml import tree as t
from passlab.compiler.frontends.ocaml.interface import Knowledge
from passlab.compiler.frontends.ocaml.specialise import flows
from passlab.compiler.ir.graphs import reachable

_GIVE_INTEGERS = {"int_op", "test", "compare", "not", "is_int", "array_length", "bytes_length"}
_FLOAT_TESTS = {
    "caml_equal": "oeq",
    "caml_notequal": "une",
    "caml_lessthan": "olt",
    "caml_lessequal": "ole",
    "caml_greaterthan": "ogt",
    "caml_greaterequal": "oge",
}


def infer(code: t.Body, imported: Knowledge, *, unbox: bool) -> None:
    for body in t.bodies_in(code):
        _from_uses(body)
    inference = _Inference(code, imported)
    inference.solve(unbox=unbox)
    for body in t.bodies_in(code):
        body.steps[:] = [t.Step(var, inference.sharpened(var, node)) for var, node in body.steps]


def _from_uses(body: t.Body) -> None:
    """A value has the kind that a later step takes it as, if nothing between them can branch."""
    taken: dict[t.Atom, t.Kind] = {}
    for var, node in reversed(body.steps):
        if var.kind == "value" and var in taken and not _is_cell(node):
            var.kind = taken[var]
        match node:
            case t.Primitive(name=t.KNOWN) if var.kind != "value":
                taken[node.args[0]] = var.kind
            case t.Primitive(name="number_op" | "test", parameters=("float", _)):
                taken |= dict.fromkeys(node.args, "float")
            case t.Primitive(name="array_get" | "bytes_get" | "read" | "int_op" | "convert"):
                pass
            case _ if not t.is_pure(node):
                taken = {}


def _is_cell(node: t.Node) -> bool:
    return isinstance(node, t.Primitive) and node.name == "cell"


def _computed(var: t.Var, node: t.Node) -> t.Kind:
    """The kind that a step gives unboxed."""
    match node:
        case t.Primitive(name=name) if name in _GIVE_INTEGERS:
            return "int"
        case t.Primitive(name="number_op" | "shift" | "divide", parameters=(str(kind), _)):
            return kind
        case t.Primitive(name="convert", parameters=(_, str(kind))):
            return kind
        case t.Primitive(name="array_get", parameters=(("int" | "float") as kind, _)):
            return str(kind)
        case t.Primitive(name="array_get" | "bigarray_get" | "bytes_get"):
            return var.kind
        case t.Field(kind=kind) | t.External(result=kind):
            return "int" if kind == "untagged" else kind
    return "value"


class _Inference:
    def __init__(self, code: t.Body, imported: Knowledge) -> None:
        self.imported = imported
        self.inputs: flows.Flows = {}
        self.unboxed: set[t.Atom] = set()
        self.results: dict[str, t.Var] = {}
        for body in flows.functions_in(code):
            self.inputs |= flows.within(body)
        uses = Counter(t.atoms(t.Node(bodies=(code,))))
        calls: dict[str | None, list[t.Node]] = defaultdict(list)
        defined: list[tuple[t.Function, t.Body]] = []
        for var, node in t.walk(code):
            if isinstance(node, t.SetOfClosures):
                defined += zip(node.functions, node.bodies, strict=True)
                self.results |= {f.symbol: t.Var("result", f.result) for f in node.functions}
            elif isinstance(node, t.Apply):
                calls[node.function].append(node)
            self.note(var, node)
        for function, body in defined:
            self.inputs[self.results[function.symbol]] = [body.result] * (not flows.leaves(body))
            own = calls[function.symbol]
            if uses[function.var] == len(own) and all(c.args[0] is function.var for c in own):
                for position, param in enumerate(body.params):
                    self.inputs[param] = [call.args[1 + position] for call in own]
            for param, kind in zip(body.params, function.parameters, strict=True):
                param.kind = kind
                self.unboxed.update([param] * (kind in t.BOXED))

    def note(self, var: t.Var, node: t.Node) -> None:
        match node:
            case t.Apply(function=str(symbol)):
                own = self.results.get(symbol)
                result = own or t.Var("result", self.imported.functions[symbol].result)
                self.inputs[var] = [result]
                self.unboxed.update([result] * (result.kind in t.BOXED))
            case t.Primitive(name=t.KNOWN):
                self.inputs[var] = [node.args[0]]
            case t.Literal() if node.kind in t.BOXED:
                var.kind = node.kind
            case _ if (kind := _computed(var, node)) != "value":
                var.kind = kind
                self.unboxed.add(var)

    def kind(self, atom: t.Atom) -> t.Kind:
        if isinstance(atom, t.Int):
            return "int"
        if atom in self.imported.numbers:
            return self.imported.numbers[atom].kind
        return atom.kind if isinstance(atom, t.Var | t.Global) else "value"

    def solve(self, *, unbox: bool) -> None:
        """Each open variable starts with no kind at all, and may go to one and then to "value"."""
        outputs: dict[t.Atom, list[t.Var]] = defaultdict(list)
        for var, sources in self.inputs.items():
            for source in sources:
                outputs[source].append(var)
        found: dict[t.Atom, t.Kind | None] = {v: None for v in self.inputs if v.kind == "value"}
        pending = [(source, self.kind(source)) for source in outputs if source not in found]
        while pending:
            source, kind = pending.pop()
            for var in outputs.get(source, ()):
                if found.get(var, "value") not in (kind, "value"):
                    found[var] = met = "value" if found[var] else kind
                    pending.append((var, met))
        arrives_unboxed = reachable(self.unboxed if unbox else (), outputs.get)
        for atom, settled in found.items():
            if (
                isinstance(atom, t.Var)
                and settled
                and (settled == "int" or atom in arrives_unboxed)
            ):
                atom.kind = settled

    def sharpened(self, var: t.Var, node: t.Node) -> t.Node:
        match node:
            case t.SetOfClosures():
                return replace(node, functions=tuple(self.functions(node)))
            case t.Primitive(name="array_get" | "array_set", parameters=("any", checked)):
                kind = self.kind(var if node.name == "array_get" else node.args[2])
                # With Obj, as in Dynarray, an array that is not flat can hold floats too.
                elements = {"value": "any", "float": "any float", "int": "int"}
                return replace(node, parameters=(elements.get(kind, "value"), checked))
            case t.External(name=name) if [*map(self.kind, node.args)] == ["float", "float"]:
                if name in _FLOAT_TESTS:
                    parameters = ("float", _FLOAT_TESTS[name])
                    return t.Primitive(name="test", parameters=parameters, args=node.args)
                if name == "caml_compare":
                    return t.Primitive(name="compare", parameters=("float",), args=node.args)
        return node

    def functions(self, node: t.SetOfClosures) -> Iterator[t.Function]:
        for function, body in zip(node.functions, node.bodies, strict=True):
            kinds = tuple(param.kind for param in body.params)
            yield replace(function, parameters=kinds, result=self.results[function.symbol].kind)
