"""Random OCaml expressions of a wanted type.

They all terminate: apart from loops with small bounds, the only ways to repeat are recursion and
a function read from a mutable place, and `Support.tired` cuts both off. A scope is a tuple of
(name, type).
"""

import itertools

from tests.compiler.frontends.generated_ocaml import kinds
from tests.compiler.frontends.generated_ocaml.kinds import (
    BOOL,
    FLOAT,
    INT,
    INT32,
    INT64,
    POINT,
    SHAPE,
    STRING,
    head,
)

_BINARY = ("add", "sub", "mul", "div", "rem", "logxor")

# For each result type: a template, then its operands' types.
OPERATIONS = {
    INT: [
        *((f"{{}} {sign} {{}}", INT, INT) for sign in "+ + - * / mod land lxor".split()),
        *((f"{{}} {sign} ({{}} land 31)", INT, INT) for sign in ("lsl", "lsr", "asr")),
        ("String.length {}", STRING),
        ("int_of_char {}.[{} land 1]", STRING, INT),
        ("Int32.to_int {}", INT32),
        ("Int64.to_int {}", INT64),
    ],
    BOOL: [("{} && {}", BOOL, BOOL), ("{} || {}", BOOL, BOOL), ("not {}", BOOL)],
    FLOAT: [
        *((f"{{}} {sign}. {{}}", FLOAT, FLOAT) for sign in "+-*/"),
        ("float {}", INT),
        ("sqrt (abs_float {})", FLOAT),
        ("{}.x", POINT),
        ("{}.y", POINT),
    ],
    STRING: [("join {} {}", STRING, STRING), ("string_of_int {}", INT)],
    INT32: [
        *((f"Int32.{name} {{}} {{}}", INT32, INT32) for name in _BINARY),
        ("Int32.shift_right_logical {} ({} land 31)", INT32, INT),
        ("Int32.of_int {}", INT),
        ("Int64.to_int32 {}", INT64),
    ],
    INT64: [
        *((f"Int64.{name} {{}} {{}}", INT64, INT64) for name in _BINARY),
        ("Int64.shift_left {} ({} land 63)", INT64, INT),
        ("Int64.of_int {}", INT),
        ("Int64.of_int32 {}", INT32),
    ],
    SHAPE: [("One ({}, {})", INT, SHAPE), ("Two ({}, {})", FLOAT, STRING)],
    POINT: [("{{ y = {}; x = {} }}", FLOAT, FLOAT), ("{{ {} with y = {} }}", POINT, FLOAT)],
}
# What every arm of a match does with its own constant, and the constant's type. `i` is an integer.
_SHARED_TAILS = [
    (["int_of_char {}.[{i} land 1]", "(print_string {}; 0)", "spell {}"], STRING),
    (["hash {}", "(let v = {} in churn (); hash v)"], SHAPE),
    (["hash {}", "Int64.to_int (Int64.mul {} (Int64.of_int {i}))"], INT64),
    (["hash {}", "hash (Some {}, {i})"], FLOAT),
]
_READ = {"ref": "!{}", "cell": "{}.held", "array": "{}.(0)"}
_WRITE = {"ref": "{} := {}", "cell": "{}.held <- {}", "array": "{}.(0) <- {}"}


class Expressions:
    def __init__(self, rng):
        self.rng = rng
        self.numbers = itertools.count()

    def fresh(self, stem="v"):
        return f"{stem}{next(self.numbers)}"

    def kind(self, scope):
        """A type, often one that something in scope has."""
        if scope and self.rng.random() < 0.5:
            return self.rng.choice(scope[-12:])[1]
        return kinds.random_kind(self.rng)

    def leaf(self, kind, scope):
        names = [name for name, other in scope if other == kind]
        if names and self.rng.random() < 0.8:
            return self.rng.choice(names[-4:])
        if isinstance(kind, str):
            return self.rng.choice(kinds.LITERALS[kind])
        return self.construct(kind, scope, 0)

    def forms(self):
        return {
            self.construct: 5,
            self.call: 7,
            self.let: 4,
            self.sequence: 4,
            self.take_apart: 4,
            self.branch: 2,
            self.handle: 1.5,
            self.recurse: 1,
            self.accumulate: 1,
            self.fold: 0.5,
            self.knot: 0.3,
            self.table: 1.5,
            self.race: 1.5,
            self.copy: 0.4,
            self.promote: 0.4,
        }

    def any(self, kind, scope, depth):
        if self.rng.random() < 0.15:  # shows the order in which the parent evaluates its parts
            return f"(note {next(self.numbers)}; {self.any(kind, scope, depth)})"
        if depth <= 0:
            return self.leaf(kind, scope)
        forms = self.forms()
        (form,) = self.rng.choices(list(forms), list(forms.values()))
        return form(kind, scope, depth - self.rng.choice([1, 1, 2]))

    def construct(self, kind, scope, depth, part=None):
        """The form that makes a value of this type; `part` makes its components."""
        part = part or self.any
        if isinstance(kind, str):
            return self.operation(kind, scope, depth)
        if head(kind) == "->":
            return self.function(kind, scope, depth)
        if head(kind) == "*":
            return "(" + ", ".join(part(item, scope, depth) for item in kind[1:]) + ")"
        templates = {
            "list": ["[]", "[@]", "[@; @]"],
            "option": ["None", "(Some @)", "(Some @)"],
            "array": ["[|@|]", "[|@; @|]"] + ["[|@; @; @; @; @|]"] * isinstance(kind[1], str),
            "ref": ["(make_ref @)"],
            "cell": ['{ label = "c"; held = @ }'],
            "pair": ["{ left = @; right = @ }"],
            "Lazy.t": ["(lazy @)"],
        }
        first, *rest = self.rng.choice(templates[head(kind)]).split("@")
        return first + "".join(part(kind[1], scope, depth - len(rest) // 3) + end for end in rest)

    def operation(self, kind, scope, depth):
        compared = self.kind(scope)
        options = OPERATIONS[kind]
        if not kinds.holds_code(compared) and self.rng.random() < 0.6:
            if kind == BOOL:
                signs = ("=", "<>", "<", "<=", ">", ">=")
                options = [(f"{{}} {sign} {{}}", compared, compared) for sign in signs]
            elif kind == INT:
                options = [*options, ("compare {} {}", compared, compared), ("hash {}", compared)]
        template, *operands = self.rng.choice(options)
        return "(" + template.format(*(self.any(item, scope, depth) for item in operands)) + ")"

    def parameters(self, types):
        """Patterns for these types, and what they bind."""
        patterns, bound = [], []
        for kind in types:
            parts = kind[1:] if head(kind) == "*" and self.rng.random() < 0.5 else [kind]
            names = [(self.fresh(), part) for part in parts]
            patterns.append("(" + ", ".join(f"({n} : {kinds.spell(k)})" for n, k in names) + ")")
            bound += names
        return " ".join(patterns), tuple(bound)

    def function(self, kind, scope, depth):
        stages = list(kinds.stages(kind))
        types, result = stages[-1] if self.rng.random() < 0.7 else self.rng.choice(stages)
        patterns, bound = self.parameters(types)
        visible = () if self.rng.random() < 0.15 else scope
        body = self.any(result, visible + bound, depth)
        plain = [name for name, other in bound if not kinds.holds_code(other)]
        if len(plain) > 1 and self.rng.random() < 0.6:
            body = f"note (hash ({', '.join(plain)})); {body}"
        return f"(fun {patterns} -> {body})"

    def arguments(self, types, scope, depth):
        return " ".join(self.any(kind, scope, depth - len(types) // 3) for kind in types)

    def call(self, kind, scope, depth):
        """Any application: exact, partial or over, of a known function or not."""
        uses = [(name, *stage) for name, other in scope for stage in kinds.stages(other)]
        fitting = [use for use in uses if use[2] == kind]
        definition = ""
        if uses and self.rng.random() < 0.8:
            callee, types, result = self.rng.choice(fitting or uses)
        else:
            # Named first: whether ocamlopt evaluates a function before its arguments depends on
            # what its optimiser knows of the function.
            made, callee = kinds.random_arrow(self.rng, kind), self.fresh()
            definition = f"let {callee} : {kinds.spell(made)} = {self.any(made, scope, depth)} in "
            types, result = next(stage for stage in kinds.stages(made) if stage[1] == kind)
        if self.rng.random() < 0.2:
            callee = f"(Sys.opaque_identity {callee})"
        call = f"({definition}{callee} {self.arguments(types, scope, depth)})"
        return call if result == kind else self.bind(call, result, kind, scope, depth)

    def bind(self, text, bound_kind, kind, scope, depth, body=None):
        name = self.fresh()
        rest = (body or self.any)(kind, (*scope, (name, bound_kind)), depth)
        return f"(let {name} : {kinds.spell(bound_kind)} = {text} in\n{rest})"

    def let(self, kind, scope, depth):
        bound = kinds.random_kind(self.rng)
        return self.bind(self.any(bound, scope, depth), bound, kind, scope, depth + 1)

    def accumulate(self, kind, scope, depth):
        """A local reference, which becomes a mutable variable unless it escapes."""
        name, held = self.fresh(), self.rng.choice(kinds.BASE)
        inner = (*scope, (name, ("ref", held)))
        first, rest = self.leaf(held, scope), self.any(kind, inner, depth)
        update = self.bind(f"!{name}", held, held, inner, depth)
        loop = f"for _ = 0 to 1 do {name} := {update} done"
        if self.rng.random() < 0.3:
            loop = f"(try {loop} with Stop | Division_by_zero -> ())"
        return f"(let {name} = ref {first} in {loop}; note (hash !{name}); {rest})"

    def branch(self, kind, scope, depth):
        yes, no = self.any(kind, scope, depth), self.any(kind, scope, depth)
        if self.rng.random() < 0.6:
            return f"(if {self.any(BOOL, scope, depth)} then {yes} else {no})"
        subject, other = self.any(INT, scope, depth), self.leaf(kind, scope)
        return f"(match {subject} land 7 with 0 | 5 -> {yes} | 1 | 2 -> {other} | _ -> {no})"

    def take_apart(self, kind, scope, depth):
        whole = [
            item for _, item in scope if item == SHAPE or head(item) in ("*", *kinds.CONTAINERS)
        ]
        made = [SHAPE, ("*", kind, INT), (self.rng.choice(kinds.CONTAINERS), kind)]
        source = self.rng.choice(whole[-5:] + made)
        subject = f"({self.any(source, scope, depth - 1)} : {kinds.spell(source)})"
        if head(source) in kinds.MUTABLE:
            read = _READ[head(source)].format(subject)
            if kinds.holds_code(source):
                read = f"(if tired () then {self.leaf(source[1], ())} else {read})"
            return read if source[1] == kind else self.bind(read, source[1], kind, scope, depth)
        arms = [
            f"{pattern} -> {self.any(kind, scope + bound, depth - (not bound))}"
            for pattern, bound in self.cases(source)
        ]
        return f"(match {subject} with " + "\n| ".join(arms) + ")"

    def cases(self, kind):
        a, b = self.fresh(), self.fresh()
        if kind == SHAPE:
            one, two = ((a, INT), (b, SHAPE)), ((a, FLOAT), (b, STRING))
            return [(f"One ({a}, {b})", one), (f"Two ({a}, {b})", two), ("Leaf | Mark", ())]
        if head(kind) == "*":
            bound = tuple((self.fresh(), item) for item in kind[1:])
            return [(", ".join(name for name, _ in bound), bound)]
        item = (a, kind[1])
        return {
            "list": [(f"{a} :: {b}", (item, (b, kind))), ("[]", ())],
            "option": [(f"Some {a}", (item,)), ("None", ())],
            "pair": [(f"{{ left = {a}; right = {b} }}", (item, (b, kind[1])))],
            "Lazy.t": [(f"lazy {a}", (item,))],
        }[head(kind)]

    def sequence(self, kind, scope, depth):
        return f"({self.effect(scope, depth)}; {self.any(kind, scope, depth)})"

    def effect(self, scope, depth):
        places = [(name, kind) for name, kind in scope if head(kind) in (*kinds.MUTABLE, POINT)]
        choice = self.rng.random()
        if places and choice < 0.45:
            name, kind = self.rng.choice(places[-4:])
            if kind == POINT:
                return f"({name}.y <- {self.any(FLOAT, scope, depth)})"
            return "(" + _WRITE[head(kind)].format(name, self.any(kind[1], scope, depth)) + ")"
        if depth > 0 and choice < 0.6:
            index = self.fresh("i")
            bounds = self.rng.choice(["0 to 2", "1 downto 0", "1 to 0"])
            return (
                f"for {index} = {bounds} do {self.effect((*scope, (index, INT)), depth - 1)} done"
            )
        if 0.6 <= choice < 0.68:
            raised = self.rng.choice(["Stop", f'(Carry ({self.leaf(INT, scope)}, "c"))'])
            return f"(if {self.any(BOOL, scope, depth - 1)} then raise {raised})"
        if scope and choice < 0.9:
            return f"note {self.digest(*self.rng.choice(scope[-6:]))}"
        return f"note {self.rng.randrange(1000)}"

    def handle(self, kind, scope, depth):
        number, text, body = self.fresh(), self.fresh(), self.any(kind, scope, depth)
        handler = self.any(kind, (*scope, (number, INT), (text, STRING)), depth - 1)
        other = self.leaf(kind, scope)
        if self.rng.random() < 0.3:
            thrown = f"raise (Local ({self.any(INT, scope, depth)}, {self.leaf(STRING, scope)}))"
            return (
                f"(let exception Local of int * string in try if {self.leaf(BOOL, scope)} "
                f"then {thrown} else {body} with Local ({number}, {text}) -> {handler})"
            )
        return (
            f"(try {self.effect(scope, depth)}; {body} with Carry ({number}, {text}) -> {handler}\n"
            f"| Stop | Division_by_zero -> {other})"
        )

    def recursive_set(self, result, scope, depth):
        """The text of `let rec` for up to three functions, and their names and types."""
        signatures = [
            next(s for s in kinds.stages(kinds.random_arrow(self.rng, result)) if s[1] == result)[0]
            for _ in range(self.rng.randint(1, 3))
        ]
        members = tuple((self.fresh("f"), kinds.arrow(types, result)) for types in signatures)
        visible = () if self.rng.random() < 0.3 else scope
        definitions = []
        for (name, _), types in zip(members, signatures, strict=True):
            patterns, bound = self.parameters(types)
            base = self.leaf(result, visible + bound)
            inner = visible + members + bound
            callee = self.rng.randrange(len(members))
            step = f"({members[callee][0]} {self.arguments(signatures[callee], inner, depth - 1)})"
            if self.rng.random() < 0.5:
                step = self.bind(step, result, result, inner, depth)
            stop = f"tired () || !fuel mod {self.rng.randint(3, 9)} = 0"
            definitions.append(
                f"{name} {patterns} : {kinds.spell(result)} = if {stop} then {base} else {step}"
            )
        return "let rec " + "\nand ".join(definitions), members

    def recurse(self, kind, scope, depth):
        text, members = self.recursive_set(kind, scope, depth)
        return f"({text} in\n{self.call(kind, scope + members, depth)})"

    def fold(self, kind, scope, depth):
        item = self.rng.choice(kinds.BASE)
        step = self.any(kinds.arrow([kind, INT], kind), scope, depth)
        items = f"(map {self.leaf(('->', item, INT), scope)} {self.leaf(('list', item), scope)})"
        return f"(fold {step} {self.leaf(kind, scope)} {items})"

    def knot(self, kind, scope, depth):
        a, b = self.fresh(), self.fresh()
        first, second = self.any(INT, scope, depth), self.leaf(INT, scope)
        ring = (
            f"(let rec {a} = {{ item = {first}; next = {b}; peek = (fun () -> {b}.item) }}\n"
            f"and {b} = {{ item = {second}; next = {a}; peek = (fun () -> {a}.next.next.item) }} "
            f"in {a}.peek () - {a}.next.peek ())"
        )
        return self.bind(ring, INT, kind, scope, depth)

    def lookup(self, index):
        """A match whose arms differ only in a constant, which LLVM then reads from a table."""
        ((templates, held),) = self.rng.choices(_SHARED_TAILS, [6, 1, 1, 1])
        template = self.rng.choice(templates)
        keys = sorted(self.rng.sample(range(7), self.rng.randint(3, 6)))
        literals = ['"ab"', '"cde"', '"fg"', '"hijklmnop"'] if held == STRING else None
        literals = literals or kinds.LITERALS[held]
        arms = [(key, self.rng.choice(literals)) for key in keys]
        arms.append(("_", self.rng.choice([literals[0], f"(Sys.opaque_identity {literals[1]})"])))
        cases = " | ".join(f"{key} -> {template.format(v, i=index)}" for key, v in arms)
        return f"match {index} land 7 with {cases}"

    def table(self, kind, scope, depth):
        index, subject = self.fresh(), self.any(INT, scope, depth - 1)
        text = f"(let {index} = Sys.opaque_identity {subject} in {self.lookup(index)})"
        return self.bind(text, INT, kind, scope, depth)

    def race(self, kind, scope, depth):
        """Operands of which some assign a local reference and others read it."""
        name, held = self.fresh(), self.rng.choice([INT, INT, FLOAT, INT64, STRING])

        def unknown(wanted):
            return f"(Sys.opaque_identity {self.leaf(wanted, scope)})"

        def operand(wanted, level):
            choice = self.rng.random()
            if choice < 0.35:
                return f"({name} := {unknown(held)}; {unknown(wanted)})"
            if choice < 0.55 and level and wanted in (INT, FLOAT, INT64):
                return operation(wanted, level - 1)
            return f"!{name}" if wanted == held else unknown(wanted)

        def operation(result, level):
            template, *operands = self.rng.choice(OPERATIONS[result])
            return "(" + template.format(*(operand(item, level) for item in operands)) + ")"

        parts = ", ".join([operation(held, 2), operand(held, 2), operand(held, 1)])
        text = f"(let {name} = ref {unknown(held)} in {name} := {unknown(held)}; hash ({parts}))"
        return self.bind(f"(let n = {text} in note n; n)", INT, kind, scope, depth)

    def copy(self, kind, scope, depth):
        """Loops that LLVM may turn into memset, memcpy or memmove."""
        held = self.rng.choice([INT, FLOAT, STRING])
        first, second = self.any(held, scope, depth - 1), self.leaf(held, scope)
        source = self.rng.choice(["Array.unsafe_get a i", "Array.unsafe_get b (i + 1)", second])
        text = (
            f"(let n = Sys.opaque_identity 9 and x = {first} in let a = make n x "
            f"and b : {held} array = make n {second} in b.(3) <- x;\n"
            f"for i = 0 to n - 2 do Array.unsafe_set b i ({source}) done; churn (); hash b)"
        )
        return self.bind(text, INT, kind, scope, depth)

    def promote(self, kind, scope, depth):
        """A function that only takes its arguments apart, so LLVM may pass their fields."""
        name, count = self.fresh("f"), self.rng.randint(1, 5)
        held = [(self.rng.choice(kinds.BASE), self.rng.choice(kinds.BASE)) for _ in range(count)]
        patterns = " ".join(f"(a{n}, b{n})" for n in range(count))
        total = " + ".join(f"hash a{n} - hash b{n}" for n in range(count))
        pairs = " ".join(
            f"(Sys.opaque_identity {self.construct(('*', *pair), scope, depth - 2)})"
            for pair in held
        )
        function = f"let[@inline never] {name} () {patterns} = churn (); {total}"
        text = f"({function} in 1 + {name} () {pairs})"
        return self.bind(text, INT, kind, scope, depth)

    def digest(self, text, kind):
        """An integer that depends on the value of `text`, calling any functions in it."""
        if not kinds.holds_code(kind):
            return f"(hash {text})"
        if head(kind) == "->":
            types, result = list(kinds.stages(kind))[-1]
            return self.digest(f"({text} {self.arguments(types, (), 0)})", result)
        if head(kind) in kinds.MUTABLE:
            read = _READ[head(kind)].format(text)
            return f"(if tired () then 0 else {self.digest(f'({read})', kind[1])})"
        arms = [
            f"{pattern} -> "
            + (" + ".join(self.digest(*part) for part in bound if part[1] != kind) or "0")
            for pattern, bound in self.cases(kind)
        ]
        return f"(match {text} with {' | '.join(arms)})"
