"""What a build gives back. A metric that does not apply is absent, never zero."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from passlab.compiler.stages.compilation import IR, Job
from passlab.compiler.stages.executable import EXECUTABLE, LINKABLE
from passlab.compiler.stages.roots import SLOTS

Fate = Literal["kept", "internalized", "removed"]
FunctionRow = dict[str, str | int | None]

_ROOT_COUNTS = (
    "root_slots",
    "root_stores",
    "clearing_stores",
    "safepoints",
    "frame_words",
    "lower_bound",
)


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
    """

    executable: Path
    linkable: Path
    metrics: dict[str, int | float]
    functions: list[FunctionRow]
    symbols: dict[str, Fate]
    ir: dict[str, Path]
    libraries: list[Path]
    slots: Path | None


def gather(job: Job) -> Build:
    """The result of a job that has been through every stage."""
    rows = _function_rows(job)
    metrics = {k: v for facts in job.facts.values() for k, v in facts["metrics"].items()}
    metrics["functions"] = len(rows)
    for column in (*_ROOT_COUNTS, "stack_bytes"):
        if counts := [count for row in rows if isinstance(count := row.get(column), int)]:
            metrics[column] = sum(counts)
    return Build(
        executable=job.folders["executable"] / EXECUTABLE,
        linkable=job.folders["executable"] / LINKABLE,
        metrics=metrics,
        functions=rows,
        symbols=job.facts["internalize"]["fates"],
        ir={name: folder / IR for name, folder in job.folders.items() if (folder / IR).exists()},
        libraries=[*job.libraries.found, *job.runtime.found],
        slots=next((f / SLOTS for f in job.folders.values() if (f / SLOTS).exists()), None),
    )


def _function_rows(job: Job) -> list[FunctionRow]:
    origins = job.facts["frontend"]["origins"]
    placed = {row["function"]: row for row in job.facts.get("roots", {}).get("functions", ())}
    rows = []
    for function, stack_bytes in job.facts["codegen"]["stack_bytes"].items():
        row: FunctionRow = {"function": function, "stack_bytes": stack_bytes}
        row.update(zip(("source_name", "file", "line"), origins.get(function, ()), strict=False))
        row.update((k, v) for k, v in placed.get(function, {}).items() if k in _ROOT_COUNTS)
        rows.append(row)
    return rows
