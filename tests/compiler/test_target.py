"""Only `compiler/target` knows the processor."""

import re
from pathlib import Path

import pytest

import passlab

PACKAGE = Path(passlab.__file__).parent
TARGET = PACKAGE / "compiler" / "target"
PLATFORM_CHECK = PACKAGE / "support" / "toolchains.py"
SOURCES = (".py", ".c", ".h", ".S", ".ml", ".jl", ".smk")

# x86_fp80 and its like are types of LLVM's on every target.
PARTICULAR = re.compile(
    r"x86(?!_(?:fp80|mmx|amx))|amd64|ia32|haswell|red.?zone|att_syntax|__asm__|\be-m:e|cmodel"
    r"|(?<![a-z0-9])(?:[re](?:[abcd]x|[sd]i|[sb]p)|rip|r1[0-5]|[xyz]mm\d*)\b"
    r"|\b(?:avx\w*|sse\d?|pushq|subq)\b",
    re.IGNORECASE,
)


def mentions(files):
    return [
        f"{file.name}:{number}: {found[0]}"
        for file in files
        if file.suffix in SOURCES
        for number, line in enumerate(file.read_text(encoding="utf-8").split("\n"), 1)
        if (found := PARTICULAR.search(line))
    ]


def test_no_other_source_mentions_the_processor():
    others = [file for file in PACKAGE.rglob("*") if not file.is_relative_to(TARGET)]
    assert mentions(file for file in others if file != PLATFORM_CHECK) == []
    assert [file for file in others if file.suffix in (".s", ".S")] == []


@pytest.mark.parametrize("file", [*sorted(TARGET.rglob("*.[Sh]")), TARGET / "__init__.py"])
def test_each_file_of_the_target_would_be_noticed_elsewhere(file):
    assert mentions([file])
