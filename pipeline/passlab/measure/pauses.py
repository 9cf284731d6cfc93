"""Lists a subject's collections, in a run of its own: the list takes memory that is not its own."""

import csv
import io
import math
from dataclasses import replace

from passlab.measure import counters, runtime_events
from passlab.measure.cores import Cores
from passlab.measure.runner import Runner
from passlab.model.runs import Row
from passlab.support.errors import PasslabError
from passlab.support.files import read_text

_RINGS_BYTES = 1 << 31  # one for each possible domain, in a sparse file


def of_run(runner: Runner, cores: Cores, padding: int = 0) -> list[Row] | None:
    """None if the program left no list, as after `_exit`, or one that is incomplete."""
    if runner.subject.counters == "passlab":
        asking = {"PASSLAB_GC": f"pauses={runner.stage / 'pauses'}"}
        runner.check(runner.launch(cores=cores, padding=padding, asking=asking))
        text = read_text(file) if (file := runner.folder / "pauses").exists() else ""
        return list(map(_typed, csv.DictReader(io.StringIO(text)))) if text else None
    asking = {
        "OCAMLRUNPARAM": runtime_events.OPTIONS,
        "OCAML_RUNTIME_EVENTS_START": "1",
        "OCAML_RUNTIME_EVENTS_PRESERVE": "1",
        "OCAML_RUNTIME_EVENTS_DIR": str(runner.stage),
    }
    limits = replace(runner.spec.limits, output_bytes=_RINGS_BYTES)
    runner.check(runner.launch(cores=cores, padding=padding, asking=asking, limits=limits))
    rings = list(runner.folder.glob("*.events"))
    try:
        minor = counters.minor_heap_bytes(runner.subject.environment)
        return runtime_events.pauses(rings[0], minor) if len(rings) == 1 else None
    except PasslabError:
        return None


def figures(pauses: list[Row]) -> Row:
    """Columns of samples, as our runtime computes them for itself."""
    lengths = sorted(float(pause["pause_s"] or 0) for pause in pauses) or [0]
    ranks = {"pause_median_s": 0.5, "pause_p99_s": 0.99, "pause_max_s": 1}
    row: Row = {name: lengths[math.ceil(share * len(lengths)) - 1] for name, share in ranks.items()}
    return row | {"gc_s": math.fsum(lengths)}


def _typed(cells: dict[str, str]) -> Row:
    def value(name: str, text: str) -> str | float | None:
        return text if name == "kind" else float(text) if text else None

    return {name: value(name, text) for name, text in cells.items()}
