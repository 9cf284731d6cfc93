"""The clang of a build, and its command for each source.

It uses the headers of the C and C++ libraries that `cc` will link the program with.
"""

import functools
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from passlab.compiler import target
from passlab.compiler.cc import flags, traced
from passlab.compiler.frontends.c import effects
from passlab.compiler.llvm import optimiser
from passlab.compiler.llvm.backend import LEVELS, SIZE_LEVELS, TYPED_POINTERS, Backend, select
from passlab.model.request import BuildRequest
from passlab.support import cache, toolchains
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError
from passlab.support.process import run_tool

NO_PASSES = ("-Xclang", "-disable-llvm-passes")
_CXX_FOLDER = re.compile(r"^ (/.*/c\+\+(?:/.*)?)$", re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    """A source. `command` lacks only what to make of it, and `linking` is what it asks of `cc`."""

    source: Path
    command: list[str]
    pic: bool
    linking: list[str]

    @property
    def cost(self) -> int:
        return self.source.stat().st_size


def driver(backend: Backend) -> list[str]:
    compiler = backend.clang()
    if isinstance(compiler, str):
        compiler = toolchains.prefix(compiler) / "bin" / "clang"
    # No config file of a fetched clang is for this target.
    return [str(compiler), f"--target={target.TRIPLE}", "--sysroot=/"]


def identity(backend: Backend) -> object:
    compiler = backend.clang()
    return toolchains.identity(compiler) if isinstance(compiler, str) else backend.identity


def units(request: BuildRequest, sources: Sequence[Path]) -> list[Unit]:
    backend, opt = select(request.settings), request.settings["opt"]
    # For one module, every level but those for size starts from the same IR.
    level = opt if opt in (LEVELS if request.per_file else SIZE_LEVELS) else "O2"
    first = [*driver(backend), "-fno-pic", f"-{level}", "-fdebug-compilation-dir=."]
    last = [traced.INCLUDE_RUNTIME]
    if request.archive:
        last.append(f"-ffile-prefix-map={request.archive}/=")
    if backend.major == TYPED_POINTERS:
        last += ["-Xclang", "-no-opaque-pointers" if backend.typed else "-opaque-pointers"]
    given, tool = flags.for_compiling(request), identity(backend)
    compiled = (s for s in request.sources if flags.is_cxx(s) or s.suffix.lower() == ".c")
    languages = tuple(sorted({"c++" if flags.is_cxx(source) else "c" for source in compiled}))

    @functools.cache
    def of_kind(listed: tuple[str, ...], *, cxx: bool) -> tuple[list[str], bool, list[str]]:
        asked = effects.Asked(
            (*first, *(_cxx_headers() if cxx else ()), "-xc++" if cxx else "-xc"),
            languages,
            tuple(flags.read(flags.DATABASE, listed, request.home)),
            tuple(flags.in_language(given, cxx=cxx) if len(languages) > 1 else given),
            optimiser.is_clangs(request.settings),
        )
        found = effects.of(asked, tool, request.home)
        command = [*asked.clang, *listed, *flags.words(asked.typed), *last]
        return command, found.pic, found.linking + ["-lstdc++"] * cxx

    own = {source: listed.flags for source, listed in request.listed.items()}
    return [Unit(s, *of_kind(own.get(s, ()), cxx=flags.is_cxx(s))) for s in sources]


def _cxx_headers() -> list[str]:
    """Left to itself, clang takes the newest GCC's, which may not be installed or be `cc`'s."""

    def ask(out: Path) -> None:
        argv, plain = ["cc", "-xc++", "-E", "-v", os.devnull], {"LC_ALL": "C"}
        try:
            log = run_tool(argv, stage="frontend", subject="C++", env=plain).stderr
        except ToolError as error:
            if error.transient:
                raise
            log = ""
        if not (folders := _CXX_FOLDER.findall(log.partition("search starts here")[2])):
            raise PasslabError("frontend: `cc` has no headers for C++. Install g++ of its version")
        (out / "json").write_text(json.dumps(folders))

    key = [reads.state(reads.compiler("cc")), cache.code_digest(__name__)]
    folders = json.loads((cache.cached("headers", key, ask) / "json").read_text())
    return [word for folder in folders for word in ("-stdlib++-isystem", folder)]
