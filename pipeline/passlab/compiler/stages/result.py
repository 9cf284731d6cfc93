"""What a build gives back. A metric that does not apply is absent, never zero."""

from dataclasses import dataclass
from pathlib import Path

from passlab.compiler import runtime
from passlab.compiler.facts import Facts, Fate, FunctionRow
from passlab.compiler.linker import symbols
from passlab.compiler.stages import functions
from passlab.compiler.stages.compilation import COMMENTARY, IR, OPTIMISED, Compilation
from passlab.compiler.stages.executable import EXECUTABLE, LINKABLE, TWIN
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
    twin        of a marked build, the executable with its marks, unless it has them itself
    parts       the part that each function of passlab's runtime is of, by its `Function.key`
    optimised   the optimised IR and LLVM's commentary: by source under `lto: none`, else under ""
    passes      of a marked build, the seconds that each of the optimiser's passes took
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
    twin: Path | None
    parts: dict[str, str]
    optimised: dict[str, tuple[Path, Path]]
    passes: dict[str, float]


def gather(build: Compilation) -> Build:
    """The result of a compilation that has been through every stage."""
    _check_declared(build.facts)
    rows = functions.of_build(build)
    figures = {k: v for facts in build.facts.values() for k, v in facts.metrics.items()}
    figures["functions"] = len(rows)
    for column in metrics.SUMMED:
        if counts := [count for row in rows if isinstance(count := row.get(column), int | float)]:
            figures[column] = sum(counts)
    twin = build.folders["executable"] / TWIN
    ours = build.runtime.files if build.request.runtime != "own" else []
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
        twin=twin if twin.exists() else None,
        parts={f.key: runtime.part_of(file) for file in ours for f in symbols.functions(file)},
        optimised=_optimised(build),
        passes={name: s for facts in build.facts.values() for name, s in facts.passes.items()},
    )


def _optimised(build: Compilation) -> dict[str, tuple[Path, Path]]:
    if folder := build.folders.get("optimise"):
        return {"": (folder / IR, folder / COMMENTARY)}
    names = map(build.request.relative, build.request.sources)
    return {
        name: (file.with_name(OPTIMISED), file.with_name(COMMENTARY))
        for name, file in zip(names, build.objects, strict=True)
        if file.with_name(OPTIMISED).exists()
    }


def _check_declared(reported: dict[str, Facts]) -> None:
    """The tables have no column for any other figure, and would drop it."""
    of_builds = {row.name for row in metrics.ROWS if row.table == "builds"}
    of_functions = {column.name for column in schema.TABLES["functions"]}
    for stage, facts in reported.items():
        columns = set().union(*facts.functions.values())
        for name in sorted((facts.metrics.keys() - of_builds) | (columns - of_functions)):
            cause = f"{stage} reports {name}, which has no row of that table in model/metrics.py"
            raise PasslabError(cause, stage=stage)
