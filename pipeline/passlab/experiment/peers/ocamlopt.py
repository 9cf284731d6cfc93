"""Building a program with `ocamlopt`, the oracle for output and the peer for speed."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from passlab.compiler import target
from passlab.compiler.frontends.ocaml import install, sources
from passlab.support import cache
from passlab.support.errors import PasslabError, failing_at


@dataclass(frozen=True)
class Reference:
    executable: Path
    frames: dict[str, int]
    """Stack bytes of each function in the program's own files, without the return address."""


@failing_at("ocamlopt")
def build_with_ocamlopt(files: Sequence[Path], flags: Sequence[str] = ()) -> Reference:
    words = sources.checked_flags(flags)

    def produce(folder: Path) -> None:
        with sources.staged(files, folder) as names:
            own_unix = "unix.ml" in names
            uses_unix = any(b"Unix" in (folder / name).read_bytes() for name in names)
            libraries = ["unix.cmxa"] if uses_unix and not own_unix else []
            options = ["-S", "-w", "-a", "-alert", "-all", *sources.INCLUDES, *words]
            install.run(
                ["ocamlopt", *options, *libraries, *names, "-o", "program"], files[0], folder
            )
        frames: dict[str, int] = {}
        for assembly in sorted(folder.glob("*.s")):
            frames |= _frames(assembly.read_text(encoding="latin-1"))
        if not frames:
            raise PasslabError(f"{files[0]}: ocamlopt's assembly shows no function's frame")
        (folder / "frames.json").write_text(json.dumps(frames))

    key = [sources.key(files, words), cache.code_digest(__name__)]
    folder = cache.cached("ocamlopt", key, produce)
    return Reference(folder / "program", json.loads((folder / "frames.json").read_text()))


def _frames(assembly: str) -> dict[str, int]:
    function = r"^(caml\S+):\n(?:\s*\.loc.*\n)*\s*\.cfi_startproc\n((?:.*\n)*?)\s*\.cfi_endproc"
    found = re.findall(function, assembly, re.MULTILINE)
    return {name: target.frame_bytes(body) for name, body in found}
