"""LLVM 23's floating-point literals are read, kept, and mean the same to older LLVMs."""

import random
import struct
import subprocess

import llvmlite.binding as llvm
import pytest

from passlab.compiler import ir
from passlab.compiler.llvm.floats import in_old_spelling

LITERALS = [
    ("double", "f0x400921FB54442D18", "0x400921FB54442D18"),
    ("float", "f0x4FE18000", "0x41FC300000000000"),
    ("half", "f0x3c00", "0xH3C00"),
    ("bfloat", "f0x3F80", "0xR3F80"),
    ("x86_fp80", "f0x3FFF8000000000000000", "0xK3FFF8000000000000000"),
    ("fp128", "f0x3FFF0000000000000000000000000001", "0xL00000000000000013FFF000000000000"),
    ("ppc_fp128", "-inf", "0xMFFF00000000000000000000000000000"),
    ("double", "+inf", "0x7FF0000000000000"),
    ("x86_fp80", "-inf", "0xKFFFF8000000000000000"),
    ("half", "-qnan", "0xHFE00"),
    ("float", "+qnan", "0x7FF8000000000000"),
    ("fp128", "+nan(0xabc)", "0xL0000000000000ABC7FFF800000000000"),
    ("float", "+snan(0x1)", "0x7FF0000020000000"),
    ("double", "-snan(0x4000000000000)", "0xFFF4000000000000"),
    ("double", "-0x1.8p+1", "0xC008000000000000"),
    ("float", "0x1.p-149", "0x36A0000000000000"),
    ("float", "1.000000e-01", "0x3FB99999A0000000"),
    ("half", "2049.0", "0xH6800"),  # a tie goes to the even neighbour
    ("half", "2047.9", "0xH6800"),
    ("x86_fp80", "-2.500000e+00", "0xKC000A000000000000000"),
    ("fp128", "0.0", "0xL00000000000000000000000000000000"),
    ("float", "2.500000e-01", "2.500000e-01"),
    ("double", "0.1", "0.1"),
]


def module(type_, literal):
    return f"""\
@g = global {type_} {literal}
@v = global <2 x {type_}> <{type_} {literal}, {type_} {literal}>
declare void @use({type_}, {type_})
define {type_} @f(ptr addrspace(10) %p, {type_} %x, i1 %c) {{
top:
  %q = addrspacecast ptr addrspace(10) %p to ptr addrspace(11)
  call void @use({type_} noundef {literal}, {type_} {literal})
  store {type_} {literal}, ptr addrspace(11) %q, align 8
  %sum = fadd {type_} {literal}, %x
  %less = fcmp olt {type_} %sum, {literal}
  %either = select i1 %c, {type_} {literal}, {type_} %x
  %wide = fmul <2 x {type_}> zeroinitializer, splat ({type_} {literal})
  %same = bitcast {type_} {literal} to {type_}
  br label %end
end:
  %last = phi {type_} [ {literal}, %top ]
  ret {type_} {literal}
}}
"""


@pytest.mark.parametrize(("type_", "new", "old"), LITERALS)
def test_a_literal_is_one_operand_with_the_same_bits_in_the_old_spelling(type_, new, old):
    text = module(type_, new)
    for layout in (text, text.replace("\n  ", " ").replace("%sum = fadd", "fadd")):
        instructions = ir.parse(layout).function("f").instructions()
        assert [o.value for i in instructions for o in i.operands].count(new) == 9
    assert in_old_spelling(text) == module(type_, old)
    llvm.parse_assembly(module(type_, old)).verify()


def test_decimals_round_as_the_processor_does():
    rng = random.Random(0)
    for _ in range(500):
        literal = f"{rng.uniform(-9, 9):.6f}e{rng.randint(-40, 37):+03}"
        nearest = struct.unpack("f", struct.pack("f", float(literal)))[0]
        old = in_old_spelling(f"float {literal}").split()[1]
        assert nearest == (
            struct.unpack(">d", bytes.fromhex(old[2:]))[0] if "x" in old else float(old)
        )


@pytest.mark.parametrize(
    "text",
    [
        '@f0x00000000 = constant [10 x i8] c"float +inf" ; float +inf',
        "%float = fadd double %a-inf, 0.1",
        "float f0x400921FB54442D18",
        "float +snan(0x0)",
        "half +nan(0x200)",
        "half 1.0e+10",
        "float 1.0e-99",
    ],
)
def test_what_is_no_valid_literal_stays(text):
    assert in_old_spelling(text) == text


def test_the_commands_print_literals_as_they_came(cli, tmp_path):
    texts = [module(type_, new) for type_, new, _ in LITERALS]
    text = "".join(t.replace("@", f"@m{n}.") for n, t in enumerate(texts))
    (tmp_path / "new.ll").write_text(text)
    for command in (["roots", "--stage", "late"], ["roots"], ["internalize", "--preserve", "*"]):
        done = cli(*command, "new.ll", "-o", "out.ll", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert (tmp_path / "out.ll").read_text() == text
    assert cli("check", "new.ll", cwd=tmp_path).returncode == 0
    (tmp_path / "bad.ll").write_text("\n@g = global float f0x400921FB54442D18\n")
    done = cli("internalize", "bad.ll", "-o", "out.ll", cwd=tmp_path)
    assert done.returncode == 2
    assert "bad.ll" in done.stderr


def test_a_program_with_them_builds(cli, tmp_path):
    (tmp_path / "pi.ll").write_text("""\
define i32 @main() {
  %large = fmul double f0x400921FB54442D18, 0x1.4p3
  %whole = fptosi double %large to i32
  ret i32 %whole
}
""")
    assert cli("build", "pi.ll", "-o", "pi", cwd=tmp_path).returncode == 0
    assert subprocess.run([tmp_path / "pi"]).returncode == 31
