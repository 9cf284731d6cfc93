"""Building a program with `ocamlopt`, the oracle for output and the peer for speed."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from passlab.compiler import target
from passlab.compiler.facts import FunctionRow
from passlab.compiler.frontends.ocaml import dune, install, sources
from passlab.compiler.linker import symbols
from passlab.model import schema
from passlab.support import cache, toolchains
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, failing_at

_COMPILED = re.compile(r"caml(?:[A-Z]|_(?:apply|curry|tuplify|send)\d|_program$)")
_COLLECTING = re.compile(
    r"_gc\b|_gc[_.]|mark|sweep|oldify|minor|major|darken|pool|shared_|alloc_shr|scan_stack|ephe"
    r"|frame_descr|^caml_(?:modify|initialize|garbage_collection|do_roots)"
)


@dataclass(frozen=True)
class Reference:
    executable: Path
    frames: dict[str, int]
    """Stack bytes of each function in the program's own files, without the return address."""


def toolchain() -> str:
    """The install that is the peer: the user's Flambda, if there is one."""
    is_named = os.environ.get(toolchains.variable(install.FLAMBDA))
    return install.FLAMBDA if is_named else install.OURS


def all_flags(flags: Sequence[str], toolchain: str) -> list[str]:
    """Flambda gets its highest level, unless the program names one."""
    words = sources.checked_flags(flags)
    has_levels = install.configuration(toolchain)["flambda"] == "yes"
    return ["-O3", *words] if has_levels and not {"-O2", "-O3"} & set(words) else words


@failing_at("ocamlopt")
def build_with_ocamlopt(
    files: Sequence[Path],
    flags: Sequence[str] = (),
    libraries: Sequence[str] = (),
    executable: str | None = None,
    toolchain: str = install.OURS,
) -> Reference:
    words = all_flags(flags, toolchain)
    if project := dune.project_of(files):
        built = dune.build(project, executable, words, toolchain)
        return Reference(built.executable, _frames(built.folder.glob("**/native/*.s"), project))
    own = [Path(word) for word in libraries if Path(word).is_absolute()]

    def produce(folder: Path) -> None:
        with sources.staged(files, folder) as names:
            text = b"".join((folder / name).read_bytes() for name in names)
            used = (
                n for n in ("unix", "str") if re.search(rf"\b{n.title()}(Labels)?\b".encode(), text)
            )
            compiled = [f"{name}.cmxa" for name in used if f"{name}.ml" not in names]
            options = ["-S", "-w", "-a", "-alert", "-all", *sources.INCLUDES, *words]
            argv = ["ocamlopt", *options, *compiled, *names, *_for_c(libraries), "-o", "program"]
            install.run(argv, files[0], folder, toolchain)
        (folder / "frames.json").write_text(json.dumps(_frames(folder.glob("*.s"), files[0])))

    headers = [header for file in own for header in sorted(file.parent.glob("*.h"))]
    linked = [libraries, list(map(reads.content, own + headers)), install.identity(toolchain)]
    key = [sources.key(files, words), linked, cache.code_digest(__name__)]
    folder = cache.cached("ocamlopt", key, produce)
    return Reference(folder / "program", json.loads((folder / "frames.json").read_text()))


def functions(built: Reference) -> list[FunctionRow]:
    sizes = {one.name: one.size for one in symbols.functions(built.executable)}
    return [
        {"function": name, "stack_bytes": frame, "code_bytes": sizes.get(name)}
        for name, frame in built.frames.items()
    ]


def parts(built: Reference) -> dict[str, str]:
    """The functions of its runtime, whose names and files tell those of the collector."""
    return {
        one.key: schema.COLLECTOR if _COLLECTING.search(one.key) else schema.RUNTIME
        for one in symbols.functions(built.executable)
        if not _COMPILED.match(one.name)
    }


def _for_c(libraries: Sequence[str]) -> Iterator[str]:
    for word in libraries:
        if word.endswith(".c"):
            yield word
        else:
            yield from ("-cclib", shlex.quote(word if word[0] in "-/" else f"-l{word}"))


def _frames(assembly: Iterable[Path], subject: Path) -> dict[str, int]:
    function = r"^(caml\S+):\n(?:\s*\.loc.*\n)*\s*\.cfi_startproc\n((?:.*\n)*?)\s*\.cfi_endproc"
    texts = (file.read_text(encoding="latin-1") for file in sorted(assembly))
    found = [pair for text in texts for pair in re.findall(function, text, re.MULTILINE)]
    if not found:
        raise PasslabError(f"{subject}: ocamlopt's assembly shows no function's frame")
    return {name: target.frame_bytes(body) for name, body in found}
