"""The one writer of a results folder, for a run and a comparison alike. It needs no pandas.

Text that a spreadsheet would run as a formula gains a leading apostrophe, and so does text that
begins with one, so that `passlab.load` gives back exactly what was written.
"""

import csv
import gzip
import hashlib
import io
import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from passlab.model import schema
from passlab.support.errors import PasslabError
from passlab.support.files import read_text, write_atomic

Row = Mapping[str, Any]
_ESCAPED = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def escape(text: str) -> str:
    """The text as a CSV cell that a spreadsheet shows and does not evaluate."""
    return "'" + text if text.startswith(_ESCAPED) else text


def slug(name: str) -> str:
    """A file name that no other name shares, even where letter case is ignored."""
    plain = re.sub(r"[^a-z0-9_-]+", "-", name.lower()).strip("-")[:48]
    return (
        name if plain == name else f"{plain or 'x'}.{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    )


def check_free(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier comparison."""
    manifest = folder / schema.MANIFEST
    with suppress(ValueError, TypeError, KeyError):
        if manifest.is_file() and json.loads(read_text(manifest))["comparison"]["base"]:
            return
    if folder.exists() and any(folder.iterdir()):
        raise PasslabError(f"{folder} is not empty; give --report a folder of its own")


def write(folder: Path, manifest: schema.Manifest, tables: Mapping[str, Iterable[Row]]) -> None:
    """Replace the tables, the pyperf files and the manifest. A table that is not given is empty."""
    # Imported here because a build job, which only stores files, has no use for pyperf.
    from passlab.results import pyperf_files

    given = {**dict.fromkeys(schema.TABLES, ()), **tables}
    given["samples"] = samples = list(given["samples"])
    for name, rows in given.items():
        write_table(folder, name, manifest, rows)
    pyperf_files.write(folder / schema.PYPERF_DIR, samples, manifest.get("hosts", {}))
    write_atomic(folder / schema.MANIFEST, json.dumps(manifest, indent=2) + "\n")


def write_table(folder: Path, table: str, manifest: schema.Manifest, rows: Iterable[Row]) -> None:
    """Write tables/TABLE.csv. Absent keys, None and NaN are empty; an unknown key is an error."""
    columns = schema.columns(table, manifest)
    names = {column.name for column in columns}
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(escape(column.name) for column in columns)
    for row in rows:
        if not names.issuperset(row):
            raise KeyError(f"the table {table} has no column {sorted(set(row) - names)}")
        writer.writerow([_cell(row.get(column.name), column.type) for column in columns])
    write_atomic(folder / schema.TABLES_DIR / f"{table}.csv", text.getvalue())


def store_log(folder: Path, text: str) -> str:
    """Keep a failure's log, and return the value for the `log` column."""
    return _keep(folder, schema.LOGS_DIR, ".log", f"{text.rstrip()}\n".encode(errors="replace"))


def store_ir(folder: Path, path: Path) -> str:
    """Keep the IR that root placement read, and return the value for the `ir` column."""
    packed = gzip.compress(path.read_bytes(), compresslevel=3, mtime=0)
    return _keep(folder, schema.IR_DIR, ".ll.gz", packed)


def store_slots(folder: Path, path: Path) -> str:
    """Keep a file that is gzipped already, and return the value for the column that names it."""
    return _keep(folder, schema.IR_DIR, "".join(path.suffixes[-2:]), path.read_bytes())


def _keep(folder: Path, place: str, suffix: str, data: bytes) -> str:
    """A file is named after its content, so it is there once however many builds share it."""
    name = f"{place}/{hashlib.sha256(data).hexdigest()[:20]}{suffix}"
    if not (folder / name).exists():
        write_atomic(folder / name, data)
    return name


def _cell(value: Any, type: schema.Type) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    match type:
        case "text":
            return escape(str(value))
        case "int":
            return str(round(value))
        case "float":
            return repr(float(value))
        case "bool":
            return "true" if value else "false"
