"""Read a results folder into typed DataFrames.

Every table comes back with every column of the schema, typed as the schema says and never by
guessing, so a program named `NA` or `007` stays text and a missing metric stays missing. Rows come
in the manifest's order, whatever their order in the file.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from passlab.model import schema
from passlab.results.writer import escape
from passlab.support.errors import PasslabError
from passlab.support.files import read_text

_DTYPES: dict[str, Any] = {
    "text": "str",
    "int": "Int64",
    "float": "float64",
    "bool": "boolean",
}
_ROW_ORDER = {
    "samples": ["experiment", "program", "host", "round", "order", "variant"],
    "builds": ["experiment", "program", "variant"],
    "functions": ["experiment", "program", "variant", "file", "line", "function"],
    "effects": ["experiment", "variant", "metric", "program"],
    "symbols": ["experiment", "program", "variant", "symbol"],
}
_OTHER_SEPARATORS = {";": "semicolons", "\t": "tabs"}


@dataclass(frozen=True, eq=False, repr=False)
class Results(Mapping[str, pd.DataFrame]):
    """A run's manifest and tables. `results.samples` and `results["samples"]` are the same."""

    manifest: schema.Manifest
    samples: pd.DataFrame
    builds: pd.DataFrame
    functions: pd.DataFrame
    effects: pd.DataFrame
    symbols: pd.DataFrame

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in schema.TABLES:
            raise KeyError(name)
        table: pd.DataFrame = getattr(self, name)
        return table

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
    """One table. Columns that an older version did not write are empty."""
    path = folder / schema.TABLES_DIR / f"{name}.csv"
    columns = schema.columns(name, manifest)
    if name == "symbols" and not path.exists():
        table = pd.DataFrame({key.name: [] for key in schema.KEYS}, dtype="str")
    else:
        table = _parse(path, columns)
    for column in columns:
        if column.name not in table:
            table[column.name] = pd.Series(index=table.index, dtype=_DTYPES[column.type])
        if column.type == "text":
            table[column.name] = _unescaped(table[column.name])
    known = [column.name for column in columns]
    table = table[known + [other for other in table.columns if other not in known]]
    return _ordered(table, name, manifest)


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


def _parse(path: Path, columns: list[schema.Column]) -> pd.DataFrame:
    try:
        _check_separator(path)
        table = pd.read_csv(
            path,
            dtype={escape(column.name): _DTYPES[column.type] for column in columns},
            keep_default_na=False,
            na_values=[""],
        )
    except OSError as error:
        raise PasslabError(f"{path}: {error.strerror}") from None
    except (ValueError, TypeError) as error:
        raise PasslabError(f"{path}: not a table as passlab writes them: {error}") from None
    for key in schema.KEYS:
        if key.name not in table:
            raise PasslabError(f"{path}:1: the column {key.name} is missing")
    return table.dropna(how="all").rename(columns=lambda name: name.removeprefix("'"))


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
