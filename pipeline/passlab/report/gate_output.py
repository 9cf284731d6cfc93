"""A judgement as a table for the terminal, Markdown for a pull request, or JSON.

Names and messages come from users, so in Markdown they stay inside code spans.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict

from passlab.analysis.causes import WAITING, Cause
from passlab.analysis.gate import Grown, Judgement, Ruling, judge
from passlab.model import schema
from passlab.model.effect import Effect
from passlab.model.metrics import CPU_TIME, TIME
from passlab.report import wording
from passlab.results.reader import Results
from passlab.support.errors import PasslabError

# GitHub refuses a comment of more than 65,536 characters.
_MARKDOWN_CHARACTERS = 60_000
_MARKDOWN_SECTION_CHARACTERS = _MARKDOWN_CHARACTERS // 6
_HEADINGS = ("program", "setting", "metric", "BASE", "HEAD", "change", "interval", "verdict")
_USER_COLUMNS = 3
_JSON_KEYS = (
    *("program", "metric", "ratio", "low", "high", "verdict", "experiment", "variant"),
    *("baseline_value", "value", "exact", "samples", "detectable", "threshold", "gate"),
    *("slow_runs", "changed", "grew", "causes", "missing"),
    *("judged_by", "why_alone", "machine_spread", "layout_spread"),
)
_MAYBE_EMPTY = ("missing", "judged_by", "why_alone")
_NOTE_KEYS = ("experiment", "variant", "program", "reason", "gate")

Quote = Callable[[str], str]


def as_json(judgement: Judgement) -> str:
    document = {
        "base": judgement.comparison["base"],
        "head": judgement.comparison["head"],
        "failed": judgement.failed,
        "outcome": outcome(judgement),
        "effects": [_public(effect) for effect in judgement.effects if not effect.is_mean],
        "geometric_means": [_public(effect) for effect in judgement.effects if effect.is_mean],
        "controls": list(map(_public, judgement.controls)),
        "not_judged": [{key: getattr(n, key) for key in _NOTE_KEYS} for n in judgement.notes],
        "warnings": judgement.warnings,
    }
    return json.dumps(document, indent=2)


def _public(effect: Effect) -> dict[str, object]:
    """What does not apply is left out, and what applies but does not exist is null."""
    fields = asdict(effect) | {key: getattr(effect, key) or None for key in _MAYBE_EMPTY}
    absent = ["baseline_value", "value"] if effect.is_mean else ["missing"]
    absent += [key for key in ("grew", "causes") if fields.get(key) is None]
    if isinstance(effect, Ruling) and effect.causes:
        fields["causes"] = [public_cause(cause) for cause in effect.causes]
    absent += [] if isinstance(effect, Ruling) else ["experiment"]
    kept = {key: fields[key] for key in _JSON_KEYS if key in fields and key not in absent}
    return with_nulls(kept)


def public_cause(cause: Cause) -> dict[str, object]:
    return with_nulls(asdict(cause) | {"change": cause.change})


def with_nulls(fields: Mapping[str, object]) -> dict[str, object]:
    return {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in fields.items()}


def as_sentences(results: Results) -> list[str]:
    """For the first page of a comparison's report."""
    comparison = results.manifest["comparison"]
    sides = f"base is {comparison['base']}; head is {comparison['head']}."
    try:
        judgement = judge(results)
    except PasslabError as error:
        return [sides, f"{error}."]
    unjudged = [f"{note.program} in {note.setting}: {note.reason}" for note in judgement.notes]
    return [sides, f"Outcome: {outcome(judgement)}.", *judgement.warnings, *unjudged]


def as_text(judgement: Judgement) -> str:
    first, rest = _shown(judgement)
    blocks = [_title(judgement, plain), _aligned([*first, *rest]), _tally(judgement)]
    for heading, items in _sections(judgement, plain):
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
    return f"{quote(judgement.comparison['head'])} against {quote(judgement.comparison['base'])}"


def outcome(judgement: Judgement) -> str:
    """The last line. It is an all-clear only if every gated metric of every program is clear."""
    line = _failure(judgement) if judgement.failed else _pass(judgement)
    # A measured change may come from a file that nothing names.
    moved = any(effect.moved for effect in judgement.effects)
    broke = any(note.gate != "pass" for note in judgement.notes)
    if judgement.comparison["identical"] and not moved and not broke:
        return f"{line}; nothing that is built or run differs between BASE and HEAD"
    return line


def _failure(judgement: Judgement) -> str:
    if judgement.is_empty:
        why = ": there are too few samples" if judgement.effects else ""
        return f"FAILED: nothing could be judged{why}"
    failing = [effect.verdict for effect in judgement.effects if effect.gate == "fail"]
    notes = [note for note in judgement.notes if note.gate == "fail"]
    counts = {
        "newly failing": len({note.program for note in notes if note.metric == "status"}),
        "no longer reported": sum(note.metric != "status" for note in notes),
        "worse past the threshold": failing.count("worse"),
        "unsure": failing.count("unsure"),
    }
    reasons = _counted(counts)
    if means := sum(e.gate == "fail" and e.is_mean for e in judgement.effects):
        reasons += f" (counting {means} geometric mean{'s' * (means > 1)})"
    return f"FAILED: {reasons or 'what was not judged may have regressed'}"


def _pass(judgement: Judgement) -> str:
    each = [effect for effect in judgement.effects if not effect.is_mean]
    # The mean of one program only repeats it.
    means = [effect for effect in judgement.effects if effect.programs > 1]
    gates = [*(effect.gate for effect in each), *(note.gate for note in judgement.notes)]
    accepted = f" ({gates.count('accepted')} accepted)" if "accepted" in gates else ""
    doubts = {
        "unsure": sum(map(_is_open, each)) or sum(map(_is_open, means)),
        "not judged": sum(note.is_gap for note in judgement.notes),
    }
    if any(doubts.values()):
        return f"INCONCLUSIVE: {_counted(doubts)}, so a regression is not ruled out{accepted}"
    return f"no {'other ' * bool(accepted)}regression past a threshold{accepted}"


def _is_open(effect: Ruling) -> bool:
    return effect.verdict == "unsure" and effect.threshold is not None


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {what}" for what, count in counts.items() if count)


def _shown(judgement: Judgement) -> tuple[list[Ruling], list[Ruling]]:
    """What the gate acted on and the mean run times; then other changes and times."""
    first, rest = [], []
    for effect in judgement.effects:
        is_time, is_mean = effect.metric == TIME, effect.is_mean
        if is_mean and effect.programs == 1 and effect.gate == "pass":
            continue
        if effect.gate != "pass" or (is_time and is_mean):
            first.append(effect)
        elif _is_timing(effect) or (not is_mean and (effect.moved or _is_open(effect))):
            rest.append(effect)
    first.sort(key=lambda effect: effect.gate != "fail")
    rest.sort(key=lambda effect: effect.metric != TIME)
    return (first, rest) if first else (rest, [])


def _is_timing(effect: Effect) -> bool:
    """Whether it is the time of a run or of a stage."""
    row = schema.METRICS.get(effect.metric)
    return effect.metric == TIME or bool(row and (row.table, row.unit) == ("rebuilds", "seconds"))


def _tally(judgement: Judgement) -> str:
    verdicts = [e.verdict for e in judgement.effects if not e.is_mean]
    counts = ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in schema.VERDICTS)
    # Beside a change that was found, it would be read as the width of that one's interval.
    has_moved = any(effect.metric == TIME and effect.moved for effect in judgement.effects)
    if has_moved or (floor := judgement.floor) is None:
        return f"Over all metrics: {counts}."
    return (
        f"Over all metrics: {counts}. A change of about {floor:.1%} in one program's run time "
        "would be found four times in five, and a smaller one less often."
    )


def _sections(judgement: Judgement, quote: Quote) -> Iterator[tuple[str, list[str]]]:
    def notes(newly_failing: bool) -> list[str]:
        return [
            f"{quote(note.program)} in {quote(note.setting)}: {quote(note.reason)}"
            + (" (accepted)" if note.gate == "accepted" else "")
            for note in judgement.notes
            if (note.gate != "pass") == newly_failing
        ]

    # A function is named once, for the first setting in which the gate acted on it.
    grown: dict[str, list[str]] = defaultdict(list)
    settings: dict[str, str] = {}
    for effect in judgement.effects:
        for function in effect.grew if effect.grew and effect.gate != "pass" else []:
            name = f"{quote(effect.program)}, {quote(_function(function))}"
            if settings.setdefault(name, effect.setting) == effect.setting:
                grown[name].append(f"{effect.metric} {function.base} to {function.head}")
    changed = dict.fromkeys(e.program for e in judgement.effects if e.changed)
    alone = (e for e in judgement.effects if _is_timing(e) and e.why_alone)
    sections = {
        "Failures": notes(True),
        "Functions that explain most": [
            f"{quote(e.program)} in {quote(e.setting)}, {e.metric}: {explained(e, quote)}"
            for e in _to_explain(judgement)
        ],
        "Functions that grew most": [
            f"{name}: {', '.join(changes)}" for name, changes in grown.items()
        ],
        "Changed in source, input or command, and judged all the same": list(map(quote, changed)),
        "Judged by runs alone": list(
            dict.fromkeys(f"{quote(_timed(e))}: {quote(e.why_alone)}" for e in alone)
        ),
        "Not judged": notes(False),
        "Warnings": list(map(quote, judgement.warnings)),
    }
    return ((heading, items) for heading, items in sections.items() if items)


def _to_explain(judgement: Judgement) -> list[Ruling]:
    """What the gate acted on, and the worst run times behind a mean that it did. Frames have a
    longer list of their own."""
    acted = {(e.setting, e.program, e.metric) for e in judgement.effects if e.gate != "pass"}
    return [
        effect
        for effect in judgement.effects
        if effect.causes and not effect.grew
        if acted & {(effect.setting, p, effect.metric) for p in (effect.program, schema.GEOMEAN)}
        if effect.metric != CPU_TIME or (effect.setting, effect.program, TIME) not in acted
    ]


def explained(effect: Ruling, quote: Quote) -> str:
    def one(cause: Cause) -> str:
        part = f" ({cause.part})" * (cause.part != schema.PROGRAM and cause.function != WAITING)
        amount = wording.difference(cause.change, cause.low, cause.high, effect.metric)
        return f"{quote(cause.function)}{part} {' '.join(filter(None, amount))}"

    return "; ".join(map(one, effect.causes or ()))


def _timed(effect: Effect) -> str:
    return effect.program if effect.metric == TIME else f"{effect.program}:{effect.metric}"


def _function(grown: Grown) -> str:
    name = None if str(grown.source_name) in grown.function else grown.source_name
    place = grown.file and ":".join(map(str, filter(None, [grown.file, grown.line])))
    source = ", ".join(filter(None, [name, place]))
    return f"{grown.function} ({source})" if source else grown.function


def _cells(effect: Ruling) -> list[str]:
    interval = f"[{_change(effect.low)}, {_change(effect.high)}]"
    return [
        *(effect.program, effect.setting, effect.metric),
        *map(_number, (effect.baseline_value, effect.implied_value)),
        "from 0" if math.isnan(effect.ratio) else _change(effect.ratio),
        "exact" if effect.exact else "none" if math.isnan(effect.low) else interval,
        effect.verdict
        + ", in turns" * (effect.judged_by == schema.TURNS)
        + ", counting slow runs" * effect.slow_runs
        + ", program changed" * effect.changed
        + {"fail": " (FAILS)", "accepted": " (accepted)"}.get(effect.gate, ""),
    ]


def _number(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"


def _change(ratio: float) -> str:
    return f"{ratio - 1:+.1%}" if abs(ratio - 1) >= 0.001 or ratio == 1 else f"{ratio - 1:+.3%}"


def _aligned(effects: Sequence[Ruling]) -> str:
    if not effects:
        return ""
    rows = [_HEADINGS, *([plain(cell) for cell in _cells(effect)] for effect in effects)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = "<<<>>>><"
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    return "\n".join(layout.format(*row).rstrip() for row in rows)


def _piped(effects: Sequence[Ruling]) -> str:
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


def plain(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", " ", text)


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{plain(text)}{pad}{fence}"
