"""Whatever nests may be 64 deep and no deeper, wherever it stands and whatever reads it."""

import pytest

from passlab.compiler import ir
from passlab.compiler.gc.checker import check
from passlab.compiler.gc.placement.module import place
from passlab.model import axes

T = "ptr addrspace(10)"


def wrapped(before, core, after):
    return lambda depth: before * depth + core + after * depth


arrays = wrapped("[1 x ", T, "]")
offsets = wrapped("getelementptr (i8, ptr ", "@h", ", i64 1)")
TYPES = {
    "arrays": arrays,
    "structs": wrapped("{ i8, ", T, " }"),
    "packed structs": wrapped("<{ ", T, " }>"),
    "a vector in arrays": lambda depth: wrapped("[1 x ", f"<2 x {T}>", "]")(depth - 1),
    "typed tracked pointer": wrapped("[1 x ", "{} addrspace(10)*", "]"),
    "pointers": wrapped("", "i8", "*"),
    "pointers in a space": wrapped("", "i8", " addrspace(1)*"),
    "functions": wrapped("void (", "i8", ")*"),
}
# In each module, what nests starts on line 3.
PLACES = {
    "global": "\n\n@g = external global X",
    "definition": "\n\n%t = type X",
    "parameter": "\n\ndeclare void @g(X)",
    "attribute": "\n\ndefine void @f(ptr byval(X) %p) {\n  ret void\n}",
    "alloca": "\ndefine void @f() {\n  %a = alloca X\n  ret void\n}",
    "argument": "\ndefine void @f(ptr %g) {\n  call void %g(X zeroinitializer)\n  ret void\n}",
    "bundle": '\ndefine void @f(ptr %g) {\n  call void %g() [ "b"(X undef) ]\n  ret void\n}',
    "one line": "\n\ndefine void @f(ptr %p) { %a = load X, ptr %p ret void }",
}


def constant(depth):
    type_, value = "i8", "1"
    for _ in range(depth):
        type_, value = f"{{ {type_} }}", f"{{ {type_} {value} }}"
    return f"\n\n@g = global {type_} {value}"


def names(depth):
    inner = "".join(f"%t{n + 1} = type {{ %t{n} }}\n" for n in range(1, depth - 1))
    return f"%t1 = type {{ {T} }}\n\n%top = type {{ %t{depth - 1} }}\n{inner}"


OTHERS = {
    "constant": constant,
    "expression": lambda depth: f"@h = global i8 0\n\n@g = global ptr {offsets(depth)}",
    "phi": lambda depth: (
        f"@h = global i8 0\ndefine ptr @f() {{ br label %b\n"
        f"b: %p = phi ptr [ {offsets(depth)}, %0 ] ret ptr %p }}"
    ),
    "metadata": lambda depth: "\n\n!0 = " + wrapped("!{", "i8 1", "}")(depth),
    "named types": names,
    "around a named type": lambda depth: (
        f"%t = type {arrays(40)}\ndefine void @f() {{\n"
        f"  %a = alloca {wrapped('[1 x ', '%t', ']')(depth - 40)}\n  ret void\n}}"
    ),
    "over lines": lambda depth: "\n\n@g = external global " + wrapped("[1 x ; ]\n", T, "]")(depth),
}


def placed_in(template, type_):
    return lambda depth: template.replace("X", type_(depth))


MODULES = {
    **{f"{t} as {p}": placed_in(PLACES[p], TYPES[t]) for t in TYPES for p in PLACES},
    **OTHERS,
}


@pytest.mark.parametrize("name", MODULES)
def test_the_limit_is_exact(name):
    assert check(place(MODULES[name](64), axes.resolve()).text) == []
    with pytest.raises(ir.IRError, match=r"deep\.ll:3: .* deeper than 64"):
        ir.parse(MODULES[name](65), "deep.ll")


@pytest.mark.parametrize("name", ["arrays as alloca", "pointers as global", "named types"])
def test_far_past_the_limit(name):
    with pytest.raises(ir.IRError, match=r"deep\.ll:\d+: .* deeper than 64"):
        ir.parse(MODULES[name](20_000), "deep.ll")


def test_strings_and_comments_do_not_nest():
    text = f'; {"(*" * 99}\n; {"*" * 99}\n@s = constant [99 x i8] c"{"[" * 99}"\n'
    assert "s" in ir.parse(text + MODULES["arrays as global"](64)).symbols


@pytest.mark.parametrize("command", ["roots", "check", "internalize", "build"])
def test_every_command_holds_the_limit(cli, tmp_path, command):
    output = [] if command == "check" else ["-o", tmp_path / "out"]
    for depth, status in [(64, 0), (65, 2)]:
        type_ = wrapped("[1 x ", "i8", "]")(depth)
        text = f"\ndefine i32 @main() {{\n  %a = alloca {type_}\n  ret i32 0\n}}\n"
        (tmp_path / "deep.ll").write_text(text)
        done = cli(command, tmp_path / "deep.ll", *output)
        assert done.returncode == status, done.stderr
    assert "deep.ll:3: this is nested deeper than 64" in done.stderr
