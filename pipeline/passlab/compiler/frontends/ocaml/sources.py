"""A user's OCaml files and flags, copied into one folder and put in dependency order."""

import codecs
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from passlab.compiler.frontends.ocaml import install
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.errors import PasslabError, ToolError, suggest
from passlab.support.process import MESSAGE_CHARACTERS

MAX_SOURCE_BYTES = 32 * 2**20

# Other libraries are visible to the type checker, so that a use of one is refused by name.
INCLUDES = ("-I", "+unix", "-I", "+str", "-I", "+threads")

# The flags of ocamlopt that depend on no other file, and whether each takes a value.
_FLAGS = dict.fromkeys(
    """-unsafe -noassert -nolabels -labels -rectypes -principal -strict-sequence -strict-formats
    -safe-string -no-alias-deps -unboxed-types -short-paths -g -O2 -O3""".split(),
    False,
) | dict.fromkeys(["-open", "-w", "-warn-error", "-alert", "-inline"], True)
_GENERATORS = {".mll": ["ocamllex", "-q"], ".mly": ["ocamlyacc"]}


def checked_flags(flags: Sequence[str]) -> list[str]:
    try:
        words = [word for flag in flags for word in shlex.split(flag)]
    except ValueError as error:
        raise PasslabError(f"OCaml flags {' '.join(flags)}: {error}") from None
    remaining = iter(words)
    for word in remaining:
        if word not in _FLAGS:
            raise PasslabError(f"'{word}' is not a supported OCaml flag: {suggest(word, _FLAGS)}")
        if _FLAGS[word] and next(remaining, None) is None:
            raise PasslabError(f"the OCaml flag {word} needs a value")
    return words


def key(sources: Sequence[Path], flags: Sequence[str]) -> object:
    """What any compiler's output depends on."""
    files = [(source.name, reads.content(source)) for source in sources]
    return [files, list(flags), install.identity(), cache.code_digest(__name__)]


@contextmanager
def staged(sources: Sequence[Path], folder: Path) -> Iterator[list[str]]:
    """Copy `sources` to `folder` and yield the names in an order that compiles.

    A complaint of OCaml's within the block comes out in OCaml's words, with the user's paths.
    """
    originals: dict[str, Path] = {}
    for source in sources:
        name = file_stem(source.stem) + source.suffix.lower()
        if name in originals:
            raise PasslabError(f"{originals[name]} and {source} both define {unit_name(name)}")
        if name.startswith("-"):
            raise PasslabError(f"{source}: an OCaml file's name cannot start with '-'")
        if source.stat().st_size > MAX_SOURCE_BYTES:
            raise PasslabError(f"{source}: larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB")
        originals[name] = source
        (folder / name).write_bytes(source.read_bytes().removeprefix(codecs.BOM_UTF8))
    try:
        names = [made for name in originals for made in _generate(name, folder)]
        yield _in_order(list(dict.fromkeys(names)), folder)
    except ToolError as error:
        complaint = re.search(r'^File ".*', error.output, re.DOTALL | re.MULTILINE)
        if error.transient or not complaint:
            raise
        message = complaint[0].strip()[:MESSAGE_CHARACTERS]
        for name, source in originals.items():
            message = message.replace(f'File "{name}"', f'File "{source}"')
        raise PasslabError(f"OCaml rejects the program:\n{message}") from None


def unit_name(file_name: str) -> str:
    stem = file_name.partition(".")[0]
    return stem[:1].upper() + stem[1:]


def file_stem(unit: str) -> str:
    return unit[:1].lower() + unit[1:]


def _generate(name: str, folder: Path) -> list[str]:
    path = Path(name)
    if path.suffix not in _GENERATORS:
        return [name]
    install.run([*_GENERATORS[path.suffix], name], name, folder)
    return [f"{path.stem}.ml", *([f"{path.stem}.mli"] if path.suffix == ".mly" else [])]


def _in_order(names: list[str], folder: Path) -> list[str]:
    """The given order, with each file moved after those it needs. OCaml reports any cycle."""
    if len(names) == 1:
        return names
    files: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: not name.endswith(".mli")):
        files.setdefault(unit_name(name), []).append(name)
    mentions = {
        name: install.run(["ocamldep", "-modules", name], name, folder).rpartition(":")[2].split()
        for name in names
    }
    order: list[str] = []
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name in seen:
            return
        seen.add(name)
        own = files[unit_name(name)]
        visit(own[0])
        for unit in mentions[name]:
            needed = files.get(unit, [])
            for file in needed[:1] if name.endswith(".mli") else needed:
                if file not in own:
                    visit(file)
        order.append(name)

    for name in names:
        visit(name)
    return order
