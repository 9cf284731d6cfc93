"""The column lists of docs/tables.md, from the schema. Run as a module, it rewrites them."""

from pathlib import Path

from passlab.model import schema

PAGE = Path(__file__).parents[2] / "docs/tables.md"
MARK = "python -m tests.report.table_docs -->\n"
ROWS = {
    "samples": "each run of a process",
    "builds": "each variant of each program, whether it worked or not",
    "functions": "each function of each build",
    "effects": "each metric of each variant, against the baseline",
    "symbols": "each symbol of each build, in experiments that vary `internalize`",
}


def current_page():
    lines = []
    for name, columns in schema.TABLES.items():
        lines += ["", f"## {name}.csv", "", f"A row for {ROWS[name]}.", ""]
        lines += ["| Column | Type | Metric | Meaning |", "|---|---|---|---|"]
        for column in columns:
            is_metric = column.name in schema.METRICS and name != "functions"
            kind = column.kind if is_metric else ""
            lines.append(f"| `{column.name}` | {column.type} | {kind} | {column.meaning} |")
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page())
