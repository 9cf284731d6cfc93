"""What a build gives back. A metric that does not apply is absent, never zero."""

from dataclasses import dataclass
from pathlib import Path

from passlab.compiler.facts import Facts, Fate, FunctionRow
from passlab.compiler.stages import functions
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
    rows = functions.of_build(build)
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
