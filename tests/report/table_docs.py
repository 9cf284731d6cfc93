"""The column lists of docs/tables.md, from the schema. Run as a module, it rewrites them."""

from pathlib import Path

from passlab.model import schema

PAGE = Path(__file__).parents[2] / "docs/tables.md"
MARK = "python -m tests.report.table_docs -->\n"
ROWS = {
    "samples": "each run of a process alone",
    "turns": "each time that a variant and its baseline ran in turns",
    "rebuilds": "each round of each stage that was [timed](ci.md#compile-time)",
    "builds": "each variant of each program, whether it worked or not",
    "functions": "each function of each build",
    "effects": "each metric of each variant, against the baseline",
    "symbols": "each symbol of each build, in experiments that vary `internalize`",
    "profile": "each source function in which a variant was [sampled](causes.md#which-function)",
    "passes": "each of LLVM's passes in each build, unless `profile_s` is 0",
    "pauses": "each collection of [a few runs](collectors.md#every-pause) of each variant",
}


def current_page():
    lines = []
    for name, columns in schema.TABLES.items():
        lines += ["", f"## {name}.csv", "", f"A row for {ROWS[name]}.", ""]
        lines += ["| Column | Type | Metric | Gate | Meaning |", "|---|---|---|---|---|"]
        for column in columns:
            is_metric = column.name in schema.METRICS and name in ("samples", "builds")
            kind, gate = (column.kind, column.gate) if is_metric else ("", "")
            cells = [f"`{column.name}`", column.type, kind, gate, column.meaning]
            lines.append(f"| {' | '.join(cells)} |")
        if name == "rebuilds":
            lines += ["", "Its metrics are noisy, and gate at the threshold.", ""]
            lines += ["| Metric | Meaning |", "|---|---|"]
            own = (row for row in schema.METRICS.values() if row.table == name)
            lines += [f"| `{row.name}` | {row.meaning} |" for row in own]
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page())
