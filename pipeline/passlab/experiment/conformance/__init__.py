"""Runs programs that try each duty of a collector, so that a fault has a name."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from passlab.compiler.cc import traced
from passlab.compiler.gc import collectors
from passlab.compiler.llvm.tools import Task
from passlab.compiler.stages import pipeline, runtime
from passlab.measure.runner import OUT_OF_HEAP, RunFailed, Runner
from passlab.model import axes
from passlab.model.request import BuildRequest, UserCollector
from passlab.model.runs import Limits, RunSpec, Subject
from passlab.support import trees
from passlab.support.files import read_text
from passlab.support.process import run_tool

PROGRAMS = Path(__file__).parent
_LIMITS = Limits(time_s=60, memory_bytes=2 << 30)
_HAZARDS = "19900 4950 100 even 2475."


@dataclass(frozen=True)
class Trial:
    duty: str
    program: str
    args: tuple[str, ...] = ()
    options: str = ""
    prints: str = "ok"
    status: int = 0


TRIALS = (
    Trial("gives aligned blocks of every size, with their headers", "duties.c", ("blocks",)),
    Trial("keeps what roots and fields hold", "duties.c", ("roots",)),
    Trial("passes over what lies outside its heap", "duties.c", ("outside",)),
    Trial("scans only values, and follows infix pointers", "duties.c", ("opaque",)),
    Trial("keeps what its barriers are told of", "duties.c", ("barriers",)),
    Trial("reuses what is dead, within heap=", "duties.c", ("reclaims",), "heap=16M"),
    Trial("runs out of heap at heap=", "duties.c", ("limit",), "heap=16M", "", OUT_OF_HEAP),
    Trial("counts, times each pause, and obeys stress=", "duties.c", ("counters",), "stress=10"),
    Trial("obeys nursery=", "duties.c", ("nursery",), "nursery=256K"),
    *(
        trial
        for options in ("", "stress=1", "stress=13")
        for trial in (
            Trial(
                "keeps a random graph whole",
                "graph.c",
                ("1", "1000" if options else "40000"),
                options,
            ),
            Trial("runs compiled OCaml", "hazards.ml", (), options, _HAZARDS),
            Trial("supports weak pointers, finalisers and effects", "features.ml", (), options),
        )
    ),
)


def faults(name: str, defined: Mapping[str, UserCollector]) -> Iterator[tuple[Trial, str]]:
    """Each trial that applies to the collector, with what went wrong in it, if anything."""
    settings = axes.resolve({"collector": name})
    requests = {
        trial.program: BuildRequest(
            sources=(PROGRAMS / trial.program,), settings=settings, collectors=dict(defined)
        )
        for trial in TRIALS
    }
    for request in requests.values():
        pipeline.check_request(request)
    has_nursery = collectors.target(request.stage_settings).has_nursery
    with trees.scratch() as scratch:
        built = {file: _built(request, scratch / file) for file, request in requests.items()}
        for number, trial in enumerate(TRIALS):
            if has_nursery or "nursery" not in trial.options:
                yield trial, _fault(trial, built[trial.program], scratch / f"{number:05}")


def _built(request: BuildRequest, output: Path) -> Path:
    (source,) = request.sources
    if source.suffix != ".c":
        return pipeline.build(request).executable
    line = runtime.line(request, (), Task("executable", source.name))
    argv = ["cc", "-O1", "-no-pie", traced.INCLUDE_RUNTIME, source, *line.words, "-o", output]
    run_tool(list(map(str, argv)), stage="executable", subject=source.name)
    return output


def _fault(trial: Trial, executable: Path, folder: Path) -> str:
    spec = RunSpec(trial.program, trial.args, expected_status=trial.status, limits=_LIMITS)
    subject = Subject("", executable, environment={"PASSLAB_GC": trial.options}, spec=spec)
    runner = Runner(subject, folder)
    runner.link()
    outcome = runner.launch(cores=())
    printed, said = (
        (runner.folder / stream).read_text(errors="replace").strip()
        for stream in ("stdout", "stderr")
    )
    try:
        runner.check_ended(outcome)
    except RunFailed as failed:
        words = (said or printed).removeprefix("passlab: ").rpartition("\n")[2]
        return words if words and outcome.status > 0 else f"the program {failed.message}"
    if printed != trial.prints:
        return f"it printed {printed[:80]!r}, not {trial.prints!r}"
    stats = json.loads(read_text(runner.folder / "stats"))
    if sum(count for _, count in stats["pause_histogram"]) != stats["collections"]:
        return "it does not call passlab_begin_pause and passlab_end_pause for each collection"
    return ""
