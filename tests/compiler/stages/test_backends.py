"""llvmlite's levels are LLVM's, and every code generator must report the size of each frame."""

import re

import pytest

from passlab.support import toolchains
from passlab.support.errors import PasslabError
from tests.compiler.stages.support import BACKENDS, MAIN, build, opt, run, write

LOOPS = """int putchar(int);
void add(int *restrict a, int *restrict b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }
int fixed(int x) { for (int i = 0; i < 4; i++) x = putchar(x); return x; }
unsigned chain(unsigned x, int n) { for (int i = 0; i < n; i++) x = x * x + i; return x; }
void pair(double *restrict a, double *restrict b) { a[0] = b[0] * 2; a[1] = b[1] * 3; }
void either(int *a, int n, int c) { for (int i = 0; i < n; i++) if (c) putchar(i); else a[i]++; }
void asked(float *a, int n) {
#pragma clang loop vectorize(enable)
    for (int i = 0; i < n; i++) a[i] *= 2;
}
int main(void) {}
"""


def bodies(text):
    return dict(re.findall(r"(?ms)^define [^@]*@(\w+)(.*?)^}", re.sub(r"!\d+", "", text)))


@pytest.mark.parametrize("level", ["O0", "O1", "O2", "O3"])
def test_a_level_of_llvmlite_is_that_of_opt(tmp_path, level):
    result = build(write(tmp_path, {"a.c": LOOPS}), {"opt": level, "internalize": "none"})
    made = bodies(result.ir["optimise"].read_text())
    assert made == bodies(opt(22, result.ir["internalize"].read_text(), f"-{level}", "-S"))
    vectorised = {name for name, body in made.items() if re.search(r"<\d x ", body)}
    assert vectorised >= {"O0": set(), "O1": {"asked"}}.get(level, {"asked", "add", "pair"})
    assert ("add" in vectorised) == (level > "O1")


# The real llc, as if its remarks on frames came from a pass with another name.
RENAMING = """#!/bin/bash
for word; do
    if [[ $word == -pass-remarks-filter=* ]]; then
        [[ {name} =~ ${{word#*=}} ]] && filter=prologepilog || filter=nothing
        word=-pass-remarks-filter=$filter
    fi
    [[ $word == -pass-remarks-output=* ]] && remarks=${{word#*=}}
    words+=("$word")
done
"{llc}" "${{words[@]}}" && sed -i s/prologepilog/{name}/ "$remarks"
"""


def build_with_remarks_from(name, folder):
    real = toolchains.prefix("llvm22") / "bin"
    script = RENAMING.format(name=name, llc=real / "llc")
    llc, source = write(folder, {"llvm/llc": script, "a.ll": MAIN})
    llc.chmod(0o755)
    for tool in ("opt", "llvm-link"):
        llc.with_name(tool).symlink_to(real / tool)
    return build([source], {"llvm": llc.parent})


def test_the_name_that_llvm_23_gives_its_remarks_is_read(tmp_path):
    assert build_with_remarks_from("prolog-epilog", tmp_path).metrics["stack_bytes"] == 0


def test_a_code_generator_that_reports_no_frames_is_an_error(tmp_path):
    with pytest.raises(PasslabError, match="did not report the frame size of main"):
        build_with_remarks_from("frame-layout", tmp_path)


@pytest.mark.parametrize("backend", ["llvmlite", "15", "22"])
def test_odd_functions_are_not_taken_for_that(tmp_path, backend):
    names = ["é ü", r"\01raw", r"a\22b", r"line\0Abreak", r"\FF", "true", "~", "#x", " x "]
    names += [r"a\5Cb", "1.5", "null", "x" * 300 + " y"]
    text = "".join(f'define void @"{name}"() {{\n  ret void\n}}\n' for name in names)
    text += "define void @0() {\n  ret void\n}\n"
    body = '{\n  call void asm sideeffect "ret", ""()\n  ret void\n}\n'
    text += f"define private void @own() noinline {body}define void @bare() naked {body}"
    text += MAIN.replace("  ret", "  call void @own()\n  ret")
    settings = {"internalize": "none", "opt": "O0", **BACKENDS[backend]}
    result = build(write(tmp_path, {"a.ll": text}), settings)
    assert run(result.executable).returncode == 0
    assert len(result.functions) == len(names) + 4
    assert [row["stack_bytes"] for row in result.functions].count(None) <= 3
