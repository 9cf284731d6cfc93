"""Write a results folder's tables and IR, without pandas.

Text that a spreadsheet would run as a formula gains a leading apostrophe, and so does text that
begins with one, so that `passlab.load` gives back exactly what was written.
"""

import csv
import gzip
import hashlib
import io
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from passlab.model import schema
from passlab.support.files import write_atomic

_ESCAPED = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def escape(text: str) -> str:
    """The text as a CSV cell that a spreadsheet shows and does not evaluate."""
    return "'" + text if text.startswith(_ESCAPED) else text


def write_table(
    results_dir: Path, table: str, manifest: Mapping[str, Any], rows: Iterable[Mapping[str, Any]]
) -> None:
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
    path = results_dir / schema.TABLES_DIR / f"{table}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(path, text.getvalue().encode())


def store_ir(results_dir: Path, ir: Path) -> str:
    """Keep the IR that root placement read, once however many builds share it.

    Returns the value for the `ir` column of builds.
    """
    data = ir.read_bytes()
    name = f"{schema.IR_DIR}/{hashlib.sha256(data).hexdigest()[:20]}.ll.gz"
    path = results_dir / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, gzip.compress(data, compresslevel=3, mtime=0))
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
