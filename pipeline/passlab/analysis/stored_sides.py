"""Sides read from results folders and pyperf files. Nothing is built or run."""

import functools
import gzip
import math
import statistics
import zlib
from pathlib import Path
from typing import Any

import pandas as pd
import pyperf

from passlab.analysis.effects import sampling_of
from passlab.analysis.sides import Entry, Key, Rows, Side, Sides
from passlab.model import schema
from passlab.results.reader import load, read_manifest
from passlab.support.errors import PasslabError
from passlab.support.files import read_text

_METRIC_OF_UNIT = {"second": "wall_s", "byte": "max_rss_bytes"}
_OTHER_UNIT = "value"
_HOST_FACTS = ("hostname", "cpu_model_name")


def is_readable(path: Path) -> bool:
    """Whether it is a results folder or a pyperf file, and not only named like one."""
    try:
        return bool(_benchmarks(path) if path.is_file() else read_manifest(path))
    except PasslabError:
        return False


def results_folders(base: Path, head: Path) -> Sides:
    return _with_warnings(Sides(_results_folder(base), _results_folder(head)))


def pyperf_files(base: Path, head: Path) -> Sides:
    warnings: list[str] = []
    first, second = _pyperf_file(base, warnings), _pyperf_file(head, warnings)
    if len(first.entries) == len(second.entries) == 1:
        [key], [(other, entry)] = first.entries, second.entries.items()
        if key != other:
            warnings.append(f"{other.program} is taken to be the same program as {key.program}.")
        second.entries = {key: entry}
    return _with_warnings(Sides(first, second, warnings))


def _with_warnings(sides: Sides) -> Sides:
    base, head = sides.base, sides.head
    for fact in _HOST_FACTS:
        first, second = base.host.get(fact), head.host.get(fact)
        if first and second and first != second:
            sides.warnings.append(
                f"The hosts differ ({first} and {second}): timings compare machines as well."
            )
            break
    moved = sorted(
        {
            key.program
            for key in base.entries.keys() & head.entries.keys()
            if len({row.get("host") for s in (base, head) for row in s.entries[key].samples}) > 1
        }
    )
    if moved:
        sides.warnings.append(f"These were timed on different hosts: {', '.join(moved)}.")
    if any(entry.samples for entry in base.entries.values()):
        sides.warnings.append(
            "These samples are compared unpaired: the intervals leave out any drift between runs."
        )
    return sides


def _results_folder(folder: Path) -> Side:
    results = load(folder)
    keys = list(Key._fields)
    frames = [name for name in schema.METRICS if name in results.functions]
    sums = results.functions.groupby(keys)[frames].sum(min_count=1)
    totals = dict(zip(sums.index, _rows(sums), strict=True))
    samples = results.samples.groupby(keys).indices
    functions = results.functions.groupby(keys).indices
    entries = {}
    for build in _rows(results.builds):
        key = Key(*(build.get(name, "") for name in keys))
        entries[key] = Entry(
            build={"status": "unknown", **build, **totals.get(key, {})},
            log=build.get("message", ""),
            samples=_rows(results.samples, samples.get(key, [])),
            functions=functools.partial(_rows, results.functions, functions.get(key, [])),
        )
    manifest = results.manifest
    extra = manifest.get("extra_metrics", {})
    return Side(str(folder), entries, manifest.get("host", {}), sampling_of(manifest), extra)


def _rows(table: pd.DataFrame, positions: Any = slice(None)) -> Rows:
    return [
        {str(name): value for name, value in row.items() if not pd.isna(value)}
        for row in table.iloc[positions].to_dict("records")
    ]


def _pyperf_file(path: Path, warnings: list[str]) -> Side:
    side = Side(str(path), {})
    for benchmark in _benchmarks(path):
        name = benchmark.get_name()
        metric = _METRIC_OF_UNIT.get(benchmark.get_unit(), _OTHER_UNIT)
        if metric == _OTHER_UNIT:
            side.extra_metrics[metric] = {"better": "lower", "exact": False}
        runs = [run.values for run in benchmark.get_runs() if run.values]
        # Values from one process share its layout, so the process is the unit of sampling.
        values = [statistics.fmean(run) for run in runs]
        if len(runs) == 1 and len(runs[0]) > 1:
            values = list(runs[0])
            warnings.append(f"{path}: {name} ran in one process, so its interval is too narrow.")
        if not all(map(math.isfinite, values)):
            raise PasslabError(f"{path}: {name} has a value that is not a finite number")
        side.entries[Key("", "", name)] = Entry(samples=[{metric: value} for value in values])
        side.host = side.host or benchmark.get_metadata()
    return side


def _benchmarks(path: Path) -> Any:
    try:
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else read_text(path)
        return pyperf.BenchmarkSuite.loads(text).get_benchmarks()
    except (
        *(ValueError, TypeError, KeyError, AttributeError, RecursionError),
        *(EOFError, gzip.BadGzipFile, zlib.error),
    ) as error:
        raise PasslabError(f"{path}: not a pyperf file: {error}") from None
