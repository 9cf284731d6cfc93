"""Numbers and effects as people read them. A missing number is a dash, never a zero."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

MISSING = "–"

# Past this factor, "2.4×" reads more easily than "+140%".
_FAR = 1.5


def quantity(value: float, column: str) -> str:
    """A value in the unit that ends its column's name. Counts and code sizes keep every digit."""
    if math.isnan(value):
        return MISSING
    if column.endswith("_s"):
        return seconds(value)
    if column.endswith(("rss_bytes", "heap_bytes", "limit_bytes")):
        return f"{value / 2**20:,.1f} MiB"
    if column in ("text_bytes", "data_bytes"):
        return f"{value:,.0f} B"
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 1000 else f"{value:.4g}"


def seconds(value: float) -> str:
    if value == 0:
        return "0"
    scale, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
    return f"{value * scale:.4g} {unit}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sentence_case(text: str) -> str:
    capitals = len("llvm") if text.startswith("llvm ") else 1
    return text[:capitals].upper() + text[capitals:]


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


@dataclass(frozen=True, slots=True)
class Effect:
    """A row of the effects table."""

    program: str
    variant: str
    metric: str
    baseline_value: float
    value: float
    ratio: float
    low: float
    high: float
    verdict: str
    exact: bool
    detectable: float
    programs: float  # that a geometric mean covers
    missing: str
    slow_runs: bool = False

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Effect":
        absent = {"baseline_value": math.nan, "value": math.nan, "missing": row["missing"] or ""}
        return cls(*({**row, **absent}[name] for name in cls.__slots__))

    @property
    def coverage(self) -> str:
        """Says so if a geometric mean leaves programs out, or if slow runs decided."""
        over = f"over {count(int(self.programs), 'program')}" if self.missing else ""
        return f"{over} {self.basis}".strip()

    @property
    def basis(self) -> str:
        return "counting slow runs" if self.slow_runs else ""

    @property
    def has_interval(self) -> bool:
        return not self.exact and math.isfinite(self.low) and math.isfinite(self.high)

    @property
    def change(self) -> str:
        if not math.isfinite(self.ratio) and self.baseline_value == 0:
            return "0%" if self.value == 0 else "from 0"
        return change(self.ratio)

    @property
    def interval(self) -> str:
        """In the unit of `change`, as "[2.2, 4.0]"; empty for an exact metric."""
        if not self.has_interval:
            return ""
        if is_far(self.ratio):
            return f"[{_factor(self.low)}, {_factor(self.high)}]"
        return _minus(f"[{(self.low - 1) * 100:.1f}, {(self.high - 1) * 100:.1f}]")

    def __str__(self) -> str:
        return f"{self.change} {self.interval}".strip()
