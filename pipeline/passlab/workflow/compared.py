"""A judgement as a results folder, from which the usual report is drawn.

Each compared setting becomes an experiment with the variants `base` and `head`. The effects are
the gate's own, so the report and the exit status cannot disagree.
"""

import importlib.metadata
import json
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from passlab.analysis.gate import Judgement
from passlab.analysis.sides import Entry, Key, Rows
from passlab.model import schema
from passlab.report.gate_output import outcome
from passlab.results.writer import write_table
from passlab.support import cache
from passlab.support.errors import PasslabError
from passlab.support.files import read_text, write_atomic

Tables = dict[str, list[dict[str, Any]]]


def check_free(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier comparison."""
    manifest = folder / schema.MANIFEST
    ours = manifest.is_file() and f'"{schema.COMPARISON}": {{' in read_text(manifest)
    if folder.exists() and not ours and any(folder.iterdir()):
        raise PasslabError(f"{folder} is not empty; give --report a folder of its own")


def write(judgement: Judgement, folder: Path) -> None:
    sides = judgement.sides
    manifest = _manifest(judgement)
    write_atomic(folder / schema.MANIFEST, json.dumps(manifest, indent=2))
    tables: Tables = defaultdict(list)
    unjudged = {note.key for note in judgement.notes} - {
        Key(e["experiment"], e["variant"], e["program"]) for e in judgement.effects
    }
    for role, side in (("base", sides.base), ("head", sides.head)):
        for key, entry in side.entries.items():
            if key not in unjudged or not entry.ok:
                place = {"experiment": key.setting, "program": key.program, "variant": role}
                _add_entry(tables, place, entry, folder)
    tables["effects"] = [
        effect | {"experiment": effect["setting"], "variant": "head", "baseline": "base"}
        for effect in judgement.effects
    ]
    controls = [effect for effect in judgement.controls if effect["program"] != schema.GEOMEAN]
    for (key, samples), control in zip(sides.controls.items(), controls, strict=True):
        place = {"experiment": key.setting, "program": key.program, "variant": schema.CONTROL}
        tables["samples"] += _numbered(samples, place)
        tables["effects"].append(control | place | {"baseline": "base"})
    for table in schema.TABLES:
        names = [column.name for column in schema.columns(table, manifest)]
        rows = ({name: row.get(name) for name in names} for row in tables[table])
        write_table(folder, table, manifest, rows)


def _add_entry(tables: Tables, place: dict[str, str], entry: Entry, folder: Path) -> None:
    build: dict[str, Any] = entry.build | place | {"ir": None, "log": None, "timed_as": None}
    if not entry.ok:
        build["log"] = f"{schema.LOGS_DIR}/{cache.digest(place)}.log"
        build["message"] = entry.log.strip().partition("\n")[0]
        write_atomic(folder / build["log"], entry.log)
    tables["builds"].append(build)
    tables["samples"] += _numbered(entry.samples, place)
    tables["functions"] += ({**row, **place} for row in entry.functions())


def _numbered(samples: Rows, place: Mapping[str, str]) -> list[dict[str, Any]]:
    return [{"round": n, "order": n, **row, **place} for n, row in enumerate(samples)]


def _manifest(judgement: Judgement) -> dict[str, Any]:
    base, head = judgement.sides.base, judgement.sides.head
    programs: dict[str, list[str]] = defaultdict(list)
    for key in base.entries | head.entries:
        programs[key.setting].append(key.program)
    variants: list[schema.Variant] = [{"name": role, "settings": {}} for role in ("base", "head")]
    unjudged = [f"{n.key.program} in {n.key.setting}: {n.reason}" for n in judgement.notes]
    return {
        "format": schema.FORMAT,
        "passlab": importlib.metadata.version("passlab"),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "commit": None,
        schema.COMPARISON: {"base": base.label, "head": head.label},
        "config": {"sampling": base.sampling.model_dump()},
        "tools": {},
        "host": {"hostname": "unknown", **head.host},
        "warnings": [
            f"base is {base.label}; head is {head.label}.",
            f"Outcome: {outcome(judgement)}.",
            *judgement.warnings,
            *unjudged,
        ],
        "axes": [],
        "experiments": {
            setting: {"programs": names, "variants": variants, "vary": []}
            for setting, names in programs.items()
        },
        "threshold": base.sampling.threshold,
        "extra_metrics": head.extra_metrics | base.extra_metrics,
    }
