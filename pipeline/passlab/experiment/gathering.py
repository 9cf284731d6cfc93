"""Gathers the jobs' records into a results folder, for a run and for a comparison alike.

Everything that it writes comes from these records alone; an earlier run's files are replaced.
"""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from passlab.experiment import manifest
from passlab.experiment.peers import julia_methods
from passlab.measure import host
from passlab.model import schema
from passlab.model.cells import Built, Cell
from passlab.model.runs import Measurement
from passlab.model.sampling import Sampling
from passlab.model.schema import Manifest
from passlab.results import writer
from passlab.support.files import read_text

AnyRow = dict[str, Any]
_MESSAGE_CHARACTERS = 300


class TablesJob(BaseModel):
    """`measured` has the records of the timing jobs."""

    outline: manifest.Outline
    cells: list[Cell]
    measured: list[str]
    for_a_report: bool = True


class Tabulated(BaseModel):
    """The tables job's record: for each failure, a line that says what failed and names its log."""

    failures: list[str]
    warnings: list[str] = []


def write(job: TablesJob, results: Path, mixed: Mapping[str, str | None]) -> Tabulated:
    """`mixed` names, by program, a file or tool that its builds saw in different states."""
    from passlab.analysis.effects import conclude

    for folder in (schema.LOGS_DIR, schema.IR_DIR):
        shutil.rmtree(results / folder, ignore_errors=True)
    found = _Records(job, results)
    builds = [found.build_row(cell, mixed.get(cell.program)) for cell in job.cells]
    samples = list(found.run_rows(builds, "samples"))
    whole = manifest.complete(job.outline, found.hosts(), _joined(found.tools))
    whole["peers"] = {peer: _joined(facts) for peer, facts in found.peers.items()}
    sampling = Sampling.model_validate(whole["config"]["sampling"])
    whole["extra_metrics"] = job.outline.extra_metrics | _extra_metrics(samples, whole, sampling)
    tables: dict[str, Iterable[AnyRow]] = {"builds": builds, "samples": samples}
    tables["turns"] = found.run_rows(builds, "turns")
    tables["rebuilds"] = rebuilds = list(found.run_rows(builds, "rebuilds"))
    tables |= {"functions": found.function_rows(), "symbols": found.symbol_rows()}
    tables |= {"profile": found.run_rows(builds, "profile"), "passes": found.pass_rows()}
    tables["pauses"] = found.run_rows(builds, "pauses")
    if comparison := whole.get("comparison"):
        built = {(row["experiment"], row["program"], row["digest"]) for row in builds}
        comparison["identical"] &= 2 * len(built) == len(builds) and all(key[2] for key in built)
        comparison["identical"] &= not rebuilds
        tables = {name: _known(rows, name, whole) for name, rows in tables.items()}
    writer.write(results, whole, tables)
    conclude(results)
    return Tabulated(
        failures=_failure_lines(builds, Path(whole["config"].get("results", results))),
        warnings=list(sampling.unknown_metrics(schema.metrics(whole)))
        if samples or rebuilds
        else [],
    )


class _Records:
    """The run's records. Those of builds are large, so they are read again for each table."""

    def __init__(self, job: TablesJob, results: Path) -> None:
        self._job, self._results = job, results
        self.tools: list[Mapping[str, str]] = []
        self.peers: dict[str, list[Mapping[str, str]]] = {}
        self._passes: dict[tuple[str, str, str], dict[str, float]] = {}
        texts = (read_text(results / name) for name in job.measured)
        self._measured = list(map(Measurement.model_validate_json, texts))
        self._added = {_names(row): row for one in self._measured for row in one.builds}
        self._failures = {
            (failure.experiment, one.program, failure.variant): failure
            for one in reversed(self._measured)  # a run's failure says more than a rebuild's
            for failure in one.failures
        }

    def hosts(self) -> dict[str, dict[str, Any]]:
        """Each as it was at its busiest, with the programs that met other work there."""
        jobs: dict[str, list[Measurement]] = {}
        for one in filter(lambda one: one.host, self._measured):
            jobs.setdefault(one.host["hostname"], []).append(one)
        hosts = {}
        for name, every in jobs.items():
            facts = max((one.host for one in every), key=lambda facts: facts["busy_cores"])
            disturbed = sorted({one.program for one in every if host.is_busy(one.host)})
            hosts[name] = facts | {"warnings": host.warnings(facts, disturbed)}
        return hosts

    def build_row(self, cell: Cell, mixed: str | None) -> AnyRow:
        built = self._built(cell)
        self.tools.append(built.tools)
        self._passes[cell.key] = built.passes
        for peer, facts in built.peers.items():
            self.peers.setdefault(peer, []).append(facts)
        row = _keys(cell) | cell.columns | built.metrics | self._added.get(cell.key, {})
        row |= {"status": built.status, "digest": built.digest}
        row |= {"ir": self._keep(cell, built.ir), "slots": self._keep(cell, built.slots)}
        if built.failure:
            message, log = " ".join(built.failure.cause.split()), built.failure.log
        elif failure := self._failures.get(cell.key):
            row["status"], message, log = failure.status, failure.message, failure.log
        elif mixed:
            row["status"] = "changed"
            message = log = f"{mixed} was not the same for all of its builds; run again"
        else:
            return row
        kept = writer.store_log(self._results, log)
        if self._job.outline.comparison:  # the side's copy of the repository will be gone
            message = message.replace(f"{self._results.with_name(cell.variant)}/", "")
        return row | {"message": message[:_MESSAGE_CHARACTERS], "log": kept}

    def run_rows(self, builds: list[AnyRow], table: str) -> Iterator[AnyRow]:
        """A control is kept only if its baseline is, or it would stand for another variant."""
        working = {_names(row) for row in builds if row["status"] == schema.OK}
        settings = {cell.key: cell.settings for cell in self._job.cells if cell.key in working}
        baselines = {(cell.experiment, cell.program): cell for cell in reversed(self._job.cells)}
        for place, baseline in baselines.items():
            if baseline.key in working:
                settings[*place, schema.CONTROL] = baseline.settings
        for measurement in self._measured:
            kept = (row for row in getattr(measurement, table) if _names(row) in settings)
            yield from (row | settings[_names(row)] for row in kept)

    def function_rows(self) -> Iterator[AnyRow]:
        times: dict[tuple[str, str, str], AnyRow] = {}
        for row in (row for one in self._measured for row in one.functions):
            times.setdefault(_names(row), {})[str(row["function"])] = row["sampled_s"]
        for cell in self._job.cells:
            keys, own = _keys(cell), times.get(cell.key)
            for one in self._built(cell).functions:
                yield {**keys, **one, "sampled_s": own and own.get(str(one["function"]), 0)}

    def pass_rows(self) -> Iterator[AnyRow]:
        for cell in self._job.cells:
            keys, passes = _keys(cell), self._passes[cell.key]
            yield from (keys | {"llvm_pass": name, "llvm_pass_s": s} for name, s in passes.items())

    def symbol_rows(self) -> Iterator[AnyRow]:
        for cell in self._job.cells:
            if "internalize" in self._job.outline.experiments[cell.experiment]["vary"]:
                keys, symbols = _keys(cell), self._built(cell).symbols
                yield from (keys | {"symbol": name, "fate": fate} for name, fate in symbols.items())

    def _built(self, cell: Cell) -> Built:
        record = (self._results / cell.build).read_bytes()
        if cell.subject.spec:
            return Built.model_validate_json(record)
        return julia_methods.Harvested.model_validate_json(record).variants[cell.variant]

    def _keep(self, cell: Cell, name: str | None) -> str | None:
        if name and not (self._results / name).exists():
            (self._results / schema.IR_DIR).mkdir(exist_ok=True)
            shutil.copy((self._results / cell.build).parent / name, self._results / name)
        return name


def _keys(cell: Cell) -> AnyRow:
    return dict(zip((key.name for key in schema.KEYS), cell.key, strict=True)) | cell.settings


def _names(row: Mapping[str, Any]) -> tuple[str, str, str]:
    return row["experiment"], row["program"], row["variant"]


def _joined(facts: Iterable[Mapping[str, str]]) -> dict[str, str]:
    """A fact that differs between builds, as a peer's flags may, has each of its values."""
    values: dict[str, set[str]] = {}
    for name, value in (item for one in facts for item in one.items()):
        values.setdefault(name, set()).add(value or "none")
    return {name: " or ".join(sorted(seen)) for name, seen in values.items()}


def _known(rows: Iterable[AnyRow], table: str, whole: Manifest) -> Iterator[AnyRow]:
    """A side's passlab may have columns that this one has not."""
    names = {column.name for column in schema.columns(table, whole)}
    return ({name: row[name] for name in row.keys() & names} for row in rows)


def _extra_metrics(
    samples: list[AnyRow], whole: Manifest, sampling: Sampling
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


def _failure_lines(builds: list[AnyRow], results: Path) -> list[str]:
    """One line for each distinct failure of a program, with the variants that it struck."""
    struck: dict[tuple[str, ...], list[str]] = {}
    for row in builds:
        if row["status"] not in schema.NO_FAILURE:
            failure = (row["program"], row["status"], row["message"], row["log"])
            struck.setdefault(failure, []).append(row["variant"])
    return [
        f"{program} ({'; '.join(dict.fromkeys(variants))}): {status}: {message}\n"
        f"  log: {results / log}"
        for (program, status, message, log), variants in struck.items()
    ]
