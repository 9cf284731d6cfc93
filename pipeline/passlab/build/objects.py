"""What the build needs to know of objects and libraries. binutils reads each of them once."""

import json
import re
from pathlib import Path

from passlab import cache
from passlab.cache import reads
from passlab.process import run_tool

SHARED = re.compile(r".*\.so(?:\.[\d.]+)?")

_MAGIC = (b"\x7fELF", b"!<arch>")
_SYMBOL = re.compile(r"^([^\n@]+?)(?:@\S+)? (\w) [ 0-9a-f]*$", re.MULTILINE)
_CODE_SECTION = re.compile(r"^\.text(?:\.[\w.$]+)?(?= )", re.MULTILINE)


def defined(file: Path) -> list[str]:
    return _contents(file)["defined"]


def undefined(file: Path) -> list[str]:
    return _contents(file)["undefined"]


def code_sections(file: Path) -> list[str]:
    """The sections of code in an object; none for a library."""
    return _contents(file)["code"]


@reads.by_stamp
def _contents(file: Path) -> dict[str, list[str]]:
    key = [reads.content(file), file.suffix, cache.code_digest(__name__)]
    entry = cache.cached("object", key, lambda out: (out / "json").write_text(_described(file)))
    contents: dict[str, list[str]] = json.loads((entry / "json").read_text())
    return contents


def _described(file: Path) -> str:
    def listing(*command: str) -> str:
        return run_tool([*command, file], stage="executable", subject=file).stdout

    with file.open("rb") as stream:
        is_binary = stream.read(8).startswith(_MAGIC)  # some system libraries are linker scripts
    table = "-D" if SHARED.fullmatch(file.name) else "-g"
    symbols = _SYMBOL.findall(listing("nm", "-P", table)) if is_binary else []
    sections = _CODE_SECTION.findall(listing("size", "-A")) if file.suffix == ".o" else []
    return json.dumps(
        {
            "defined": [name for name, kind in symbols if kind not in "Uwv"],
            "undefined": [name for name, kind in symbols if kind in "Uwv"],
            "code": list(dict.fromkeys(sections)),
        }
    )
