"""Every figure that passlab records, each declared by one row.

The tables' columns, the effects, the gate, the report, the history and the lists in the docs all
follow from the rows. Whatever measures a figure reports it under the row's name.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

TIME, CPU_TIME, MEMORY = "wall_s", "cpu_s", "max_rss_bytes"
ANY_AXIS = "*"

Direction = Literal["lower", "higher"]
Gating = Literal["any rise", "threshold", "never"]
Unit = Literal["seconds", "memory", "size", "count", "number"]
"""Memory is a peak, shown in MiB, and a size is shown in bytes. A count is a whole number."""


@dataclass(frozen=True)
class Metric:
    """An exact or noisy figure has rows in effects. A fact is only stored and shown.

    gate     what a regression must exceed to fail a comparison, unless the config says otherwise
    summed   of a function's figure: whether builds has the sum over the functions
    erratic  its slow runs repeat those of run time, or are in its nature
    in_turns it is taken from runs in turns too, where those are sound
    echo     it mostly repeats another metric, so a headline does not add it
    leads    the axes and peers whose headline it opens; ANY_AXIS, if it moved most
    rank     where few figures are shown, the lowest come first, and one with None is left out
    bins     the upper ends of the bins of a histogram over functions
    plot     the plot that it shares with others
    negligible  a change of this size, in its unit, is none, whatever its ratio
    group    the title of the report's tables that show it
    """

    kind: Literal["exact", "noisy", "fact"]
    table: Literal["samples", "builds", "functions", "rebuilds"]
    name: str
    unit: Unit
    label: str
    meaning: str
    better: Direction = "lower"
    gate: Gating = "never"
    summed: bool = True
    erratic: bool = False
    in_turns: bool = False
    echo: bool = False
    leads: tuple[str, ...] = ()
    rank: int | None = 99
    bins: tuple[int, ...] = ()
    plot: Literal["pauses", "stages", ""] = ""
    negligible: float = 0
    group: str = ""

    def least_share(self, typical: float) -> float:
        """The negligible change, as a share of a typical value."""
        return self.negligible / typical if typical > 0 else 0

    @property
    def exact(self) -> bool:
        return self.kind == "exact"

    @property
    def type(self) -> Literal["int", "float"]:
        return "float" if self.unit in ("seconds", "number") or self.group == REPORTED else "int"


COLLECTOR, SIZES, FRAMES = "Collector", "Code and data", "Frames"
COMPILER, REBUILT = "Compile time and memory, one sample", "Compile time and memory"
REPORTED = "Reported by the programs"
TOTAL = "total"

_exact, _noisy, _fact = partial(Metric, "exact"), partial(Metric, "noisy"), partial(Metric, "fact")


def _group(title: str, *rows: Metric) -> list[Metric]:
    return [replace(row, group=title) for row in rows]


def _stage(name: str, work: str) -> Metric:
    return _fact("builds", f"{name}_s", "seconds", name, f"time for {work}", plot="stages")


def rebuild_time(stage: str) -> str:
    return f"rebuild_{stage}_s"


def rebuild_memory(stage: str) -> str:
    return f"rebuild_{stage}_rss_bytes"


def _rebuilt(stage: str, label: str, work: str) -> tuple[Metric, Metric]:
    row = partial(_noisy, "rebuilds", gate="threshold", erratic=True)
    return (
        row(rebuild_time(stage), "seconds", f"{label} time", work, negligible=0.005),
        row(
            rebuild_memory(stage),
            "memory",
            f"{label} memory",
            "its peak memory",
            negligible=2 << 20,
        ),
    )


# fmt: off
_MEASURED = (
    *_group(
        "Time and memory",
        _noisy("samples", TIME, "seconds", "run time", "elapsed time",
               gate="threshold", in_turns=True),
        _noisy("samples", CPU_TIME, "seconds", "CPU time", "user and system time",
               gate="threshold", erratic=True, in_turns=True, echo=True),
        _noisy("samples", MEMORY, "memory", "peak memory",
               "the program's own peak resident memory",
               gate="threshold", in_turns=True, leads=("collector", "ocamlopt")),
        _noisy("samples", "instructions", "count", "instructions run",
               "from hardware counters or Cachegrind",
               gate="threshold", erratic=True, in_turns=True),
        _noisy("samples", "hw_cycles", "count", "cycles", "from hardware counters",
               erratic=True, in_turns=True, echo=True),
        _noisy("samples", "hw_branch_misses", "count", "branch misses", "from hardware counters",
               erratic=True),
        _noisy("samples", "hw_cache_misses", "count", "cache misses",
               "of the last level, from hardware counters", erratic=True),
    ),
    *_group(
        COLLECTOR,
        _noisy("samples", "gc_s", "seconds", "GC time", "time spent collecting", erratic=True),
        _exact("samples", "collections", "count", "collections", "collections of every kind",
               leads=("heap",)),
        _fact("samples", "minor_collections", "count", "minor collections",
              "collections of young objects only"),
        _fact("samples", "full_collections", "count", "full collections",
              "collections of the whole heap"),
        _fact("samples", "pause_median_s", "seconds", "median pause",
              "the median pause of this run", plot="pauses"),
        _fact("samples", "pause_p99_s", "seconds", "99th percentile pause",
              "the 99th percentile of its pauses", plot="pauses"),
        _noisy("samples", "pause_max_s", "seconds", "longest pause", "its longest pause",
               erratic=True, plot="pauses"),
        _exact("samples", "allocated_words", "count", "words allocated",
               "words allocated, headers included",
               gate="any rise", leads=("lift_constants", ANY_AXIS)),
        _exact("samples", "promoted_words", "count", "words promoted",
               "words that survived their first collection"),
        _exact("samples", "peak_heap_bytes", "memory", "peak heap",
               "the largest size that the heap reached"),
        _fact("samples", "heap_limit_bytes", "memory", "heap limit",
              "the limit that the `heap` axis set"),
        _exact("samples", "roots_scanned", "count", "roots scanned",
               "root slots read by all collections"),
    ),
    *_group(
        SIZES,
        _exact("builds", "text_bytes", "size", "code size", "machine code in the executable",
               gate="threshold", rank=2,
               leads=("internalize", "opt", "without", "lto", "pgo", "flags", ANY_AXIS)),
        _exact("builds", "data_bytes", "size", "data size",
               "initialised and read-only data in the executable", gate="threshold"),
        _exact("builds", "symbols_exported", "count", "symbols kept",
               "definitions still visible after internalizing"),
        _fact("builds", "symbols_internalized", "count", "symbols internalized",
              "definitions made internal"),
        _fact("builds", "symbols_removed", "count", "symbols removed",
              "definitions removed as dead code"),
        _fact("builds", "functions", "count", "functions", "functions in the generated code"),
        _exact("builds", "ir_instructions", "count", "IR instructions",
               "instructions that the optimiser read", leads=("pointers",)),
        _exact("builds", "ir_instructions_optimised", "count", "optimised IR instructions",
               "instructions that it left", echo=True),
        _exact("builds", "ir_casts", "count", "IR casts", "pointer casts among those that it read"),
        _fact("builds", "constants_lifted", "count", "constants lifted",
              "constants made static data"),
        _fact("builds", "constants_shared", "count", "constants shared",
              "constants merged with an equal one"),
        _exact("builds", "static_bytes", "count", "static bytes",
               "the size of the static OCaml blocks"),
        _exact("builds", "closure_words", "count", "closure words",
               "words in closure blocks, over all allocation sites", leads=("closure_layout",)),
    ),
    *_group(
        FRAMES,
        _exact("functions", "root_slots", "count", "root slots", "slots in the root frame",
               gate="any rise", leads=("coloring", "refinement", ANY_AXIS), rank=1,
               bins=(0, 1, 2, 4, 8, 16, 32)),
        _exact("functions", "root_stores", "count", "root stores",
               "stores of a value into a slot or an argument array",
               gate="any rise", leads=("store_sinking",), rank=5),
        _exact("functions", "clearing_stores", "count", "clearing stores",
               "stores that empty a dead slot", leads=("slot_reset",), rank=6),
        _exact("functions", "safepoints", "count", "safepoints",
               "calls at which the collector may run", rank=None),
        _exact("functions", "frame_words", "count", "frame words",
               "root slots, argument arrays and tracked allocas",
               gate="any rise", echo=True, leads=("call_frames", "alloca_slots", "julia"), rank=3),
        _fact("functions", "lower_bound", "count", "lower bound",
              "the most words live at one safepoint", rank=None),
        _exact("functions", "stack_bytes", "count", "stack bytes",
               "the native frame, without the return address",
               gate="threshold", leads=(ANY_AXIS,), rank=4, bins=(8, 32, 64, 128, 256, 512)),
        _fact("functions", "code_bytes", "size", "function size", "its machine code",
              summed=False),
        _fact("functions", "sampled_s", "seconds", "time",
              "CPU time of a run in its machine code, with what was inlined there", summed=False),
        _fact("functions", "pass_s", "seconds", "pass time",
              "time for placing its roots, where timed by function", summed=False),
    ),
    _fact("builds", "min_heap_bytes", "memory", "smallest heap",
          "the smallest that fits the baseline, for multiples of `heap`", group=COLLECTOR),
    *_group(
        COMPILER,
        _stage("frontend", "translating sources to IR"),
        _stage("link", "linking the IR modules"),
        _stage("internalize", "internalizing and removing dead code"),
        _stage("pass", "the user's own pass"),
        _stage("optimise", "LLVM's optimiser"),
        _stage("expand", "expanding allocations and barriers"),
        _stage("roots", "placing roots"),
        _stage("check", "checking roots"),
        _stage("lower", "lowering root frames"),
        _stage("codegen", "LLVM's code generator"),
        _stage("objects", "compiling each file by itself, under `lto: none`"),
        _stage("executable", "linking the executable"),
        _fact("builds", "optimise_rss_bytes", "memory", "optimiser memory",
              "the optimiser's peak memory"),
        _fact("builds", "codegen_rss_bytes", "memory", "codegen memory",
              "the code generator's peak memory"),
    ),
)
# fmt: on

_REBUILT = (
    *(
        _rebuilt(row.label, f"{row.label} stage", row.meaning)
        for row in _MEASURED
        if row.plot == "stages"
    ),
    _rebuilt("command", "build command", "time for a program's own `build` command"),
    _rebuilt(TOTAL, "timed stages'", "the sum of the stages that were timed")[:1],
)
ROWS = (*_MEASURED, *_group(REBUILT, *(row for rows in _REBUILT for row in rows)))

SUMMED = tuple(row.name for row in ROWS if row.table == "functions" and row.summed)
"""The columns of functions whose sums are columns of builds."""

FIGURES = {row.name: row for row in ROWS if row.table != "functions" or row.summed}
"""What is known of a whole variant of a program: the figures of samples and of builds."""

RANKED = sorted((row for row in FIGURES.values() if row.rank), key=lambda row: row.rank or 0)


def reported(name: str, better: Direction = "lower", *, exact: bool = False) -> Metric:
    """A metric that a program reports itself. The end of its name gives its unit."""
    is_memory = name.endswith(("rss_bytes", "heap_bytes", "limit_bytes"))
    unit: Unit = "seconds" if name.endswith("_s") else "memory" if is_memory else "number"
    row = (_exact if exact else _noisy)("samples", name, unit, name, "reported by the program")
    return replace(row, better=better, gate="threshold", leads=(ANY_AXIS,), rank=0, group=REPORTED)
