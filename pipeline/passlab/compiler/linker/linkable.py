"""A folder from which a program can be linked again, with its functions in any order.

The folder holds objects and `link.json`, and names nothing else of passlab's, so it can be copied
to another machine. The linker drops only unused parts of libraries: all that the program's own
object defines is kept, so its size shows what internalize preserved.

A seed gives the same loaded bytes whether the linker makes its layout or `moving` does.
"""

import json
import os
import random
import re
import shutil
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NotRequired, TypedDict

from passlab.compiler import target
from passlab.compiler.cc import traced
from passlab.compiler.linker import elf
from passlab.compiler.linker.link_line import LinkLine
from passlab.compiler.linker.objects import code_sections
from passlab.compiler.llvm.tools import Task
from passlab.support import cache
from passlab.support.cache.reads import Read
from passlab.support.errors import ToolError
from passlab.support.files import read_text, replacing
from passlab.support.process import run_tool

if TYPE_CHECKING:
    from passlab.compiler.linker.moving import Movable

RECIPE = "link.json"
PROGRAM = "program.o"

_NATURAL_ORDER = "natural.ld"
_ROOM = ".text.ordered"
_STACK_MAPS = (
    ".llvm_stackmaps : ALIGN(8) { PROVIDE(passlab_stackmaps_start = .); "
    "KEEP(*(.llvm_stackmaps)) PROVIDE(passlab_stackmaps_end = .); }"
)
_MAPPED = re.compile(r"^ (\.text\S*)\s+0x\w+ +0x(\w+) (?:.*/)?(.+)$", re.MULTILINE)


class _Recipe(TypedDict):
    """`code` has the file, name and alignment of each section that moves. `room` is the bytes that
    hold them in any order, even with a gap of one alignment before each.

    `sizes` are only there to tell one `shape` from another. The debug information of the `marked`
    files is left out.
    """

    inputs: list[str]
    code: list[tuple[str, str, int]]
    room: int
    sizes: list[int]
    keep: list[str]
    folder: NotRequired[str]
    copies: NotRequired[list[str]]
    marked: NotRequired[list[str]]


@dataclass
class _Known:
    """What this process has learnt of a linkable, while its files are in this `state`."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    state: object = None
    count: int = 0
    movable: "Movable | None" = None


_known: dict[Path, _Known] = {}


def assemble(
    folder: Path,
    program: Path | None,
    sections: Sequence[str],
    exported: Sequence[str],
    others: LinkLine,
    marked: int = 0,
) -> None:
    """Fill `folder` with the `program` object, whose code is in `sections`, and its libraries.
    The objects of a program that is not one module are all among the `others`. So many of the
    first objects are `marked`."""
    inputs, copies = [], {}
    if program:
        shutil.copyfile(program, folder / PROGRAM)
        inputs, copies = [PROGRAM], {PROGRAM: sections}
    for word in others.words:
        name = str(word)
        if isinstance(word, Path):
            name = f"input{len(copies)}-{re.sub(r'[^A-Za-z0-9_.]', '_', word.name)}"
            shutil.copyfile(word, folder / name)
            copies[name] = code_sections(word)
        inputs.append(name)
    keep = [name for name in exported if '"' not in name]
    recipe: _Recipe = {"inputs": inputs, "code": [], "room": 0, "sizes": [], "keep": keep}
    for file, names in copies.items():
        alignments = dict.fromkeys(names, 1)
        for section in elf.sections((folder / file).read_bytes()) if names else ():
            if section.name in alignments:
                alignments[section.name] = alignment = max(section.alignment, 1)
                recipe["room"] += section.size + 2 * alignment
                recipe["sizes"].append(section.size)
        recipe["code"] += [(file, name, alignment) for name, alignment in alignments.items()]
    if marked:
        recipe["marked"] = list(copies)[:marked]
    if others.folder:
        recipe.update({"folder": str(others.folder), "copies": list(copies)})
    (folder / RECIPE).write_text(json.dumps(recipe))
    (folder / _NATURAL_ORDER).write_text(_script(recipe, _patterns(recipe)), encoding="utf-8")


def relink(linkable: Path, seed: int, output: Path) -> None:
    """Write `Build.linkable`, or a copy of it, with its functions in the order `seed` picks.

    The first call for a linkable takes four links. Later ones take none, if moving was proved.
    """
    known = _learnt(linkable.absolute())
    if known.movable:
        _write(known.movable.in_order(_order(known.count, seed)), output)
    else:
        relink_once(linkable, seed, output)


def shape(linkable: Path) -> str:
    """The same for two whose sections of code have the same names and sizes."""
    return cache.file_digest(linkable / RECIPE)


def relink_once(linkable: Path, seed: int, output: Path) -> None:
    """The same by one link."""
    recipe = _recipe(linkable)
    patterns = _patterns(recipe)
    _write(_linked(linkable, recipe, (patterns[n] for n in _order(len(patterns), seed))), output)


def link(linkable: Path, output: Path, task: Task) -> list[Read]:
    """Link with the functions in their natural order. Gives what was read outside `linkable`."""
    words, cwd = _command(_recipe(linkable), linkable, str(linkable / _NATURAL_ORDER))
    return traced.link(words, output, task, cwd).reads(but=linkable)


def link_with_marks(linkable: Path, output: Path) -> None:
    """The program's twin, which is only read: it has the debug information that marking added."""
    recipe = _recipe(linkable)
    recipe["marked"] = []
    _write(_linked(linkable, recipe, _patterns(recipe)), output)


def line(inputs: Sequence[str]) -> list[str]:
    """The arguments with which `cc` links these files and flags, in whatever order they come."""
    return [
        *("-no-pie", "-fno-use-linker-plugin", "-Wl,--gc-sections"),
        *("-Wl,--start-group", *inputs, "-Wl,--end-group", "-Wl,--as-needed", "-lm"),
    ]


def _recipe(linkable: Path) -> _Recipe:
    recipe: _Recipe = json.loads(read_text(linkable / RECIPE))
    return recipe


def _order(count: int, seed: int) -> list[int]:
    order = list(range(count))
    random.Random(seed).shuffle(order)
    return order


def _write(executable: bytes | bytearray, output: Path) -> None:
    """Both ways write alike, because how a file was written shapes its pages in memory."""
    with replacing(output.absolute()) as scratch:
        scratch.touch(0o777)
        with scratch.open("r+b") as stream:  # truncating makes ext4 flush the file as it is closed
            stream.write(executable)


def _learnt(linkable: Path) -> _Known:
    known = _known.setdefault(linkable, _Known())
    with known.lock:
        files = map(Path.stat, sorted(linkable.glob("*")))
        state = [(file.st_ino, file.st_size, file.st_ctime_ns) for file in files]
        if state != known.state:
            for gone in [folder for folder in list(_known) if not folder.exists()]:
                _known.pop(gone, None)
            recipe = _recipe(linkable)
            known.movable = _proved(linkable, recipe)
            known.state, known.count = state, len(recipe["code"])
    return known


def _proved(linkable: Path, recipe: _Recipe) -> "Movable | None":
    from passlab.compiler.linker.moving import Movable, Piece, Unproven  # numpy is slow to load

    code, patterns = recipe["code"], _patterns(recipe)
    probe = random.Random(0).sample(range(len(code)), len(code))
    try:
        with TemporaryDirectory(prefix="passlab-") as scratch:
            listing = Path(scratch, "map")
            asked = ("-Wl,--emit-relocs", "-Xlinker", f"-Map={listing}")
            relocations = _linked(linkable, recipe, patterns, *asked)
            placed = os.fsdecode(listing.read_bytes()).partition(f"\n{_ROOM}")[2]
        sizes = {(file, name): int(size, 16) for name, size, file in _MAPPED.findall(placed)}
        pieces = {
            number: Piece(sizes[file, name], alignment)
            for number, (file, name, alignment) in enumerate(code)
            if (file, name) in sizes
        }
        gapped = (f". += {piece.alignment}; {patterns[n]}" for n, piece in pieces.items())
        natural, spread = _linked(linkable, recipe, patterns), _linked(linkable, recipe, gapped)
        movable = Movable(pieces, _ROOM, natural, relocations, spread)
        movable.prove(probe, _linked(linkable, recipe, (patterns[n] for n in probe)))
    except Unproven:
        return None
    except ToolError as error:  # the program's own flags may forbid ours, as -s does
        if error.transient:
            raise
        return None
    return movable


def _linked(linkable: Path, recipe: _Recipe, code: Iterable[str], *flags: str) -> bytes:
    """What follows the room starts on a page, so that it is aligned alike in every variant. There
    is no build id, by which a profiler would take one layout for another."""
    fill = f"FILL(0x{target.TRAP:x})"
    end = f". = MAX(., {recipe['room']}); . = ALIGN({target.PAGE_BYTES});"
    with TemporaryDirectory(prefix="passlab-") as scratch:
        script, output = Path(scratch, "order.ld"), Path(scratch, "program")
        script.write_text(_script(recipe, [fill, *code, end]), encoding="utf-8")
        words, cwd = _command(recipe, linkable.absolute(), str(script))
        argv = ["cc", *words, "-Wl,--build-id=none", *flags, "-o", str(output)]
        run_tool(argv, stage="relink", subject=linkable, cwd=cwd, outputs=[output])
        return output.read_bytes()


def _patterns(recipe: _Recipe) -> list[str]:
    within = "*/" if "folder" in recipe else ""
    return [
        f"KEEP({within}{file}({name}))" if file == PROGRAM else f"{within}{file}({name})"
        for file, name, _ in recipe["code"]
    ]


def _script(recipe: _Recipe, code: Iterable[str]) -> str:
    within = "*/" if "folder" in recipe else ""
    marks = " ".join(f"{within}{file}(.debug_*)" for file in recipe.get("marked", ()))
    lines = [
        *(f'EXTERN("{name}")' for name in recipe["keep"]),
        f"SECTIONS {{ {_ROOM} : {{",
        *code,
        "}",
        f"/DISCARD/ : {{ {marks} }}" * bool(marks),
        "} INSERT BEFORE .text;",
        f"SECTIONS {{ {_STACK_MAPS} }} INSERT AFTER .rodata;\n",
    ]
    return "\n".join(lines)


def _command(recipe: _Recipe, linkable: Path, script: str) -> tuple[list[str], Path]:
    """The arguments of `cc`, and the folder from which its relative paths start."""
    copies = {name: str(linkable / name) for name in recipe.get("copies", ())}
    inputs = [copies.get(word, word) for word in recipe["inputs"]]
    return ["-T", script, *line(inputs)], Path(recipe.get("folder", linkable))
