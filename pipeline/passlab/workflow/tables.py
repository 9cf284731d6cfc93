"""Gather the jobs' records into the tables, the pyperf files and the manifest.

Everything that it writes comes from this run's records alone; earlier runs' files are replaced.
"""

import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from passlab.analysis import effects
from passlab.experiment import manifest
from passlab.experiment.building import Built
from passlab.experiment.peers import julia_methods
from passlab.model import schema
from passlab.model.runs import Failure, Measurement
from passlab.model.sampling import Sampling
from passlab.results import pyperf_files
from passlab.results.reader import read_table
from passlab.results.writer import write_table
from passlab.support import cache
from passlab.support.files import read_text, write_atomic
from passlab.workflow import records
from passlab.workflow.specs import Entry, TablesJob, Tabulated

Row = dict[str, Any]
_MESSAGE_CHARACTERS = 300


def write(job: TablesJob, results: Path) -> Tabulated:
    for folder in (schema.LOGS_DIR, schema.IR_DIR):
        shutil.rmtree(results / folder, ignore_errors=True)
    found = _Records(job, results)
    builds = [found.build_row(entry) for entry in found.entries]
    samples = list(found.sample_rows(builds))
    whole: Any = manifest.complete(job.outline, job.folder, found.hosts(), found.tools)
    whole["peers"] = found.peers()
    sampling = Sampling.model_validate(whole["config"]["sampling"])
    whole["extra_metrics"] = _extra_metrics(samples, whole, sampling)
    write_table(results, "builds", whole, builds)
    write_table(results, "samples", whole, samples)
    write_table(results, "functions", whole, found.function_rows())
    write_table(results, "symbols", whole, found.symbol_rows())
    stored = [read_table(results, name, whole) for name in ("samples", "builds")]
    write_table(results, "effects", whole, effects.effect_rows(stored[0], stored[1], whole))
    pyperf_files.write(results / schema.PYPERF_DIR, samples, whole["hosts"])
    write_atomic(results / schema.MANIFEST, json.dumps(whole, indent=2) + "\n")
    return Tabulated(
        failures=_failure_lines(builds, Path(job.outline["config"]["results"])),
        warnings=list(sampling.unknown_metrics(schema.metrics(whole))) if samples else [],
    )


class _Records:
    """The run's records. Those of builds are large, so they are read again for each table."""

    def __init__(self, job: TablesJob, results: Path) -> None:
        self._job, self._results = job, results
        self.tools: dict[str, str] = {}
        self._peers: dict[str, dict[str, set[str]]] = {}
        self._measurements = {
            record: Measurement.from_json(read_text(results / record))
            for record in dict.fromkeys(entry.measured for entry in job.entries)
            if record
        }
        self._harvested: dict[tuple[str, str], Built] = {}
        builds: dict[str, list[Path]] = {}
        for entry in job.entries:
            builds.setdefault(entry.program, []).append(results / entry.built)
        self._mixed = {name: records.disagreement(built) for name, built in builds.items()}
        self.entries = [*job.entries, *self._julia_entries()]

    def hosts(self) -> dict[str, dict[str, Any]]:
        hosts: dict[str, dict[str, Any]] = {}
        for facts in filter(None, (one.host for one in self._measurements.values())):
            earlier = hosts.get(facts["hostname"], {}).get("warnings", [])
            warnings = list(dict.fromkeys([*earlier, *facts["warnings"]]))
            hosts[facts["hostname"]] = facts | {"warnings": warnings}
        return hosts

    def peers(self) -> dict[str, dict[str, str]]:
        """A fact that differs between programs, as flags may, has each of its values."""
        return {
            peer: {
                name: " or ".join(value or "none" for value in sorted(values))
                for name, values in facts.items()
            }
            for peer, facts in self._peers.items()
        }

    def build_row(self, entry: Entry) -> Row:
        built = self._built(entry)
        self.tools |= built.tools
        for name, value in built.peer.items():
            self._peers.setdefault(entry.variant, {}).setdefault(name, set()).add(value)
        row: Row = _keys(entry) | entry.columns | built.metrics
        row |= {"status": built.status, "digest": built.digest, "ir": self._keep_ir(entry, built)}
        log, message = built.log, " ".join(built.log.partition("To reproduce")[0].split())
        if entry.measured:
            measurement = self._measurements[entry.measured]
            row |= next((added for added in measurement.builds if _is_of(entry, added)), {})
            if failure := _failure_of(entry, measurement):
                row["status"], log, message = failure.status, failure.log, failure.message
        if row["status"] == schema.OK and (mixed := self._mixed.get(entry.program)):
            message = f"{mixed} was not the same for all of its builds; run again"
            row["status"], log = "changed", message
        if row["status"] != schema.OK:
            row |= {"message": message[:_MESSAGE_CHARACTERS], "log": self._keep_log(log or message)}
        return row

    def sample_rows(self, builds: list[Row]) -> Iterator[Row]:
        """A control is kept only if its baseline is, or it would stand for another variant."""
        settings = {_names(_keys(entry)): entry.settings for entry in self.entries}
        baselines: dict[tuple[str, str], Row] = {}
        for build in builds:
            baselines.setdefault((build["experiment"], build["program"]), build)
        for (experiment, program), baseline in baselines.items():
            if baseline["status"] == schema.OK:
                settings[experiment, program, schema.CONTROL] = settings[_names(baseline)]
        for measurement in self._measurements.values():
            for row in measurement.samples:
                if _names(row) in settings:
                    yield row | settings[_names(row)]

    def function_rows(self) -> Iterator[Row]:
        for entry in self.entries:
            keys = _keys(entry)
            yield from (keys | row for row in self._built(entry).functions)

    def symbol_rows(self) -> Iterator[Row]:
        experiments = self._job.outline["experiments"]
        for entry in self.entries:
            if "internalize" in experiments[entry.experiment]["vary"]:
                keys, symbols = _keys(entry), self._built(entry).symbols
                yield from (keys | {"symbol": name, "fate": fate} for name, fate in symbols.items())

    def _julia_entries(self) -> Iterator[Entry]:
        for name, record in self._job.harvests.items():
            harvested = julia_methods.Harvested.model_validate_json(
                read_text(self._results / record)
            )
            for variant in self._job.outline["experiments"][name]["variants"]:
                self._harvested[name, variant["name"]] = harvested.variants[variant["name"]]
                yield Entry(
                    experiment=name,
                    program=julia_methods.PROGRAM,
                    variant=variant["name"],
                    settings=variant["settings"],
                    columns={"language": julia_methods.PEER},
                    built=record,
                    measured=None,
                )

    def _built(self, entry: Entry) -> Built:
        if entry.experiment in self._job.harvests:
            return self._harvested[entry.experiment, entry.variant]
        return Built.model_validate_json((self._results / entry.built).read_bytes())

    def _keep_ir(self, entry: Entry, built: Built) -> str | None:
        if built.ir and not (self._results / built.ir).exists():
            (self._results / schema.IR_DIR).mkdir(exist_ok=True)
            shutil.copy((self._results / entry.built).parent / built.ir, self._results / built.ir)
        return built.ir

    def _keep_log(self, text: str) -> str:
        name = f"{schema.LOGS_DIR}/{cache.digest(text)[:16]}.log"
        write_atomic(self._results / name, text.rstrip() + "\n")
        return name


def _keys(entry: Entry) -> Row:
    names = {"experiment": entry.experiment, "program": entry.program, "variant": entry.variant}
    return names | entry.settings


def _names(row: Mapping[str, Any]) -> tuple[str, str, str]:
    return row["experiment"], row["program"], row["variant"]


def _is_of(entry: Entry, row: Mapping[str, Any]) -> bool:
    return _names(row) == (entry.experiment, entry.program, entry.variant)


def _failure_of(entry: Entry, measurement: Measurement) -> Failure | None:
    ours = (entry.experiment, entry.variant)
    return next((f for f in measurement.failures if (f.experiment, f.variant) == ours), None)


def _extra_metrics(
    samples: list[Row], whole: Mapping[str, Any], sampling: Sampling
) -> dict[str, schema.ExtraMetric]:
    """The programs' own metrics. One is exact if no variant ever gave two values of it."""
    known = {column.name for column in schema.columns("samples", whole)}
    values: dict[str, dict[tuple[str, str, str], list[float]]] = {}
    for row in samples:
        for name in row.keys() - known:
            values.setdefault(name, {}).setdefault(_names(row), []).append(row[name])
    return {
        name: {
            "better": "higher" if sampling.should_rise(name) else "lower",
            "exact": all(len(seen) > 1 and len(set(seen)) == 1 for seen in values[name].values()),
        }
        for name in sorted(values)
    }


def _failure_lines(builds: list[Row], results: Path) -> list[str]:
    """One line for each distinct failure of a program, with the variants that it struck."""
    struck: dict[tuple[str, ...], list[str]] = {}
    for row in builds:
        if row["status"] != schema.OK:
            failure = (row["program"], row["status"], row["message"], row["log"])
            struck.setdefault(failure, []).append(row["variant"])
    return [
        f"{program} ({'; '.join(dict.fromkeys(variants))}): {status}: {message}\n"
        f"  log: {results / log}"
        for (program, status, message, log), variants in struck.items()
    ]
