"""Expanding allocations and barriers, and lowering frames, in both pointer modes."""

import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passlab.compiler.gc import collectors
from passlab.compiler.gc.lowering.final import lower
from passlab.model import axes
from passlab.support import toolchains
from passlab.support.errors import PasslabError

DECLARATIONS = """
declare T @julia.gc_alloc_obj(P, i64, T)
declare T @julia.gc_alloc_bytes(P, i64, i64)
declare void @julia.write_barrier(T, ...)
declare void @passlab.field_barrier(T, T, i64) "gc-leaf-function"
declare void @julia.queue_gc_root(T)
declare void @julia.safepoint(P)
declare T @julia.typeof(T)
declare P @julia.get_pgcstack()
declare S @julia.new_gc_frame(i32)
declare void @julia.push_gc_frame(S, i32)
declare void @julia.pop_gc_frame(S)
declare S @julia.get_gc_frame_slot(S, i32)
declare void @collects()
declare void @writes(S)
declare void @leaf() "gc-leaf-function"
"""
SPELLINGS = {
    "opaque": {"T": "ptr addrspace(10)", "P": "ptr", "S": "ptr"},
    "typed": {"T": "{} addrspace(10)*", "P": "{}**", "S": "{} addrspace(10)**"},
}


def module(*lines, mode="opaque"):
    body = "".join(f"  {line}\n" for line in lines)
    text = f"{DECLARATIONS}define void @f(T %old, T %child, i64 %n) {{\n{body}  ret void\n}}\n"
    return re.sub(r"\b[TPS]\b", lambda match: SPELLINGS[mode][match[0]], text)


def allocate(name, words=2, attributes='"passlab-filled"'):
    header = f"T inttoptr (i64 {words << 10} to T)"
    return f"%{name} = call T @julia.gc_alloc_obj(P null, i64 {8 * words}, {header}) {attributes}"


def barrier(parent, child="%child"):
    return f"call void (T, ...) @julia.write_barrier(T {parent}, T {child})"


def expand(*lines, collector="generational"):
    return collectors.expand(module(*lines), axes.resolve({"collector": collector}))


def lowered(text, collector="generational"):
    return lower(text, collectors.target(axes.resolve({"collector": collector})))


def reservations(text):
    return [int(size) for size in re.findall(r"call .*@passlab_refill\(i64 (\d+)", text)]


def barriers(text):
    return len(re.findall(r"call .*@passlab_remember", text))


def test_allocations_share_a_check_up_to_the_next_safepoint():
    lines = [allocate("a"), "call void @leaf()", allocate("b", 3), "call void @collects()"]
    assert reservations(expand(*lines, allocate("c"))) == [56, 24]


def test_a_large_block_is_a_call_that_ends_the_group():
    text = expand(allocate("a"), allocate("b", 64), allocate("c"))
    assert reservations(text) == [24, 24]
    assert "@passlab_alloc_raw(i64 64" in text


def test_only_a_block_that_is_not_filled_is_cleared():
    assert "memset" in expand(allocate("a", attributes=""))
    assert "memset" not in expand(allocate("a"))


@pytest.mark.parametrize(
    ("lines", "kept"),
    [
        ([barrier("%old")], 1),
        ([barrier("%old", "null")], 0),
        (["%i = inttoptr i64 %n to T", barrier("%old", "%i")], 0),
        ([allocate("a"), allocate("b"), barrier("%a", "%b")], 0),
        ([allocate("a"), "br label %next", "next:", barrier("%a")], 0),
        ([allocate("a"), "call void @collects()", barrier("%a")], 1),
        ([allocate("a", 40), allocate("b", 40), barrier("%a", "%b")], 1),
        ([allocate("a"), "br label %next", "next:", allocate("b"), barrier("%a", "%b")], 1),
        (
            [
                *(allocate("a"), "br label %loop", "loop:", barrier("%a")),
                *("call void @collects()", "br i1 true, label %loop, label %done", "done:"),
            ],
            1,
        ),
    ],
)
def test_a_barrier_is_dropped_only_if_it_cannot_matter(lines, kept):
    assert barriers(expand(*lines)) == kept


@pytest.mark.parametrize("collector", ["full", "boehm"])
def test_collectors_without_generations_have_no_barriers(collector):
    assert barriers(expand(barrier("%old"), collector=collector)) == 0


def test_a_header_that_disagrees_with_the_size_is_refused():
    with pytest.raises(PasslabError, match=r"<input>:\d+: the header of a block of 2 words"):
        expand(allocate("a").replace("2048", "1024"))


FRAME = [
    "%frame = call S @julia.new_gc_frame(i32 2)",
    "call void @julia.push_gc_frame(S %frame, i32 2)",
    "%slot = call S @julia.get_gc_frame_slot(S %frame, i32 1)",
]


def test_a_slot_that_is_stored_before_any_call_is_not_cleared_first():
    store, call = "store T %child, S %slot", "call void @collects()"
    assert lowered(module(*FRAME, store, call)).count("store i64 0,") == 1
    assert lowered(module(*FRAME, call, store)).count("store i64 0,") == 2


def test_a_frame_that_a_callee_can_write_to_says_so():
    assert f"store i64 {2 << 2 | 1 << 30}," in lowered(module(*FRAME, "call void @writes(S %slot)"))
    assert f"store i64 {2 << 2}," in lowered(module(*FRAME, "store T %child, S %slot"))


STATEMENTS = [
    allocate("v#"),
    allocate("v#", 0),
    allocate("v#", 30, ""),
    allocate("v#", 100, ""),
    "%v# = call T @julia.gc_alloc_obj(P null, i64 %n, T %old)",
    "%v# = call T @julia.gc_alloc_obj(P null, i64 8, T %old)",
    "%v# = call T @julia.gc_alloc_bytes(P null, i64 16, i64 2048)",
    barrier("%old"),
    "call void @passlab.field_barrier(T %old, T %child, i64 %n)",
    "call void @julia.queue_gc_root(T %old)",
    "call void @julia.safepoint(P null)",
    "%v# = call T @julia.typeof(T %old)",
    "%v# = call P @julia.get_pgcstack()",
    "call void @collects()",
    "call void @julia.pop_gc_frame(S %frame)\n  call void @julia.push_gc_frame(S %frame, i32 2)",
]


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(STATEMENTS), max_size=12),
    st.sampled_from(list(SPELLINGS)),
    st.sampled_from(list(collectors.COLLECTORS)),
    st.booleans(),
)
def test_lowered_loops_verify_and_call_no_intrinsic(statements, mode, collector, expanded):
    body = [line.replace("#", str(number)) for number, line in enumerate(statements)]
    loop = ["br label %loop", "loop:", "%i = phi i64 [ 0, %0 ], [ %i, %loop ]", *body]
    text = module(*FRAME, *loop, "br i1 true, label %loop, label %done", "done:", mode=mode)
    if expanded:
        text = collectors.expand(text, axes.resolve({"collector": collector}))
    text = lowered(text, collector)
    assert not re.search(r"@(julia|passlab)\.", text)
    opt = toolchains.prefix("llvm15") / "bin" / "opt"
    argv = [opt, f"-opaque-pointers={int(mode == 'opaque')}", "-disable-output"]
    subprocess.run(argv, input=text, text=True, check=True)
