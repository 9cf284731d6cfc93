"""Profiles the variants of one program once they are timed, and gives each sample its function.

A profile only gives shares. Its runs are slowed by sampling, so seconds come from the timed runs.
"""

import math
import os
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from passlab.compiler.linker import inlined, objects, symbols
from passlab.experiment.untimed import Entrant
from passlab.measure.profiles import Place, Profile
from passlab.measure.runner import RunFailed
from passlab.model import schema
from passlab.model.cells import TWIN, Built
from passlab.model.metrics import CPU_TIME, TIME
from passlab.model.runs import Measurement, Row
from passlab.model.sampling import Sampling
from passlab.support.errors import ToolError

# How many times `profile_s` a change in run time gets, since that is what there is to explain.
_FOR_A_CHANGE, _FOR_A_COMPARISON = 4, 8
_COLLECTORS = ("libgc.",)
_STUBS = "(code without a symbol)"  # such as the stubs that call shared libraries

_K = TypeVar("_K")


class _Source(NamedTuple):
    """`function` is named as in its source; `symbol`, named `host` there, has its machine code."""

    part: str
    function: str
    host: str = ""
    symbol: str = ""


@dataclass(frozen=True)
class _Attributed:
    runs: list[Counter[_Source]]
    samples: int
    asleep_s: float
    sizes: Mapping[str, int]  # by symbol


def add(
    done: Measurement, entrants: Sequence[Entrant], sampling: Sampling, *, comparing: bool
) -> None:
    """Give a measurement its profiles. A variant whose profile fails only lacks one."""
    changed = {one.identity for one in _changed(done, entrants, sampling)}
    more = _FOR_A_COMPARISON if comparing else _FOR_A_CHANGE
    # Inlined code is told apart in all of an experiment's builds or in none, peers aside.
    ours = (one for one in entrants if one.subject.counters == "passlab")
    unmarked = {one.key[0] for one in ours if not one.built.marked}
    distinct = {one.identity: one for one in reversed(entrants)}
    seconds = {key: sampling.profile_s * (more if key in changed else 1) for key in distinct}
    together = not comparing and _can_share(done, entrants)
    taken = _taken(distinct, seconds, sampling, together=together)
    if together:  # one that failed in company may only have met the other, as over a port
        again = {key: seconds[key] for key in taken if isinstance(taken[key], str)}
        taken |= _taken(distinct, again, sampling, together=False)
    builds = {(row["experiment"], row["variant"]): row for row in done.builds}
    for one in entrants:
        if isinstance(found := taken[one.identity], str):
            builds[one.key]["why_unprofiled"] = found
            continue
        cpu_s = statistics.median(float(row[CPU_TIME] or 0) for row in one.runs)
        rows = _rows(found, cpu_s, whole=one.key[0] in unmarked)
        done.profile += (one.place | row for row in rows)
        done.functions += (
            one.place | {"function": symbol, "sampled_s": cpu_s * statistics.fmean(shares)}
            for symbol, shares in _shares(found.runs, lambda source: source.symbol).items()
        )


def _can_share(done: Measurement, entrants: Sequence[Entrant]) -> bool:
    """Variants that took turns have shown that each needs one core, and that two fit in memory."""
    paired = {(row["experiment"], row[k]) for row in done.turns for k in ("variant", "baseline")}
    return len(os.sched_getaffinity(0)) > 1 and paired >= {one.key for one in entrants}


def _changed(
    done: Measurement, entrants: Sequence[Entrant], sampling: Sampling
) -> Iterator[Entrant]:
    """Both sides of each pair whose run times seem to differ by the threshold."""
    ratios: dict[object, list[float]] = defaultdict(list)
    for row in done.turns:
        before, after = (float(row[prefix + TIME] or 0) for prefix in (schema.OF_BASELINE, ""))
        ratios[row["experiment"], row["variant"]].append(after / before)
    baselines = {one.key[0]: one for one in reversed(entrants)}
    for one in entrants:
        both = zip((base := baselines[one.key[0]]).runs, one.runs, strict=False)
        alone = [float(b[TIME] or 0) / float(a[TIME] or 1) for a, b in both]
        shift = abs(statistics.median(ratios[one.key] or alone) - 1)
        if shift > sampling.threshold_of(TIME, sampling.threshold):
            yield from (base, one)


def _taken(
    entrants: Mapping[str, Entrant],
    seconds: Mapping[str, float],
    sampling: Sampling,
    *,
    together: bool,
) -> dict[str, _Attributed | str]:
    """A run of each, round by round. A busy neighbour slows some functions more than others, so all
    variants must meet the same spells of it."""
    taken: dict[str, _Attributed | str] = {}

    def advance(key: str) -> None:
        try:
            profiles[key].add_run()
            if profiles[key].is_done:
                taken[key] = _attributed(profiles[key], entrants[key])
        except (RunFailed, ToolError) as failed:
            if isinstance(failed, ToolError) and failed.transient:
                raise
            taken[key] = f"while it was sampled: {str(failed).splitlines()[0]}"

    with ExitStack() as stack:
        profiles = {
            key: Profile(stack.enter_context(entrants[key].runner()), sampling, seconds[key])
            for key in seconds
        }
        each = stack.enter_context(ThreadPoolExecutor(2)).map if together else map
        left = list(profiles)
        while left := [key for key in reversed(left) if key not in taken]:
            list(each(advance, left))
    return taken


def _attributed(profile: Profile, one: Entrant) -> _Attributed:
    by_binary: dict[Path | None, set[Place]] = defaultdict(set)
    for place in set().union(*profile.runs):
        by_binary[place.binary].add(place)
    sources = {place: _Source(schema.KERNEL, place.function) for place in by_binary.pop(None, ())}
    sizes: dict[str, int] = {}
    for binary, places in by_binary.items():
        assert binary
        is_ours = binary == profile.runner.folder / "program"
        twin = is_ours and one.subject.executable and one.subject.executable.with_name(TWIN)
        sources |= _in_binary(twin if twin and twin.exists() else binary, places, one.built, sizes)
    runs: list[Counter[_Source]] = [Counter() for _ in profile.runs]
    for places_of_run, run in zip(profile.runs, runs, strict=True):
        for place, nanoseconds in places_of_run.items():
            run[sources[place]] += nanoseconds
    return _Attributed(runs, profile.samples, statistics.fmean(profile.asleep_s), sizes)


def _in_binary(
    binary: Path, places: set[Place], built: Built, sizes: dict[str, int]
) -> dict[Place, _Source]:
    is_library = objects.SHARED.fullmatch(binary.name) or not binary.is_absolute()
    usual = schema.LIBRARY if is_library else schema.PROGRAM
    usual = schema.COLLECTOR if binary.name.startswith(_COLLECTORS) else usual
    named = [place for place in places if place.function]
    functions = {one.key: one for one in symbols.functions(binary)} if named else {}
    addresses = {
        place: functions[place.function].place[1] + place.offset
        for place in named
        if place.function in functions and place.function not in built.parts
    }
    within = (
        inlined.sources(binary, addresses.values()) if named and inlined.is_known(binary) else {}
    )
    rows = {str(row["function"]): row for row in built.functions}
    bare = {p.function: f.name if (f := functions.get(p.function)) else p.function for p in named}
    plain = symbols.demangled({*bare.values(), *within.values()})
    found = {}
    for place in places:
        if not (key := place.function):
            found[place] = _Source(
                usual, f"({binary.name or 'generated code'})" if is_library else _STUBS
            )
            continue
        part = built.parts.get(key, usual)
        symbol = key if key in rows or (part != usual and bare[key] in rows) else bare[key]
        host = str(rows.get(symbol, {}).get("source_name") or plain.get(bare[key], bare[key]))
        inner = within.get(addresses.get(place, 0))
        found[place] = _Source(part, plain.get(inner, inner) if inner else host, host, symbol)
        sizes |= {symbol: functions[key].size} if key in functions else {}
    return found


def _shares(runs: list[Counter[_Source]], key: Callable[[_Source], _K]) -> dict[_K, list[float]]:
    """Of each run's time."""
    shares: dict[_K, list[float]] = defaultdict(lambda: [0.0] * len(runs))
    for number, run in enumerate(runs):
        total = run.total()
        for source, nanoseconds in (+run).items():
            shares[key(source)][number] += nanoseconds / total
    return shares


def _rows(found: _Attributed, cpu_s: float, *, whole: bool) -> Iterator[Row]:
    """With `whole`, inlined code counts for the function that it is in."""

    def named(source: _Source) -> tuple[str, str]:
        return source.part, source.host if whole and source.host else source.function

    homes: dict[tuple[str, str], Counter[_Source]] = defaultdict(Counter)
    for source, nanoseconds in sum(found.runs, Counter()).items():
        homes[named(source)][source] = nanoseconds
    for (part, function), shares in _shares(found.runs, named).items():
        share, places = statistics.fmean(shares), homes[part, function]
        # A few runs can agree by luck, more closely than so many samples allow.
        least = math.sqrt(share * (1 - share) / max(1, found.samples))
        own = {source.symbol for source in places if source.host == function}
        yield {
            "function": function,
            "part": part,
            "symbol": max(places, key=places.__getitem__).symbol or None,
            "self_s": cpu_s * share,
            "share": share,
            "share_error": max(least, statistics.stdev(shares) / math.sqrt(len(shares))),
            "runs": len(shares),
            "asleep_s": found.asleep_s,
            "code_bytes": sum(found.sizes.get(symbol, 0) for symbol in own) or None,
        }
