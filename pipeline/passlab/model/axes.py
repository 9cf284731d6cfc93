"""The one table of axes. The config, `--set`, stage keys and the docs' list all come from it.

Settings hold every axis, each with its canonical spelling, so equal settings compare equal.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from passlab.support.errors import PasslabError, suggest

Settings = dict[str, str]

_SWITCH_WORDS = {"true": "on", "yes": "on", "false": "off", "no": "off"}


def _name(text: str) -> str | None:
    return text or None


def _llvm(text: str) -> str | None:
    return text if text.isdecimal() or "/" in text else None


def _pipeline(text: str) -> str | None:
    mistyped_level = re.fullmatch(r"-?[oO0]?[0-9]*", text)
    return None if mistyped_level else text


def _multiple(text: str) -> str | None:
    try:
        multiple = float(text.lower().removesuffix("x"))
    except ValueError:
        return None
    return f"{multiple:g}" if math.isfinite(multiple) and multiple >= 1 else None


@dataclass(frozen=True)
class Axis:
    name: str
    values: tuple[str, ...]
    stage: str
    help: str
    other: str = ""
    read_other: Callable[[str], str | None] | None = None

    @property
    def default(self) -> str:
        return self.values[0]

    def canonical(self, value: object) -> str:
        text = str(value).strip()
        word = text.lower()
        if "on" in self.values:
            word = _SWITCH_WORDS.get(word, word)
        for known in self.values:
            if known.lower() == word:
                return known
        if self.read_other and (other := self.read_other(text)):
            return other
        also = f"; it also takes {self.other}" if self.other else ""
        raise PasslabError(
            f"'{text}' is not a value of {self.name}: {suggest(text, self.values)}{also}"
        )


_SWITCH = ("on", "off")

AXES = {
    axis.name: axis
    for axis in (
        Axis("coloring", _SWITCH, "place", "roots share slots, or each has its own"),
        Axis(
            "store_sinking",
            _SWITCH,
            "place",
            "a root is stored at its first safepoint, or at its definition",
        ),
        Axis("refinement", _SWITCH, "place", "a value kept alive by another needs no slot"),
        Axis("slot_reset", _SWITCH, "place", "dead slots are cleared"),
        Axis(
            "call_frames",
            ("merged", "separate"),
            "place",
            "`julia.call` argument arrays live in the root frame",
        ),
        Axis(
            "alloca_slots",
            ("shared", "dedicated"),
            "place",
            "stack buffers of roots share slots by live range",
        ),
        Axis("lift_constants", _SWITCH, "translate", "constants become static data"),
        Axis(
            "closure_layout",
            ("infix", "separate"),
            "translate",
            "one block for a recursive set, or one for each function",
        ),
        Axis(
            "internalize",
            ("main-only", "none"),
            "internalize",
            "which symbols stay visible",
            "a policy's name",
            _name,
        ),
        Axis(
            "pointers",
            ("opaque", "typed"),
            "translate",
            "LLVM's pointer mode; typed needs `llvm: 15`",
        ),
        Axis(
            "llvm",
            ("llvmlite",),
            "link",
            "which LLVM optimises and generates code",
            "a major version such as 15, or a path such as ./build",
            _llvm,
        ),
        Axis(
            "opt",
            ("O2", "O0", "O1", "O3"),
            "optimise",
            "the optimiser's level; pipelines need an LLVM install",
            "a pass pipeline",
            _pipeline,
        ),
        Axis(
            "pass",
            ("none",),
            "pass",
            "a pass of your own, run before or after the optimiser",
            "a name under `passes:`",
            _name,
        ),
        Axis(
            "rooting",
            ("late", "shadow-stack", "statepoint", "none"),
            "place",
            "our pass, LLVM's two strategies, or no roots",
        ),
        Axis(
            "collector",
            ("generational", "full", "boehm"),
            "expand",
            "the collector; `rooting: none` needs boehm",
        ),
        Axis(
            "heap",
            ("auto",),
            "run",
            "the heap limit, set at run time",
            "a multiple, 1 or more, of the smallest heap that fits",
            _multiple,
        ),
    )
}


def find(name: str) -> Axis:
    axis = AXES.get(name.strip().lower())
    if axis is None:
        raise PasslabError(f"'{name}' is not an axis: {suggest(name, AXES)}")
    return axis


def resolve(given: Mapping[str, object] | None = None) -> Settings:
    """Every axis's value: the given one in canonical form, or else the default."""
    settings = {name: axis.default for name, axis in AXES.items()}
    for name, value in (given or {}).items():
        axis = find(name)
        settings[axis.name] = axis.canonical(value)
    return settings


def parse_assignments(assignments: Iterable[str]) -> Settings:
    """Resolve the `axis=value` words of `--set`."""
    given = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise PasslabError(f"--set takes axis=value, such as coloring=off, not '{assignment}'")
        given[name] = value
    return resolve(given)


def reaching(stage: str, settings: Settings) -> Settings:
    """The settings that first take effect at `stage`."""
    return {name: value for name, value in settings.items() if AXES[name].stage == stage}
