"""Getting Lambda from OCaml's own front end, for a user's files and for the library."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from passlab.compiler.frontends.ocaml import install, sources
from passlab.support import cache

_HERE = Path(__file__).parent


def _exporter() -> Path:
    def produce(folder: Path) -> None:
        shutil.copyfile(_HERE / "export.ml", folder / "export.ml")
        link = ["-I", "+compiler-libs", "ocamlcommon.cmxa", "export.ml", "-o", "export"]
        install.run(["ocamlopt", *link], "export.ml", folder)

    return cache.cached("ocaml-exporter", _code(), produce) / "export"


def _code() -> list[str]:
    return [install.identity(), cache.code_digest(__name__)]


def export_program(files: Sequence[Path], flags: Sequence[str]) -> dict[str, Path]:
    """The Lambda file of each of a program's units, in link order."""

    def produce(folder: Path) -> None:
        units = []
        with sources.staged(files, folder) as names:
            for name in names:
                arguments = ["-w", "-a", "-alert", "-all", *sources.INCLUDES, *flags]
                text = install.run([_exporter(), *arguments, name, Path(name).stem], name, folder)
                if text:
                    units.append(sources.unit_name(name))
                    (folder / f"{units[-1]}.lambda").write_text(text)
        (folder / "units.json").write_text(json.dumps(units))

    folder = cache.cached("ocaml-lambda", [sources.key(files, flags), _code()], produce)
    units = json.loads((folder / "units.json").read_text())
    return {unit: folder / f"{unit}.lambda" for unit in units}


def library_source(unit: str) -> Path | None:
    """The source of a library unit that we compile, such as list.ml for Stdlib__List."""
    if unit == "Unix":
        return _HERE / "unix.ml"
    source = install.library() / f"{sources.file_stem(unit.removeprefix('Stdlib__'))}.ml"
    is_library = re.match("Stdlib|Camlinternal|Std_exit", unit)
    return source if is_library and source.exists() else None


def export_library(unit: str, source: Path) -> Path:
    """The Lambda file of a library unit, compiled as OCaml's own build does."""

    def produce(folder: Path) -> None:
        text = source.read_bytes()
        flags = ["-w", "-a", "-alert", "-all", "-no-alias-deps"]
        if unit in ("Stdlib", "CamlinternalFormatBasics"):
            flags.append("-nopervasives")
        if unit.endswith("Labels") or unit == "Stdlib__Float":
            flags.append("-nolabels")
        if unit == "Stdlib":
            code, mark, aliases = text.partition(b"(*MODULE_ALIASES*)")
            text = code + mark + re.sub(rb"(?m)^(module \w+ *= )", rb"\1Stdlib__", aliases)
        (folder / source.name).write_bytes(text)
        if source.with_suffix(".mli").exists():
            (folder / source.with_suffix(".mli").name).touch()  # so that its .cmi is looked for
        prefix = sources.file_stem(unit)
        exported = install.run([_exporter(), *flags, source.name, prefix], source, folder)
        (folder / "unit.lambda").write_text(exported)

    return cache.cached("ocaml-library", [unit, _code()], produce) / "unit.lambda"


def unix_fields() -> list[str]:
    """The names of the real Unix module's fields, by position."""
    interface = install.library() / "unix" / "unix.cmi"
    return list(json.loads(install.run([_exporter(), interface], interface)))
