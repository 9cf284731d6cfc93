"""The `julia` experiment: our root placement beside Julia's, for each harvested method.

Every row of ours comes from IR that the checker has proved sound.
"""

import tempfile
import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from passlab.compiler.gc.checker import check
from passlab.compiler.gc.placement.module import place
from passlab.compiler.ir import IRError
from passlab.experiment.peers.julia.frames import stack_bytes
from passlab.experiment.peers.julia.harvest import Method, harvest, unreadable
from passlab.experiment.peers.julia.host import Julia, find
from passlab.experiment.peers.julia.tally import added_by_julia, added_by_us, marked, tally
from passlab.model.axes import Settings
from passlab.support.errors import Finding
from passlab.support.files import read_text

JULIA = "julia"
"""The variant that stands for Julia's own pass."""

Row = dict[str, object]


def tabulate(
    julia: str, methods: int, seed: int, script: Path | None, variants: Mapping[str, Settings]
) -> dict[str, list[Row]]:
    """The rows of functions.csv for Julia's pass and for each variant of ours."""
    host = find(julia)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sample = harvest(host, folder, methods, seed, script)
        sides: dict[str, Settings | None] = {JULIA: None, **variants}
        return {name: _rows(host, folder, sample, settings) for name, settings in sides.items()}


def _rows(host: Julia, folder: Path, sample: list[Method], settings: Settings | None) -> list[Row]:
    rows, modules = [], []
    for method in sample:
        try:
            text, counts = _ours(method, folder, settings) if settings else _julias(method, folder)
        except IRError as problem:
            raise unreadable(host, method, problem) from None
        source = {"source_name": method.name, "file": method.file, "line": method.line}
        # Julia numbers its symbols anew in each process, so two batches may use the same one.
        rows.append({"function": f"{method.symbol}#{method.stem}", **source, **counts})
        modules.append((method.symbol, text))
    for row, size in zip(rows, stack_bytes(host, modules), strict=True):
        row["stack_bytes"] = size
    return rows


def _julias(method: Method, folder: Path) -> tuple[str, Row]:
    text = read_text(method.after(folder))
    return text, {**asdict(tally(text, method.symbol, added_by_julia)), "pass_s": method.pass_s}


def _ours(method: Method, folder: Path, settings: Settings) -> tuple[str, Row]:
    text = marked(read_text(method.before(folder)))
    start = time.perf_counter()
    placement = place(text, settings, method.name)
    seconds = time.perf_counter() - start
    if violations := check(placement.text, method.name):
        raise Finding(f"roots are unsound in Julia's {method.name}: {violations[0]}")
    (stats,) = placement.functions
    counts = asdict(tally(placement.text, method.symbol, added_by_us))
    return placement.text, {**counts, "lower_bound": stats.lower_bound, "pass_s": seconds}
