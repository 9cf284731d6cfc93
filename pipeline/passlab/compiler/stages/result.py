"""What a build gives back. A metric that does not apply is absent, never zero."""

from dataclasses import dataclass
from pathlib import Path

from passlab.compiler.facts import Facts, Fate, FunctionRow
from passlab.compiler.linker import symbols
from passlab.compiler.stages.compilation import IR, Compilation
from passlab.compiler.stages.executable import EXECUTABLE, LINKABLE
from passlab.compiler.stages.roots import SLOTS
from passlab.model import metrics, schema
from passlab.model.rebuilds import Origin
from passlab.support.errors import PasslabError


@dataclass(frozen=True)
class Build:
    """A finished build. Its paths point into the cache and must not be written to.

    executable  the program, with its functions in their natural order
    linkable    a folder that `relink` turns into the same program, wherever it is copied
    metrics     columns of the builds table
    functions   rows of the functions table, one for each function with machine code
    symbols     what became of each symbol that was visible before internalize
    ir          the IR after each stage that ran, in order
    libraries   the files outside `linkable` that linking or running it reads
    slots       under `rooting: late`, gzipped JSON: what each function's slots hold, and its IR
    origins     what decided the work of each stage that ran
    """

    executable: Path
    linkable: Path
    metrics: dict[str, int | float]
    functions: list[FunctionRow]
    symbols: dict[str, Fate]
    ir: dict[str, Path]
    libraries: list[Path]
    slots: Path | None
    origins: dict[str, Origin]


def gather(build: Compilation) -> Build:
    """The result of a compilation that has been through every stage."""
    _check_declared(build.facts)
    rows = _named(_of_objects(build) if build.request.per_file else _of_module(build))
    figures = {k: v for facts in build.facts.values() for k, v in facts.metrics.items()}
    figures["functions"] = len(rows)
    for column in metrics.SUMMED:
        if counts := [count for row in rows if isinstance(count := row.get(column), int | float)]:
            figures[column] = sum(counts)
    return Build(
        executable=build.folders["executable"] / EXECUTABLE,
        linkable=build.folders["executable"] / LINKABLE,
        metrics=figures,
        functions=rows,
        symbols=build.facts.get("internalize", Facts()).fates,
        ir={name: folder / IR for name, folder in build.folders.items() if (folder / IR).exists()},
        libraries=[*build.libraries.found, *build.runtime.found],
        slots=next((f / SLOTS for f in build.folders.values() if (f / SLOTS).exists()), None),
        origins=build.origins,
    )


def _check_declared(reported: dict[str, Facts]) -> None:
    """The tables have no column for any other figure, and would drop it."""
    of_builds = {row.name for row in metrics.ROWS if row.table == "builds"}
    of_functions = {column.name for column in schema.TABLES["functions"]}
    for stage, facts in reported.items():
        columns = set().union(*facts.functions.values())
        for name in sorted((facts.metrics.keys() - of_builds) | (columns - of_functions)):
            cause = f"{stage} reports {name}, which has no row of that table in model/metrics.py"
            raise PasslabError(cause, stage=stage)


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
