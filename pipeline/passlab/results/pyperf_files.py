"""Run times as pyperf files: one for each variant, with a benchmark for each program.

Each process is a pyperf run with one value, in the order of the rounds.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyperf

from passlab.model.metrics import TIME
from passlab.support import cache
from passlab.support.files import replacing

_HOST_METADATA = ("platform", "cpu_model_name", "cpu_count", "cpu_config", "aslr")
_LONGEST_STEM = 200


def file_name(experiment: str, variant: str) -> str:
    stem = ".".join(quote(name, safe="=,+").replace(".", "%2E") for name in (experiment, variant))
    if len(stem) > _LONGEST_STEM:
        stem = f"{stem[: _LONGEST_STEM - 33]}-{cache.digest(stem)}"
    return f"{stem}.json"


def write(
    folder: Path, samples: Iterable[Mapping[str, Any]], hosts: Mapping[str, Mapping[str, Any]]
) -> None:
    """Make `folder` hold the files of these samples and no others. `hosts` has facts by name."""
    files: dict[str, dict[str, list[Mapping[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for row in samples:
        if (row.get(TIME) or 0) > 0:
            files[file_name(row["experiment"], row["variant"])][row["program"]].append(row)
    folder.mkdir(parents=True, exist_ok=True)
    for name, programs in files.items():
        benchmarks = [_benchmark(rows, hosts) for rows in programs.values()]
        with replacing(folder / name) as scratch:
            pyperf.BenchmarkSuite(benchmarks).dump(str(scratch))
    for path in folder.glob("*.json"):
        if path.name not in files:
            path.unlink()


def _benchmark(rows: list[Mapping[str, Any]], hosts: Mapping[str, Mapping[str, Any]]) -> Any:
    metadata = {"name": rows[0]["program"], "unit": "second", "loops": 1}
    # pyperf refuses a benchmark whose runs name different hosts.
    if (name := rows[0].get("host")) and all(row.get("host") == name for row in rows):
        host = hosts.get(name, {})
        metadata |= {"hostname": name} | {f: host[f] for f in _HOST_METADATA if host.get(f)}
    runs = []
    for row in rows:
        peak = {"command_max_rss": int(row["max_rss_bytes"])} if row.get("max_rss_bytes") else {}
        runs.append(pyperf.Run([row[TIME]], metadata=metadata | peak, collect_metadata=False))
    return pyperf.Benchmark(runs)
