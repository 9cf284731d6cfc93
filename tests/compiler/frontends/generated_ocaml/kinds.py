"""The types of generated programs. A type is a name, or a tuple of a constructor and types."""

INT, BOOL, FLOAT, STRING, INT32, INT64 = "int", "bool", "float", "string", "int32", "int64"
SHAPE, POINT = "shape", "point"
BASE = [INT] * 5 + [FLOAT] * 2 + [STRING] * 2 + [BOOL, INT32, INT64, SHAPE, POINT]
MUTABLE = ("ref", "array", "cell")
CONTAINERS = ("list", "option", "pair", "Lazy.t", *MUTABLE)
ARITIES = [1] * 7 + [2] * 4 + [3, 3, 4, 5, 6, 7, 8, 11]

LITERALS = {
    INT: ["0", "1", "2", "3", "7", "(-1)", "(-12)", "255", "100003", "max_int", "min_int"],
    BOOL: ["true", "false"],
    FLOAT: ["0.", "(-0.)", "1.", "0.1", "(-2.5)", "3.", "1e300", "nan"],
    STRING: ['""', '"a"', '"b"', '"seven77"', '"eight888"', '"\\000\\255"'],
    INT32: ["0l", "5l", "(-1l)", "0x7FFFFFFFl", "0x80000000l"],
    INT64: ["0L", "9L", "(-1L)", "0x100000001L", "0x8000000000000000L"],
    SHAPE: ["Leaf", "Mark", "(One (1, Mark))", '(Two (1., "a"))'],
    POINT: ["{ x = 1.; y = 0.1 }"],
}


def head(kind):
    return kind if isinstance(kind, str) else kind[0]


def arrow(parameters, result):
    """Arrows are curried, so one type has functions of several arities."""
    for parameter in reversed(parameters):
        result = ("->", parameter, result)
    return result


def stages(kind):
    """Each way to apply a function: the arguments' types and the result's."""
    parameters = []
    while head(kind) == "->":
        parameters = [*parameters, kind[1]]
        kind = kind[2]
        yield parameters, kind


def holds_code(kind):
    if isinstance(kind, str):
        return False
    return kind[0] in ("->", "Lazy.t") or any(map(holds_code, kind[1:]))


def spell(kind):
    if isinstance(kind, str):
        return kind
    if kind[0] in ("->", "*"):
        return "(" + f" {kind[0]} ".join(map(spell, kind[1:])) + ")"
    return f"{spell(kind[1])} {kind[0]}"


def random_kind(rng, depth=2):
    choice = rng.random()
    if depth == 0 or choice < 0.5:
        return rng.choice(BASE)
    if choice < 0.68:
        return random_arrow(rng, random_kind(rng, depth - 1), depth - 1)
    if choice < 0.78:
        return ("*", *(random_kind(rng, depth - 1) for _ in range(rng.randint(2, 3))))
    return (rng.choice(CONTAINERS), random_kind(rng, depth - 1))


def random_arrow(rng, result, depth=1):
    arity = rng.choice(ARITIES)
    return arrow([random_kind(rng, depth if arity < 4 else 0) for _ in range(arity)], result)
