"""Which source function each address of a binary came from, by its debug information."""

from collections.abc import Collection
from pathlib import Path
from tempfile import NamedTemporaryFile

from passlab.compiler.linker import elf
from passlab.support import toolchains
from passlab.support.process import run_tool


def is_known(binary: Path) -> bool:
    return _has(binary, ".debug_info")


def sources(binary: Path, addresses: Collection[int]) -> dict[int, str]:
    """The innermost function, for those of the addresses that lie in inlined code."""
    if not addresses:
        return {}
    with NamedTemporaryFile("w", encoding="utf-8", prefix="passlab-") as listed:
        print(*map(hex, addresses), file=listed, flush=True)
        argv: list[str | Path] = [_reader(binary), "-afi", "-e", binary, f"@{listed.name}"]
        printed = run_tool(argv, stage="profile", subject=binary).stdout
    # After each address come a name and a place for each function, from the innermost outwards.
    entries = (entry.split("\n") for entry in f"\n{printed}".rstrip().split("\n0x")[1:])
    return {int(lines[0], 16): lines[1] for lines in entries if len(lines) > 3 and lines[1] != "??"}


def _reader(binary: Path) -> str | Path:
    """In clang's DWARF 5, binutils 2.40 silently misses code that was inlined in several pieces."""
    if _has(binary, ".debug_addr"):
        return toolchains.prefix("llvm22") / "bin" / "llvm-addr2line"
    return "addr2line"


def _has(binary: Path, section: str) -> bool:
    return any(one.name == section for one in elf.sections(binary.read_bytes()))
