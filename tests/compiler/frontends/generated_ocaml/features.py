"""Random uses of effects, Marshal, Bigarray, weak pointers and Str, each in some programs only."""

from tests.compiler.frontends.generated_ocaml import kinds
from tests.compiler.frontends.generated_ocaml.higher_order import HigherOrder
from tests.compiler.frontends.generated_ocaml.kinds import (
    BOOL,
    FLOAT,
    INT,
    INT32,
    INT64,
    POINT,
    SHAPE,
    STRING,
)

LIBRARIES = ("marshal", "bigarray", "weak", "regexp")

# The effects that support.ml declares: the argument's type, and the answer's.
_EFFECTS = {"Ask": (INT, INT), "Scale": (FLOAT, FLOAT), "Draw": (STRING, SHAPE)}
_ELEMENTS = {
    **dict.fromkeys(["int8_signed", "int8_unsigned", "int16_signed", "int16_unsigned", "int"], INT),
    **dict.fromkeys(["float16", "float32", "float64"], FLOAT),
    "int32": INT32,
    "int64": INT64,
}
# Each has a first group, for `\1` and `matched_group`.
_PATTERNS = [
    r"\([a-z]+\)\([0-9]*\)",
    r"\(a\|b\|ev\)+",
    r"\(.\)\1",
    r"^\(-?[0-9]+\)$",
    r"\b\([^ 0-9]\)",
    r"\(x\)?[1-8]",
    r"\(e*\)",
]
_REGEXP_USES = [
    ('if Str.string_match r s 0 then Str.matched_string s else "none"', STRING),
    ("try let i = Str.search_forward r s 0 in i + Str.match_end () with Not_found -> -1", INT),
    (
        "try ignore (Str.search_backward r s (String.length s)); Str.matched_group 1 s "
        'with Not_found -> "none"',
        STRING,
    ),
    ('hash (Str.global_replace r "<\\\\0>" s)', INT),
    ("Str.split r s", ("list", STRING)),
    ("Str.string_partial_match r s 0", BOOL),
]


def features_of(seed):
    """A seventh of programs have effects and a quarter one library. Any 16 in a row have all."""
    return ("effects",) * (seed % 7 == 3) + (LIBRARIES[seed // 4 % 4],) * (seed % 4 == 2)


def holds_floats(kind):
    if isinstance(kind, str):
        return kind in (FLOAT, SHAPE, POINT)
    return any(map(holds_floats, kind[1:]))


class Features(HigherOrder):
    def __init__(self, rng, features=()):
        super().__init__(rng)
        self.features = [getattr(self, name) for name in features]
        self.handled = ()

    def forms(self):
        forms = super().forms() | dict.fromkeys(self.features, 2)
        if self.effects in self.features:
            # Outside a handler, it raises Unhandled unless a function takes it into one.
            forms[self.perform] = 8 if self.handled else 0.5
        return forms

    def data_kind(self, scope):
        while kinds.holds_code(kind := self.kind(scope)):
            pass
        return kind

    def request(self, scope, depth):
        name = self.rng.choice(self.handled * 4 + tuple(_EFFECTS))
        given, answer = _EFFECTS[name]
        return f"(Effect.perform ({name} {self.any(given, scope, depth - 1)}))", answer

    def perform(self, kind, scope, depth):
        return self.observed(*self.request(scope, depth), kind, scope, depth + 1)

    def performer(self, name, kind, scope, depth):
        """The body of a handler of `name`, which performs at its start or in callbacks."""

        def opening(inner):
            return f"note (hash {self.request(inner, 1)[0]})"

        outer, self.handled = self.handled, (*self.handled, name)
        if self.rng.random() < 0.4:
            body = self.combine(kind, scope, depth, opening)
        else:
            body = f"({opening(scope)}; {self.any(kind, scope, depth)})"
        self.handled = outer
        return body

    def reply(self, name, resume, abort, kind, scope, depth):
        """What a handler does about `name`, whose argument is `asked`."""
        given, wanted = _EFFECTS[name]
        argument, answer = self.fresh(), self.fresh()
        scope = (*scope, (argument, given))
        resumed, other = resume.format(answer), self.any(kind, scope, depth - 1)
        aborted = abort.format(self.rng.choice(["Stop", '(Carry (1, "d"))']))
        endings = {
            resumed: 4,
            self.bind(f"({resumed})", kind, kind, scope, depth - 1): 3,
            f"if !fuel land 1 = 0 && not (tired ()) then {resumed} else {other}": 1,
            f"try {aborted} with Stop -> {other}": 2,
            other: 1,
            f"ignore ({resumed}); "
            f"try {resumed} with Effect.Continuation_already_resumed -> {other}": 1,
        }
        (ending,) = self.rng.choices(list(endings), list(endings.values()))
        return (
            f"(let {argument} : {given} = asked in note (hash asked); "
            f"let {answer} : {wanted} = {self.any(wanted, scope, depth - 1)} in churn (); {ending})"
        )

    def effects(self, kind, scope, depth):
        name, k, again = self.rng.choice(list(_EFFECTS)), self.fresh("k"), self.fresh("h")
        body, spelt = self.performer(name, kind, scope, depth), kinds.spell(kind)

        def reply(resume, abort):
            return self.reply(name, f"Effect.{resume}", f"Effect.{abort}", kind, scope, depth)

        def handler(module, text):
            return (
                f"{{ Effect.{module}.retc = (fun v -> note 4; v); "
                f"exnc = (fun e -> note 5; raise e);\n"
                f"effc = (fun (type a) (e : a Effect.t) -> match e with {name} asked -> "
                f"Some (fun ({k} : (a, {spelt}) Effect.{module}.continuation) -> {text})\n"
                f"| _ -> None) }}"
            )

        style = self.rng.choice(["syntax", "syntax", "deep", "shallow", "shallow", "later"])
        if style == "shallow":
            after = f"{k} {{}} ({again} ())"
            text = reply(f"Shallow.continue_with {after}", f"Shallow.discontinue_with {after}")
            return (
                f"(let rec {again} () : ({spelt}, {spelt}) Effect.Shallow.handler = "
                f"{handler('Shallow', text)} in\nEffect.Shallow.continue_with "
                f"(Effect.Shallow.fiber (fun () -> {body})) () ({again} ()))"
            )
        resume, abort = f"Deep.continue {k} {{}}", f"Deep.discontinue {k} {{}}"
        if style == "later":  # resumed after the handler has returned
            text = reply(f"{resume} |> finish", f"{abort} |> finish")
            return (
                f"(finish (match {body} with v -> Done v\n"
                f"| effect {name} asked, {k} -> Paused (fun () -> Done {text})))"
            )
        text = reply(resume, abort)
        if style == "deep":
            return f"(Effect.Deep.match_with (fun () -> {body}) () {handler('Deep', text)})"
        return f"(match {body} with v -> v\n| effect {name} asked, {k} -> ({text} : {spelt}))"

    def marshal(self, kind, scope, depth):
        made = self.data_kind(scope)
        value = f"let v : {kinds.spell(made)} = {self.any(made, scope, depth)} in"
        if self.rng.random() < 0.5:
            flags = self.rng.choice(["[]", "[Marshal.No_sharing]"])
            copy = f"(Marshal.from_string (Marshal.to_string v {flags}) 0 : {kinds.spell(made)})"
            return self.observed(f"({value} {copy})", made, kind, scope, depth)
        # The bytes would show which constants a compiler shares, and the sign of a NaN.
        flags = "[Marshal.No_sharing]"
        number = f"let x = {self.any(FLOAT, scope, depth - 1)} in let x = if x = x then x else 0."
        part = f"String.length (Marshal.to_string v {flags})" if holds_floats(made) else "v"
        floats = self.rng.choice(["x", "[|x; 2.|]", "{ x; y = x }", 'Two (x, "m")'])
        digest = f"Digest.to_hex (Digest.string (Marshal.to_string ({part}, {floats}) {flags}))"
        text = f"({value} {number} in let d = {digest} in print_string d; d)"
        return self.observed(text, STRING, kind, scope, depth)

    def bigarray(self, kind, scope, depth):
        element, held = self.rng.choice(list(_ELEMENTS.items()))
        layout = self.rng.choice(["c_layout", "fortran_layout"])
        sizes = self.rng.choice([[5], [5], [3, 4], [3, 3, 3]])
        module, array = f"Bigarray.Array{len(sizes)}", self.fresh("b")

        def access(operation, value=""):
            """Out of bounds now and then: below zero, and at either end for one of the layouts."""
            indices = [
                self.rng.choice(["1", "2", f"{self.any(INT, scope, depth - 2)} mod {size + 1}"])
                for size in sizes
            ]
            named = "".join(f"let i{n}_ = {index} in " for n, index in enumerate(indices))
            names = " ".join(f"i{n}_" for n in range(len(sizes)))
            function = f"{module}.{operation}"
            if self.rng.random() < 0.25:  # not specialised to the kind and layout
                function = f"(Sys.opaque_identity {function})"
            return f"({named}{function} {array} {names}{value})"

        def write():
            value = self.any(held, scope, depth - 1)
            return (
                f"(let x = {value} in try {access('set', ' x')} with Invalid_argument _ -> note 6)"
            )

        made = f"{module}.create Bigarray.{element} Bigarray.{layout} {' '.join(map(str, sizes))}"
        flat = f"Bigarray.reshape_1 (Bigarray.genarray_of_array{len(sizes)} {array})"
        count = " * ".join(map(str, sizes))
        text = (
            f"(let {array} = {made} in {module}.fill {array} {self.leaf(held, scope)};\n"
            f"{write()}; {write()}; churn ();\n"
            f"let all = Bigarray.Array1.change_layout ({flat} ({count})) Bigarray.c_layout in "
            f"for i = 0 to {count} - 1 do note (hash all.{{i}} land 255) done; {access('get')})"
        )
        return self.observed(text, held, kind, scope, depth)

    def weak(self, kind, scope, depth):
        """The key is mutable, so no compiler copies it, and is used after the last look-up."""
        key, holder, held = self.fresh(), self.fresh(), self.data_kind(scope)
        value = self.any(held, scope, depth - 1)
        keyed = "(struct type t = int ref let equal a b = !a = !b let hash a = !a land 3 end)"
        store, fetch = self.rng.choice(
            [
                (
                    f"let {holder} = Weak.create 3 in Weak.set {holder} 0 (Some {key}); "
                    f"Weak.blit {holder} 0 {holder} 1 2",
                    f"Option.map (fun _ -> data) (Weak.get {holder} {self.rng.randrange(3)})",
                ),
                (
                    f"let module W = Weak.Make {keyed} in let {holder} = W.create 1 in "
                    f"W.add {holder} {key}",
                    f"Option.map (fun k -> note !k; data) (W.find_opt {holder} (make_ref !{key}))",
                ),
                (
                    f"let {holder} = Ephemeron.K1.make {key} data in ()",
                    f"Ephemeron.K1.query {holder} {key}",
                ),
                (
                    f"let module E = Ephemeron.K1.Make {keyed} in let {holder} = E.create 1 in "
                    f"E.replace {holder} {key} data",
                    f"E.find_opt {holder} (make_ref !{key})",
                ),
            ]
        )
        collect = self.rng.choice(["churn ()", "Gc.minor ()", "Gc.full_major ()"])
        text = (
            f"(let {key} = Sys.opaque_identity (ref {self.leaf(INT, scope)}) in "
            f"let data : {kinds.spell(held)} = {value} in\n{store};\n"
            f"{self.effect(scope, depth - 1)}; {collect};\n"
            f"let found = {fetch} in ignore (Sys.opaque_identity {key}); found)"
        )
        return self.observed(text, ("option", held), kind, scope, depth)

    def regexp(self, kind, scope, depth):
        use, made = self.rng.choice(_REGEXP_USES)
        maker = self.rng.choice(["Str.regexp", "Str.regexp", "Str.regexp_case_fold"])
        ending = self.rng.choice(['""', '" abba 12"', '"Eleven x7"'])
        text = (
            f"(let s = {self.any(STRING, scope, depth)} ^ {ending} in "
            f"let r = {maker} {{|{self.rng.choice(_PATTERNS)}|}} in {use})"
        )
        return self.observed(text, made, kind, scope, depth)
