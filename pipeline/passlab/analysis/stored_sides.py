"""Two results folders, or two pyperf files, as one comparison. Nothing is built or run."""

import gzip
import importlib.metadata
import math
import statistics
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pyperf

from passlab.analysis.effects import conclude
from passlab.analysis.pairing import sampling_of
from passlab.model import schema
from passlab.model.metrics import SUMMED, TIME
from passlab.results import writer
from passlab.results.reader import Results, completed, load, read_manifest, rows, stored_file
from passlab.support import trees
from passlab.support.errors import PasslabError
from passlab.support.files import read_text

_METRIC_OF_UNIT = {"second": TIME, "byte": "max_rss_bytes"}
_OTHER_UNIT = "value"
_HOST_FACTS = ("hostname", "cpu_model_name")
_KEYS = [key.name for key in schema.KEYS]
_COMPARED = ("builds", "samples", "functions", "profile", "passes", "pauses")


def is_readable(path: Path) -> bool:
    """Whether it is a results folder or a pyperf file, and not only named like one."""
    try:
        return bool(_benchmarks(path) if path.is_file() else read_manifest(path))
    except PasslabError:
        return False


def of_folders(base: Path, head: Path) -> Results:
    return _joined(_folder(base), _folder(head), _manifest(base, head))


def of_pyperf_files(base: Path, head: Path) -> Results:
    manifest = _manifest(base, head)
    first, second = (_pyperf_file(path, manifest["warnings"]) for path in (base, head))
    ours, theirs = (list(side.builds["program"]) for side in (first, second))
    if len(ours) == len(theirs) == 1 and ours != theirs:
        manifest["warnings"].append(f"{theirs[0]} is taken to be the same program as {ours[0]}.")
        second.builds["program"] = second.samples["program"] = ours[0]
    return _joined(first, second, manifest)


def store(results: Results, folder: Path) -> None:
    """Write a comparison that this module made, with the files that its builds name."""
    manifest = results.manifest.copy()
    manifest["threshold"] = sampling_of(manifest).threshold
    tables: dict[str, Iterable[writer.Row]] = {name: rows(results[name]) for name in _COMPARED}
    tables["builds"] = builds = list(rows(results.builds))
    for build in builds:
        source = Path(manifest["comparison"]["base" if build["variant"] == schema.BASE else "head"])
        ir, slots, log = (stored_file(source, build[c] or "") for c in ("ir", "slots", "log"))
        build["ir"], build["slots"] = (p and writer.store_slots(folder, p) for p in (ir, slots))
        build["log"] = log and writer.store_log(folder, log.read_bytes().decode(errors="replace"))
    writer.write(folder, manifest, tables)
    trees.remove(folder / schema.CODE_DIR)
    conclude(folder)
    # An earlier comparison's files go last, since its folder may be one of the two sides.
    named = {folder / name for b in builds for name in (b["ir"], b["slots"], b["log"]) if name}
    for path in {*folder.glob(f"{schema.IR_DIR}/*"), *folder.glob(f"{schema.LOGS_DIR}/*")} - named:
        path.unlink()


def _manifest(base: Path, head: Path) -> schema.Manifest:
    return {
        "format": schema.FORMAT,
        "passlab": importlib.metadata.version("passlab"),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": None,
        "comparison": {
            "base": str(base),
            "head": str(head),
            "settings": {},
            "together": False,
            "identical": False,
            "accept": [],
            "fail_on_unsure": False,
        },
        "config": {},
        "tools": {},
        "host": {},
        "warnings": [],
        "axes": [],
        "experiments": {},
    }


def _joined(base: Results, head: Results, manifest: schema.Manifest) -> Results:
    """Thresholds are the base's, so that a branch cannot loosen its own gate."""
    first, second = base.manifest, head.manifest
    manifest["config"] = {"sampling": sampling_of(first).model_dump()}
    manifest["host"] = {"hostname": "unknown", **second.get("host", {})}
    manifest["axes"] = list(dict.fromkeys([*first["axes"], *second["axes"]]))
    manifest["extra_metrics"] = second.get("extra_metrics", {}) | first.get("extra_metrics", {})
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in _COMPARED}
    for role, side in ((schema.BASE, base), (schema.HEAD, head)):
        # No axis or metric can have this name, so it is free for the new experiment's.
        places = side.builds[_KEYS].assign(**{"": list(_declare(side, role, manifest))})
        for name, found in parts.items():
            known = [column.name for column in schema.columns(name, side.manifest)]
            table = side[name][known].merge(places, on=_KEYS)
            found.append(table.assign(experiment=table[""], variant=role).drop(columns=""))
    tables = {name: pd.concat(found, ignore_index=True) for name, found in parts.items()}
    results = _results(manifest, tables)
    manifest["warnings"] += _warnings(results, first.get("host", {}), second.get("host", {}))
    return results


def _results(manifest: schema.Manifest, tables: dict[str, pd.DataFrame]) -> Results:
    every = {n: completed(tables.get(n, pd.DataFrame()), n, manifest) for n in schema.TABLES}
    return Results(manifest, **every)


def _declare(side: Results, role: str, manifest: schema.Manifest) -> Iterator[str]:
    """Enter each of a side's builds in the manifest, and give the experiment that it is now in."""
    declared = side.manifest["experiments"]
    settings = {(e, v["name"]): v["settings"] for e in declared for v in declared[e]["variants"]}
    for experiment, program, variant in side.builds[_KEYS].fillna("").itertuples(index=False):
        name = f"{experiment}/{variant}" if experiment else "pyperf"
        manifest["comparison"]["settings"][name] = [experiment, variant]
        roles = [schema.Variant(name=one, settings={}) for one in (schema.BASE, schema.HEAD)]
        new = schema.Experiment(programs=[], variants=roles, vary=[])
        ours = manifest["experiments"].setdefault(name, new)
        ours["variants"][role == schema.HEAD]["settings"] = settings.get((experiment, variant), {})
        if program not in ours["programs"]:
            ours["programs"].append(program)
        yield name


def _warnings(results: Results, base: dict[str, Any], head: dict[str, Any]) -> Iterator[str]:
    for fact in _HOST_FACTS:
        first, second = base.get(fact), head.get(fact)
        if first and second and first != second:
            yield f"The hosts differ ({first} and {second}): timings compare machines as well."
            break
    hosts = results.samples.groupby(["experiment", "program"])["host"].nunique(dropna=False)
    if moved := sorted(set(hosts[hosts > 1].index.get_level_values("program"))):
        yield f"These were timed on different hosts: {', '.join(moved)}."
    if (results.samples["variant"] == schema.BASE).any():
        yield "These samples are compared unpaired: the intervals leave out any drift between runs."


def _folder(folder: Path) -> Results:
    """Frames are judged by the functions table, which also names those that grew."""
    results = load(folder)
    builds = results.builds.drop_duplicates(_KEYS, keep="last").set_index(_KEYS)
    sums = results.functions.groupby(_KEYS)[list(SUMMED)].sum(min_count=1).reindex(builds.index)
    builds = builds.assign(**{name: sums[name].fillna(builds[name]) for name in SUMMED})
    # These two speak of other variants of that folder.
    return replace(results, builds=builds.reset_index().assign(timed_as=None, why_alone=None))


def _pyperf_file(path: Path, warnings: list[str]) -> Results:
    manifest, builds, samples = _manifest(path, path), [], []
    for benchmark in _benchmarks(path):
        name = benchmark.get_name()
        metric = _METRIC_OF_UNIT.get(benchmark.get_unit(), _OTHER_UNIT)
        if metric == _OTHER_UNIT:
            manifest["extra_metrics"] = {metric: {"better": "lower", "exact": False}}
        runs = [run.values for run in benchmark.get_runs() if run.values]
        # Values from one process share its layout, so the process is the unit of sampling.
        values = [statistics.fmean(run) for run in runs]
        if len(runs) == 1 and len(runs[0]) > 1:
            values = list(runs[0])
            warnings.append(f"{path}: {name} ran in one process, so its interval is too narrow.")
        if not all(map(math.isfinite, values)):
            raise PasslabError(f"{path}: {name} has a value that is not a finite number")
        place = {"experiment": "", "program": name, "variant": ""}
        builds.append(place | {"status": schema.OK})
        samples += [place | {"round": n, "order": n, metric: v} for n, v in enumerate(values)]
        manifest["host"] = manifest["host"] or benchmark.get_metadata()
    return _results(manifest, {"builds": pd.DataFrame(builds), "samples": pd.DataFrame(samples)})


def _benchmarks(path: Path) -> Any:
    try:
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else read_text(path)
        return pyperf.BenchmarkSuite.loads(text).get_benchmarks()
    except (
        *(ValueError, TypeError, KeyError, AttributeError, RecursionError),
        *(EOFError, gzip.BadGzipFile, zlib.error),
    ) as error:
        raise PasslabError(f"{path}: not a pyperf file: {error}") from None
