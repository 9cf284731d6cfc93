"""The compiler's own tree. Operands are atoms, so steps run exactly in the order they are listed.

Every node keeps its operands in `args` and its nested code in `bodies`, and each variable is
bound once, so a pass names only the nodes that it cares about.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

# What a value is known to be: "value" (anything), "int", or one of the boxed numbers.
Kind = str
BOXED = ("float", "int32", "int64", "nativeint")

CLOSURE_TAG = 247
INFIX_TAG = 249
STRING_TAG = 252
DOUBLE_TAG = 253
DOUBLE_ARRAY_TAG = 254
CUSTOM_TAG = 255


@dataclass(slots=True, eq=False)
class Var:
    name: str
    kind: Kind = "value"


@dataclass(frozen=True, slots=True)
class Int:
    value: int


@dataclass(frozen=True, slots=True)
class Symbol:
    """A constant block."""

    name: str


@dataclass(frozen=True, slots=True)
class StaticClosure:
    """A closure projected from a constant set of closures; `name` is its function's symbol."""

    name: str


@dataclass(frozen=True, slots=True)
class Global:
    """An inconstant top-level value, stored once in a symbol of its own."""

    name: str
    kind: Kind = "value"


Atom = Var | Int | Symbol | StaticClosure | Global
UNIT = Int(0)


@dataclass(frozen=True, slots=True)
class Origin:
    name: str
    file: str
    line: int


def top_level(unit: str) -> str:
    return f"{unit} (top level)"


@dataclass(frozen=True, slots=True)
class Inlined:
    """A function that `ocamlopt` inlines, which changes the order of evaluation at its calls."""

    size: int
    arithmetic: Kind | None = None
    """The kind of its result, if its body is mere arithmetic."""


@dataclass(frozen=True, slots=True)
class Function:
    symbol: str
    var: Var
    """The function's closure, both inside its set and after it."""
    parameters: tuple[Kind, ...]
    result: Kind
    origin: Origin
    tupled: bool = False
    functor: bool = False
    never_inline: bool = False
    inlined: Inlined | None = None

    @property
    def arity(self) -> int:
        return len(self.parameters)


class Step(NamedTuple):
    var: Var
    node: "Node"


@dataclass(slots=True, eq=False)
class Body:
    params: tuple[Var, ...]
    steps: list[Step]
    result: Atom

    @property
    def tail(self) -> Step | None:
        """The step whose value is the body's, if nothing follows it."""
        return self.steps[-1] if self.steps and self.steps[-1].var is self.result else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Node:
    args: tuple[Atom, ...] = ()
    bodies: tuple[Body, ...] = ()
    source: str = field(default="", compare=False)
    """The function that it was written in. A node that a pass made goes with the one before."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Literal(Node):
    """A "string", a boxed number, or a flat block of "floats". Floats are held as their bits."""

    kind: str
    value: bytes | int | tuple[int, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class MakeBlock(Node):
    tag: int
    mutable: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Packed(Node):
    """A huge constant under one symbol, since every stage pays for each symbol.

    Its parts are literals and blocks, outermost last, and `Symbol("3")` in them is part 3.
    """

    parts: tuple[Node, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Field(Node):
    index: int
    kind: Kind = "value"
    mutable: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class SetOfClosures(Node):
    """Functions that may refer to each other; `bodies` runs parallel to `functions`."""

    functions: tuple[Function, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Apply(Node):
    """Applies `args[0]` to the rest. A known `function` is called directly, with all it takes."""

    function: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Primitive(Node):
    name: str
    parameters: tuple[Any, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class External(Node):
    """A call of a C function. One that `allocates` may also raise."""

    name: str
    parameters: tuple[Kind, ...]
    result: Kind = "value"
    allocates: bool = True


@dataclass(frozen=True, slots=True, kw_only=True)
class Initialise(Node):
    target: Global


@dataclass(frozen=True, slots=True, kw_only=True)
class Export(Node):
    """The last step of a unit; `args` are the module's fields."""


@dataclass(frozen=True, slots=True, kw_only=True)
class If(Node):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class Switch(Node):
    """`bodies` holds the cases for `ints`, those for `tags`, then the default if there is one."""

    ints: tuple[int, ...]
    tags: tuple[int, ...]
    may_be_int: bool
    may_be_block: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Catch(Node):
    """Runs its first body, in which an `Exit` to `label` jumps to the second."""

    label: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Loop(Node):
    """Runs its body on `args`. An `Exit` to `label` runs it again, on others."""

    label: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Exit(Node):
    label: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Try(Node):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class While(Node):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class For(Node):
    upward: bool


CONTROL = (If, Switch, Catch, Try, Loop)
"""The nodes whose value is that of one of their bodies."""

KNOWN = "known"
"""The primitive that gives its operand back, to a variable that says what kind it is."""


def tail_bodies(node: Node) -> tuple[Body, ...]:
    """Those of a node's bodies that are in tail position if it is."""
    return node.bodies[isinstance(node, Try) :] if isinstance(node, CONTROL) else ()


def tail_steps(body: Body) -> Iterator[Step]:
    pending = [body]
    while pending:
        if step := pending.pop().tail:
            yield step
            pending += tail_bodies(step.node)


def bound(step: Step) -> tuple[Var, ...]:
    """The variables that a step brings into scope."""
    if isinstance(step.node, SetOfClosures):
        return tuple(function.var for function in step.node.functions)
    return (step.var,)


def is_pure(node: Node) -> bool:
    """Whether a step can be dropped when its value is not used."""
    if isinstance(node, Primitive):
        return node.name == KNOWN
    return isinstance(node, Literal | Packed | MakeBlock | Field | SetOfClosures)


def walk(body: Body, *, into_functions: bool = True) -> Iterator[Step]:
    """Every step at any depth, each before the steps nested in it and those after it."""
    pending = body.steps[::-1]
    while pending:
        step = pending.pop()
        yield step
        if step.node.bodies and (into_functions or not isinstance(step.node, SetOfClosures)):
            for nested in reversed(step.node.bodies):
                pending += reversed(nested.steps)


def within(nodes: Iterable[Node]) -> Iterator[Node]:
    """The given nodes and all that are nested in them."""
    for node in nodes:
        yield node
        for body in node.bodies:
            yield from (step.node for step in walk(body))


def sets_within(nodes: Iterable[Node]) -> list[SetOfClosures]:
    return [node for node in within(nodes) if isinstance(node, SetOfClosures)]


def atoms(node: Node) -> Iterator[Atom]:
    """Every atom that a node uses, at any depth."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield from node.args
        for body in node.bodies:
            yield body.result
            pending += [step.node for step in body.steps]


def bodies_in(body: Body, *, into_functions: bool = True) -> Iterator[Body]:
    """A body and all that are nested in it."""
    yield body
    for _, node in walk(body, into_functions=into_functions):
        if into_functions or not isinstance(node, SetOfClosures):
            yield from node.bodies


def map_nodes(body: Body, change: Callable[[Step], Node]) -> Body:
    """Change each node, at any depth, after those nested in it."""
    steps = []
    for var, node in body.steps:
        if node.bodies:
            node = replace(node, bodies=tuple([map_nodes(inner, change) for inner in node.bodies]))
        steps.append(Step(var, change(Step(var, node))))
    return Body(body.params, steps, body.result)


def rewrite(body: Body, substitution: dict[Atom, Atom], keep: Callable[[Step], bool]) -> Body:
    """Replace atoms, and leave out the steps that `keep` rejects, at any depth."""
    steps = [
        Step(step.var, rewrite_node(step.node, substitution, keep))
        for step in body.steps
        if keep(step)
    ]
    return Body(body.params, steps, substitution.get(body.result, body.result))


def rewrite_node(node: Node, substitution: dict[Atom, Atom], keep: Callable[[Step], bool]) -> Node:
    args = tuple([substitution.get(arg, arg) for arg in node.args])
    if args == node.args and not node.bodies:
        return node
    return replace(
        node, args=args, bodies=tuple([rewrite(b, substitution, keep) for b in node.bodies])
    )
