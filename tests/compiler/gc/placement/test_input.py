"""IR as each LLVM prints it and as people type it; and IR that must be refused."""

import re
import subprocess

import pytest

from passlab.compiler.gc.checker import check
from passlab.compiler.gc.placement.module import explain_all, place
from passlab.compiler.ir import IRError
from passlab.model import axes
from passlab.support import toolchains
from tests.compiler.gc.checker import large
from tests.compiler.gc.placement.support import CASES, condensed, module, placed

DEFAULT = axes.resolve()


def opt(version, text, *flags):
    argv = [toolchains.prefix(f"llvm{version}") / "bin" / "opt", "-S", *flags]
    done = subprocess.run(argv, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("version", [15, 22])
@pytest.mark.parametrize("passes", ["strip", "debugify"])
def test_numbered_values_and_debug_info_verify_on_the_llvm_that_wrote_them(version, passes):
    for case in CASES:
        text = module(case.read_text())
        late = place(opt(version, text, f"-passes={passes}"), DEFAULT)
        opt(version, late.text, "-passes=verify")
        assert check(late.text) == []
        slots = [[f.root_slots for f in p.functions] for p in (late, place(text, DEFAULT))]
        assert slots[0] == slots[1], case


TYPED = """
%pair = type { i8 addrspace(10)*, {} addrspace(10)* }
declare %pair @make()
declare void @fill([2 x {} addrspace(10)*]* sret([2 x {} addrspace(10)*]))
declare {} addrspace(10)* @target({} addrspace(10)*, {} addrspace(10)**, i32)
declare {} addrspace(10)* @julia.call({} addrspace(10)* ({} addrspace(10)*, {} addrspace(10)**, i32)*, {} addrspace(10)*, ...)
define i8 @f() {
  %buffer = alloca [2 x {} addrspace(10)*]
  %1 = call %pair @make()
  call void @fill([2 x {} addrspace(10)*]* sret([2 x {} addrspace(10)*]) %buffer)
  %2 = getelementptr [2 x {} addrspace(10)*], [2 x {} addrspace(10)*]* %buffer, i32 0, i32 1
  %3 = load {} addrspace(10)*, {} addrspace(10)** %2
  %4 = call {} addrspace(10)* ({} addrspace(10)* ({} addrspace(10)*, {} addrspace(10)**, i32)*, {} addrspace(10)*, ...) @julia.call({} addrspace(10)* ({} addrspace(10)*, {} addrspace(10)**, i32)* @target, {} addrspace(10)* null, {} addrspace(10)* %3)
  %5 = extractvalue %pair %1, 0
  %6 = load i8, i8 addrspace(10)* %5
  ret i8 %6
}
"""  # noqa: E501


def test_typed_pointers_stay_typed():
    late = place(TYPED, DEFAULT)
    assert late.functions[0].root_slots == 3
    assert not re.search(r"\bptr\b", opt(15, late.text, "-opaque-pointers=0", "-passes=verify"))
    assert check(late.text) == []


TIDY = """define T @f(i1 %c) {
  %x = call T @make(T null, T null)
  %1 = call T @make(T %x, T null)
  br i1 %c, label %more, label %done
more:
  call void @collect()
  br label %done
done:
  ret T %x
}
"""


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " "),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "\n"),
        lambda text: text.replace("\n  ", "\n"),
        lambda text: text.replace(" = ", "=").replace(", ", ","),
        lambda text: text.replace("(", " ( ").replace(")", " ) "),
        lambda text: text.replace("\n", ' ; a "remark} with %x = ( in it\n\n'),
        lambda text: text.replace(",", ",\n     "),
        lambda text: text.replace("%1 = ", ""),
        lambda text: text.replace("%x =", '%"x" =').replace("more:", '"more":'),
        lambda text: text.replace("@collect", '@"collect"'),
    ],
)
def test_layout_does_not_matter(retype):
    function, prelude = module(TIDY).split("}\n", 1)
    late = place(retype(function + "}\n") + "\n" + prelude, DEFAULT)
    assert late.functions == placed(TIDY).functions
    assert condensed(opt(15, late.text)) == condensed(opt(15, placed(TIDY).text))


def test_names_may_hold_anything():
    odd = '%"a, b; (c} = ptr addrspace(10) %x"'
    assert f"store ptr addrspace(10) {odd}, ptr %slot" in placed(TIDY.replace("%x", odd)).text


@pytest.mark.parametrize(
    ("instruction", "problem"),
    [
        ("call void @julia.gc_preserve(T %a)", "unknown intrinsic julia.gc_preserve"),
        ("%x = call ptr @julia.new_gc_frame(i32 1)", "already placed"),
        ("%x = load ptr addrspace(11), ptr %p", "behind this derived pointer"),
        ("%x = load ptr addrspace(11), ptr @mutable_root", "behind this derived pointer"),
        ("%x = call ptr addrspace(11) @g()", "behind this derived pointer"),
        ("store ptr addrspace(11) %d, ptr %p", "may not be stored"),
        ("%x = addrspacecast T %a to ptr", "hides an object"),
        ("%x = alloca T, i64 %n", "constant size"),
        ("%x = alloca ptr addrspace(11)", "cannot be kept in memory"),
        ("%x = alloca [100000 x T]", "more than 65536"),
        ("%x = call T @make(T %nowhere, T null)", "%nowhere is not defined"),
        ("%x = call T (ptr, T, ...) @julia.call(ptr %p, T %a, i64 %n)", "not a tracked pointer"),
        ("%x = musttail call T @make(T %new, T null)", "no frame is left"),
        ("%new = add i64 1, 2", "defined twice"),
        ("%x = frobnicate T %a", "not an instruction"),
        ("call void @collect()\n  frobnicate T %a", "unexpected '%a'"),
    ],
)
def test_a_broken_rule_names_the_instruction(instruction, problem):
    text = module(
        "define T @f(T %a, ptr %p, ptr addrspace(11) %d, i64 %n) {\n"
        f"  %new = call T @make(T null, T null)\n  {instruction}\n  ret T null\n}}"
    )
    with pytest.raises(IRError, match=rf"^broken\.ll:3: .*{re.escape(problem)}") as error:
        place(text, DEFAULT, "broken.ll")
    assert module(instruction).split("\n")[0] in str(error.value)


def test_a_huge_live_set_is_still_rooted_and_counted():
    """Julia 47634. tests/perf/julia.py measures how the time grows."""
    late = place(large.module("all_live", 6000), DEFAULT)
    assert (late.functions[0].root_slots, late.functions[0].lower_bound) == (3000, 3000)
    assert check(late.text) == []


def test_a_huge_function_is_placed_but_not_pictured():
    for size, pictured in [(40, 1), (2000, 0)]:
        late = place(large.module("all_live", size), DEFAULT, explained=True)
        assert (len(late.functions), len(late.explanations)) == (1, pictured)


def test_explain_says_who_holds_each_slot():
    text = module(CASES[0].with_name("immutable-field.ll").read_text())
    explanation = explain_all(text, DEFAULT, ["f"])["f"]
    assert [(s.callee, s.slots) for s in explanation.safepoints] == [
        ("make", (None,)),
        ("collect", ("%parent",)),
        ("make", ("%parent",)),
        ("collect", ("%child",)),
    ]


@pytest.mark.parametrize(
    "write",
    [
        "call void @llvm.memcpy.p0.p11.i64(ptr %bytes, ptr addrspace(11) %d, i64 16, i1 0)",
        "%n = load i64, ptr addrspace(11) %d\n  store i64 %n, ptr %bytes",
        "call void @make_pair(ptr sret([2 x T]) %bytes)",
        "%old = atomicrmw xchg ptr %bytes, T %new seq_cst",
        "store ptr %bytes, ptr %p",
        "%other = alloca [16 x i8]\n  call void @make_pair(ptr sret([2 x T]) %other)\n"
        "  call void @llvm.memcpy.p0.p0.i64(ptr %bytes, ptr %other, i64 16, i1 0)",
    ],
)
def test_a_pointer_hidden_in_untyped_bytes_is_refused(write):
    text = f"""define T @f(ptr %p, ptr addrspace(11) %d) {{
  %bytes = alloca [16 x i8]
  %new = call T @make(T null, T null)
  {write}
  call void @collect()
  %hidden = load T, ptr %bytes
  ret T %hidden
}}"""
    with pytest.raises(IRError, match=r"cannot see how this pointer got into %bytes.*%hidden"):
        placed(text)
    assert check(placed(text.replace("[16 x i8]", "[2 x T]")).text) == []
