"""Random well-typed OCaml programs, each of one to three units, decided by a seed.

No exception escapes a top-level definition, so many programs can be linked into one executable.
"""

import random

from tests.compiler.frontends.generated_ocaml import kinds
from tests.compiler.frontends.generated_ocaml.features import Features, features_of

# Most programs are small, because building them is what a sweep spends its time on.
SMALL, LARGE = {"definitions": 2, "depth": 3}, {"definitions": 6, "depth": 4}
LARGE_EVERY = 25


class Definitions(Features):
    def total(self, kind, scope, depth):
        """An expression that cannot raise. It is often a constant, or has constants in it."""
        choice = self.rng.random()
        if depth <= 0:
            return self.leaf(kind, scope)
        if choice < 0.2:
            bound = kinds.random_kind(self.rng)
            text = self.total(bound, scope, depth - 1)
            return self.bind(text, bound, kind, scope, depth - 1, self.total)
        if choice < 0.3:
            first = self.total(kind, scope, depth - 1)
            return f"(fst ({first}, {self.total(self.kind(scope), scope, depth - 2)}))"
        if choice < 0.6:
            return f"(try {self.any(kind, scope, depth)} with _ -> {self.leaf(kind, scope)})"
        if isinstance(kind, str):
            return self.leaf(kind, scope)
        return self.construct(kind, scope, depth - 1, self.total)

    def value(self, scope, depth):
        name, kind = self.fresh(), kinds.random_kind(self.rng)
        if self.rng.random() < 0.4:
            kind = kinds.random_arrow(self.rng, kinds.random_kind(self.rng, 1))
        return f"let {name} : {kinds.spell(kind)} = {self.total(kind, scope, depth)}", (
            (name, kind),
        )

    def functor(self, scope, depth):
        functor, instance = self.fresh("F"), self.fresh("M")
        wanted = [(self.fresh(), self.kind(scope)) for _ in range(2)]
        signature = " ".join(f"val {name} : {kinds.spell(kind)}" for name, kind in wanted)
        given = " ".join(
            f"let {n} = {self.total(k, scope, depth - 2)}" for n, k in reversed(wanted)
        )
        body, defined = self.structure(scope + qualified("X", wanted), depth - 2, 2)
        text = (
            f"module {functor} (X : sig {signature} end) = struct\n{body}\nend\n"
            f"module {instance} = {functor} (struct {given} end)"
        )
        return text, qualified(instance, defined)

    def item(self, scope, depth):
        choice = self.rng.random()
        if choice < 0.2:
            return self.recursive_set(kinds.random_kind(self.rng, 1), scope, depth - 2)
        if choice < 0.3 and depth >= 3:
            return self.functor(scope, depth)
        if choice > 0.8:
            name = self.fresh("t")
            text = f"let {name} = Sys.opaque_identity (fun i -> {self.lookup('i')})"
            every_key = f"let () = for i = 0 to 7 do note ({name} i) done"
            return f"{text}\n{every_key}", ((name, ("->", kinds.INT, kinds.INT)),)
        return self.value(scope, depth)

    def structure(self, scope, count, depth):
        texts, defined = [], ()
        for _ in range(count):
            text, names = self.item(scope + defined, depth)
            texts.append(text)
            defined += names
        return "\n".join(texts), defined

    def showcase(self, scope, depth):
        """A use of each of the program's features, which chance alone would often leave out."""
        return "".join(
            f"let () = observe (fun () -> {form(kinds.INT, scope, depth - 1)})\n"
            for form in self.features
        )

    def observations(self, scope):
        """Every value twice, so that mutation by the first round shows."""
        lines = "".join(f"observe (fun () -> {self.digest(*item)});\n" for item in scope)
        return f"let () = for _ = 1 to 2 do\n{lines}done"


def qualified(module, scope):
    return tuple((f"{module}.{name}", kind) for name, kind in scope)


def generate(seed):
    """The program's files by name. It prints `program SEED` on a line, then its own output."""
    rng = random.Random(seed)
    generator, scope, parts = Definitions(rng, features_of(seed)), (), {}
    size = SMALL if seed % LARGE_EVERY else LARGE
    units = min(rng.choice([1, 1, 1, 2, 3]), size["definitions"])
    for number in range(units):
        name = f"p{seed:07}_{number}"
        # The reference to the unit before keeps them in order even if nothing else does.
        opening = (
            f"let after = P{seed:07}_{number - 1}.after" if number else f"let after = start {seed}"
        )
        prelude = generator.begin_unit(name.capitalize())
        text, defined = generator.structure(scope, size["definitions"] // units, size["depth"])
        if number == units - 1:
            text += "\n" + generator.showcase(scope + defined, size["depth"])
            text += generator.observations(scope + defined)
        parts[f"{name}.ml"] = opening, prelude, text
        scope += qualified(name.capitalize(), defined)
    return {
        name: "\n".join(["open Support", opening, *prelude, "let () = fuel := 60", text, ""])
        for name, (opening, prelude, text) in parts.items()
    }
