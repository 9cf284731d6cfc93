"""An effect: one metric of one variant against its baseline. A missing number is NaN."""

import math
from dataclasses import dataclass

from passlab.model.schema import GEOMEAN


@dataclass(frozen=True)
class Effect:
    """A row of the effects table, whose columns say what each field means."""

    experiment: str
    program: str
    variant: str
    metric: str
    ratio: float
    low: float
    high: float
    verdict: str
    slow_runs: bool = False
    exact: bool = False
    samples: int = 0
    detectable: float = math.nan
    baseline_value: float = math.nan
    value: float = math.nan
    programs: int = 0
    missing: str = ""
    judged_by: str = ""
    why_alone: str = ""
    machine_spread: float = math.nan
    layout_spread: float = math.nan

    @property
    def is_mean(self) -> bool:
        return self.program == GEOMEAN

    @property
    def implied_value(self) -> float:
        """The baseline's value, changed by the ratio. The variant's own median may come from other
        runs than those that were judged, and need not agree with them."""
        is_implied = not self.exact and self.baseline_value > 0 and self.ratio > 0
        return self.baseline_value * self.ratio if is_implied else self.value

    @property
    def moved(self) -> bool:
        return self.verdict in ("better", "worse")

    @property
    def has_interval(self) -> bool:
        return not self.exact and math.isfinite(self.low) and math.isfinite(self.high)
