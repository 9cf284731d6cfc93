"""The two ends of PGO: the library that writes a profile, and the tool that merges it."""

from collections.abc import Sequence
from pathlib import Path

from passlab.compiler import target
from passlab.compiler.frontends.c import clang
from passlab.compiler.llvm.backend import Backend
from passlab.support.errors import PasslabError
from passlab.support.process import run_tool

VARIABLE = "LLVM_PROFILE_FILE"
RAW = "%m.profraw"
"""Every process of one executable adds to the one file of this name."""


def link_arguments(backend: Backend) -> list[str]:
    argv = [*clang.driver(backend), "-print-resource-dir"]
    home = Path(run_tool(argv, stage="train", subject="pgo").stdout.strip())
    for name in ("*/libclang_rt.profile-{}.a", "{}-*/libclang_rt.profile.a"):
        for library in home.glob(f"lib/{name.format(target.TRIPLE.partition('-')[0])}"):
            return ["-u__llvm_profile_runtime", str(library)]
    raise PasslabError(
        f"`pgo: on` needs clang's profile library, from compiler-rt, and {home} has none. "
        "Leave `llvm` at its default, or give it the path of an LLVM that has one",
        stage="train",
    )


def merge(backend: Backend, raw: Sequence[Path], output: Path) -> None:
    argv: list[str | Path] = [backend.install.tool("llvm-profdata"), "merge", "-o", output, *raw]
    run_tool(argv, stage="train", subject="the profile", outputs=[output])
