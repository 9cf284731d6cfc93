"""Getting Lambda from OCaml's own front end, for a user's files and for the library."""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from passlab.compiler.frontends.ocaml import install, sources
from passlab.support import cache
from passlab.support.cache import reads

_HERE = Path(__file__).parent

THREADS = ("Thread", "Event")
OUR_LIBRARIES = {"Unix": "libunixnat.a", "UnixLabels": "libunixnat.a", "Str": "libcamlstrnat.a"}
"""The toolchain has the C stubs of these units, but neither their sources nor their typed trees."""


@dataclass(frozen=True)
class Exported:
    """The Lambda file of each of a program's units, in link order, and where its source is.
    `linking` is the archives and flags of its libraries' C parts."""

    units: dict[str, Path]
    paths: dict[str, str] = field(default_factory=dict)
    linking: list[str] = field(default_factory=list)


def _exporter() -> Path:
    def produce(folder: Path) -> None:
        files = [shutil.copy(_HERE / name, folder) for name in ("export.ml", "driver.ml")]
        link = ["-I", "+compiler-libs", "ocamlcommon.cmxa", *files, "-o", "export"]
        install.run(["ocamlopt", *link], "export.ml", folder)

    return cache.cached("ocaml-exporter", _code(), produce) / "export"


def _code() -> list[str]:
    return [install.identity(), cache.code_digest(__name__)]


def run(arguments: Sequence[str | Path], subject: str | Path, cwd: Path) -> str:
    return install.run([_exporter(), "-w", "-a", "-alert", "-all", *arguments], subject, cwd)


def export_program(files: Sequence[Path], flags: Sequence[str]) -> Exported:

    def produce(folder: Path) -> None:
        units = []
        with sources.staged(files, folder) as names:
            for name in names:
                if text := run([*sources.INCLUDES, *flags, name, Path(name).stem], name, folder):
                    units.append(sources.unit_name(name))
                    (folder / f"{units[-1]}.lambda").write_text(text)
        (folder / "units.json").write_text(json.dumps(units))

    folder = cache.cached("ocaml-lambda", [sources.key(files, flags), _code()], produce)
    units = json.loads((folder / "units.json").read_text())
    paths = {sources.unit_name(f.name): str(f) for f in files if f.suffix.lower() != ".mli"}
    return Exported({unit: folder / f"{unit}.lambda" for unit in units}, paths)


def export_typed_tree(tree: Path, options: Sequence[str], cwd: Path) -> Path:
    """The Lambda file of a .cmt file, which holds the digests of the interfaces it used."""

    def produce(folder: Path) -> None:
        (folder / "unit.lambda").write_text(run([*options, tree], tree, cwd))

    changing = [option for option in options if option in ("-unsafe", "-noassert")]
    key = [reads.content(tree), changing, _code()]
    return cache.cached("ocaml-lambda", key, produce) / "unit.lambda"


def library_source(unit: str) -> Path | None:
    """The source of a library unit that we compile, such as list.ml for Stdlib__List."""
    if unit in OUR_LIBRARIES:
        return _HERE / "library" / f"{sources.file_stem(unit)}.ml"
    source = install.library() / f"{sources.file_stem(unit.removeprefix('Stdlib__'))}.ml"
    is_library = re.match("Stdlib|Camlinternal|Std_exit", unit)
    return source if is_library and source.exists() else None


def export_library(unit: str, source: Path) -> Path:
    """The Lambda file of a library unit, compiled as OCaml's own build does."""

    def produce(folder: Path) -> None:
        text = source.read_bytes()
        flags = ["-no-alias-deps", *sources.INCLUDES]
        if unit in ("Stdlib", "CamlinternalFormatBasics"):
            flags.append("-nopervasives")
        if unit.endswith("Labels") or unit == "Stdlib__Float":
            flags.append("-nolabels")
        if unit == "Stdlib":
            code, mark, aliases = text.partition(b"(*MODULE_ALIASES*)")
            text = code + mark + re.sub(rb"(?m)^(module \w+ *= )", rb"\1Stdlib__", aliases)
        (folder / source.name).write_bytes(text)
        if unit != "Std_exit":
            (folder / source.with_suffix(".mli").name).touch()  # so that its .cmi is looked for
        prefix = sources.file_stem(unit)
        (folder / "unit.lambda").write_text(run([*flags, source.name, prefix], source, folder))

    return cache.cached("ocaml-library", [unit, _code()], produce) / "unit.lambda"
