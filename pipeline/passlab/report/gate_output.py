"""A judgement as a table for the terminal, Markdown for a pull request, or JSON.

Names and messages come from users, so in Markdown they stay inside code spans.
"""

import json
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from passlab.analysis.gate import Judgement
from passlab.analysis.verdicts import Effect
from passlab.model import schema

# GitHub refuses a comment of more than 65,536 characters.
_MARKDOWN_CHARACTERS = 60_000
_MARKDOWN_SECTION_CHARACTERS = _MARKDOWN_CHARACTERS // 6
_HEADINGS = ("program", "setting", "metric", "BASE", "HEAD", "change", "interval", "verdict")
_USER_COLUMNS = 3
_JSON_KEYS = (
    *("program", "metric", "ratio", "low", "high", "verdict", "experiment", "variant"),
    *("baseline_value", "value", "exact", "samples", "detectable", "threshold", "gate"),
    *("slow_runs", "changed", "grew", "missing"),
)

Quote = Callable[[str], str]


def as_json(judgement: Judgement) -> str:
    def public(effect: Effect) -> dict[str, Any]:
        present = {key: effect[key] for key in _JSON_KEYS if key in effect}
        return {
            k: None if isinstance(v, float) and math.isnan(v) else v for k, v in present.items()
        }

    effects = list(map(public, judgement.effects))
    document = {
        "base": judgement.sides.base.label,
        "head": judgement.sides.head.label,
        "failed": judgement.failed,
        "outcome": outcome(judgement),
        "effects": [effect for effect in effects if effect["program"] != schema.GEOMEAN],
        "geometric_means": [effect for effect in effects if effect["program"] == schema.GEOMEAN],
        "controls": list(map(public, judgement.controls)),
        "not_judged": [
            {**note.key._asdict(), "reason": note.reason, "gate": note.gate}
            for note in judgement.notes
        ],
        "warnings": judgement.warnings,
    }
    return json.dumps(document, indent=2)


def as_text(judgement: Judgement) -> str:
    first, rest = _shown(judgement)
    blocks = [_title(judgement, _plain), _aligned([*first, *rest]), _tally(judgement)]
    for heading, items in _sections(judgement, _plain):
        blocks.append("\n  ".join([f"{heading}:", *items]))
    return "\n\n".join([*filter(None, blocks), outcome(judgement)])


def as_markdown(judgement: Judgement) -> str:
    first, rest = _shown(judgement)
    blocks = [f"### passlab: {outcome(judgement)}", _title(judgement, _code), _piped(first)]
    blocks.append(_tally(judgement))
    for heading, items in _sections(judgement, _code):
        blocks += [f"**{heading}**", _clipped([f"- {item}" for item in items])]
    if rest:
        summary = f"<summary>{len(rest)} more rows</summary>"
        blocks += [f"<details>{summary}", _piped(rest), "</details>"]
    return "\n\n".join(filter(None, blocks))


def _title(judgement: Judgement, quote: Quote) -> str:
    return f"{quote(judgement.sides.head.label)} against {quote(judgement.sides.base.label)}"


def outcome(judgement: Judgement) -> str:
    """The last line. It is an all-clear only if every gated metric of every program is clear."""
    line = _failure(judgement) or _pass(judgement)
    # A measured change may come from a file that nothing names.
    moved = any(effect["verdict"] in ("better", "worse") for effect in judgement.effects)
    if judgement.sides.identical and not moved and all(n.gate == "pass" for n in judgement.notes):
        return f"{line}; nothing that is built or run differs between BASE and HEAD"
    return line


def _failure(judgement: Judgement) -> str:
    if judgement.is_empty:
        why = ": there are too few samples" if judgement.effects else ""
        return f"FAILED: nothing could be judged{why}"
    failing = [effect["verdict"] for effect in judgement.effects if effect["gate"] == "fail"]
    notes = [note for note in judgement.notes if note.gate == "fail"]
    counts = {
        "newly failing": len({note.key.program for note in notes if note.metric == "status"}),
        "no longer reported": sum(note.metric != "status" for note in notes),
        "worse past the threshold": failing.count("worse"),
        "unsure": failing.count("unsure"),
    }
    reasons = _counted(counts)
    means = sum(e["gate"] == "fail" and e["program"] == schema.GEOMEAN for e in judgement.effects)
    if means:
        reasons += f" (counting {means} geometric mean{'s' * (means > 1)})"
    if not judgement.failed:
        return ""
    return f"FAILED: {reasons or 'what was not judged may have regressed'}"


def _pass(judgement: Judgement) -> str:
    each = [effect for effect in judgement.effects if effect["program"] != schema.GEOMEAN]
    # The mean of one program only repeats it.
    means = [effect for effect in judgement.effects if effect.get("programs", 0) > 1]
    gates = [*(effect["gate"] for effect in each), *(note.gate for note in judgement.notes)]
    accepted = f" ({gates.count('accepted')} accepted)" if "accepted" in gates else ""
    earlier = judgement.sides.base.entries
    doubts = {
        "unsure": sum(map(_is_open, each)) or sum(map(_is_open, means)),
        "not judged": sum(n.gate == "pass" and n.key in earlier for n in judgement.notes),
    }
    if any(doubts.values()):
        return f"INCONCLUSIVE: {_counted(doubts)}, so a regression is not ruled out{accepted}"
    return f"no {'other ' * bool(accepted)}regression past a threshold{accepted}"


def _is_open(effect: Effect) -> bool:
    return bool(effect["verdict"] == "unsure" and effect["threshold"] is not None)


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {what}" for what, count in counts.items() if count)


def _shown(judgement: Judgement) -> tuple[list[Effect], list[Effect]]:
    """What the gate acted on and the mean run times; then other changes and run times."""
    first, rest = [], []
    for effect in judgement.effects:
        is_time = effect["metric"] == "wall_s"
        is_mean = effect["program"] == schema.GEOMEAN
        if is_mean and effect["programs"] == 1 and effect["gate"] == "pass":
            continue
        if effect["gate"] != "pass" or (is_time and is_mean):
            first.append(effect)
        elif is_time or (
            not is_mean and (effect["verdict"] in ("better", "worse") or _is_open(effect))
        ):
            rest.append(effect)
    first.sort(key=lambda effect: effect["gate"] != "fail")
    rest.sort(key=lambda effect: effect["metric"] != "wall_s")
    return (first, rest) if first else (rest, [])


def _tally(judgement: Judgement) -> str:
    verdicts = [e["verdict"] for e in judgement.effects if e["program"] != schema.GEOMEAN]
    counts = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in schema.VERDICTS)
    floors = [
        control["detectable"]
        for control in judgement.controls
        if control["program"] != schema.GEOMEAN and math.isfinite(control["detectable"])
    ]
    if not floors:
        return f"Over all metrics: {counts}."
    return (
        f"Over all metrics: {counts}. By the control, a change of about "
        f"{statistics.median(floors):.1%} in one program's run time could be seen."
    )


def _sections(judgement: Judgement, quote: Quote) -> Iterator[tuple[str, list[str]]]:
    def notes(newly_failing: bool) -> list[str]:
        return [
            f"{quote(note.key.program)} in {quote(note.key.setting)}: {quote(note.reason)}"
            + (" (accepted)" if note.gate == "accepted" else "")
            for note in judgement.notes
            if (note.gate != "pass") == newly_failing
        ]

    # A function is named once, for the first setting in which the gate acted on it.
    grown: dict[str, list[str]] = defaultdict(list)
    settings: dict[str, str] = {}
    for effect in judgement.effects:
        for function in effect.get("grew", []) if effect["gate"] != "pass" else []:
            name = f"{quote(effect['program'])}, {quote(_function(function))}"
            if settings.setdefault(name, effect["setting"]) == effect["setting"]:
                grown[name].append(f"{effect['metric']} {function['base']} to {function['head']}")
    changed = dict.fromkeys(e["program"] for e in judgement.effects if e["changed"])
    sections = {
        "Failures": notes(True),
        "Functions that grew most": [
            f"{name}: {', '.join(changes)}" for name, changes in grown.items()
        ],
        "Changed in source, input or command, and judged all the same": list(map(quote, changed)),
        "Not judged": notes(False),
        "Warnings": list(map(quote, judgement.warnings)),
    }
    return ((heading, items) for heading, items in sections.items() if items)


def _function(function: dict[str, Any]) -> str:
    name = None if str(function["source_name"]) in function["function"] else function["source_name"]
    place = function["file"] and ":".join(str(function[k]) for k in ("file", "line") if function[k])
    source = ", ".join(filter(None, [name, place]))
    return f"{function['function']} ({source})" if source else str(function["function"])


def _cells(effect: Effect) -> list[str]:
    interval = f"[{_change(effect['low'])}, {_change(effect['high'])}]"
    return [
        *(effect[key] for key in ("program", "setting", "metric")),
        *(_number(effect.get(key)) for key in ("baseline_value", "value")),
        "from 0" if math.isnan(effect["ratio"]) else _change(effect["ratio"]),
        "exact" if effect["exact"] else "none" if math.isnan(effect["low"]) else interval,
        effect["verdict"]
        + ", counting slow runs" * effect["slow_runs"]
        + ", program changed" * effect["changed"]
        + {"fail": " (FAILS)", "accepted": " (accepted)"}.get(effect["gate"], ""),
    ]


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _change(ratio: float) -> str:
    return f"{ratio - 1:+.1%}" if abs(ratio - 1) >= 0.001 or ratio == 1 else f"{ratio - 1:+.3%}"


def _aligned(effects: Sequence[Effect]) -> str:
    if not effects:
        return ""
    rows = [_HEADINGS, *([_plain(cell) for cell in _cells(effect)] for effect in effects)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = "<<<>>>><"
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    return "\n".join(layout.format(*row).rstrip() for row in rows)


def _piped(effects: Sequence[Effect]) -> str:
    if not effects:
        return ""
    rows = [list(_HEADINGS), ["---"] * _USER_COLUMNS + ["---:"] * 4 + ["---"]]
    for cells in map(_cells, effects):
        quoted = [_code(cell).replace("|", "\\|") for cell in cells[:_USER_COLUMNS]]
        rows.append(quoted + cells[_USER_COLUMNS:])
    return _clipped([f"| {' | '.join(row)} |" for row in rows])


def _clipped(lines: Sequence[str]) -> str:
    length = 0
    for count, line in enumerate(lines):
        length += len(line) + 1
        if length > _MARKDOWN_SECTION_CHARACTERS - 200:
            return "\n".join([*lines[:count], "", f"{len(lines) - count} more are left out."])
    return "\n".join(lines)


def _plain(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", " ", text)


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{_plain(text)}{pad}{fence}"
