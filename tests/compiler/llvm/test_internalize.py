"""Internalize and dead-code removal against LLVM's own passes, on generated modules."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passlab.compiler import ir
from passlab.compiler.llvm.internalize import internalize, remove_dead
from tests.compiler.stages.support import opt, write

LOCAL = ["internal", "private"]
SHARED = ["", "weak", "weak_odr", "linkonce", "linkonce_odr"]
NAMES = ["main", "__stack_chk_guard", "__stack_chk_fail", "a b", "café", "comdat", 'q"', "global"]


def spell(name):
    return "@" + ir.quote(name)


@st.composite
def prefix(draw, linkages):
    linkage = draw(st.sampled_from(linkages))
    words = ["", "", "hidden", "protected", "default", "dllexport", "dso_local", "dso_local hidden"]
    return linkage, [linkage, "" if linkage in LOCAL else draw(st.sampled_from(words))]


@st.composite
def an_object(draw, name, names, comdats):
    """The text of a function or variable, and whether an alias may point at it."""
    is_function = draw(st.booleans())
    if draw(st.integers(0, 7)) == 0:
        weak = draw(st.sampled_from(["extern_weak", "external"]))
        if is_function:
            return ["declare", weak, f"void {spell(name)}()"], False
        return [spell(name), "=", weak, "global i8"], False
    extra = ["external"] if is_function else ["common"]
    linkage, words = draw(prefix([*LOCAL, *SHARED, "available_externally", *extra]))
    may_group = linkage not in ("available_externally", "common")
    group = draw(st.sampled_from([None, None, *comdats])) if may_group else None
    comdat = group and ("comdat" if group == name else f"comdat(${ir.quote(group)})")
    target = "null" if linkage == "common" else draw(st.sampled_from(["null", *map(spell, names)]))
    if is_function:
        convention = draw(st.sampled_from(["", "fastcc", "cc 10", "noundef", "nonnull align 8"]))
        body = f"{{\n  ret ptr {target}\n}}"
        return ["define", *words, convention, "ptr", f"{spell(name)}()", comdat, body], may_group
    flavours = ["", "", "unnamed_addr", "externally_initialized", "thread_local(initialexec)"]
    words += [draw(st.sampled_from(flavours)), "global", f"ptr {target}"]
    return [spell(name), "=", *words, comdat and f", {comdat}", ", align 8"], may_group


@st.composite
def modules(draw):
    """The text of a module, and the names to preserve."""
    pool = st.sampled_from(NAMES + [f"s{n}" for n in range(20)])
    objects = draw(st.lists(pool, min_size=4, max_size=16, unique=True))
    comdats = [objects[0], "shared", "other"]
    kinds = st.sampled_from(["any", "any", "nodeduplicate"])
    lines = [[f"${ir.quote(name)} = comdat {draw(kinds)}"] for name in comdats[1:]]
    names, targets = list(objects), []
    for name in objects:
        words, can_be_aliased = draw(an_object(name, objects, comdats))
        if name == objects[0] and "private" in words:
            words[words.index("private")] = "internal"
        lines.append(words)
        targets += [name] * can_be_aliased
    lines.append([f"${ir.quote(objects[0])} = comdat any"])
    for number in range(draw(st.integers(0, 3)) if targets else 0):
        linkage, words = draw(prefix(LOCAL + SHARED))
        target = spell(draw(st.sampled_from(targets)))
        lines.append([f"@alias{number} =", *words, f"alias i8, ptr {target}"])
        names.append(f"alias{number}")
        targets += [names[-1]] * (linkage not in ("weak", "linkonce"))
    for kept in ("llvm.used", "llvm.compiler.used"):
        if members := draw(st.lists(st.sampled_from(names), max_size=2, unique=True)):
            items = ", ".join(f"ptr {spell(name)}" for name in members)
            lines.append([f"@{kept} = appending global [{len(members)} x ptr] [{items}]"])
    gap = draw(st.sampled_from([" ", " ", " ", "  ", "\t", "\n  "]))
    text = "".join(gap.join(filter(None, words)) + "\n" for words in lines)
    return text, draw(st.sets(st.sampled_from(names), max_size=4))


def llvm_options(version):
    return ["-S", "-opaque-pointers"] if version == 15 else ["-S"]


@pytest.mark.parametrize("version", [15, 22])
@settings(max_examples=50)
@given(modules())
def test_internalize_agrees_with_opt(version, case):
    text, preserved = case
    module = ir.parse(text)
    internalize(module, preserved.__contains__)
    options = llvm_options(version)
    names = [f"-internalize-public-api-list={name}" for name in preserved]
    expected = opt(version, text, *options, "-passes=internalize", *names)
    assert opt(version, str(module), *options) == expected


@settings(max_examples=40)
@given(modules())
def test_dead_code_removal_keeps_what_globaldce_keeps(case):
    text, preserved = case
    module = ir.parse(text)
    internalize(module, preserved.__contains__)
    expected = ir.parse(opt(22, str(module), "-S", "-passes=globaldce"))
    remove_dead(module)
    ours = ir.parse(opt(22, str(module), "-S"))
    assert ours.symbols.keys() == expected.symbols.keys()


def test_a_predicate_that_raises_leaves_the_module_unchanged():
    text = "@a = global i8 0\n@b = global i8 0\n"
    module = ir.parse(text)
    with pytest.raises(KeyError):
        internalize(module, {"a": False}.__getitem__)
    assert str(module) == text


def test_symbols_in_metadata_and_numbered_ones_are_not_removed():
    module = ir.parse(
        "@0 = private global i8 0\n@1 = global i8 0\n@dead = internal global i8 0\n"
        "@noted = internal global i8 0\n!notes = !{!0}\n!0 = !{ptr @noted}\n"
    )
    remove_dead(module)
    assert list(ir.parse(opt(15, str(module), "-S")).symbols) == ["0", "1", "noted"]


LIBRARY = """; a comment stays
@api_version = global i32 1
@counter = hidden global i32 0
define i32 @api_get(i32* %p) {
  ret i32 1
}
define i32 @helper() {
  ret i32 2
}
define i32 @main() {
  ret i32 0
}
"""


@pytest.mark.parametrize(
    "saved", [LIBRARY, "\ufeff" + LIBRARY.replace("\n", "\r\n")], ids=["clean", "windows"]
)
def test_the_command_changes_only_linkages(cli, tmp_path, saved):
    (source,) = write(tmp_path, {"my library.ll": saved})
    done = cli("internalize", source, "-o", tmp_path / "out.ll", "--preserve", "api_*")
    assert done.returncode == 0, done.stderr
    expected = LIBRARY.replace("hidden", "internal").replace("i32 @helper", "internal i32 @helper")
    assert (tmp_path / "out.ll").read_text() == expected


def test_the_command_reads_bitcode(cli, tmp_path):
    (source,) = write(tmp_path, {"in.bc": opt(15, LIBRARY)})
    assert cli("internalize", source, "-o", tmp_path / "out.ll").returncode == 0
    linkages = {
        n: s.linkage for n, s in ir.parse((tmp_path / "out.ll").read_text()).symbols.items()
    }
    assert [name for name, linkage in linkages.items() if linkage == "external"] == ["main"]
