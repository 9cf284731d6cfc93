"""Each hazard is a function that is sound as written, and unsound after one small edit."""

import re

import pytest

from passlab.compiler.gc.checker import check
from tests.compiler.gc.checker import large
from tests.compiler.gc.checker.generator import PRELUDE, spelled_out

FRAME_INTRINSICS = """
declare ptr @julia.new_gc_frame(i32)
declare void @julia.push_gc_frame(ptr, i32)
declare void @julia.pop_gc_frame(ptr)
declare ptr @julia.get_gc_frame_slot(ptr, i32)
declare tailcc T @tail(T)
declare tailcc void @tail_derived(ptr addrspace(11))
declare <2 x ptr addrspace(11)> @llvm.masked.gather(<2 x ptr>, <2 x i1>, <2 x ptr addrspace(11)>)
"""
SHORTHAND = {
    r"PUSH (\d)": r"call void @julia.push_gc_frame(ptr %f, i32 \1)",
    "PUSH": "call void @julia.push_gc_frame(ptr %f, i32 3)",
    "POP": "call void @julia.pop_gc_frame(ptr %f)",
    "NEW": "call T @make(T null, T null)",
    "COLLECT": "call void @collect()",
    r"ROOT (\S+) (\d)": r"store T \1, ptr %s\2",
    r"\bD\b": "ptr addrspace(11)",
}


def module(body, head="T @f(T %a, i1 %c)"):
    slots = [f"%s{i} = call ptr @julia.get_gc_frame_slot(ptr %f, i32 {i})" for i in range(4)]
    lines = ["top:", "%f = call ptr @julia.new_gc_frame(i32 3)", *slots, *re.split(r"[|\n]", body)]
    text = "\n".join(f"  {line.strip()}" for line in lines)
    for short, long in SHORTHAND.items():
        text = re.sub(short, long, text)
    return PRELUDE + spelled_out(f"{FRAME_INTRINSICS}define {head} {{\n{text}\n}}\n")


def mirrored(shift="3", base="%m", root="%x", then=""):
    """A store at a variable index of an alloca, repeated in the slot of the word that it hit."""
    return f"""%m = alloca {{ T, i64 }} | %n = alloca i64 | PUSH | %x = NEW
        %p = getelementptr T, ptr %m, i1 %c | store T %x, ptr %p
        %pi = ptrtoint ptr %p to i64 | %mi = ptrtoint ptr {base} to i64 | %d = sub i64 %pi, %mi
        %o = add i64 %d, 0 | %i = lshr i64 %o, {shift} | %in = icmp ult i64 %i, 2
        %w = select i1 %in, i64 %i, i64 2 | %s = getelementptr T, ptr %s0, i64 %w
        store T {root}, ptr %s | {then} | COLLECT | %y = load T, ptr %m | POP | ret T %y"""


# The body, with each edit written as {{sound|unsound}}, and what the violation names.
HAZARDS = {
    "deleted store": ("PUSH | %x = NEW | {{ROOT %x 0|}} | COLLECT | POP | ret T %x", "%x"),
    "store after the safepoint": (
        "PUSH | %x = NEW | {{ROOT %x 0|}} | COLLECT | ROOT %x 1 | POP | ret T %a", "%x"),
    "overwritten slot": ("""PUSH | %x = NEW | ROOT %x 0 | %y = NEW | ROOT %y {{1|0}}
        COLLECT | POP | ret T %x""", "%x"),
    "cleared too early": (
        "PUSH | %x = NEW | ROOT %x 0 | {{|ROOT null 0}} | COLLECT | POP | ret T %x", "%x"),
    "argument during a call": (
        "PUSH | %x = NEW | {{ROOT %x 0|}} | %y = call T @make(T %x, T %a) | POP | ret T %y", "%x"),
    "callee-rooted argument": ("""%x = NEW | %d = addrspacecast T %x to ptr addrspace({{12|11}})
        call void {{@read_rooting(ptr addrspace(12)|@read_derived(D}} %d) | ret T %a""", "%x"),
    "one arm only": ("""PUSH | %x = NEW | br i1 %c, label %l, label %r
        l: | ROOT %x 0 | br label %j | r: | ROOT %x {{0|1}} | br label %j
        j: | ROOT null 1 | COLLECT | POP | ret T %x""", "%x"),
    "derived pointer": ("""PUSH | %x = NEW | %d = addrspacecast T %x to D
        %e = getelementptr i8, D %d, i64 8 | {{ROOT %x 0|}} | COLLECT
        %y = load T, D %e | POP | ret T %y""", "%x"),
    "mutable field": ("""PUSH | %x = NEW | %d = addrspacecast T %x to D
        %y = load T, D %d{{, !tbaa !2|}} | ROOT %x 0 | COLLECT | POP | ret T %y""", "%y"),
    "mutable global": (
        "%x = load T, ptr {{@permanent|@mutable_root}} | COLLECT | ret T %x", "%x"),
    "switch table": ("""%p = getelementptr T, ptr {{@permanent|@mutable_root}}, i1 %c
        %x = load T, ptr %p | COLLECT | ret T %x""", "%x"),
    "table of derived pointers": ("""%p = getelementptr D, ptr {{@table|@mutable_root}}, i1 %c
        %x = load D, ptr %p | COLLECT | %y = load T, D %x | ret T %y""", "%x"),
    "either of two tables": ("""%t = select i1 %c, ptr @table, ptr {{@other_table|@mutable_root}}
        %p = freeze ptr %t | %x = load D, ptr %p | COLLECT | %y = load T, D %x | ret T %y""", "%x"),
    "a table's entry or an object": ("""PUSH | %x = NEW | %d = addrspacecast T %x to D
        %e = load D, ptr @table | %m = select i1 %c, D %d, D %e
        %b = select i1 %c, {{T %x, T null|T null, T %x}} | ROOT %b 0 | COLLECT
        %y = load T, D %m | POP | ret T %y""", "%m"),
    "lanes that a gather leaves": ("""%x = NEW | %d = addrspacecast T %x to D
        %old = insertelement <2 x D> zeroinitializer, D %d, i32 0
        %v = call <2 x D> @llvm.masked.gather(<2 x ptr> <ptr @table, ptr @other_table>, \
        <2 x i1> <i1 0, i1 1>, <2 x D> {{poison|%old}})
        COLLECT | %e = extractelement <2 x D> %v, i32 0 | %y = load T, D %e | ret T %y""", "%v"),
    "derived argument of a tailcc callee": ("""PUSH | %x = NEW | %d = addrspacecast T %x to D
        {{ROOT %x 0|}} | call tailcc void @tail_derived(D %d) | POP | ret T %a""", "%x"),
    "last iteration's object": ("""PUSH | br label %loop
        loop: | %p = phi T [ %a, %top ], [ %x, %loop ] | {{ROOT %p 1|}} | %x = NEW | ROOT %x 0
        %u = call T @make(T %p, T null) | br i1 %c, label %loop, label %out
        out: | POP | ret T %a""", "%p"),
    "walk down immutable fields": ("""PUSH | %x = NEW | br label %loop
        loop: | %p = phi T [ %x, %top ], [ %n, %loop ] | ROOT %x 0 | COLLECT
        %d = addrspacecast T %p to D | %n = load T, D %d{{, !tbaa !2|}}
        br i1 %c, label %loop, label %out | out: | POP | ret T %a""", "%p"),
    "lifted phi": ("""PUSH | br i1 %c, label %l, label %r
        l: | %x = NEW | %dx = addrspacecast T %x to D | br label %j
        r: | %y = NEW | %dy = addrspacecast T %y to D | br label %j
        j: | %d = phi D [ %dx, %l ], [ %dy, %r ] | %b = phi T [ %x, %l ], [ {{%y|%a}}, %r ]
        ROOT %b 0 | call void @read_derived(D %d) | POP | ret T %a""", "%d"),
    "lifted select": ("""PUSH | %x = NEW | %dx = addrspacecast T %x to D
        %da = addrspacecast T %a to D | %d = select i1 %c, D %dx, D %da
        %b = select i1 %c, {{T %x, T null|T null, T %x}} | ROOT %b 0
        call void @read_derived(D %d) | POP | ret T %a""", "%d"),
    "vector lane": ("""PUSH | %v = load <2 x T>, ptr @mutable_root
        %x = extractelement <2 x T> %v, i32 {{1|0}} | ROOT %x 0 | COLLECT
        %w = shufflevector <2 x T> %v, <2 x T> poison, <2 x i32> <i32 1, i32 0>
        %y = extractelement <2 x T> %w, i32 0 | POP | ret T %y""", "%v[1]"),
    "aggregate of derived pointers": ("""PUSH | %x = NEW | %d = addrspacecast T %x to D
        %g = insertvalue { i8, [2 x D] } undef, D %d, 1, 1 | {{ROOT %x 0|}} | COLLECT
        %e = extractvalue { i8, [2 x D] } %g, 1, 1 | %y = load T, D %e | POP | ret T %y""", "%x"),
    "second return": ("""PUSH | %x = NEW | ROOT %x 0 | %r = call i32 @_setjmp(ptr null)
        br i1 %c, label %try, label %catch
        try: | %y = NEW | ROOT %y {{1|0}} | call void @throw(T %y) | unreachable
        catch: | POP | ret T %x""", "%x"),
    "second return in a loop that starts with no root": ("""PUSH | br label %loop
        loop: | %p = phi T [ %a, %top ], [ %x, %try ] | ROOT %p 0 | br i1 %c, label %l, label %j
        l: | %q = load T, ptr %s0 | br label %j | j: | %r = call i32 @_setjmp(ptr null)
        br i1 %c, label %try, label %catch
        try: | {{|ROOT null 0}} | %x = NEW | br label %loop | catch: | POP | ret T %p""", "%p"),
    "copy in an alloca": ("""%m = alloca { i64, T } | %p = getelementptr i8, ptr %m, i64 8
        PUSH | %x = NEW | store T %x, ptr %p | {{ROOT %x 0|}} | COLLECT
        %y = load T, ptr %p | POP | ret T %y""", "%x"),
    "mirror with a wrong index": (mirrored(shift="{{3|4}}"), "%x"),
    "mirror of another alloca": (mirrored(base="{{%m|%n}}"), "%x"),
    "mirror of another object": (mirrored(root="{{%x|%a}}"), "%x"),
    "mirror overwritten": (mirrored(then="ROOT null {{1|0}}"), "%x"),
    "memory copy": ("""%m = alloca [2 x T] | PUSH | %d = addrspacecast T %a to D
        call void @llvm.memcpy.p0.p11.i64(ptr {{%s1|%m}}, D %d, i64 16, i1 0) | COLLECT
        %y = load T, ptr {{%s1|%m}} | POP | ret T %y""", "the object copied"),
    "copy into untyped bytes": ("""%m = alloca [16 x i8] | %d = addrspacecast T %a to D
        call void @llvm.memcpy.p0.p11.i64(ptr %m, D %d, i64 16, i1 0) | {{|COLLECT}}
        %y = load T, ptr %m | ret T %y""", "what line"),
    "integer copy into untyped bytes": ("""%m = alloca [2 x i64] | %d = addrspacecast T %a to D
        %n = load i64, D %d | store i64 %n, ptr %m | {{|COLLECT}}
        %y = load T, ptr %m | ret T %y""", "what line"),
    "preserved region": ("""PUSH | %x = NEW | {{ROOT %x 0|}}
        %t = call token (...) @llvm.julia.gc_preserve_begin(T %x) | COLLECT
        call void @llvm.julia.gc_preserve_end(token %t) | POP | ret T %a""", "%x"),
    "result buffer": ("""%m = alloca [2 x T] | PUSH
        call void @make_pair(ptr sret([2 x T]) {{%s1|%m}}) | COLLECT
        %y = load T, ptr {{%s1|%m}} | POP | ret T %y""", "the result in word 0 of %m"),
    "result over a root": ("""PUSH | %x = NEW | ROOT %x {{0|2}}
        call void @make_pair(ptr sret([2 x T]) %s1) | POP | ret T %x""", "%x"),
    "return roots": ("""%m = alloca { T, i64, T } | PUSH
        call void @make_mixed(ptr sret({ T, i64, T }) %m, ptr %s0) | ROOT null {{2|0}} | COLLECT
        %y = load T, ptr %m | POP | ret T %y""", "the result in word 0 of %m"),
    "argument array outside the frame": ("""%m = alloca T | PUSH | %x = NEW | store T %x, ptr %m
        {{ROOT %x 0|}} | %y = call T @j1_reader(T %a, ptr %m, i32 1) | POP | ret T %y""", "%x"),
    "argument array that the callee rewrites": ("""PUSH | %x = NEW | ROOT %x 0
        %y = call T {{@j1_reader|@ijl_apply_generic}}(T %a, ptr %s0, i32 1)
        POP | ret T %x""", "%x"),
    "hole in an argument array": ("""PUSH | ROOT %a 0 | {{ROOT %a 1|}}
        %y = call T @j1_reader(T %a, ptr %s0, i32 2) | POP | ret T %y""", "slot 1"),
    "store before the push": (
        "%x = NEW | {{PUSH|}} | ROOT %x 0 | {{|PUSH}} | COLLECT | POP | ret T %x", "%x"),
    "safepoint after the pop": (
        "PUSH | %x = NEW | ROOT %x 0 | {{COLLECT|}} | POP | {{|COLLECT}} | ret T %x", "%x"),
    "slot read after the pop": ("""PUSH | %x = NEW | ROOT %x 0 | POP | {{|COLLECT}}
        %y = load T, ptr %s0 | ret T %y""", "the object in slot 0"),
    "slot beyond those pushed": (
        "PUSH {{2|1}} | %x = NEW | ROOT %x 1 | COLLECT | POP | ret T %x", "%x"),
    "fewer slots pushed on one path": ("""%x = NEW | br i1 %c, label %l, label %r
        l: | PUSH 3 | br label %j | r: | PUSH {{2|1}} | br label %j
        j: | ROOT %x 1 | COLLECT | POP | ret T %x""", "%x"),
    "cold path left pushed": ("""%x = NEW | br i1 %c, label %cold, label %j
        cold: | PUSH | ROOT %x 0 | COLLECT | {{POP|}} | br label %j | j: | ret T %x""", "a frame"),
    "popped on a path that did not push": ("""{{PUSH|}} | br i1 %c, label %l, label %j
        l: | {{|PUSH}} | br label %j | j: | POP | ret T %a""", "%f"),
    "pushed again by a loop": ("""br label %l | l: | PUSH | {{POP|}}
        br i1 %c, label %l, label %j | j: | unreachable""", "%f"),
    "more slots pushed than made": ("PUSH {{3|4}} | POP | ret T %a", "%f"),
    "slot outside the frame": ("PUSH | ROOT %a {{2|3}} | POP | ret T %a", "slot 3"),
    "undefined value in a slot": ("""PUSH | %x = select i1 %c, T %a, T {{null|undef}}
        ROOT %x 0 | COLLECT | POP | ret T %a""", "%x"),
    "integer in a slot": ("PUSH | store i64 {{0|8}}, ptr %s0 | COLLECT | POP | ret T %a", "8"),
    "pointer copied as an integer": ("""PUSH | %d = addrspacecast T %a to D | %n = load i64, D %d
        {{|COLLECT}} | store i64 %n, ptr %s0 | COLLECT | POP | ret T %a""", "%n"),
    "lifetime marker on a slot": ("""%m = alloca T | PUSH
        call void @llvm.lifetime.end.p0(i64 8, ptr {{%m|%s0}}) | POP | ret T %a""", "%f"),
    "leaf attribute": (
        '%x = NEW | COLLECT {{"gc-leaf-function"|nounwind}} | ret T %x', "%x"),
    "memory attribute": (
        "%x = NEW | COLLECT memory(argmem: write{{|, inaccessiblemem: read}}) | ret T %x", "%x"),
    "tailcc parameter": ("PUSH | {{ROOT %a 0|}} | COLLECT | POP | ret T %a", "%a"),
    "tailcc argument used again": (
        "%y = call tailcc T @tail(T %a) | ret T {{%y|%a}}", "%a"),
    "tailcc call over a frame": (
        "PUSH | {{POP|}} | %y = musttail call tailcc T @tail(T %a) | ret T %y", "%f"),
    "tailcc comparison": ("%x = NEW | %e = icmp eq T %a, {{null|%x}} | ret T %x", "%a"),
}  # fmt: skip


@pytest.mark.parametrize("name", HAZARDS)
def test_hazard(name):
    body, culprit = HAZARDS[name]
    head = ["tailcc T @f(T %a)"] if name.startswith("tailcc") else []
    sound, unsound = (re.sub(r"\{\{(.*?)\|(.*?)\}\}", side, body) for side in (r"\1", r"\2"))
    assert check(module(sound, *head)) == []
    assert any(found.value.startswith(culprit) for found in check(module(unsound, *head)))


def test_a_leaf_may_not_collect():
    (found,) = check(module("COLLECT | ret T %a", 'T @f(T %a) "gc-leaf-function"'))
    assert "leaf" in found.problem


def test_typed_pointers():
    text = """
    declare {} addrspace(10)* @make()
    declare {} addrspace(10)** @julia.new_gc_frame(i32)
    declare {} addrspace(10)** @julia.get_gc_frame_slot({} addrspace(10)**, i32)
    declare void @julia.push_gc_frame({} addrspace(10)**, i32)
    declare void @julia.pop_gc_frame({} addrspace(10)**)
    define i64 @f() {
      %f = call {} addrspace(10)** @julia.new_gc_frame(i32 1)
      call void @julia.push_gc_frame({} addrspace(10)** %f, i32 1)
      %x = call {} addrspace(10)* @make()
      %s = call {} addrspace(10)** @julia.get_gc_frame_slot({} addrspace(10)** %f, i32 0)
      store {} addrspace(10)* %x, {} addrspace(10)** %s
      %y = call {} addrspace(10)* @make()
      %p = bitcast {} addrspace(10)* %x to i64 addrspace(10)*
      %n = load i64, i64 addrspace(10)* %p
      call void @julia.pop_gc_frame({} addrspace(10)** %f)
      ret i64 %n
    }"""
    assert check(text) == []
    assert [found.value for found in check(re.sub(r"store .*", "", text))] == ["%x"]


def test_a_chain_of_parents_far_deeper_than_the_python_stack():
    text = large.module("immutable_chain", 5000)
    text = text.replace("call void @collect()", "", 4999).replace(
        "ret ptr addrspace(10) %v0", "ret ptr addrspace(10) %v5000"
    )
    assert [found.value for found in check(text)] == ["%v5000"]


def test_a_function_full_of_faults_reports_the_first_fifty():
    assert len(check(large.module("immutable_chain", 5000))) == 50


class TestCommand:
    UNSOUND = module("%lost = NEW | COLLECT | ret T %lost")

    def test_names_function_value_and_safepoint(self, cli, tmp_path):
        (tmp_path / "a b.ll").write_text(self.UNSOUND)
        (tmp_path / "fine.ll").write_text(module("ret T %a"))
        done = cli("check", "fine.ll", "a b.ll", cwd=tmp_path)
        line = self.UNSOUND.splitlines().index("  call void @collect()") + 1
        assert done.returncode == 1
        assert done.stdout == (
            f"a b.ll:{line}: in @f, %lost is used later but not rooted at this safepoint: "
            "call void @collect()\n"
        )
        assert cli("check", "fine.ll", cwd=tmp_path).returncode == 0

    def test_reads_a_file_as_windows_saves_it(self, cli, tmp_path):
        (tmp_path / "a.ll").write_text(self.UNSOUND, encoding="utf-8-sig", newline="\r\n")
        assert "%lost" in cli("check", tmp_path / "a.ll").stdout

    @pytest.mark.parametrize(
        ("text", "cause"),
        [
            ("hello", "a.ll:1"),
            (module("ret T %nowhere"), "%nowhere"),
            (module("call void @julia.novelty() | ret T %a"), "julia.novelty"),
            (module("call void @julia.pop_gc_frame() | ret T %a"), "too few arguments"),
            (module("%m = alloca [99999999999 x T] | ret T %a"), "tracked pointers"),
        ],
        ids=["not IR", "undefined value", "unknown intrinsic", "no frame", "huge buffer"],
    )
    def test_bad_input_is_not_a_finding(self, cli, tmp_path, text, cause):
        (tmp_path / "a.ll").write_text(text)
        done = cli("check", tmp_path / "a.ll")
        assert done.returncode == 2
        assert cause in done.stderr
