"""How long to measure, and how to judge."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from passlab.support.errors import suggest
from passlab.support.yamlfile import Section

FEWEST_TURNS = 8
"""Fewer rounds of turns give no robust interval, so none are taken."""
LEADING_ROUNDS = 3
"""So many rounds alone come before any turn. Each of the others comes with a round of turns."""
_LOOKS_APART = 1.27
_JUDGING = {"confidence", "threshold", "thresholds"}


def is_look(rounds: int) -> bool:
    """Whether sampling may stop after so many rounds: 8, 10, 13, 16, 21, and so on."""
    look = float(FEWEST_TURNS)
    while round(look) < rounds:
        look *= _LOOKS_APART
    return round(look) == rounds


def _fraction(value: object) -> float:
    text = str(value).strip()
    try:
        fraction = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        fraction = -1
    if not 0 <= fraction < 1:
        raise ValueError(f"{text!r} is not a fraction below 1; write, say, 0.02 or 2%")
    return fraction


def _threshold(value: object) -> float | str:
    return "off" if str(value).lower() in ("off", "false", "no") else _fraction(value)


def _cpu(value: object) -> int | str:
    text = str(value).lower()
    if text not in ("auto", "all") and not text.isdecimal():
        raise ValueError(f"{value!r} is not auto, all or the number of a core")
    return int(text) if text.isdecimal() else text


def _stages(value: object) -> object:
    text = str(value).lower()
    return {"true": "all", "on": "all", "yes": "all", "false": "off", "no": "off"}.get(text, text)


Stages = Literal["auto", "off", "changed", "all"]
Count = Annotated[int, Field(ge=1, le=100_000)]
Fraction = Annotated[float, BeforeValidator(_fraction)]
Threshold = Annotated[float | Literal["off"], BeforeValidator(_threshold)]


class Sampling(Section):
    """How long to measure and how to judge: the `sampling:` section, as docs/method.md gives it."""

    rounds: Count | None = None
    min_rounds: Count = 10
    max_rounds: Count = 1000
    budget_s: Annotated[float, Field(gt=0)] = 25
    precision: Annotated[Fraction, Field(gt=0)] | None = None
    turns: bool = True
    compile_time: Annotated[Stages, BeforeValidator(_stages)] = "auto"
    profile_s: Annotated[float, Field(ge=0, le=3600)] = 0.5
    pause_runs: Annotated[int, Field(ge=0, le=100)] | None = None
    warmup: Count = 1
    seed: int = 0
    relink: bool = True
    cpu: Annotated[Literal["auto", "all"] | int, BeforeValidator(_cpu)] = "auto"
    instructions: Literal["auto", "cachegrind", "none"] = "auto"
    confidence: Annotated[Fraction, Field(ge=0.5)] = 0.95
    threshold: Fraction = 0.02
    thresholds: dict[str, Threshold] = {}
    higher_is_better: list[str] = []

    def for_timing(self) -> dict[str, Any]:
        """The settings that decide the samples, without those that only judge them."""
        return self.model_dump(exclude=_JUDGING | {"higher_is_better", "compile_time"})

    def for_stopping(self) -> dict[str, Any]:
        """Those that judge them and so decide how many are needed, unless the rounds are fixed."""
        return {} if self.rounds else self.model_dump(include=_JUDGING)

    def overlaid(self, settings: Mapping[str, Any]) -> Self:
        """With these settings in place of its own. Thresholds join those that it has."""
        thresholds = self.thresholds | settings.get("thresholds", {})
        return self.model_validate({**self.model_dump(), **settings, "thresholds": thresholds})

    def threshold_of(self, metric: str, default: float) -> float:
        chosen = self.thresholds.get(metric, default)
        return default if chosen == "off" else chosen

    def should_rise(self, metric: str) -> bool:
        return metric.casefold() in map(str.casefold, self.higher_is_better)

    def unknown_metrics(self, metrics: Collection[str]) -> Iterator[str]:
        """A warning for each name in these settings that is not among the metrics of a run."""
        for name in self.thresholds:
            if name not in metrics:
                yield f"The threshold for {name!r} is for no metric: {suggest(name, metrics)}"
        for name in self.higher_is_better:
            if name.casefold() not in map(str.casefold, metrics):
                yield f"higher_is_better has {name!r}, which is no metric: {suggest(name, metrics)}"

    @model_validator(mode="after")
    def _check_rounds(self) -> Self:
        if self.min_rounds > self.max_rounds:
            raise ValueError(f"min_rounds {self.min_rounds} is above max_rounds {self.max_rounds}")
        return self
