"""The one description of a results folder: its layout, tables, columns and manifest.

Writers and readers both take names and types from here. The module imports nothing heavy, so
that build and timing jobs can use it. A metric that does not apply is empty, never zero.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NotRequired, TypedDict

FORMAT = 1

MANIFEST = "manifest.json"
COMPARISON = "comparison"  # the key of the manifest that only `passlab compare` writes
TABLES_DIR = "tables"  # NAME.csv for each of TABLES
PYPERF_DIR = "pyperf"
LOGS_DIR = "logs"  # the files that the `log` column names
IR_DIR = "ir"  # the files that the `ir` column names
DETAILS_DIR = "details"  # slot pictures and IR of the most changed functions
REPORT_DIR = "report"

CONTROL = "control"
"""The variant, in samples and effects, that is the baseline measured a second time."""
GEOMEAN = "(geomean)"
"""The program, in effects, that stands for the geometric mean over programs."""
OK = "ok"
"""The status of a build that ran and printed the right output; any other is a failure."""
BUILD_FAILED = "build-failed"

VERDICTS = ("better", "worse", "same", "unsure")
FATES = ("kept", "internalized", "removed")

Type = Literal["text", "int", "float", "bool"]
Direction = Literal["lower", "higher"]


@dataclass(frozen=True)
class Column:
    """A column. It is a metric, and gets rows in effects, if `better` is set."""

    name: str
    type: Type
    meaning: str
    label: str = ""
    better: Direction | None = None
    exact: bool = False


def _exact(name: str, label: str, meaning: str) -> Column:
    return Column(name, "int", meaning, label, "lower", exact=True)


def _noisy(name: str, type: Type, label: str, meaning: str) -> Column:
    return Column(name, type, meaning, label, "lower")


def _fact(name: str, type: Type, label: str, meaning: str) -> Column:
    return Column(name, type, meaning, label)


KEYS = (
    Column("experiment", "text", "the experiment's name in the config"),
    Column("program", "text", "the program's name"),
    Column("variant", "text", "the variant's name"),
)
"""The first columns of every table. A text column for each axis of the manifest follows them."""

_SAMPLES = (
    Column("round", "int", "the round, from 0; a round runs each variant once"),
    Column("order", "int", "the run's place among all runs of this program in this experiment"),
    Column("host", "text", "the machine that ran it"),
    Column("cpu", "int", "the core that it was pinned to, if it was"),
    Column("digest", "text", "the build that ran, as in builds"),
    Column("layout_seed", "int", "the seed of its function order, if it was relinked"),
    Column("environment_bytes", "int", "the padding in its environment"),
    _noisy("wall_s", "float", "run time", "elapsed time"),
    _noisy("cpu_s", "float", "CPU time", "user and system time"),
    _noisy("max_rss_bytes", "int", "peak memory", "the program's own peak resident memory"),
    _noisy("instructions", "int", "instructions run", "from hardware counters or Cachegrind"),
    _noisy("gc_s", "float", "GC time", "time spent collecting"),
    _exact("collections", "collections", "collections of every kind"),
    _fact("minor_collections", "int", "minor collections", "collections of young objects only"),
    _fact("full_collections", "int", "full collections", "collections of the whole heap"),
    _fact("pause_median_s", "float", "median pause", "the median pause of this run"),
    _fact("pause_p99_s", "float", "99th percentile pause", "the 99th percentile of its pauses"),
    _noisy("pause_max_s", "float", "longest pause", "its longest pause"),
    _exact("allocated_words", "words allocated", "words allocated, headers included"),
    _exact("promoted_words", "words promoted", "words that survived their first collection"),
    _exact("peak_heap_bytes", "peak heap", "the largest size that the heap reached"),
    _fact("heap_limit_bytes", "int", "heap limit", "the limit that the `heap` axis set"),
    _exact("roots_scanned", "roots scanned", "root slots read by all collections"),
)

_FRAME = (
    _exact("root_slots", "root slots", "slots in the root frame"),
    _exact("root_stores", "root stores", "stores of a value into a slot or an argument array"),
    _exact("clearing_stores", "clearing stores", "stores that empty a dead slot"),
    _exact("safepoints", "safepoints", "calls at which the collector may run"),
    _exact("frame_words", "frame words", "root slots, argument arrays and tracked allocas"),
    _fact("lower_bound", "int", "lower bound", "the most words live at one safepoint"),
    _exact("stack_bytes", "stack bytes", "the native frame, without the return address"),
)

STAGES = {
    "frontend": "translating sources to IR",
    "link": "linking the IR modules",
    "internalize": "internalizing and removing dead code",
    "pass": "the user's own pass",
    "optimise": "LLVM's optimiser",
    "expand": "expanding allocations and barriers",
    "roots": "placing roots",
    "check": "checking roots",
    "lower": "lowering root frames",
    "codegen": "LLVM's code generator",
    "executable": "linking the executable",
}
"""The stages whose time builds holds, as the column STAGE_s, in the order in which they run."""

_BUILDS = (
    Column("status", "text", "`ok`, or how the build or its run failed"),
    Column("message", "text", "the failure in one line"),
    Column("log", "text", "the failure's log, relative to the results folder"),
    Column("language", "text", "the program's language"),
    Column("digest", "text", "the digest of the executable"),
    Column("source_digest", "text", "the digest of the program's sources, inputs and arguments"),
    Column("timed_as", "text", "the identical variant whose samples stand for this one"),
    Column("ir", "text", "the gzipped IR that root placement read, relative to the results folder"),
    Column("build_command", "text", "a shell command that builds this variant again"),
    Column("run_command", "text", "a shell command that runs what that command built"),
    _exact("text_bytes", "code size", "machine code in the executable"),
    _exact("data_bytes", "data size", "initialised and read-only data in the executable"),
    _exact("symbols_exported", "symbols kept", "definitions still visible after internalizing"),
    _fact("symbols_internalized", "int", "symbols internalized", "definitions made internal"),
    _fact("symbols_removed", "int", "symbols removed", "definitions removed as dead code"),
    _fact("functions", "int", "functions", "functions in the generated code"),
    _exact("ir_instructions", "IR instructions", "instructions that the optimiser read"),
    _exact("ir_casts", "IR casts", "pointer casts among those instructions"),
    _fact("constants_lifted", "int", "constants lifted", "constants made static data"),
    _fact("constants_shared", "int", "constants shared", "constants merged with an equal one"),
    _exact("static_bytes", "static bytes", "the size of the static OCaml blocks"),
    _exact("closure_words", "closure words", "words in closure blocks, over all allocation sites"),
    *(
        Column(c.name, c.type, "the sum over its functions", c.label, c.better, c.exact)
        for c in _FRAME
    ),
    _fact("min_heap_bytes", "int", "smallest heap", "the smallest heap in which it runs"),
    *(_fact(f"{stage}_s", "float", stage, f"time for {what}") for stage, what in STAGES.items()),
    _fact("optimise_rss_bytes", "int", "optimiser memory", "the optimiser's peak memory"),
    _fact("codegen_rss_bytes", "int", "codegen memory", "the code generator's peak memory"),
)

_FUNCTIONS = (
    Column("function", "text", "the function's symbol"),
    Column("source_name", "text", "its name in the source"),
    Column("file", "text", "its source file"),
    Column("line", "int", "its line in that file"),
    *_FRAME,
    _fact("pass_s", "float", "pass time", "time for placing its roots, where timed by function"),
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
    Column("programs", "int", "how many programs a geometric mean covers"),
    Column("missing", "text", "the programs that it leaves out, separated by commas"),
)

_SYMBOLS = (
    Column("symbol", "text", "a symbol that the linked program defines"),
    Column("fate", "text", "`kept`, `internalized` or `removed`"),
)

TABLES: dict[str, tuple[Column, ...]] = {
    "samples": _SAMPLES,
    "builds": _BUILDS,
    "functions": _FUNCTIONS,
    "effects": _EFFECTS,
    "symbols": _SYMBOLS,
}

METRICS: dict[str, Column] = {c.name: c for c in (*_SAMPLES, *_BUILDS) if c.better}
"""The built-in metrics: those of samples, then those of builds."""


class Variant(TypedDict):
    name: str
    settings: dict[str, str]


class Experiment(TypedDict):
    programs: list[str]
    variants: list[Variant]  # the baseline first; never the control
    vary: list[str]  # the axes whose values differ between the variants


class ExtraMetric(TypedDict):
    better: Direction
    exact: bool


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
    warnings: list[str]  # sentences about the machine or the run, shown on the first page
    axes: list[str]  # the axis columns, a user's own included
    experiments: dict[str, Experiment]
    threshold: NotRequired[float]  # of the verdicts, as a fraction
    extra_metrics: NotRequired[dict[str, ExtraMetric]]  # further float columns of samples


def columns(table: str, manifest: Mapping[str, Any]) -> list[Column]:
    """All columns of a table in the run that the manifest describes, in order."""
    axes = [Column(axis, "text", "the value of this axis") for axis in manifest["axes"]]
    extra = _extra_metrics(manifest) if table == "samples" else []
    return [*KEYS, *axes, *TABLES[table], *extra]


def metrics(manifest: Mapping[str, Any]) -> dict[str, Column]:
    """The built-in metrics and those that the run's programs reported."""
    return METRICS | {column.name: column for column in _extra_metrics(manifest)}


def _extra_metrics(manifest: Mapping[str, Any]) -> list[Column]:
    return [
        Column(name, "float", "reported by the program", name, extra["better"], extra["exact"])
        for name, extra in manifest.get("extra_metrics", {}).items()
    ]
