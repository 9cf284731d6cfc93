"""The one table of axes. The config, `--set`, stage keys and the docs' list all come from it.

Settings hold every axis, each with its canonical spelling, so equal settings compare equal.
"""

import math
import re
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from passlab.support.errors import PasslabError, suggest

Settings = dict[str, str]

# The features that a program may have, besides the names of its languages.
DIALECT = "the GC dialect"
GENERIC_CALLS = "julia.call"
OUR_COLLECTOR = "the GC dialect on passlab's runtime"
ONLY_CLANG = "nothing but C and C++"

NONE, AUTO = "none", "auto"
OF_THE_COLLECTOR = ("collector", "heap", "nursery", "env")  # the last, for its peers' options
_ON_ONE_MODULE = ("internalize", "expand", "roots")  # the stages that `lto: none` lacks

_UNITS, _LEAST_KIB = "KMG", 32
_SWITCH_WORDS = {"true": "on", "yes": "on", "false": "off", "no": "off"}


def _llvm(text: str) -> str | None:
    return text if text.isdecimal() or "/" in text else None


def _pipeline(text: str) -> str | None:
    mistyped_level = re.fullmatch(r"-?[oO0]?[0-9]*|-[oO][sz]", text)
    return None if mistyped_level else text


def _pass_name(text: str) -> str | None:
    return text.lower() if re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*", text) else None


def words(value: str) -> list[str]:
    """Those of a value of `flags` or `env`."""
    return [] if value == NONE else shlex.split(value)


def _flags(text: str) -> str | None:
    try:
        return shlex.join(words(text)) or NONE
    except ValueError:
        return None


def _variables(text: str) -> str | None:
    if not (line := _flags(text)) or not all(re.match(r"[A-Za-z_]\w*=", w) for w in words(line)):
        return None
    return shlex.join(map("=".join, sorted(environment(line).items()))) or NONE


def environment(value: str) -> dict[str, str]:
    return dict(word.split("=", 1) for word in words(value))


def size_bytes(text: str) -> int | None:
    """Of a size such as 256K or 1.5 MiB. Units are powers of 1024."""
    found = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) *([KMG])(?:i?B)?", text, re.IGNORECASE)
    return round(float(found[1]) * 1024 ** (_UNITS.index(found[2].upper()) + 1)) if found else None


def _size(text: str) -> str | None:
    """In the largest unit of which it is a whole number. The collectors' pages have 32K."""
    if (amount := (size_bytes(text) or 0) // 1024) < _LEAST_KIB:
        return None
    power = max(power for power in range(len(_UNITS)) if amount % 1024**power == 0)
    return f"{amount // 1024**power}{_UNITS[power]}"


def _heap(text: str) -> str | None:
    return _size(text) or _multiple(text)


def _multiple(text: str) -> str | None:
    try:
        multiple = float(text.lower().removesuffix("x"))
    except ValueError:
        return None
    return f"{multiple:g}" if math.isfinite(multiple) and multiple >= 1 else None


@dataclass(frozen=True)
class Axis:
    """The value is in the cache key of `stage`; at stage "run" it is in no build. The axis is
    varied for programs with one of the languages or features in `affects`, or for all if there
    is none. Its `other` values may be names under a `section` of the config."""

    name: str
    values: tuple[str, ...]
    stage: str
    help: str
    affects: tuple[str, ...] = ()
    other: str = ""
    read_other: Callable[[str], str | None] = str
    section: str = ""

    @property
    def default(self) -> str:
        return self.values[0]

    def applies_to(self, features: frozenset[str]) -> bool:
        return not self.affects or not features.isdisjoint(self.affects)

    def canonical(self, value: object) -> str:
        text = str(value).strip()
        word = text.lower()
        if "on" in self.values:
            word = _SWITCH_WORDS.get(word, word)
        for known in self.values:
            if known.lower() == word:
                return known
        if self.other and (other := self.read_other(text)):
            return other
        also = f"; it also takes {self.other}" if self.other else ""
        raise PasslabError(
            f"'{text}' is not a value of {self.name}: {suggest(text, self.values)}{also}"
        )


_SWITCH = ("on", "off")

AXES = {
    axis.name: axis
    for axis in (
        Axis("coloring", _SWITCH, "roots", "roots share slots, or each has its own", (DIALECT,)),
        Axis(
            "store_sinking",
            _SWITCH,
            "roots",
            "a root is stored at its first safepoint, or at its definition",
            (DIALECT,),
        ),
        Axis(
            "refinement",
            _SWITCH,
            "roots",
            "a value kept alive by another needs no slot",
            (DIALECT,),
        ),
        Axis("slot_reset", _SWITCH, "roots", "dead slots are cleared", (DIALECT,)),
        Axis(
            "call_frames",
            ("merged", "separate"),
            "roots",
            "`julia.call` argument arrays live in the root frame",
            (GENERIC_CALLS,),
        ),
        Axis(
            "alloca_slots",
            ("shared", "dedicated"),
            "roots",
            "stack buffers of roots share slots by live range",
            (DIALECT,),
        ),
        Axis("lift_constants", _SWITCH, "frontend", "constants become static data", ("ocaml",)),
        Axis(
            "specialise",
            _SWITCH,
            "frontend",
            "higher-order functions are copied for known arguments",
            ("ocaml",),
        ),
        Axis(
            "closure_layout",
            ("infix", "separate"),
            "frontend",
            "one block for a recursive set, or one for each function",
            ("ocaml",),
        ),
        Axis(
            "flags",
            (NONE,),
            "frontend",
            "further flags for the front end, after the program's own",
            ("ocaml", "c", "c++"),
            "flags such as `-DFAST -fwrapv`",
            _flags,
        ),
        Axis(
            "lto",
            ("full", NONE),
            "objects",
            "one module, or each file by itself as `clang -c` does",
            (ONLY_CLANG,),
        ),
        Axis(
            "internalize",
            ("main-only", "none"),
            "internalize",
            "which symbols stay visible",
            other="a policy's name",
            section="policies",
        ),
        Axis(
            "pointers",
            ("opaque", "typed"),
            "frontend",
            "LLVM's pointer mode; typed needs `llvm: 15`",
        ),
        Axis(
            "llvm",
            ("llvmlite",),
            "link",
            "which LLVM optimises and generates code",
            other="a major version such as 15, or a path such as ./build",
            read_other=_llvm,
        ),
        Axis(
            "opt",
            ("O2", "O0", "O1", "O3", "Os", "Oz"),
            "optimise",
            "the optimiser's level; pipelines need an LLVM install",
            other="a pass pipeline",
            read_other=_pipeline,
        ),
        Axis(
            "without",
            (NONE,),
            "optimise",
            "the level's pipeline, less one pass",
            other="a pass's name such as gvn",
            read_other=_pass_name,
        ),
        Axis(
            "pgo",
            ("off", "on"),
            "optimise",
            "a profile from a training run guides the optimiser",
            (ONLY_CLANG,),
        ),
        Axis(
            "pass",
            ("none",),
            "pass",
            "a pass of your own, run before or after the optimiser",
            other="a name under `passes:`",
            section="passes",
        ),
        Axis(
            "rooting",
            ("late", "shadow-stack", "statepoint", "none"),
            "roots",
            "our pass, LLVM's two strategies, or no roots",
            (OUR_COLLECTOR,),  # the other strategies need the collector's help
        ),
        Axis(
            "collector",
            ("generational", "full", "boehm"),
            "expand",
            "the collector; `rooting: none` needs boehm",
            (OUR_COLLECTOR,),
            "a name under `collectors:`",
            section="collectors",
        ),
        Axis(
            "heap",
            (AUTO,),
            "run",
            "the heap limit, set at run time",
            (OUR_COLLECTOR,),
            "a multiple, 1 or more, of the baseline's smallest heap, or a size such as 64M",
            _heap,
        ),
        Axis(
            "nursery",
            (AUTO,),
            "run",
            "what is allocated between minor collections, set at run time",
            (OUR_COLLECTOR,),
            "a size of 32K or more, such as 256K",
            _size,
        ),
        Axis(
            "env",
            (NONE,),
            "run",
            "the environment of a run, for peers and `run:` commands too",
            other="variables such as `A=1 B=2`",
            read_other=_variables,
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
        given[find(name).name] = value
    settings = resolve(given)
    check_together({name: settings[name] for name in given})
    return settings


def check_together(chosen: Settings) -> None:
    """`chosen` has only the axes that a user set."""
    for name in chosen if chosen.get("lto") == NONE else ():
        if name in AXES and AXES[name].stage in _ON_ONE_MODULE:
            raise PasslabError(
                f"`{name}` needs the program as one module, and `lto: none` builds each file by "
                f"itself. Set {name} only in variants with `lto: full`"
            )


def changed(settings: Settings) -> Settings:
    """Those that are not the default."""
    return {name: value for name, value in settings.items() if value != AXES[name].default}


def reaching(stage: str, settings: Settings) -> Settings:
    """The settings that `stage` is keyed by."""
    return {name: value for name, value in settings.items() if AXES[name].stage == stage}
