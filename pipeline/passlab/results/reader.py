"""Read a results folder into typed DataFrames.

Every table comes back with every column of the schema, typed as the schema says and never by
guessing, so a program named `NA` or `007` stays text and a missing metric stays missing. Rows come
in the manifest's order, whatever their order in the file.
"""

import csv
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import pandas as pd

from passlab.model import schema
from passlab.model.metrics import Metric
from passlab.results.writer import escape
from passlab.support.errors import PasslabError, suggest
from passlab.support.files import read_text

_DTYPES: dict[str, Any] = {
    "text": "str",
    "int": "Int64",
    "float": "float64",
    "bool": "boolean",
}
_ROW_ORDER = {
    "samples": ["experiment", "program", "host", "round", "order", "variant"],
    "turns": ["experiment", "program", "host", "round", "variant"],
    "rebuilds": ["experiment", "program", "variant", "rebuild_stage", "round"],
    "builds": ["experiment", "program", "variant"],
    "functions": ["experiment", "program", "variant", "file", "line", "function"],
    "effects": ["experiment", "variant", "metric", "program"],
    "symbols": ["experiment", "program", "variant", "symbol"],
    "profile": ["experiment", "program", "variant", "part", "function"],
    "passes": ["experiment", "program", "variant", "llvm_pass"],
    "pauses": ["experiment", "program", "variant", "run", "start_s"],
}
_WANTED = {"int": "a whole number", "float": "a number", "bool": "true or false"}
_OTHER_SEPARATORS = {";": "semicolons", "\t": "tabs"}


@dataclass(frozen=True, eq=False, repr=False)
class Results(Mapping[str, pd.DataFrame]):
    """A run's manifest and tables. `results.samples` and `results["samples"]` are the same."""

    manifest: schema.Manifest
    samples: pd.DataFrame
    turns: pd.DataFrame
    rebuilds: pd.DataFrame
    builds: pd.DataFrame
    functions: pd.DataFrame
    effects: pd.DataFrame
    symbols: pd.DataFrame
    profile: pd.DataFrame
    passes: pd.DataFrame
    pauses: pd.DataFrame

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in schema.TABLES:
            raise KeyError(name)
        table: pd.DataFrame = getattr(self, name)
        return table

    def of(self, experiment: str, table: str) -> pd.DataFrame:
        """One experiment's rows of a table."""
        whole = self[table]
        mine = whole["experiment"] == experiment
        return whole if mine.all() else whole[mine]

    def __iter__(self) -> Iterator[str]:
        return iter(schema.TABLES)

    def __len__(self) -> int:
        return len(schema.TABLES)

    def __repr__(self) -> str:
        return f"<Results: {', '.join(f'{name} ({len(self[name])} rows)' for name in self)}>"


def load(directory: str | os.PathLike[str]) -> Results:
    """The tables of a results folder. Raises PasslabError if it is damaged or of a newer format."""
    folder = Path(directory)
    manifest = read_manifest(folder)
    return Results(manifest, **{name: read_table(folder, name, manifest) for name in schema.TABLES})


def read_manifest(folder: Path) -> schema.Manifest:
    path = folder / schema.MANIFEST
    if not path.is_file():
        raise PasslabError(f"{folder} is not a results folder: it has no {schema.MANIFEST}")
    manifest: schema.Manifest = read_json(path)
    for key in ("axes", "experiments"):
        if key not in manifest:
            raise PasslabError(f"{path}: the key '{key}' is missing")
    return manifest


def read_json(path: Path) -> Any:
    """A stored JSON object whose `format` this version can read."""
    try:
        document = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise PasslabError(f"{path}:{error.lineno}: not JSON: {error.msg}") from None
    version = document.get("format") if isinstance(document, dict) else None
    if not isinstance(version, int):
        raise PasslabError(f"{path}: passlab did not write this file: it has no format version")
    if version > schema.FORMAT:
        raise PasslabError(
            f"{path} is in results format {version}, and this passlab reads formats up to "
            f"{schema.FORMAT}; upgrade passlab"
        )
    return document


def read_table(folder: Path, name: str, manifest: schema.Manifest) -> pd.DataFrame:
    path = folder / schema.TABLES_DIR / f"{name}.csv"
    if name not in ("samples", "builds", "functions", "effects") and not path.exists():
        return completed(pd.DataFrame(), name, manifest)
    table = _parse(path, schema.columns(name, manifest))
    if name in ("samples", "turns", "rebuilds"):
        _check_declared(table, manifest, path)
    return completed(table, name, manifest)


def completed(table: pd.DataFrame, name: str, manifest: schema.Manifest) -> pd.DataFrame:
    """The table in order. Columns that it lacks, as an older version's may, are added empty."""
    known = {column.name: _DTYPES[column.type] for column in schema.columns(name, manifest)}
    absent = {c: pd.Series(index=table.index, dtype=known[c]) for c in known if c not in table}
    order = [*known, *(other for other in table.columns if other not in known)]
    return _ordered(table.assign(**absent)[order], name, manifest)


def stored_file(folder: Path, name: str) -> Path | None:
    """A file that a table names. Results are passed on, so nothing outside the folder counts."""
    path = (folder / name).resolve()
    return path if folder.resolve() in path.parents and path.is_file() else None


def stored_text(folder: Path, name: str) -> str:
    """The text of a gzipped file that a table names."""
    if (path := stored_file(folder, name)) is None:
        raise PasslabError(f"{folder / name} is missing from the results folder")
    try:
        return gzip.decompress(path.read_bytes()).decode()
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise PasslabError(f"{path} is damaged: {error}") from None


def rows(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Rows of plain values, with None for a missing one."""
    names, none = list(table.columns), cast(Any, None)  # the stubs of pandas allow no None here
    for values in zip(*(table[n].to_numpy(object, na_value=none) for n in names), strict=True):
        yield dict(zip(names, values, strict=True))


def _ordered(table: pd.DataFrame, name: str, manifest: schema.Manifest) -> pd.DataFrame:
    declared = manifest["experiments"]
    programs = [(e, program) for e in declared for program in declared[e]["programs"]]
    variants = [(e, variant["name"]) for e in declared for variant in declared[e]["variants"]]
    ranks = {
        "experiment": _ranks(table["experiment"], declared),
        "program": _ranks(zip(table["experiment"], table["program"], strict=True), programs),
        "variant": _ranks(zip(table["experiment"], table["variant"], strict=True), variants),
    }
    if name == "effects":
        ranks["metric"] = _ranks(table["metric"], schema.metrics(manifest))
    keys = table[_ROW_ORDER[name]].assign(**ranks)
    return table.loc[keys.sort_values(_ROW_ORDER[name]).index].reset_index(drop=True)


def _ranks(values: Iterable[object], known: Iterable[object]) -> list[int]:
    places = {value: place for place, value in enumerate(known)}
    return [places.get(value, len(places)) for value in values]


def _parse(path: Path, columns: Iterable[schema.Column | Metric]) -> pd.DataFrame:
    """The index of the result counts the records of the file that follow the headings."""
    types = {escape(column.name): column.type for column in columns}
    try:
        _check_separator(path)
        table = _read_csv(path, {name: _DTYPES[type] for name, type in types.items()})
    except OSError as error:
        raise PasslabError(f"{path}: {error.strerror}") from None
    except (pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeError) as error:
        read_text(path)  # names the line of what is not UTF-8
        raise PasslabError(f"{path}: not a table as passlab writes them: {error}") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise PasslabError(_bad_cell(path, types) or f"{path}: {error}") from None
    for key in schema.KEYS:
        if key.name not in table:
            raise PasslabError(f"{path}:1: the column {key.name} is missing")
    texts = {name: _unescaped(table[name]) for name in table.columns if types.get(name) == "text"}
    table = table.assign(**texts).dropna(how="all")
    return table.rename(columns=lambda name: name.removeprefix("'"))


def _read_csv(path: Path, dtype: Any) -> pd.DataFrame:
    return pd.read_csv(path, dtype=dtype, keep_default_na=False, na_values=[""])


def _bad_cell(path: Path, types: Mapping[str, schema.Type]) -> str:
    """pandas does not say where a value is that it cannot convert, so this looks for it."""
    for name, cells in _read_csv(path, "str").items():
        type, numbers = types.get(str(name), "text"), pd.to_numeric(cells, errors="coerce")
        is_whole = (numbers % 1 == 0) & (numbers.abs() < 2**63)
        is_truth = cells.str.lower().isin(["true", "false"]) | numbers.isin([0, 1])
        fits = {"int": is_whole, "float": numbers.notna(), "bool": is_truth}.get(type)
        if fits is not None and len(bad := cells[~fits].dropna()):
            return f"{_place(path, bad.index[0])}: {name} is {bad.iloc[0]!r}, not {_WANTED[type]}"
    return ""


def _check_declared(samples: pd.DataFrame, manifest: schema.Manifest, path: Path) -> None:
    """No effect would count such a sample, and the rest would pass for all of them."""
    keys = samples[[key.name for key in schema.KEYS]].drop_duplicates().fillna("")
    for record, *names in keys.itertuples():
        known = {"experiment": list(manifest["experiments"])}
        if declared := manifest["experiments"].get(names[0]):
            known["program"] = declared["programs"]
            known["variant"] = [*(v["name"] for v in declared["variants"]), schema.CONTROL]
        for (key, valid), name in zip(known.items(), names, strict=False):
            if name not in valid:
                raise PasslabError(
                    f"{_place(path, record)}: the {key} '{name}' is not in {schema.MANIFEST}: "
                    + suggest(name, valid)
                )


def _place(path: Path, record: int) -> str:
    """The file and line where a record starts. A cell may span lines, and a line may be blank."""
    lines = csv.reader(io.StringIO(read_text(path)))
    starts, start = [], 1
    for cells in lines:
        if len(cells) > 1 or "".join(cells).strip():
            starts.append(start)
        start = lines.line_num + 1
    return f"{path}:{starts[record + 1]}"


def _check_separator(path: Path) -> None:
    headings = pd.read_csv(path, nrows=0).columns
    for separator, name in _OTHER_SEPARATORS.items():
        if separator in headings[0]:
            raise PasslabError(
                f"{path}:1: the columns are separated by {name}; save the table with commas "
                "between columns and points in numbers"
            )


def _unescaped(column: "pd.Series[Any]") -> "pd.Series[str]":
    escaped = any(text.startswith("'") for text in column.dropna().unique())
    return column.str.removeprefix("'") if escaped else column
