"""What the build needs to know of objects and libraries. Each of them is read once."""

import functools
import json
import re
import struct
from pathlib import Path

from passlab.compiler.linker import elf, symbols
from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.errors import PasslabError
from passlab.support.process import run_tool

SHARED = re.compile(r".*\.so(?:\.[\d.]+)?")

_MAGIC = (b"\x7fELF", b"!<arch>", b"!<thin>")
_SYMBOL = re.compile(r"^([^\n@]+?)(?:@\S+)? (\w) [ 0-9a-f]*$", re.MULTILINE)
_CODE_SECTION = re.compile(r"\.text(?:\.[\w.$]+)?")


def defined(file: Path) -> list[str]:
    return _contents(file)["defined"]


def undefined(file: Path) -> list[str]:
    return _contents(file)["undefined"]


def has_main(file: Path) -> bool:
    """Whether it defines one that no other could replace."""
    return bool(_contents(file)["main"])


def code_sections(file: Path) -> list[str]:
    """The sections of code in an object; none for a library."""
    return _contents(file)["code"]


def stands_alone(file: Path) -> bool:
    """Whether a copy would do for the linker. Scripts and thin archives name other files."""
    is_static = file.suffix in (".o", ".a")
    return is_static and _start(file).startswith((b"\x7fELF", b"!<arch>"))


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(8)


def _contents(file: Path) -> dict[str, list[str]]:
    return _listed(file, reads.content(file))


@functools.lru_cache(maxsize=1024)
def _listed(file: Path, content: str) -> dict[str, list[str]]:
    if file.suffix == ".o" and elf.is_elf(file):
        return _of_object(file)
    key = [content, file.suffix, cache.code_digest(__name__)]
    entry = cache.cached("object", key, lambda out: (out / "json").write_text(_described(file)))
    contents: dict[str, list[str]] = json.loads((entry / "json").read_text())
    return contents


def _described(file: Path) -> str:
    if not _start(file).startswith(_MAGIC):  # a script, any word of which may name a symbol
        words = re.findall(rb"[A-Za-z_.$][\w.$]*", file.read_bytes())
        named = sorted({word.decode() for word in words})
        return json.dumps({"defined": [], "undefined": named, "code": [], "main": []})
    argv = ["nm", "-P", "-D" if SHARED.fullmatch(file.name) else "-g", str(file)]
    found = _SYMBOL.findall(run_tool(argv, stage="executable", subject=file).stdout)
    defined = [name for name, kind in found if kind not in "Uwv"]
    undefined = [name for name, kind in found if kind in "Uwv"]
    return json.dumps({"defined": defined, "undefined": undefined, "code": [], "main": []})


def _of_object(file: Path) -> dict[str, list[str]]:
    """A program may have hundreds, and starting `nm` takes a tenth as long as compiling one."""
    data = file.read_bytes()
    try:
        shared = [one for one in symbols.table(data) if one.binding != symbols.LOCAL]
        names = (section.name for section in elf.sections(data))
    except (struct.error, ValueError, IndexError):
        raise PasslabError(f"{file}: this object is truncated or damaged") from None
    strong = (one.name for one in shared if one.section and one.binding == symbols.GLOBAL)
    return {
        "defined": sorted(one.name.partition("@")[0] for one in shared if one.section),
        "undefined": sorted(one.name.partition("@")[0] for one in shared if not one.section),
        "main": [name for name in strong if name == "main"],
        "code": list(dict.fromkeys(filter(_CODE_SECTION.fullmatch, names))),
    }
