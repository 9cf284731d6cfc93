"""The parser and printer, held to LLVM's own."""

import random
import re
import subprocess

import llvmlite.binding as llvm
import pytest

from passlab.compiler import ir
from passlab.compiler.ir.decode import DECODERS
from passlab.compiler.ir.layout import Layout
from passlab.compiler.ir.lexer import tokens
from passlab.compiler.ir.shortcuts import SHORTCUTS
from passlab.compiler.llvm.pointers import mode_of
from passlab.support import toolchains
from tests.compiler.gc.checker import generator
from tests.compiler.ir.mutations import sweep


def stress(version, seed):
    argv = [
        toolchains.prefix(f"llvm{version}") / "bin" / "llvm-stress",
        "-size=300",
        f"-seed={seed}",
    ]
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("version", [15, 22])
def test_what_llvm_prints_is_read_and_printed_unchanged(version):
    for seed in range(3):
        text = stress(version, seed)
        module = ir.parse(text)
        assert all(i.type for f in module.definitions for i in f.instructions())
        assert str(module) == text


def test_types_and_operand_counts_are_llvms():
    text = stress(22, 7)
    (theirs,) = llvm.parse_assembly(text).functions
    expected = [str(i.type) for block in theirs.blocks for i in block.instructions]
    assert [i.type for i in ir.parse(text).definitions[0].instructions()] == expected


SYMBOLS = r"""
$shared = comdat any
@"a b\22" = linkonce_odr hidden constant { ptr, [3 x i8] } {
    ptr @f, [3 x i8] c"@g;" }, section "s", comdat($shared)
@outside = external global i32 ; not @f
@other = weak alias i32, ptr @outside
define internal void @f() #0 { call void @g(ptr @other) ret void }
declare void @g(ptr) cold
attributes #0 = { nounwind "key"="a value" }
!0 = distinct !{!"x, y", !0}
"""


def test_shortcuts_agree_with_the_general_decoders():
    awkward = [
        'call void @f(ptr @"a, b", ptr %"c), d")',
        "call void @f({ i64, ptr } { i64 1, ptr null }, i64 2) #1, !dbg !3",
        "call void @f(ptr %a) memory(none)",
        'call void @f(ptr %a) [ "jl_roots"(ptr %b) ]',
        "call void @llvm.dbg.value(metadata ptr %a, metadata !1, metadata !DIExpression())",
        "%x = load atomic i64, ptr addrspace(11) %p unordered, align 8, !tbaa !1",
        "%x = load volatile ptr, ptr addrspace(0) %p",
        "store atomic i8 -1, ptr @g release, align 1",
        "%x = getelementptr inbounds nuw i8, ptr %p, i64 -8",
        "%x = trunc nuw i64 %y to i1",
    ]
    instructions = [ir.Instruction(text) for text in awkward]
    for seed in range(20):
        text = generator.PRELUDE + generator.case(seed)
        instructions += [i for f in ir.parse(text).definitions for i in f.instructions()]
    taken = set()
    for instruction in (i for i in instructions if i.opcode in SHORTCUTS):
        rest = instruction.text[len(instruction.name) :].partition(instruction.opcode)[2]
        if quick := SHORTCUTS[instruction.opcode](rest):
            taken.add(instruction.opcode)
            assert quick == DECODERS[instruction.opcode](rest, {}), instruction
    assert taken >= {"call", "load", "store", "getelementptr", "addrspacecast"}


def statements(text):
    blocks = [block for function in ir.parse(text).definitions for block in function.blocks]
    return [(b.name, [tokens(re.sub(r"\s", "", i.text)) for i in b.instructions]) for b in blocks]


@pytest.mark.parametrize("seed", range(4))
def test_one_change_of_layout_changes_no_instruction(seed):
    """Only one, or the body would plainly not be in LLVM's layout."""
    text = str(llvm.parse_assembly(generator.PRELUDE + generator.case(seed)))
    text = re.sub(r" *; preds.*", "", text).replace("@collect()\n", "@collect() #0\n")
    body = re.search(r"define .*@body.*\{\n(.*\n)*?\}", text)
    gaps = list(
        re.compile(r"\n  (?=\S)| = |(?<=\S) ").finditer(text, body.start() + 99, body.end())
    )
    expected = statements(text)
    for gap in random.Random(seed).sample(gaps, 150):
        other = {"\n  ": " ", " = ": "=", " ": "\n  "}[gap[0]]
        changed = text[: gap.start()] + other + text[gap.end() :]
        assert statements(changed) == expected, changed[gap.start() - 60 : gap.end() + 60]


def test_a_name_has_many_spellings():
    body = '%"\\61" = add i8 0, 0\n  br label %"é"\n"\\C3\\A9":\n  ret i8 %a'
    (function,) = ir.parse(f"define i8 @f() {{\n  {body}\n}}").definitions
    first, second = ir.ControlFlow(function).blocks
    assert first.instructions[0].name == second.terminator.operands[0].value == "%a"


def test_symbols():
    module = ir.parse(SYMBOLS)
    assert str(module) == SYMBOLS
    assert [(s.name, s.kind, s.linkage, s.references) for s in module.symbols.values()] == [
        ('a b"', "variable", "linkonce_odr", ["f"]),
        ("outside", "variable", "external", []),
        ("other", "alias", "weak", ["outside"]),
        ("f", "function", "internal", ["g", "other"]),
        ("g", "function", "external", []),
    ]
    first, function = module.symbols['a b"'], module.function("f")
    assert (first.section, first.comdat) == ("s", "shared")
    assert '"key"="a value"' in module.attributes(function.signature.attributes)
    assert "cold" in module.call_attributes(next(function.instructions()))
    assert module.metadata_operands("!0") == ['!"x, y"', "!0"]


COMMENTED = """
%pair = type { ptr , i64 }
$group = comdat any
@cell = internal thread_local ( initialexec ) global %pair zeroinitializer , section "s" , align 8
@other = weak alias i32 , ptr @cell
declare ptr @g ( ptr , i64 ) #0
define linkonce_odr ptr @f ( ptr %p ) comdat ( $group ) {
entry:
%v = load ptr , ptr %p , !invariant.load !0
%r = tail call ptr @g ( ptr %v , i64 1 )
ret ptr %r
}
attributes #0 = { nounwind "gc-leaf-function" }
!0 = !{ }
!1 = distinct !{ !0 , !"a;b/*c*/" }
"""


def meaning(text):
    module = ir.parse(text)
    function = module.function("f")
    return (
        [
            (s.name, s.kind, s.linkage, s.section, s.comdat, s.references)
            for s in module.symbols.values()
        ],
        [(i.name, i.opcode, i.type, list(i.uses)) for i in function.instructions()],
        module.attributes(module.function("g").signature.attributes),
        module.metadata_operands("!1"),
        Layout(module).size("%pair"),
        module.typed_pointers,
    )


@pytest.mark.parametrize("comment", [' ; "@x = (i8*\n ', ' /* "@x = (i8*\n; */ '])
def test_a_comment_may_stand_between_any_two_tokens(comment):
    expected = meaning(COMMENTED)
    for space in re.finditer(r"\s", COMMENTED):
        text = COMMENTED[: space.start()] + comment + COMMENTED[space.end() :]
        llvm.parse_assembly(text)
        assert meaning(text) == expected, text
        assert mode_of(text) == "opaque"


def test_a_terminator_may_share_a_line():
    module = ir.parse("define void @f() {\n  call void @f() unreachable\n}\n")
    assert [i.opcode for i in module.definitions[0].instructions()] == ["call", "unreachable"]


def test_numbers_are_put_back_in_sequence():
    module = ir.parse(
        "define i32 @f(i32) {\n  %2 = add i32 1, 1\n  %3 = add i32 %0, 1\n  br label %4\n"
        "4:\n  %5 = phi i32 [ %3, %1 ]\n  ret i32 %5\n}\n"
    )
    del module.definitions[0].blocks[0].instructions[0]
    assert "br label %3\n3:\n  %4 = phi i32 [ %2, %1 ]\n  ret i32 %4" in str(module)


def test_a_split_edge_takes_all_of_a_switchs_cases():
    module = ir.parse(
        "define i32 @f(i32 %n) {\na:\n switch i32 %n, label %b [ i32 0, label %c i32 1, label %c ]"
        "\nb:\n br label %c\nc:\n %r = phi i32 [ 1, %a ], [ 1, %a ], [ 2, %b ]\n ret i32 %r\n}"
    )
    function = module.definitions[0]
    ir.split_edges(function, [(function.blocks[0], function.blocks[2])])
    assert function.blocks[-1].phis[0].incoming == [("2", "%b"), ("1", "%edge.0")]
    llvm.parse_assembly(str(module)).verify()


@pytest.mark.parametrize(
    "type_",
    ["{ i8, i64 }", "<{ i8, i64 }>", "[3 x { i32, i1 }]", "{ i1, <3 x ptr> }", "{ i8, i24 }"],
)
def test_sizes_are_llvms(type_):
    variable = llvm.parse_assembly(f"@g = external global {type_}").get_global_variable("g")
    expected = llvm.create_target_data("e-i64:64").get_abi_size(variable.global_value_type)
    assert Layout(ir.parse("")).size(type_) == expected


def test_damaged_ir_never_crashes():
    refused, crashes = sweep(range(400))
    assert crashes == []
    assert 100 < refused < 400
