"""The rows of the functions table: one for each function that has machine code."""

from pathlib import Path

from passlab.compiler.facts import FunctionRow
from passlab.compiler.linker import symbols
from passlab.compiler.stages.compilation import Compilation
from passlab.compiler.stages.executable import EXECUTABLE


def of_build(build: Compilation) -> list[FunctionRow]:
    return _named(_of_objects(build) if build.request.per_file else _of_module(build))


def _of_module(build: Compilation) -> list[FunctionRow]:
    rows: dict[str, FunctionRow] = {
        name: {"function": name} for name in build.facts["codegen"].functions
    }
    for facts in build.facts.values():
        for name in rows.keys() & facts.functions.keys():
            rows[name] |= facts.functions[name]
    sizes = {function.name: function.size for function in symbols.functions(build.code[0])}
    return [row | {"code_bytes": sizes.get(name.lstrip("\x01"))} for name, row in rows.items()]


def _of_objects(build: Compilation) -> list[FunctionRow]:
    """Those that the linker kept. Of an inline function that many files have, that is the first."""
    linked = {one[:2] for one in symbols.functions(build.folders["executable"] / EXECUTABLE)}
    kept: dict[object, tuple[symbols.Function, FunctionRow]] = {}
    for file, rows in build.objects.items():
        for one in symbols.functions(file):
            if one.name in rows and one[:2] in linked:
                kept.setdefault((one.name, one.file and file), (one, rows[one.name]))
    labels = symbols.labels([one for one, _ in kept.values()])
    return [
        row | {"function": label, "source_name": one.name, "code_bytes": one.size}
        for label, (one, row) in zip(labels, kept.values(), strict=True)
    ]


def of_executable(executable: Path) -> list[FunctionRow]:
    """The functions of one that was built elsewhere."""
    found = list({one.place: one for one in reversed(symbols.functions(executable))}.values())[::-1]
    rows: list[FunctionRow] = [
        {"function": label, "source_name": one.name, "file": one.file, "code_bytes": one.size}
        for label, one in zip(symbols.labels(found), found, strict=True)
    ]
    return _named(rows)


def _named(rows: list[FunctionRow]) -> list[FunctionRow]:
    """With the names that C++ functions have in their source."""
    names = [str(row.get("source_name") or row["function"]) for row in rows]
    plain = symbols.demangled(names)
    return [
        row | {"source_name": plain[name]} if name in plain else row
        for name, row in zip(names, rows, strict=True)
    ]
