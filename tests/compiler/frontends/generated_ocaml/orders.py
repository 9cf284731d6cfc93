"""Operations in which one operand assigns the local reference that another reads.

OCaml leaves the result open, and ocamlopt's depends on the operation, on the operand's form and on
what it knows of a function. So each of those is listed here.
"""

import itertools

PRELUDE = """
type two = { a : int; b : int }
type floats = { x : float; mutable y : float }
type held = { mutable n : int; mutable s : string }
external hash_param : int -> int -> int -> 'a -> int = "caml_hash" [@@noalloc]
let hash v = hash_param 10 100 0 v
let tiny a b = a - b
let twice a = a * 2
let halve a = a /. 2.
let tiny_pair (a, b) = a - b
let[@inline never] kept a b = a - b
let[@inline never] kept_pair (a, b) = a - b
let[@inline never] kept_floats a b = a -. b
let[@inline never] kept_three a b c = a - (b * c)
let[@inline never] staged a = let k = Sys.opaque_identity a in fun b -> k - b
let[@inline always] forced a b = (a * 7) + (b * 5) + (a * b * 3) + (a lsl 2)
let at_the_limit a b = (a * 7) - (b * 5) + b
let past_the_limit a b = (a * 7) - (b * 5) + b + a
let large a b = if a > b then hash (a, b) else hash [ b; a ]
let unknown = Sys.opaque_identity kept
let after f x = f x; x
let other = object method m a b = a * b end
let target = object method m a b = a - b end
"""

# For each type: the first value, the assigned one, and operands that read the reference `r`.
TYPES = {
    "int": ("1", "2", ["!r", "(!r lxor 3)", "(!r / 2 + 1)", "(twice !r)", "(kept !r 0)",
                       "(let v = !r in v land v)", "(if !r > 1 then 3 else 1)", "(hash 0; !r)",
                       "(compare !r 1 + 1)", "(int_of_float (float !r))",
                       "(Bool.to_int (not (!r = 1)) + 1)", "(Sys.opaque_identity !r)",
                       "(Int.max !r 0)", "(!r mod 7)", "(Bool.to_int (!r > 1 && !r < 5) + 1)"]),
    "float": ("1.", "2.", ["!r", "(!r *. 1.5)", "(abs_float !r)", "(sqrt !r)",
                           "(halve !r)", "(float (int_of_float !r))"]),
    "int64": ("1L", "2L", ["!r", "(Int64.add !r 1L)", "(Int64.div !r 2L |> Int64.succ)"]),
    "int32": ("1l", "2l", ["!r", "(Int32.add !r 1l)"]),
    "string": ('"abcdefgh"', '"ijklmnopq"', ["!r"]),
    "two": ("{ a = 1; b = 2 }", "{ a = 2; b = 3 }", ["!r"]),
    "fun": ("(fun a b -> a - b)", "(fun a b -> a * 100 + b)", ["!r"]),
    "funs": ("(tiny, twice)", "(kept_three 9, succ)", ["!r"]),
    "obj": ("target", "other", ["!r"]),
    "array": ("[| 5; 6; 7 |]", "[| 8; 9; 10; 11 |]", ["!r"]),
}  # fmt: skip

# `R` is the operand that reads, and `W(x)` assigns and then gives x.
OPERATIONS = {
    "int": [
        *(f"W(20) {sign} R" for sign in "+ - * / mod land lor lxor lsl lsr asr = <".split()),
        *(f"R {sign} W(20)" for sign in "+-*"),
        *(f"{f} W(20) R" for f in ("compare", "max", "Int.max", "tiny", "kept", "forced", "large")),
        *(f"{f} W(20) R" for f in ("at_the_limit", "past_the_limit", "unknown", "staged")),
        *(f"{f} (W(20), R)" for f in ("tiny_pair", "kept_pair", "Sys.opaque_identity kept_pair")),
        "compare W(2) R",
        "W(2) = R",
        "(W(20), R)",
        "(R, W(20), R, W(3), R)",
        "W(20) :: R :: []",
        "{ a = W(20); b = R }",
        "[| W(20); R |]",
        "(kept_three W(20) R) 3",
        "let p = kept_three W(20) R in Sys.opaque_identity p 3",
        "let p = kept_three 5 in p W(20) R",
        "(hash 0; kept) W(20) R",
        "target#m W(20) R",
        "let k = hash 0 in let[@inline never] f a b = k + a - b in f W(20) R + f 1 1",
        "let rec f a b = if a > 99 then f (a - 1) b + f 0 0 else a - b in f W(20) R",
        "let f a b = a - b in f W(20) R + f 1 1",
        "List.nth W([ 4; 5; 6; 7; 8 ]) R",
        'String.sub W("abcdefg") R 1',
        "Seq.cons W(1) (Seq.return R) |> List.of_seq",
        "Either.Left (W(20), Some R)",
        "`Tag (W(20), R)",
        "Float.ldexp W(1.) R",
        "W(20) + (W(30) - R)",
        "W(20) + (R + hash 0)",
        "let c = ref 0 in let d = Sys.opaque_identity c in W(d) := R; !d",
        "let a = Atomic.make 0 in ignore (Atomic.exchange W(a) R); Atomic.get a",
        "let a = Atomic.make 0 in ignore (Atomic.fetch_and_add W(a) R); Atomic.get a",
        "let a = Array.make 5 (Obj.magic 0) in W(a).(R) <- Obj.magic 7; a",
        "(match (W(20), R) with 20, 0 -> 0 | a, b -> a - b)",
        "W([| 5; 6; 7; 8; 9 |]).(R)",
        "W([| 5.; 6.; 7.; 8.; 9. |]).(R)",
        "Array.unsafe_get W([| 5; 6; 7; 8; 9 |]) R",
        "Array.unsafe_get W([| 5.; 6.; 7.; 8.; 9. |]) R",
        'W("abcdef").[R]',
        'String.unsafe_get W("abcdef") R',
        'String.get_uint16_ne W("abcdef") R',
        "after (fun a -> a.(0) <- 0) (Array.make W(2) R)",
        "let a = Array.make 5 0 in a.(W(0)) <- R; a",
        "let a = Array.make 5 0 in W(a).(R) <- 7; a",
        "let a = Array.make 5 0 in Array.unsafe_set a W(0) R; a",
        "let a = Array.make 5 0 in Array.unsafe_set W(a) R 7; a",
        'let a = Array.make 5 "" in W(a).(R) <- "s"; a',
        'let a = Array.make 5 "" in Array.unsafe_set W(a) R "s"; a',
        "let b = Bytes.make 9 'a' in Bytes.set W(b) R 'z'; b",
        "let b = Bytes.make 9 'a' in Bytes.set b W(0) (Char.unsafe_chr R); b",
        "let b = Bytes.make 9 'a' in Bytes.unsafe_set W(b) R 'z'; b",
        "let b = Bytes.make 9 'a' in Bytes.unsafe_set b W(0) (Char.unsafe_chr R); b",
        "let b = Bytes.make 9 'a' in Bytes.set_uint16_ne b W(0) R; b",
        'let h = { n = 0; s = "" } in W(h).n <- R; h',
        "Int64.shift_left W(1L) R",
        "let s = ref 0 in for i = R to W(4) do s := !s + i done; !s",
    ],
    "float": [
        *(f"W(20.) {sign} R" for sign in "+. -. *. /. **".split()),
        "W(1.5) < R",
        "compare W(1.2) R",
        "kept_floats W(20.) R",
        "(W(20.), R)",
        "[| W(20.); R |]",
        "{ x = W(20.); y = R }",
        "let p = { x = 0.; y = 0. } in W(p).y <- R; p",
        "let a = Array.make 2 0. in a.(W(0)) <- R; a",
        "let a = Array.make 2 0. in Array.unsafe_set a W(0) R; a",
    ],
    **{
        kind: [
            *(f"{kind.title()}.{f} W(21{end}) R" for f in ("sub", "mul", "div", "rem", "logxor")),
            f"compare W(2{end}) R",
            f"W(2{end}) = R",
            f"(W(20{end}), R)",
            f"let b = Bytes.make 9 'a' in Bytes.set_{kind}_ne b W(0) R; b",
        ]
        for kind, end in [("int64", "L"), ("int32", "l")]
    },
    "string": [
        'W("z") ^ R',
        'W("abcdefgh") = R',
        "(W(1), R)",
        "W(1) + String.length R",
        "W(1) + Char.code (String.unsafe_get R 0)",
        "R.[W(1)]",
        'let h = { n = 0; s = "" } in W(h).s <- R; h',
        'let a = Array.make 2 "" in a.(W(0)) <- R; a',
        'let a = Array.make 2 "" in Array.unsafe_set a W(0) R; a',
    ],
    "two": ["W(20) + R.a", "{ R with a = W(20) }", "(W(1), R.b)", "(W(1), Some R)"],
    "fun": ["R W(20) 3", "R 3 W(20)", "Sys.opaque_identity (R W(20)) 3", "(hash 0; R) W(20) 3"],
    "funs": ["(fst R) W(20) 3", "(snd R) W(20)"],
    "obj": ["let s = ref 0 in for _ = 1 to 1 do s := R#m W(20) 3 done; !s", "R#m W(20) 3"],
    "array": [
        "Array.unsafe_get R W(1)",
        "let a = !r in R.(W(0)) <- 0; a",
        "let a = !r in R.(0) <- W(0); a",
        "R.(W(1))",
        "W(1) + Array.length R",
        "W(1) + R.(0)",
        "W(1) + Array.unsafe_get R 0",
    ],
}

CASES = [
    (kind, operation, read)
    for kind, operations in OPERATIONS.items()
    for operation, read in itertools.product(operations, TYPES[kind][2])
]


def expression(kind, operation, read):
    """An integer that shows which value of the reference the operation saw."""
    first, second, _ = TYPES[kind]
    text = operation.replace("W(", f"(r := {second}; ").replace("R", read)
    return f"(let r = ref (Sys.opaque_identity {first}) in hash ({text}))"


def program(cases):
    """It prints a line for each case."""
    lines = (f"let () = print_int {expression(*case)}; print_newline ()\n" for case in cases)
    return PRELUDE + "".join(lines)
