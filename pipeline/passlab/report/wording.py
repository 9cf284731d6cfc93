"""Numbers and effects as people read them. A missing number is a dash, never a zero."""

import math
import re
from collections.abc import Sequence
from functools import cache

from passlab.model import metrics
from passlab.model.effect import Effect

MISSING = "–"

# Past this factor, "2.4×" reads more easily than "+140%".
_FAR = 1.5


def quantity(value: float, column: str) -> str:
    """A value in its column's unit. Counts and code sizes keep every digit."""
    if math.isnan(value):
        return MISSING
    match _unit(column):
        case "seconds":
            return seconds(value)
        case "memory":
            return f"{value / 2**20:,.1f} MiB"
        case "size":
            return f"{value:,.0f} B"
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 1000 else f"{value:.4g}"


@cache
def _unit(column: str) -> metrics.Unit:
    row = next((row for row in metrics.ROWS if row.name == column), None)
    return (row or metrics.reported(column)).unit


def seconds(value: float) -> str:
    if value == 0:
        return "0"
    scale, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
    return f"{value * scale:.4g} {unit}"


def difference(change: float, low: float, high: float, column: str) -> tuple[str, str]:
    """A signed amount, and its interval in the same unit if it has one."""
    if _unit(column) != "seconds":
        return _minus(("+" if change > 0 else "") + quantity(change, column)), ""
    ends = [end for end in (low, high) if math.isfinite(end)]
    largest = max(map(abs, (change, *ends)))
    scale, unit = (1, "s") if largest >= 1 else (1e3, "ms")
    digits = 1 if largest * scale >= 10 else 2
    interval = ", ".join(f"{end * scale:.{digits}f}" for end in ends)
    return _minus(f"{change * scale:+.{digits}f} {unit}"), _minus(interval and f"[{interval}]")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sentence_case(text: str) -> str:
    first = text.partition(" ")[0]
    capitals = len(first) if first in ("llvm", "lto", "pgo") else 1
    return text[:capitals].upper() + text[capitals:]


def short(label: str, limit: int) -> str:
    """A label on one line. Long names tend to differ at their ends, so the middle goes."""
    text = "".join(c if c.isprintable() else " " for c in label)
    return text if len(text) <= limit else f"{text[: limit // 2 - 1]}…{text[-(limit // 2) :]}"


def distinct(labels: Sequence[str], limit: int) -> list[str]:
    """Each as `short` gives it, unless two would be alike. Those show where they differ."""
    alike: dict[str, set[str]] = {}
    for label in labels:
        alike.setdefault(short(label, limit), set()).add(label)
    shown: dict[str, str] = {}
    for text, group in alike.items():
        shown |= _differing(sorted(group), limit) if len(group) > 1 else dict.fromkeys(group, text)
    return [shown[label] for label in labels]


def _differing(labels: list[str], limit: int) -> dict[str, str]:
    """Words that all have are dropped first. If that is not enough, the labels are numbered."""
    words = [re.findall(r"[^\W_]+|.", label, re.DOTALL) for label in labels]
    shared = set(words[0]).intersection(*words)
    texts = [
        short(re.sub("…+", "…", "".join("…" if w in shared else w for w in own)), limit)
        for own in words
    ]
    if len(set(texts)) < len(texts):
        texts = [f"{short(text, limit - 4)} #{n}" for n, text in enumerate(labels, start=1)]
    return dict(zip(labels, texts, strict=True))


def percent(fraction: float) -> str:
    return MISSING if math.isnan(fraction) else f"{fraction:.1%}"


def is_far(ratio: float) -> bool:
    return ratio >= _FAR or ratio <= 1 / _FAR


def change(ratio: float) -> str:
    """A ratio as "+3.1%" or "2.4×". Only a ratio of exactly 1 is "0%"."""
    if not math.isfinite(ratio):
        return MISSING
    if ratio == 1:
        return "0%"
    if is_far(ratio):
        return f"{_factor(ratio)}×"
    points = (ratio - 1) * 100
    return _minus(f"{points:+.{1 if abs(points) >= 0.05 else 2}f}%")


def _factor(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.2g}"


def _minus(text: str) -> str:
    return text.replace("-", "−")


def coverage(effect: Effect) -> str:
    """Says so if a geometric mean leaves programs out, or if slow runs decided."""
    over = f"over {count(effect.programs, 'program')}" if effect.missing else ""
    return f"{over} {'counting slow runs' * effect.slow_runs}".strip()


def size(effect: Effect) -> str:
    if not math.isfinite(effect.ratio) and effect.baseline_value == 0:
        return "0%" if effect.value == 0 else "from 0"
    return change(effect.ratio)


def interval(effect: Effect) -> str:
    """In the unit of `size`, as "[2.2, 4.0]"; empty for an exact metric."""
    if not effect.has_interval:
        return ""
    if is_far(effect.ratio):
        return f"[{_factor(effect.low)}, {_factor(effect.high)}]"
    return _minus(f"[{(effect.low - 1) * 100:.1f}, {(effect.high - 1) * 100:.1f}]")


def stated(effect: Effect) -> str:
    return f"{size(effect)} {interval(effect)}".strip()
