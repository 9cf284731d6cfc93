"""The one description of a results folder: its layout, tables, columns and manifest.

Writers and readers both take names and types from here. The module imports nothing heavy, so
that build and timing jobs can use it. A metric that does not apply is empty, never zero.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # which pydantic can read on Python 3.11

from passlab.model.metrics import FIGURES, ROWS, Direction, Gating, Metric, reported

FORMAT = 1

MANIFEST = "manifest.json"
TABLES_DIR = "tables"  # NAME.csv for each of TABLES
PYPERF_DIR = "pyperf"
LOGS_DIR = "logs"  # the files that the `log` column names
IR_DIR = "ir"  # the files that the `ir` and `slots` columns name
DETAILS_DIR = "details"  # slot pictures and IR of the most changed functions
CODE_DIR = "code"  # optimised IR, assembly and remarks of the functions that have pages
REPORT_DIR = "report"

CONTROL = "control"
"""The variant, in samples and effects, that is the baseline measured a second time."""
BASE, HEAD = "base", "head"
"""The variants of each experiment of a comparison."""
GEOMEAN = "(geomean)"
"""The program, in effects, that stands for the geometric mean over programs."""
TRAINING_SIZE = "train"
"""The size of a program that `pgo: on` trains on, if it has one."""
OK = "ok"
"""The status of a build that ran and printed the right output."""
BUILD_FAILED, DOES_NOT_FIT = "build-failed", "does-not-fit"
NO_FAILURE = (OK, DOES_NOT_FIT)

VERDICTS = ("better", "worse", "same", "unsure")
TURNS, ALONE, BOTH = "turns", "alone", "both"
"""The runs by which an effect is judged."""
FATES = ("kept", "internalized", "removed")
PARTS = ("program", "collector", "runtime", "library", "kernel")
"""Whose code a profile's time is spent in."""
PROGRAM, COLLECTOR, RUNTIME, LIBRARY, KERNEL = PARTS

Type = Literal["text", "int", "float", "bool"]


@dataclass(frozen=True)
class Column:
    """A column that holds no figure; `metrics.ROWS` declares those that do."""

    name: str
    type: Type
    meaning: str


_Columns = tuple[Column | Metric, ...]

KEYS = (
    Column("experiment", "text", "the experiment's name in the config"),
    Column("program", "text", "the program's name"),
    Column("variant", "text", "the variant's name"),
)
"""The first columns of every table. A text column for each axis of the manifest follows them."""

_SAMPLES: _Columns = (
    Column("round", "int", "the round, from 0; it runs each variant that needs it once, alone"),
    Column("order", "int", "the run's place among all runs of this program in this experiment"),
    Column("host", "text", "the machine that ran it"),
    Column("cpu", "int", "the core that it was pinned to, if it was"),
    Column("digest", "text", "the build that ran, as in builds"),
    Column("layout_seed", "int", "the seed of its function order, if it was relinked"),
    Column("environment_bytes", "int", "the padding in its environment"),
    *(row for row in ROWS if row.table == "samples"),
)

OF_BASELINE = "baseline_"
_OF_EACH_RUN = (*_SAMPLES[5:7], *(row for row in ROWS if row.in_turns))
_TURNS: _Columns = (
    Column("baseline", "text", "the variant that it took turns with"),
    Column("round", "int", "the round of turns, from 0"),
    *_SAMPLES[2:4],
    *(replace(column, meaning="as in samples, for its run in turns") for column in _OF_EACH_RUN),
    *(replace(c, name=OF_BASELINE + c.name, meaning="the baseline's") for c in _OF_EACH_RUN),
)

_OF_EACH_REBUILD = (
    Column(
        "rebuild_s",
        "float",
        "CPU time, with its sleep if it ran alone; empty if it has no such stage",
    ),
    Column("rebuild_rss_bytes", "int", "the peak memory of the stage's largest process"),
)
_REBUILDS: _Columns = (
    Column("baseline", "text", "the variant that it was timed with"),
    Column("rebuild_stage", "text", "the stage, or `command` for a program's own `build`"),
    Column("round", "int", "the round of this stage, from 0"),
    _SAMPLES[2],
    Column("why_alone", "text", "why the two took no turns"),
    *_OF_EACH_REBUILD,
    *(replace(c, name=OF_BASELINE + c.name, meaning="the baseline's") for c in _OF_EACH_REBUILD),
)

_BUILDS: _Columns = (
    Column(
        "status", "text", "`ok`, `does-not-fit` in its heap, or how the build or its run failed"
    ),
    Column("message", "text", "the failure in one line"),
    Column("log", "text", "the failure's log, relative to the results folder"),
    Column("language", "text", "the program's language"),
    Column("digest", "text", "the digest of the executable"),
    Column("source_digest", "text", "the digest of the program's sources, inputs and arguments"),
    Column("trained_on", "text", "under `pgo: on`, the size whose run gave the profile"),
    Column("timed_as", "text", "the identical variant whose samples stand for this one"),
    Column("why_alone", "text", "why it took no turns with its baseline, or stopped taking them"),
    Column("why_unprofiled", "text", "why it has no profile, if sampling it failed"),
    Column("ir", "text", "the gzipped IR that root placement read, relative to the results folder"),
    Column("slots", "text", "the gzipped slot pictures of its functions, likewise"),
    Column("build_command", "text", "a shell command that builds this variant again"),
    Column("run_command", "text", "a shell command that runs what that command built"),
    *(
        row if row.table == "builds" else replace(row, meaning="the sum over its functions")
        for row in FIGURES.values()
        if row.table in ("builds", "functions")
    ),
)

_FUNCTIONS: _Columns = (
    Column("function", "text", "the function's symbol"),
    Column("source_name", "text", "its name in the source"),
    Column("file", "text", "its source file"),
    Column("line", "int", "its line in that file"),
    *(row for row in ROWS if row.table == "functions"),
)

_EFFECTS = (
    Column("baseline", "text", "the variant that this one is compared with"),
    Column("metric", "text", "the name of the compared column"),
    Column("baseline_value", "float", "the baseline's typical value"),
    Column("value", "float", "this variant's typical value"),
    Column("ratio", "float", "this variant over the baseline"),
    Column("low", "float", "the lower end of the ratio's interval"),
    Column("high", "float", "the upper end of the ratio's interval"),
    Column("verdict", "text", "`better`, `worse`, `same` or `unsure`"),
    Column("slow_runs", "bool", "whether slow runs decided, so that the row is about all runs"),
    Column("exact", "bool", "whether the values were compared exactly"),
    Column("samples", "int", "runs on the side that has fewer"),
    Column("detectable", "float", "the smallest relative change that could have been seen"),
    Column("judged_by", "text", "`turns`, `alone`, or for a mean `both`; empty if nothing ran"),
    Column("why_alone", "text", "why runs in turns did not judge it"),
    Column("machine_spread", "float", "the standard deviation of a round's ratio in one layout"),
    Column("layout_spread", "float", "what new layouts add to that, in quadrature"),
    Column("programs", "int", "how many programs a geometric mean covers"),
    Column("missing", "text", "the programs that it leaves out, separated by commas"),
)

_SYMBOLS = (
    Column("symbol", "text", "a symbol that the linked program defines"),
    Column("fate", "text", "`kept`, `internalized` or `removed`"),
)

_PROFILE = (
    Column("function", "text", "its name in the source; in brackets, what is no function"),
    Column("part", "text", "`program`, `collector`, `runtime`, `library` or `kernel`"),
    Column("symbol", "text", "the machine function that has most of its time"),
    Column("self_s", "float", "its share of the median CPU time of the timed runs"),
    Column("share", "float", "that share, without what it calls or has inlined"),
    Column("share_error", "float", "the standard error of the share"),
    Column("runs", "int", "the runs that were sampled"),
    Column("asleep_s", "float", "the mean time of such a run in which the whole program slept"),
    Column("code_bytes", "int", "the size of its own machine code, unless it only ran inlined"),
)

_PASSES = (
    Column("llvm_pass", "text", "a pass or analysis of LLVM's optimiser"),
    Column("llvm_pass_s", "float", "one sample of its own CPU time, over all its runs"),
)

_PAUSES = (
    Column("run", "int", "the run, from 0; these are not the runs of samples"),
    Column("run_s", "float", "how long it ran, or the part of it that its rows cover"),
    Column("start_s", "float", "when the pause began, from the runtime's start"),
    Column("pause_s", "float", "its length"),
    Column("kind", "text", "`minor` or `full`; `ocamlopt` has `major` for a slice of a cycle"),
    Column("live_bytes", "int", "what is kept after it, which only a full one has proved live"),
    Column("promoted_bytes", "int", "what survived its first collection in it"),
    Column("fragmented_bytes", "int", "free space in holes that are too small to be used"),
    Column("heap_bytes", "int", "the heap's size after it"),
    Column("allocated_bytes", "int", "since the pause before; of `ocamlopt`, in its minor heap"),
)

TABLES: dict[str, _Columns] = {
    "samples": _SAMPLES,
    "turns": _TURNS,
    "rebuilds": _REBUILDS,
    "builds": _BUILDS,
    "functions": _FUNCTIONS,
    "effects": _EFFECTS,
    "symbols": _SYMBOLS,
    "profile": _PROFILE,
    "passes": _PASSES,
    "pauses": _PAUSES,
}

METRICS = {name: row for name, row in FIGURES.items() if row.kind != "fact"}
"""The built-in figures that have rows in effects."""

STAGES = [row.label for row in ROWS if row.plot == "stages"]
"""The stages whose time builds holds, as the column STAGE_s, in the order in which they run."""


class Variant(TypedDict):
    name: str
    settings: dict[str, str]


class Experiment(TypedDict):
    programs: list[str]
    variants: list[Variant]  # the baseline first; never the control
    vary: list[str]  # the axes whose values differ between the variants


class ExtraMetric(TypedDict):
    """A program's own, or one `of_builds` that only the passlab of a compared side declares."""

    better: Direction
    exact: bool
    gate: NotRequired[Gating]
    of_builds: NotRequired[bool]


class Comparison(TypedDict):
    """What makes a folder a comparison. The first release stored only the two labels."""

    base: str
    head: str
    settings: dict[str, list[str]]  # the experiment and variant that each experiment compares
    together: bool  # whether the sides were timed in the same rounds
    identical: bool  # whether they are known to build and run the very same things
    accept: list[str]  # globs, PROGRAM or PROGRAM:METRIC, of regressions that are meant
    fail_on_unsure: bool


class Manifest(TypedDict):
    format: int
    passlab: str  # the version that wrote it
    created: str  # ISO 8601, UTC
    commit: str | None
    dirty: NotRequired[bool]  # whether there were uncommitted changes
    commit_time: NotRequired[str]  # ISO 8601
    commit_subject: NotRequired[str]
    commit_parents: NotRequired[list[str]]
    commit_depth: NotRequired[int]  # how many commits lead to it; unknown in a shallow clone
    config: dict[str, Any]
    tools: dict[str, str]  # name to version
    peers: NotRequired[dict[str, dict[str, str]]]  # each peer's configuration, by its variant
    host: dict[str, Any]  # "hostname", and any other flat facts
    hosts: NotRequired[dict[str, dict[str, Any]]]  # the same for each that timed a program
    warnings: list[str]  # sentences about the machine or the run, shown on the first page
    axes: list[str]  # the axis columns, a user's own included
    experiments: dict[str, Experiment]
    threshold: NotRequired[float]  # of the verdicts, as a fraction
    extra_metrics: NotRequired[dict[str, ExtraMetric]]  # further float columns
    comparison: NotRequired[Comparison]


def columns(table: str, manifest: Manifest) -> list[Column | Metric]:
    """All columns of a table in the run that the manifest describes, in order."""
    axes = [Column(axis, "text", "the value of this axis") for axis in manifest["axes"]]
    extra = (metric for metric in _extra_metrics(manifest).values() if metric.table == table)
    return [*KEYS, *axes, *TABLES[table], *extra]


def metrics(manifest: Manifest) -> dict[str, Metric]:
    """The built-in metrics and those that the run's programs reported."""
    return METRICS | _extra_metrics(manifest)


def _extra_metrics(manifest: Manifest) -> dict[str, Metric]:
    return {
        name: replace(
            reported(name, extra["better"], exact=extra["exact"]),
            gate=extra.get("gate", "threshold"),
            table="builds" if extra.get("of_builds") else "samples",
        )
        for name, extra in manifest.get("extra_metrics", {}).items()
    }
