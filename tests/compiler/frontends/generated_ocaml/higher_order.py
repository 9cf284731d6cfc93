"""Random uses of combinators: the code that an inliner and a specialiser rewrite.

Every operand but a literal function is named first, and no template has two effects whose order
OCaml leaves open.
"""

import re

from tests.compiler.frontends.generated_ocaml import kinds
from tests.compiler.frontends.generated_ocaml.expressions import Expressions
from tests.compiler.frontends.generated_ocaml.kinds import BOOL, FLOAT, INT, INT64, STRING, head

A, B, C = "'a", "'b", "'c"
# Floats are frequent, because a polymorphic combinator boxes them and a specialised one need not.
_ELEMENTS = [INT, INT, FLOAT, FLOAT, FLOAT, INT64, STRING, kinds.POINT, ("*", FLOAT, INT)]


def fn(*types):
    return kinds.arrow(types[:-1], types[-1])


# A program defines those that it uses. `$` stands for the name of a recursive one.
COMBINATORS = {
    "compose": "f g x = f (g x)",
    "flip": "f a b = f b a",
    "twice": "f = let once x = f x in fun x -> once (once x)",
    "staged": "f a = let g = f a in note 1; fun b -> g b",
    "counted": "f = let calls = ref 0 in fun x -> incr calls; note !calls; f x",
    "both": "f g (a, b) = let a = f a in let b = g b in (a, b)",
    "choose": "test f g = if test then f else fun x -> g (f x)",
    "protect": "f x = match f x with y -> note 2; y | exception e -> note 3; raise e",
    "repeat": "f n x = if n <= 0 then x else $ f (n - 1) (f x)",
    "alternate": "f g n x = if n <= 0 then x else $ g f (n - 1) (f x)",
    "wrap": "f n x = if n <= 0 then f x else $ (fun y -> note n; f y) (n - 1) x",
    "power": "f n = if n <= 0 then fun x -> x else let g = $ f (n - 1) in fun x -> g (f x)",
    "reduce": "f l z = match l with [] -> z | x :: l -> let r = $ f l z in f x r",
    "map_k": "f l k = match l with [] -> k [] | x :: l -> "
    "let y = f x in $ f l (fun r -> k (y :: r))",
    "loop": "f n x = let r = ref x in for i = 1 to n do r := f i !r done; !r",
    "walk": "f z l = let rec go z = function [] -> z | x :: l -> go (f z x) l in go z l",
    "tabulate": "f = let a = make 3 (f 0) in for i = 1 to 2 do a.(i) <- f i done; a",
    "each": "l yield = List.iter yield l",
    "mapped": "f items yield = items (fun x -> yield (f x))",
    "gather": "f z items = let r = ref z in items (fun x -> r := f !r x); !r",
    "bind_option": "m f = match m with None -> None | Some x -> f x",
    "bind_state": "m f s = let x, s = m s in f x s",
    "bind_k": "m f k = m (fun x -> f x k)",
}

_LIST, _OPTION, _ARRAY = ("list", B), ("option", B), ("array", B)
# A template, its type, then its operands' types. `$name` is one of the combinators above.
USES = [
    ("List.map {} {}", ("list", A), fn(B, A), _LIST),
    ("List.fold_left {} {} {}", A, fn(A, B, A), A, _LIST),
    ("List.fold_right {} {} {}", A, fn(B, A, A), _LIST, A),
    ("List.filter_map {} {}", ("list", A), fn(B, ("option", A)), _LIST),
    ("List.exists {} {}", BOOL, fn(B, BOOL), _LIST),
    ("let f = {} in List.iter (fun x -> note (f x)) {}; 0", INT, fn(B, INT), _LIST),
    ("List.map ({} {}) {}", ("list", A), fn(C, B, A), C, _LIST),
    ("Array.init 3 {}", ("array", A), fn(INT, A)),
    ("Array.map {} {}", ("array", A), fn(B, A), _ARRAY),
    ("Array.fold_left {} {} {}", A, fn(A, B, A), A, _ARRAY),
    ("let f = {} in Array.iteri (fun i x -> note (f i x)) {}; 0", INT, fn(INT, B, INT), _ARRAY),
    ("Option.bind {} {}", ("option", A), _OPTION, fn(B, ("option", A))),
    ("Option.fold ~none:{} ~some:{} {}", A, A, fn(B, A), _OPTION),
    ("Seq.fold_left {} {} (Seq.map {} (List.to_seq {}))", A, fn(A, C, A), A, fn(B, C), _LIST),
    ("Seq.init 4 {} |> Seq.filter {} |> List.of_seq", ("list", A), fn(INT, A), fn(A, BOOL)),
    ("List.of_seq (Seq.take 3 (Seq.iterate {} {}))", ("list", A), fn(A, A), A),
    ("Fun.compose {} {} {}", A, fn(B, A), fn(C, B), C),
    ("$compose {} {} {}", A, fn(B, A), fn(C, B), C),
    ("$compose {} {}", fn(C, A), fn(B, A), fn(C, B)),
    ("let f = $flip {} {} in f {}", A, fn(B, C, A), C, B),
    ("$twice {} {}", A, fn(A, A), A),
    ("$twice $twice {}", fn(A, A), fn(A, A)),
    ("List.map ($staged {} {}) {}", ("list", A), fn(C, B, A), C, _LIST),
    ("$counted {}", fn(B, A), fn(B, A)),
    ("$repeat ($counted {}) 2 {}", A, fn(A, A), A),
    ("$both {} {} {}", ("*", A, B), fn(B, A), fn(C, B), ("*", B, C)),
    ("let f = $choose {} {} {} in f {}", A, BOOL, fn(A, A), fn(A, A), A),
    ("$protect {} {}", A, fn(B, A), B),
    ("$repeat {} ({} land 3) {}", A, fn(A, A), INT, A),
    ("$alternate {} {} 3 {}", A, fn(A, A), fn(A, A), A),
    ("$wrap {} 2 {}", A, fn(B, A), B),
    ("$power {} 2 {}", A, fn(A, A), A),
    ("$reduce {} {} {}", A, fn(B, A, A), _LIST, A),
    ("$map_k {} {} {}", A, fn(B, C), _LIST, fn(("list", C), A)),
    ("$loop {} 3 {}", A, fn(INT, A, A), A),
    ("$walk {} {} {}", A, fn(A, B, A), A, _LIST),
    ("$tabulate {}", ("array", A), fn(INT, A)),
    ("$gather {} {} ($mapped {} ($each {}))", A, fn(A, C, A), A, fn(B, C), _LIST),
    (
        "let ( let* ) = $bind_option and f = {} and g = {} in "
        "let* x = {} in let* y = f x in Some (g x y)",
        *(("option", A), fn(B, ("option", C)), fn(B, C, A), _OPTION),
    ),
    (
        "let ( let* ) = $bind_state and f = {} and g = {} in "
        "let m = (let* x = f in let* y = f in fun s -> (g x y, s)) in m {}",
        *(("*", A, B), fn(B, ("*", C, B)), fn(C, C, A), B),
    ),
    (
        "let ( let* ) = $bind_k and f = {} and start = {} in "
        "let m = (let* x = fun k -> k start in let* y = fun k -> k (f x) in fun k -> k (f y)) in "
        "m {}",
        *(A, fn(B, B), B, fn(B, A)),
    ),
]


def instantiate(kind, chosen):
    if isinstance(kind, str):
        return chosen.get(kind, kind)
    return (kind[0], *(instantiate(part, chosen) for part in kind[1:]))


class HigherOrder(Expressions):
    def __init__(self, rng):
        super().__init__(rng)
        self.preludes = {}
        self.shared = {}

    def forms(self):
        added = {self.combine: 2, self.capture: 1, self.total_up: 0.5, self.throw: 0.5}
        return super().forms() | added

    def begin_unit(self, module):
        """Returns the combinators that start this unit, to which later units may still add."""
        return self.preludes.setdefault(module, [])

    def combinator(self, stem, local):
        """The name of a combinator, defined in `local` or at the top of this or an earlier unit."""
        modules = list(self.preludes)
        if stem not in self.shared:
            name, text = self.fresh(f"{stem}_"), COMBINATORS[stem]
            hint = self.rng.choice(["", "", "", "[@inline]", "[@inline never]"])
            definition = f"let{hint}{' rec' * ('$' in text)} {name} {text.replace('$', name)}"
            if self.rng.random() < 0.25:
                local.append(f"{definition} in\n")
                return name
            self.shared[stem] = self.rng.choice(modules), name
            self.preludes[self.shared[stem][0]].append(definition)
        module, name = self.shared[stem]
        return name if module == modules[-1] else f"{module}.{name}"

    def observed(self, text, made, kind, scope, depth):
        """An expression of type `kind` in which the value of `text` shows in the output."""
        if made == kind:
            return text
        name = self.fresh()
        rest = self.any(kind, (*scope, (name, made)), depth - 1)
        shown = f"note {self.digest(name, made)}"
        return f"(let {name} : {kinds.spell(made)} = {text} in {shown};\n{rest})"

    def callback(self, kind, scope, depth, opening):
        """A literal function whose body starts with the statement `opening(scope)`."""
        types, result = self.rng.choice(list(kinds.stages(kind))[:2])
        patterns, bound = self.parameters(types)
        body = self.any(result, scope + bound, depth)
        return f"(fun {patterns} -> {opening(scope + bound)}; {body})"

    def operand(self, kind, scope, depth, local, opening):
        if head(kind) == "->" and opening:
            return self.callback(kind, scope, depth - 1, opening)
        if head(kind) == "->" and self.rng.random() < 0.7:
            return self.function(kind, scope, depth - 1)
        if head(kind) == "list" and self.rng.random() < 0.7:  # or most would be too short to loop
            text = "[" + "; ".join(self.leaf(kind[1], scope) for _ in range(3)) + "]"
        else:
            text = self.any(kind, scope, depth - 1 - (head(kind) != "->"))
        name = self.fresh()
        local.append(f"let {name} : {kinds.spell(kind)} = {text} in ")
        return name

    def combine(self, kind, scope, depth, opening=None):
        template, made, *operands = self.rng.choice(USES)
        chosen = {variable: self.rng.choice(_ELEMENTS) for variable in (A, B, C)}
        if made == A and self.rng.random() < 0.6:
            chosen[A] = kind
        elif head(kind) in kinds.CONTAINERS and made == (head(kind), A):
            chosen[A] = kind[1]
        local = []
        template = re.sub(r"\$(\w+)", lambda use: self.combinator(use[1], local), template)
        given = [
            self.operand(instantiate(item, chosen), scope, depth, local, opening)
            for item in operands
        ]
        text = f"({''.join(local)}{template.format(*given)})"
        return self.observed(text, instantiate(made, chosen), kind, scope, depth)

    def capture(self, kind, scope, depth):
        """A reference and a tuple that callbacks use. Inlining unboxes them unless they escape."""
        cell, pair, a, b = (self.fresh() for _ in range(4))
        held, other = self.rng.choice(_ELEMENTS), self.rng.choice(_ELEMENTS)
        first, parts = self.leaf(held, scope), self.construct(("*", held, other), scope, 0)
        if self.rng.random() < 0.4:
            scope = (*scope, (cell, ("ref", held)), (pair, ("*", held, other)))

        def update(inner):
            old = self.fresh()
            value = self.any(held, (*inner, (a, held), (b, other), (old, held)), min(depth, 1))
            return f"(let {a}, {b} = {pair} and {old} = !{cell} in {cell} := {value})"

        stash = f"stash (fun () -> hash (!{cell}, {pair}))"
        escape = self.rng.choice(["()", "()", stash, f"if {self.leaf(BOOL, scope)} then {stash}"])
        shown = f"note (hash !{cell})" + "; note (recall ())" * (escape != "()")
        return (
            f"(let {cell} = ref {first} in let {pair} = {parts} in {escape};\n"
            f"let result = {self.combine(kind, scope, depth, update)} in {shown}; result)"
        )

    def total_up(self, kind, scope, depth):
        """A float that callbacks add to, read afterwards even if one of them raises."""
        total = self.fresh()

        def add(inner):
            term = self.any(FLOAT, inner, min(depth, 1))
            return f"(let term = {term} in {total} := !{total} *. 0.5 +. term)"

        body, shown = self.combine(kind, scope, depth, add), f"note (hash !{total})"
        if self.rng.random() < 0.5:
            body = f"(try {body} with e -> {shown}; raise e)"
        return f"(let {total} = ref 1. in let result = {body} in {shown}; result)"

    def throw(self, kind, scope, depth):
        """An exception that leaves a combinator from a callback's first, second or third call."""
        calls, number = self.fresh(), self.fresh()
        raised = self.rng.choice(["raise", "raise_notrace"]) + f' (Carry (!{calls}, "t"))'
        opening = f"incr {calls}; if !{calls} = {self.rng.randint(1, 3)} then {raised}"
        body = self.combine(kind, scope, depth, lambda _: opening)
        handler = self.any(kind, (*scope, (number, INT)), depth - 1)
        return (
            f"(let {calls} = ref 0 in try {body}\n"
            f"with Carry ({number}, _) -> note !{calls}; {handler})"
        )
