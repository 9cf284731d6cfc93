"""What the build needs to know of objects and libraries. binutils reads each of them once."""

import functools
import json
import re
from pathlib import Path

from passlab.support import cache
from passlab.support.cache import reads
from passlab.support.process import run_tool

SHARED = re.compile(r".*\.so(?:\.[\d.]+)?")

_MAGIC = (b"\x7fELF", b"!<arch>", b"!<thin>")
_SYMBOL = re.compile(r"^([^\n@]+?)(?:@\S+)? (\w) [ 0-9a-f]*$", re.MULTILINE)
_CODE_SECTION = re.compile(r"^\.text(?:\.[\w.$]+)?(?= )", re.MULTILINE)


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
    key = [content, file.suffix, cache.code_digest(__name__)]
    entry = cache.cached("object", key, lambda out: (out / "json").write_text(_described(file)))
    contents: dict[str, list[str]] = json.loads((entry / "json").read_text())
    return contents


def _described(file: Path) -> str:
    def listing(*command: str) -> str:
        return run_tool([*command, file], stage="executable", subject=file).stdout

    if not _start(file).startswith(_MAGIC):  # a script, any word of which may name a symbol
        words = re.findall(rb"[A-Za-z_.$][\w.$]*", file.read_bytes())
        named = sorted({word.decode() for word in words})
        return json.dumps({"defined": [], "undefined": named, "code": [], "main": []})
    symbols = _SYMBOL.findall(listing("nm", "-P", "-D" if SHARED.fullmatch(file.name) else "-g"))
    sections = _CODE_SECTION.findall(listing("size", "-A")) if file.suffix == ".o" else []
    return json.dumps(
        {
            "defined": [name for name, kind in symbols if kind not in "Uwv"],
            "undefined": [name for name, kind in symbols if kind in "Uwv"],
            "main": [name for name, kind in symbols if (name, kind) == ("main", "T")],
            "code": list(dict.fromkeys(sections)),
        }
    )
